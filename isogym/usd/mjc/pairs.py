"""Which colliders of a file touch: its masks, and the pairs that it lists."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from pxr import Usd

from isogym.errors import ConfigError
from isogym.model import MUJOCO_COMPLIANCE, ContactPair
from isogym.usd.attributes import target_paths
from isogym.usd.mjc.values import compliance, number, numbers

COLLIDERS = "isogym:colliders"
ONLY_TOUCHES = "isogym:onlyTouches"
"""On a pair whose own values are ignored."""
DEFAULT_FRICTION = (1.0, 0.005, 0.0001)
"""Sliding, torsional and rolling."""


def parse_pair(prim: Usd.Prim) -> ContactPair:
    paths, dimension = target_paths(prim, COLLIDERS), int(number(prim, "mjc:condim", 3))
    sliding, torsional, rolling = numbers(prim, "isogym:friction", DEFAULT_FRICTION)
    if len(paths) != 2 or dimension not in (1, 3, 4, 6) or min(sliding, torsional, rolling) < 0:
        raise ConfigError(f"{prim.GetPath()}: it needs two colliders, a valid condim and no negative friction.")
    margin, softness = max(number(prim, "mjc:margin"), 0.0), compliance(prim) or MUJOCO_COMPLIANCE
    return ContactPair(str(paths[0]), str(paths[1]), sliding, dimension, torsional, rolling, margin, softness)


def _masks(collider: Usd.Prim) -> tuple[int, int]:
    return int(number(collider, "mjc:contype", 1)), int(number(collider, "mjc:conaffinity", 1))


def are_masked(first: Usd.Prim, second: Usd.Prim) -> bool:
    """Whether their `contype` and `conaffinity` keep two colliders of one file apart."""
    ours, theirs = _masks(first), _masks(second)
    return not (ours[0] & theirs[1] or ours[1] & theirs[0])


def masked_pairs(colliders: list[Usd.Prim]) -> Iterator[tuple[str, str]]:
    """The paths of all those."""
    groups = defaultdict(list)
    for prim in colliders:
        groups[_masks(prim)].append(prim)
    for ours, theirs in itertools.combinations_with_replacement(groups.values(), 2):
        if are_masked(ours[0], theirs[0]):
            paths = [[str(each.GetPath()) for each in group] for group in (ours, theirs)]
            yield from itertools.combinations(paths[0], 2) if ours is theirs else itertools.product(*paths)
