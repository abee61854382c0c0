"""The shipped tasks on a backend."""

import math
from typing import ClassVar

import pytest
import torch

import isogym
from isogym.testing.reference import Twin, mujoco_spec
from isogym.testing.rig import Contract, Rig


class TaskContract(Contract):
    """Shipped tasks, through autoresets, snapshots and divergence."""

    repeat_tolerance: ClassVar[float] = 1e-3
    """Of the Ant's joint positions, 10 steps after `set_state`."""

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
            assert env.episodes.collect().episodes >= 2 * env.num_envs and not info["divergences"].any()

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

    def test_a_restored_env_goes_on_as_it_did(self) -> None:
        with self.env("Ant-Direct-v0") as env:
            actions = torch.rand(40, *env.action_shape, generator=torch.Generator().manual_seed(0)) * 2 - 1

            def run(part: torch.Tensor) -> torch.Tensor:
                for each in part:
                    env.step(each)
                return env.scene["robot"].data.joint_pos.torch.clone()

            env.reset()
            before, state, first = run(actions[:30]), env.get_state(), run(actions[30:])
            env.scene["robot"].set_masses_index(masses=2.0)
            run(actions[:5])
            env.set_state(state)
            difference = (run(actions[30:]) - first).abs().max()
            print(f"Repeats within {difference:.1e}")
            assert difference <= self.repeat_tolerance < 0.1 * (first - before).abs().max()

    @pytest.mark.parametrize("cause", ["action", "state"])
    def test_an_env_that_diverges_ends_its_episode_and_spares_its_neighbours(self, cause: str) -> None:
        rows = []
        for poison in (0.0, math.nan):
            with self.env("Ant-Direct-v0") as env:
                env.reset()
                for step in range(30):
                    actions = torch.full(env.action_shape, 0.2)
                    if step == 20:
                        (actions if cause == "action" else env.scene["robot"].data.joint_vel.torch)[2, 1] += poison
                    observations, reward, terminated, _, info = env.step(actions)
                    results = torch.cat([observations["policy"], info["final_obs"]["policy"], reward[:, None]], dim=1)
                    assert results.isfinite().all()
                    assert bool(terminated[2] & info["diverged"][2]) == (step == 20 and poison != 0)
                assert info["divergences"].sum() == info["log"].get("Episode/diverged", 0) == (poison != 0)
                rows.append(env.scene["robot"].data.joint_pos.torch[[0, 1, 3, 4]])
        assert (rows[0] - rows[1]).abs().max() <= self.repeat_tolerance
