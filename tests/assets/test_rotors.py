"""Rotors against C MuJoCo and closed forms."""

import contextlib

import mujoco
import numpy as np
import pytest
import torch
from scipy.integrate import quad

from isogym.assets import ArticulationCfg, RotorsCfg
from isogym.configs import replace, validate
from isogym.errors import ConfigError
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sim import SimulationCfg, SimulationContext, physics_cfg
from isogym.tasks.robots import CRAZYFLIE_CFG, CRAZYFLIE_ROTORS_CFG
from isogym.testing.rig import Rig
from isogym.usd import FileCfg

PHYSICS = ["fused", pytest.param("newton_mjwarp", marks=pytest.mark.slow)]
COUNT, DT = 8, 0.001
TILT_ROTOR = """
<mujoco>
  <worldbody>
    <body name="frame" pos="0 0 2">
      <freejoint/>
      <inertial pos="0.02 -0.01 0.03" quat="0.9 0.1 0.3 0.2" mass="0.8" diaginertia="0.01 0.012 0.018"/>
      <body name="tail" pos="-0.2 0.03 0" euler="10 20 0">
        <joint name="tilt" axis="1 0 0"/>
        <inertial pos="0.01 0 0.02" mass="0.2" diaginertia="0.004 0.005 0.006"/>
      </body>
    </body>
  </worldbody>
</mujoco>
"""
MAIN = RotorsCfg(
    "{ENV_REGEX_NS}/robot",
    positions=[(0.15, 0.15, 0.0), (0.15, -0.15, 0.02), (0.0, 0.1, -0.03)],
    directions=[1, -1, -1],
    thrust_coefficient=6e-6,
    max_speed=900.0,
    torque_ratio=0.05,
    time_constant=0.04,
    drag_coefficients=(2e-4, 5e-4),
    axes=[(0.0, 0.0, 2.0), (0.2, 0.0, 1.0), (0.0, -0.5, 1.0)],
)
TAIL = replace(
    MAIN, prim_path="{ENV_REGEX_NS}/robot/tail", positions=[(0, 0.01, 0.05)], directions=[1], axes=None, time_constant=0
)


@contextlib.contextmanager
def flying(robot, physics="fused", device="cpu", dt=DT, **rotors):
    with SimulationContext(SimulationCfg(dt, device, physics=physics_cfg(physics))) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(num_envs=COUNT, entities={"robot": robot, **rotors}))
        sim.reset()
        yield Rig(scene)


def in_mujoco(sets):
    """Each rotor is a motor on a site, whose control is its thrust."""
    spec = mujoco.MjSpec.from_string(TILT_ROTOR)
    spec.option.timestep, spec.option.integrator = DT, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for body, cfg in sets.items():
        for index, (position, direction) in enumerate(zip(cfg.positions, cfg.directions, strict=True)):
            site = spec.body(body).add_site(name=f"{body}{index}", pos=position)
            mujoco.mju_quatZ2Vec(site.quat, np.array(cfg.axes[index] if cfg.axes else (0, 0, 1), float))
            gear = [0, 0, 1, 0, 0, -direction * cfg.torque_ratio]
            spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_SITE, target=site.name, gear=gear)
    return spec.compile()


def step_mujoco(model, data, speeds, push):
    mujoco.mj_forward(model, data)
    data.ctrl, data.qfrc_applied, motion = MAIN.thrust_coefficient * speeds**2, 0, np.zeros(6)
    data.xfrc_applied[1, :3] = data.xmat[1].reshape(3, 3) @ push
    for site, speed in enumerate(speeds):
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_SITE, site, motion, True)
        drag = data.site_xmat[site].reshape(3, 3) @ (-speed * np.take(MAIN.drag_coefficients, [0, 0, 1]) * motion[3:])
        mujoco.mj_applyFT(
            model, data, drag, np.zeros(3), data.site_xpos[site], model.site_bodyid[site], data.qfrc_applied
        )
    mujoco.mj_step(model, data)


@pytest.mark.parametrize("physics", PHYSICS)
def test_a_tilt_rotor_flies_as_in_mujoco(physics, device, tmp_path):
    (path := tmp_path / "tilt_rotor.xml").write_text(TILT_ROTOR)
    random, steps, push = np.random.default_rng(0), 300, np.array([0.3, -0.2, 0.1])
    firsts, targets = random.uniform(0, 900, (COUNT, 4)), random.uniform(-200, 1200, (COUNT, 4))
    with flying(ArticulationCfg(spawn=FileCfg(path)), physics, device, main=MAIN, tail=TAIL) as rig:
        rig.robot.permanent_wrench_composer.set_forces_and_torques(forces=np.tile(push, (COUNT, 1, 1)), body_ids=[0])
        for name, columns in (("main", slice(3)), ("tail", slice(3, 4))):
            rig.scene[name].write_speed_to_sim_index(firsts[:, columns])
            rig.scene[name].set_speed_target_index(targets[:, columns])
        rig.step(steps)
        poses, tilts = rig.data.root_pose.numpy(), rig.data.joint_pos.numpy()
        effects = rig.scene["main"].effects

    model, targets = in_mujoco({"frame": MAIN, "tail": TAIL}), targets.clip(0, MAIN.max_speed)
    for env in range(COUNT):
        data = mujoco.MjData(model)
        for step in range(steps):
            left = np.exp(-(step + 0.5) * DT / MAIN.time_constant) * np.array([1, 1, 1, 0])
            step_mujoco(model, data, targets[env] + (firsts[env] - targets[env]) * left, push)
        np.testing.assert_allclose(poses[env, :3], data.qpos[:3], atol=5e-4)
        np.testing.assert_allclose(
            poses[env, 3:] * np.sign(poses[env, 6] * data.qpos[3]), data.qpos[[4, 5, 6, 3]], atol=2e-3
        )
        np.testing.assert_allclose(tilts[env], data.qpos[7:], atol=5e-3)

    data, inertia = mujoco.MjData(model), np.zeros((model.nv, model.nv))
    for rotor, effect in enumerate(effects):  # with the joint held
        data.ctrl = MAIN.thrust_coefficient * np.eye(4)[rotor]
        mujoco.mj_forward(model, data)
        for dof, row in enumerate(inertia):
            mujoco.mj_mulM(model, data, row, np.eye(model.nv)[dof])
        np.testing.assert_allclose(effect[0], data.qfrc_actuator[2] / model.body_mass.sum(), rtol=1e-5)
        np.testing.assert_allclose(effect[1:], np.linalg.solve(inertia[:6, :6], data.qfrc_actuator[:6])[3:], rtol=1e-4)


