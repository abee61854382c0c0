"""Actuators on wheels that turn about the vertical, so that each one's effort shows in its speed."""

import contextlib

import pytest
import torch

from isogym.errors import ConfigError
from isogym.usd.attributes import prims_under
from isogym.usd.schemas import set_attribute
from tests.isaaclab import yards
from tests.isaaclab.yards import DT, ENVS, G, close, step, tensor

INERTIA, ARMATURE, MASS = 0.5, 0.25, 2.0
"""The inertia is that of the wheel and the armature together."""


@contextlib.contextmanager
def wheel(folder, actuator, newton=False, touch=None, later=None, **spawner):
    """Its file gives it 30 N m and 20 rad/s."""
    from isaaclab.assets import ArticulationCfg

    text = yards.link("stand", 1.0) + yards.link("wheel", MASS, inertia=INERTIA - ARMATURE)
    text += yards.joint("axle", "revolute", "stand", "wheel", "0 0 1", "0 0 1", reach=1000)
    (folder / "wheel.urdf").write_text(f'<robot name="wheel">{text}</robot>')
    spawn = yards.urdf_spawner(str(folder / "wheel.urdf"), fix_base=True, **spawner)
    with yards.simulation(newton) as sim:
        actuators = {"motor": actuator} | ({"later": later} if later else {})
        cfg = ArticulationCfg(prim_path="{ENV_REGEX_NS}/Wheel", spawn=spawn, actuators=actuators)
        sim.step_dt = 4 * DT
        scene = yards.scene_of(wheel=cfg, **{"touch": touch} if touch else {})
        sim.reset()
        yield scene


def effort(scene, target=0.0, speed=0.0):
    """What acts on the wheel over one step, from a position of zero."""
    robot, ones = scene["wheel"], torch.ones(ENVS, 1)
    robot.write_joint_state_to_sim(0 * ones, speed * ones)
    robot.set_joint_position_target(target * ones)
    step(scene)
    return (tensor(robot.data.joint_vel) - speed) * INERTIA / DT


def motor(kind, **fields):
    from isaaclab import actuators

    defaults = {"stiffness": 100.0, "damping": 0.0, "armature": ARMATURE}
    return getattr(actuators, f"{kind}Cfg")(joint_names_expr=["axle"], **defaults | fields)


@pytest.mark.parametrize(
    ("version", "kind", "fields", "most"),
    [
        ("3.0", "ImplicitActuator", {"actuator_effort_limit": 5.0}, 30.0),
        ("3.0", "ImplicitActuator", {"joint_effort_limit": 50.0}, 50.0),
        ("3.0", "ImplicitActuator", {"effort_limit": 5.0}, 5.0),
        ("3.0", "IdealPDActuator", {"actuator_effort_limit": 5.0}, 5.0),
        ("3.0", "IdealPDActuator", {"actuator_effort_limit": 50.0}, 30.0),
        ("3.0", "IdealPDActuator", {"joint_effort_limit": 50.0}, 30.0),
        ("2.x", "ImplicitActuator", {"effort_limit": 50.0}, 50.0),
        ("2.x", "IdealPDActuator", {"effort_limit": 50.0}, 50.0),
        ("2.x", "IdealPDActuator", {"effort_limit": 50.0, "effort_limit_sim": 10.0}, 10.0),
        ("2.x", "IdealPDActuator", {}, 30.0),
        ("2.1", "IdealPDActuator", {}, 100.0),
    ],
)
def test_each_effort_limit_means_what_it_does_in_its_version(lab_installed, tmp_path, version, kind, fields, most):
    with lab_installed(version), wheel(tmp_path, motor(kind, **fields)) as scene:
        close(effort(scene, target=1.0), most, atol=1e-3)


@pytest.mark.parametrize(
    ("version", "field", "is_held"),
    [("2.x", "velocity_limit", False), ("2.x", "velocity_limit_sim", True), ("3.0", "joint_velocity_limit", False)],
)
def test_only_physx_holds_a_joint_to_its_velocity_limit(lab_installed, tmp_path, version, field, is_held):
    with lab_installed(version), wheel(tmp_path, motor("ImplicitActuator", **{field: 2.0}), version == "3.0") as scene:
        scene["wheel"].set_joint_position_target(torch.full((ENVS, 1), 100.0))
        step(scene, 40)
        close(scene["wheel"].data.joint_vel, 2.1 if is_held else 40 * DT * 30 / INERTIA, atol=0.15)


