"""From URDF."""

import contextlib
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from isogym.errors import ConfigError, IsogymError, UnsupportedError
from isogym.model import Body, Joint, Mimic, Solid, axis_frame, moved, pose_matrix
from isogym.usd.account import NOT_DRAWN
from isogym.usd.authoring import ROUNDING
from isogym.usd.importers.description import Description, Geometry
from isogym.usd.importers.meshes import MeshReader
from isogym.usd.importers.urdf_account import Values
from isogym.usd.limits import MAX_BODIES, MAX_COLLIDERS, require_at_most
from isogym.usd.looks.authoring import Appearance, Varying
from isogym.usd.looks.images import ImageSource

if TYPE_CHECKING:
    from isogym.usd.importers.mesh_looks import Part

logger = logging.getLogger("isogym")

_AXES: dict[str, list[tuple[Any, int]]] = {
    "fixed": [],
    "floating": [],
    "revolute": [("revolute", 0)],
    "continuous": [("revolute", 0)],
    "prismatic": [("prismatic", 0)],
    "planar": [("prismatic", 1), ("prismatic", 2), ("revolute", 0)],
    "spherical": [("ball", 0), ("ball", 1), ("ball", 2)],
}
"""Each type's joints, with their axes counted on from the file's."""
_BULLETS_NO_LIMITS = ((0.0, -1.0), (1.0, -1.0))
_YES = ("true", "1", "yes")


@contextlib.contextmanager
def _naming(element: Element) -> Iterator[None]:
    try:
        yield
    except IsogymError as error:
        raise type(error)(f"{element.tag} {element.get('name')!r}: {error}") from None


def read_urdf(root: Element, file: Path, packages: Mapping[str, str | Path]) -> Description:
    """The base is fixed if the root link is called "world"."""
    read = [each for top in root if top.tag in ("link", "joint") or "xacro" in top.tag for each in top.iter()]
    if any("xacro" in each.tag or any("${" in text for text in each.attrib.values()) for each in read):
        raise UnsupportedError("it holds xacro macros. Expand them first: xacro FILE > robot.urdf")
    if root.find("link") is None:
        raise ConfigError("it has no <link>.")
    require_at_most(len(root.findall("link")), MAX_BODIES, "links")
    require_at_most(len(root.findall("link/collision")), MAX_COLLIDERS, "colliders")
    return _Reader(root, file.parent, packages).robot


def _visual(stated: Geometry, part: "Part", scale: np.ndarray) -> Geometry:
    """As in RViz, a mesh file's own material wins over the URDF's."""
    own, look = part.appearance, stated.appearance
    if not (own.color or own.image or own.colors):
        own = replace(own, color=look.color, opacity=look.opacity, image=look.image)
    normals = Varying(own.normals.values / scale) if own.normals and scale.all() else None
    triangles = part.triangles[:, :: -1 if scale.prod() < 0 else 1]
    return replace(stated, points=part.points * scale, triangles=triangles, appearance=replace(own, normals=normals))


