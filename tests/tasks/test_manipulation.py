"""Scripts that reach for things by inverse kinematics succeed at the Franka's tasks, and a still arm does not."""

import gymnasium as gym
import pytest
import torch

import isogym
from isogym.agents import evaluate
from isogym.configs import to_dict
from isogym.envs import mdp
from isogym.sensors import OffsetCfg
from isogym.tasks.manipulation.cfg import ARM, TOOL_POINT

COUNT = 8
DOWN, FORWARD = (1.0, 0.0, 0.0, 0.0), (0.5, 0.5, 0.5, 0.5)
PHYSICS = ["fused", pytest.param("newton_mjwarp", marks=pytest.mark.slow)]


def make(task, physics, device, offset=TOOL_POINT):
    cfg = isogym.load_task_cfg(task)
    cfg.actions["arm"] = mdp.DifferentialInverseKinematicsActionCfg(
        joint_names=ARM, body_name="panda_hand", body_offset=OffsetCfg(offset)
    )
    cfg.actions["arm"].controller.damping = 0.1
    return gym.make(
        task, cfg=cfg, physics=physics, num_envs=2 if physics == "newton_vbd" else COUNT, device=device, seed=0
    )


def follow(env, orientation, waypoints):
    """Each waypoint is the seconds by which to be there, a position, and whether to grip on the way."""
    times, places, grips = zip(*waypoints, strict=True)
    times, places = (0.0, *times), (env.scene["frames"].data.target_pos_source.torch[:, 0].clone(), *places)
    for step in range(1, env.max_episode_length + 1):
        leg = min(sum(step * env.step_dt > each for each in times), len(grips))
        share = min((step * env.step_dt - times[leg - 1]) / (times[leg] - times[leg - 1]), 1.0)
        rest = torch.tensor([*orientation, -1.0 if grips[leg - 1] else 1.0], device=env.device).expand(env.num_envs, -1)
        *_, info = env.step(torch.cat([torch.lerp(places[leg - 1], places[leg], share), rest], 1))
    assert info["_episode"].all()
    return info["episode"]["success"]


def shifted(positions, x=0.0, z=0.0):
    return positions + torch.tensor([x, 0.0, z], device=positions.device)


@pytest.mark.parametrize(
    ("task", "above", "physics"),
    [
        ("Lift-Cube-Franka-v0", 0.0, "fused"),
        ("Pick-Suction-Franka-v0", 0.03, "fused"),
        pytest.param("Lift-Cube-Franka-v0", 0.0, "newton_mjwarp", marks=pytest.mark.slow),
        pytest.param("Pick-Suction-Franka-v0", 0.03, "newton_mjwarp", marks=pytest.mark.slow),
        pytest.param("Lift-Soft-StandIn-Franka-v0", 0.0, "fused", marks=pytest.mark.slow),
        pytest.param("Lift-Soft-Franka-v0", 0.0, "newton_vbd", marks=pytest.mark.slow),
    ],
)
def test_the_cube_is_carried_to_its_goal(task, above, physics, device):
    with make(task, physics, device) as env:
        for grips in (True, False):
            env.reset()
            cube = shifted(env.scene["cube"].data.root_pose.torch[:, :3], z=above)
            goal = shifted(env.command_manager.get_command("goal")[:, :3], z=above)
            path = [
                (1.0, shifted(cube, z=0.1), False),
                (1.6, cube, False),
                (2.2, cube, False),
                (2.6, cube, grips),
                (4.0, goal, grips),
            ]
            assert follow(env, DOWN, path).tolist() == [grips] * env.num_envs


def test_the_stand_in_asks_of_a_policy_what_the_soft_task_does():
    def interface(task):
        cfg = isogym.load_task_cfg(task)
        observed = [(name, term.func, term.scale) for name, term in cfg.observations["policy"].terms.items()]
        shared = [cfg.scene.entities["robot"], cfg.actions, cfg.commands, cfg.success]
        return to_dict(shared), observed, cfg.sim.dt, cfg.decimation, cfg.episode_length_s

    assert interface("Lift-Soft-StandIn-Franka-v0") == interface("Lift-Soft-Franka-v0")
    assert interface("Lift-Cube-Franka-v0") != interface("Lift-Soft-Franka-v0")


@pytest.mark.parametrize("physics", PHYSICS)
@pytest.mark.slow
def test_the_drawer_is_pulled_open(physics, device):
    with make("Open-Drawer-Franka-v0", physics, device) as env:
        for grips in (True, False):
            env.reset()
            handle = env.scene["frames"].data.target_pos_source.torch[:, 3].clone()
            before = shifted(handle, x=-0.12)
            path = [
                (3, before, False),
                (5, before, False),
                (7, handle, False),
                (8, handle, False),
                (9, handle, grips),
                (14, shifted(handle, x=-0.33), grips),
            ]
            assert follow(env, FORWARD, path).tolist() == [grips] * env.num_envs
            if grips:
                terms = env.episodes.collect().reward_terms
                assert terms["alignment"] > 0.4 * 12 and terms["straddle"] > 0.125 * 10 and terms["closure"] > 0


def test_a_reach_ends_when_the_hand_arrives(device):
    with make("Reach-Franka-v0", "fused", device, offset=(0.0, 0.0, 0.0)) as env:
        env.cfg.commands["goal"].ranges.yaw = (2.0, 4.0)  # within the wrist's range by the short way round
        result = evaluate(env, lambda observations: observations["policy"][:, 18:25])
        assert result.success_rate == 1 and result.mean_episode_length < 90
