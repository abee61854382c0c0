"""Markers in a video's frame. They cast no shadow, and the nearest one is blended over what lies behind it."""

# mypy does not know that a Warp struct takes its fields as arguments.
# mypy: disable-error-code="call-arg"

import numpy as np
import warp as wp

from isogym.math.device import xyz
from isogym.rendering.markers import KINDS, Marks
from isogym.rendering.renderer import View
from isogym.rendering.tracer.culling import lowest_bit
from isogym.sim.arrays import uploaded
from isogym.sim.rays import hit_box, hit_cylinder, hit_sphere, miss

_SPHERE, _BOX, _CYLINDER = map(KINDS.index, ("sphere", "box", "cylinder"))


@wp.struct
class FrameMarks:
    """A `Marks` on the device."""

    kind: wp.array[int]
    pose: wp.array[wp.transform]
    size: wp.array[wp.vec3]
    color: wp.array[wp.vec4]
    bits: wp.array2d[wp.uint32]
    """`[line, word]`: the marks that each column, and then each row, may show. `culling` has the idea."""


def frame_marks(marks: Marks, view: View, camera: np.ndarray, device: str) -> FrameMarks:
    """`camera` is the view's pose, as a matrix."""
    own = FrameMarks()
    if len(marks.kinds):
        own.kind, own.pose = uploaded(marks.kinds, int, device), uploaded(marks.poses, wp.transform, device)
        own.size, own.color = uploaded(marks.sizes, wp.vec3, device), uploaded(marks.colors, wp.vec4, device)
        centres = (marks.poses[:, :3] - camera[:3, 3]) @ camera[:3, :3] * (1, -1, -1)
        radii = np.linalg.norm(marks.sizes, axis=1)
        crossed = [
            _lines_through(centres[:, axis], centres[:, 2], radii, view.focal_length[axis], count)
            for axis, count in enumerate((view.width, view.height))
        ]
        padded = np.pad(np.concatenate(crossed), ((0, 0), (0, -len(radii) % 32)))
        own.bits = uploaded(np.packbits(padded, axis=1, bitorder="little").view(np.uint32), wp.uint32, device)
    return own


def _lines_through(aside: np.ndarray, depth: np.ndarray, radii: np.ndarray, focal: float, count: int) -> np.ndarray:
    """`[line, ball]`: whether a ball reaches between the two planes that bound a line of pixels."""
    slopes = (np.arange(count + 1)[:, None] - count / 2) / focal
    beyond = (aside - slopes * depth) / np.hypot(1, slopes)
    return (beyond[:-1] > -radii) & (beyond[1:] < radii) & (depth > -radii)


@wp.func(inline=True)
def _hit_cone(start: wp.vec3, direction: wp.vec3) -> wp.vec4:
    """Its tip is at z = 1, and its base of radius 1 at z = -1. The normal has any length."""
    nearest = miss()
    if start[2] < -1.0 and direction[2] > 0.0:
        distance = (-1.0 - start[2]) / direction[2]
        if wp.length_sq(start + direction * distance) <= 2.0:
            return wp.vec4(0.0, 0.0, -1.0, distance)
    skipped = -wp.dot(start, direction) / wp.length_sq(direction)  # from up close, the roots keep their precision
    near, squeeze = start + direction * skipped - wp.vec3(0.0, 0.0, 1.0), wp.vec3(1.0, 1.0, -0.25)
    a, b = wp.dot(direction, wp.cw_mul(direction, squeeze)), wp.dot(near, wp.cw_mul(direction, squeeze))
    room = b * b - a * wp.dot(near, wp.cw_mul(near, squeeze))
    step = -(b + wp.sqrt(wp.max(room, 0.0))) / a
    point = near + direction * step
    if room >= 0.0 and skipped + step >= 0.0 and -2.0 <= point[2] <= 0.0:
        nearest = wp.vec4(point[0], point[1], -0.25 * point[2], skipped + step)
    return nearest


@wp.struct
class MarkHit:
    color: wp.vec4
    """Its alpha is 0 for a miss."""
    normal: wp.vec3


@wp.func(inline=True)
def nearest_mark(marks: FrameMarks, lines: wp.vec2i, start: wp.vec3, direction: wp.vec3, reach: float) -> MarkHit:
    """For a ray within the pixel at which two lines cross."""
    nearest, distance = MarkHit(), reach + 0.0
    for word in range(marks.bits.shape[1]):
        bits = marks.bits[lines[0], word] & marks.bits[lines[1], word]
        while bits != wp.uint32(0):
            index = 32 * word + lowest_bit(bits)
            bits = bits & (bits - wp.uint32(1))
            pose, size, kind, hit = marks.pose[index], marks.size[index], marks.kind[index], miss()
            own_start = wp.cw_div(wp.quat_rotate_inv(pose.q, start - pose.p), size)
            own_direction = wp.cw_div(wp.quat_rotate_inv(pose.q, direction), size)  # so distances stay in metres
            if kind == _SPHERE:
                hit = hit_sphere(own_start, own_direction, 1.0)
            elif kind == _BOX:
                hit = hit_box(own_start, own_direction, wp.vec3(1.0))
            elif kind == _CYLINDER:
                hit = hit_cylinder(own_start, own_direction, 1.0, 1.0)
            else:
                hit = _hit_cone(own_start, own_direction)
            if hit[3] < distance:
                distance = hit[3]
                nearest = MarkHit(marks.color[index], wp.quat_rotate(pose.q, wp.normalize(wp.cw_div(xyz(hit), size))))
    return nearest
