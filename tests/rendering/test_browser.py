"""The live view, in headless Chromium: each control, and what it does to the simulation."""

import itertools
import shutil
import signal
import socket
import threading
import time
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import torch
from PIL import ImageColor

import isogym
from isogym.agents.rsl_rl.captured_runner import CapturedRunner
from isogym.agents.rsl_rl.wrapper import RslRlVecEnvWrapper
from isogym.cli import main
from isogym.rendering import Marks
from isogym.rendering.visualizers import browser as browser_view
from isogym.rendering.visualizers.reel import STRETCH
from isogym.tasks.launch import Launch
from isogym.tasks.tracking.clips import SHIPPED_CLIPS
from isogym.usd.looks.textures import Projection, Texture
from tests.cli.commands import CARTPOLE, QUICK
from tests.rendering.browsing import PATIENCE, chromium, viewer_cfg, viewing

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")

GO1, TRUNK = "Velocity-Flat-Go1-v0", "/world/robot/trunk"
MARKUP = "<img src=x onerror=document.title=1>**{1+1}**"
MAGENTA, GREEN = (255, 0, 255), (0, 255, 0)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def standing(env):
    return lambda: env.step(torch.zeros(env.action_shape))


def command_of(env, index):
    return env.command_manager.get_command("base_velocity")[index].tolist()


def root_of(env, index):
    return env.scene["robot"].data.root_pose.numpy()[index, :3].copy()


