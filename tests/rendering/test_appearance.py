"""Textures, normals, lights and lenses, against closed forms."""

import importlib.metadata
import logging

import numpy as np
import pytest
import trimesh
import warp as wp
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from isogym.assets import ArticulationCfg, DeformableObjectCfg
from isogym.configs import configclass
from isogym.errors import ConfigError
from isogym.model import pose_matrix
from isogym.rendering import (
    BaseRenderer,
    LightCfg,
    LightingCfg,
    RendererCfg,
    TextureBankCfg,
    ViewerCfg,
    WarpRendererCfg,
    renderer_cfg,
)
from isogym.rendering.markers import KINDS, Marks
from isogym.rendering.textures import bank_images
from isogym.rendering.tracer import bvh
from isogym.rendering.tracer.photographer import Photographer
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sensors import (
    CameraCfg,
    CameraRandomizationCfg,
    LightRandomizationCfg,
    PinholeCameraCfg,
    TextureRandomizationCfg,
)
from isogym.sim import SimulationCfg, SimulationContext, physics_cfg
from isogym.usd import FileCfg, GroundPlaneCfg, MeshRectangleCfg, PreviewSurfaceCfg
from isogym.usd.looks.textures import corner_colors
from isogym.usd.visuals import parse_visuals
from tests.rendering.scenes import EYE, HEIGHT, NUM_ENVS, STILL_LIFE, TURN, WIDTH, camera_cfg, images, still_life
from tests.rendering.test_camera import names_in

OVERCAST = LightingCfg(intensity=0.0, ambient=1.0)
WITH_NORMALS = ["rgb", "depth", "normals", "segmentation"]


def waves(uv):
    """A smooth image that repeats, and tells every flip and turn apart."""
    u, v = 2 * np.pi * np.moveaxis(uv, -1, 0)
    return 0.5 + 0.4 * np.stack([np.sin(u), np.sin(v), np.cos(u)], -1)


def save_waves(path, size=(96, 80)):
    uv = np.stack(np.meshgrid(*((np.arange(each) + 0.5) / each for each in size)), -1)
    Image.fromarray((255 * waves(uv)[::-1]).round().astype(np.uint8)).save(path)
    return str(path)


def seen_points(camera):
    """`[N, H, W, 3]` in each env's frame, from the depths, poses and intrinsic matrices that the camera reports."""
    rows, columns = np.mgrid[: camera.cfg.height, : camera.cfg.width] + 0.5
    pixels, data = np.stack([columns, rows, np.ones_like(rows)], -1), camera.data
    right, down, ahead = np.einsum("nij,hwj->inhw", np.linalg.inv(data.intrinsic_matrices.numpy()), pixels)
    rays = np.einsum(
        "nij,jnhw->nhwi", Rotation.from_quat(data.quat_w_world.numpy()).as_matrix(), [ahead, -right, -down]
    )
    eyes = data.pos_w.numpy() - camera.sim.env_origins.cpu().numpy()
    return eyes[:, None, None] + rays * np.nan_to_num(data.output["depth"].numpy(), posinf=0)


def albedo(camera):
    """Under OVERCAST, whose light falls off on surfaces that face away from the sky."""
    seen = images(camera)
    return seen["rgb"] / 255 / np.sqrt(0.7 + 0.3 * seen["normals"][..., 2:])


def in_own_frame(scene, name, env, points):
    visual = next(each for each in scene.sim.render_context.visuals if each.path.endswith(f"/{name}"))
    body = scene.sim.get_scene_data_provider().poses_in(env)[visual.body]
    pose = pose_matrix(body[:3], body[3:]) @ visual.pose
    return visual, (points - pose[:3, 3]) @ pose[:3, :3]


