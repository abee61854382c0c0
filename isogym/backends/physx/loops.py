"""Connects and welds, as joints outside the articulations. This needs no engine.

Each is a spring and a damper in PhysX's solver, which sags under a load as MuJoCo's constraint does. A rigid joint
would throw a body after a mocap body that jumps, and fight the other joints of a planar loop.
"""

import math

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics

from isogym.backends.physx.equalities import gains, loops
from isogym.backends.physx.links import link_path
from isogym.model import Place, SceneModel, Weld
from isogym.model.weights import weigh_at_rest
from isogym.usd.authoring import connect, write_mass


def add_loops(stage: Usd.Stage, scene: SceneModel, env_path: str, dt: float) -> None:
    """`dt` is the engine's step, s."""
    models, closed = list(scene.articulations.values()), loops(scene)
    weights = {
        robot: weigh_at_rest(models[robot], [joint.armature for joint in models[robot].joints]).bodies
        for robot in {robot for each in closed for robot in scene.articulations_of(each)}
    }

    def link(place: Place) -> Usd.Prim:
        if place.articulation < 0:
            return _anchor(stage, env_path)
        return stage.GetPrimAtPath(link_path(env_path, place.articulation, models[place.articulation], place.body))

    for index, equality in enumerate(closed):
        first, second = places = scene.locate(equality.first), scene.locate(equality.second)
        linear, angular = sum((weights[robot][body] for robot, body, _ in places if robot >= 0), np.zeros(2))
        if first[:2] == second[:2] or not (linear or angular):
            continue  # nothing can move its ends apart
        joint = UsdPhysics.Joint.Define(stage, f"{env_path}/loop_{index}")
        joint.CreateExcludeFromArticulationAttr(True)
        joint.CreateCollisionEnabledAttr(True)
        connect(joint.GetPrim(), link(first), link(second), first.pose @ np.linalg.inv(second.pose), second.pose)
        # A body that can only turn about its centre, or only slide, has just one of the two.
        inertias = {"trans": 1 / (linear or angular)}
        if isinstance(equality, Weld) and equality.torque_scale:
            inertias["rot"] = (equality.torque_scale / 2) ** 2 * math.radians(1) / (angular or linear)
        stiffness, damping, softness = gains(equality.compliance, dt)
        for kind, inertia in inertias.items():
            for axis in "XYZ":
                drive = UsdPhysics.DriveAPI.Apply(joint.GetPrim(), f"{kind}{axis}")
                drive.CreateTypeAttr("force")
                drive.CreateStiffnessAttr(float(stiffness * inertia / softness))
                drive.CreateDampingAttr(float(damping * inertia / softness))


def _anchor(stage: Usd.Stage, env_path: str) -> Usd.Prim:
    """It stands for the world, as the clones of a joint with one body would all hold to one point."""
    prim = UsdGeom.Xform.Define(stage, f"{env_path}/anchor").GetPrim()
    write_mass(prim, 1.0, np.zeros(3), np.eye(3))
    UsdPhysics.RigidBodyAPI(prim).CreateKinematicEnabledAttr(True)
    return prim
