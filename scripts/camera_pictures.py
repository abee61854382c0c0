"""Draw the picture of docs/cameras.md: one env's four kinds of image, above eight randomised envs.

python scripts/camera_pictures.py
"""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from isogym.assets import RigidObjectCfg
from isogym.rendering import LightCfg, LightingCfg, WarpRendererCfg
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sensors import CameraCfg, CameraRandomizationCfg, LightRandomizationCfg, TextureRandomizationCfg
from isogym.sim import SimulationCfg, SimulationContext
from isogym.tasks.robots import FRANKA_CFG
from isogym.usd import CuboidCfg, GroundPlaneCfg

FILE = Path(__file__).parents[1] / "docs/pictures/cameras.jpg"
SIDE, SMALL_SIDE, ENVS = 256, 64, 8


def main() -> None:
    lighting = LightingCfg(
        direction=(-0.3, 0.5, -0.8), ambient=0.35, lights=[LightCfg("spot", (0.5, 0.3, 1.6), cone=0.6)]
    )
    offset = CameraCfg.OffsetCfg((1.3, 0.65, 0.95), tuple(Rotation.from_euler("yz", [0.47, 3.7]).as_quat()), "world")
    renderer, kinds = WarpRendererCfg(True, lighting, smooth_normals=True), ["rgb", "depth", "normals", "segmentation"]
    large = CameraCfg("{ENV_REGEX_NS}/large", SIDE, SIDE, kinds, offset, renderer_cfg=renderer)
    ranges = CameraRandomizationCfg(
        position=(0.1, 0.1, 0.1),
        rotation=(0.1, 0.05, 0.05),
        colors={".*/robot": ((0.3, 0.3, 0.3), (1.0, 1.0, 1.0))},
        textures=TextureRandomizationCfg([".*/ground", ".*/cube"], size=(0.4, 1.5)),
        lights=LightRandomizationCfg(direction=0.6, position=0.4, intensity=(0.5, 1.5), tint=0.2),
    )
    small = large.replace(prim_path="{ENV_REGEX_NS}/small", width=SMALL_SIDE, height=SMALL_SIDE, randomization=ranges)
    cube = RigidObjectCfg(
        spawn=CuboidCfg((0.15,) * 3), init_state=RigidObjectCfg.InitialStateCfg(pos=(0.5, 0.25, 0.075))
    )
    entities = {"robot": FRANKA_CFG, "cube": cube, "ground": GroundPlaneCfg(), "large": large, "small": small}
    with SimulationContext(SimulationCfg(device="cpu")) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(ENVS, entities=entities))
        sim.reset()
        scene.render()
        seen = {name: each.numpy()[0] for name, each in scene["large"].data.output.items()}
        batch = np.hstack(scene["small"].data.output["rgb"].numpy())
    palette = np.random.default_rng(0).uniform(40, 255, (seen["segmentation"].max() + 1, 3))
    nearness = np.repeat(255 * (0.9 / seen["depth"]).clip(max=1), 3, axis=2)
    top = np.hstack([seen["rgb"], nearness, 127.5 * (1 + seen["normals"]), palette[seen["segmentation"][..., 0]]])
    zoom = top.shape[1] // batch.shape[1]
    picture = np.vstack([top, batch.repeat(zoom, axis=0).repeat(zoom, axis=1)])
    Image.fromarray(picture.astype(np.uint8)).save(FILE, quality=90, subsampling=0)


if __name__ == "__main__":
    main()
