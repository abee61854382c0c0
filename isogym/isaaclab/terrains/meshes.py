"""What a project's own terrain functions build their meshes from. Lengths are in metres."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from isogym.scene.height_field_patches import height_field_mesh

Vec3 = tuple[float, float, float]


def convert_height_field_to_mesh(
    height_field: np.ndarray, horizontal_scale: float, vertical_scale: float, slope_threshold: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Points and triangles, from `[x, y]` heights in steps of `vertical_scale`."""
    return height_field_mesh(height_field * vertical_scale, horizontal_scale, slope_threshold)


def height_field_to_mesh(func: Callable[..., Any]) -> Callable[..., Any]:
    """Turns a function that gives the heights inside the border, and in 3.0 an origin, into one that gives a mesh."""

    @functools.wraps(func)
    def meshed(difficulty: float, cfg: Any) -> tuple[list[trimesh.Trimesh], np.ndarray]:
        pitch, size = cfg.horizontal_scale, cfg.size
        border = int(cfg.border_width / pitch) + 1
        inner = tuple((int(side / pitch) + 1 - 2 * border) * pitch for side in size)
        result = func(difficulty, cfg.replace(size=inner))
        heights = np.pad(np.asarray(result[0] if isinstance(result, tuple) else result).astype(np.int16), border)
        if isinstance(result, tuple):
            origin = np.add(result[1], [border * pitch, border * pitch, 0.0])
        else:
            middle = tuple(slice(max(int((side / 2 - 1) / pitch), 0), int((side / 2 + 1) / pitch)) for side in size)
            origin = np.array([size[0] / 2, size[1] / 2, heights[middle].max() * cfg.vertical_scale])
        mesh = convert_height_field_to_mesh(heights, pitch, cfg.vertical_scale, cfg.slope_threshold)
        return [trimesh.Trimesh(*mesh, process=False)], origin

    return meshed


def make_plane(size: tuple[float, float], height: float, center_zero: bool = True) -> trimesh.Trimesh:
    """A level rectangle, about the origin or else with its least corner there."""
    corners = (np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) - 0.5 * center_zero) * size
    return trimesh.Trimesh(np.c_[corners, [height] * 4], [[0, 1, 2], [0, 2, 3]])


def make_border(
    size: tuple[float, float], inner_size: tuple[float, float], height: float, position: Vec3
) -> list[trimesh.Trimesh]:
    """Four boxes about `position`, which leave a hole of `inner_size`."""
    x, y = np.subtract(size, inner_size) / 2
    boxes = [((size[0], y, height), (0, side * (size[1] - y) / 2, 0)) for side in (1, -1)]
    boxes += [((x, inner_size[1], height), (side * (size[0] - x) / 2, 0, 0)) for side in (-1, 1)]
    return [trimesh.creation.box(sides).apply_translation(np.add(position, place)) for sides, place in boxes]


def _at_random(center: Vec3, max_yx_angle: float, degrees: bool) -> np.ndarray:
    """A pose with any heading, whose tilt is a share of a random one."""
    tilt, pose = max_yx_angle / (180 if degrees else 1), trimesh.transformations.translation_matrix(center)
    pose[:3, :3] = Rotation.from_euler("zyx", Rotation.random().as_euler("zyx") * [1, tilt, tilt]).as_matrix()
    return pose


def make_box(
    length: float, width: float, height: float, center: Vec3, max_yx_angle: float = 0, degrees: bool = True
) -> trimesh.Trimesh:
    """A box, turned at random."""
    return trimesh.creation.box((length, width, height), _at_random(center, max_yx_angle, degrees))


def _prism(kind: Callable[..., trimesh.Trimesh]) -> Callable[..., trimesh.Trimesh]:
    def make(radius: float, height: float, center: Vec3, max_yx_angle: float = 0, degrees: bool = True) -> Any:
        """Of four or five sides, turned at random."""
        pose = _at_random(center, max_yx_angle, degrees)
        return kind(radius, height, sections=np.random.randint(4, 6), transform=pose)

    make.__name__ = make.__qualname__ = f"make_{kind.__name__}"
    return make


make_cylinder, make_cone = _prism(trimesh.creation.cylinder), _prism(trimesh.creation.cone)

__all__ = [name for name in dir() if name.startswith("make_") or name.endswith("_to_mesh")]
