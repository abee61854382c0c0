"""Scenes at the limits of `fused`, and just past them. `benchmarks/sizes.py` times them."""

from typing import Any

from isogym.testing.oracle.layout import Layout, Part, solid

_BASE = '<inertial pos="0 0 0" mass="1" diaginertia="0.01 0.01 0.01"/>'
_DT = 1 / 240
HELD_HEIGHT = 0.2
"""What lies on a hand is above this, m."""


def _limb(name: str, joints: int, start: str, length: float = 0.05, colliders: bool = False) -> str:
    """A chain along X, whose hinges are about Y and Z in turn."""
    shape = f'<geom type="capsule" size="0.008" fromto="0.008 0 0 {length - 0.008} 0 0"/>' * colliders
    links = (
        f'<body name="{name}_{index}" pos="{f"{length} 0 0" if index else start}">'
        f'<joint name="{name}_joint_{index}" axis="0 {1 - index % 2} {index % 2}" armature="0.005"/>'
        f'<inertial pos="{length / 2} 0 0" mass="0.05" diaginertia="2e-5 4e-5 4e-5"/>{shape}'
        for index in range(joints)
    )
    return "".join(links) + "</body>" * joints


def tree(limbs: int, joints: int) -> Layout:
    """Chains of `joints` hinges each on one fixed base, with no colliders."""
    branches = "".join(_limb(f"limb{index}", joints, f"0 {0.1 * index} 0") for index in range(limbs))
    return Layout((Part("tree", f'<body name="tree">{_BASE}{branches}</body>'),), _DT, has_ground=False)


def _hand(name: str, y: float, fingers: int) -> Part:
    """A level palm whose top is at z = 0.21, with fingers of four joints, 20 mm apart."""
    starts = (f"0.06 {0.02 * index - 0.01 * (fingers - 1):g} 0" for index in range(fingers))
    limbs = "".join(_limb(f"{name}{index}", 4, start, 0.03, True) for index, start in enumerate(starts))
    palm = '<geom type="box" size="0.05 0.06 0.01"/>'
    return Part(name, f'<body name="{name}" pos="0 {y} 0.2">{palm}{limbs}</body>', self_collision=True)


def _ball(index: int, pos: Any) -> Part:
    return solid(f"ball{index}", '<geom type="sphere" size="0.02"/>', pos)


def hands(count: int, fingers: int, balls: int = 0) -> Layout:
    """Self-colliding hands of `4 * fingers` joints, each with a cube on its palm and a slab on its fingers.

    The hands come first among the parts, and the balls, which lie on the ground, last.
    """
    sides = [0.4 * index - 0.2 * (count - 1) for index in range(count)]
    held = [
        solid(f"{name}{side}", f'<geom type="box" size="{size}"/>', (x, y, z))
        for side, y in enumerate(sides)
        for name, size, x, z in (("cube", "0.02 0.02 0.02", 0, 0.23), ("slab", "0.03 0.04 0.01", 0.11, 0.218))
    ]
    loose = [_ball(index, (0.5 + 0.05 * (index // 5), 0.05 * (index % 5), 0.03)) for index in range(balls)]
    return Layout((*(_hand(f"hand{side}_", y, fingers) for side, y in enumerate(sides)), *held, *loose), _DT)


def _comb(teeth: int) -> Layout:
    geoms = "".join(f'<geom type="sphere" size="0.02" pos="{0.05 * index:g} 0 0"/>' for index in range(teeth))
    return Layout((solid("comb", geoms, (0, 0, 0.02)),))


WITHIN_LIMITS = {
    "a chain of 15": tree(1, 15),
    "a chain of 30": tree(1, 30),
    "a chain of 60": tree(1, 60),
    "a tree of 128": tree(8, 16),
    "two hands of 16 and 4 objects": hands(2, 4),
    "two hands of 24 and 30 objects": hands(2, 6, balls=26),
    "eight hands of 16 and 24 objects": hands(8, 4, balls=8),
}
"""The last has both the most joints and the most bodies that can touch."""

PAST_LIMITS = {
    "129 joints in a robot": (tree(3, 43), 128),
    "140 joints that touch": (hands(7, 5), 128),
    "33 bodies": (Layout(tuple(_ball(index, (index, 0, 1)) for index in range(33))), 32),
    "1025 colliders that touch": (Layout((*_comb(1024).parts, _ball(0, (0, 0, 1)))), 1024),
}
"""Each with the limit that its error must name."""
