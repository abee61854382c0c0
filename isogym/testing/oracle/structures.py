"""The few structures from which the oracle's scenes are drawn. Each costs an engine one compilation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from isogym.testing.oracle.layout import Layout, Part, hull, numbers, solid


@dataclass(frozen=True)
class Structure:
    """A layout, and how its scenes start."""

    name: str
    """As in "family/member". It seeds the scenes."""
    layout: Layout
    must_have: Literal["contact", "limit", "pair", "self-contact"] = "contact"
    """What is active in the step that is measured. A pair is a contact between two entities."""
    is_stacked: bool = False
    """Whether its bodies start upright and still, and not in any orientation and moving."""
    spread: float = 0.03
    """How far from the Z axis they start, m."""


def _pebble(seed: int) -> np.ndarray:
    directions = np.random.default_rng(seed).normal(size=(14, 3))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True) * [0.1, 0.08, 0.06]


def _frustum() -> np.ndarray:
    angles = np.arange(6) * np.pi / 3
    return np.array([(r * np.cos(a), r * np.sin(a), z) for r, z in ((0.1, -0.03), (0.08, 0.03)) for a in angles])


def random_robot(seed: int, parents: list[int], is_free: bool, self_collision: bool = False, feet: str = "") -> Part:
    """A tree of capsules on hinges and sliders, whose link `i + 1` hangs on link `parents[i]`.

    A free root is a ball, and a fixed one has no collider and stands 0.25 m up. With `feet`, a "box" or a "sphere",
    each branch ends in one.
    """
    rng = np.random.default_rng(seed)

    def direction() -> np.ndarray:
        vector = rng.normal(size=3)
        return vector / np.linalg.norm(vector)

    def children(parent: int, tip: np.ndarray) -> str:
        text = ""
        for link in 1 + np.flatnonzero(np.equal(parents, parent)):
            along = direction() + 0.7 * tip / max(float(np.linalg.norm(tip)), 1e-9)
            along *= rng.uniform(0.12, 0.18) / np.linalg.norm(along)
            kind, reach = ("slide", 0.05) if link % 4 == 3 else ("hinge", 2.5)
            start = tip if parent else 0.5 * along
            text += (
                f'<body name="link{link}" pos="{numbers(start)}"><joint name="joint{link}" type="{kind}" '
                f'axis="{numbers(np.cross(along, direction()) + 0.2 * along)}" range="{-reach} {reach}" '
                f'armature="0.004" damping="{0.03 if kind == "hinge" else 1.0}"/>'
                f'<geom type="capsule" size="0.025" fromto="{numbers([0.25 * along, 0.85 * along])}"/>'
            )
            if feet and link not in parents:
                text += f'<geom type="{feet}" size="0.04 0.03 0.02" pos="{numbers(1.1 * along)}"/>'
            text += children(int(link), along) + "</body>"
        return text

    fixed = '<inertial pos="0 0 0" mass="1" diaginertia="0.01 0.01 0.01"/>'
    root = '<freejoint/><geom type="sphere" size="0.06"/>' if is_free else fixed
    body = f'<body name="robot" pos="0 0 0.25">{root}{children(0, np.zeros(3))}</body>'
    return Part("robot", body, self_collision=self_collision)


BALL = solid("ball", '<geom type="sphere" size="0.06"/>')
ROD = solid("rod", '<geom type="capsule" size="0.04 0.09"/>')
BRICK = solid("brick", '<geom type="box" size="0.09 0.06 0.04"/>')
DRUM = solid("drum", '<geom type="cylinder" size="0.07 0.04"/>')
PEBBLE = hull("pebble", _pebble(0))
FRUSTUM = hull("frustum", _frustum())
MALLET = solid(
    "mallet",
    '<geom type="capsule" size="0.02" fromto="0 0 0 0.2 0 0"/>'
    '<geom type="capsule" size="0.04" fromto="0.2 -0.05 0 0.2 0.05 0"/><geom type="sphere" size="0.03"/>',
)
"""Its centre of mass is far from its origin."""
TABLE = solid("table", '<geom type="box" size="3 3 0.1"/>', (0, 0, -0.1), is_free=False)
CUBES = tuple(solid(f"cube{level}", '<geom type="box" size="0.05 0.05 0.05"/>') for level in range(3))
_FORK, _ARMS, _LEGS = [0, 1, 2, 1, 4], [0, 1, 2, 0, 4], [0, 1, 0, 3, 0, 5]
_ROBOT_DT = 1 / 200

_ALL = (
    Structure("plane/box", Layout((BRICK,))),
    Structure("plane/mallet", Layout((MALLET,))),
    Structure("plane/cylinder", Layout((DRUM,))),
    Structure("plane/hull", Layout((PEBBLE,))),
    Structure("table/round", Layout((TABLE, BALL, ROD), has_ground=False), "pair", spread=0.3),
    Structure("table/flat", Layout((TABLE, BRICK, DRUM, PEBBLE), has_ground=False), "pair", spread=0.4),
    Structure("pile/round", Layout((ROD, MALLET, BALL)), "pair"),
    Structure("pile/mixed", Layout((BRICK, DRUM, PEBBLE, BALL)), "pair"),
    Structure("stack/cubes", Layout(CUBES), "pair", is_stacked=True, spread=0.01),
    Structure("stack/mixed", Layout((FRUSTUM, DRUM, BRICK)), "pair", is_stacked=True, spread=0.01),
    Structure("tree/fixed", Layout((random_robot(1, _FORK, False),), _ROBOT_DT, has_ground=False), "limit"),
    Structure("tree/floating", Layout((random_robot(2, _LEGS, True, feet="box"),), _ROBOT_DT)),
    Structure(
        "self/fixed",
        Layout((random_robot(3, _ARMS, False, True, "sphere"),), _ROBOT_DT, has_ground=False),
        "self-contact",
    ),
    Structure("self/floating", Layout((random_robot(4, _ARMS, True, True),), _ROBOT_DT), "self-contact"),
    Structure(
        "robot/objects",
        Layout((random_robot(5, [0, 1, 2], False, feet="sphere"), BALL, BRICK), _ROBOT_DT),
        "pair",
        spread=0.2,
    ),
    Structure("robot/on a box", Layout((BRICK, random_robot(6, [0, 1, 0], True, feet="box")), _ROBOT_DT), "pair"),
)
STRUCTURES = {each.name: each for each in _ALL}
