"""What `fused` must do beyond the contract."""

import math

import numpy as np
import pytest
import torch

from isogym.assets import ArticulationCfg
from isogym.backends.fused import FusedCfg
from isogym.errors import ConfigError
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sensors import JointWrenchSensorCfg
from isogym.sim import SimulationCfg, SimulationContext
from isogym.tasks.robots import ANT_CFG, HUMANOID_CFG
from isogym.testing.contacts import body_at
from isogym.testing.reference import scramble
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract
from isogym.usd import CapsuleCfg, CuboidCfg, CylinderCfg, MassPropertiesCfg, SphereCfg


class TestShapes(Contract):
    physics = FusedCfg()

    @pytest.mark.parametrize(
        ("shape", "inertia_share"),
        [(SphereCfg(0.1), 2 / 5), (CylinderCfg(0.1, 0.3, "Y"), 1 / 2)],
        ids=["sphere", "cylinder"],
    )
    def test_a_round_body_rolls_down_a_slope(self, shape, inertia_share):
        with self.rig(body_at(shape, 0.1), ground=True) as rig:
            rig.run(0.2)
            slope = 0.2
            rig.sim.set_gravity((GRAVITY * math.sin(slope), 0.0, -GRAVITY * math.cos(slope)))
            rig.run(1)
            speed = GRAVITY * math.sin(slope) / (1 + inertia_share)
            assert rig.data.root_lin_vel_w.numpy()[:, 0] == pytest.approx(speed, rel=0.01)
            assert rig.data.root_ang_vel_w.numpy()[:, 1] == pytest.approx(speed / 0.1, rel=0.01)

    @pytest.mark.parametrize(
        ("shape", "heights"),
        [
            (CapsuleCfg(0.05, 0.3), [0.05]),
            (CylinderCfg(0.1, 0.12), [0.06, 0.1]),
            (CuboidCfg((0.1, 0.2, 0.3)), [0.05, 0.1, 0.15]),
        ],
        ids=["capsule", "cylinder", "box"],
    )
    def test_a_tumbling_body_comes_to_rest_on_a_face(self, shape, heights):
        with self.rig(body_at(shape, 0.5), ground=True) as rig:
            poses = rig.data.root_link_pose_w.torch.clone()
            poses[:, 3:] = torch.randn(NUM_ENVS, 4, generator=torch.Generator().manual_seed(1))
            rig.robot.write_root_pose_to_sim_index(root_pose=poses)
            rig.run(6)
            assert np.abs(rig.data.root_pose.numpy()[:, 2:3] - heights).min(1).max() < 1.5e-3
            weight = rig.data.body_mass.numpy()[:, 0] * GRAVITY
            assert rig.scene["contact"].data.net_forces_w.numpy()[:, 0, 2] == pytest.approx(weight, rel=0.01)

    def test_a_collapsing_humanoid_comes_to_rest_on_its_weight(self):
        limp = HUMANOID_CFG.replace()
        limp.actuators["body"].stiffness = 0.0
        with self.rig(limp, ground=True) as rig:
            rig.robot.write_joint_velocity_to_sim_index(velocity=np.random.default_rng(0).normal(size=(NUM_ENVS, 21)))
            rig.run(4)
            assert rig.data.root_pose.torch[:, 2].max() < 0.6
            assert rig.data.body_lin_vel_w.torch.norm(dim=-1).mean() < 0.05
            weight = rig.data.body_mass.numpy().sum(1) * GRAVITY
            carried = np.zeros(NUM_ENVS)
            for _ in range(240):  # a limb may still be settling
                rig.step()
                carried += rig.scene["contact"].data.net_forces_w.numpy()[..., 2].sum(1) / 240
            assert carried == pytest.approx(weight, rel=0.01)


def test_inlined_drives_equal_the_ones_that_other_backends_launch():
    """Far from the velocity limits, which `fused` keeps by constraints."""
    with TestShapes().rig(HUMANOID_CFG) as rig:
        scramble(rig, seed=0)
        rig.robot.write_joint_velocity_limit_to_sim_index(limits=1e3)
        fields = [rig.data.computed_effort.torch, rig.data.applied_effort.torch, rig.data.implicit_damping.torch]
        rig.robot.issue_drives()
        launched = [each.clone() for each in fields]
        for each in fields:
            each.fill_(math.nan)
        rig.step()
        torch.testing.assert_close(fields, launched, rtol=1e-4, atol=1e-4)


def test_a_sensor_of_unevenly_spaced_bodies_reads_the_same():
    some = JointWrenchSensorCfg(prim_path="{ENV_REGEX_NS}/robot/(front_left_.*|right_back_leg)")
    with TestShapes().rig(ANT_CFG, wrenches=True, some=some) as rig:
        scramble(rig, seed=0)
        rig.step()
        assert torch.equal(rig.scene["some"].data.torque.torch, rig.scene["wrenches"].data.torque.torch[:, [1, 2, 7]])


def build(**entities):
    with SimulationContext(SimulationCfg(device="cpu")) as sim:
        InteractiveScene(InteractiveSceneCfg(num_envs=1, entities=entities))
        sim.reset()


def test_a_massless_body_is_named(tmp_path):
    path = tmp_path / "ghost.usda"
    path.write_text('#usda 1.0\ndef Xform "ghost" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}\n')
    with pytest.raises(ConfigError, match="the floating base moves no mass"):
        build(robot=ArticulationCfg(spawn=ANT_CFG.spawn.replace(path=path, mass_props=MassPropertiesCfg())))
