"""Envs without PhysX's own clones, which all have one size, and on the CPU would collide. This needs no engine."""

import itertools

from pxr import Gf, Usd, UsdGeom, UsdPhysics

from isogym.backends.physx.links import GROUND_PATH, robot_path, scenery_path
from isogym.backends.physx.schemas import set_attributes
from isogym.model import SceneModel
from isogym.sim import ClonePlan, usd_replicate


def isolated_copies(prototype: Usd.Stage, plan: ClonePlan, scene: SceneModel) -> Usd.Stage:
    """Every env written out, each in a collision group of its own."""
    stage = usd_replicate(prototype, plan)
    _scale_colliders(stage, plan, scene)
    set_attributes(stage.GetPrimAtPath("/physicsScene"), {"physxScene:invertCollisionGroupFilter": True})

    def group(name: str, member: str, touches: list[str]) -> None:
        added = UsdPhysics.CollisionGroup.Define(stage, f"/World/groups/{name}")
        added.GetCollidersCollectionAPI().CreateIncludesRel().SetTargets([member])
        added.CreateFilteredGroupsRel().SetTargets([f"/World/groups/{each}" for each in touches])

    names, shared = [f"env_{env}" for env in range(plan.num_envs)], ["ground"] * bool(stage.GetPrimAtPath(GROUND_PATH))
    for env, name in enumerate(names):
        group(name, plan.env_path(env), [name, *shared])
    if shared:
        group("ground", GROUND_PATH, names)
    return stage


def _scale_colliders(stage: Usd.Stage, plan: ClonePlan, scene: SceneModel) -> None:
    scaled = [(index, model) for index, model in enumerate(scene.articulations.values()) if model.scales]
    for env, (index, model), path in itertools.product(range(plan.num_envs), scaled, (robot_path, scenery_path)):
        holder = stage.GetPrimAtPath(path(plan.env_path(env), index))
        for prim in Usd.PrimRange(holder) if holder else ():
            if prim.HasAPI(UsdPhysics.CollisionAPI):
                collider = UsdGeom.Xformable(prim)
                matrix = collider.GetLocalTransformation() * Gf.Matrix4d().SetScale(model.scale_in(env))
                collider.MakeMatrixXform().Set(matrix)