@pytest.mark.parametrize("physics", PHYSICS)
def test_the_crazyflie_follows_its_published_figures(physics, device):
    """They are by rpm: a thrust of 3.16e-10 and a torque of 7.94e-12 times its square."""
    mass, lag, rpm = 0.027, 0.15, np.pi / 30
    hover = np.sqrt(mass * 9.81 / 4 / 3.16e-10) * rpm
    faster, slower = hover * np.sqrt(1.1), hover * np.sqrt(0.9)
    firsts = np.full((COUNT, 4), hover)
    firsts[2], firsts[3], firsts[4] = (faster, slower) * 2, (slower, slower, faster, faster), 1e5
    targets = firsts.copy()
    targets[5], firsts[4] = 1.2 * hover, CRAZYFLIE_ROTORS_CFG.max_speed
    with flying(CRAZYFLIE_CFG, physics, device, 0.01, rotors=CRAZYFLIE_ROTORS_CFG) as rig:
        rotors, velocity = rig.scene["rotors"], rig.data.root_velocity.torch
        rotors.write_speed_to_sim_index(firsts)
        rotors.set_speed_target_index(targets)
        rig.robot.write_root_velocity_to_sim_index(root_velocity=[[1.0, 0, 0, 0, 0, 0]], env_ids=[1])
        rig.step()
        rates = velocity.cpu().numpy() / 0.01
        assert rates[2, 5] == pytest.approx(-0.4 * 7.94e-12 * (hover / rpm) ** 2 / 2.17e-5, rel=1e-3)
        assert rates[3, 3] == pytest.approx(0.1 * mass * 9.81 * 0.028 / 1.4e-5, rel=1e-3)
        assert rates[4, 2] == pytest.approx(1.25 * 9.81, rel=1e-3)

        def speed(time):
            return hover * (1.2 - 0.2 * np.exp(-time / lag))

        def climb(time):
            """What the thrust of that moment leaves of itself, through the drag that follows."""
            lost = 4 * 10.311e-7 / mass * quad(speed, time, 0.5)[0]
            return 9.81 * ((speed(time) / hover) ** 2 - 1) * np.exp(-lost)

        rig.step(49)
        assert velocity[0].abs().max() < 1e-4
        assert velocity[1, 0].item() == pytest.approx(np.exp(-4 * 9.1785e-7 * hover / mass * 0.5), rel=1e-3)
        assert velocity[5, 2].item() == pytest.approx(quad(climb, 0, 0.5)[0], rel=2e-3)
        np.testing.assert_allclose(rotors.data.speed.numpy()[5], speed(0.5), rtol=1e-5)
        rig.scene.reset([5])
        assert torch.equal(rotors.data.speed.torch.any(1).cpu(), torch.arange(COUNT) != 5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"directions": [1, -1]}, "directions must have one entry for each rotor"),
        ({"directions": [1, 0, -1]}, "1 or -1"),
        ({"positions": 3}, "positions must have one entry"),
        ({"positions": [(0, 0), (0, 0, 0), (0, 0, 0)]}, "each of positions must be 3 finite numbers"),
        ({"positions": [], "directions": [], "axes": None}, "rotors must be a positive integer"),
        ({"axes": [(0, 0, 0)] * 3}, "the length of an axis"),
        ({"thrust_coefficient": float("nan")}, "thrust_coefficient"),
        ({"time_constant": -0.1}, "time_constant"),
        ({"drag_coefficients": (0.1, -0.1)}, "drag_coefficients"),
    ],
)
def test_a_bad_setting_is_named(change, message):
    with pytest.raises(ConfigError, match=message):
        validate(replace(MAIN, **change))


def test_rotors_need_one_body_that_can_move(tmp_path):
    (path := tmp_path / "tilt_rotor.xml").write_text(TILT_ROTOR)
    fixed = replace(CRAZYFLIE_CFG, spawn=replace(CRAZYFLIE_CFG.spawn, fix_base=True))
    for robot, rotors, message in (
        (ArticulationCfg(spawn=FileCfg(path)), replace(MAIN, prim_path="{ENV_REGEX_NS}/robot/.*"), "frame, tail"),
        (fixed, MAIN, "fix_base=False"),
    ):
        with pytest.raises(ConfigError, match=message), flying(robot, rotors=rotors):
            pass
