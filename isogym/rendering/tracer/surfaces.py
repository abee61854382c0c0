"""The colour and the normal of a surface where a ray hits it."""

from collections.abc import Callable

import numpy as np
import warp as wp

from isogym.math.device import xyz
from isogym.rendering.cfg import RendererCfg
from isogym.rendering.tracer.atlas import Atlas, filtered, make_atlas
from isogym.rendering.tracer.scenery import Hit, Scenery
from isogym.rendering.tracer.soft import patch_triangle
from isogym.rendering.tracer.solids import Solids
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import records, table, uploaded
from isogym.usd.looks.textures import Look, Projection, Texture
from isogym.usd.visuals import Visual

_MAPPINGS = ("uvs", "planar", "cube", "strip")
_BY_UVS, _PLANAR, _CUBE, _STRIP = range(len(_MAPPINGS))
_TILE, _TILE_CONTRAST = 0.5, 0.07
_LEAST_SLANT = 0.01
"""The cosine at which a footprint stops growing, as a ray grazes a surface."""


@wp.struct
class Material:
    """A visual's own texture."""

    image: int
    """In the atlas, or -1."""
    nominal: wp.vec3
    """Its own colour, which a bank's image replaces. An env that has another one tints the image with that."""
    blur: float
    """0 for a palette, whose neighbouring texels belong to other triangles and must not be averaged. Else 1."""
    mapping: int
    matrix: wp.mat33
    """With `shift`, a `Projection`'s matrix, for points in the solid's frame."""
    shift: wp.vec3
    repeat: wp.vec2


@wp.struct
class Surfaces:
    """What a renderer does not draw is left empty."""

    colors: wp.array2d[wp.vec3]
    """`[env, visual]`."""
    texture_means: wp.array[wp.vec3]
    opacities: wp.array[float]
    """Of each visual and of the ground, if any visual is translucent."""
    materials: wp.array[Material]
    uvs: wp.array2d[wp.vec2]
    """`[triangle, corner]`."""
    normals: wp.array2d[wp.vec3]
    atlas: Atlas
    """The banks' images, and then the scene's own."""
    bank_size: int
    bank_image: wp.array2d[int]
    placement: wp.array2d[wp.vec4]


def make_surfaces(sim: SimulationContext, cfg: RendererCfg, solids: Solids, colors: ProxyArray) -> Surfaces:
    """Of the context's visuals and ground, with its banks as they are now."""
    context, surfaces = sim.render_context, Surfaces()
    surfaces.colors, looks = colors.warp, context.colors.looks
    if any(each.texture for each in looks):
        surfaces.texture_means = table(context.colors.texture_means(), wp.vec3, sim.device)
    if cfg.textures and any(each.opacity < 1 for each in context.visuals):
        surfaces.opacities = table([*(each.opacity for each in context.visuals), 1.0], float, sim.device)
    bank = context.own_textures.images if context.own_textures else []
    own = list(dict.fromkeys(each.texture for each in looks if each.texture and cfg.textures))
    if bank or own:
        numbers: dict[Texture | None, int] = {texture: number for number, texture in enumerate(own, len(bank))}
        rows = [
            (numbers.get(look.texture, -1), look.color, not (look.texture and look.texture.is_palette), *_mapping(look))
            for look in looks
        ]
        surfaces.materials = records(Material, rows, sim.device)
        surfaces.atlas = make_atlas([*bank, *(each.pixels for each in own)], sim.device)
    if bank:
        textures, surfaces.bank_size = context.textures, len(bank)
        surfaces.bank_image, surfaces.placement = textures.image.warp, textures.placement.warp
    if own and any(each.uvs is not None for each in context.visuals):
        uvs = _at_corners(context.visuals, solids.sources, 2, lambda each: each.uvs)
        surfaces.uvs = uploaded(uvs, wp.vec2, sim.device)
    if cfg.smooth_normals and solids.first_soft:
        rigid = solids.sources[: solids.first_soft]
        normals = _at_corners(context.visuals, rigid, 3, lambda each: each.normals @ each.pose[:3, :3].T)
        surfaces.normals = uploaded(normals, wp.vec3, sim.device)
    return surfaces


def _mapping(look: Visual | Look) -> tuple[object, ...]:
    projection = look.projection or Projection("planar", np.zeros((3, 4)))
    is_joined = isinstance(look, Visual) and look.kind == "mesh"
    matrix = projection.matrix @ np.linalg.inv(look.pose) if is_joined else projection.matrix  # type: ignore[union-attr]
    kind = "uvs" if isinstance(look, Visual) and look.uvs is not None else projection.kind
    return _MAPPINGS.index(kind), matrix[:, :3], matrix[:, 3], projection.repeat


