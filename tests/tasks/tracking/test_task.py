"""The tracking task: its terms against MuJoCo's kinematics, its starts, its mirror, and its export."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from examples.deploy_tracking import Tracker
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.symmetry import TaskMirror
from isogym.cli import main
from isogym.errors import ConfigError
from isogym.tasks.launch import Launch
from isogym.tasks.tracking.clips import SHIPPED_CLIPS
from isogym.testing.reference import mujoco_spec
from tests.cli.commands import QUICK, play, train

TASK = "Tracking-G1-v0"
FIRST_FRAMES = np.array([0, 751, 1352])
"""Of 15 s and of 12 s at 50 Hz."""
TRACKED, LIMBS, TORSO = [0, 2, 4, 6, 8, 10, 12, 15, 17, 19, 22, 24, 26, 29], [6, 12, 22, 29], 15
EXACT = ["env.observations.policy.enable_corruption=false", "env.events.encoder_bias.params.bias_range=(0,0)"]


def make(*tokens, count=16, play=False, device="cpu"):
    return Launch(TASK, num_envs=count, device=device, seed=0).with_tokens(tokens).make_env(play)


def motion_of(env):
    return env.command_manager.get_term("motion").state


def actions(env, seed=0):
    return torch.tensor(np.random.default_rng(seed).normal(0, 0.5, env.action_shape), dtype=torch.float32)


def state_of(env, index):
    """As `in_mujoco` takes it."""
    data = env.scene["robot"].data
    pose, velocity = data.root_pose.numpy()[index].astype(float), data.root_velocity.numpy()[index].astype(float)
    velocity[:3] -= np.cross(velocity[3:], Rotation.from_quat(pose[3:]).apply(data.body_com_pos_b.numpy()[index, 0]))
    pose[:3] -= env.sim.spawn_origins.numpy()[index]
    return pose, data.joint_pos.numpy()[index], velocity, data.joint_vel.numpy()[index]


def reference_of(env, frame):
    motion = motion_of(env)
    root, twist = motion.body_pose.numpy()[frame, 0], motion.body_velocity.numpy()[frame, 0]
    return root, motion.joint_pos.numpy()[frame], twist, motion.joint_vel.numpy()[frame]


def test_rewards_ends_and_errors_are_the_peers_by_mujocos_kinematics(in_mujoco, device):
    with make("env.events.push_robot.interval_range_s=(99,99)", device=device) as env:
        ends = {name: env.cfg.terminations[name].params for name in ("anchor_height", "limb_height", "anchor_tilt")}
        assert [each["threshold"] for each in ends.values()] == [0.25, 0.25, 0.8]
        env.reset()
        errors, steps, failures = np.zeros(16), np.zeros(16), 0
        for step in range(40):
            before = env.get_state()
            for each in ends.values():  # first without ends, to see the state that they judge
                each["threshold"] += 99
            truncated = env.step(actions(env, step))[3].cpu().numpy().copy()
            terms, states = env.reward_manager.step_rewards.cpu().numpy().copy(), [state_of(env, i) for i in range(16)]
            states, frames = [[part.copy() for part in each] for each in states], motion_of(env).frame.numpy().copy()
            logged = env.command_manager.get_term("motion").errors.numpy()[:, 0].copy()
            for each in ends.values():
                each["threshold"] -= 99
            env.set_state(before)
            terminated = env.step(actions(env, step))[2].cpu().numpy()
            for index in np.flatnonzero(~truncated):
                place, turn, *twist = in_mujoco(*states[index])
                wanted_place, wanted_turn, *wanted_twist = in_mujoco(*reference_of(env, frames[index]))
                turn, wanted_turn = (Rotation.from_quat(each, scalar_first=True) for each in (turn, wanted_turn))
                between = turn[TORSO] * wanted_turn[TORSO].inv()
                yaw = Rotation.from_euler("z", between.as_euler("ZYX")[0])
                moved = yaw.apply(wanted_place - wanted_place[TORSO]) + np.r_[place[TORSO, :2], wanted_place[TORSO, 2]]
                distances = {
                    "anchor_pos": np.linalg.norm(place[TORSO] - wanted_place[TORSO]),
                    "anchor_rot": between.magnitude(),
                    "body_pos": np.linalg.norm(moved - place, axis=1)[TRACKED],
                    "body_rot": (yaw * wanted_turn * turn.inv()).magnitude()[TRACKED],
                    "body_lin_vel": np.linalg.norm(twist[0] - wanted_twist[0], axis=1)[TRACKED],
                    "body_ang_vel": np.linalg.norm(twist[1] - wanted_twist[1], axis=1)[TRACKED],
                }
                for name, distance in distances.items():
                    cfg, column = env.cfg.rewards[name], env.reward_manager.active_terms.index(name)
                    wanted = 0.02 * cfg.weight * np.exp(-np.mean(distance**2) / cfg.params["std"] ** 2)
                    assert terms[index, column] == pytest.approx(wanted, abs=1e-5), name
                errors[index], steps[index] = errors[index] + distances["body_pos"].mean(), steps[index] + 1
                assert logged[index] == pytest.approx(errors[index] / steps[index], abs=1e-4)
                tilts = [each[TORSO].as_matrix()[2, 2] for each in (turn, wanted_turn)]
                heights = np.abs(place - wanted_place)[[TORSO, *LIMBS], 2]
                assert terminated[index] == (heights.max() > 0.25 or np.ptp(tilts) > 0.8)
            errors[terminated | truncated] = steps[terminated | truncated] = 0
            failures += terminated.sum()
        assert failures > 2


def test_an_undisturbed_start_is_the_clips_state():
    still = [f"env.events.pose.params.{each}" for each in ("pose_range={}", "velocity_range={}", "joint_range=(0,0)")]
    with make(*still, *EXACT, f"env.commands.motion.clips.path={SHIPPED_CLIPS / 'walk.csv'}") as env:
        observations = env.reset()[0]["policy"]
        rows = np.loadtxt(SHIPPED_CLIPS / "walk.csv", delimiter=",", skiprows=1)
        for index, (_, seconds) in enumerate(env.command_manager.get_command("motion").tolist()):
            wanted = [np.interp(seconds, rows[:, 0], column) for column in rows[:, 1:].T]
            np.testing.assert_allclose(np.concatenate(state_of(env, index)[:2]), wanted, atol=0.03)
        assert observations[:, :12].abs().max() < 1e-4 and np.abs(motion_of(env).body_offset.numpy()).max() < 0.02


def test_a_scored_episode_starts_anywhere_that_leaves_it_ten_seconds():
    with make(count=512, play=True) as env:
        env.reset()
        clips, seconds = env.command_manager.get_command("motion").numpy().T
        assert clips.mean() == pytest.approx(12 / 27, abs=0.07)
        for clip, latest in enumerate((5, 2)):
            np.testing.assert_allclose(np.quantile(seconds[clips == clip], [0, 0.5, 1]) / latest, [0, 0.5, 1], atol=0.1)
            assert seconds[clips == clip].max() <= latest + 1e-6
        assert env.cfg.observations["policy"].enable_corruption


def test_an_episode_that_reaches_its_clips_end_is_a_success_and_sees_nothing_of_the_next_clip():
    with make("env.events.start.params.within=(1,1)") as env:
        env.reset()
        assert set(motion_of(env).frame.numpy()) == set(FIRST_FRAMES[1:] - 2)
        _, _, terminated, truncated, info = env.step(0 * actions(env))
        assert truncated.all() and not terminated.any() and info["episode"]["success"].all()
        layout = env.observation_layout("policy")
        parts = info["final_obs"]["policy"].split([part.size for part in layout], 1)
        seen = {part.name: values for part, values in zip(layout, parts, strict=True)}
        assert torch.equal(seen["links_later"], seen["links_now"]) and not seen["joint_change"].any()


def test_starts_gather_before_the_frames_that_fail_and_a_seed_forgets_them(tmp_path):
    rows = np.loadtxt(SHIPPED_CLIPS / "exercises.csv", delimiter=",", skiprows=1)[[0] * 300, 1:]
    rows[210:215, 2] += 1.0  # a leap at 7 s that no robot follows, while it may do as it likes elsewhere
    np.savetxt(tmp_path / "leap.csv", rows, delimiter=",")
    tokens = [f"env.commands.motion.clips.{each}" for each in (f"path={tmp_path}", "fps=30")]
    tokens += [f"env.terminations.{each}.params.threshold=9" for each in ("limb_height", "anchor_tilt")]
    with make(*tokens, "env.terminations.anchor_height.params.threshold=0.95", "env.episode_length_s=3") as env:
        first, starts = env.reset(seed=0)[0]["policy"].clone(), []
        for _ in range(1000):
            done = env.step(0 * actions(env))[4]["_episode"]
            starts += env.command_manager.get_command("motion")[done, 1].tolist()
        failures, late = motion_of(env).failures.numpy(), np.array(starts[len(starts) // 2 :])
        assert (np.abs(failures[failures >= 0] / 50 - 7.05) < 0.15).all()
        assert 0.5 < np.mean((late > 4.5) & (late < 7)) < 0.95  # a quarter, were they even
        assert torch.equal(env.reset(seed=0)[0]["policy"], first) and (motion_of(env).failures.numpy() == -1).all()


def test_a_snapshot_goes_on_alike_in_another_batch(device):
    def rollout(env):
        steps = [env.step(actions(env, step)[:1].expand(env.action_shape)) for step in range(70)]
        return [torch.cat([seen["policy"], seen["critic"], reward[:, None]], 1) for seen, reward, *_ in steps]

    with gym.make(TASK, num_envs=8, device=device, seed=0, copy=True) as env:
        env.reset()
        rollout(env)
        state, wanted = env.get_state([2, 5]), torch.stack(rollout(env))[:, [2, 5]]
    with gym.make(TASK, num_envs=2, device=device, seed=1, copy=True) as env:
        env.set_state(state)
        assert (motion_of(env).failures.numpy() >= 0).any()
        assert torch.equal(torch.stack(rollout(env)), wanted)


def test_a_mirrored_clip_and_robot_are_observed_as_the_mirror_says(tmp_path):
    rows = np.loadtxt(SHIPPED_CLIPS / "walk.csv", delimiter=",", skiprows=1)[:, 1:]
    twisted = "env.events.pose.params.pose_range={'x':(.1,.1),'y':(%s,%s),'roll':(%s,%s),'pitch':(.1,.1),'yaw':(%s,%s)}"
    tokens = [*EXACT, "env.events.pose.params.joint_range=(0,0)", "env.events.pose.params.velocity_range={}"]
    tokens += ["env.events.anchor_com.params.com_range={}", "env.commands.motion.clips.fps=30"]
    seen, step = [], None
    for sign in (1, -1):
        np.savetxt(tmp_path / "walk.csv", rows, delimiter=",")
        with make(*tokens, twisted % ((0.1 * sign,) * 6), f"env.commands.motion.clips.path={tmp_path}") as env:
            mirror = TaskMirror(env)
            step = actions(env).numpy() if step is None else mirror.actions(step)
            env.cfg.events["pose"].params["pose_range"]["z"] = (0.15, 0.15)  # clear of the floor
            env.reset()
            seen.append({group: values.numpy().copy() for group, values in env.step(step)[4]["final_obs"].items()})
            rows = np.c_[rows[:, :7] * [1, -1, 1, -1, 1, -1, 1], mirror.actions(rows[:, 7:])]
    for group, values in seen[0].items():
        np.testing.assert_allclose(mirror.observations[group](values), seen[1][group], atol=0.03)


@pytest.mark.parametrize(
    ("token", "cause"),
    [
        ("clips.path=nowhere.csv", "commands.motion: nowhere.csv: No such file"),
        ("clips.joint_names=['tail']", "Unknown joint of the robot, 'tail'"),
        ("clips.fps=0", "fps must be a positive"),
        ("resampling_time_range=(1,2)", "cannot be set"),
    ],
)
def test_a_wrong_setting_is_refused(token, cause):
    with pytest.raises(ConfigError, match=cause):
        make(f"env.commands.motion.{token}")


def test_the_deployed_controller_senses_and_drives_as_the_env_does(tmp_path):
    path = train(tmp_path, TASK, *QUICK, "env.episode_length_s=0.2", *EXACT)
    assert main(["export", "--checkpoint", str(path)]) == 0
    with Checkpoint.load(path).launch.again(4, "cpu", 0).make_env(play=True) as env:
        (tmp_path / "g1.xml").write_text(mujoco_spec(env.scene["robot"].model).to_xml())
        tracker = Tracker(str(path.parent / "exported/policy.onnx"), str(tmp_path / "g1.xml"))
        env.reset()
        observations = env.step(last := actions(env))[0]["policy"].numpy().copy()
        targets, chosen = [], []
        for index, (clip, seconds) in enumerate(env.command_manager.get_command("motion").tolist()):
            tracker.start(round(clip), seconds)
            pose, angles, velocity, speeds = state_of(env, index)
            tracker.data.qpos, tracker.action = [*pose[:3], pose[6], *pose[3:6], *angles], last[index].numpy()
            tracker.data.qvel = [*velocity[:3], *Rotation.from_quat(pose[3:]).inv().apply(velocity[3:]), *speeds]
            np.testing.assert_allclose(tracker.observe(), observations[index], atol=1e-4)
            offsets = motion_of(env).body_offset.numpy()[index]
            np.testing.assert_allclose(tracker.offsets(tracker.links), offsets, atol=1e-4)
            tracker.act()
            targets.append(tracker.data.ctrl.copy()), chosen.append(tracker.action)
        env.step(np.array(chosen))
        data = env.scene["robot"].data
        np.testing.assert_allclose(targets, data.joint_pos_target.numpy(), atol=1e-5)
        np.testing.assert_allclose(tracker.model.actuator_gainprm[:, 0], data.joint_stiffness.numpy()[0], rtol=1e-5)
        np.testing.assert_allclose(tracker.model.actuator_biasprm[:, 2], -data.joint_damping.numpy()[0], rtol=1e-5)
    assert not tracker.track()[0]  # this model has no colliders, and falls through the floor


@pytest.mark.slow
def test_newton_takes_the_same_first_steps():
    seen = []
    for physics in ("fused", "newton_mjwarp"):
        with gym.make(TASK, physics=physics, num_envs=8, device="cpu", seed=0) as env:
            env.reset()
            seen.append(sum(env.step(actions(env, step))[1].clone() for step in range(10)))
    np.testing.assert_allclose(*seen, atol=0.05)


@pytest.mark.learning
@pytest.mark.cuda
def test_the_default_recipe_learns_the_shipped_clips(tmp_path):
    results = play(train(tmp_path, TASK, "--seed", "100"))
    assert results["success_rate"] >= 0.95 and results["metrics"]["Metrics/motion/error_body_pos"] < 0.06
