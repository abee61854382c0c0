"""What MJCF says of bodies, joints and geometries beyond UsdPhysics, with its options, sites, cameras and pairs."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdPhysics

from isogym.model import Options
from isogym.usd.authoring import define_primitive
from isogym.usd.frames import gf_pose, place
from isogym.usd.importers.description import Written
from isogym.usd.importers.mjcf_compiling import Compiled, pose, word
from isogym.usd.importers.mjcf_looks import paint_site, size_plane, write_lights
from isogym.usd.importers.mjcf_mechanisms import Prims, write_mechanisms
from isogym.usd.mjc import bodies, options, pairs
from isogym.usd.mjc.values import PAIR, relate, write, write_softness, write_span
from isogym.usd.naming import child

_SITE_SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "box": 3, "ellipsoid": 3}
_FOCAL_LENGTH = 24.0


@dataclass
class Numbering:
    """From MuJoCo's ids to indices in a `Description`. A body's is one less than its id."""

    joints: dict[int, int] = field(default_factory=dict)
    geoms: dict[int, int] = field(default_factory=dict)


def write_extras(
    source: Compiled, numbering: Numbering, poses: list[np.ndarray], ignored: Collection[str], written: Written
) -> None:
    """`poses` are the bodies' in the world, by MuJoCo's ids."""
    model = source.model
    prims = Prims(
        written.root,
        dict(enumerate(written.links[: model.nbody - 1], start=1)),
        {joint: written.joints[index] for joint, index in numbering.joints.items()},
        {geom: written.geometries[index] for geom, index in numbering.geoms.items()},
    )
    _write_options(model, written.root)
    for link in written.links[model.nbody - 1 :]:
        write(link, bodies.SCENERY, True)
    for index, link in prims.links.items():
        _write_body(model, index, link)
    for index, joint in prims.joints.items():
        _write_joint(model, index, joint)
    for index, geom in prims.geoms.items():
        _write_geom(model, index, geom)
    _write_contacts(source, prims)
    for index in range(model.nsite):
        prims.sites[index] = _write_site(source, index, prims.holder(model.site_bodyid[index]))
    for index in range(model.ncam):
        _write_camera(source, index, prims)
    write_mechanisms(source, prims, ignored)
    write_lights(source, poses, prims.holder)


def _write_options(model: Any, root: Usd.Prim) -> None:
    stated, default = model.opt, Options()
    write(root, bodies.SEPARATE, True)
    write(root, "mjc:option:timestep", stated.timestep)
    write(root, options.GRAVITY, stated.gravity, default.gravity)
    write(root, "mjc:option:integrator", word(mujoco.mjtIntegrator, stated.integrator), default.integrator)
    write(root, "mjc:option:cone", word(mujoco.mjtCone, stated.cone), default.cone)
    for name, value in (("impratio", 1), ("density", 0), ("viscosity", 0)):
        write(root, f"mjc:option:{name}", getattr(stated, name), value)
    write(root, "mjc:option:wind", stated.wind, (0, 0, 0))
    for flag in options.ON_BY_DEFAULT:
        is_off = stated.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}"))
        write(root, f"mjc:flag:{flag}", not is_off, True)


def _write_body(model: Any, index: int, link: Usd.Prim) -> None:
    write(link, "mjc:gravcomp", model.body_gravcomp[index], 0)
    write(link, bodies.MOCAP, model.body_mocapid[index] >= 0, False)
    if not model.body_parentid[index]:
        write(link, bodies.SCENERY, index not in model.body_rootid[model.dof_bodyid], False)
    elif not model.body_mass[index]:
        write(link, bodies.MASSLESS_CENTRE, model.body_ipos[index], (0, 0, 0))
    if model.body_dofnum[index] and model.jnt_type[model.body_jntadr[index]] == mujoco.mjtJoint.mjJNT_FREE:
        springs = model.jnt_stiffness[model.dof_jntid]
        values = model.dof_damping, model.dof_armature, model.dof_frictionloss, springs
        for name, each in zip(bodies.FREE_JOINT.values(), values, strict=True):
            write(link, name, each[model.body_dofadr[index]], 0)
    if model.opt.density or model.opt.viscosity:  # its drag takes MuJoCo's own choice among equal moments
        mass = UsdPhysics.MassAPI(link)
        mass.CreateDiagonalInertiaAttr(Gf.Vec3f(*model.body_inertia[index].tolist()))
        mass.CreatePrincipalAxesAttr(gf_pose(pose((0, 0, 0), model.body_iquat[index]))[1])


def _write_joint(model: Any, index: int, prim: Usd.Prim) -> None:
    dof = model.jnt_dofadr[index]
    if model.jnt_limited[index]:
        write_softness(prim, "limit", model.jnt_solref[index], model.jnt_solimp[index])
        write(prim, "mjc:margin", model.jnt_margin[index], 0)
        if prim.IsA(UsdPhysics.SphericalJoint):
            prim.AddAppliedSchema("MjcJointAPI")
            for side in "01":
                prim.GetAttribute(f"physics:coneAngle{side}Limit").Set(math.degrees(model.jnt_range[index].max()))
    if model.dof_frictionloss[dof]:
        write_softness(prim, "friction", model.dof_solref[dof], model.dof_solimp[dof])
    limited = model.jnt_actfrclimited[index]
    write_span(prim, "mjc:actuatorfrcrange", "mjc:actuatorfrclimited", limited, model.jnt_actfrcrange[index])
    write(prim, "mjc:actuatorgravcomp", bool(model.jnt_actgravcomp[index]), False)


def _write_geom(model: Any, index: int, prim: Usd.Prim) -> None:
    if prim.HasAPI(UsdPhysics.CollisionAPI):
        write(prim, "mjc:contype", model.geom_contype[index], 1)
        write(prim, "mjc:conaffinity", model.geom_conaffinity[index], 1)
        write(prim, "mjc:gap", model.geom_gap[index], 0)
    if prim.IsA(UsdGeom.Plane):
        size_plane(prim, model, index)
    if model.geom_fluid[index, 0]:
        (a, b, c), kind = model.geom_size[index], word(mujoco.mjtGeom, model.geom_type[index])
        radii = {"sphere": (a, a, a), "capsule": (a, a, a + b), "cylinder": (a, a, b)}.get(kind, (a, b, c))
        write(prim, bodies.FLUID_RADII, radii)
        write(prim, bodies.FLUID, model.geom_fluid[index, 1:12])


def _write_contacts(source: Compiled, prims: Prims) -> None:
    model = source.model
    loose = [(geom, prim) for geom, prim in prims.geoms.items() if prim.HasAPI(UsdPhysics.CollisionAPI)]
    loose = [(geom, prim) for geom, prim in loose if prim.GetParent() != prims.links.get(model.geom_bodyid[geom])]

    def parts(body: int) -> list[Usd.Prim]:
        """Its link, and its colliders that lie elsewhere: the floor, and the world's."""
        return [
            *filter(None, [prims.links.get(body)]),
            *(prim for geom, prim in loose if model.geom_bodyid[geom] == body),
        ]

    for signature in model.exclude_signature.tolist():
        first, second = map(parts, divmod(signature, 2**16))
        for ours in second:
            for theirs in first:
                UsdPhysics.FilteredPairsAPI.Apply(ours).CreateFilteredPairsRel().AddTarget(theirs.GetPath())
    for index in range(model.npair):
        both = [prims.geoms.get(each[index]) for each in (model.pair_geom1, model.pair_geom2)]
        if all(both):
            prim = child(prims.scope("pairs"), source.name("pair", index), PAIR, keeps_name=True)
            relate(prim, pairs.COLLIDERS, both)
            write(prim, "mjc:condim", model.pair_dim[index], 3)
            write(prim, "isogym:friction", model.pair_friction[index, [0, 2, 3]], pairs.DEFAULT_FRICTION)
            write(prim, "mjc:margin", model.pair_margin[index], 0)
            write_softness(prim, "", model.pair_solref[index], model.pair_solimp[index])