def _at_corners(
    visuals: list[Visual], sources: np.ndarray, width: int, read: Callable[[Visual], np.ndarray | None]
) -> np.ndarray:
    """`[T, 3, width]`, in the order of the scenery's triangles."""
    values = np.zeros((len(sources), 3, width), np.float32)
    order = np.argsort(sources[:, 0], kind="stable")
    indices, firsts = np.unique(sources[order, 0], return_index=True)
    for index, rows in zip(indices, np.split(order, firsts[1:]), strict=True):
        if (stated := read(visuals[index])) is not None:
            values[rows] = stated[sources[rows, 1]]
    return values


@wp.func(inline=True)
def plain_color(env: int, scenery: Scenery, surfaces: Surfaces, hit: Hit, point: wp.vec3) -> wp.vec3:
    """The ground is chequered, so that motion shows."""
    color, is_dark = surfaces.colors[env, hit.visual] * 1.0, int(0)
    if surfaces.texture_means.shape[0] > 0:
        color = wp.cw_mul(color, surfaces.texture_means[hit.visual])
    if hit.visual == scenery.ground_visual:
        square = (point + hit.normal * 1e-3) * (1.0 / _TILE)  # a stair's face may lie right between two squares
        is_dark = (int(wp.floor(square[0] + 0.01)) + int(wp.floor(square[1] + 0.01))) & 1
    return color * (1.0 - _TILE_CONTRAST * float(is_dark))


@wp.func(inline=True)
def footprint(ray: wp.vec3, across: wp.vec3, down: wp.vec3, start: wp.vec3, depth: float, hit: Hit) -> wp.mat33:
    """As rows: the point `start + depth * ray`, and the steps to where two nearby rays meet its tangent plane."""
    rate = 1.0 / wp.min(wp.dot(ray, hit.normal), -_LEAST_SLANT)
    first, second = across - ray * (wp.dot(across, hit.normal) * rate), down - ray * (wp.dot(down, hit.normal) * rate)
    return wp.matrix_from_rows(start + ray * depth, first * depth, second * depth)


@wp.func(inline=True)
def _triangle(scenery: Scenery, index: int) -> wp.mat33:
    rows = scenery.triangles
    return wp.matrix_from_rows(xyz(rows[3 * index]), xyz(rows[3 * index + 1]), xyz(rows[3 * index + 2]))


@wp.func(inline=True)
def _barycentric(triangle: wp.mat33, spot: wp.mat33) -> wp.mat33:
    """A footprint's rows as weights of a triangle's rows, which are a corner and two edges."""
    normal = wp.cross(triangle[1], triangle[2])
    normal *= 1.0 / wp.length_sq(normal)
    duals = wp.matrix_from_cols(wp.vec3(), wp.cross(triangle[2], normal), wp.cross(normal, triangle[1]))
    weights = wp.matrix_from_rows(spot[0] - triangle[0], spot[1], spot[2]) * duals
    weights[0, 0] = 1.0
    return weights


@wp.func(inline=True)
def own_footprint(env: int, scenery: Scenery, hit: Hit, spot: wp.mat33) -> wp.mat33:
    """The same in the solid's frame, or on a deformable at rest."""
    if hit.solid >= 0:
        pose = scenery.pose[env, hit.solid]
        moved = wp.matrix_from_rows(spot[0] - pose.p, spot[1], spot[2])
        return moved * wp.quat_to_matrix(pose.q) * (1.0 / scenery.scale[env, hit.solid])
    if hit.triangle >= 0:
        present = patch_triangle(env, scenery.patches, hit.triangle - scenery.first_soft_triangle)
        return _barycentric(present, spot) * _triangle(scenery, hit.triangle)
    return spot


@wp.func(inline=True)
def shading_normal(env: int, scenery: Scenery, surfaces: Surfaces, hit: Hit, own: wp.mat33) -> wp.vec3:
    """In the env's frame, on the side that the ray met. `own` is the hit's `own_footprint`."""
    if hit.triangle < 0 or hit.triangle >= surfaces.normals.shape[0]:
        return hit.normal
    weights, normal = _barycentric(_triangle(scenery, hit.triangle), own)[0], wp.vec3()
    weights[0] = 1.0 - weights[1] - weights[2]
    for corner in range(3):
        normal += surfaces.normals[hit.triangle, corner] * weights[corner]
    normal = wp.quat_rotate(scenery.pose[env, hit.solid].q, wp.normalize(normal))
    if wp.length_sq(normal) > 0.5:  # a file may state zeros
        return normal * wp.sign(wp.dot(normal, hit.normal))
    return hit.normal


@wp.func(inline=True)
def _side(toward: wp.vec3) -> int:
    """The side of a cube that a vector points at, as `CUBE_AXES` counts them."""
    size = wp.abs(toward)
    if size[0] >= size[1] and size[0] >= size[2]:
        return wp.where(toward[0] >= 0.0, 0, 1)
    if size[1] >= size[2]:
        return wp.where(toward[1] >= 0.0, 2, 3)
    return wp.where(toward[2] >= 0.0, 4, 5)


