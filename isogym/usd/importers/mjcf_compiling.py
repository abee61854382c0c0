"""An MJCF file through MuJoCo's own compiler, within the limits on size."""

import functools
import graphlib
import logging
import math
import os
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import mujoco
import numpy as np

from isogym.errors import ConfigError
from isogym.model import pose_matrix
from isogym.usd import limits
from isogym.usd.importers.xml import forgiving_root
from isogym.usd.looks.images import ImageSource
from isogym.usd.looks.mujoco_textures import recipe_of

logger = logging.getLogger("isogym")


class MaterialTexture(NamedTuple):
    image: ImageSource
    is_cube: bool


@dataclass
class Compiled:
    model: Any
    """MuJoCo's `MjModel`."""
    hull_limits: list[int]
    """Each mesh's `maxhullvert`."""
    documents: dict[Path, Any]
    """The XML roots of the file and of all that it includes, by their resolved paths."""
    textures: dict[str, MaterialTexture] = field(default_factory=dict)
    """By a material's name, its colour texture. The model itself has none, so that loading decodes no image."""
    sky: ImageSource | None = None
    other_layers: list[tuple[str, str]] = field(default_factory=list)
    """The role and the material of each texture that is not a colour."""
    lacks_meshes: bool = False
    """Whether some mesh files were missing."""
    _names: dict[str, list[str]] = field(default_factory=dict)

    def name(self, kind: str, index: int) -> str:
        """`kind` is as in `name_jntadr`. What has no name gets its kind and number."""
        if kind not in self._names:
            every = bytes(self.model.names)
            stated = [_text(every[start : every.index(0, start)]) for start in getattr(self.model, f"name_{kind}adr")]
            taken, self._names[kind] = set(stated), stated
            for number in (number for number, name in enumerate(stated) if not name):
                stated[number] = f"{_WORDS.get(kind, kind)}_{number}"
                while stated[number] in taken:
                    stated[number] += "_"
        return self._names[kind][index]


def _text(name: bytes) -> str:
    """MuJoCo passes a file's bytes through, whatever it declares."""
    try:
        return name.decode()
    except UnicodeDecodeError:
        return name.decode("latin-1")


_WORDS = {"jnt": "joint", "cam": "camera", "eq": "equality"}


def pose(position: Any, wxyz: Any = (1, 0, 0, 0)) -> np.ndarray:
    return pose_matrix(position, np.roll(wxyz, -1))


def word(enum: Any, value: int) -> str:
    """The member of one of MuJoCo's enums as MJCF spells it."""
    return enum(value).name.partition("_")[2].lower()


def compile_mjcf(file: Path, root: Any = None) -> Compiled:
    """`root` is the file's own XML, if that has been parsed."""
    documents = {} if root is None else {file.resolve(): root}
    limits.require_shallow(file, limits.MAX_XML_BYTES, functools.partial(_includes, main=file, documents=documents))
    folders = list(dict.fromkeys(each.parent for each in _model_files(file, documents)))
    try:
        spec = _parse(file)
        _require_few_parts(spec, folders)
        textures, lacks_meshes = _take_textures(spec, folders), _drop_missing_visuals(spec, folders)
        spec.compiler.fusestatic = False
        for sensor in list(spec.sensors):  # they move nothing, and may name what is gone
            spec.delete(sensor)
        with warnings.catch_warnings(action="ignore"):  # of options that are not taken
            model = spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        text = error.object.decode("latin-1") if isinstance(error, UnicodeDecodeError) else str(error)
        raise ConfigError(" ".join(text.split())) from None
    hull_limits = [mesh.maxhullvert for mesh in spec.meshes]
    _require_finite(source := Compiled(model, hull_limits, documents, *textures, lacks_meshes))
    return source


def _require_finite(source: Compiled) -> None:
    """MuJoCo lets these through. The model's own check comes too late for what places and weighs the links."""
    for array in (
        "geom_pos",
        "geom_quat",
        "jnt_pos",
        "jnt_axis",
        "body_pos",
        "body_quat",
        "body_iquat",
        "body_inertia",
    ):
        if len(odd := np.flatnonzero(~np.isfinite(getattr(source.model, array)).all(1))):
            kind, _, part = array.partition("_")
            what = {"pos": "position", "quat": "orientation", "iquat": "inertia"}.get(part, part)
            raise ConfigError(f"{_WORDS.get(kind, kind)} {source.name(kind, odd[0])!r}: its {what} must be finite.")


def _includes(file: Path, main: Path, documents: dict[Path, Any]) -> list[Path]:
    """MuJoCo expands repetitions as it reads, so they are counted here first."""
    if (root := documents[file.resolve()] if file.resolve() in documents else forgiving_root(file)) is None:
        return []
    documents[file.resolve()] = root
    for element in root.iter("replicate", "composite", "flexcomp"):
        counts = " ".join(each.get("count", "") for each in (element, *element.iterancestors("replicate")))
        copies = math.prod(int(each) for each in re.findall(r"\d{1,30}", counts))
        limits.require_at_most(copies, limits.MAX_REPLICAS, f"copies in a <{element.tag}>")
    names = [each.get("file", "") for each in root.iter("include", "model")]
    return [folder / name for name in names for folder in (main.parent, file.parent)]


