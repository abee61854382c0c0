"""The surfaces in a mesh or USD file, as bare triangles."""

from pathlib import Path

import numpy as np
from pxr import Usd, UsdPhysics

from isogym.errors import ConfigError
from isogym.usd.attributes import prims_under
from isogym.usd.colliders import is_enabled, parse_ground
from isogym.usd.files import USD_SUFFIXES, FileCfg
from isogym.usd.looks.visual import STILL
from isogym.usd.schemas import RigidBodyMaterialCfg
from isogym.usd.spawners import new_stage
from isogym.usd.visuals.reader import SOLID_TYPES, parse_shape


def file_triangles(path: str | Path) -> tuple[np.ndarray, float | None]:
    """`[T, 3, 3]` in metres, and the height of the file's ground plane if it has one.

    Of a USD file, it takes the colliders or, if there are none, all that has a shape.
    """
    file = Path(path).expanduser().absolute()
    if not file.is_file():
        raise ConfigError(f"No such terrain file: {file}")
    if file.suffix.lower() not in USD_SUFFIXES:
        from isogym.usd.importers.meshes import load_mesh  # slow to import

        return np.array(load_mesh(file).triangles), None
    stage = new_stage()
    prims = list(prims_under(FileCfg(file).spawn(stage, "/World/file")))
    colliders = [each for each in prims if each.HasAPI(UsdPhysics.CollisionAPI) and is_enabled(each)]
    chosen = dict.fromkeys(part for each in colliders for part in prims_under(each)) or prims
    planes = [parse_ground(each, RigidBodyMaterialCfg()).height for each in colliders if each.GetTypeName() == "Plane"]
    parts = [_triangles(each) for each in chosen if each.GetTypeName() in SOLID_TYPES]
    if not parts and not planes:
        raise ConfigError(f"{file} has no surfaces.")
    return np.concatenate([np.zeros((0, 3, 3)), *parts]), max(planes, default=None)


def _triangles(prim: Usd.Prim) -> np.ndarray:
    visual = parse_shape(prim, STILL, np.eye(4))
    points, triangles = visual.as_mesh()
    return (points @ visual.pose[:3, :3].T + visual.pose[:3, 3])[triangles]
