"""A visual mesh file's parts, each with its own material. Its images are named, and not read."""

import functools
import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image, PngImagePlugin

from isogym.usd.importers.mtl import restated_materials
from isogym.usd.looks.authoring import Appearance, Varying
from isogym.usd.looks.images import ImageSource

_NAMED = "isogym"
"""The key under which a stand-in image has the name that the mesh file gave."""
_MTL_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+|on|off|[rgbmlz]))+)\s+")
"""As in `map_Kd -s 2 2 1 wood.png`."""
_IMAGES_OF_GLTF = (".png", ".jpg", ".jpeg", ".webp")
_OTHER_MAPS = ("normalTexture", "emissiveTexture", "occlusionTexture", "metallicRoughnessTexture")


@dataclass
class Part:
    """In metres if the format has units."""

    points: np.ndarray
    triangles: np.ndarray
    appearance: Appearance


class Assets(trimesh.resolvers.FilePathResolver):
    """Gives trimesh the files beside a mesh, but for each image one pixel that carries its name."""

    def __init__(self, mesh: Path, find: Callable[[Path, str], Path]) -> None:
        super().__init__(str(mesh))
        self._mesh, self._find = mesh, find
        self.undrawn: dict[str, Path] = {}
        """What is not drawn, with the first file that has it."""
        self.gltf_textures: dict[str, dict[str, Any]] | None = None
        """By a material's number, what a glTF file says of its colour texture. trimesh keeps only the image."""
        self._has_materials = mesh.suffix.lower() != ".obj"

    def note(self, what: str, file: Path) -> None:
        """Remember something that is not drawn."""
        self.undrawn.setdefault(what, file)

    def numbered_gltf(self) -> bytes | None:
        """A glTF file with each material named by its number, since names may repeat or lack. None for another kind."""
        if (suffix := self._mesh.suffix.lower()) not in (".gltf", ".glb"):
            return None
        data, self.gltf_textures = self._mesh.read_bytes(), {}
        end = 20 + int.from_bytes(data[12:16], "little")
        header = json.loads(data[20:end] if suffix == ".glb" else data)
        for number, material in enumerate(header.get("materials", ())):
            material["name"] = str(number)
            if stated := material.get("pbrMetallicRoughness", {}).get("baseColorTexture"):
                self.gltf_textures[str(number)] = stated
        text = json.dumps(header).encode()
        if suffix == ".gltf":
            return text
        text += b" " * (-len(text) % 4)
        sizes = (each.to_bytes(4, "little") for each in (20 + len(text) + len(data) - end, len(text)))
        return b"".join([data[:8], *sizes, data[16:20], text, data[end:]])

    def get(self, name: str) -> bytes:
        find = functools.partial(self._find, self._mesh.parent)
        if not self._has_materials:  # the first thing that an OBJ asks for
            self._has_materials = True
            return restated_materials(self._mesh, find, self.note).encode()
        if self.gltf_textures is None or Path(name.strip()).suffix.lower() in _IMAGES_OF_GLTF:
            (text := PngImagePlugin.PngInfo()).add_itxt(_NAMED, name.strip())
            Image.new("RGB", (1, 1)).save(buffer := io.BytesIO(), "png", pnginfo=text)
            return buffer.getvalue()
        return find(name).read_bytes()

    def image(self, picture: Any) -> tuple[ImageSource | None, np.ndarray]:
        """The source of an image that trimesh holds, and the `[2, 3]` transform of its coordinates."""
        transform = np.eye(3)[:2]
        if name := getattr(picture, "info", {}).get(_NAMED):
            while option := _MTL_OPTION.match(name):
                if option[1] in ("s", "o"):
                    for row, value in enumerate(option[2].split()[:2]):
                        transform[row, row if option[1] == "s" else 2] = float(value)
                name = name[option.end() :]
            return ImageSource(str(self._find(self._mesh.parent, name.strip('"')))), transform
        if isinstance(stream := getattr(picture, "fp", None), io.BytesIO):
            return ImageSource(f"in {self._mesh}", stream.getvalue()), transform
        return None, transform