def _model_files(main: Path, documents: dict[Path, Any]) -> list[Path]:
    """The file, and each `<model>` below it. MuJoCo names a cycle of includes, but crashes on one of models."""
    graph: dict[Path, set[Path]] = {}
    waiting, seen, models = [(main, main)], set(), [main]
    while waiting:
        model, file = waiting.pop()
        if (key := (model.resolve(), file.resolve())) in seen or key[1] not in documents:
            continue
        seen.add(key)
        for element in documents[key[1]].iter("include", "model"):
            beside_model, beside_file = (each.parent / element.get("file", "") for each in (model, file))
            path = beside_model if beside_model.is_file() else beside_file
            waiting.append((path if element.tag == "model" else model, path))
            if element.tag == "model":
                graph.setdefault(key[0], set()).add(path.resolve())
                models.append(path)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        names = " > ".join(each.name for each in reversed(error.args[1]))
        raise ConfigError(f"a <model> holds itself: {names}.") from None
    return models


def _mesh_files(mesh: Any, folders: list[Path], strips: bool) -> list[Path]:
    """Where it may be. An attached model has its own folder and `meshdir`, and the spec tells only the latter."""
    name = PureWindowsPath(mesh.file).name if strips else mesh.file
    return [path for folder in folders if (path := folder / mesh.compiler.meshdir / name).is_file()]


def _require_few_parts(spec: Any, folders: list[Path]) -> None:
    limits.require_at_most(len(spec.bodies) - 1, limits.MAX_BODIES, "links")
    colliders = sum(bool(geom.contype or geom.conaffinity) for body in spec.bodies[1:] for geom in body.geoms)
    limits.require_at_most(colliders, limits.MAX_COLLIDERS, "colliders")
    for mesh in spec.meshes:
        for path in _mesh_files(mesh, folders, spec.strippath):
            limits.require_small(path, limits.MAX_MESH_BYTES)


def _parse(file: Path) -> Any:
    """MuJoCo chooses its reader by the suffix, so it gets the text under another name, in the same folder."""
    alias = f"{file}.xml"
    return mujoco.MjSpec.from_file(alias, include={alias: file.read_bytes()})


def _image(texture: Any, folders: list[Path], strips: bool) -> ImageSource:
    def found(name: str) -> str:
        name = PureWindowsPath(name).name if strips else name.replace("\\", "/")
        paths = [folder / texture.compiler.texturedir / name for folder in folders]
        return str(next(filter(os.path.isfile, paths), paths[0])) if name else ""

    files, is_flipped = tuple(map(found, (texture.file, *texture.cubefiles))), texture.hflip or texture.vflip
    if files[0] and texture.type == mujoco.mjtTexture.mjTEXTURE_2D and not (is_flipped or texture.builtin.value):
        return ImageSource(files[0])
    return ImageSource(next(filter(None, files), texture.name or "sky"), recipe=recipe_of(texture), files=files)


def _take_textures(
    spec: Any, folders: list[Path]
) -> tuple[dict[str, MaterialTexture], ImageSource | None, list[tuple[str, str]]]:
    """Remove them from the spec. Gives a `Compiled`'s `textures`, `sky` and `other_layers`."""
    kinds, known, sky, colors, others = mujoco.mjtTexture, {}, None, {}, []
    for texture in list(spec.textures):
        image = _image(texture, folders, spec.strippath)
        known[texture.name or Path(texture.file).stem] = MaterialTexture(image, texture.type != kinds.mjTEXTURE_2D)
        sky = sky or (image if texture.type == kinds.mjTEXTURE_SKYBOX else None)
        spec.delete(texture)
    for material in spec.materials:
        for number, name in enumerate(material.textures):
            if name and (role := word(mujoco.mjtTextureRole, number)) not in ("rgb", "rgba"):
                others.append((role, material.name))
            elif name:
                colors[material.name] = known.get(name) or MaterialTexture(ImageSource(name), is_cube=False)
        material.textures = [""] * len(material.textures)
    for light in spec.lights:
        light.texture = ""
    return colors, sky, others


def _drop_missing_visuals(spec: Any, folders: list[Path]) -> bool:
    """Returns whether there were any."""
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    missing = [each for each in spec.meshes if each.file and not _mesh_files(each, folders, spec.strippath)]
    for mesh in missing:
        users = [geom for geom in spec.geoms if geom.meshname == (mesh.name or Path(mesh.file).stem)]
        if all(_is_only_seen(spec, geom) and geom.name not in paired for geom in users):
            for each in (*users, mesh):
                spec.delete(each)
    if missing:
        logger.warning("%d mesh file(s) are missing. The first: %s", len(missing), missing[0].file)
    return bool(missing)


def _is_only_seen(spec: Any, geom: Any) -> bool:
    first, last = spec.compiler.inertiagrouprange
    is_stated = (
        geom.parent.explicitinertial
        and spec.compiler.inertiafromgeom != mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE
    )
    is_weightless = geom.mass == 0 or (math.isnan(geom.mass) and geom.density == 0) or not first <= geom.group <= last
    return not (geom.contype or geom.conaffinity) and (is_stated or is_weightless)
