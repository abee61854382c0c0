"""Pictures of a whole MJCF file: its floor's edges, its sites, translucent shapes and its lights."""

import contextlib

import mujoco
import numpy as np
import pytest
import warp as wp

from isogym.rendering import ViewerCfg
from isogym.rendering.tracer.photographer import Photographer
from isogym.scene import InteractiveScene, file_cfgs
from isogym.sensors import GridPatternCfg, OffsetCfg, RayCasterCfg
from isogym.sim import SimulationContext
from isogym.usd import PreviewSurfaceCfg
from isogym.usd.visuals import parse_visuals
from tests.rendering.scenes import images
from tests.rendering.test_camera import names_in
from tests.usd.looks.painted import robot_visuals, whole

SIDE, HEIGHT = 64, 3.0
FLOOR = 'size="1.1 .6 1" pos=".1 0 0" euler="0 0 25"'
SCENE = """<mujoco>
  <visual><headlight ambient=".2 .2 .2" diffuse=".3 .3 .3" specular="0 0 0"/></visual>
  <asset><texture name="white" type="2d" builtin="flat" rgb1="1 1 1" width="4" height="4"/>
    <material name="white" texture="white" specular="0"/></asset>
  <worldbody>
    <camera name="above" pos="0 0 3"/>
    <light directional="true" dir="0 3 -4" diffuse=".5 .25 0" specular="0 0 0"/>
    <geom name="floor" type="plane" material="white" {floor}/>
    <site name="target" type="box" size=".15 .15 .01" pos="-.5 0 .5" rgba="0 0 1 .25"/>
    <site name="pad" type="box" size=".15 .15 .01" pos=".5 0 .5" rgba="1 0 0 1"/>
    <site name="hidden" size=".3" pos="0 0 1" group="3"/><site name="clear" size=".3" pos="0 0 1" rgba="1 1 1 0"/>
    <body name="arm" pos="0 .8 2"><joint/><geom name="ball" size=".02"/><site name="tip" size=".01"/></body>
  </worldbody>
</mujoco>"""


def written(folder, floor=FLOOR):
    (folder / "scene.xml").write_text(SCENE.format(floor=floor))
    return folder / "scene.xml"


@contextlib.contextmanager
def built(path, device="cpu", before_reset=lambda sim: None, **entities):
    sim_cfg, scene_cfg = file_cfgs(path, 2, device=device, cameras={"above": (SIDE, SIDE)})
    camera = scene_cfg.entities["above"]
    camera.data_types, camera.renderer_cfg.shadows = ["rgb", "depth", "segmentation"], True
    scene_cfg.entities |= entities
    with SimulationContext(sim_cfg) as sim:
        scene = InteractiveScene(scene_cfg)
        extra = before_reset(sim)
        sim.reset()
        scene.render()
        yield scene, extra


def rays():
    """`[SIDE, SIDE, 3]`: of the camera above, to a depth of 1."""
    along = (2 * (np.arange(SIDE) + 0.5) / SIDE - 1) * np.tan(np.radians(22.5))
    return np.stack(np.broadcast_arrays(along[None], -along[:, None], -1.0), -1)


@pytest.mark.parametrize("floor", [FLOOR, 'size="0 .6 1"', 'size="0 0 1"', f'{FLOOR} group="3"'])
def test_the_floor_ends_where_mujocos_rays_stop_hitting_it(floor, tmp_path, device):
    model = mujoco.MjModel.from_xml_path(str(path := written(tmp_path, floor)))
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    eye, shown, geom = np.array([0, 0, HEIGHT]), np.uint8([1, 1, 1, 0, 0, 0]), np.zeros(1, np.int32)
    depths = np.apply_along_axis(lambda ray: mujoco.mj_ray(model, data, eye, ray, shown, True, -1, geom), 2, rays())
    with built(path, device) as (scene, _):
        seen, is_site = images(scene["above"])["depth"][1], np.isin(names_in(scene["above"])[1], ["target", "pad"])
    assert seen[~is_site] == pytest.approx(np.where(depths < 0, np.inf, depths)[~is_site], abs=1e-4)


def test_a_video_draws_the_floor_as_far_as_it_carries_a_robot(tmp_path):
    viewer = ViewerCfg((16, 16), eye=(30, 0, 1), lookat=(30, 0.01, -2))
    with built(written(tmp_path), before_reset=lambda sim: Photographer(sim, viewer)) as (_, photographer):
        assert photographer.take(0).min() > 100  # the sky is black
        photographer.close()


