"""How MJCF's geoms look, and its lights and sky, as MuJoCo's own renderer has them."""

import math
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdLux

from isogym.usd.account import NOT_DRAWN, Account
from isogym.usd.frames import place
from isogym.usd.importers.mjcf_compiling import Compiled, word
from isogym.usd.looks.authoring import DRAWN_HALF_SIZES, SHOWN_SITE, Appearance, Mapping, Varying, write_appearance
from isogym.usd.looks.images import write_image
from isogym.usd.looks.lights import ATTENUATION, FULL_INTENSITY, HEADLIGHT, SKY_ONLY
from isogym.usd.naming import child
from isogym.usd.schemas import set_attribute

_LAST_SHOWN_GROUP = 2
_DEFAULT_RGBA = (0.5, 0.5, 0.5, 1.0)
_WRAPS = {"box": "cube", "sphere": "sphere", "ellipsoid": "sphere", "cylinder": "cylinder", "capsule": "cylinder"}
_ENDLESS = 200.0
"""The side of the square that is drawn for an endless plane which is not the ground, m."""


def _rgba(model: Any, index: int, kind: str = "geom") -> list[float]:
    """A geom's, site's or tendon's own wins over its material's, unless it is the default."""
    material, own = getattr(model, f"{kind}_matid")[index], getattr(model, f"{kind}_rgba")[index]
    return (model.mat_rgba[material] if material >= 0 and tuple(own) == _DEFAULT_RGBA else own).tolist()


def _is_shown(model: Any, index: int, kind: str) -> bool:
    return bool(getattr(model, f"{kind}_group")[index] <= _LAST_SHOWN_GROUP and _rgba(model, index, kind)[3] > 0)


def paint_site(prim: Usd.Prim, model: Any, site: int) -> None:
    """Give a site its colour, if MuJoCo draws it."""
    if _is_shown(model, site, "site"):
        *color, opacity = _rgba(model, site, "site")
        write_appearance(prim, Appearance(tuple(color), opacity))
        set_attribute(prim, SHOWN_SITE, True)


def shown_geoms(source: Compiled) -> np.ndarray:
    """For each geom, whether it is drawn: those in the groups that MuJoCo shows at first.

    A body whose mesh files are missing shows its colliders, as does a whole tree that would be invisible.
    """
    model = source.model
    is_solid = np.array([_rgba(model, geom)[3] > 0 for geom in range(model.ngeom)], bool)
    is_shown, bodies = is_solid & (model.geom_group <= _LAST_SHOWN_GROUP), model.geom_bodyid
    is_seen = is_shown & (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE)
    trees = model.body_rootid[bodies]
    is_bare = ~np.isin(trees, trees[is_seen]) | (source.lacks_meshes & ~np.isin(bodies, bodies[is_seen]))
    return is_shown | (is_bare & is_solid & ((model.geom_contype | model.geom_conaffinity) != 0))


def appearance_of(source: Compiled, geom: int, is_shown: bool) -> Appearance:
    """Of a geom that is not shown, only its colour."""
    model, (*color, opacity) = source.model, _rgba(source.model, geom)
    result, material = Appearance(tuple(color), opacity), model.geom_matid[geom]
    kind, mesh = word(mujoco.mjtGeom, model.geom_type[geom]), model.geom_dataid[geom]
    texture = source.textures.get(source.name("mat", material)) if material >= 0 and is_shown else None
    if is_shown and kind in ("mesh", "sdf"):
        faces = slice(first := model.mesh_faceadr[mesh], first + model.mesh_facenum[mesh])
        if (model.mesh_facenormal[faces] != model.mesh_face[faces]).any():  # MuJoCo's own would blur the creases
            normals = model.mesh_normal[model.mesh_normaladr[mesh] :][: model.mesh_normalnum[mesh]]
            result.normals = Varying(normals, model.mesh_facenormal[faces])
        if model.mesh_texcoordadr[mesh] >= 0 and not (texture and texture.is_cube):
            uvs = model.mesh_texcoord[model.mesh_texcoordadr[mesh] :][: model.mesh_texcoordnum[mesh]]
            result.uvs = Varying(
                uvs * (_repeat(model, geom) if texture else 1) * (1, -1) + (0, 1), model.mesh_facetexcoord[faces]
            )
    if texture:
        result.image = texture.image
        result.projection = None if result.uvs else _projection(model, geom, kind, texture.is_cube)
    return result


def _half_sizes(model: Any, geom: int) -> np.ndarray:
    """Along its three axes. It is 1 where there is none, as for an endless plane."""
    (a, b, c), kind = model.geom_size[geom], word(mujoco.mjtGeom, model.geom_type[geom])
    size = np.array({"sphere": (a, a, a), "capsule": (a, a, b), "cylinder": (a, a, b)}.get(kind, (a, b, c)))
    return np.where(size > 0, size, 1.0)


def _repeat(model: Any, geom: int) -> np.ndarray:
    """How often a 2d texture fits across and up it."""
    material = model.geom_matid[geom]
    return model.mat_texrepeat[material] * (_half_sizes(model, geom)[:2] if model.mat_texuniform[material] else 1)


def _projection(model: Any, geom: int, kind: str, is_cube: bool) -> Mapping:
    """MuJoCo lays a texture on a primitive's unit shape, and on the metres of a mesh or a plane."""
    size, (across, up) = _half_sizes(model, geom), _repeat(model, geom).tolist()
    to_unit = np.ones(3) if kind in ("box", "ellipsoid") else 1 / size  # these two are unit prims with a scale
    if is_cube:
        factors = to_unit * (size if kind in ("mesh", "sdf", "hfield", "plane") else 1)
        factors *= size if model.mat_texuniform[model.geom_matid[geom]] else 1
        return Mapping("strip", np.diag([*factors, 1])[:3])
    if kind in _WRAPS:
        return Mapping(_WRAPS[kind], np.diag([*to_unit, 1])[:3], (across, up))
    is_from_corner = kind in ("plane", "hfield") and model.geom_size[geom, :2].all()
    u, v = (across / 2, 1 - up / 2) if is_from_corner else (0.5, 0.5)
    return Mapping("planar", np.array([(across / size[0] / 2, 0, 0, u), (0, up / size[1] / 2, 0, v), (0, 0, 0, 0)]))