class _Reader:
    def __init__(self, root: Element, folder: Path, packages: Mapping[str, str | Path]) -> None:
        self.robot = Description(False)
        self._values = values = Values(self.robot.account)
        compiler = root.find("mujoco/compiler")
        self._meshes = MeshReader(
            folder, packages, values.text(compiler, "meshdir", values.text(compiler, "assetdir", ""))
        )
        self._ends_default_to_zero = values.text(root, "version", "1.0").strip() != "1.2"
        self._links, self._joints = (self._by_name(root, tag) for tag in ("link", "joint"))
        self._materials = {
            (material.get("name"), each.tag): each for material in root.iter("material") for each in material
        }
        self._children, self._missing = defaultdict[str, list[tuple[Element, str]]](list), list[str]()
        base = self._connect()
        self.robot.fixed_base = base == "world"
        if [self._type(joint) for joint, _ in self._children[base]] == ["floating"]:
            if self._links[base].find("collision") is not None or self._solid(base)[0]:
                values.report("link", "it only carries a floating joint, so it stands for the world.", base)
            (joint, base), self.robot.fixed_base = self._children[base][0], False
            if not np.allclose(self._origin(joint), np.eye(4)):
                values.report("joint/origin", "a floating base starts at its init_state.", joint.attrib["name"])
        self._add_link(base, -1, None, np.eye(4))
        self._couple()
        values.account_for(root)
        for what, path in self._meshes.undrawn:
            self.robot.account.add(what, "harmless", NOT_DRAWN, str(path))
        if self._missing:
            logger.warning("%d visual(s) are left out. The first: %s", len(self._missing), self._missing[0])

    def _by_name(self, root: Element, tag: str) -> dict[str, Element]:
        elements = root.findall(tag)
        if unnamed := [place for place, each in enumerate(elements, start=1) if not each.get("name", "").strip()]:
            raise ConfigError(f"{tag} number {unnamed[0]} has no name.")
        names = [self._values.text(each, "name") for each in elements]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise ConfigError(f"{tag} {twice[0]!r} is there twice.")
        return dict(zip(names, elements, strict=True))

    def _type(self, joint: Element) -> str:
        with _naming(joint):
            if (kind := self._values.text(joint, "type").strip()) not in _AXES:
                raise UnsupportedError(f"the type {kind!r} cannot be loaded here. Valid choices: {', '.join(_AXES)}.")
        return kind

    def _connect(self) -> str:
        """Returns the root link."""
        carried = set()
        for joint in self._joints.values():
            with _naming(joint):
                if joint.find("parent") is None or joint.find("child") is None:
                    raise ConfigError("it needs a <parent> and a <child>.")
                parent, child = (self._values.text(joint.find(tag), "link") for tag in ("parent", "child"))
                if parent == "world":  # Gazebo and MuJoCo know it without being told
                    self._links.setdefault(parent, Element("link", name=parent))
                if unknown := {parent, child} - self._links.keys():
                    raise ConfigError(f"there is no link {unknown.pop()!r}.")
                if child in carried:
                    raise UnsupportedError(
                        f"it gives {child!r} a second parent. URDF has no closed loops; MJCF and USD do."
                    )
            carried.add(child)
            self._children[parent].append((joint, child))
        roots, reached = [name for name in self._links if name not in carried], 0
        if len(roots) != 1:
            raise ConfigError(f"it needs one root link, and has {len(roots)}: {', '.join(roots)}.")
        waiting = [*roots]
        while waiting:
            reached += 1
            waiting += [child for _, child in self._children[waiting.pop()]]
        if reached < len(self._links):
            raise UnsupportedError("some of its joints form a ring. URDF has no closed loops; MJCF and USD do.")
        return roots[0]

    def _add_link(self, name: str, parent: int, joint: Element | None, above: np.ndarray) -> None:
        """`above` is the parent's pose in the file's world."""
        link, index, pose = self._links[name], len(self.robot.bodies), np.eye(4)
        with _naming(link):
            for part in link.iterfind("collision"):
                self.robot.geometries += self._geometries(link, part, index)
        for part in link.iterfind("visual[geometry]"):
            try:
                self.robot.geometries += self._geometries(link, part, index)
            except IsogymError as error:
                self._missing.append(f"link {name!r}: {error}")
        floats = joint is not None and self._type(joint) == "floating"
        if joint is not None:
            with _naming(joint):
                pose = self._origin(joint)
                self.robot.joints += self._degrees_of_freedom(joint, index)
            if self._values.text(joint, "dont_collapse", "") in _YES:
                self.robot.uncollapsed.add(name)
        carrier, placed = (-1, above @ pose) if floats else (parent, pose)
        self.robot.bodies.append(Body(name, "", carrier, placed, np.eye(4), *self._solid(name)))
        for own, child in self._children[name]:
            self._add_link(child, index, own, above @ pose)

    def _origin(self, element: Element | None) -> np.ndarray:
        origin, numbers = None if element is None else element.find("origin"), self._values.numbers
        position, angles = (np.resize(numbers(origin, name, [1, 3], 0.0), 3) for name in ("xyz", "rpy"))
        quat = numbers(origin, "quat_xyzw", [4], None)
        if not np.isfinite([*position, *angles, *(() if quat is None else quat)]).all():
            raise ConfigError("its origin must be finite.")
        if quat is not None and (angles.any() or not quat.any()):
            raise ConfigError("the quat_xyzw of its <origin> must have a length, and cannot go with an rpy.")
        return pose_matrix(position, Rotation.from_euler("xyz", angles).as_quat() if quat is None else quat)

    def _solid(self, name: str) -> Solid:
        link, number = self._links[name], self._values.number
        with _naming(link):
            mass, inertia, tensor = (
                number(link.find("inertial/mass"), "value", 0.0),
                link.find("inertial/inertia"),
                np.zeros((3, 3)),
            )
            for row, column in zip(*np.triu_indices(3), strict=True) if inertia is not None else ():
                moment = number(inertia, f"i{'xyz'[row]}{'xyz'[column]}", ... if row == column else 0.0)
                tensor[row, column] = tensor[column, row] = moment
            if not np.isfinite([mass, *tensor.flat]).all() or min(mass, *tensor.diagonal()) <= -ROUNDING:
                raise ConfigError("its mass and moments of inertia must be finite and not negative.")
            if np.linalg.eigvalsh(tensor)[0] <= -ROUNDING:
                reason = "it has a negative principal moment, which no body has. Each takes the mean of the three."
                self._values.report("link/inertial/inertia", reason, name)
                tensor = np.eye(3) * tensor.trace() / 3
            return moved((mass, np.zeros(3), tensor), self._origin(link.find("inertial")))

    def _geometries(self, link: Element, part: Element, body: int) -> list[Geometry]:
        """Of a <collision> or a <visual>."""
        values, form, collides = self._values, part.find("geometry/*"), part.tag == "collision"
        result = Geometry(values.text(part, "name", part.tag), body, self._origin(part), "mesh", collides=collides)
        if not collides and (material := part.find("material")) is not None:
            result.appearance = self._appearance(material)
        if form is not None and form.tag == "mesh":
            name, scale = values.text(form, "filename"), np.broadcast_to(values.numbers(form, "scale", [1, 3], 1.0), 3)
            if collides and any([values.text(each, "concave", "") in _YES for each in (link, part)]):  # noqa: C419
                result.approximation = "convexDecomposition"
            turn = -1 if scale.prod() < 0 else 1
            if not collides:
                parts = self._meshes.read_visual(name)
                names = [f"{result.name}_{n}" for n in range(len(parts))] if len(parts) > 1 else [result.name]
                return [_visual(replace(result, name=own), each, scale) for own, each in zip(names, parts, strict=True)]
            meshes = self._meshes.read_parts(name)
            return [replace(result, points=each.vertices * scale, triangles=each.faces[:, ::turn]) for each in meshes]
        if form is not None:
            result.kind, result.size = form.tag, self._size(form)
        if form is None or not all(result.size[: 1 if result.kind == "capsule" else 3]):
            if collides:
                values.report("link/collision", "it has no size, and is left out.", link.attrib["name"])
            return []
        return [result]

    def _appearance(self, material: Element) -> Appearance:
        """Of a <material> in a <visual>. One that is empty refers to another of its name."""
        color, texture = (
            material.find(tag) if len(material) else self._materials.get((material.get("name"), tag))
            for tag in ("color", "texture")
        )
        result = Appearance()
        with contextlib.suppress(ConfigError):  # it is still seen
            if (rgba := self._values.numbers(color, "rgba", [3, 4], None)) is not None:
                red, green, blue, result.opacity = [*rgba.tolist(), 1.0][:4]
                result.color = red, green, blue
        if name := self._values.text(texture, "filename", ""):
            result.image = ImageSource(str(self._meshes.find_image(None, name)))
        return result

    def _size(self, form: Element) -> tuple[float, ...]:
        values = self._values
        if form.tag == "box":
            size = tuple(values.numbers(form, "size", [3]) / 2)
        elif form.tag in ("cylinder", "capsule"):
            size = values.number(form, "radius"), values.number(form, "length") / 2
        elif form.tag == "sphere":
            size = (values.number(form, "radius"),)
        else:
            raise UnsupportedError(f"<{form.tag}> is no geometry. Valid choices: box, capsule, cylinder, mesh, sphere.")
        if not all(0 <= each < math.inf for each in size):
            raise ConfigError(f"the size of its {form.tag} must be positive.")
        return size

    def _degrees_of_freedom(self, joint: Element, body: int) -> list[Joint]:
        name, kind, number = joint.attrib["name"], joint.attrib["type"].strip(), self._values.number
        if not (axes := _AXES[kind]):
            return []
        frame, along = np.eye(4), 0
        if kind != "spherical":
            axis = self._values.numbers(joint.find("axis"), "xyz", [3], np.eye(3)[0])
            if not 0 < np.linalg.norm(axis) < math.inf:
                raise ConfigError("its axis must have a length.")
            frame, along = axis_frame(axis)
        limit, dynamics = joint.find("limit"), joint.find("dynamics")
        # Exporters write a zero where they know no value.
        fields = {f"{each}_limit": value for each in ("effort", "velocity") if (value := number(limit, each, 0.0)) > 0}
        fields |= {"viscous_friction": number(dynamics, "damping", 0.0), "friction": number(dynamics, "friction", 0.0)}
        if kind in ("revolute", "prismatic"):
            fields["limits"] = self._limits(number(limit, "lower", None), number(limit, "upper", None))
        elif kind != "continuous" and (number(limit, "lower", 0.0) or number(limit, "upper", 0.0)):
            self._values.report("joint/limit", f"a {kind} joint moves freely.", name)
        names = [name] if len(axes) == 1 else [f"{name}:{index}" for index in range(len(axes))]
        return [
            Joint(own, motion, body, frame, (along + turn) % 3, **fields)
            for own, (motion, turn) in zip(names, axes, strict=True)
        ]

    def _limits(self, lower: float | None, upper: float | None) -> tuple[float, float]:
        # With neither end stated, URDF's defaults would lock it. MuJoCo and Newton leave it free, as its author meant.
        if (lower, upper) in ((None, None), *_BULLETS_NO_LIMITS):
            return -math.inf, math.inf
        far = 0.0 if self._ends_default_to_zero else math.inf
        limits = -far if lower is None else lower, far if upper is None else upper
        if not limits[0] <= limits[1]:
            raise ConfigError(f"its lower limit, {limits[0]}, is above its upper, {limits[1]}.")
        return limits

    def _couple(self) -> None:
        values, indices = self._values, {joint.name: index for index, joint in enumerate(self.robot.joints)}
        for name, joint in self._joints.items():
            if (mimic := joint.find("mimic")) is None or self._type(joint) == "fixed":
                continue
            with _naming(joint):
                leader = values.text(mimic, "joint")
                line = values.number(mimic, "multiplier", 1.0), values.number(mimic, "offset", 0.0)
            if leader in indices and name in indices and leader != name:
                self.robot.joints[indices[name]].mimic = Mimic(indices[leader], *line)
            else:
                values.report("joint/mimic", f"{leader!r} is no other hinge or slider, so it moves by itself.", name)
