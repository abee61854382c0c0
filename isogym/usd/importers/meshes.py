"""Finding and reading the meshes that a URDF names."""

import contextlib
import io
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from isogym.errors import ConfigError
from isogym.model.meshes import is_convex, welded
from isogym.usd.limits import MAX_MESH_BYTES, require_small
from isogym.usd.looks.authoring import Appearance

if TYPE_CHECKING:
    from isogym.usd.importers.mesh_looks import Part

_FOUND_BY_ROS = re.compile(r"^(?:file://)?\$\(find ([^)]+)\)")
_LEVELS_UP = 3
"""How far above a URDF a mesh is looked for whose path was written on another machine."""
_MOST_OBJECTS = 128


class MeshReader:
    def __init__(self, folder: Path, packages: Mapping[str, str | Path], mesh_folder: str = "") -> None:
        """`mesh_folder` is where the file says that its meshes are, from its own folder."""
        self._folder, self._packages, self._mesh_folder = folder, packages, folder / mesh_folder.replace("\\", "/")
        self._meshes: dict[Path, Any] = {}
        self._visuals: dict[Path, list[Part]] = {}
        self.undrawn: list[tuple[str, Path]] = []
        """What visual meshes have and is not drawn, each with its file."""

    def read_visual(self, name: str) -> "list[Part]":
        """Each of its parts, with the looks that the mesh file gives it."""
        from isogym.usd.importers.mesh_looks import Assets, Part, parts_of  # slow to import

        if (path := self._find(name)) not in self._visuals:
            if path.suffix.lower() == ".stl":  # which has no looks, and is often a collider too
                self._visuals[path] = [Part((mesh := self._loaded(path)).vertices, mesh.faces, Appearance())]
            else:
                with _reading(path):
                    assets = Assets(path, self.find_image)
                    scene = _load_scene(path, assets.numbered_gltf(), resolver=assets)
                    parts = list(parts_of(scene, _unit(scene), path, assets))
                _require_triangles(path, len(parts))
                self._visuals[path] = parts
                self.undrawn += assets.undrawn.items()
        return self._visuals[path]

    def find_image(self, folder: Path | None, name: str) -> Path:
        """An image or a material file, which a mesh in `folder` or else the URDF names; or where it should be."""
        reader = MeshReader(folder, self._packages) if folder else self
        try:
            return reader._find(name)
        except ConfigError:
            return reader._folder / name.strip().replace("\\", "/").rpartition("://")[2]

    def _loaded(self, path: Path) -> Any:
        if path not in self._meshes:
            self._meshes[path] = load_mesh(path)
        return self._meshes[path]

    def read_parts(self, name: str) -> list[Any]:
        """One triangle mesh, or each object of an OBJ file that holds convex parts, as V-HACD and CoACD write it."""
        whole = self._loaded(path := self._find(name))
        if (
            path.suffix.lower() != ".obj"
            or not 1 < len(re.findall(rb"(?m)(?:^|\r)o ", path.read_bytes())) <= _MOST_OBJECTS
        ):
            return [whole]
        parts = _load_scene(path, skip_materials=True, split_objects=True, group_material=False).dump()
        are_convex = all(
            len(getattr(each, "faces", ())) and is_convex(*welded(each.vertices, each.faces)) for each in parts
        )
        return parts if are_convex else [whole]

    def _find(self, name: str) -> Path:
        cleaned = _FOUND_BY_ROS.sub(r"package://\1", name.strip().replace("\\", "/"))
        stated, moved = list(self._stated(cleaned)), list(self._moved(cleaned))
        for paths in (stated, map(_in_any_case, stated), map(_in_any_case, moved)):
            if found := next(filter(os.path.isfile, paths), None):
                return found
        hint = " Either its package lacks it, or the package's folder must be named in FileCfg(packages=...)."
        raise ConfigError(f"the mesh {name!r} was not found.{hint if 'package://' in cleaned else ''}")

    def _stated(self, name: str) -> Iterator[Path]:
        scheme, _, rest = name.rpartition("://")
        if scheme not in ("package", "model"):
            yield from (folder / each for folder in (self._mesh_folder, self._folder) for each in (rest, unquote(rest)))
            return
        for path in dict.fromkeys((rest, unquote(rest))):
            package, _, inside = path.lstrip("/").partition("/")
            if package in self._packages:
                yield Path(self._packages[package]).expanduser() / inside
                continue
            around = [self._folder, *self._folder.parents]
            searched = [Path(each) for each in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if each]
            searched += [
                Path(each, "share") for each in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if each
            ]
            yield from (folder / path for folder in around + searched)
            yield from (folder / inside for folder in around)  # a download whose folder was renamed

    def _moved(self, name: str) -> Iterator[Path]:
        """The ends of the path, longest first, near the URDF."""
        parts = [each for each in PurePosixPath(unquote(name.rpartition("://")[2])).parts if each.strip("/.")]
        if parts and parts[0] not in self._packages:
            around = [self._mesh_folder, self._folder, *self._folder.parents[:_LEVELS_UP]]
            yield from (folder.joinpath(*parts[first:]) for first in range(len(parts) - 1) for folder in around)
            yield self._mesh_folder / parts[-1]


def _in_any_case(path: Path) -> Path:
    """As Windows and macOS would find it, where such files are written."""
    found = Path(path.anchor)
    for part in path.parts[bool(path.anchor) :]:
        if not os.path.exists(found / part):  # noqa: PTH110  (Path's raises for a name that is too long)
            can_list = os.path.isdir(found) and os.access(found, os.R_OK)  # noqa: PTH112
            alike = [each for each in found.iterdir() if each.name.casefold() == part.casefold()] if can_list else []
            if len(alike) != 1:
                return path
            part = alike[0].name
        found /= part
    return found


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    require_small(path, MAX_MESH_BYTES)
    try:
        yield
    except Exception as error:  # each format's reader has errors of its own
        raise ConfigError(f"the mesh {path} cannot be read: {error}.") from None


def _load_scene(path: Path, content: bytes | None = None, **options: Any) -> Any:
    """`content` stands in for the file's own."""
    import trimesh  # slow to import

    if (kind := path.suffix.lower()[1:]) == "obj" and b"\n" not in (text := path.read_bytes()).rstrip():
        content = text.replace(b"\r", b"\n")  # trimesh does not know the old Mac's line ends
    if content is None:
        return trimesh.load_scene(path, ignore_broken=True, **options)
    return trimesh.load_scene(io.BytesIO(content), kind, ignore_broken=True, **options)


def _unit(scene: Any) -> float:
    """In metres. It is 1 for a format that has no units."""
    from trimesh.units import unit_conversion

    units = next((each.units for each in scene.geometry.values() if each.units), None)
    return unit_conversion(units, "meters") if units else 1.0


def _require_triangles(path: Path, count: int) -> None:
    if not count:
        raise ConfigError(f"the mesh {path} has no triangles. If it is a Git LFS pointer, fetch it.")


def load_mesh(path: Path) -> Any:
    """All of a file as one `trimesh.Trimesh` with no materials, in metres if its format has units."""
    with _reading(path):
        scene = _load_scene(path, skip_materials=True)
        mesh = scene.to_mesh().apply_scale(_unit(scene))
    _require_triangles(path, len(mesh.faces))
    return mesh
