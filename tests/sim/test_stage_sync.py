"""`use_fabric=False`, against the stage's own transforms."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import isogym
from isogym.model import pose_matrix
from isogym.usd.frames import world_pose


@pytest.mark.parametrize("use_fabric", [True, False])
def test_the_stage_follows_the_first_env_only_without_fabric(use_fabric):
    cfg = isogym.load_task_cfg("Cartpole-Direct-v0")
    cfg.sim.use_fabric = use_fabric
    with gym.make("Cartpole-Direct-v0", cfg=cfg, num_envs=8, device="cpu", seed=0) as env:
        stage, robot = env.sim.stage, env.scene["robot"]
        spawned = stage.GetRootLayer().ExportToString()
        env.reset()
        for _ in range(3):
            env.step(torch.ones(8, 1))
        assert (stage.GetRootLayer().ExportToString() == spawned) == use_fabric
        poses = robot.data.body_link_pose_w.numpy()[0]
        expected = [pose_matrix(pose[:3] - env.sim.clone_plan.origins[0], pose[3:]) for pose in poses]
        on_stage = [world_pose(stage.GetPrimAtPath(body.path))[0] for body in robot.model.bodies]
        assert np.allclose(on_stage, expected, atol=1e-5) != use_fabric
