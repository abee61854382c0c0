"""From URDF, as yourdfpy reads it."""

import contextlib
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from yourdfpy import URDF

from isogym.errors import ConfigError, IsogymError, UnsupportedError
from isogym.model import Body, Joint, Mimic, axis_frame, moved
from isogym.usd.authoring import ROUNDING
from isogym.usd.importers.description import Description, Geometry
from isogym.usd.importers.meshes import MeshReader
from isogym.usd.limits import MAX_BODIES, MAX_COLLIDERS, require_at_most

logger = logging.getLogger("isogym")

_AXES: dict[str, list[tuple[Any, int]]] = {
    "fixed": [],
    "revolute": [("revolute", 0)],
    "continuous": [("revolute", 0)],
    "prismatic": [("prismatic", 0)],
    "planar": [("prismatic", 1), ("prismatic", 2), ("revolute", 0)],
    "spherical": [("ball", 0), ("ball", 1), ("ball", 2)],
}
"""Each type's joints, with their axes counted on from the file's."""


@contextlib.contextmanager
def _naming(kind: str, name: object) -> Iterator[None]:
    try:
        yield
    except IsogymError as error:
        raise type(error)(f"{kind} {name!r}: {error}") from None
    except KeyError as error:
        raise ConfigError(f"{kind} {name!r}: the attribute {error} is missing.") from None
    except (ValueError, TypeError, IndexError) as error:
        raise ConfigError(f"{kind} {name!r}: a value or an element is wrong or missing: {error}.") from None


def read_urdf(root: Element, file: Path, packages: Mapping[str, str | Path]) -> Description:
    """The base is fixed if the root link is called "world"."""
    if any("xacro" in each.tag or any("${" in text for text in each.attrib.values()) for each in root.iter()):
        raise UnsupportedError("it holds xacro macros. Expand them first: xacro FILE > robot.urdf")
    if root.find("link") is None:
        raise ConfigError("it has no <link>.")
    require_at_most(len(root.findall("link")), MAX_BODIES, "links")
    require_at_most(len(root.findall("link/collision")), MAX_COLLIDERS, "colliders")
    return _Reader(root, MeshReader(file.parent, packages)).robot


def _parse(element: Element) -> Any:
    """By itself, yourdfpy would name no element in its errors, and would take a missing moment for 1."""
    with _naming(element.tag, element.get("name")):
        if element.tag == "link":
            for inertia in element.iterfind("inertial/inertia"):
                [inertia.attrib[name] for name in ("ixx", "iyy", "izz")]
            for visual in element.findall("visual"):
                if visual.find("geometry/*") is None:
                    element.remove(visual)
            return URDF._parse_link(element)
        if element.find("parent") is None or element.find("child") is None:
            raise ConfigError("it needs a <parent> and a <child>.")
        for limit in element.iterfind("limit"):
            [float(text) for text in limit.attrib.values()]
        return URDF._parse_joint(element)


