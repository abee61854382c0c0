"""The hard uses of tests/oracle, on the backends that step another project's engine.

What that engine itself gets wrong is in docs/backends.md, and is left out here.
"""

import functools

import numpy as np
import pytest

from isogym.assets import ImplicitActuatorCfg, RigidObjectCfg
from isogym.backends.newton import MJWarpSolverCfg, NewtonCfg
from isogym.errors import ConfigError
from isogym.sim import physics_cfg, physics_names
from isogym.tasks.robots import ANT_CFG
from isogym.testing.rig import GRAVITY, Contract
from isogym.usd import CuboidCfg, RigidBodyPropertiesCfg
from tests.oracle import test_drives as drives
from tests.oracle import test_objects as objects


@pytest.fixture(params=["newton_mjwarp", "mujoco_c"])
def backend(request):
    if request.param not in physics_names():
        pytest.skip("install examples/mujoco_backend")
    return type(physics_cfg(request.param))


def by_name(*tests):
    return pytest.mark.parametrize("test", tests, ids=[each.__name__.removeprefix("test_") for each in tests])


def rig_of(physics):
    return type("Rigs", (Contract,), {"physics": physics})().rig


@by_name(
    drives.test_soft_drives_hold_a_loaded_arm_where_their_springs_carry_it,
    drives.test_drives_of_any_stiffness_hold_a_loaded_arm,
    drives.test_light_servos_with_effort_limits_settle,
    drives.test_a_saturated_stiff_drive_gives_exactly_its_effort_limit,
)
def test_drives(backend, test):
    test(backend)


@pytest.mark.parametrize("effort_limit", [60.0, 1e9])
def test_every_joint_cruises_at_its_own_velocity_limit(backend, effort_limit):
    drives.test_every_joint_cruises_at_its_own_velocity_limit(backend, effort_limit)


def test_a_robot_with_stiff_drives_lands_as_a_rigid_body(backend):
    """Its contacts must meet the legs as the drives hold them, or else they throw it."""
    stiff = {"legs": ImplicitActuatorCfg([".*"], stiffness=1e6, damping=1.0, armature=0.05, joint_effort_limit=1e9)}
    with rig_of(backend())(ANT_CFG.replace(actuators=stiff), dt=1 / 120, ground=True) as rig:
        start, heights = rig.data.joint_pos.numpy().copy(), []
        rig.robot.set_joint_position_target_index(target=start)
        for _ in range(120):
            rig.step()
            heights.append(rig.data.root_pose.numpy()[:, 2].copy())
        assert np.max(heights) < 0.5 and np.abs(rig.data.root_velocity.numpy()).max() < 0.01
        assert rig.data.joint_pos.numpy() == pytest.approx(start, abs=1e-4)


@by_name(
    objects.test_a_finely_meshed_egg_touches_with_its_own_surface,
    objects.test_a_platform_that_rises_or_sinks_carries_a_cube,
    objects.test_a_platform_that_speeds_up_sideways_takes_a_cube_along,
    objects.test_a_cube_slips_on_a_platform_that_starts_at_once_until_it_has_its_speed,
    objects.test_a_turntable_takes_a_cube_round,
    objects.test_continuous_collision_stops_a_falling_cube_on_a_thin_table,
    objects.test_continuous_collision_lets_a_cube_fall_past_the_tables_edge,
)
def test_objects_on_newton(test):
    test(NewtonCfg)


@pytest.mark.parametrize("lane", objects.LANES)
def test_a_cylinder_is_round_on_newton(lane):
    objects.test_a_cylinder_rolls_down_a_gentle_slope(NewtonCfg, lane)
    speeds = np.array([0.05, 0.3, 1.0, 2.0])
    assert objects.roll(NewtonCfg, lane, speeds)[-1, :, 0] == pytest.approx(1.5 * speeds, rel=0.02)


def test_a_turntable_takes_a_cube_round_in_newtons_pyramidal_cone():
    objects.test_a_turntable_takes_a_cube_round(
        functools.partial(NewtonCfg, solver_cfg=MJWarpSolverCfg(cone="pyramidal"))
    )


def test_a_belt_on_newton_carries_a_cube_and_stays_where_it_is():
    at, kinematic = RigidObjectCfg.InitialStateCfg, RigidBodyPropertiesCfg(kinematic_enabled=True)
    belt = RigidObjectCfg(
        spawn=CuboidCfg((2, 2, 0.02), rigid_props=kinematic), init_state=at(pos=(0, 0, -0.01), lin_vel=(0.3, 0, 0))
    )
    cube = RigidObjectCfg(spawn=CuboidCfg((0.1, 0.1, 0.1)), init_state=at(pos=(0, 0, 0.05)))
    with rig_of(NewtonCfg())(cube, belt=belt) as rig:
        rig.run(1)
        assert np.abs(rig.data.root_velocity.numpy() - [0.3, 0, 0, 0, 0, 0]).max() < 0.01
        assert np.abs(rig.scene["belt"].data.root_pose.numpy()[:, :3] - [0, 0, -0.01]).max() < 1e-6


def test_newtons_continuous_collision_names_the_integrators_that_it_takes():
    with pytest.raises(ConfigError, match="implicitfast"):
        NewtonCfg(solver_cfg=MJWarpSolverCfg(integrator="implicit"), continuous_collision=True).check()


def test_a_sensor_reads_a_cubes_weight_under_newtons_continuous_collision():
    """Newton's pipeline then finds the contacts, and the cube has a core that must carry nothing."""
    cube = RigidObjectCfg(spawn=CuboidCfg((0.1, 0.1, 0.1)), init_state=RigidObjectCfg.InitialStateCfg(pos=(0, 0, 0.3)))
    with rig_of(NewtonCfg(continuous_collision=True))(cube, ground=True) as rig:
        rig.run(0.75)
        weights = GRAVITY * rig.data.body_mass.numpy()
        assert rig.scene["contact"].data.net_forces_w.numpy()[..., 2] == pytest.approx(weights, rel=0.01)
        assert rig.data.root_pose.numpy()[:, 2] == pytest.approx(0.05, abs=1e-3)