def parts_of(scene: Any, unit: float, path: Path, assets: Assets) -> Iterator[Part]:
    """Of a scene that trimesh read with these assets. `unit` is its unit of length, m."""
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        if not len(getattr(mesh := scene.geometry[name], "faces", ())):
            continue
        appearance = _appearance(mesh, assets, path)
        # Asking for normals that the file lacks would compute them.
        if (normals := mesh._cache["vertex_normals"]) is not None:
            appearance.normals = Varying(normals @ np.linalg.pinv(matrix[:3, :3]))
        triangles = mesh.faces[:, :: -1 if np.linalg.det(matrix[:3, :3]) < 0 else 1]
        yield Part(trimesh.transform_points(mesh.vertices, matrix) * unit, triangles, appearance)


def _appearance(mesh: Any, assets: Assets, path: Path) -> Appearance:
    gltf = assets.gltf_textures
    result, visual, gamma = Appearance(), mesh.visual, 1.0 if gltf is None else 1 / 2.2  # glTF's colours are linear
    material: Any = getattr(visual, "material", None)
    picture = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    result.image, transform = assets.image(picture)
    rgba = None
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        rgba = np.ones(4) if material.baseColorFactor is None else material.baseColorFactor / 255
        rgba[3] = rgba[3] if gltf is None or material.alphaMode == "BLEND" else 1.0
        result.is_two_sided = bool(material.doubleSided)
        for name in (each for each in _OTHER_MAPS if getattr(material, each) is not None):
            assets.note(f"a mesh file's {name}", path)
    elif result.image or "kd" in getattr(material, "kwargs", ()):
        rgba = np.ones(4) if result.image else material.diffuse / 255  # exporters leave any Kd beside a map
        solid, clear = (material.kwargs.get(each) for each in ("d", "tr"))
        rgba[3] = float(solid[0]) if solid else 1 - float(clear[0]) if clear else 1.0
    uvs = getattr(visual, "uv", None)
    if gltf and material and uvs is not None and (stated := gltf.get(material.name)):
        transform = _gltf_transform(stated.get("extensions", {}).get("KHR_texture_transform", {}))
        if stated.get("texCoord"):
            assets.note("a second set of texture coordinates, for which the first stands", path)
        if not result.image:
            result.image = ImageSource(f"of material {material.name} in {path}", b"unreadable")
    if uvs is not None and len(uvs) == len(mesh.vertices):
        result.uvs = Varying(uvs[:, :2] @ transform[:, :2].T + transform[:, 2])
    if rgba is not None:
        result.color, result.opacity = tuple((rgba[:3] ** gamma).tolist()), float(rgba[3]) or 1.0
    colors = visual.vertex_colors if visual.kind == "vertex" else getattr(visual, "vertex_attributes", {}).get("color")
    if visual.kind == "face":
        result.colors = Varying(
            visual.face_colors[:, :3] / 255, np.repeat(np.arange(len(mesh.faces))[:, None], 3, axis=1)
        )
    elif colors is not None and not result.image and len(colors) == len(mesh.vertices):
        shades = (trimesh.visual.to_rgba(colors)[:, :3] / 255) ** gamma
        result.colors = Varying(shades * result.color if gltf is not None and result.color else shades)
    return result


def _gltf_transform(stated: dict[str, Any]) -> np.ndarray:
    """`[2, 3]`. glTF's v runs down, and trimesh has turned it up."""
    cos, sin, matrix = np.cos(angle := stated.get("rotation", 0)), np.sin(angle), np.eye(3)
    matrix[:2, :2], matrix[:2, 2] = (
        np.array([(cos, sin), (-sin, cos)]) * stated.get("scale", 1),
        stated.get("offset", 0),
    )
    flip = np.array([(1, 0, 0), (0, -1, 1), (0, 0, 1)])
    return (flip @ matrix @ flip)[:2]