def test_textures_lie_where_their_coordinates_and_projections_say(tmp_path, device):
    file = save_waves(tmp_path / "waves.png", (96, 96))
    assets = f"""<asset>
      <texture name="flat" type="2d" file="{file}"/><texture name="cube" type="cube" file="{file}"/>
      <material name="flat" texture="flat"/><material name="cube" texture="cube"/>
      <mesh name="tent" vertex="0 0 0  .8 0 0  0 .8 0  .2 .2 .5" texcoord="0 1  1 1  0 0  .25 .75"
            face="0 2 1  0 1 3  1 2 3  2 0 3"/>"""
    text = STILL_LIFE.replace("<asset>", assets).replace('mesh="wedge"', 'mesh="tent" material="flat"')
    text = text.replace('rgba="1 0 0 1"', 'material="cube"').replace('rgba="0 1 0 1"', 'material="cube"')
    ground = GroundPlaneCfg(visual_material=PreviewSurfaceCfg(texture=file, texture_repeat=(0.25, 0.2)))
    large = camera_cfg(width=4 * WIDTH, height=4 * HEIGHT, data_types=WITH_NORMALS)
    cameras = {
        name: large.replace(renderer_cfg=WarpRendererCfg(lighting=OVERCAST, textures=name == "textured"))
        for name in ("plain", "textured")
    }
    with still_life(tmp_path, device, text=text, ground=ground, **cameras) as scene:
        camera = scene["textured"]
        colors, points, names = albedo(camera), seen_points(camera), names_in(camera)
        on_ground = names == "ground"
        assert colors[on_ground] == pytest.approx(waves(points[on_ground, :2] * (0.25, 0.2)), abs=0.02)
        for name in ("box", "ball", "wedge"):
            errors = []
            for env in range(NUM_ENVS):
                visual, own = in_own_frame(scene, name, env, points[env][names[env] == name])
                if name == "wedge":  # its texture coordinates are a linear function of its corners
                    corners = np.pad(
                        visual.points[visual.triangles].reshape(-1, 3), ((0, 0), (0, 1)), constant_values=1
                    )
                    fit = np.linalg.lstsq(corners, visual.uvs.reshape(-1, 2))[0]
                    uvs = own @ fit[:3] + fit[3]
                else:
                    uvs = visual.projection.uvs(own[:, None])[:, 0]
                pixels = visual.texture.pixels[::-1]
                columns, rows = (uvs % 1 * pixels.shape[1::-1]).astype(int).T
                expected = pixels[rows, columns] / 255 * visual.color
                errors += [*np.abs(colors[env][names[env] == name] - expected).max(1)]
            assert len(errors) > 500 and np.median(errors) < 0.02 and np.quantile(errors, 0.9) < 0.1, name
        assert albedo(scene["plain"])[names == "wedge"] == pytest.approx(0.5 * visual.color[0], abs=0.01)
        assert scene["plain"].renderer.lamps is None


def test_a_fine_texture_does_not_sparkle_and_a_coarse_one_stays_sharp(tmp_path):
    squares = np.kron(np.indices((2, 2)).sum(0) % 2, np.ones((128, 128))) + np.indices((256, 256)).sum(0) % 2
    Image.fromarray((127 * squares).astype(np.uint8)).save(tmp_path / "squares.png")
    ground = GroundPlaneCfg(
        visual_material=PreviewSurfaceCfg(texture=tmp_path / "squares.png", texture_repeat=(0.5, 0.5))
    )
    camera = camera_cfg(renderer_cfg=WarpRendererCfg(lighting=OVERCAST, textures=True))
    with still_life(tmp_path, ground=ground, camera=camera) as scene:
        on_ground = names_in(scene["camera"]) == "ground"
        points, grey = seen_points(scene["camera"])[on_ground, :2], images(scene["camera"])["rgb"][on_ground, 0]
        inside = (np.abs(points % 1 - 0.5) < 0.2).all(1) & (points[:, 0] < 1)
        is_light = np.floor(points).sum(1) % 2 == 0
        assert inside.sum() > 100 and grey[inside] == pytest.approx(63.5 + 127 * is_light[inside], abs=10)


def test_vertex_colours_stay_apart_on_triangles_smaller_than_a_pixel(tmp_path, monkeypatch):
    ball = trimesh.creation.icosphere(5, 0.2)
    colors = np.where(ball.triangles[..., :1] > 0, (1.0, 0.0, 0.0), (0.0, 0.0, 1.0))

    def painted(*arguments):
        visuals = parse_visuals(*arguments)
        visual = next(each for each in visuals if each.kind == "sphere")
        visual.kind, visual.points, visual.triangles, visual.color = "mesh", ball.vertices, ball.faces, (1.0, 1.0, 1.0)
        visual.texture, visual.uvs = corner_colors("ball", colors)
        return visuals

    monkeypatch.setattr("isogym.rendering.context.parse_visuals", painted)
    with still_life(tmp_path, camera=camera_cfg(renderer_cfg=WarpRendererCfg(False, OVERCAST, True))) as scene:
        red, _, blue = images(scene["camera"])["rgb"][names_in(scene["camera"]) == "ball"].T
    assert min((red > 150).mean(), (blue > 150).mean()) > 0.2 and (np.minimum(red, blue) > 30).mean() < 0.05


