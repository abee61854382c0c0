"""Joins a `MultiAssetCfg`'s assets into one articulation, and refuses what they must share and do not."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from isogym.errors import ConfigError, UnsupportedError
from isogym.model.alternatives import OWN_OF_BODY, OWN_OF_JOINT, are_apart
from isogym.model.articulation import ArticulationModel
from isogym.model.equalities import TendonCoupling
from isogym.model.ordering import reorder
from isogym.model.scene import SceneModel
from isogym.model.sites import Site
from isogym.model.tendons import Tendon

_LABELS = ("name", "path")
_OF_ROOT = (
    "fixed_base",
    "self_collision",
    "is_mocap",
    "fluid",
    "root_damping",
    "root_armature",
    "root_friction",
    "root_stiffness",
)


def add_alternatives(scene: SceneModel, path: str, others: dict[str, SceneModel]) -> None:
    """Each of `others` holds one asset, under the name that errors give it. Its parts take the first's names."""
    model, count = scene.articulations[path], len(others) + 1
    for shape in model.shapes:
        shape.turn = 0, count
    for number, (name, own) in enumerate(others.items(), start=1):
        (other,) = own.articulations.values()
        _match_by_name(model, other)
        if difference := _tree_difference(model, other):
            raise UnsupportedError(f"{name} must have the joint tree of the first of {path}'s assets: {difference}.")
        if difference := _Mechanisms(scene, model, own, number).difference():
            raise UnsupportedError(
                f"{name} must have the actuators, tendons and equalities of the first of {path}'s assets, but for "
                f"where they are anchored: {difference}. Leave its own out with FileCfg(ignore=[...]), and the "
                "first's serve."
            )
        _add_shapes(scene, model, own, (number, count))
        for body, its_body in zip(model.bodies, other.bodies, strict=True):
            its_body.name, its_body.path = body.name, body.path
        for joint, its_joint in zip(model.joints, other.joints, strict=True):
            its_joint.frame = its_joint.frame[:, [*np.roll(range(3), joint.axis - its_joint.axis), 3]]
            its_joint.name, its_joint.path, its_joint.axis = joint.name, joint.path, joint.axis
        model.alternatives.append(other)
    pairs = itertools.combinations(range(len(model.shapes) * model.self_collision), 2)
    model.excluded_pairs |= {(a, b) for a, b in pairs if model.shapes[a].turn != model.shapes[b].turn}


def _match_by_name(first: ArticulationModel, other: ArticulationModel) -> None:
    """Files may list the same links in another order. With other names, the order is all that there is to go by."""
    joints, bodies = ([each.name for each in parts] for parts in (first.joints, first.bodies))
    if len({*joints}) == len(joints) and len({*bodies}) == len(bodies):
        with contextlib.suppress(ConfigError):
            reorder(other, joints, bodies)


def _add_shapes(scene: SceneModel, model: ArticulationModel, own: SceneModel, turn: tuple[int, int]) -> None:
    (other,), first = own.articulations.values(), len(model.shapes)
    paths = {
        shape.path: f"{model.bodies[shape.body].path}/alternative_{turn[0]}{shape.path.removeprefix(other.path)}"
        for shape in other.shapes
    }
    model.shapes += [dataclasses.replace(shape, path=paths[shape.path], turn=turn) for shape in other.shapes]
    model.excluded_pairs |= {(first + a, first + b) for a, b in other.excluded_pairs}
    model.added_pairs |= {(first + a, first + b) for a, b in other.added_pairs}
    for pair in own.contact_pairs.values():
        moved = dataclasses.replace(pair, first=paths[pair.first], second=paths[pair.second])
        scene.contact_pairs[frozenset((moved.first, moved.second))] = moved


def _leaves(ours: Any, theirs: Any, field: str, skipped: tuple[str, ...] = ()) -> Iterator[tuple[str, Any, Any]]:
    """The values that stand at the same place in two parts, each with the name of its field. A site stays whole."""
    if type(ours) is type(theirs) and dataclasses.is_dataclass(ours) and not isinstance(ours, Site):
        for name in (each.name for each in dataclasses.fields(ours) if each.name not in skipped):
            yield from _leaves(getattr(ours, name), getattr(theirs, name), name)
    elif isinstance(ours, list | tuple) and isinstance(theirs, list | tuple) and len(ours) == len(theirs):
        for both in zip(ours, theirs, strict=True):
            yield from _leaves(*both, field)
    else:
        yield field, ours, theirs


