"""`newton_steel`. CI runs only `TestBriefly`, and `pytest -m exhaustive` runs the whole contract."""

import numpy as np
import pytest
import warp as wp

from isogym.assets import RigidObjectCfg
from isogym.backends.newton import NewtonSteelCfg
from isogym.errors import CapacityError
from isogym.testing import BackendContract, ContactContract, DynamicsContract, JointContract
from isogym.testing.contacts import SLAB, body_at
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract
from isogym.usd import RigidBodyPropertiesCfg


class TestBriefly(Contract):
    physics = NewtonSteelCfg()
    _hanging, _resting_slab = JointContract._hanging, ContactContract._resting_slab
    friction_tolerance = ContactContract.friction_tolerance

    test_dry_friction = JointContract.test_dry_friction_holds_below_its_value_and_subtracts_above
    test_limits = JointContract.test_limits_hold_where_each_env_puts_them
    test_mount = DynamicsContract.test_a_fixed_base_goes_where_it_is_put_and_its_mount_carries_the_weight
    test_weight = ContactContract.test_a_resting_body_presses_with_its_weight
    test_friction = ContactContract.test_a_body_sticks_below_the_friction_angle_and_slips_above

    def test_an_overflow_names_its_setting(self):
        self.physics = NewtonSteelCfg(max_contacts=1)
        with self.rig(body_at(SLAB, 0.03), ground=True) as rig, pytest.raises(CapacityError, match="max_contacts"):
            rig.step(3)


@pytest.mark.exhaustive
class TestOnCpu(BackendContract):
    physics = NewtonSteelCfg()

    def test_a_filtered_body_falls_through_the_ground_and_one_without_gravity_stays(self):
        weightless = SLAB.replace(rigid_props=RigidBodyPropertiesCfg(disable_gravity=True))
        cloud = RigidObjectCfg(spawn=weightless, init_state=RigidObjectCfg.InitialStateCfg((0.0, 0.0, 1.0)))
        filters = [("{ENV_REGEX_NS}/robot", "/World/ground")]
        with self.rig(body_at(SLAB, 0.03), ground=True, filters=filters, cloud=cloud) as rig:
            rig.run(0.25)
            assert rig.data.root_lin_vel_w.numpy()[:, 2] == pytest.approx(-0.25 * GRAVITY, rel=1e-3)
            assert rig.scene["cloud"].data.root_pose.numpy()[:, 2] == pytest.approx(np.ones(NUM_ENVS), abs=1e-5)

    def test_a_kinematic_bodys_velocity_is_not_dropped_in_silence(self):
        belt = RigidObjectCfg(spawn=SLAB.replace(rigid_props=RigidBodyPropertiesCfg(kinematic_enabled=True)))
        with self.rig(body_at(SLAB, 0.06), belt=belt) as rig, pytest.warns(UserWarning, match="carries nothing"):
            rig.scene["belt"].write_root_velocity_to_sim_index(root_velocity=[0.3, 0, 0, 0, 0, 0])
            rig.step(19)
            wp.synchronize()  # the host runs ahead of a GPU, and warns of the steps that have ended
            rig.step()


@pytest.mark.cuda
class TestOnCuda(TestOnCpu):
    device = "cuda"

    @pytest.mark.parametrize(
        "iterations",
        [pytest.param(64, marks=pytest.mark.xfail(reason="The friction in a stack trembles.", strict=True)), 256],
    )
    def test_a_pushed_stack_reports_the_friction_and_the_points_of_each_partner(self, iterations):
        self.physics = NewtonSteelCfg(iterations=iterations)
        super().test_a_pushed_stack_reports_the_friction_and_the_points_of_each_partner()