@wp.func(inline=True)
def _side_axes(side: int) -> wp.mat33:
    """A side's row of `CUBE_AXES`, as columns."""
    sign = wp.where(side & 1 == 0, 1.0, -1.0)
    if side < 2:
        return wp.mat33(0.0, 0.0, sign, sign, 0.0, 0.0, 0.0, 1.0, 0.0)
    if side < 4:
        return wp.mat33(-sign, 0.0, 0.0, 0.0, 0.0, sign, 0.0, 1.0, 0.0)
    return wp.mat33(1.0, 0.0, 0.0, 0.0, sign, 0.0, 0.0, 0.0, sign)


@wp.func(inline=True)
def _from_bank(placement: wp.vec4, own: wp.mat33) -> wp.mat33:
    """The footprint in texture coordinates, which are the first two columns here and below."""
    turn = wp.mat33(placement[0], -placement[1], 0.0, placement[1], placement[0], 0.0, 0.0, 0.0, 0.0)
    mapped = own * _side_axes(_side(wp.cross(own[2], own[1]))) * turn
    return wp.matrix_from_rows(mapped[0] + wp.vec3(placement[2], placement[3], 0.0), mapped[1], mapped[2])


@wp.func(inline=True)
def _from_uvs(scenery: Scenery, surfaces: Surfaces, triangle: int, own: wp.mat33) -> wp.mat33:
    a = surfaces.uvs[triangle, 0]
    ab, ac = surfaces.uvs[triangle, 1] - a, surfaces.uvs[triangle, 2] - a
    rows = wp.mat33(a[0], a[1], 0.0, ab[0], ab[1], 0.0, ac[0], ac[1], 0.0)
    return _barycentric(_triangle(scenery, triangle), own) * rows


@wp.func(inline=True)
def _from_projection(atlas: Atlas, material: Material, own: wp.mat33) -> wp.mat33:
    turned = own * wp.transpose(material.matrix)
    mapped = wp.matrix_from_rows(turned[0] + material.shift, turned[1], turned[2])
    if material.mapping == _PLANAR:
        return mapped
    side = _side(mapped[0])
    mapped = mapped * _side_axes(side)
    shrink = 0.5 / wp.max(mapped[0, 2], 1e-12)
    flat = mapped[0] * shrink
    across = (mapped[1] - flat * (2.0 * mapped[1, 2])) * shrink
    down = (mapped[2] - flat * (2.0 * mapped[2, 2])) * shrink
    uv, stretch = flat + wp.vec3(0.5), wp.vec3(material.repeat[0], material.repeat[1], 0.0)
    if material.mapping == _STRIP:
        size = atlas.levels[material.image, 0]
        rim = wp.vec2(0.5 / float(size[1]), 3.0 / float(size[2]))  # half a texel, beyond which the next side shows
        uv = wp.vec3(
            wp.clamp(uv[0], rim[0], 1.0 - rim[0]), wp.clamp(uv[1], rim[1], 1.0 - rim[1]) + float(5 - side), 0.0
        )
        stretch = wp.vec3(1.0, 1.0 / 6.0, 0.0)
    return wp.matrix_from_rows(uv, across, down) * wp.diag(stretch)


@wp.func(inline=True)
def surface_color(env: int, scenery: Scenery, surfaces: Surfaces, hit: Hit, own: wp.mat33) -> wp.vec3:
    """RGB as displayed. `own` is the hit's `own_footprint`."""
    image, is_from_bank = int(-1), bool(False)
    if surfaces.bank_size > 0:
        image = surfaces.bank_image[env, hit.visual]
        is_from_bank = image >= 0 and image < surfaces.bank_size
    if surfaces.materials.shape[0] > 0 and not is_from_bank:
        image = surfaces.materials[hit.visual].image
    if image < 0:
        return plain_color(env, scenery, surfaces, hit, own[0])
    material, mapped = surfaces.materials[hit.visual], wp.mat33()
    if is_from_bank:
        mapped = _from_bank(surfaces.placement[env, hit.visual], own)
    elif material.mapping == _BY_UVS:
        mapped = wp.diag(wp.vec3(1.0, material.blur, material.blur)) * _from_uvs(scenery, surfaces, hit.triangle, own)
    else:
        mapped = _from_projection(surfaces.atlas, material, own)
    tint = surfaces.colors[env, hit.visual] * 1.0
    if is_from_bank and wp.length_sq(tint - material.nominal) == 0.0:
        tint = wp.vec3(1.0)
    uv = wp.vec2(mapped[0, 0], mapped[0, 1])
    across, down = wp.vec2(mapped[1, 0], mapped[1, 1]), wp.vec2(mapped[2, 0], mapped[2, 1])
    return wp.cw_mul(tint, filtered(surfaces.atlas, image, uv, across, down))
