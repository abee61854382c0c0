"""From the stage to a `SceneModel`."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from pxr import Sdf, Usd, UsdPhysics

from isogym.errors import ConfigError, IsogymError, UnsupportedError
from isogym.model import ArticulationModel, Compliance, Feature, SceneModel, merge_fixed_joints
from isogym.model.families import add_alternatives
from isogym.model.finite import require_finite
from isogym.usd.alternatives import alternatives_of, has_alternatives
from isogym.usd.attributes import authored, prims_under, target_paths
from isogym.usd.colliders import is_enabled, parse_ground
from isogym.usd.deformables import parse_deformable
from isogym.usd.forest import Forest
from isogym.usd.joints import owning_body
from isogym.usd.mjc.bodies import SEPARATE
from isogym.usd.mjc.mechanisms import add_mechanisms
from isogym.usd.mjc.options import parse_options
from isogym.usd.mjc.values import target
from isogym.usd.schemas import KEPT, MERGE_FIXED, RigidBodyMaterialCfg
from isogym.usd.touching import add_contact_rules
from isogym.usd.trees import TreeParser

FILE, TOP = "isogym:file", "isogym:top"
"""On an entity that is one tree of a whole file: that file's root, and the tree's first link."""
_OPTIONAL_IN_USD: frozenset[Feature] = frozenset(
    ["actuators", "site actuators", "muscles", "adhesion", "gravity compensation", "fluid drag"]
)
"""A USD file states these for MuJoCo alone, and other engines' readers pass over them."""


def parse_stage(
    stage: Usd.Stage,
    articulation_paths: Sequence[str],
    material: RigidBodyMaterialCfg,
    contact_compliance: Compliance,
    limit_compliance: Compliance,
) -> SceneModel:
    """`material` serves the colliders that bind none."""
    scene, forests = SceneModel({}, None, contact_compliance, limit_compliance), dict[Sdf.Path, Forest]()
    models: dict[Sdf.Path, list[ArticulationModel]] = {}
    for path in articulation_paths:
        if not (entity := stage.GetPrimAtPath(path)):
            raise ConfigError(f"{path} holds no rigid body (a prim with PhysicsRigidBodyAPI).")
        with naming_file(root := target(entity, FILE) or entity):
            forest = forests[root.GetPath()] = forests.get(root.GetPath()) or Forest(root)
            if not (tops := target_paths(entity, TOP) or forest.tops()) or not set(tops) <= set(forest.tops()):
                raise ConfigError(f"{path} holds no rigid body (a prim with PhysicsRigidBodyAPI).")
            model = TreeParser(forest, entity, tops, material, contact_compliance, limit_compliance).model
        scene.articulations[path] = model
        models.setdefault(root.GetPath(), []).append(model)
    _add_surroundings(scene, stage, list(forests), material)
    for path, forest in forests.items():
        with naming_file(forest.root):
            add_contact_rules(scene, forest, models[path])
            add_mechanisms(scene, forest.prims, forest.loops)
            scene.options = scene.options or parse_options(forest.root)
            mechanisms = scene.actuators, scene.tendons, scene.equalities, scene.contact_pairs
            require_finite([models[path], *mechanisms, scene.sites, scene.keyframes])
        for model in models[path]:
            _merge_if_asked(model, forest)
    for path in filter(lambda each: has_alternatives(stage.GetPrimAtPath(each)), articulation_paths):
        with alternatives_of(stage.GetPrimAtPath(path)) as roots:
            others = [_parse_alternative(root, scene, material) for root in roots]
        add_alternatives(scene, path, dict(others))
    if not any(authored(forest.root, SEPARATE) for forest in forests.values()):
        scene.optional_features |= _OPTIONAL_IN_USD
    return scene


def _merge_if_asked(model: ArticulationModel, forest: Forest) -> None:
    if authored(forest.root, MERGE_FIXED):
        merge_fixed_joints(model, {str(each) for each, prim in forest.bodies.items() if authored(prim, KEPT)})


def _parse_alternative(root: Usd.Prim, scene: SceneModel, material: RigidBodyMaterialCfg) -> tuple[str, SceneModel]:
    """As a scene of its own, with the name by which errors speak of it."""
    softness = scene.contact_compliance, scene.limit_compliance
    with naming_file(root):
        if not (forest := Forest(root)).tops():
            raise ConfigError(f"{root.GetName()} holds no rigid body (a prim with PhysicsRigidBodyAPI).")
        model = TreeParser(forest, root, forest.tops(), material, *softness).model
        add_contact_rules(own := SceneModel({model.path: model}, None, *softness), forest, [model])
        add_mechanisms(own, forest.prims, forest.loops)
        require_finite(own)
    _merge_if_asked(model, forest)
    return f"{root.GetName()} {root.GetAssetInfoByKey('name') or ''}".strip(), own


@contextlib.contextmanager
def naming_file(root: Usd.Prim) -> Iterator[None]:
    """Begin each error with the name of the file that this prim came from."""
    try:
        yield
    except IsogymError as error:
        if file := root.GetAssetInfoByKey("name"):
            raise type(error)(f"{file}: {error}") from None
        raise


def _add_surroundings(
    scene: SceneModel, stage: Usd.Stage, roots: list[Sdf.Path], material: RigidBodyMaterialCfg
) -> None:
    """The ground, the deformables, and the filters that reach from one file to another."""
    grounds, known = [], {body.path for model in scene.articulations.values() for body in model.bodies}
    for prim in prims_under(stage.GetPseudoRoot()):
        path = prim.GetPath()
        if prim.GetTypeName() == "Mesh" and (deformable := parse_deformable(prim)):
            scene.deformables[deformable.path] = deformable
        for other in target_paths(prim, "physics:filteredPairs"):
            if not any(path.HasPrefix(root) and other.HasPrefix(root) for root in roots):
                scene.collision_filters += itertools.product(_link_paths(scene, path), _link_paths(scene, other))
        if prim.HasAPI(UsdPhysics.RigidBodyAPI):
            if str(path) not in known:
                raise UnsupportedError(f"{path} is a rigid body outside any ArticulationCfg.")
        elif prim.HasAPI(UsdPhysics.CollisionAPI) and is_enabled(prim) and not owning_body(prim):
            if any(path.HasPrefix(each) for each in scene.articulations):
                continue  # the floor of the robot's own file
            grounds.append(parse_ground(prim, material, scene.contact_compliance))
    if len(grounds) > 1:
        paths = " and ".join(each.path for each in grounds[:2])
        raise ConfigError(
            f"The scene has {len(grounds)} ground planes, {paths}; it can have one. "
            "ignore=['floor'] leaves out a file's."
        )
    scene.ground = grounds[0] if grounds else None


def _link_paths(scene: SceneModel, prim: Sdf.Path) -> list[str]:
    """A whole file's entity has its links elsewhere than under its own path."""
    model = scene.articulations.get(path := str(prim))
    return [
        path,
        *(body.path for body in (model.bodies if model else ()) if not f"{body.path}/".startswith(f"{path}/")),
    ]