@pytest.mark.parametrize(("version", "beyond"), [("3.0", -4.0), ("2.x", -4.0), ("2.1", 0.0)])
def test_a_dc_motors_effort_falls_with_its_speed(lab_installed, tmp_path, version, beyond):
    with lab_installed(version):
        cfg = motor("DCMotor", saturation_effort=20.0, effort_limit=12.0, velocity_limit=10.0)
        with wheel(tmp_path, cfg) as scene:
            for speed, most in [(0.0, 12.0), (7.5, 5.0), (12.0, beyond)]:
                close(effort(scene, 1.0, speed), most, atol=2e-3)
                close(scene["wheel"].data.applied_torque, most, atol=2e-3)
            close(scene["wheel"].data.computed_torque, 100.0)
            close(scene["wheel"].data.soft_joint_vel_limits, 10.0)


def test_armature_adds_to_the_inertia_and_a_groups_gains_are_live(lab, tmp_path):
    with wheel(tmp_path, motor("IdealPDActuator", armature=ARMATURE + INERTIA)) as scene:
        close(effort(scene, 0.1), 5.0, atol=1e-3)
        scene["wheel"].actuators["motor"].stiffness[1] = 200.0
        close(effort(scene, 0.1), [[5.0], [10.0], [5.0], [5.0]], atol=1e-3)


def test_the_last_group_to_select_a_joint_drives_it_and_inherits_what_it_leaves_out(lab2, tmp_path, caplog):
    first = motor("DCMotor", saturation_effort=1.0, effort_limit=1.0, velocity_limit=10.0, armature={"axle": ARMATURE})
    later = motor("IdealPDActuator", stiffness=None, armature=None, effort_limit=20.0)
    with wheel(tmp_path, first, later=later) as scene:
        close(effort(scene, 0.1), 10.0, atol=1e-3)
        close(effort(scene, 1.0), 20.0, atol=1e-3)
        assert list(scene["wheel"].actuators) == ["motor", "later"] and "axle (by 'later')" in caplog.text


def test_an_implicit_drive_settles_on_physx_whatever_its_gains(lab2, tmp_path):
    with wheel(tmp_path, motor("ImplicitActuator", stiffness=1e7, effort_limit=1e5, armature=0.0)) as scene:
        scene["wheel"].set_joint_position_target(torch.full((ENVS, 1), 0.5))
        step(scene, 100)
        close(scene["wheel"].data.joint_pos, 0.5, atol=1e-3)
        close(scene["wheel"].data.joint_vel, 0.0, atol=1e-2)


def test_the_map_gives_an_armature_and_targets_start_at_zero(lab_installed, tmp_path):
    def with_a_target(path, cfg, **placement):
        for prim in prims_under(spawn_from_urdf(path, cfg, **placement)):
            set_attribute(prim, "drive:angular:physics:targetPosition", 30.0)

    with lab_installed("3.0", {"wheel.urdf": {"path": tmp_path / "wheel.urdf", "armature": {"axle": ARMATURE}}}):
        from isaaclab.sim import spawn_from_urdf

        with wheel(tmp_path, motor("ImplicitActuator", armature=None), func=with_a_target) as scene:
            step(scene)
            close(scene["wheel"].data.joint_vel, 0.0)
            close(effort(scene, 0.1), 10.0, atol=1e-3)


def test_a_delayed_target_arrives_that_many_steps_late(lab, tmp_path):
    with wheel(tmp_path, motor("DelayedPDActuator", min_delay=2, max_delay=2)) as scene:
        efforts = [effort(scene, target)[0, 0] for target in (0.0, 0.1, 0.2, 0.2, 0.2)]
        close(torch.stack(efforts), [0.0, 0.0, 0.0, 10.0, 20.0], atol=1e-3)


