"""Cameras against C MuJoCo's rays, against closed forms, and against each other."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from isogym.errors import ConfigError, LifecycleError, UnavailableError
from isogym.rendering import (
    LightingCfg,
    MaterialWriterCfg,
    NewtonWarpRendererCfg,
    WarpRendererCfg,
    renderer_cfg,
)
from isogym.scene import TerrainImporterCfg
from isogym.sensors import CameraCfg, CameraRandomizationCfg, PinholeCameraCfg
from isogym.sim import physics_cfg
from isogym.testing.terrain import PIT, PIT_AND_HILL, PIT_WALL, RISE
from tests.rendering.scenes import EYE, HEIGHT, NUM_ENVS, STILL_LIFE, TURN, WIDTH, camera_cfg, images, step, still_life

FOCAL = WIDTH * 24 / 20.955


def pixel_rays():
    """To a depth of 1, looking along X with Z up."""
    rows, columns = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    return np.stack([np.ones_like(rows), (WIDTH / 2 - columns) / FOCAL, (HEIGHT / 2 - rows) / FOCAL], -1).reshape(-1, 3)


def as_mujoco_sees(scene, env, on_arm=None, text=STILL_LIFE):
    """Depths and the names of what is hit, from the fixed camera or one at this place on the arm."""
    spec = mujoco.MjSpec.from_string(text)
    spec.worldbody.add_geom(name="ground", type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    model, robot = spec.compile(), scene["robot"].data
    data, pose = mujoco.MjData(model), robot.root_pose.numpy()[env]
    data.qpos = [*pose[:3], *np.roll(pose[3:], 1), *robot.joint_pos.numpy()[env]]
    mujoco.mj_forward(model, data)
    eye, turn = np.array(EYE), TURN
    if on_arm is not None:
        turn = Rotation.from_quat(data.body("arm").xquat, scalar_first=True)
        eye = data.body("arm").xpos + turn.apply(on_arm)
    depths, names, geom = [], [], np.zeros(1, np.int32)
    for ray in turn.apply(pixel_rays()):
        depth = mujoco.mj_ray(model, data, eye + 0.1 * ray, ray, None, True, -1, geom) + 0.1
        is_hit = geom[0] >= 0 and depth < 9
        depths.append(depth if is_hit else np.inf)
        names.append(model.geom(geom[0]).name if is_hit else "")
    return np.reshape(depths, (HEIGHT, WIDTH)), np.reshape(names, (HEIGHT, WIDTH))


def names_in(camera):
    paths = ["", *(path.rpartition("/")[2] for path in camera.data.segmentation_paths.values())]
    return np.array(paths)[images(camera)["segmentation"]]


def test_each_env_sees_its_own_shapes_to_a_millimetre(tmp_path, device):
    place = (-2.0, 0.4, 0.1)
    mounted = camera_cfg(
        prim_path="{ENV_REGEX_NS}/robot/arm/eye", offset=CameraCfg.OffsetCfg(place, convention="world")
    )
    with still_life(tmp_path, device, fixed=camera_cfg(), mounted=mounted) as scene:
        step(scene, 3)
        for camera, on_arm in ((scene["fixed"], None), (scene["mounted"], place)):
            above = camera.data.pos_w.numpy()[:, 2] > 0.2  # MuJoCo's plane has no underside
            depths, names = (
                np.array(each)[above]
                for each in zip(*(as_mujoco_sees(scene, env, on_arm) for env in range(NUM_ENVS)), strict=True)
            )
            seen, agree = images(camera), names_in(camera)[above] == names
            assert agree.mean() > 0.9999 and len(set(names.flat)) == 7
            assert seen["depth"][above][agree] == pytest.approx(depths[agree], abs=1e-3)
            stretch = np.linalg.norm(pixel_rays(), axis=1).reshape(HEIGHT, WIDTH)
            np.testing.assert_allclose(seen["distance_to_camera"], seen["depth"] * stretch, rtol=1e-5)
        assert scene["fixed"].renderer is scene["mounted"].renderer
        matrix = scene["fixed"].data.intrinsic_matrices.numpy()[-1]
        assert matrix == pytest.approx(np.array([[FOCAL, 0, WIDTH / 2], [0, FOCAL, HEIGHT / 2], [0, 0, 1]]))


def test_a_camera_amid_a_hundred_shapes_misses_none(tmp_path, device):
    """They take several words of candidates, many cross the near plane, and the meshes of the arm are joined."""
    rng, geoms = np.random.default_rng(0), []
    for index, kind in enumerate(["box", "capsule", "cylinder", "sphere", "mesh"] * 20):
        toward = np.array([rng.uniform(1.0, 2.7), *rng.uniform(-0.7, 0.7, 2)])
        size = "0.02 1.4 0.02" if index < 50 else " ".join(map(str, rng.uniform(0.03, 0.1, 3)))
        shape = 'mesh="wedge"' if kind == "mesh" else f'size="{size}"'
        place, turn = (" ".join(map(str, each)) for each in (toward, rng.normal(size=4)))
        geoms.append(f'<geom name="g{index}" type="{kind}" {shape} pos="{place}" quat="{turn}" mass="0"/>')
    text = STILL_LIFE.replace('<geom name="capsule"', "".join(geoms) + '<geom name="capsule"')
    place = (0.3, 0.0, 0.0)
    eye = camera_cfg(prim_path="{ENV_REGEX_NS}/robot/arm/eye", offset=CameraCfg.OffsetCfg(place, convention="world"))
    with still_life(tmp_path, device, text=text, eye=eye) as scene:
        depths, names = map(np.array, zip(*(as_mujoco_sees(scene, env, place, text) for env in range(3)), strict=True))
        agree = (names_in(scene["eye"])[:3] == names) & np.isclose(images(scene["eye"])["depth"][:3], depths, 0, 1e-3)
        assert agree.mean() > 0.999 and len(set(names.flat)) > 8


def test_the_conventions_describe_one_camera(tmp_path):
    axes = {"ros": [[0, 0, 1], [-1, 0, 0], [0, -1, 0]], "opengl": [[0, 0, -1], [-1, 0, 0], [0, 1, 0]]}
    cameras = {
        name: camera_cfg(offset=CameraCfg.OffsetCfg(EYE, tuple((TURN * Rotation.from_matrix(each)).as_quat()), name))
        for name, each in axes.items()
    }
    with still_life(tmp_path, world=camera_cfg(), **cameras) as scene:
        for name in axes:
            assert (names_in(scene[name]) == names_in(scene["world"])).mean() > 0.9999
            assert np.abs(scene[name].data.quat_w_world.numpy() @ TURN.as_quat()) == pytest.approx(1)


def test_a_stair_has_a_vertical_face_and_a_level_tread(tmp_path):
    terrain = TerrainImporterCfg(terrain_generator=PIT_AND_HILL)
    low = CameraCfg.OffsetCfg((0.8, 0.0, RISE / 2), convention="world")
    with still_life(tmp_path, ground=terrain, camera=camera_cfg(offset=low)) as scene:
        assert scene.env_origins[0].tolist() == pytest.approx(PIT)
        seen, slopes = images(scene["camera"]), pixel_rays()[:, 2].reshape(HEIGHT, WIDTH)
        on_riser, on_floor = np.abs(slopes) < RISE / 2, slopes < -RISE / 2
        assert seen["depth"][0][on_riser] == pytest.approx(PIT_WALL - 0.8, abs=1e-3)
        assert seen["depth"][0][on_floor] == pytest.approx(-RISE / 2 / slopes[on_floor], abs=1e-3)
        assert seen["rgb"][0][on_riser].max() < seen["rgb"][0][on_floor].max()


@pytest.mark.parametrize("physics", ["fused", "newton_mjwarp", "ovphysx"])
def test_the_two_renderers_agree_on_every_backend(physics, tmp_path, device):
    pytest.importorskip("newton")
    if obstacle := physics_cfg(physics).licence_obstacle():
        pytest.skip(obstacle)
    cameras = {"ours": camera_cfg(), "newtons": camera_cfg(renderer_cfg=NewtonWarpRendererCfg())}
    for cfg in cameras.values():
        cfg.data_types, cfg.spawn.horizontal_aperture_offset = [*cfg.data_types, "normals"], 1.0
    with still_life(tmp_path, device, physics, **cameras) as scene:
        scene.sim.render_context.colors.set("{ENV_REGEX_NS}/robot/base/box", (0.0, 0.0, 1.0), env_ids=[1])
        for _ in range(2):
            step(scene, 10)
            ours, theirs = images(scene["ours"]), images(scene["newtons"])
            agree = (ours["segmentation"] == theirs["segmentation"]) & np.isclose(
                ours["depth"], theirs["depth"], 0, 1e-3
            )
            assert agree.mean() > 0.999 and agree[names_in(scene["ours"]) == "wedge"].mean() > 0.99
            assert np.isclose(ours["normals"], theirs["normals"], 0, 0.01).all(-1).mean() > 0.999
            for seen in (ours, theirs):
                colors = [
                    each[box].mean(0) for each, box in zip(seen["rgb"], names_in(scene["ours"]) == "box", strict=True)
                ]
                assert np.argmax(colors[:3], axis=1).tolist() == [0, 2, 0]
            if physics == "newton_mjwarp":
                assert scene["newtons"].renderer.model is scene.sim.physics_manager.backend.model
            scene.sim.reset()
        scene.sim.close_backend(scene["newtons"].renderer)
        scene.sim.step()  # what the renderer borrowed is still open
        with pytest.raises(LifecycleError, match="'newton_warp' is closed"):
            scene.update(0.01)


def test_a_shadow_falls_where_the_sun_is_hidden(tmp_path):
    noon = LightingCfg(direction=(0.0, 0.0, -1.0))
    lit, shadowed = (camera_cfg(renderer_cfg=WarpRendererCfg(each, noon)) for each in (False, True))
    with still_life(tmp_path, lit=lit, shadowed=shadowed) as scene:
        scene["robot"].write_root_pose_to_sim_index(
            root_pose=[[*each, 0, 0, 0, 1] for each in (scene.env_origins.numpy() + np.array([0.8, 0, 1]))]
        )
        scene.update(0.01)
        seen, is_ground = images(scene["lit"]), names_in(scene["lit"])[0] == "ground"
        points = EYE + TURN.apply(pixel_rays()).reshape(HEIGHT, WIDTH, 3)[is_ground] * seen["depth"][0][is_ground, None]
        is_dark = (images(scene["shadowed"])["rgb"] < seen["rgb"])[0][is_ground].all(1)
        beside = points[:, 1] > 0.38
        assert np.array_equal(is_dark[beside], np.linalg.norm(points[beside, :2] - [0.8, 0.6], axis=1) < 0.2)
        assert is_dark[beside].sum() > 5


def test_an_image_keeps_for_its_period_unless_its_env_resets(tmp_path):
    with still_life(tmp_path, camera=camera_cfg(update_period=0.03)) as scene:
        depth, changes = scene["camera"].data.output["depth"].torch, []
        for count in range(6):
            before = depth.clone()
            if count == 3:
                scene.reset([1])
            step(scene)
            changes.append((depth != before).flatten(1).any(1)[:2].tolist())
    assert np.transpose(changes).tolist() == [[0, 0, 1, 0, 0, 1], [0, 0, 1, 1, 0, 0]]


def test_poses_and_colours_are_drawn_around_their_nominal_values(tmp_path):
    ranges = CameraRandomizationCfg((0.0, 0.2, 0.0), (0.0, 0.0, 0.1), {".*/arm": ((0.0, 0.2, 0.8), (0.1, 0.4, 1.0))})
    with still_life(tmp_path, camera=camera_cfg(randomization=ranges)) as scene:
        camera, colors, draws = scene["camera"], scene.sim.render_context.colors, []
        for _ in range(40):
            scene.reset()
            scene.render()
            moved = TURN.inv().apply(camera.data.pos_w.numpy() - scene.env_origins.numpy() - EYE)
            turned = (TURN.inv() * Rotation.from_quat(camera.data.quat_w_world.numpy())).as_rotvec()
            draws += [*np.hstack([moved, turned, colors.values.numpy()[:, colors.find(".*/capsule")[0]]])]
        assert np.min(draws, 0) == pytest.approx([0, -0.2, 0, 0, 0, -0.1, 0.0, 0.2, 0.8], abs=0.01)
        assert np.max(draws, 0) == pytest.approx([0, 0.2, 0, 0, 0, 0.1, 0.1, 0.4, 1.0], abs=0.01)
        for name, channel in (("cylinder", 2), ("ball", 1)):
            assert images(camera)["rgb"][names_in(camera) == name].mean(0).argmax() == channel


class Blackout:
    def __init__(self, cfg):
        self.black = None

    def issue_write(self, renderer, envs):
        self.black = renderer.sim.zeros(6, dtype=renderer.sim.gravity.dtype)
        renderer.issue_colors(self.black, envs)

    def close(self):
        pass


def test_the_context_drives_a_users_material_writer_and_refuses_latecomers(tmp_path):
    with still_life(tmp_path, camera=camera_cfg()) as scene:
        context = scene.sim.render_context
        assert context.renderers == [context.get_renderer(WarpRendererCfg())] == [scene["camera"].renderer]
        with pytest.raises(LifecycleError, match="before it"):
            context.get_renderer(WarpRendererCfg(shadows=True))
        scene.sim.get_or_create_backend(MaterialWriterCfg(class_type=Blackout))
        step(scene)
        assert not images(scene["camera"])["rgb"][names_in(scene["camera"]) == "ground"].any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"width": 0}, "width must be a positive integer"),
        ({"height": 10**6}, "sides may have 8192"),
        ({"data_types": ["rbg"]}, "Did you mean 'rgb'"),
        ({"data_types": "rgb"}, "list data_types"),
        ({"prim_path": "{ENV_REGEX_NS}/robot/leg/eye"}, "robot/leg' matches no body"),
        ({"spawn": PinholeCameraCfg(clipping_range=(2.0, 1.0))}, "clipping_range"),
        ({"renderer_cfg": "warp"}, "Expected a RendererCfg"),
        ({"renderer_cfg": WarpRendererCfg(lighting=LightingCfg(ambient=0.1))}, "share one lighting"),
        (
            {"randomization": CameraRandomizationCfg(colors={".*/leg": ((0, 0, 0), (1, 1, 1))})},
            "matches no visible prim",
        ),
    ],
)
def test_a_bad_camera_is_named(changes, message, tmp_path):
    with pytest.raises(ConfigError, match=message), still_life(tmp_path, good=camera_cfg(), bad=camera_cfg(**changes)):
        pass


@pytest.mark.parametrize("name", ["isaac_rtx", "ovrtx"])
def test_the_rtx_renderers_say_that_they_are_not_built(name):
    with pytest.raises(UnavailableError, match="not built yet"):
        renderer_cfg(name)
