"""The hole is true to its size, a script puts the peg in and cannot force it, and episodes follow Factory's numbers."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from isogym.errors import ConfigError
from isogym.measure.overlaps import Overlaps
from isogym.tasks.insertion.control import UprightToolActionCfg
from isogym.tasks.insertion.parts import PegCfg, SocketCfg
from isogym.tasks.launch import Launch
from isogym.usd import Compliance, RigidBodyMaterialCfg, parse_stage
from isogym.usd.spawners import new_stage

TASK, CLEARANCE = "Insert-Peg-Franka-v0", 0.000114
TOOL, VELOCITY, PEG = slice(-19, -16), slice(-16, -13), slice(-12, -9)


@pytest.fixture(scope="module")
def env():
    with gym.make(TASK, num_envs=12, device="cpu", seed=0) as made:
        yield made


def poses(env, name):
    rows = env.scene[name].data.root_pose.numpy().astype(float)
    return rows[:, :3], Rotation.from_quat(rows[:, 3:])


@given(st.floats(0.004, 0.03), st.floats(0.005, 0.05), st.floats(0.0, 0.003), st.integers(4, 24), st.floats(0, 6.3))
def test_a_socket_is_hollow_up_to_its_radius_and_solid_beyond(diameter, depth, chamfer, walls, bearing):
    stage = new_stage()
    SocketCfg(diameter, depth, round(chamfer, 4), walls).spawn(stage, "/World/socket")
    (socket,) = parse_stage(
        stage, ["/World/socket"], RigidBodyMaterialCfg(), Compliance(), Compliance()
    ).articulations.values()
    hulls = [ConvexHull(each.corners() @ each.pose[:3, :3].T + each.pose[:3, 3]).equations for each in socket.shapes]

    def is_solid(radius, height):
        point = [radius * np.cos(bearing), radius * np.sin(bearing), height, 1.0]
        return any((planes @ point <= 1e-8).all() for planes in hulls)

    for height in np.linspace(1e-6, depth - 1e-6, 9):
        radius = diameter / 2 + max(height - depth + round(chamfer, 4), 0.0)
        assert not is_solid(radius - 1e-6, height) and is_solid(radius / np.cos(np.pi / walls) + 1e-6, height)
    assert is_solid(0.0, -1e-6) and not is_solid(diameter / 2 + 0.004, depth + 1e-6)


def press(env, aside):
    """Lowers the peg `aside` of the hole, knowing where both are, and shakes it gently if it wedges."""
    observations, _ = env.reset(seed=0)
    overlaps, depths = Overlaps(env), []
    for step in range(env.max_episode_length):
        offset, actions = observations["critic"][:, PEG] - torch.tensor([aside, 0, 0]), torch.zeros(env.action_shape)
        actions[:, :2] = -90 * offset[:, :2] - 35 * observations["policy"][:, VELOCITY][:, :2]
        actions[:, :2] += (offset[:, 2:] < 0.022) * torch.tensor([np.cos(0.4 * step), np.sin(0.4 * step)])
        actions[:, 2] = (step > 30) * torch.where(offset[:, 2] > 0.022, -0.4, -1.0)
        observations, *_, info = env.step(actions)
        depths.append(overlaps.depths()["peg and socket"])
    return info["episode"]["success"].numpy(), info["final_obs"]["critic"][:, PEG].numpy(), np.array(depths)


def check_insertion(env):
    success, end, depths = press(env, aside=0.0005)
    assert success.all() and np.abs(end[:, 2]).max() < CLEARANCE / 2
    assert np.linalg.norm(end[:, :2], axis=1).max() < CLEARANCE / 2 + 0.00002
    assert np.percentile(depths, 99) < CLEARANCE / 2 and depths.max() < 0.0003
    success, end, depths = press(env, aside=0.004)
    assert not success.any() and np.abs(end[:, 2] - 0.025).max() < CLEARANCE
    assert 0 < np.percentile(depths, 99) < CLEARANCE / 2 and depths.max() < 0.0003


def test_a_script_inserts_the_peg_and_cannot_press_it_through_the_rim(env):
    check_insertion(env)


def ram(env):
    """The steps that each peg takes to get home, when it lands on the chamfer and is then pressed with full force."""
    observations, _ = env.reset(seed=0)
    steps = np.zeros(env.num_envs)
    for step in range(100):
        peg, actions = observations["critic"][:, PEG], torch.zeros(env.action_shape)
        actions[:, :2] = -90 * (peg[:, :2] - torch.tensor([0.0011, 0])) * (peg[:, 2:] > 0.0235)
        actions[:, :2] -= 35 * observations["policy"][:, VELOCITY][:, :2]
        actions[:, 2] = -1.0 * (step > 14)
        observations = env.step(actions)[0]
        steps += observations["critic"][:, PEG][:, 2].numpy() > 0.001
    return steps


def test_ballast_inserts_as_the_true_peg_does_with_converged_sweeps(env):
    with gym.make(TASK, presets=["light_peg"], num_envs=env.num_envs, device="cpu", seed=0) as light:
        assert light.scene["peg"].data.body_mass.numpy() == pytest.approx(0.019)
        expected = ram(light)
    steps = ram(env)
    assert steps.max() < 100 and np.median(steps) == pytest.approx(np.median(expected), rel=0.15)


@pytest.mark.parametrize(
    ("physics", "presets", "engine", "sweeps", "mass"),
    [
        (None, [], "fused", 40, 0.19),
        ("fused", [], "fused", 40, 0.19),
        (None, ["light_peg"], "fused", 1000, 0.019),
        ("fused", ["light_peg"], "fused", 1000, 0.019),
        ("newton_mjwarp", [], "newton_mjwarp", None, 0.019),
        ("newton_mjwarp", ["light_peg"], "newton_mjwarp", None, 0.019),
    ],
)
def test_the_pegs_mass_and_the_solver_are_chosen_together(physics, presets, engine, sweeps, mass):
    cfg = Launch(TASK, physics, presets, device="cpu").env_cfg()
    chosen = cfg.sim.physics
    assert (chosen.name, chosen.num_substeps, getattr(chosen, "iterations", None)) == (engine, 2, sweeps)
    assert cfg.scene.entities["peg"].spawn.mass_props.mass == mass


@pytest.mark.slow
def test_it_does_so_on_newton():
    with gym.make(TASK, physics="newton_mjwarp", num_envs=4, device="cpu", seed=0) as env:
        assert env.scene["peg"].data.body_mass.numpy() == pytest.approx(0.019)
        check_insertion(env)


def test_episodes_start_within_factorys_ranges(env):
    rows = []
    for seed in range(40):
        tool = env.reset(seed=seed)[0]["policy"][:, -19:].numpy()
        socket, (peg, upright) = poses(env, "socket")[0], poses(env, "peg")
        estimate, yaw = env.command_manager.get_command("hole").numpy(), np.arctan2(tool[:, 14:15], tool[:, 13:14])
        hand, mouth = tool[:, :3] + estimate, socket + np.array([0, 0, 0.025])
        grip = Rotation.from_euler("z", -yaw).apply(peg - hand)
        assert np.abs(upright.apply([0, 0, 1])[:, :2]).max() < 2e-4
        rows.append(np.hstack([socket, hand - mouth, yaw, grip, estimate - mouth]))
    *drawn, x, y, z = np.vstack(rows).T
    middles = [0.6, 0, 0.05, 0, 0, 0.047, 0, 0, 0, -0.0324]
    reaches = [0.05, 0.05, 0.05, 0.02, 0.02, 0.01, 0.785, 0.003, 0, 0.003]
    np.testing.assert_allclose(np.abs(np.transpose(drawn) - middles).max(0), reaches, rtol=0.03, atol=1e-4)
    np.testing.assert_allclose(np.std([x, y, z], axis=1), 0.001, rtol=0.12)


def test_the_reward_is_factorys_and_the_hand_stays_upright_near_the_hole(env):
    env.reset(seed=1)
    actions = torch.rand(env.action_shape, generator=torch.Generator().manual_seed(0)) * 8 - 4
    for _ in range(60):
        observations, reward, *_ = env.step(actions)
        (peg, turn), (socket, _) = poses(env, "peg"), poses(env, "socket")
        points = np.outer(np.linspace(-0.075, 0.075, 4), [0, 0, 1])
        gap = np.mean([np.linalg.norm(peg + turn.apply(each) - socket - each, axis=1) for each in points], axis=0)
        expected = sum(1 / (np.exp(a * gap) + b + np.exp(-a * gap)) for a, b in ((5, 4), (50, 2), (100, 0)))
        np.testing.assert_allclose(reward * 15, expected, atol=1e-4)
    tool = observations["policy"][:, -19:]
    reach = tool[:, :3].abs().amax(1)  # the arm overshoots, and some are still swinging back
    assert reach.median() == pytest.approx(0.05, abs=0.002) and reach.max() < 0.075
    assert tool[:, 11:13].abs().max() < 0.02


def test_a_peg_that_is_lost_under_the_socket_is_not_inserted(env):
    env.reset(seed=0)
    heights = torch.tensor([0.0009, 0.0011, -0.0005, -0.06]).repeat(3)
    env.scene["peg"].data.root_pose.torch[:, :3] = env.scene["socket"].data.root_pose.torch[:, :3]
    env.scene["peg"].data.root_pose.torch[:, 2] += heights
    assert env.call_term(env.cfg.success.func, **env.cfg.success.params).tolist() == [True, False] * 6


def test_a_snapshot_holds_the_smoothed_action(env):
    env.reset(seed=2)
    push = torch.ones(env.action_shape)
    env.step(push)
    state, expected = env.get_state(), env.step(-push)[0]["policy"].clone()
    env.step(push)
    env.set_state(state)
    assert torch.equal(env.step(-push)[0]["policy"], expected)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: SocketCfg(walls=3), "4 to 64 walls"),
        (lambda: SocketCfg(chamfer=0.03), "chamfer"),
        (lambda: PegCfg(diameter=0.06), "longer than it is wide"),
        (lambda: UprightToolActionCfg(body_name="hand", alpha=1.5), "alpha"),
    ],
)
def test_impossible_settings_are_refused(make, cause):
    with pytest.raises(ConfigError, match=cause):
        make().check()