def test_smooth_normals_are_those_of_the_surface_that_a_mesh_stands_for(tmp_path, device):
    trimesh.creation.icosphere(2, 0.2).export(tmp_path / "ball.stl")
    text = STILL_LIFE.replace("<asset>", '<asset><mesh name="ball" file="ball.stl"/>')
    text = text.replace('name="ball" size=".2"', 'name="ball" type="mesh" mesh="ball"')
    flat = camera_cfg(data_types=WITH_NORMALS)
    smooth = flat.replace(renderer_cfg=WarpRendererCfg(smooth_normals=True))
    with still_life(tmp_path, device, text=text, flat=flat, smooth=smooth) as scene:
        names, poses = names_in(scene["flat"]), scene["robot"].data.root_pose.numpy()
        centres = poses[:, :3] + Rotation.from_quat(poses[:, 3:]).apply([0, 0.6, 0])
        outward = (seen_points(scene["flat"]) - centres[:, None, None])[names == "ball"]
        outward /= np.linalg.norm(outward, axis=1, keepdims=True)
        seen = {name: images(scene[name]) for name in ("flat", "smooth")}
        errors = {
            name: np.linalg.norm(each["normals"][names == "ball"] - outward, axis=1) for name, each in seen.items()
        }
        assert errors["smooth"].max() < 0.04 < errors["flat"].mean()
        assert np.array_equal(seen["flat"]["segmentation"], seen["smooth"]["segmentation"])
        np.testing.assert_allclose(seen["flat"]["depth"], seen["smooth"]["depth"], atol=1e-5)
        assert not seen["smooth"]["normals"][names == ""].any()
        assert (seen["smooth"]["normals"][names == "ground"] == (0, 0, 1)).all()


def test_a_spot_and_a_point_light_add_up_and_each_casts_its_own_shadow(tmp_path, device):
    spot = LightCfg("spot", (2.0, -1.5, 2.0), intensity=2.0, color=(1.0, 0.0, 0.0), cone=0.5)
    bulb = LightCfg("point", (0.8, 0.6, 2.0), intensity=3.0, color=(0.0, 1.0, 0.0))
    lighting = LightingCfg(intensity=0.0, ambient=0.1, lights=[spot, bulb])
    Image.new("RGB", (1, 1), "white").save(tmp_path / "white.png")
    ground = GroundPlaneCfg(visual_material=PreviewSurfaceCfg(texture=tmp_path / "white.png"))
    camera = camera_cfg(width=2 * WIDTH, height=2 * HEIGHT, renderer_cfg=WarpRendererCfg(True, lighting, textures=True))
    with still_life(tmp_path, device, ground=ground, camera=camera) as scene:
        places = scene.env_origins.cpu().numpy() + np.array([0.8, 0, 1])
        scene["robot"].write_root_pose_to_sim_index(root_pose=[[*each, 0, 0, 0, 1] for each in places])
        scene.sim.render_context.lights.strength.torch[1, 2] = 0.0
        scene.update(0.01)
        on_ground = names_in(scene["camera"])[0] == "ground"
        points, light = seen_points(scene["camera"])[0, on_ground], (images(scene["camera"])["rgb"] / 255) ** 2
        red, green, blue = light[0, on_ground].T
        distances = [np.linalg.norm(points - each.position, axis=1) for each in (spot, bulb)]
        from_axis = [np.arccos(2 / each.clip(2)) for each in distances]
        lit, unlit = from_axis[0] < 0.44, from_axis[0] > 0.5
        assert lit.sum() > 50 and red[lit] == pytest.approx(0.1 + 2 * 2 / distances[0][lit] ** 3, abs=0.01)
        assert red[unlit] == pytest.approx(0.1, abs=0.01) and blue == pytest.approx(0.1, abs=0.01)
        beside, in_shadow = points[:, 1] > 0.4, from_axis[1] < np.arcsin(0.2)  # of the ball, 1 m below the bulb
        assert green[beside] == pytest.approx((0.1 + ~in_shadow * 3 * 2 / distances[1] ** 3)[beside], abs=0.01)
        assert in_shadow[beside].sum() > 20 and light[1, on_ground, 1].max() < 0.11