def test_a_whole_file_shows_the_sites_that_mujoco_does_and_a_robot_none(tmp_path):
    model = mujoco.MjModel.from_xml_path(str(path := written(tmp_path)))
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    scene = mujoco.MjvScene(model, 20)
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, mujoco.MjvCamera(), mujoco.mjtCatBit.mjCAT_ALL, scene)
    sites = [each for each in scene.geoms[: scene.ngeom] if each.objtype == mujoco.mjtObj.mjOBJ_SITE and each.rgba[3]]
    ours = {
        each.path.split("/")[-1]: (*each.color, each.opacity) for each in parse_visuals(*whole(path)) if each.is_site
    }
    assert ours == {model.site(each.objid).name: tuple(each.rgba) for each in sites} and len(ours) == 3
    assert [each.path.split("/")[-1] for each in robot_visuals(path)] == ["ball"]
    repainted = parse_visuals(*whole(path, visual_material=PreviewSurfaceCfg((0, 1, 0))))
    assert sum(each.is_site for each in repainted) == 3 and len(repainted) == 4


def test_a_ray_caster_passes_through_sites(tmp_path):
    down = RayCasterCfg(
        "{ENV_REGEX_NS}/file/arm",
        offset=OffsetCfg(pos=(0.5, -0.8, 0.0)),
        pattern_cfg=GridPatternCfg(resolution=0.1, size=(0.1, 0.1)),
        mesh_prim_paths=["{ENV_REGEX_NS}/file"],
    )
    with built(written(tmp_path), down=down) as (scene, _):
        assert scene["down"].data.ray_hits_w.numpy()[..., 2] == pytest.approx(0, abs=1e-5)


def test_lights_add_as_in_mujoco_and_a_translucent_shape_blends_and_casts_no_shadow(tmp_path, device):
    with built(written(tmp_path), device) as (scene, _):
        seen, names = {name: each[0] for name, each in images(scene["above"]).items()}, names_in(scene["above"])[0]
    facing = 1 / np.linalg.norm(rays(), axis=2, keepdims=True)
    from_around = 0.2 + 0.3 * facing
    lit = from_around + 0.8 * np.array([0.5, 0.25, 0])
    x, y = HEIGHT * rays()[..., :2].transpose(2, 0, 1)
    from_shadow = np.maximum(np.abs(x - 0.5), np.abs(y - 0.375)) - 0.15
    colors, on_floor = seen["rgb"] / 255, names == "floor"
    for where, expected in ((on_floor & (from_shadow > 0.02), lit), (on_floor & (from_shadow < -0.02), from_around)):
        assert where.sum() > 20 and colors[where] == pytest.approx((expected * np.ones(3))[where], abs=0.01)
    behind = (names == "target") & (np.abs(y) < 0.1)
    assert behind.sum() > 20 and colors[behind] == pytest.approx((lit * (0.75, 0.75, 1))[behind], abs=0.02)
    assert np.median(seen["depth"][behind]) == pytest.approx(HEIGHT - 0.51) and not colors[0, 0].any()


def test_a_tendon_that_mujoco_would_draw_is_named(tmp_path, caplog):
    tendons = '<tendon><spatial name="rope"><site site="pad"/><site site="tip"/></spatial></tendon></mujoco>'
    (path := written(tmp_path)).write_text(path.read_text().replace("</mujoco>", tendons))
    parse_visuals(*whole(path))
    assert "spatial tendon (rope)" in caplog.text


@pytest.mark.parametrize("opacity", [".25", "1"])
def test_the_full_setting_compiles_for_cuda(opacity, tmp_path):
    (path := written(tmp_path)).write_text(path.read_text().replace('"0 0 1 .25"', f'"0 0 1 {opacity}"'))
    with built(path) as (scene, _):
        assert (scene["above"].renderer.surfaces.opacities is None) == (opacity == "1")
        kernels = scene.sim.dispatcher.kernels(scene["above"].issue_render)
    (module,) = (each.module for each in kernels if each.key.startswith("drawing_in_full"))
    wp.compile_aot_module(module, arch=90, module_dir=tmp_path / "cuda", use_ptx=False)
    assert len(list((tmp_path / "cuda").glob("*.cubin"))) == 1
