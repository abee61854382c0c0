"""Rays against shapes, each in its own frame, and against the ground.

A direction has unit length. A hit is the outward normal and then the distance, which is inf for a miss. Only the
outside of a surface is hit, so a ray that starts inside a shape leaves it unseen.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import warp as wp

from isogym.sim.arrays import table
from isogym.sim.ground import GroundField, cast_ray, cell_at, cell_start, surface_in, surface_normal
from isogym.usd.visuals import Visual

_MOST_BACK_FACES = 8
_STEP_PAST = 1e-4
KINDS = ("sphere", "capsule", "cylinder", "box", "mesh")
_SPHERE, _CAPSULE, _CYLINDER, _BOX, MESH = range(len(KINDS))


@wp.struct
class RayShapes:
    kind: wp.array[int]
    size: wp.array[wp.vec3]
    """For a mesh, the first number says whether it has two sides."""
    mesh: wp.array[wp.uint64]


def ray_shapes(visuals: Sequence[Visual], device: str) -> tuple[Any, list[Any]]:
    """With the meshes, which must outlive them."""
    shapes = RayShapes()
    meshes = [
        wp.Mesh(table(each.points, wp.vec3, device), table(each.triangles, int, device))
        if each.kind == "mesh"
        else None
        for each in visuals
    ]
    shapes.kind = table([KINDS.index(each.kind) for each in visuals], int, device)
    shapes.size = table([np.resize(each.size or each.is_two_sided, 3) for each in visuals], wp.vec3, device)
    shapes.mesh = wp.array([each.id if each else 0 for each in meshes], wp.uint64, device=device)
    return shapes, meshes


@wp.func(inline=True)
def _hit(normal: wp.vec3, distance: float) -> wp.vec4:
    return wp.vec4(normal[0], normal[1], normal[2], wp.where(distance >= 0.0, distance, wp.inf))


@wp.func(inline=True)
def miss() -> wp.vec4:
    return wp.vec4(0.0, 0.0, 1.0, wp.inf)


@wp.func(inline=True)
def _span_in_ball(start: wp.vec3, direction: wp.vec3, radius: float) -> wp.vec2:
    """The direction may have any length. An empty span ends before it begins."""
    square = wp.max(wp.length_sq(direction), 1e-18)
    nearest = -wp.dot(start, direction) / square
    room = radius * radius - wp.length_sq(start + direction * nearest)
    half = wp.sqrt(wp.max(room, 0.0) / square)
    return wp.where(room >= 0.0, wp.vec2(nearest - half, nearest + half), wp.vec2(wp.inf, -wp.inf))


@wp.func(inline=True)
def _span_in_slab(start: float, direction: float, half_width: float) -> wp.vec2:
    rate = wp.max(wp.abs(direction), 1e-12)
    middle = -start * wp.sign(direction)
    return wp.vec2(middle - half_width, middle + half_width) / rate


@wp.func(inline=True)
def _across(vector: wp.vec3) -> wp.vec3:
    return wp.vec3(vector[0], vector[1], 0.0)


@wp.func(inline=True)
def hit_sphere(start: wp.vec3, direction: wp.vec3, radius: float) -> wp.vec4:
    distance = _span_in_ball(start, direction, radius)[0]
    if distance == wp.inf:
        return miss()
    return _hit((start + direction * distance) / radius, distance)


@wp.func(inline=True)
def hit_cylinder(start: wp.vec3, direction: wp.vec3, radius: float, half_length: float) -> wp.vec4:
    side = _span_in_ball(_across(start), _across(direction), radius)
    ends = _span_in_slab(start[2], direction[2], half_length)
    if wp.max(side[0], ends[0]) > wp.min(side[1], ends[1]):
        return miss()
    if ends[0] > side[0]:
        return _hit(wp.vec3(0.0, 0.0, -wp.sign(direction[2])), ends[0])
    return _hit(_across(start + direction * side[0]) / radius, side[0])


@wp.func(inline=True)
def hit_capsule(start: wp.vec3, direction: wp.vec3, radius: float, half_length: float) -> wp.vec4:
    side = _span_in_ball(_across(start), _across(direction), radius)
    if side[0] == wp.inf:
        return miss()
    point = start + direction * side[0]
    if wp.abs(point[2]) <= half_length:
        return _hit(_across(point) / radius, side[0])
    return hit_sphere(start - wp.vec3(0.0, 0.0, wp.sign(point[2]) * half_length), direction, radius)


@wp.func(inline=True)
def hit_box(start: wp.vec3, direction: wp.vec3, half_extents: wp.vec3) -> wp.vec4:
    entries, exits = wp.vec3(), wp.vec3()
    for axis in range(3):
        span = _span_in_slab(start[axis], direction[axis], half_extents[axis])
        entries[axis] = span[0]
        exits[axis] = span[1]
    distance, normal = wp.max(entries), wp.vec3()
    if distance > wp.min(exits):
        return miss()
    for axis in range(3):
        normal[axis] = wp.where(entries[axis] == distance, -wp.sign(direction[axis]), 0.0)
    return _hit(normal, distance)


@wp.func(inline=True)
def hit_mesh(start: wp.vec3, direction: wp.vec3, mesh: wp.uint64, is_two_sided: bool, reach: float) -> wp.vec4:
    passed = float(0.0)
    for _ in range(_MOST_BACK_FACES):
        query = wp.mesh_query_ray(mesh, start + direction * passed, direction, reach - passed)
        if not query.result:
            break
        if query.sign > 0.0 or is_two_sided:
            return _hit(query.normal * wp.sign(query.sign), passed + query.t)
        passed += query.t + _STEP_PAST
    return miss()


@wp.func(inline=True)
def hit_primitive(kind: int, size: wp.vec3, start: wp.vec3, direction: wp.vec3) -> wp.vec4:
    """`kind` is an index of `KINDS`, and no mesh."""
    if kind == _SPHERE:
        return hit_sphere(start, direction, size[0])
    if kind == _CAPSULE:
        return hit_capsule(start, direction, size[0], size[1])
    if kind == _CYLINDER:
        return hit_cylinder(start, direction, size[0], size[1])
    return hit_box(start, direction, size)


@wp.func(inline=True)
def hit_shape(shapes: RayShapes, index: int, scale: float, start: wp.vec3, direction: wp.vec3, reach: float) -> wp.vec4:
    """One of `shapes`, grown by `scale`. A mesh is searched only as far as `reach`."""
    size = shapes.size[index] * scale
    if shapes.kind[index] != MESH:
        return hit_primitive(shapes.kind[index], size, start, direction)
    hit = hit_mesh(start / scale, direction, shapes.mesh[index], size[0] > 0.0, reach / scale)
    return wp.vec4(hit[0], hit[1], hit[2], hit[3] * scale)


@wp.func(inline=True)
def hit_ground(start: wp.vec3, direction: wp.vec3, ground: GroundField, reach: float) -> wp.vec4:
    distance = cast_ray(ground, start, direction, reach)
    if not 0.0 < distance < wp.inf:
        return miss()
    inside = start + direction * (distance + _STEP_PAST)
    cell = cell_at(ground, inside[0], inside[1])
    surface = surface_in(ground, cell, inside[0], inside[1])
    if surface[2] - inside[2] < 10.0 * _STEP_PAST:
        return _hit(surface_normal(surface), distance)
    # It went in through a vertical face: the one that it crossed last.
    within = wp.vec2(inside[0], inside[1]) - cell_start(ground, cell)
    for axis in range(2):
        within[axis] = wp.where(direction[axis] > 0.0, within[axis], ground.cell_size - within[axis])
    if within[0] * wp.abs(direction[1]) < within[1] * wp.abs(direction[0]):
        return _hit(wp.vec3(-wp.sign(direction[0]), 0.0, 0.0), distance)
    return _hit(wp.vec3(0.0, -wp.sign(direction[1]), 0.0), distance)