def _write_site(source: Compiled, index: int, holder: Usd.Prim) -> Usd.Prim:
    model, prim = source.model, child(holder, source.name("site", index), "", keeps_name=True)
    kind = word(mujoco.mjtGeom, model.site_type[index])
    kind = kind if kind in _SITE_SIZES else "box"  # around a mesh
    size = model.site_size[index, : _SITE_SIZES[kind]]
    define_primitive(prim, kind, np.maximum(size, 1e-9), pose(model.site_pos[index], model.site_quat[index]))
    UsdGeom.Imageable(prim).CreatePurposeAttr(UsdGeom.Tokens.guide)
    prim.AddAppliedSchema("MjcSiteAPI")
    paint_site(prim, model, index)
    return prim


def _write_camera(source: Compiled, index: int, prims: Prims) -> None:
    model = source.model
    prim = child(prims.holder(model.cam_bodyid[index]), source.name("cam", index), "Camera", keeps_name=True)
    place(prim, pose(model.cam_pos[index], model.cam_quat[index]))
    camera, view, (width, height) = (
        UsdGeom.Camera(prim),
        float(model.cam_fovy[index]),
        model.cam_resolution[index].tolist(),
    )
    if word(mujoco.mjtProjection, model.cam_projection[index]) == "orthographic":
        camera.CreateProjectionAttr(UsdGeom.Tokens.orthographic)
        aperture = 10 * view
    else:
        aperture = 2 * _FOCAL_LENGTH * math.tan(math.radians(view) / 2)
    camera.CreateFocalLengthAttr(_FOCAL_LENGTH)
    camera.CreateVerticalApertureAttr(aperture)
    camera.CreateHorizontalApertureAttr(aperture * width / height)
    write(prim, "isogym:resolution", (width, height), (1, 1))
    write(prim, "isogym:mode", word(mujoco.mjtCamLight, model.cam_mode[index]), "fixed")
    relate(prim, "isogym:target", list(filter(None, [prims.links.get(model.cam_targetbodyid[index])])))