def write_lights(source: Compiled, poses: list[np.ndarray], holder: Callable[[int], Usd.Prim]) -> None:
    """`poses` are the bodies' in the world, and `holder` gives a body's prim.

    Each strength is the square of the file's, which is as displayed. The headlight is a part of the dome's light.
    """
    model, headlight = source.model, source.model.vis.headlight
    active = [each for each in np.flatnonzero(model.light_active).tolist() if _kind(model, each) != "image"]
    from_camera = bool(headlight.active) * headlight.diffuse
    ambient = model.light_ambient[active].sum(0) + bool(headlight.active) * headlight.ambient + from_camera
    for index in active:
        _write_light(source, index, model.light_diffuse[index] ** 2, poses, holder)
    if active or source.sky:
        dome = child(holder(0), "sky", "DomeLight")
        _write_strength(dome, ambient**2)
        set_attribute(dome, HEADLIGHT, float(from_camera.sum() / (ambient.sum() or 1)))
        if source.sky:
            write_image(UsdLux.DomeLight(dome).CreateTextureFileAttr(), source.sky)
            dome.CreateAttribute(SKY_ONLY, Sdf.ValueTypeNames.Bool).Set(True)


def _kind(model: Any, light: int) -> str:
    return word(mujoco.mjtLightType, model.light_type[light])


def _write_strength(prim: Usd.Prim, strength: np.ndarray) -> None:
    UsdLux.LightAPI(prim).CreateIntensityAttr(float(FULL_INTENSITY * strength.max()))
    UsdLux.LightAPI(prim).CreateColorAttr(Gf.Vec3f(*(strength / (strength.max() or 1)).tolist()))


def _write_light(
    source: Compiled, index: int, strength: np.ndarray, poses: list[np.ndarray], holder: Callable[[int], Usd.Prim]
) -> None:
    """One that follows a body always lights it alike, as a distant light does."""
    model, kind = source.model, _kind(source.model, index)
    body, position, direction = int(model.light_bodyid[index]), model.light_pos[index], model.light_dir[index]
    if (mode := word(mujoco.mjtCamLight, model.light_mode[index])) != "fixed":
        position, direction = poses[body][:3] @ (*position, 1), poses[body][:3, :3] @ direction
        if mode.startswith("target") and (target := model.light_targetbodyid[index]) >= 0:
            direction = toward if (toward := poses[target][:3, 3] - position).any() else direction
        body, kind = 0, "directional"
    prim = child(holder(body), source.name("light", index), "DistantLight" if kind == "directional" else "SphereLight")
    pose = np.array(Gf.Matrix4d(Gf.Rotation((0, 0, -1), Gf.Vec3d(*direction)), Gf.Vec3d(*position))).T
    place(prim, pose)
    _write_strength(prim, strength * (1 if kind == "directional" else 4))
    UsdLux.ShadowAPI.Apply(prim).CreateShadowEnableAttr(bool(model.light_castshadow[index]))
    if kind != "directional":
        UsdLux.SphereLight(prim).CreateRadiusAttr(float(model.light_bulbradius[index]))
        UsdLux.LightAPI(prim).CreateNormalizeAttr(True)
        prim.CreateAttribute(ATTENUATION, Sdf.ValueTypeNames.Float3).Set(tuple(model.light_attenuation[index].tolist()))
    if kind == "spot":
        shaping = UsdLux.ShapingAPI.Apply(prim)
        shaping.CreateShapingConeAngleAttr(float(model.light_cutoff[index]))
        shaping.CreateShapingFocusAttr(float(model.light_exponent[index]))


def size_plane(prim: Usd.Prim, model: Any, geom: int) -> None:
    """Give a plane the size at which it is drawn. MuJoCo's endless one has a size of zero."""
    half_sizes = model.geom_size[geom, :2].tolist()
    drawn = [each or math.inf for each in half_sizes] if _is_shown(model, geom, "geom") else [0.0, 0.0]
    prim.CreateAttribute(DRAWN_HALF_SIZES, Sdf.ValueTypeNames.Double2).Set(Gf.Vec2d(*drawn))
    plane, (width, length) = UsdGeom.Plane(prim), (2 * each or _ENDLESS for each in half_sizes)
    plane.CreateWidthAttr(width)
    plane.CreateLengthAttr(length)
    plane.CreateDoubleSidedAttr(False)


def account_for_looks(source: Compiled, account: Account) -> None:
    """Add what MuJoCo would draw and isogym does not."""
    model = source.model
    is_spatial = model.wrap_type[model.tendon_adr] != mujoco.mjtWrap.mjWRAP_JOINT
    is_drawn = [is_it and _is_shown(model, tendon, "tendon") for tendon, is_it in enumerate(is_spatial)]
    for name, kind, flags in (
        ("skin", "skin", np.ones(model.nskin)),
        ("spatial tendon", "tendon", is_drawn),
        ("light of the type image", "light", [_kind(model, each) == "image" for each in range(model.nlight)]),
    ):
        for index in np.flatnonzero(flags).tolist():
            account.add(name, "harmless", NOT_DRAWN, source.name(kind, index))
    for role, material in source.other_layers:
        account.add(f"layer of the role {role}", "harmless", NOT_DRAWN, material)
