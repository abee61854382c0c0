"""Markers: their shapes, the terms that draw them, and the recordings that keep them."""

import dataclasses
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
import warp as wp
from hypothesis import given, settings
from hypothesis import strategies as st
from pxr import Usd, UsdGeom
from scipy.spatial.transform import Rotation

import isogym
from isogym.assets import ArticulationState
from isogym.envs import ManagerBasedRLEnv, ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import EventTermCfg, ManagerTermBase, ObservationGroupCfg, ObservationTermCfg, RewardTermCfg
from isogym.errors import ConfigError
from isogym.rendering import MarkerPen, Marks, VisualizationMarkers, VisualizerCfg, draw_arrow, draw_frame, draw_point
from isogym.rendering.markers import KINDS
from isogym.scene import InteractiveSceneCfg
from isogym.sensors import GridPatternCfg, RayCasterCfg
from isogym.sim import SimulationCfg
from isogym.tasks.robots import CARTPOLE_CFG

ENVS, GO1 = 16, "Velocity-Flat-Go1-v0"
vectors = st.tuples(*[st.floats(-3, 3, width=32)] * 3).map(np.array)


def of_kind(marks, kind):
    return marks[marks.kinds == KINDS.index(kind)]


def ends(marks, side=1):
    """The middle of each shape's top, or of its bottom."""
    return marks.poses[:, :3] + side * Rotation.from_quat(marks.poses[:, 3:]).apply(marks.sizes * [0, 0, 1])


def arrows_of(marks):
    starts = ends(of_kind(marks, "cylinder"), -1)
    return starts, ends(of_kind(marks, "cone")) - starts


@settings(derandomize=True, max_examples=40, deadline=None)
@given(vectors, vectors.filter(lambda each: np.linalg.norm(each) > 1e-2), vectors)
def test_an_arrow_joins_its_ends_and_a_frame_has_its_poses_axes(start, vector, rotation):
    arrow = Marks.arrows(start, vector).drawable()
    assert np.ravel(arrows_of(arrow)) == pytest.approx([*start, *vector], abs=1e-4)
    assert ends(arrow[:1]) == pytest.approx(ends(arrow[1:], -1), abs=1e-4)
    turn, stretch = Rotation.from_rotvec(rotation), np.abs(vector) + 0.1
    frame = Marks.frames((0, 0, 0, 0, 0, 0, 1), 0.5).placed([*start, *turn.as_quat()], stretch).drawable()
    starts, axes = arrows_of(frame)
    assert starts == pytest.approx(np.tile(start, (3, 1)), abs=1e-4)
    assert axes == pytest.approx(turn.apply(0.5 * np.diag(stretch)), abs=1e-4)
    assert frame.colors[:3, :3].argmax(1).tolist() == [0, 1, 2]


def test_what_has_no_size_or_place_is_left_out_and_a_wrong_shape_is_named():
    marks = Marks.points([(0, 0, np.inf), (1, 2, 3), (np.nan, 0, 0)]) + Marks.arrows((0, 0, 0), (0, 0, 0))
    assert marks.drawable().poses.tolist() == [[1, 2, 3, 0, 0, 0, 1]]
    with pytest.raises(ConfigError, match="positions must have 3 numbers"):
        Marks.points(np.zeros((4, 2)))


def goals(env):
    """Over each cart."""
    return env.scene.env_origins + env.scene["robot"].data.joint_pos.torch[:, :1] * torch.eye(3, device=env.device)[1]


