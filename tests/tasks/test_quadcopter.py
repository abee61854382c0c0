"""A scripted pilot succeeds at the quadcopter's tasks, and the referee agrees with the gates that are drawn."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from tensordict import TensorDict
from torch.nn.functional import normalize

import isogym
from isogym.agents import evaluate
from isogym.assets import ArticulationCfg, RotorsCfg
from isogym.configs import apply_overrides
from isogym.envs import mdp
from isogym.envs.managers import EventTermCfg, ObservationTermCfg
from isogym.errors import ConfigError
from isogym.tasks.quadcopter import hover
from isogym.tasks.quadcopter.symmetry import with_half_turns
from isogym.tasks.robots import CRAZYFLIE_ROTORS_CFG
from isogym.usd import FileCfg

HOVER, GATES = "Hover-Crazyflie-v0", "Gates-Crazyflie-v0"
PHYSICS = ["fused", pytest.param("newton_mjwarp", marks=pytest.mark.slow)]
HEXACOPTER = """
<robot name="hexacopter">
  <link name="frame">
    <inertial><mass value="1.2"/><inertia ixx="0.02" iyy="0.02" izz="0.035" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><box size="0.5 0.5 0.1"/></geometry></collision>
  </link>
  <link name="battery">
    <inertial><mass value="0.4"/><inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="strap" type="fixed"><parent link="frame"/><child link="battery"/><origin xyz="0.05 0 -0.04"/></joint>
