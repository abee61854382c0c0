"""The account of a USD file's properties, by UsdPhysics', PhysX's and Newton's names. `mjc` has MuJoCo's."""

import contextlib
import math
import re

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics

from isogym.errors import ConfigError
from isogym.model.meshes import is_convex, welded
from isogym.usd.account import ONE_FINISH, Account
from isogym.usd.attributes import authored, has_schema, prims_under
from isogym.usd.authoring import FIELD_GRID
from isogym.usd.colliders import is_enabled
from isogym.usd.foreign import NEWTON_ACTUATOR
from isogym.usd.joints import owning_body
from isogym.usd.looks.materials import DRAWN_INPUTS
from isogym.usd.mesh_colliders import approximation_of, joined
from isogym.usd.roots import is_physical
from isogym.usd.schemas import APPROXIMATION, name_of

_SIMULATED = re.compile(
    r"""physics:(kinematicEnabled|rigidBodyEnabled|mass|density|centerOfMass|diagonalInertia|principalAxes
        |collisionEnabled|approximation|filteredPairs|filteredGroups|invertFilteredGroups|mergeGroup
        |dynamicFriction|staticFriction|restitution|body[01]|localPos[01]|localRot[01]|jointEnabled
        |excludeFromArticulation|axis|lowerLimit|upperLimit|minDistance|maxDistance)
    |drive:\w+:physics:(type|maxForce|targetPosition|targetVelocity|damping|stiffness)
    |limit:(trans|rot)[XYZ]:physics:(low|high)
    |physxRigidBody:(disableGravity|linearDamping|angularDamping|maxLinearVelocity|maxAngularVelocity)
    |physxArticulation:enabledSelfCollisions|physxCollision:restOffset|physxMaterial:(friction|restitution)CombineMode
    |physxJoint:(armature|maxJointVelocity|jointFriction)|physxConvexDecompositionCollision:maxConvexHulls
    |physxJointAxis:\w+:(armature|maxJointVelocity|viscousFrictionCoefficient|dynamicFrictionEffort)
    |physxMimicJoint:\w+:(referenceJoint|gearing|offset)
    |newton:(armature|damping|friction|velocityLimit|inertia|contactMargin|maxHullVertices|selfCollisionEnabled
        |torsionalFriction|rollingFriction|mimic(Enabled|Joint|Coef[01])|targets|kp|kd|max(Motor)?Effort)""",
    re.VERBOSE,
)
_OF_FIXED_TENDON = re.compile(
    r"physxTendon:\w+:(gearing|forceCoefficient|stiffness|damping|offset|restLength|(lower|upper)Limit|tendonEnabled)"
)
_HARMLESS = {
    "it tunes another engine's solver": (
        r"physx(RigidBody|Articulation):(solver\w+Count|sleepThreshold|stabilizationThreshold|cfmScale)"
        r"|physxScene:(gpu\w+|\w+IterationCount|\w+Type|collisionSystem|enable(Enhanced|GPU|Scene|Stab|Ext)\w+"
        r"|disableSleeping|friction\w+|solveArticulationContactLast)|physics:(startsAsleep|simulationOwner)"
        r"|physxCollision:contactOffset|newton:(contactGap|maxSolverIterations|jointsAddMobility|(xpbd|kamino|vbd):.*)"
    ),
    "it tunes how another engine prepares a mesh": (
        r"physx(ConvexHull|ConvexDecomposition|SphereFill|TriangleMesh\w*|SDFMesh)Collision:\w+|physxCookedData:.*"
        r"|newton:sdf\w+"
    ),
    "a sensor reports contacts here": r"physxContactReport:\w+|physxScene:report\w+",
    "a hinge or a slider has one axis": r"physxMimicJoint:\w+:referenceJointAxis|physxTendon:\w+:jointAxis",
}
_REPORTED = {
    "the asset's init_state holds.": r"physics:(angularV|v)elocity|state:.*",
    "the SimulationCfg's holds.": r"physics:gravity\w+|(physxScene|newton):timeStepsPerSecond|newton:gravityEnabled",
    "joints do not break.": r"physics:break\w+",
    "links that a joint connects never touch.": r"physics:collisionEnabled",
    "the wider of two cones bounds the ball's whole turn, twist included. With only one, it turns freely.": (
        r"physics:coneAngle[01]Limit"
    ),
    "a tendon's limits are constraints, as soft as MuJoCo's.": r"physxTendon:\w+:limitStiffness",
    "PhysX's spatial tendons are left out. An MjcTendon is simulated.": r"physxTendon:.*",
    "limits have the SimulationCfg's limit_compliance.": r"physxLimit:.*|newton:limit\w+",
    "see the backend's continuous_collision.": r"physx\w+:enable\w*CCD",
    "a NewtonActuator gives gains and an effort limit. An ArticulationCfg's actuators have the rest.": (
        r"newton:(constEffort|ki|integralMax|delaySteps|modelPath|saturationEffort|velocityLimit|lookup\w+)"
    ),
}
_PHYSICS = re.compile(r"physics:|physx|newton:|drive:|limit:|state:|.*omniphysics:")
_LABELS = re.compile(r"primvars|material|inputs|refinement\w+|userProperties|isaac|omni|semantics?|ui|urdf|mjcf")
_GEOMETRY = re.compile(
    r"xformOp.*|points|faceVertex\w+|orientation|size|radius\w*|height|axis|material:binding:physics"
)
_ON_BY_DEFAULT = re.compile(r".*:(enableGyroscopicForces|solveContact|articulationEnabled|gravityEnabled)")
_OFF_BELOW_ZERO = re.compile(r"physics:(coneAngle[01]Limit|gravityMagnitude)")
_HUGE = 1e15
_EARTH = 9.81