def test_each_env_has_the_lens_and_the_pose_that_it_reports(tmp_path, device):
    matrix = np.array([[70.0, 0, 20], [0, 55, 30], [0, 0, 1]])
    camera = camera_cfg(spawn=PinholeCameraCfg.from_intrinsic_matrix(matrix, WIDTH, HEIGHT, (0.1, 9.0)))
    with still_life(tmp_path, device, camera=camera) as scene:
        camera, other = scene["camera"], np.array([[40.0, 0, 45], [0, 45, 15], [0, 0, 1]])
        camera.set_intrinsic_matrices(other, env_ids=[1])
        camera.set_world_poses(scene.env_origins[2:3].cpu().numpy() + np.array([-2.5, 0.0, 1.7]), env_ids=[2])
        scene.update(0.01)
        assert camera.data.intrinsic_matrices.numpy()[:2] == pytest.approx(np.array([matrix, other]), abs=1e-4)
        eyes = (camera.data.pos_w.torch - scene.env_origins).cpu().numpy()
        assert eyes[1:3] == pytest.approx(np.array([EYE, (-2.5, 0, 1.7)]), abs=1e-5)
        assert np.abs(camera.data.quat_w_world.numpy() @ TURN.as_quat()) == pytest.approx(1)
        names, points = names_in(camera), seen_points(camera)
        assert points[names == "ground", 2] == pytest.approx(0, abs=1e-4)
        for env in range(3):
            own = in_own_frame(scene, "ball", env, points[env][names[env] == "ball"])[1]
            assert len(own) and np.linalg.norm(own, axis=1) == pytest.approx(0.2, abs=1e-4)


def test_textures_lights_and_lenses_are_drawn_within_their_ranges(tmp_path, device):
    bank = TextureBankCfg(files=[save_waves(tmp_path / "waves.png", (64, 64))], procedural=2)
    ranges = CameraRandomizationCfg(
        focal_length=(0.8, 1.0),
        principal_point=(2.0, 0.0),
        textures=TextureRandomizationCfg([".*/ground", ".*/arm"], bank, size=(5.0, 8.0), probability=0.75),
        lights=LightRandomizationCfg(0.3, ambient=(0.5, 1.0), sky_color=((0, 0, 0.5), (0, 0, 1))),
    )
    camera = camera_cfg(randomization=ranges, renderer_cfg=WarpRendererCfg(lighting=OVERCAST))
    with still_life(tmp_path, device, camera=camera) as scene:
        camera, context, draws, chosen = scene["camera"], scene.sim.render_context, [], []
        lights, sun = context.lights, np.divide(OVERCAST.direction, np.linalg.norm(OVERCAST.direction))
        for _ in range(40):
            scene.reset()
            scene.render()
            lenses, placement = camera.data.intrinsic_matrices.numpy(), context.textures.placement.numpy()[:, -1]
            turns, ambient = np.arccos((lights.direction.numpy()[:, 0] @ sun).clip(max=1)), lights.ambient.numpy()[:, 0]
            lens = [lenses[:, 0, 0] / camera.view.focal_length[0], lenses[:, 0, 2] / WIDTH]
            draws += zip(*lens, turns, ambient, np.hypot(*placement[:, :2].T), strict=True)
            chosen += [*context.textures.image.numpy()[:, [-1, *context.colors.find(".*/arm")]]]
            names, points, colors = names_in(camera), seen_points(camera), images(camera)["rgb"] / 255
            for env in np.flatnonzero(context.textures.image.numpy()[:, -1] == 0):
                (cos, sin, *shift), on_ground = placement[env], (names[env] == "ground") & (points[env, ..., 0] < 2)
                expected = waves(points[env, on_ground, :2] @ [[cos, -sin], [sin, cos]] + shift) * ambient[env] ** 0.5
                assert colors[env, on_ground] == pytest.approx(expected, abs=0.03)
            assert colors[0][names[0] == ""][0] == pytest.approx(lights.sky_color.numpy()[0], abs=0.003)
        assert np.min(draws, 0) == pytest.approx([0.8, 30 / 64, 0.0, 0.5, 1 / 8], abs=0.04)
        assert np.max(draws, 0) == pytest.approx([1.0, 34 / 64, 0.3, 1.0, 1 / 5], abs=0.01)
        ground, capsule, cylinder = np.transpose(chosen)
        assert np.bincount(ground + 1) / len(ground) == pytest.approx([0.25] * 4, abs=0.1)
        assert np.array_equal(capsule, cylinder) and not np.array_equal(capsule, ground)


