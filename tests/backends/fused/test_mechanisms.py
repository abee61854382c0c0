"""Actuators, tendons, equalities, fluids and MuJoCo's integrators, against C MuJoCo. Two files hold every kind."""

import contextlib
import math
from pathlib import Path

import mujoco
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from isogym.backends.fused import FusedCfg
from isogym.backends.fused.engine.algebra import quat_from_rotation, rotation_from_quat
from isogym.backends.fused.engine.fluid import Ellipsoid, on_ellipsoid
from isogym.backends.fused.engine.mechanisms import muscles
from isogym.backends.fused.engine.mechanisms.wrapping import wrapped
from isogym.errors import ConfigError
from isogym.model import Actuator, FluidShape, Options, TendonTransmission
from isogym.scene import InteractiveScene, file_cfgs
from isogym.sim import SimulationContext
from isogym.sim.arrays import as_tensor
from isogym.testing.oracle.twins import Twin, converged_model, draw_states

MODELS, COUNT = Path(__file__).parent / "models", 11
INTEGRATORS = {"euler": 0, "explicit": 0, "rk4": 1, "implicitfast": 3}
SEEDS = st.integers(0, 2**32)
seeded = settings(derandomize=True, deadline=None, max_examples=150)


@contextlib.contextmanager
def twin_of(name, **changes):
    sim_cfg, scene_cfg = file_cfgs(MODELS / name, COUNT, device="cpu")
    sim_cfg.physics, model = sim_cfg.physics.replace(**changes), converged_model(MODELS / name)
    model.opt.integrator = INTEGRATORS[sim_cfg.physics.integrator]
    if sim_cfg.physics.integrator == "explicit":
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_EULERDAMP
    with SimulationContext(sim_cfg) as sim:
        scene = InteractiveScene(scene_cfg)
        sim.reset()
        yield Twin(scene, model)


def each(states, field):
    return np.array([getattr(data, field) for data in states])


@pytest.mark.parametrize(
    ("name", "integrator", "lanes"),
    [
        ("machine.xml", "implicitfast", None),
        ("machine.xml", "rk4", 8),
        ("cables.xml", "implicitfast", 4),
        ("cables.xml", "euler", 4),
        ("cables.xml", "explicit", None),
    ],
)
def test_a_step_is_mujocos(name, integrator, lanes):
    with twin_of(name, integrator=integrator, lanes=lanes) as twin:
        model, mechanisms = twin.model, twin.scene.mechanisms
        for seed in range(3):
            states = draw_states(model, COUNT, seed)
            for data in states[::3]:
                data.eq_active, data.ctrl = ~data.eq_active.astype(bool), 3 * data.ctrl
                data.mocap_pos += 0.002
            ends, errors = twin.step_both(states)
            assert errors.max() < 1e-3
            assert twin.state()[0] == pytest.approx(each(ends, "qpos"), abs=2e-5)
            assert mechanisms.activation.numpy() == pytest.approx(each(ends, "act"), abs=1e-6)
            assert mechanisms.actuator_force.numpy() == pytest.approx(each(ends, "actuator_force"), abs=1e-3)
            assert mechanisms.tendon_length.numpy() == pytest.approx(each(ends, "ten_length"), abs=1e-5)
            assert mechanisms.tendon_velocity.numpy() == pytest.approx(each(ends, "ten_velocity"), abs=1e-3)
            arm = twin.scene["arm" if name == "machine.xml" else "upper"]
            dofs = [model.joint(joint).dofadr[0] for joint in arm.joint_names]
            assert arm.data.applied_effort.numpy() == pytest.approx(each(ends, "qfrc_actuator")[:, dofs], abs=1e-3)


@pytest.mark.parametrize("as_mujoco", [True, False])
def test_a_run_ends_where_mujocos_does(as_mujoco):
    """Our own step differs from MuJoCo's by design, but in terms that vanish with the step's length."""
    with twin_of("machine.xml", as_mujoco=as_mujoco) as twin:
        twin.write(states := draw_states(twin.model, COUNT, 0))
        starts = each(states, "qpos")
        for _ in range(50):
            twin.scene.sim.step()
        for data in states:
            mujoco.mj_step(twin.model, data, 50)
        moved = np.abs(each(states, "qpos") - starts).max(1)
        assert np.median(np.abs(twin.state()[0] - each(states, "qpos")).max(1) / moved) < (1e-3 if as_mujoco else 0.05)


def test_a_snapshot_repeats_a_run_and_a_reset_clears_only_its_envs():
    with twin_of("machine.xml") as twin:
        scene, mechanisms = twin.scene, twin.scene.mechanisms
        twin.write(draw_states(twin.model, COUNT, 0))
        mechanisms.set_equality_active_index(active=1.0, equality_ids=[mechanisms.equality_names.index("latch")])
        scene.sim.step()
        arrays = [as_tensor(array) for array in scene.sim.saved_arrays().values()]
        saved, ends = [array.clone() for array in arrays], []
        for _ in range(2):
            for array, values in zip(arrays, saved, strict=True):
                array.copy_(values)
            for _ in range(5):
                scene.sim.step()
            ends.append(np.hstack([*twin.state(), mechanisms.activation.numpy()]))
        assert np.array_equal(*ends)

        scene.reset([0])
        for name in ("ctrl", "activation", "actuator_force", "tendon_length"):
            assert getattr(mechanisms, name).torch.any(1).tolist() == [False] + [True] * (COUNT - 1)
        assert mechanisms.equality_active.torch[:2].tolist() == [twin.model.eq_active0.tolist(), [1] * twin.model.neq]
        assert mechanisms.actuator_names == [twin.model.actuator(index).name for index in range(twin.model.nu)]
        assert mechanisms.find_actuators("ser.*") == ([1], ["servo"])
        with pytest.raises(ConfigError, match=r"ctrl must have shape \(11, 12\)"):
            mechanisms.set_ctrl_index(ctrl=torch.zeros(COUNT, 3))