</robot>
"""


def make(task, *overrides, cfg=None, device="cpu", num_envs=16, **options):
    cfg = cfg or isogym.load_task_cfg(task)
    apply_overrides(cfg, overrides)
    return gym.make(task, cfg=cfg, num_envs=num_envs, device=device, seed=0, **options)


def pilot(env, gain):
    """Flies at `gain` times the command's first vector, by loops on velocity, attitude and the rotors' lag."""
    scale = torch.tensor(env.cfg.actions["thrust"].scale, device=env.device)

    def act(observations):
        seen = observations["policy"]
        velocity, spin, down, rotors = seen[:, -13:].split([3, 3, 3, 4], 1)
        acceleration = 4 * (gain * seen[:, :3] - velocity) - 9.81 * down
        x, y, _ = normalize(acceleration).unbind(1)
        wanted = torch.cat([acceleration[:, 2:], 75 * torch.stack([-y, x, 0 * x], 1) - 12 * spin], 1)
        wanted += 3 * (wanted - rotors)
        wanted[:, 0] -= 9.81
        return wanted / scale

    return act


def idle(observations):
    return observations["policy"].new_zeros(len(observations["policy"]), 4)


@pytest.mark.parametrize("physics", PHYSICS)
def test_a_pilot_hovers_and_a_zero_action_does_not(physics, device):
    with make(HOVER, physics=physics, device=device) as env:
        figures = evaluate(env, pilot(env, 1.2), seed=0).figures()
        assert figures["success_rate"] == 1 and figures["distance"] < 0.02 and 1 < figures["time_held"] < 4.5
        assert evaluate(env, idle, seed=0).success_rate == 0
        env.cfg.success.params["seconds"] = 4.9
        assert evaluate(env, pilot(env, 1.2), seed=0).success_rate == 0  # it is there at the end, but came too late


@pytest.mark.parametrize("physics", PHYSICS)
def test_a_slow_pilot_flies_its_laps_and_a_hasty_one_does_not(physics, device):
    with make(GATES, "episode_length_s=25", physics=physics, device=device) as env:
        slow, hasty = (evaluate(env, pilot(env, speed), seed=0).figures() for speed in (1.0, 4.0))
        assert slow["success_rate"] == slow["share_flown"] == slow["lap"] == 1
        assert 18.5 < slow["mean_episode_length"] * env.step_dt < 23  # about 19 m
        assert hasty["success_rate"] == 0 and hasty["miss"] + hasty["hit"] > 0.8


def distances_to_drawn_gates(env, points):
    boxes = [each for each in env.sim.render_context.visuals if "/course/" in each.path]
    assert len(boxes) == 4 * len(env.cfg.scene.entities["course"].gates)
    within = [(points - each.pose[:3, 3]) @ each.pose[:3, :3] for each in boxes]
    outside = [(np.abs(own) - each.size).clip(0) for own, each in zip(within, boxes, strict=True)]
    return np.linalg.norm(outside, axis=-1).min(0)


def test_the_referee_agrees_with_the_gates_that_are_drawn():
    count, random = 1024, np.random.default_rng(0)
    with make(GATES, num_envs=count) as env:
        env.reset()
        lap, gates = env.command_manager.get_term("lap"), np.array(env.cfg.scene.entities["course"].gates)
        near, is_next = random.integers(len(gates), size=count), random.random(count) < 0.7
        own = random.uniform((-0.3, -0.4, -0.4), (0.1, 0.4, 0.4), (count, 3))
        own = np.stack([own, own + random.uniform((-0.1, -0.2, -0.2), (0.6, 0.2, 0.2), (count, 3))])
        start, end = (gates[near, :3] + Rotation.from_euler("z", gates[near, 3:]).apply(each) for each in own)
        lap.data.first_gate.torch[:] = torch.tensor(near + ~is_next)
        lap.data.last_position.torch[:] = torch.tensor(start)
        env.scene["robot"].data.root_pose.torch[:, :3] = torch.tensor(end)
        lap.issue_measure(env.episodes.length)
        share, has_missed, has_hit = lap.errors.numpy().T

        room = distances_to_drawn_gates(env, np.linspace(start, end, 200)).min(0) - np.linalg.norm([0.05, 0.05, 0.0125])
    is_clear = np.abs(room) > 5e-4
    np.testing.assert_array_equal(has_hit[is_clear], room[is_clear] < 0)
    crossing = own[0] + (own[1] - own[0]) * (own[0, :, :1] / (own[0, :, :1] - own[1, :, :1]))
    passes = (own[0, :, 0] < 0) & (own[1, :, 0] > 0) & (np.abs(crossing).max(1) < 0.2)
    judged = is_next & (room > 5e-4)
    np.testing.assert_array_equal(share[judged], passes[judged] / len(gates))
    np.testing.assert_array_equal(has_missed[judged], (own[1, judged, 0] > 0) & ~passes[judged])
    assert not share[~is_next].any() and not share[has_hit > 0].any()
    assert min(share[judged].astype(bool).sum(), has_missed[judged].sum(), has_hit.sum()) > 20


def test_a_snapshot_holds_the_rotors_and_the_lap():
    with make(GATES) as env:
        fly, seen = pilot(env, 1.5), env.reset()[0]
        for _ in range(100):
            seen = env.step(fly(seen))[0]
        state, expected = env.get_state(), env.step(idle(seen))[0]["policy"].clone()
        env.reset(seed=1)
        env.set_state(state)
        assert torch.equal(env.step(idle(seen))[0]["policy"], expected)


def test_an_exports_parameters_give_the_rotors_targets_and_their_observation():
    with make(GATES) as env:
        env.reset()
        actions = np.random.default_rng(0).normal(0, 1, (16, 4))
        seen, data = env.step(actions)[0]["policy"], env.scene["rotors"].data
        own = env.action_layout()[0].parameters
        squares = ([own["gravity"], 0, 0, 0] + own["cfg"]["scale"] * actions) @ np.transpose(own["mixer"])
        np.testing.assert_allclose(data.target_speed.numpy() ** 2, squares.clip(0), atol=5.0)
        np.testing.assert_allclose(seen[:, -4:], data.speed.numpy() ** 2 @ own["effects"], atol=1e-3)


def test_a_half_turn_of_the_robot_is_a_half_turn_of_what_it_sees():
    with make(GATES, num_envs=16) as env:
        env.reset()
        env.set_state(env.get_state()[:8], range(8, 16))
        pose = env.scene["robot"].data.root_pose.torch
        pose[8:, 3:] = torch.tensor((Rotation.from_quat(pose[8:, 3:]) * Rotation.from_euler("z", np.pi)).as_quat())
        _, actions = with_half_turns(env, actions=torch.randn(8, 4, generator=torch.Generator().manual_seed(0)) / 3)
        for _ in range(5):
            seen = env.step(actions)[0]["policy"]
        turned, _ = with_half_turns(env, TensorDict(policy=seen[:8], batch_size=[8]))
        torch.testing.assert_close(turned["policy"], seen, atol=1e-3, rtol=1e-3)


def test_a_hexacopter_from_a_file_hovers_with_the_same_pilot(tmp_path):
    (path := tmp_path / "hexacopter.urdf").write_text(HEXACOPTER)
    hubs = np.array([(0.25 * np.cos(angle), 0.25 * np.sin(angle), 0.05) for angle in np.arange(6) * np.pi / 3])
    rotors = RotorsCfg("{ENV_REGEX_NS}/robot", hubs, [1, -1] * 3, 1e-5, 800.0, torque_ratio=0.03, time_constant=0.12)
    cfg = hover.env_cfg(ArticulationCfg(spawn=FileCfg(path, merge_fixed_joints=True)), rotors)
    cfg.events["rotors"] = EventTermCfg(mdp.randomize_rotors, "reset", params={"time_constant_range": (0.5, 1.25)})
    with make(HOVER, cfg=cfg) as env:
        assert evaluate(env, pilot(env, 1.2), seed=0).success_rate == 1
        data = env.scene["rotors"].data
        assert 0.06 <= data.time_constant.torch.min() < 0.07 and 0.14 < data.time_constant.torch.max() <= 0.15
        assert torch.all(data.thrust_coefficient.torch == 1e-5)
        assert (1e-5 * data.speed.torch.square().sum(1)).tolist() == pytest.approx([1.6 * 9.81] * 16)


def test_an_action_for_each_rotor_spans_its_range():
    cfg = isogym.load_task_cfg(HOVER)
    cfg.actions = {"speeds": mdp.RotorSpeedActionCfg(clip=(-0.5, 2.0))}
    with make(HOVER, cfg=cfg, num_envs=1) as env:
        data, most = env.scene["rotors"].data, CRAZYFLIE_ROTORS_CFG.max_speed
        env.reset()
        env.step(np.array([[-1.0, 0.0, 0.5, 2.0]]))
        expected = 0.5 + (np.array([0.25, 0.5, 0.75, 1.0]) - 0.5) * (1 - np.exp(-0.02 / 0.15))
        np.testing.assert_allclose(data.speed.numpy()[0] / most, expected, rtol=1e-5)
        env.cfg.actions["speeds"].starts_spinning = False
        env.reset()
        assert not data.speed.torch.any()
        with pytest.raises(ConfigError, match="use_data_augmentation=false"):
            with_half_turns(env)


def test_a_half_turn_names_the_observation_that_it_does_not_know():
    cfg = isogym.load_task_cfg(HOVER)
    cfg.observations["policy"].terms["place"] = ObservationTermCfg(mdp.root_pos_w)
    with make(HOVER, cfg=cfg) as env, pytest.raises(ConfigError, match="'place'"):
        with_half_turns(env, TensorDict(policy=torch.zeros(1, 19), batch_size=[1]))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("scene.entities.rotors.max_speed=1000", r"takes 1516, 1516, 1516, 1516 rad/s"),
        ("scene.entities.rotors.directions=[1,1,1,1]", "cannot set the thrust and the three torques apart"),
        ("actions.thrust.asset_name=robot", "from a RotorsCfg"),
        ("commands.lap.course_name=ground", "a CourseCfg"),
        ("scene.entities.course.opening=0.14", "radius 0.0718 m does not fit"),
        ("scene.entities.course.gates=[(0,0,1,0)]", "two or more"),
        ("scene.entities.course.gates=[(0,0,1,0),(1,0,1,1e999)]", r"gates\[1\] must be 4 finite numbers"),
        ("scene.entities.course.gates=[(0,0,1,0),(1,0,1,0)]", r"gates\[0\] must face away"),
    ],
)
def test_what_cannot_fly_is_refused_with_the_cause(override, message):
    with pytest.raises(ConfigError, match=message):
        make(GATES, override)
