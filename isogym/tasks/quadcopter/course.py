"""A circuit of square gates: how it is drawn, and how near a point is to a gate's frame."""

import itertools
from typing import Any

import numpy as np
import warp as wp
from pxr import Sdf, Usd, UsdGeom

from isogym.configs import configclass
from isogym.configs.checks import require_positive, require_vector
from isogym.errors import ConfigError
from isogym.model import pose_matrix
from isogym.sim.arrays import table
from isogym.usd import PreviewSurfaceCfg, SpawnerCfg
from isogym.usd.authoring import define_primitive

FIGURE_OF_EIGHT = [
    (1.35, 1.15, 1.2, 0.6),
    (3.25, 1.15, 1.7, -1.0),
    (3.25, -1.15, 1.7, -2.1),
    (1.35, -1.15, 1.0, 2.5),
    (-1.35, 1.15, 1.5, 2.5),
    (-3.25, 1.15, 0.9, -2.1),
    (-3.25, -1.15, 0.9, -1.0),
    (-1.35, -1.15, 1.6, 0.6),
]
"""A lap is 19 m long, from centre to centre."""
_BARS = {"left": (1, 1), "right": (1, -1), "top": (2, 1), "bottom": (2, -1)}
"""The axis of a gate along which each lies off its centre, and to which side."""


@configclass
class CourseCfg(SpawnerCfg):
    """The gates are only drawn: they have no colliders, as a touch ends the lap."""

    gates: list[tuple[float, float, float, float]] = FIGURE_OF_EIGHT
    """In order, each one's centre in the env's frame, m, and the heading in which it is flown through, rad."""
    opening: float = 0.4
    """The inner side of each, m."""
    bar: float = 0.05
    """The thickness of its frame, m."""
    visual_material: PreviewSurfaceCfg = PreviewSurfaceCfg((0.95, 0.45, 0.1))

    def check(self) -> None:
        require_positive(opening=self.opening, bar=self.bar)
        if not hasattr(self.gates, "__len__") or len(self.gates) < 2:
            raise ConfigError(f"gates must list two or more, as (x, y, z, heading), got {self.gates!r}.")
        for index, gate in enumerate(self.gates):
            require_vector(4, **{f"gates[{index}]": () if gate is None else gate})
        for index, (x, y, _, heading) in enumerate(self.gates):
            if np.subtract(self.gates[index - 1][:2], (x, y)) @ (np.cos(heading), np.sin(heading)) >= 0:
                raise ConfigError(
                    f"gates[{index}] must face away from the gate before it, which now lies past its plane. Its "
                    f"heading of {heading} is in radians, from X toward Y."
                )

    def poses(self) -> np.ndarray:
        """`[gates, 7]`: a position and an xyzw quaternion. A gate is flown through along its X."""
        return np.array([(x, y, z, 0, 0, np.sin(heading / 2), np.cos(heading / 2)) for x, y, z, heading in self.gates])

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        root, half, middle = UsdGeom.Xform.Define(stage, path).GetPrim(), self.bar / 2, (self.opening + self.bar) / 2
        for (index, pose), (name, (axis, side)) in itertools.product(enumerate(self.poses()), _BARS.items()):
            size = np.full(3, half)
            size[3 - axis] += middle
            place = pose_matrix(pose[:3], pose[3:]) @ pose_matrix(np.eye(3)[axis] * side * middle, (0, 0, 0, 1))
            define_primitive(stage.DefinePrim(path.AppendChild(f"gate_{index}_{name}")), "box", size, place)
        self.visual_material.apply(root)
        return root


@wp.struct
class Course:
    gates: wp.array[wp.transform]
    half_opening: float
    bar: float


def course_of(env: Any, name: str) -> Course:
    """Of the scene's entity `name`, which is a bare `CourseCfg`."""
    cfg, course = env.scene.cfg.all_entities().get(name), Course()
    if not isinstance(cfg, CourseCfg):
        raise ConfigError(f"course_name must name an entity that is a CourseCfg, and {name!r} is none.")
    course.gates = table(cfg.poses(), wp.transform, env.device)
    course.half_opening, course.bar = cfg.opening / 2, float(cfg.bar)
    return course


@wp.func(inline=True)
def off_centre(point: wp.vec3) -> float:
    """Half the side of the square about a gate's axis on which it lies. Points are in a gate's frame, as below."""
    return wp.max(wp.abs(point[1]), wp.abs(point[2]))


@wp.func(inline=True)
def distance_to_frame(point: wp.vec3, course: Course) -> float:
    outer = course.half_opening + course.bar
    outside = wp.max(wp.abs(point) - wp.vec3(0.5 * course.bar, outer, outer), wp.vec3())
    return wp.sqrt(wp.length_sq(outside) + wp.pow(wp.max(course.half_opening - off_centre(point), 0.0), 2.0))