class TestOnGo1:
    """One env and one page serve them all."""

    @pytest.fixture(scope="class")
    @classmethod
    def shared(cls, browser):
        cfg = isogym.load_task_cfg(GO1)
        cfg.episode_length_s, cfg.events["push_robot"].interval_range_s = 1e4, (1e9, 1e9)
        cfg.commands["base_velocity"].ranges.lin_vel_x = (-0.6, 1.4)
        with gym.make(GO1, cfg=cfg, num_envs=4, device="cpu", seed=0) as env:
            env.reset(), standing(env)()
            context = env.sim.render_context
            # The trunk is magenta above its middle, and green below.
            trunk = next(each for each in context.visuals if each.body == 0 and each.kind == "box")
            trunk.color, trunk.path = (1.0, 1.0, 1.0), f"trunk/{MARKUP}"
            trunk.texture = Texture("halves", lambda: np.repeat(np.uint8([[MAGENTA], [GREEN]]), 8, axis=0))
            trunk.projection = Projection("planar", np.array([[0, 0, 0, 0.5], [0, 0, 4, 0.5], [0, 0, 0, 0]]))
            context.markers.add(MARKUP, lambda shown: [Marks.points(shown.origin + np.array([0.25, 0.5, 3.0]))])
            context.get_visualizer(viewer_cfg(real_time=True))
            with viewing(browser, env, standing(env)) as view:
                yield view

    @pytest.fixture
    def view(self, shared):
        shared.pause(0)
        return shared

    def test_it_listens_on_this_machine_alone(self, view):
        assert view.viewer.server.get_host() == "127.0.0.1"
        with socket.create_server(("127.0.0.2", view.viewer.server.get_port())):  # which a wildcard would hold
            pass

    def test_a_texture_is_drawn_the_right_way_up(self, view):
        def rows_of(color):
            red, green, blue = np.moveaxis(view.picture(), 2, 0) * (1 if color == MAGENTA else -1)
            return np.nonzero((red - green > 80) & (blue - green > 80))[0]

        view.field("Command base_velocity").uncheck()  # whose arrows are green too
        view.until(lambda: len(above := rows_of(MAGENTA)) > 300 and (rows_of(GREEN) > above.mean()).sum() > 100)
        view.field("Command base_velocity").check()

    def test_the_panel_names_things_and_names_stay_text(self, view):
        nodes = view.page.evaluate("Object.keys(__viserSceneTree.getState())")
        assert {f"/world/robot/{name}" for name in view.env.scene["robot"].body_names} < set(nodes)
        assert f"{TRUNK}/{MARKUP}" in nodes and view.page.locator("label", has_text=MARKUP).count() == 1
        assert view.page.title() != "1" and not view.page.locator('img[src="x"]').count()
        bounds = [view.slider("Forward").get_attribute(f"aria-value{end}") for end in ("min", "max")]
        assert bounds == ["-0.6", "1.4"] and set(view.plot()) == {"s", *view.env.cfg.rewards}
        strokes = view.page.evaluate("[...document.querySelectorAll('.u-marker')].map(each => each.style.borderColor)")
        colors = [np.array(ImageColor.getrgb(each)) for each in strokes if each]
        assert len(colors) == len(view.env.cfg.rewards)
        assert min(np.linalg.norm(one - other) for one, other in itertools.combinations(colors, 2)) > 70

    def test_step_takes_one_step_and_reset_ends_one_episode_with_a_warning(self, view, caplog):
        view.pause(2)
        view.viewer._has_acted = False
        before = view.steps
        view.step()
        assert view.steps == before + 1 and "no longer repeat" not in caplog.text
        view.page.get_by_role("button", name="Reset").click()
        view.until(lambda: view.steps > before + 1)
        view.showing(2)
        assert view.steps == before + 2 and (view.env.episode_length_buf == 0).tolist() == [False, False, True, False]
        assert caplog.text.count("no longer repeat") == 1

    @pytest.mark.parametrize("is_ticked", [False, True])
    def test_real_time_holds_each_step_back_to_the_clock(self, view, is_ticked, monkeypatch):
        view.field("Real time").set_checked(is_ticked)
        view.until(lambda: view.viewer._panel.real_time.value == is_ticked)
        # This clock runs only while the viewer sleeps, as if a step took no time.
        began, waits = time.perf_counter(), []
        clock = SimpleNamespace(sleep=waits.append, perf_counter=lambda: began + sum(waits))
        monkeypatch.setattr(browser_view, "time", clock)
        monkeypatch.setattr(view.viewer, "_clock", began)
        view.step(2)
        assert waits == pytest.approx([view.env.step_dt] * 2 * is_ticked)

    def test_a_click_on_a_terms_name_hides_its_line(self, view):
        def hidden():
            return view.page.evaluate(
                """Object.values(__viserTestpoints.uplots).flatMap(
                    ({chart}) => chart.series.filter(line => !line.show).map(line => line.label))"""
            )

        for expected in (["track_lin_vel_xy"], []):
            view.page.locator(".u-label", has_text="track_lin_vel_xy").click()
            view.until(lambda expected=expected: hidden() == expected)

    def test_markers_are_drawn_while_they_are_ticked(self, view):
        view.until(lambda: view.node("/world/markers/sphere")["places"] == pytest.approx([0.25, 0.5, 3.0], abs=1e-5))
        view.field(MARKUP).uncheck()
        view.until(lambda: not view.node("/world/markers/sphere")["visible"])
        view.field(MARKUP).check()
        view.until(lambda: view.node("/world/markers/sphere")["visible"])

    def test_the_plot_is_that_of_the_chosen_env_and_follows_a_weight(self, view):
        def plotted():
            return view.plot()["track_lin_vel_xy"]

        def earned():
            return float(view.env.reward_manager.step_rewards[3, 0]) / view.env.step_dt

        view.step(2)
        view.pause(3)
        view.until(lambda: plotted() == pytest.approx([earned()]))
        weight, term = view.field("track_lin_vel_xy"), view.env.cfg.rewards["track_lin_vel_xy"]
        weight.fill("-3,5"), weight.press("Enter")
        view.page.get_by_text("A weight must be a number").wait_for()
        view.until(lambda: weight.input_value() == "1.5")
        assert term.weight == 1.5
        weight.fill("-3e1"), weight.press("Enter")
        view.until(lambda: term.weight == -30)
        view.step()
        view.until(lambda: len(plotted()) == 2)
        assert plotted()[1] == pytest.approx(earned()) and plotted()[1] / plotted()[0] == pytest.approx(-20, rel=0.5)

    def test_the_sliders_steer_one_env_or_are_disabled(self, view):
        view.pause(1)
        forward = view.slider("Forward")
        view.until(lambda: float(forward.get_attribute("aria-valuenow")) == round(command_of(view.env, 1)[0], 2))
        assert not forward.is_visible()  # a disabled slider has no thumb
        view.field("Steer").check()
        forward.wait_for()
        forward.press("End")
        view.until(lambda: command_of(view.env, 1)[0] == pytest.approx(1.4))
        view.step()
        assert [command_of(view.env, index)[0] == pytest.approx(1.4) for index in range(3)] == [False, True, False]
        view.field("Steer").uncheck()
        view.until(lambda: view.env.command_manager.get_term("base_velocity").timer.time_left.torch[1] == 0)
        view.step()
        assert command_of(view.env, 1)[0] < 1.399
        view.row("Left").locator("input").last.fill("0.25")
        view.until(lambda: command_of(view.env, 1)[1] == 0.25 and view.field("Steer").is_checked())
        view.field("Steer").uncheck()

    def test_follow_goes_to_the_chosen_env_while_paused(self, view):
        robot = view.env.scene["robot"]
        pose = robot.data.root_link_pose_w.torch[3:] + torch.tensor([7.0, 0, 0, 0, 0, 0, 0])
        robot.write_root_pose_to_sim_index(root_pose=pose, env_ids=[3])
        view.field("Follow").uncheck()
        view.pause(3)
        view.until(lambda: 5 < np.linalg.norm(view.place(TRUNK)) < 9)
        view.field("Follow").check()
        view.until(lambda: np.linalg.norm(view.place(TRUNK)) < 0.3)

    def test_the_camera_keeps_an_orbit_and_a_zoom_while_it_follows(self, view):
        box, mouse, before = view.canvas(), view.page.mouse, view.camera()
        view.field("Pause").uncheck()
        mouse.move(box["x"] + 20, box["bottom"] - 20), mouse.down()
        mouse.move(box["x"] + 170, box["bottom"] - 20, steps=3), mouse.up(), mouse.wheel(0, 600)
        goal = view.page.evaluate("__viserMutable.cameraControl.getPosition(undefined, true).toArray()")
        view.pause(0)
        robot = view.env.scene["robot"]
        pose = robot.data.root_link_pose_w.torch[:1] + torch.tensor([0.4, 0, 0, 0, 0, 0, 0])
        robot.write_root_pose_to_sim_index(root_pose=pose, env_ids=[0])
        view.step()
        view.until(lambda: np.linalg.norm(view.place(TRUNK)) < 0.2)
        after = np.array(view.page.evaluate("__viserMutable.cameraControl.getPosition(undefined, true).toArray()"))
        unit = [each / np.linalg.norm(each) for each in (before, after, goal)]
        assert unit[0] @ unit[1] < 0.9 and unit[1] == pytest.approx(unit[2], abs=1e-3)
        assert np.linalg.norm(after) > 1.05 * np.linalg.norm(before)

    def test_a_reload_keeps_the_pause_and_starts_from_the_close_view(self, view):
        paused_at, close = view.steps, np.linalg.norm(view.viewer.server.initial_camera.position)
        for _ in range(2):
            address = view.page.url
            view.page.goto("about:blank")
            view.until(lambda: not view.viewer.server.get_clients())
            view.page.goto(address)
            view.showing(0)
            view.until(lambda: np.linalg.norm(view.camera()) == pytest.approx(close, rel=1e-3))
            view.until(lambda: np.linalg.norm(view.place(TRUNK)) < 0.3)
            assert view.steps == paused_at and view.field("Pause").is_checked() and close < 3

    def test_a_drag_pulls_the_body_until_it_is_let_go(self, view):
        box, mouse, env = view.canvas(), view.page.mouse, view.env
        x, y = view.page.evaluate(
            """name => { const node = __viserMutable.nodeRefFromName[name];
                return node.getWorldPosition(node.position.clone()).project(__viserMutable.camera).toArray(); }""",
            TRUNK,
        )[:2]
        x, y = box["x"] + box["width"] * (1 + x) / 2, box["y"] + box["height"] * (1 - y) / 2
        heights = [root_of(env, index)[2] for index in range(2)]
        mouse.move(x, y), mouse.down(), mouse.move(x, y - 20), mouse.move(x, box["y"] + 5)
        view.page.get_by_text("Pulling ").wait_for()
        forces = env.scene["robot"].data.external_wrench_w.torch
        view.until(lambda: forces[0, :, 2].sum() > 100)
        assert not forces[1:].any()
        view.viewer._panel.paused.value = False  # the pointer is in use
        view.until(lambda: root_of(env, 0)[2] > heights[0] + 0.1)
        mouse.up()
        view.until(lambda: not forces.any())
        assert root_of(env, 1)[2] < heights[1] + 0.05

    def test_a_run_goes_on_once_its_last_page_has_been_gone_for_a_while(self, view, monkeypatch):
        paused_at = view.steps
        monkeypatch.setattr(browser_view, "ABSENCE", 0.0)
        address = view.page.url
        view.page.goto("about:blank")
        view.until(lambda: view.steps > paused_at + 2)
        view.page.goto(address)
        assert not view.field("Pause").is_checked()