class _Reader:
    def __init__(self, root: Element, meshes: MeshReader) -> None:
        links, joints = ([_parse(each) for each in root.findall(tag)] for tag in ("link", "joint"))
        for kind, named in (("link", links), ("joint", joints)):
            if twice := [name for name, count in Counter(each.name for each in named).items() if count > 1]:
                raise ConfigError(f"{kind} {twice[0]!r} is there twice.")
        self._meshes, self._missing, self._links = meshes, list[str](), {link.name: link for link in links}
        self._colors = {
            each.get("name"): color.get("rgba") for each in root.iter("material") for color in each.iter("color")
        }
        self._children: dict[str, list[Any]] = defaultdict(list)
        base = self._connect(joints)
        is_fixed = base == "world"
        if [joint.type for joint in self._children[base]] == ["floating"]:
            base, is_fixed = self._children[base][0].child, False
        self.robot = Description(is_fixed)
        self._add_link(base, -1, None)
        self._couple(joints)
        marked = {each.get("name") for each in root.findall("joint") if each.get("dont_collapse") in ("true", "1")}
        self.robot.uncollapsed = {joint.child for joint in joints if joint.name in marked}
        if self._missing:
            logger.warning("%d visual(s) are left out. The first: %s", len(self._missing), self._missing[0])

    def _connect(self, joints: list[Any]) -> str:
        """Returns the root link."""
        parents: dict[str, str] = {}
        for joint in joints:
            with _naming("joint", joint.name):
                if unknown := {joint.parent, joint.child} - self._links.keys():
                    raise ConfigError(f"there is no link {unknown.pop()!r}.")
                if parents.setdefault(joint.child, joint.name) != joint.name:
                    raise UnsupportedError(
                        f"it gives {joint.child!r} a second parent. No backend simulates closed loops."
                    )
            self._children[joint.parent].append(joint)
        roots, reached = [name for name in self._links if name not in parents], 0
        if len(roots) != 1:
            raise ConfigError(f"it needs one root link, and has {len(roots)}: {', '.join(roots)}.")
        waiting = [*roots]
        while waiting:
            reached += 1
            waiting += [joint.child for joint in self._children[waiting.pop()]]
        if reached < len(self._links):
            raise UnsupportedError("some of its joints form a closed loop, which no backend simulates.")
        return roots[0]

    def _add_link(self, name: str, parent: int, joint: Any) -> None:
        link, index = self._links[name], len(self.robot.bodies)
        with _naming("link", name):
            inertial = link.inertial
            mass, tensor = (inertial.mass or 0.0, inertial.inertia) if inertial else (0.0, None)
            solid = moved((mass, np.zeros(3), np.zeros((3, 3)) if tensor is None else tensor), _origin(inertial))
            if not np.isfinite([mass, *solid[2].flat]).all() or min(mass, *np.linalg.eigvalsh(solid[2])) <= -ROUNDING:
                raise ConfigError("its mass and principal inertias must be finite and not negative.")
            self.robot.geometries += [self._geometry(each, index, True) for each in link.collisions]
        for visual in link.visuals:
            try:
                self.robot.geometries.append(self._geometry(visual, index, False))
            except IsogymError as error:
                self._missing.append(f"link {name!r}: {error}")
        with _naming("joint", joint and joint.name):
            self.robot.bodies.append(Body(name, "", parent, _origin(joint), np.eye(4), *solid))
            self.robot.joints += _joints(joint, index) if joint else []
        for child in self._children[name]:
            self._add_link(child.child, index, child)

    def _geometry(self, part: Any, body: int, collides: bool) -> Geometry:
        form, result = (
            part.geometry,
            Geometry(part.name or ("collision" if collides else "visual"), body, _origin(part), "mesh"),
        )
        result.collides = collides
        if form.mesh:
            mesh, scale = (
                self._meshes.read(form.mesh.filename or ""),
                np.broadcast_to(1.0 if form.mesh.scale is None else form.mesh.scale, 3),
            )
            result.points, result.triangles = mesh.vertices * scale, mesh.faces[:, :: -1 if scale.prod() < 0 else 1]
        elif form.box:
            result.kind, result.size = "box", form.box.size.reshape(3) / 2
        elif form.cylinder:
            result.kind, result.size = "cylinder", (form.cylinder.radius, form.cylinder.length / 2)
        else:
            result.kind, result.size = "sphere", (form.sphere.radius,)
        if not all(0 < each < math.inf for each in result.size):
            raise ConfigError(f"the size of its {result.kind} must be positive.")
        if material := getattr(part, "material", None):
            named = self._colors.get(material.name)
            result.color = material.color.rgba if material.color else named and np.array(named.split(), dtype=float)
        return result

    def _couple(self, joints: list[Any]) -> None:
        indices = {joint.name: index for index, joint in enumerate(self.robot.joints)}
        for joint in joints:
            if (mimic := joint.mimic) and joint.type != "fixed":
                with _naming("joint", joint.name):
                    if mimic.joint not in indices or joint.name not in indices:
                        raise ConfigError(f"it and {mimic.joint!r}, which it mimics, must be hinges or sliders.")
                    coupling = Mimic(indices[mimic.joint], float(mimic.multiplier), float(mimic.offset))
                self.robot.joints[indices[joint.name]].mimic = coupling


def _origin(element: Any) -> np.ndarray:
    pose = np.eye(4) if element is None or element.origin is None else element.origin
    if not np.isfinite(pose).all():
        raise ConfigError("its origin must be finite.")
    return pose


def _joints(joint: Any, body: int) -> list[Joint]:
    if joint.type not in _AXES:
        raise UnsupportedError(f"the type {joint.type!r} cannot be loaded here. Valid choices: {', '.join(_AXES)}.")
    if not (axes := _AXES[joint.type]):
        return []
    if not 0 < np.linalg.norm(joint.axis.reshape(3)) < math.inf:
        raise ConfigError("its axis must have a length.")
    frame, along = (np.eye(4), 0) if joint.type == "spherical" else axis_frame(joint.axis)
    values: dict[str, Any] = {}
    if limit := joint.limit:  # exporters write a zero where they know no value
        values = {f"{name}_limit": value for name in ("effort", "velocity") if (value := getattr(limit, name) or 0) > 0}
    if joint.type in ("revolute", "prismatic"):
        if not limit:
            raise ConfigError(f"a {joint.type} joint needs a <limit>. A hinge without one has the type 'continuous'.")
        # With neither end stated, URDF's defaults would lock it. MuJoCo and Newton leave it free, as its author meant.
        is_free = limit.lower is None and limit.upper is None
        values["limits"] = (-np.inf, np.inf) if is_free else (limit.lower or 0.0, limit.upper or 0.0)
        if not values["limits"][0] <= values["limits"][1]:
            raise ConfigError(f"its lower limit, {limit.lower}, is above its upper, {limit.upper}.")
    if dynamics := joint.dynamics:
        values |= {"viscous_friction": float(dynamics.damping or 0), "friction": float(dynamics.friction or 0)}
    names = [joint.name] if len(axes) == 1 else [f"{joint.name}:{index}" for index in range(len(axes))]
    return [
        Joint(name, kind, body, frame, (along + turn) % 3, **values)
        for name, (kind, turn) in zip(names, axes, strict=True)
    ]