def account_for_stage(source: Usd.Stage, source_root: Usd.Prim | None, root: Usd.Prim, account: Account) -> None:
    """`root` refers to `source_root`, which is None if it holds all of `source`."""
    outside = [
        each for each in source.Traverse() if source_root and not each.GetPath().HasPrefix(source_root.GetPath())
    ]
    for prim in filter(is_physical, outside):
        account.add("defaultPrim", "reported", "what lies outside it is left out.", str(prim.GetPath()))
    for prim in (*prims_under(root), *(each for each in outside if each.IsA(UsdPhysics.Scene))):
        if not (kind := prim.GetTypeName()).startswith(("Mjc", "Isogym")):
            for each in prim.GetAuthoredProperties():
                _settle(prim, each, account)
        if kind.startswith(("Physx", "OmniPhysics")) or (
            kind == "PointInstancer" and any(map(is_physical, prims_under(prim)))
        ):
            account.add(kind, "reported", "no backend has prims of this type.", name_of(prim))
        if prim.HasAPI(UsdPhysics.MaterialAPI):
            static, dynamic = (authored(prim, f"physics:{each}Friction") for each in ("static", "dynamic"))
            if None not in (static, dynamic) and static != dynamic:
                reason = "a surface has one friction, which is its dynamicFriction."
                account.add("physics:staticFriction", "reported", reason, name_of(prim))


def _settle(prim: Usd.Prim, item: Usd.Property, account: Account) -> None:
    name, place = item.GetName(), name_of(prim)
    if name.startswith(("mjc:", "isogym:")):
        return
    if not _PHYSICS.match(name):
        space = name.partition(":")[0]
        if _GEOMETRY.fullmatch(name) or (space == "collection" and prim.IsA(UsdPhysics.CollisionGroup)):
            account.add(space if space.startswith(("xformOp", "collection")) else name, "simulated")
        elif space == "inputs" and prim.GetTypeName() == "Shader" and not DRAWN_INPUTS.fullmatch(item.GetBaseName()):
            account.add(name, "harmless", ONE_FINISH)
        elif _LABELS.fullmatch(space) or not is_physical(prim) or prim.GetPrimDefinition().GetPropertyDefinition(name):
            account.add(space + ":*" * (space != name), "harmless", "it is only seen, or a label")
        else:
            account.add(name, "reported", "it is in no schema that isogym knows, and is left out.", place)
        return
    is_other = (name == "physics:collisionEnabled" and prim.IsA(UsdPhysics.Joint)) or (
        name == "newton:velocityLimit" and prim.GetTypeName() == NEWTON_ACTUATOR
    )
    if name.endswith(":physics:type") and authored(prim, name) == "acceleration":
        account.add(name, "reported", "its gains are multiplied by the inertia that the joint has at rest.", place)
    elif (_SIMULATED.fullmatch(name) and not is_other) or _is_simulated_here(prim, name):
        account.add(name, "simulated")
    elif reason := next((why for why, pattern in _HARMLESS.items() if re.fullmatch(pattern, name)), None):
        account.add(name, "harmless", reason)
    elif _asks_for_nothing(prim, item):
        account.add(name, "harmless", "its value asks for nothing")
    else:
        reason = next((why for why, pattern in _REPORTED.items() if re.fullmatch(pattern, name)), "it is left out.")
        account.add(name, "reported", reason, place)


def _is_simulated_here(prim: Usd.Prim, name: str) -> bool:
    if _OF_FIXED_TENDON.fullmatch(name):
        return bool(prim.IsA(UsdPhysics.Joint))
    return "coneAngle" in name and has_schema(prim, "MjcJointAPI")


def _asks_for_nothing(prim: Usd.Prim, item: Usd.Property) -> bool:
    """Whether it is off, zero or without bound, or is the usual gravity."""
    if isinstance(item, Usd.Relationship):
        return not item.GetTargets()
    name, value = item.GetName(), item.Get()
    if value is None or isinstance(value, bool):
        return value is None or value == bool(_ON_BY_DEFAULT.fullmatch(name))
    try:
        numbers = np.array(value, dtype=float).ravel()
    except (TypeError, ValueError):
        return False
    if name == "physics:gravityDirection":
        up = np.eye(3)["XYZ".index(UsdGeom.GetStageUpAxis(prim.GetStage()))]
        return bool(np.allclose(numbers, -up * np.linalg.norm(numbers)))
    if _OFF_BELOW_ZERO.fullmatch(name):
        is_usual = any(math.isclose(numbers[0], _EARTH * each, rel_tol=2e-3) for each in (1, 100))  # m or cm
        return numbers[0] < 0 or (is_usual and "gravity" in name)
    return bool(((numbers == 0) | (np.abs(numbers) > _HUGE)).all())


def account_for_meshes(root: Usd.Prim, account: Account) -> None:
    """Those of a body that are concave, and ask for what no backend has. A cfg's own word settles it."""
    for prim in prims_under(root):
        stated = authored(prim, "physics:approximation", default="none")
        if not (prim.HasAPI(UsdPhysics.CollisionAPI) and owning_body(prim) and is_enabled(prim)):
            continue
        if authored(prim, APPROXIMATION) or prim.HasAttribute(FIELD_GRID) or stated == (used := approximation_of(prim)):
            continue
        meshes = [each for each in prims_under(prim) if each.IsA(UsdGeom.Mesh) and authored(each, "faceVertexCounts")]
        with contextlib.suppress(ConfigError):  # a hull needs no sound faces
            if meshes and not is_convex(*welded(*joined(meshes, np.eye(4)))):
                reason = f"{used} stands for {stated!r} on a body. See CollisionPropertiesCfg(approximation=...)."
                account.add("physics:approximation", "reported", reason, name_of(prim))
