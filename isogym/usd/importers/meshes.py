"""Finding and reading the meshes that a URDF names."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import trimesh

from isogym.errors import ConfigError
from isogym.usd.limits import MAX_MESH_BYTES, require_small


class MeshReader:
    def __init__(self, folder: Path, packages: Mapping[str, str | Path]) -> None:
        self._folder, self._packages = folder, packages
        self._meshes: dict[Path, Any] = {}

    def read(self, name: str) -> Any:
        """One triangle mesh, in metres if its format has units."""
        path = next((each for each in self._candidates(name.strip().replace("\\", "/")) if each.is_file()), None)
        if path is None:
            hint = " Name its package's folder in FileCfg(packages=...)." if "package://" in name else ""
            raise ConfigError(f"the mesh {name!r} was not found.{hint}")
        if path not in self._meshes:
            self._meshes[path] = load_mesh(path)
        return self._meshes[path]

    def _candidates(self, name: str) -> Iterator[Path]:
        scheme, _, rest = name.rpartition("://")
        if scheme not in ("package", "model"):
            yield from (self._folder / each for each in (rest, unquote(rest)))
            return
        package, _, inside = rest.partition("/")
        if package in self._packages:
            yield Path(self._packages[package]).expanduser() / inside
            return
        around = [self._folder, *self._folder.parents]
        searched = [Path(each) for each in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if each]
        searched += [Path(each, "share") for each in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if each]
        yield from (folder / rest for folder in around + searched)
        yield from (folder / inside for folder in around)  # a download whose folder was renamed


def load_mesh(path: Path) -> Any:
    require_small(path, MAX_MESH_BYTES)
    try:
        scene = trimesh.load_scene(path, skip_materials=True, ignore_broken=True)
        mesh = scene.to_mesh()
        units = next((each.units for each in scene.geometry.values() if each.units), None)
        mesh.apply_scale(trimesh.units.unit_conversion(units, "meters") if units else 1.0)
    except Exception as error:  # each format's reader has errors of its own
        raise ConfigError(f"the mesh {path} cannot be read: {error}.") from None
    if not len(mesh.faces):
        raise ConfigError(f"the mesh {path} has no triangles. If it is a Git LFS pointer, fetch it.")
    return mesh