class ShowsGoals(ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.markers = VisualizationMarkers(env.sim, "goals", Marks.shapes("box", (0, 0, 0, 0, 0, 0, 1), 0.1))

    def __call__(self, env):
        self.markers.visualize(goals(env))
        return goals(env)[:, 0] * 0


class ShowsStarts(ShowsGoals):
    def __call__(self, env, env_ids):
        self.markers.visualize(goals(env)[env_ids] + 5.0)


@wp.func
def draws(env: int, robot: ArticulationState, markers: MarkerPen) -> float:
    cart = wp.vec3(0.0, robot.joint_pos[env, 0], 0.0)
    draw_point(env, markers, 0, cart, 0.25, wp.vec3(1.0, 0.0, 1.0))
    draw_arrow(env, markers, 1, cart, wp.vec3(0.0, 0.0, 2.0), wp.vec3(0.0, 1.0, 1.0))
    draw_frame(env, markers, 31, wp.transform_identity(), 0.5)
    return 0.0


def carts(device="cpu", visualizers=()):
    cfg = ManagerBasedRLEnvCfg(
        sim=SimulationCfg(dt=0.01, device=device, visualizer_cfgs=list(visualizers)),
        scene=InteractiveSceneCfg(num_envs=ENVS, env_spacing=4.0, entities={"robot": CARTPOLE_CFG}),
        decimation=2,
        episode_length_s=1.0,
        seed=0,
        fuse_torch=True,
        actions={"push": mdp.JointEffortActionCfg(joint_names=["slider_to_cart"], scale=100.0)},
        observations={"policy": ObservationGroupCfg(terms={"joints": ObservationTermCfg(mdp.joint_pos_rel)})},
        rewards={"torch": RewardTermCfg(ShowsGoals, 1.0), "warp": RewardTermCfg(draws, 1.0)},
        events={"starts": EventTermCfg(ShowsStarts, "reset")},
    )
    return ManagerBasedRLEnv(cfg)


def run(env, steps):
    for _ in range(steps):
        env.step(torch.linspace(0.2, 1, ENVS, device=env.device)[:, None])


def test_terms_in_torch_and_in_warp_draw_from_a_captured_step(device, tmp_path):
    path = tmp_path / "run.usda"
    with carts(device, [VisualizerCfg("usd", env_index=2, path=path, max_frames=12)]) as env:
        env.reset()
        env.episode_length_buf = 49 - 2 * torch.arange(ENVS, device=device)
        run(env, 12)
        assert env.stepper.capture_obstacle() is None
        cart = [0, float(env.scene["robot"].data.joint_pos.torch[2, 0]), 0]
        marks = env.sim.render_context.markers.collect(2)
    assert abs(cart[1]) > 0.005
    assert of_kind(marks, "box").poses[:, :3] == pytest.approx(np.array([cart, [5, 5, 5]]), abs=1e-5)
    ball = of_kind(marks, "sphere")
    assert [*ball.poses[0, :3], *ball.sizes[0], *ball.colors[0]] == pytest.approx([*cart, 0.25, 0.25, 0.25, 1, 0, 1, 1])
    assert arrows_of(marks)[1] == pytest.approx(np.vstack([[0, 0, 2], 0.5 * np.eye(3)]), abs=1e-5)
    stage = Usd.Stage.Open(str(path))
    instances = UsdGeom.PointInstancer.Get(stage, "/World/markers").ComputeInstanceTransformsAtTime(11, 11)
    assert np.array(instances)[:, 3, :3] == pytest.approx(marks.poses[:, :3], abs=1e-5)


def test_unwatched_terms_keep_nothing_and_stay_captured():
    with carts() as env:
        env.reset()
        run(env, 6)
        assert env.stepper.capture_obstacle() is None
        markers = env.sim.render_context.markers
        assert not markers.pen.kinds and not len(markers.collect(0))


def test_many_markers_go_to_their_envs_and_a_failing_layer_is_dropped(caplog):
    with carts() as env:
        env.reset()
        markers, origins = env.sim.render_context.markers, env.scene.env_origins
        markers.is_watched, up = True, torch.tensor([[0, 0, 1.0], [0, 0, 2.0]])
        many = VisualizationMarkers(env.sim, "many", Marks.points((0, 0, 0)), Marks.joined([]))
        for rows in ((origins[:, None] + up).flatten(0, 1), torch.cat([origins + each for each in up])):
            many.visualize(rows)
            assert markers.collect(1).poses[:, :3] == pytest.approx(up.numpy())
        many.visualize(marker_indices=[0] * ENVS + [1] * ENVS)
        assert markers.collect(1).poses[:, 2].tolist() == [1]
        many.visualize(origins[:3] + up[0])
        assert len(markers.collect(1)) == 3
        many.visualize(env_ids=[0, 0, 1])
        assert [len(markers.collect(index)) for index in range(3)] == [2, 1, 0]
        with pytest.raises(ConfigError, match=r"orientations must have the shape \[M, 4\]"):
            many.visualize(orientations=origins)
        markers.add("broken", lambda shown: [1 / 0])
        assert [len(markers.collect(0)) for _ in range(2)] == [2, 2] and caplog.text.count("broken failed") == 1


def test_the_stock_command_and_sensors_draw_under_debug_vis(tmp_path):
    pytest.importorskip("rerun")
    cfg, path = isogym.load_task_cfg(GO1), tmp_path / "run.rrd"
    cfg.sim.visualizer_cfgs = [VisualizerCfg("rerun", path=path)]
    cfg.scene.entities["scan"] = RayCasterCfg(
        "{ENV_REGEX_NS}/robot/trunk", pattern_cfg=GridPatternCfg(resolution=0.5, size=(1.0, 1.0)), ray_alignment="yaw"
    )
    with gym.make(GO1, cfg=cfg, num_envs=ENVS, device="cpu", seed=0) as env:
        env.reset()
        for _ in range(30):
            env.step(torch.zeros(env.action_shape))
        markers, data = env.sim.render_context.markers, env.scene["robot"].data
        term, feet, scan = env.command_manager.get_term("base_velocity"), env.scene["contact_forces"], env.scene["scan"]
        assert not len(markers.collect(1))

        def drawn_by(part):
            part.cfg.debug_vis = True
            marks = markers.collect(1)
            env.step(torch.zeros(env.action_shape))
            part.cfg.debug_vis = False
            return marks

        term.hold_velocity(1, (1.0, 0.5, -0.8))
        wanted = Rotation.from_quat(data.root_pose.numpy()[1, 3:]).apply([0.5, 0.25, 0]) * [1, 1, 0]
        green = (marks := drawn_by(term))[marks.colors[:, 1] > 0.6]
        assert arrows_of(green)[1] == pytest.approx(np.array([wanted, [0, 0, -0.2]]), abs=1e-5)
        read = feet.data.net_forces_w.numpy()[1].sum(0)
        starts, forces = arrows_of(drawn_by(feet))
        assert read[2] > 50 and forces.sum(0) == pytest.approx(0.004 * read, abs=1e-4) and starts[:, 2].max() < 0.05
        hits, root = drawn_by(scan).poses[:, :3], data.root_pose.numpy()[1, :3]
        assert len(hits) == 9 and hits.mean(0) == pytest.approx([*root[:2], 0], abs=0.01)
    command = [sys.executable, "-m", "rerun", "rrd", "print", path]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert all(f"/world/markers/{kind} " in lines for kind in ("cone", "cylinder", "sphere"))


def test_the_pose_command_draws_its_goal_and_its_body():
    cfg = isogym.load_task_cfg("Reach-Franka-v0")
    ((name, command),) = cfg.commands.items()
    cfg.commands[name] = dataclasses.replace(command, debug_vis=True)
    with gym.make("Reach-Franka-v0", cfg=cfg, num_envs=ENVS, device="cpu", seed=0) as env:
        env.reset()
        robot, goal = env.scene["robot"], env.command_manager.get_command(name)[3].numpy()
        root, hand = robot.data.root_pose.numpy()[3], robot.find_bodies(command.body_name)[0][0]
        starts, axes = arrows_of(env.sim.render_context.markers.collect(3))
        turn = Rotation.from_quat(root[3:])
        assert starts[0] == pytest.approx(root[:3] + turn.apply(goal[:3]), abs=1e-5)
        assert axes[:3] == pytest.approx((turn * Rotation.from_quat(goal[3:])).apply(0.15 * np.eye(3)), abs=1e-5)
        place = robot.data.body_link_pose_w.numpy()[3, hand, :3] - env.scene.env_origins[3].numpy()
        assert starts[3] == pytest.approx(place, abs=1e-5)
