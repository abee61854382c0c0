"""The hand's goals, sightings and randomisation against SciPy, and its contacts against C MuJoCo's detection."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from scipy.stats import kstest

from isogym.assets import ArticulationCfg, ImplicitActuatorCfg
from isogym.errors import ConfigError
from isogym.measure.overlaps import Overlaps
from isogym.tasks.inhand.cfg import reorientation_env_cfg
from isogym.tasks.inhand.goals import ReorientationCommandCfg
from isogym.usd import FileCfg

TASK, COUNT, SIGHTING = "Reorient-Cube-Allegro-v0", 48, slice(48, 75)


@pytest.fixture(scope="module")
def env():
    with gym.make(TASK, num_envs=COUNT, device="cpu", seed=0) as made:
        yield made


def hold_still(env, steps=1):
    return [env.step(torch.zeros(env.action_shape)) for _ in range(steps)][-1]


def orientations(env, name="cube"):
    return Rotation.from_quat(env.scene[name].data.root_pose.numpy()[:, 3:])


def goals(env):
    return Rotation.from_quat(env.command_manager.get_command("goal").numpy())


def reward_of(env, name):
    return env.reward_manager.step_rewards[:, env.reward_manager.active_terms.index(name)].numpy()


def test_a_goal_is_met_within_a_tenth_of_a_radian_and_then_replaced(env):
    env.reset(seed=0)
    hold_still(env, 40)
    is_still = env.scene["cube"].data.root_velocity.torch.norm(dim=1).numpy() < 0.05
    is_near = is_still & (np.arange(COUNT) % 2 == 0)
    angles = np.select([is_near, is_still], [0.09, 0.11], 3.0)
    assert is_near.sum() > COUNT / 4
    for turn in range(1, 11):
        axes = Rotation.random(COUNT, rng=turn).apply([1.0, 0.0, 0.0])
        asked = Rotation.from_rotvec(axes * angles[:, None]) * orientations(env)
        env.command_manager.get_command("goal")[:] = torch.tensor(asked.as_quat())
        if turn == 10:
            env.episode_length_buf[:] = env.max_episode_length - 1
        *_, info = hold_still(env)
        assert np.array_equal(reward_of(env, "goal") > 0, is_near)
        assert np.array_equal((goals(env) * asked.inv()).magnitude() > 1e-3, is_near | info["_episode"].numpy())
        assert (goals(env) * orientations(env, "marker").inv()).magnitude().max() < 1e-3
    assert np.array_equal(info["episode"]["success"], is_near)
    assert env.command_manager.get_term("goal").errors.numpy()[is_near, -1].tolist() == [10] * is_near.sum()
    assert info["log"]["Metrics/goal/goals"] > 2
    env.episode_length_buf[:] = env.max_episode_length - 1
    assert hold_still(env)[-1]["log"]["Metrics/goal/goals"] == 0


def test_goals_and_starts_are_uniform_over_rotations(env):
    drawn = []
    for seed in range(20):
        env.reset(seed=seed)
        drawn.append([goals(env).magnitude(), orientations(env).magnitude()])
    for angles in np.hstack(drawn):
        assert kstest(angles, lambda angle: (angle - np.sin(angle)) / np.pi).pvalue > 0.01


def test_turning_pays_for_the_angle_gained_and_a_drop_ends_the_episode(env):
    env.reset(seed=1)
    generator, drops, weights = torch.Generator().manual_seed(0), 0, env.cfg.rewards
    for _ in range(40):
        goal, before = goals(env), orientations(env)
        _, _, terminated, _, info = env.step(torch.randn(env.action_shape, generator=generator))
        last = info["final_obs"]["critic"][:, SIGHTING].numpy()
        assert np.array_equal(terminated, np.linalg.norm(last[:, :3], axis=1) > 0.12)
        old, new, held = (goal * before.inv()).magnitude(), (goal * orientations(env).inv()).magnitude(), ~terminated
        gained = weights["turning"].weight * (old - new)
        np.testing.assert_allclose(reward_of(env, "turning")[held], gained[held], atol=1e-4)
        neared = weights["closing_in"].weight * (np.exp(-new / 0.4) - np.exp(-old / 0.4))
        np.testing.assert_allclose(reward_of(env, "closing_in")[held], neared[held], atol=1e-4)
        drops += int(terminated.sum())
    assert drops > 0


def test_a_sighting_is_the_cubes_pose_and_is_blind_to_its_symmetries(env):
    observations, _ = env.reset(seed=2)
    exact, seen = observations["critic"][:, SIGHTING].numpy(), observations["policy"][:, -43:-16].numpy()
    left = goals(env) * orientations(env).inv()
    np.testing.assert_allclose(exact[:, 3:6], left.as_rotvec(), atol=1e-4)
    np.testing.assert_allclose(exact[:, 9:18], left.as_matrix().reshape(-1, 9), atol=1e-5)
    for symmetry in Rotation.create_group("O"):
        axes = (orientations(env) * symmetry).as_matrix()
        np.testing.assert_allclose(exact[:, 18:], (axes**3 @ axes.mT).reshape(-1, 9), atol=1e-5)
    error = Rotation.from_rotvec(seen[:, 3:6]).inv() * left
    assert (seen - exact)[:, :3].std() == pytest.approx(0.0115, rel=0.2)
    assert error.as_rotvec().std() == pytest.approx(0.2, rel=0.2)


def test_each_env_has_a_hand_and_a_cube_of_its_own_however_often_it_is_seeded(env):
    hand, cube = env.scene["robot"].data, env.scene["cube"].data
    for seed in range(3):
        env.reset(seed=seed)
    zeros = hand.joint_pos_limits.numpy() - [joint.limits for joint in env.scene["robot"].model.joints]
    np.testing.assert_allclose(zeros[..., 0], zeros[..., 1], atol=1e-6)
    np.testing.assert_allclose(hand.default_joint_pos.numpy()[:, 0], zeros[:, 0, 0], atol=1e-6)
    for drawn, least, most in [
        (zeros, -0.05, 0.05),
        (hand.joint_stiffness.numpy(), 2.4, 3.6),
        (hand.joint_friction.numpy(), 0.005, 0.02),
        (hand.shape_friction.numpy()[:, -1], 0.5, 1.0),
        (cube.body_mass.numpy(), 0.0864, 0.1296),
        (cube.body_com_pos_b.numpy(), -0.005, 0.005),
    ]:
        assert (
            least <= drawn.min() < least + 0.15 * (most - least) and most - 0.15 * (most - least) < drawn.max() <= most
        )


def check_contacts(env):
    overlaps, generator = Overlaps(env), torch.Generator().manual_seed(0)
    for seed in range(4):
        env.reset(seed=seed)
        assert max(each.max() for each in overlaps.depths().values()) == 0
    assert sum(hold_still(env)[2].sum() for _ in range(30)) <= env.num_envs / 8
    assert 0 < np.median(overlaps.depths()["robot and cube"]) < 0.0005
    assert env.scene["cube"].data.root_velocity.torch.norm(dim=1).median() < 0.01
    seen = []
    for _ in range(40):
        *_, info = env.step(0.5 * torch.randn(env.action_shape, generator=generator))
        seen.append(list(overlaps.depths().values()))
    # A finger is 20 mm thick, and sinks in by what it travels in the step in which it lands.
    assert np.percentile(seen, 90) < 0.001 and np.max(seen) < 0.004 and not info["divergences"].any()


def test_the_cube_starts_clear_of_the_hand_rests_on_it_and_keeps_flailing_fingers_out(env):
    check_contacts(env)


@pytest.mark.slow
def test_it_does_so_on_newton():
    with gym.make(TASK, physics="newton_mjwarp", num_envs=8, device="cpu", seed=0) as env:
        check_contacts(env)


def link(name, size, centre):
    shape = f'<origin xyz="{centre}"/><geometry><box size="{size}"/></geometry>'
    inertia = '<mass value="0.05"/><inertia ixx="2e-5" iyy="2e-5" izz="2e-5" ixy="0" ixz="0" iyz="0"/>'
    return f'<link name="{name}"><collision>{shape}</collision><inertial>{inertia}</inertial></link>'


@pytest.mark.slow
def test_a_hand_of_ones_own_takes_the_allegros_place(tmp_path):
    fingers = [
        link(f"finger_{index}", "0.02 0.06 0.06", "0 0 0.03")
        + f'<joint name="knuckle_{index}" type="revolute"><parent link="palm"/><child link="finger_{index}"/>'
        f'<origin xyz="{0.09 * np.cos(yaw)} {0.09 * np.sin(yaw)} 0" rpy="0 0 {yaw}"/><axis xyz="0 -1 0"/>'
        '<limit lower="-0.3" upper="0.9" effort="0.5" velocity="7"/></joint>'
        for index, yaw in enumerate(np.arange(3) * 2 * np.pi / 3)
    ]
    (path := tmp_path / "claw.urdf").write_text(
        f'<robot name="claw">{link("palm", "0.2 0.2 0.02", "0 0 -0.01")}{"".join(fingers)}</robot>'
    )
    drives = {"all": ImplicitActuatorCfg([".*"], 3.0, 0.1, armature=0.001)}
    claw = ArticulationCfg(spawn=FileCfg(path, fix_base=True), actuators=drives)
    cfg = reorientation_env_cfg(claw, fingertips="finger_.*", home=(0.0, 0.0, 0.025), side=0.05)
    with gym.make(TASK, cfg=cfg, num_envs=8, device="cpu", seed=0) as env:
        env.reset()
        assert env.action_shape == (8, 3) and not any(hold_still(env)[2].any() for _ in range(30))
        np.testing.assert_allclose(env.scene["cube"].data.root_pose.numpy()[:, 2], 0.025, atol=0.002)


def test_a_tolerance_that_no_goal_could_meet_is_refused():
    with pytest.raises(ConfigError, match="tolerance"):
        ReorientationCommandCfg("cube", tolerance=0.0).check()