def test_scrubbing_puts_the_robot_in_the_clips_pose_beside_its_reference(browser, tmp_path):
    for name, source in zip(("a", MARKUP), sorted(SHIPPED_CLIPS.glob("*.csv")), strict=True):
        shutil.copy(source, tmp_path / f"{name}.csv")
    launch = Launch("Tracking-G1-v0", num_envs=16, device="cpu", seed=0)
    launch = launch.with_tokens([f"env.commands.motion.clips.path={tmp_path}"])
    with launch.make_env(play=True, visualizers=[viewer_cfg(real_time=True)]) as env:
        env.reset(), standing(env)()
        term, robot = env.command_manager.get_term("motion"), env.scene["robot"].data
        env.sim.render_context.visualizers[0]._panel.paused.value = True
        with viewing(browser, env, standing(env)) as view:
            view.pause(1)
            others, clip = term.state.frame.numpy()[2:].copy(), 1 - int(term.command.torch[1, 0])
            view.field("Clip").click()
            view.page.get_by_role("option", name=f"{clip + 1}. {term.clip_names[clip]}").click()
            view.until(lambda: term.command.torch[1].tolist() == [clip, 0])
            view.until(lambda: view.slider("Time").get_attribute("aria-valuenow") == "0")
            view.slider("Time").press("End")
            frame = term.state.first_frames.numpy()[clip + 1] - 1
            view.until(lambda: term.command.torch[1, 1] == pytest.approx(term.clip_seconds()[clip]))
            assert term.state.frame.numpy()[1] == frame and (term.state.frame.numpy()[2:] == others).all()
            assert robot.joint_pos.numpy()[1] == pytest.approx(term.state.joint_pos.numpy()[frame])
            # Each ball of the reference is one of the robot's own, moved aside.
            poses = env.sim.get_scene_data_provider().poses_in(1)
            figure, bodies = Marks.colliders(env.scene["robot"].model.shapes)
            balls = figure.carried(poses[bodies]).poses[figure.kinds == 0, :3] + term.cfg.reference_offset
            reference = "/world/markers/translucent sphere"
            view.until(lambda: view.node(reference)["places"] == pytest.approx(balls.ravel(), abs=1e-3))
            assert view.page.title() != "1" and MARKUP in "".join(term.clip_names)


