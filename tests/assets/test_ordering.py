"""Another numbering of joints and bodies changes no motion."""

import pytest
import torch

from isogym.configs import replace
from isogym.errors import ConfigError
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sensors import ContactSensorCfg
from isogym.sim import SimulationCfg, SimulationContext, physics_cfg
from isogym.tasks.robots import ANT_CFG, CARTPOLE_CFG
from isogym.usd import GroundPlaneCfg

LEGS = ["front_left", "front_right", "left_back", "right_back"]
BREADTH_FIRST = [f"{leg}_{part}" for part in ("leg", "foot") for leg in LEGS]


def fall(physics, **orders):
    """What an ant with unequal efforts, armatures and masses does, by the names of its joints and bodies."""
    entities = {
        "robot": replace(ANT_CFG, **orders),
        "ground": GroundPlaneCfg(),
        "contact": ContactSensorCfg(prim_path="{ENV_REGEX_NS}/robot"),
    }
    with SimulationContext(SimulationCfg(1 / 120, "cpu", physics=physics_cfg(physics))) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(num_envs=8, entities=entities))
        sim.reset()
        robot = scene["robot"]
        joints, bodies = robot.find_joints(BREADTH_FIRST, True)[0], robot.find_bodies(BREADTH_FIRST, True)[0]
        ramp = torch.linspace(0.2, 1.0, 8)
        robot.set_joint_effort_target_index(target=ramp - 0.5, joint_ids=joints)
        robot.write_joint_armature_to_sim_index(armature=0.1 * ramp, joint_ids=joints)
        robot.set_masses_index(masses=0.1 * ramp, body_ids=bodies)
        for _ in range(30):
            sim.step()
            scene.update(sim.cfg.dt)
        forces = scene["contact"].data.net_forces_w.torch[:, bodies]
        return robot.joint_names, (
            robot.data.joint_pos.torch[:, joints],
            robot.data.body_pos_w.torch[:, bodies],
            forces,
        )


@pytest.mark.parametrize("physics", ["fused", "newton_mjwarp"])
def test_a_breadth_first_robot_moves_as_the_files(physics):
    _, expected = fall(physics)
    names, results = fall(physics, joint_order="breadth_first", body_order="breadth_first")
    assert names == BREADTH_FIRST
    assert expected[2].norm() > 1
    for ours, theirs, tolerance in zip(results, expected, (1e-3, 1e-3, 0.2), strict=True):
        torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=0)


def swing(**orders):
    with SimulationContext(SimulationCfg(device="cpu")) as sim:
        robot = InteractiveScene(InteractiveSceneCfg(num_envs=2, entities={"it": replace(CARTPOLE_CFG, **orders)})).it
        sim.reset()
        robot.write_joint_position_to_sim_index(position=0.3, joint_ids=robot.find_joints("cart_to_pole")[0])
        for _ in range(10):
            sim.step()
        sim.forward()
        return robot.data.joint_pos.torch, robot.data.body_link_pose_w.torch


def test_a_joint_may_come_before_its_parent():
    (joints, poses), (swapped, same_poses) = swing(), swing(joint_order=["cart_to_pole", "slider_to_cart"])
    torch.testing.assert_close(swapped, joints.flip(1))
    torch.testing.assert_close(same_poses, poses)


@pytest.mark.parametrize(
    ("orders", "message"),
    [
        ({"body_order": ["slider", "pole", "cart"]}, "'cart' before its child 'pole'"),
        ({"joint_order": ["cart_to_pole"]}, "each of these names once"),
        ({"joint_order": "breadth"}, "breadth_first"),
    ],
)
def test_an_impossible_order_is_refused(orders, message):
    with pytest.raises(ConfigError, match=message):
        swing(**orders)
