"""The shipped tasks on a backend."""

import pytest
import torch

import isogym
from isogym.testing.reference import Twin, mujoco_spec
from isogym.testing.rig import Contract, Rig


class TaskContract(Contract):
    @pytest.mark.parametrize("task", ["Cartpole-Direct-v0", "Ant-Direct-v0", "Humanoid-Direct-v0"])
    def test_a_task_runs_past_its_episodes_under_saturated_actions(self, task: str) -> None:
        cfg = isogym.load_task_cfg(task)
        cfg.episode_length_s = 1.0
        with self.env(task, cfg=cfg) as env:
            env.reset()
            generator = torch.Generator().manual_seed(0)
            for _ in range(130):
                observations, reward, *_, info = env.step(torch.randn(env.actions.shape, generator=generator).sign())
                assert all(
                    each.isfinite().all() for each in (observations["policy"], info["final_obs"]["policy"], reward)
                )
                assert env.scene["robot"].data.root_pose.torch[:, 2].min() > 0.2
            assert env.episodes.collect().episodes >= 2 * env.num_envs

    def test_poses_are_fresh_and_sensors_zero_after_an_autoreset(self) -> None:
        cfg = isogym.load_task_cfg("Ant-Direct-v0")
        cfg.episode_length_s = 0.5
        with self.env("Ant-Direct-v0", cfg=cfg) as env:
            env.reset()
            robot, wrench = env.scene["robot"], env.scene["feet"].data.force.torch
            for _ in range(env.max_episode_length - 1):
                env.step(torch.zeros(env.actions.shape))
            assert wrench.any() and robot.data.body_pos_w.torch.any()
            _, _, _, truncated, _ = env.step(torch.zeros(env.actions.shape))
            assert truncated.all() and not wrench.any()
            twin = Twin(mujoco_spec(robot.model), Rig(env.scene), 0)
            assert twin.link_errors()[0] < 1e-5