def test_a_watched_run_is_played_step_by_step_and_learns_the_same(browser):
    def training(*visualizers):
        launch = Launch(CARTPOLE, num_envs=16, device="cpu", seed=0).with_agent()
        env = launch.make_env(visualizers=visualizers)
        torch.manual_seed(0)
        runner = CapturedRunner(RslRlVecEnvWrapper(env), launch.agent_cfg().runner_dict(False))
        return env, runner, runner.turns(10**6)

    env, watched, turns = training(viewer_cfg())
    (viewer,), shown, is_in_one_graph, may_play = env.sim.render_context.visualizers, [], [], threading.Event()
    show = viewer._reel._show
    # Holding the page back stands for a GPU, which is far ahead of it.
    viewer._reel._show = lambda frame: (may_play.wait(PATIENCE), shown.append(frame.seconds), show(frame))

    def iterate():
        is_in_one_graph.append(env.stepper.capture_obstacle() is None)
        next(turns)

    def has_had_its_stretch():
        return is_in_one_graph[-2:] == [True, True] and False in is_in_one_graph

    def work():
        iterate() if viewer.server.get_clients() and not has_had_its_stretch() else time.sleep(0.05)

    with env:
        iterate()
        assert is_in_one_graph == [True] and not shown
        with viewing(browser, env, work) as view:
            view.until(has_had_its_stretch)
            assert is_in_one_graph.count(False) <= 1.2 * STRETCH / env.step_dt / watched.cfg["num_steps_per_env"]
            may_play.set()
            view.until(lambda: len(view.plot().get("alive", [])) > 60)
            assert np.diff(shown[-50:]) == pytest.approx(env.step_dt)
            assert view.field("rew_scale_alive").input_value() == "1"
    env, alone, turns = training()
    with env:
        list(itertools.islice(turns, len(is_in_one_graph)))
    torch.testing.assert_close(*(each.alg.get_policy().state_dict() for each in (watched, alone)), rtol=0, atol=0)


def test_a_direct_tasks_weight_changes_its_next_reward(caplog):
    with gym.make(CARTPOLE, num_envs=16, device="cpu", seed=0) as env:
        subject = env.sim.render_context.subject
        env.reset(), standing(env)()
        before = subject.reward_terms(0)["alive"]
        subject.set_reward_weight("rew_scale_alive", 3.0)
        standing(env)()
        assert before > 0 and subject.reward_terms(0)["alive"] == pytest.approx(3 * before)
        assert "env.rew_scale_alive=3.0" in caplog.text


def test_a_paused_run_saves_and_stops_when_it_is_told_to(tmp_path, monkeypatch):
    serve, while_paused = browser_view.ViserVisualizer._serve, itertools.count()

    def pause_and_terminate(viewer, subject, dt):
        serve(viewer, subject, dt)
        viewer._panel.paused.value = signal.getsignal(signal.SIGTERM) != signal.SIG_DFL or not viewer.may_hold_back
        if not dt:
            assert next(while_paused) == 0, "The run stayed paused."
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(browser_view.ViserVisualizer, "_serve", pause_and_terminate)
    viewing = ["--viz", "viser", "--viz_port", str(viewer_cfg().port)]
    assert main(["train", "--task", CARTPOLE, *QUICK, *viewing, "--log_dir", str(tmp_path)]) == 128 + signal.SIGTERM
    assert len(list(tmp_path.glob("*/*/model.pt"))) == 1
