"""Random robots, each written twice from one draw: as USD for isogym, and as a spec for MuJoCo's own compiler."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics
from scipy.spatial.transform import RigidTransform, Rotation

from isogym.assets import ArticulationCfg, ImplicitActuatorCfg
from isogym.usd import FileCfg


def random_tree(seed: int, folder: Path, num_bodies: int = 6) -> tuple[ArticulationCfg, Any]:
    """Every kind of joint and collider, with up to three joints between two links. Odd seeds have a fixed base."""
    rng, spec = np.random.default_rng(seed), mujoco.MjSpec()
    path = folder / f"tree_{seed}.usda"
    stage = Usd.Stage.CreateNew(str(path))
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/tree").GetPrim())
    ancestors: list[tuple[Any, Usd.Prim, RigidTransform]] = []
    for index in range(num_bodies):
        del ancestors[rng.integers(1, index + 2) :]  # keeps the bodies in depth-first order
        pose = _random_pose(rng, 0.3)
        parent, parent_prim, parent_pose = ancestors[-1] if index else (spec.worldbody, None, RigidTransform.identity())
        body = parent.add_body(name=f"link_{index}", **_mujoco_pose(pose))
        prim = UsdGeom.Xform.Define(stage, f"/tree/link_{index}").GetPrim()
        UsdPhysics.RigidBodyAPI.Apply(prim)
        _place(prim, parent_pose * pose)
        for shape in range(rng.integers(1, 3)):
            _add_shape(rng, body, stage, prim.GetPath().AppendChild(f"shape_{shape}"))
        if index:
            _add_joints(rng, body, parent_prim, prim, pose, int(rng.integers(1 if index == 1 else 0, 4)))
        elif seed % 2 == 0:
            body.add_freejoint()
        ancestors.append((body, prim, parent_pose * pose))
    stage.Save()
    gains: Any = {
        "stiffness": 20.0,
        "damping": 1.5,
        "armature": 0.02,
        "viscous_friction": 0.3,
        "joint_effort_limit": 12.0,
    }
    actuators: Any = {"all": ImplicitActuatorCfg([".*"], **gains)}
    return ArticulationCfg(spawn=FileCfg(path, fix_base=bool(seed % 2)), actuators=actuators), spec


def _random_pose(rng: np.random.Generator, reach: float) -> RigidTransform:
    return RigidTransform.from_components(rng.uniform(-reach, reach, 3), Rotation.random(rng=rng))


def _mujoco_pose(pose: RigidTransform) -> dict[str, np.ndarray]:
    return {"pos": pose.translation, "quat": pose.rotation.as_quat(scalar_first=True)}


def _place(prim: Usd.Prim, pose: RigidTransform) -> None:
    UsdGeom.Xformable(prim).AddTransformOp().Set(Gf.Matrix4d(pose.as_matrix().T.copy()))


def _add_shape(rng: np.random.Generator, body: Any, stage: Usd.Stage, path: Sdf.Path) -> None:
    kind, pose = str(rng.choice(["Sphere", "Capsule", "Cylinder", "Cube"])), _random_pose(rng, 0.1)
    size, density = rng.uniform(0.04, 0.12, 3), float(rng.integers(200, 900))
    prim = stage.DefinePrim(path, kind)
    UsdPhysics.CollisionAPI.Apply(prim)
    UsdPhysics.MassAPI.Apply(prim).CreateDensityAttr(density)
    _place(prim, pose)
    if kind == "Cube":
        UsdGeom.Xformable(prim).AddScaleOp().Set(Gf.Vec3f(*size))
    else:
        prim.GetAttribute("radius").Set(size[0])
    if kind in ("Capsule", "Cylinder"):
        prim.GetAttribute("height").Set(2 * size[1])
    geom = getattr(mujoco.mjtGeom, f"mjGEOM_{kind.replace('Cube', 'Box').upper()}")
    body.add_geom(type=geom, size=size, density=density, **_mujoco_pose(pose))


def _add_joints(
    rng: np.random.Generator, body: Any, parent: Usd.Prim, child: Usd.Prim, pose: RigidTransform, count: int
) -> None:
    """No joints means a weld. Those of one link share a frame and take its axes in turn, sliders first."""
    frame = _random_pose(rng, 0.1)
    slides = sorted(rng.random(count) < 0.3, reverse=True)
    axes = np.roll(np.arange(3), rng.integers(3) if count == 1 else 0)
    for index in range(max(count, 1)):
        kind = "Fixed" if not count else "Prismatic" if slides[index] else "Revolute"
        name = f"{child.GetName()}_joint_{index}"
        joint = getattr(UsdPhysics, f"{kind}Joint").Define(child.GetStage(), f"/tree/{name}")
        for side, (prim, local) in enumerate([(parent, pose * frame), (child, frame)]):
            getattr(joint, f"CreateBody{side}Rel")().SetTargets([prim.GetPath()])
            getattr(joint, f"CreateLocalPos{side}Attr")(Gf.Vec3f(*local.translation))
            getattr(joint, f"CreateLocalRot{side}Attr")(Gf.Quatf(*local.rotation.as_quat(scalar_first=True)))
        if count:
            joint.CreateAxisAttr("XYZ"[axes[index]])
            reach = 0.4 if slides[index] else 100.0
            joint.CreateLowerLimitAttr(-reach)
            joint.CreateUpperLimitAttr(reach)
            mujoco_kind = mujoco.mjtJoint.mjJNT_SLIDE if slides[index] else mujoco.mjtJoint.mjJNT_HINGE
            axis = frame.rotation.as_matrix()[:, axes[index]]
            body.add_joint(name=name, type=mujoco_kind, pos=frame.translation, axis=axis)