def test_a_texture_stays_on_a_cloth_of_newtons_as_it_stretches(tmp_path):
    pytest.importorskip("newton")
    down = CameraCfg.OffsetCfg((0.0, 0.0, 2.0), convention="opengl")
    entities = {
        "cloth": DeformableObjectCfg(spawn=MeshRectangleCfg((0.6, 0.6), (5, 5))),
        "camera": camera_cfg(offset=down, renderer_cfg=WarpRendererCfg(lighting=OVERCAST)),
    }
    with SimulationContext(SimulationCfg(0.01, "cpu", physics=physics_cfg("newton_vbd"))) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(1, entities=entities))
        sim.reset()
        (image,) = sim.render_context.textures.add(TextureBankCfg([save_waves(tmp_path / "waves.png", (64, 64))]))
        sim.render_context.textures.set(".*/cloth", image, size=2.0)
        nodes = scene["cloth"].data.nodal_pos_w.numpy() * (1.5, 1, 1) + (0.1, 0.0, 0.5)
        scene["cloth"].write_nodal_pos_to_sim_index(nodal_pos=nodes)
        scene.update(0.01)
        seen, points = images(scene["camera"]), seen_points(scene["camera"])[0]
    at_rest = (points[seen["segmentation"] > 0, :2] - (0.1, 0.0)) / (1.5, 1)
    assert np.ptp(at_rest, axis=0) == pytest.approx(0.6, abs=0.042)  # a pixel at each side
    assert seen["rgb"][seen["segmentation"] > 0] / 255 == pytest.approx(waves(at_rest / 2), abs=0.02)


def test_a_bank_is_repeatable_shares_nothing_with_another_seed_and_skips_a_broken_file(tmp_path, caplog):
    first, again, held_out = (
        {each.tobytes() for each in bank_images(TextureBankCfg(procedural=21, seed=seed))} for seed in (0, 0, 1)
    )
    assert first == again and len(first | held_out) == 42
    (tmp_path / "wood").mkdir()
    Image.new("P", (5, 9)).save(tmp_path / "wood/Oak.PNG")
    for name in ("broken.jpg", "._Oak.PNG", "notes.txt"):
        (tmp_path / name).write_text("no image")
    with caplog.at_level(logging.WARNING):
        assert [each.shape for each in bank_images(TextureBankCfg([str(tmp_path)], resolution=8))] == [(8, 8, 3)]
    assert len(caplog.records) == 1 and "broken.jpg" in caplog.text


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bank_images(TextureBankCfg(patterns=["chequre"])), "Did you mean 'chequer'"),
        (lambda: bank_images(TextureBankCfg(files="wood")), "list of paths"),
        (lambda: bank_images(TextureBankCfg(procedural=0)), "is empty"),
        (lambda: bank_images(TextureBankCfg(procedural=10**6)), "Lower its resolution"),
        (lambda: PinholeCameraCfg.from_intrinsic_matrix([[70, 0, 0], [0, 70, 0], [20, 30, 1]], 64, 48), "must be"),
        (lambda: TextureRandomizationCfg(prim_paths=".*/table").validate(), "list of regexes"),
        (lambda: LightingCfg(lights=[LightCfg("area")]).validate(), "directional"),
    ],
)
def test_a_bad_setting_is_named(make, message):
    with pytest.raises(ConfigError, match=message):
        make()


@wp.func(inline=True)
def _fill(env: int, depth: wp.array3d[float]):
    depth[env, 0, 0] = 7.0


class Dot(BaseRenderer):
    start = issue_poses = issue_colors = lambda *_: None

    def issue_render(self, view, envs):
        self.sim.dispatcher.run(_fill, view.depth, where=envs)


@configclass
class DotCfg(RendererCfg):
    name = "dot"
    class_type = Dot


