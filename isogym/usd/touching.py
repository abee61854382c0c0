"""Which of a file's shapes touch each other."""

import dataclasses
import itertools
from collections import defaultdict

from pxr import Sdf

from isogym.model import ArticulationModel, Ground, SceneModel, Shape
from isogym.usd.attributes import authored, is_as_mujoco, target_paths
from isogym.usd.forest import Forest
from isogym.usd.mjc.bodies import SEPARATE
from isogym.usd.mjc.options import disabled_flags
from isogym.usd.mjc.pairs import ONLY_TOUCHES, masked_pairs, parse_pair
from isogym.usd.mjc.values import PAIR

_Member = tuple[ArticulationModel | None, int, Shape | Ground]
"""A surface, after its articulation and its index there. The ground has none."""


def add_contact_rules(scene: SceneModel, forest: Forest, models: list[ArticulationModel]) -> None:
    """`models` are those of the forest's trees, before any of their links are merged."""
    members = _members(scene, forest, models)

    def both(first: str, second: str) -> list[tuple[_Member, _Member]]:
        return list(itertools.product(members.get(first, ()), members.get(second, ())))

    apart = [
        (str(prim.GetPath()), str(other))
        for prim in forest.prims
        for other in target_paths(prim, "physics:filteredPairs")
    ]
    apart += masked_pairs([each for own in forest.colliders.values() for each in own if str(each.GetPath()) in members])
    listed = [(prim, parse_pair(prim)) for prim in forest.prims if prim.GetTypeName() == PAIR]
    forced = {frozenset((a[2].path, b[2].path)) for _, pair in listed for a, b in both(pair.first, pair.second)}
    for (ours, i, first), (theirs, j, second) in (each for paths in apart for each in both(*paths)):
        if frozenset((first.path, second.path)) in forced:
            continue
        if ours is not theirs:
            scene.collision_filters.append((first.path, second.path))
        elif ours is not None and first is not second and ours.shapes[i].body != ours.shapes[j].body:
            ours.excluded_pairs.add((min(i, j), max(i, j)))
    for model in models:
        _add_neighbours(model, forest)
    for prim, pair in listed:
        for (ours, i, first), (theirs, j, second) in both(pair.first, pair.second):
            if ours is not None and ours is theirs:
                units = ours.rigid_units()
                if not ours.self_collision or units[ours.shapes[i].body] == units[ours.shapes[j].body]:
                    continue
                if ours.are_neighbours(i, j, units):
                    ours.added_pairs.add((min(i, j), max(i, j)))
            if not authored(prim, ONLY_TOUCHES):
                own = dataclasses.replace(pair, first=first.path, second=second.path)
                scene.contact_pairs[frozenset((first.path, second.path))] = own


def _members(scene: SceneModel, forest: Forest, models: list[ArticulationModel]) -> dict[str, list[_Member]]:
    """By the path of each collider, and of each link."""
    members, colliders = defaultdict(list), {str(each.GetPath()) for own in forest.colliders.values() for each in own}
    for model in models:
        for index, shape in enumerate(model.shapes):
            collider = shape.path if shape.path in colliders else shape.path.rpartition("/")[0]
            for path in {collider, model.bodies[shape.body].path}:
                members[path].append((model, index, shape))
    found: dict[str, list[_Member]] = dict(members)  # type: ignore[arg-type]
    if scene.ground and scene.ground.path in colliders:
        found[scene.ground.path] = [(None, 0, scene.ground)]
    return found


def _add_neighbours(model: ArticulationModel, forest: Forest) -> None:
    """Trees that share a base touch each other as they would apart. In MuJoCo, the world touches its children too."""
    tops = [forest.lineage(Sdf.Path(each.path))[-1] if each.prim_poses else None for each in model.bodies]
    are_separate = len(set(filter(None, tops))) > 1 and (
        authored(forest.root, SEPARATE) or any(top not in forest.incoming for top in tops if top)
    )
    as_mujoco = model.self_collision and is_as_mujoco(forest.root)
    if not (are_separate or as_mujoco):
        return
    units, has_parent_filter = model.rigid_units(), "filterparent" not in disabled_flags(forest.root)
    is_world = model.fixed_base and not model.is_mocap
    for (i, first), (j, second) in itertools.combinations(enumerate(model.shapes), 2):
        is_across, both = tops[first.body] != tops[second.body], (units[first.body], units[second.body])
        if not (is_across or model.self_collision):
            model.excluded_pairs.add((i, j))
        is_spared = is_across or (as_mujoco and (not has_parent_filter or (is_world and 0 in both)))
        if (
            is_spared
            and both[0] != both[1]
            and (i, j) not in model.excluded_pairs
            and model.are_neighbours(i, j, units)
        ):
            model.added_pairs.add((i, j))
    model.self_collision = True