def _are_equal(ours: Any, theirs: Any) -> bool:
    if all(isinstance(each, float | np.ndarray) for each in (ours, theirs)):
        return np.allclose(ours, theirs, rtol=1e-5, atol=1e-9)
    return all(isinstance(each, int | float | str | None) for each in (ours, theirs)) and ours == theirs


def _differing_field(ours: Any, theirs: Any, skipped: tuple[str, ...]) -> str:
    return next((field for field, *both in _leaves(ours, theirs, "", skipped) if not _are_equal(*both)), "")


def _tree_difference(first: ArticulationModel, other: ArticulationModel) -> str:
    for field in _OF_ROOT:
        if getattr(first, field) != getattr(other, field):
            return f"its {field} differs"
    if (len(first.bodies), len(first.joints)) != (len(other.bodies), len(other.joints)):
        return f"it has {len(other.bodies)} links and {len(other.joints)} joints"
    for ours, theirs in zip(first.bodies, other.bodies, strict=True):
        if field := _differing_field(ours, theirs, (*_LABELS, *OWN_OF_BODY, "prim_poses")):
            return f"the {field} of its link {theirs.name!r} differs"
    for own, its in zip(first.joints, other.joints, strict=True):
        if field := _differing_field(own, its, (*_LABELS, *OWN_OF_JOINT, "axis")):
            return f"the {field} of its joint {its.name!r} differs"
    return ""


class _Mechanisms:
    """Compares one asset's with the first's, and notes on the first's sites where that asset has them."""

    def __init__(self, scene: SceneModel, model: ArticulationModel, own: SceneModel, number: int) -> None:
        self._scene, self._own, self._number = scene, own, number
        self._index = [each.path for each in scene.articulations.values()].index(model.path)
        (other,) = own.articulations.values()
        parts: Iterator[tuple[Any, Any]] = zip(
            [*other.joints, *other.bodies, *own.tendons],
            [*model.joints, *model.bodies, *self._of_first(scene.tendons)],
            strict=False,
        )
        self._paths = {theirs.path: ours.path for theirs, ours in parts}

    def _of_first(self, parts: list[Any]) -> list[Any]:
        return [each for each in parts if self._index in self._scene.articulations_of(each)]

    def difference(self) -> str:
        scene, own = self._scene, self._own
        named = {site.name: site for site in own.sites}
        for site in scene.sites:
            if (
                site.name in named
                and scene.locate(site).articulation == self._index
                and not self._note(site, named[site.name])
            ):
                return f"its site {site.name!r} is on another link"
        kinds: dict[str, tuple[list[Any], list[Any]]] = {
            "actuators": (scene.actuators, own.actuators),
            "tendons": (scene.tendons, own.tendons),
            "equalities": (scene.equalities, own.equalities),
        }
        for kind, (every, theirs) in kinds.items():
            ours = self._of_first(every)
            if not theirs or (kind == "tendons" and not own.acting_tendons()):
                continue
            if len(ours) != len(theirs):
                return f"it has {len(theirs)} {kind}, and the first {len(ours)}"
            for first, its in zip(ours, theirs, strict=True):
                for field, *both in _leaves(first, its, "kind", (*_LABELS, *self._idle_fields(its))):
                    if not self._agree(*both):
                        return f"the {field} of {its.name!r} differs"
        return ""

    def _idle_fields(self, part: Any) -> list[str]:
        """A tendon's lengths follow from its links', and often act on nothing."""
        if not isinstance(part, Tendon):
            return []
        couplings = (each for each in self._own.equalities if isinstance(each, TendonCoupling))
        is_coupled = any(part.path in (each.follower, each.leader) for each in couplings)
        return ["reference_length"] * (not is_coupled) + ["spring_range"] * (not part.stiffness)

    def _agree(self, ours: Any, theirs: Any) -> bool:
        if isinstance(ours, Site) and isinstance(theirs, Site):
            return self._note(ours, theirs)
        return _are_equal(ours, self._paths.get(theirs, theirs) if isinstance(theirs, str) else theirs)

    def _note(self, ours: Site, theirs: Site) -> bool:
        """False if they are on different links."""
        first, its = self._scene.locate(ours), self._own.locate(theirs)
        if are_apart([first.pose, its.pose]):
            ours.alternatives[self._number] = ours.pose @ np.linalg.inv(first.pose) @ its.pose
        return first.body == its.body