def test_a_projects_own_class_clips_the_effort(lab, tmp_path):
    from isaaclab.actuators import DelayedPDActuator

    class OneWay(DelayedPDActuator):
        def __init__(self, cfg, *args, **kwargs):
            super().__init__(cfg, *args, **kwargs)
            self.most = self._parse_joint_parameter({"axle": 7.0}, 0.0)

        def _clip_effort(self, effort, *speeds):
            return effort.clamp(0 * self.most, self.most)

    with wheel(tmp_path, motor("DelayedPDActuator", class_type=OneWay)) as scene:
        assert type(scene["wheel"].actuators["motor"]) is OneWay
        for target, expected in [(1.0, 7.0), (0.05, 5.0), (-1.0, 0.0)]:
            close(effort(scene, target), expected, atol=1e-3)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_networks_file_comes_through_the_asset_map(lab_installed, tmp_path):
    network = torch.nn.Linear(2, 1, bias=False).requires_grad_(False)
    network.weight[:] = torch.tensor([3.0, -1.0])
    torch.jit.script(network).save(tmp_path / "linear.pt")
    scales = {"pos_scale": 2.0, "vel_scale": 1.0, "torque_scale": 1.0, "input_order": "pos_vel", "input_idx": [0]}
    limits = {"saturation_effort": 50.0, "effort_limit": 20.0, "velocity_limit": 10.0}
    with lab_installed("3.0", {"Nets/motor.pt": tmp_path / "linear.pt"}):
        cfg = motor("ActuatorNetMLP", network_file="https://cloud/Nets/motor.pt", **scales, **limits)
        with wheel(tmp_path, cfg) as scene:
            close(effort(scene, 1.0, 2.0), 3.0 * 2.0 * 1.0 - 2.0, atol=1e-3)


@pytest.mark.parametrize("is_written_later", [False, True])
@pytest.mark.parametrize(("version", "load"), [("2.1", MASS * G), ("2.x", 1.0)])
def test_joint_friction_is_a_share_of_the_load_before_2_2(lab_installed, tmp_path, version, load, is_written_later):
    with lab_installed(version):
        cfg = motor("ImplicitActuator", friction=None if is_written_later else 0.02)
        with wheel(tmp_path, cfg) as scene:
            if is_written_later:
                scene["wheel"].write_joint_friction_coefficient_to_sim(0.02)
            step(scene)
            close(effort(scene, speed=1.0), -0.02 * load, atol=1e-3)
            close(scene["wheel"].data.joint_friction_coeff, 0.02)


@pytest.mark.parametrize(("newton", "friction"), [(False, 1.0), (True, 3.0)], ids=["physx", "mjwarp"])
def test_dynamic_friction_counts_only_on_physx(lab3, tmp_path, newton, friction):
    with wheel(tmp_path, motor("ImplicitActuator", friction=3.0, dynamic_friction=1.0), newton) as scene:
        close(effort(scene, speed=1.0), -friction, atol=1e-3)


def test_two_names_for_one_limit_must_agree(lab2, tmp_path):
    cfg = motor("ImplicitActuator", effort_limit=1.0, effort_limit_sim=2.0)
    with pytest.raises(ConfigError, match="effort_limit_sim and effort_limit differ"), wheel(tmp_path, cfg):
        pass


@pytest.mark.parametrize(
    ("kind", "newton", "readings"),
    [("IdealPD", True, [0, 0, 0, 4, 4]), ("IdealPD", False, [1, 2, 3, 4, 5]), ("Implicit", True, [1, 2, 3, 4, 5])],
    ids=["native", "physx", "implicit"],
)
def test_contacts_are_sampled_once_an_env_step_where_the_engine_runs_the_actuators(
    lab3, tmp_path, kind, newton, readings
):
    from isaaclab.sensors import ContactSensorCfg

    touch = ContactSensorCfg(prim_path="{ENV_REGEX_NS}/Wheel/wheel", track_air_time=True)
    with wheel(tmp_path, motor(f"{kind}Actuator"), newton, touch) as scene:
        for steps in readings:
            step(scene)
            close(scene["touch"].data.current_air_time, steps * DT)
