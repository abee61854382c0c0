"""How many pixels of a camera's depth and segmentation agree with C MuJoCo's ray casts.

    python benchmarks/camera_accuracy.py franka_emika_panda/scene.xml unitree_go1/scene.xml

Each MJCF file is loaded whole, in its first keyframe if it has one. Cameras with an off-centre lens stand on a ring
around it. A pixel's depths agree if they are within a millimetre, and its segmentation if both name the same geom. The
last column leaves out the pixels that are sky or floor to both. Pixels of a site do not count, since `mj_ray` hits
none.
"""

import re
from pathlib import Path

import mujoco
import numpy as np
import tyro
from scipy.spatial.transform import Rotation
from tabulate import tabulate

from isogym.scene import InteractiveScene, file_cfgs
from isogym.sensors import CameraCfg, PinholeCameraCfg
from isogym.sim import SimulationContext

SHOWN_GROUPS = np.array([1, 1, 1, 0, 0, 0], np.uint8)
NEAR, TOLERANCE = 0.01, 1e-3


def cast_in_mujoco(
    model: mujoco.MjModel, data: mujoco.MjData, eye: np.ndarray, rays: np.ndarray, far: float
) -> tuple[np.ndarray, np.ndarray]:
    """Depths, and the geoms that are hit. `rays` reach a depth of 1."""
    geom, depths, geoms = np.zeros(1, np.int32), np.full(len(rays), np.inf), np.full(len(rays), -1)
    for index, ray in enumerate(rays):
        depth = NEAR + mujoco.mj_ray(model, data, eye + NEAR * ray, ray, SHOWN_GROUPS, True, -1, geom)
        if geom[0] >= 0 and depth < far:
            depths[index], geoms[index] = depth, geom[0]
    return depths, geoms


def geom_at(model: mujoco.MjModel, path: str) -> int:
    """The geom that a visual was made from. The ground is the first plane."""
    names = [re.sub(r"\W", "_", model.geom(index).name) or f"geom_{index}" for index in range(model.ngeom)]
    if (name := path.rpartition("/")[2]) in names:
        return names.index(name)
    return int(np.argmax(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE)) if name == "ground" else -2


def compare(file: Path, views: int, size: int, device: str | None) -> list[object]:
    model = mujoco.MjModel.from_xml_path(str(file))
    data, keyframe = mujoco.MjData(model), (model.key(0).name or "key_0") if model.nkey else None
    mujoco.mj_resetDataKeyframe(model, data, 0 if keyframe else -1)
    mujoco.mj_forward(model, data)
    is_floor = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
    places = data.geom_xpos[~is_floor]
    centre, distance = (places.min(0) + places.max(0)) / 2, 1.3 * np.linalg.norm(np.ptp(places, axis=0))
    matrix = np.array([[1.1 * size, 0, 0.47 * size], [0, 1.05 * size, 0.54 * size], [0, 0, 1]])
    lens = PinholeCameraCfg.from_intrinsic_matrix(matrix, size, size, (NEAR, 10 * distance))
    turns = Rotation.from_euler("yz", [[0.4, 0.3 + 2 * np.pi * view / views] for view in range(views)])
    eyes = centre - turns.apply([distance, 0, 0])

    sim_cfg, scene_cfg = file_cfgs(file, views, device=device, keyframe=keyframe)
    scene_cfg.entities["eye"] = CameraCfg("{ENV_REGEX_NS}/eye", size, size, ["depth", "segmentation"], spawn=lens)
    with SimulationContext(sim_cfg) as sim:
        scene = InteractiveScene(scene_cfg)
        sim.reset()
        camera = scene["eye"]
        camera.set_world_poses(eyes + sim.env_origins.cpu().numpy(), turns.as_quat())
        scene.render()
        depths, numbers = (camera.data.output[name].numpy().ravel() for name in ("depth", "segmentation"))
        geoms = np.array([-1, *(geom_at(model, path) for path in camera.data.segmentation_paths.values())])[numbers]
        counts = ~np.array([False, *(each.is_site for each in sim.render_context.visuals), False])[numbers]

    rows, columns = np.mgrid[:size, :size].reshape(2, -1) + 0.5
    right, down, ahead = np.linalg.solve(matrix, [columns, rows, np.ones_like(rows)])
    rays = np.stack([ahead, -right, -down], 1)
    cast = [cast_in_mujoco(model, data, eyes[view], turns[view].apply(rays), 10 * distance) for view in range(views)]
    their_depths, their_geoms = (np.concatenate(each) for each in zip(*cast, strict=True))
    depths, geoms, their_depths, their_geoms = (each[counts] for each in (depths, geoms, their_depths, their_geoms))
    same_depth, same_geom = np.isclose(depths, their_depths, 0, TOLERANCE), geoms == their_geoms
    on_model = ~np.isin([geoms, their_geoms], [-1, *np.flatnonzero(is_floor)]).all(0)
    shares = [same_depth.mean(), same_geom.mean(), on_model.mean(), (same_depth & same_geom)[on_model].mean()]
    return [f"{file.parent.name}/{file.name}", *shares]


def main(files: tyro.conf.Positional[list[Path]], views: int = 4, size: int = 128, device: str | None = None) -> None:
    headers = ["File", "Depth", "Segmentation", "Pixels on the model", "Both, on the model"]
    print(tabulate([compare(file, views, size, device) for file in files], headers, floatfmt=".3%"))


if __name__ == "__main__":
    tyro.cli(main)