def test_another_packages_renderer_is_found_by_name_and_told_what_it_lacks(tmp_path, monkeypatch):
    (folder := tmp_path / "dot-1.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: dot\nVersion: 1\n")
    (folder / "entry_points.txt").write_text(f"[isogym.renderers]\ndot = {__name__}:DotCfg\nwarp = {__name__}:DotCfg\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert importlib.metadata.version("dot") == "1" and type(renderer_cfg("warp")) is WarpRendererCfg
    camera = camera_cfg(renderer_cfg=renderer_cfg("dot").replace(textures=True))
    with pytest.warns(match="renderer=dot draws without textures"), still_life(tmp_path, camera=camera) as scene:
        assert (images(scene["camera"])["depth"][:, 0, 0] == 7).all()


@pytest.mark.parametrize("kind", KINDS)
def test_a_video_blends_a_marker_over_its_outline(kind, tmp_path, monkeypatch):
    """Seen from the side, each kind covers a known share of its bounding rectangle."""
    (tmp_path / "robot.xml").write_text(STILL_LIFE)
    with SimulationContext(SimulationCfg(0.01, "cpu")) as sim:
        entities = {"robot": ArticulationCfg(spawn=FileCfg(tmp_path / "robot.xml")), "ground": GroundPlaneCfg()}
        InteractiveScene(InteractiveSceneCfg(NUM_ENVS, entities=entities))
        photographer = Photographer(sim, ViewerCfg((96, 96), eye=(-40, 0, 3), lookat=(0, 0, 3), field_of_view=3.0))
        sim.reset()
        bare = photographer.take(0) / 255
        poses, sizes = np.array([[0, 0, 4, 0, 0, 0, 1.0]]), np.array([[0.1, 0.5, 0.8]])
        marks = Marks(np.full(1, KINDS.index(kind)), poses, sizes, np.array([[1.0, 0, 0, 0.5]]))
        monkeypatch.setattr(sim.render_context.markers, "collect", lambda _: marks)
        covered = 2 * (1 - photographer.take(0)[..., 2] / 255 / bare[..., 2])
        photographer.close()
    pixel = 2 * 40 * np.tan(np.radians(1.5)) / 96
    share = {"sphere": np.pi / 4, "cone": 0.5}.get(kind, 1.0)
    assert covered.sum() * pixel**2 == pytest.approx(share * 1.6, rel=0.03)
    assert covered[:48].sum() < (0.3 if kind == "cone" else 0.52) * covered.sum()


@wp.kernel(module="unique", enable_backward=False)
def _cast(nodes: wp.array[wp.vec4], triangles: wp.array[wp.vec4], rays: wp.array2d[wp.vec3], out: wp.array[wp.vec2]):
    ray = wp.tid()
    out[ray] = bvh.walk(nodes, triangles, 0, rays[ray, 0], rays[ray, 1], 100.0, False)


def cast(corners, is_two_sided, starts, directions, leaf_size):
    nodes, triangles, _ = bvh.build(corners, np.full(len(corners), is_two_sided), 0, 0, leaf_size)
    tables = [wp.array(each.reshape(-1, 4), wp.vec4, device="cpu") for each in (nodes, triangles)]
    rays, out = (
        wp.array(np.stack([starts, directions], 1), wp.vec3, device="cpu"),
        wp.zeros(len(starts), wp.vec2, "cpu"),
    )
    wp.launch(_cast, len(starts), [*tables, rays, out], device="cpu")
    return out.numpy()[:, 0]


@given(st.integers(0, 2**32), st.integers(1, 200), st.integers(1, 8), st.booleans(), st.booleans())
def test_a_walk_finds_what_testing_every_triangle_finds(seed, count, leaf_size, is_two_sided, has_repeats):
    rng = np.random.default_rng(seed)
    corners = rng.normal(size=(count, 1, 3)) + 0.5 * rng.normal(size=(count, 3, 3))
    corners = corners[rng.integers(max(count // 20, 1), size=count)] if has_repeats else corners
    starts, directions = rng.normal(size=(40, 3)), np.vstack([np.eye(3), rng.normal(size=(37, 3))])
    sides = np.broadcast_arrays(-directions[:, None], *(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1))
    systems = np.stack(sides, -1)
    t, u, v = np.moveaxis(np.linalg.solve(systems, (starts[:, None] - corners[:, 0])[..., None])[..., 0], -1, 0)
    is_hit = (t >= 0) & (u >= 0) & (v >= 0) & (u + v <= 1) & (is_two_sided | (np.linalg.det(systems) > 0))
    expected = np.where(is_hit, t, 100).min(1)
    assert cast(corners, is_two_sided, starts, directions, leaf_size) == pytest.approx(expected, abs=1e-3)


def test_no_ray_slips_between_the_triangles_of_a_fine_mesh():
    ball = trimesh.creation.icosphere(5, 0.1)
    targets = np.vstack([ball.vertices, ball.vertices[ball.edges_unique].mean(1)])
    starts = 1.5 * targets + np.random.default_rng(0).uniform(-0.02, 0.02, targets.shape)
    assert cast(np.array(ball.triangles), False, starts, targets - starts, 4) == pytest.approx(1, abs=1e-3)