def test_a_files_options_become_settings():
    cfg = FusedCfg(iterations=7).with_options(Options(cone="elliptic", impratio=3.0, disabled=frozenset({"eulerdamp"})))
    assert (cfg.integrator, cfg.friction_model, cfg.impratio, cfg.iterations) == ("explicit", "convex", 3.0, 7)
    assert cfg.tolerance < FusedCfg().tolerance
    with pytest.warns(UserWarning, match="lacks MuJoCo's 'implicit'"):
        assert FusedCfg().with_options(Options(integrator="implicit")).follows_mujoco
    with pytest.raises(ConfigError, match="no 'midpoint'"):
        FusedCfg(integrator="midpoint", as_mujoco=True).check()


def test_a_heavier_body_stretches_its_leash_no_further():
    """MuJoCo weighs its constraints anew in `mj_setConst`."""
    with twin_of("cables.xml") as twin:
        model, body, data = twin.model, twin.model.body("ghost"), twin.scene["ghost"].data
        body.mass, body.inertia = 5 * body.mass, 5 * body.inertia
        data.body_mass.torch.mul_(5)
        data.body_inertia.torch.mul_(5)
        mujoco.mj_setConst(model, mujoco.MjData(model))
        assert twin.step_both(draw_states(model, COUNT, 0))[1].max() < 1e-3


@seeded
@given(SEEDS, st.sampled_from(["sphere", "cylinder"]), st.sampled_from([None, 0.3, 2.0]))
def test_a_wrapped_string_is_as_long_as_mujocos(seed, kind, side_distance):
    start, end, side = np.random.default_rng(seed).normal(0, 1.5, (3, 3))
    side *= (side_distance or 1) / np.linalg.norm(side)
    sites = "".join(
        f'<site name="{name}" pos="{x} {y} {z}"/>' for name, (x, y, z) in zip("abs", (start, end, side), strict=True)
    )
    around = '<geom geom="g" sidesite="s"/>' if side_distance else '<geom geom="g"/>'
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><worldbody><geom name="g" type="{kind}" size="1 1"/>{sites}</worldbody>'
        f'<tendon><spatial><site site="a"/>{around}<site site="b"/></spatial></tendon></mujoco>'
    )
    meets, leaves, arc = wrapped((start, end), 1.0, kind == "sphere", side, bool(side_distance), True)
    assert math.dist(start, meets) + arc + math.dist(leaves, end) == pytest.approx(model.tendon_length0[0], abs=1e-4)


@seeded
@given(SEEDS)
def test_a_muscles_curves_are_mujocos(seed):
    rng = np.random.default_rng(seed)
    parameters = np.array([0.75, 1.05, rng.choice([-1, 30]), 200, 0.5, 1.6, 1.5, 1.3, 1.2]) * rng.uniform(0.9, 1.1, 9)
    muscle = Actuator("", "", TendonTransmission(""), length_range=(0.2, 0.3), unit_acceleration=4.0)
    constants, length, velocity = (
        muscles.muscle_constants(muscle, tuple(parameters)),
        *rng.uniform((0, -0.7), (0.6, 0.3)),
    )
    gains = [mujoco.mju_muscleGain(length, velocity + step, [0.2, 0.3], 4.0, parameters) for step in (0.0, 1e-7)]
    assert muscles.active_force(constants, length, velocity) == pytest.approx(
        (gains[0], (gains[1] - gains[0]) / 1e-7), abs=0.01
    )
    assert muscles.passive_force(constants, length) == pytest.approx(
        mujoco.mju_muscleBias(length, [0.2, 0.3], 4.0, parameters)
    )
    times, inputs = np.array([0.01, 0.04, rng.choice([0.0, 0.5])]), rng.uniform(-0.2, 1.2, 2)
    assert muscles.activation_rate(times, *inputs) == pytest.approx(mujoco.mju_muscleDynamics(*inputs, times))


@seeded
@given(st.lists(st.sampled_from([0.0, 1e-4, 0.3, -1.0, 1.0]), min_size=4, max_size=4).filter(any))
def test_a_rotation_gives_back_its_quaternion(numbers):
    quat = np.array(numbers) / np.linalg.norm(numbers)
    assert abs(quat_from_rotation(rotation_from_quat(quat)) @ quat) == pytest.approx(1.0, abs=1e-12)


@seeded
@given(SEEDS)
def test_a_fluids_force_on_an_ellipsoid_is_mujocos(seed):
    rng = np.random.default_rng(seed)
    radii, coefficients = (" ".join(map(str, rng.uniform(0.02, 1, count))) for count in (3, 5))
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><option density="2" viscosity="0.1"/><worldbody><body><freejoint/>'
        f'<geom type="ellipsoid" size="{radii}" fluidshape="ellipsoid" fluidcoef="{coefficients}"/>'
        "</body></worldbody></mujoco>"
    )
    data = mujoco.MjData(model)
    data.qvel = rng.normal(size=6)
    mujoco.mj_forward(model, data)
    shape = FluidShape(np.eye(4), *map(tuple, (model.geom_size[0], *np.split(model.geom_fluid[0, 1:], [5, 8]))))
    assert on_ellipsoid(2.0, 0.1, Ellipsoid.of(shape), data.qvel) == pytest.approx(data.qfrc_fluid)
