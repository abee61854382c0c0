"""The largest scenes that `fused` takes, and the first ones that it refuses."""

import numpy as np
import pytest

from isogym.backends.fused import FusedCfg
from isogym.errors import UnsupportedError
from isogym.testing.oracle import reference
from isogym.testing.oracle.layout import Layout, Part, set_drives, solid
from isogym.testing.oracle.world import open_world

_BASE = '<inertial pos="0 0 0" mass="1" diaginertia="0.01 0.01 0.01"/>'


def limb(name, joints, start="0 0 0", length=0.05, colliders=False):
    """A chain along X, whose hinges are about Y and Z in turn."""
    shape = f'<geom type="capsule" size="0.008" fromto="0.008 0 0 {length - 0.008} 0 0"/>' * colliders
    links = (
        f'<body name="{name}_{index}" pos="{f"{length} 0 0" if index else start}">'
        f'<joint name="{name}_joint_{index}" axis="0 {1 - index % 2} {index % 2}" armature="0.005"/>'
        f'<inertial pos="{length / 2} 0 0" mass="0.05" diaginertia="2e-5 4e-5 4e-5"/>{shape}'
        for index in range(joints)
    )
    return "".join(links) + "</body>" * joints


def tree(limbs, joints):
    branches = "".join(limb(f"limb{index}", joints, f"0 {0.1 * index} 0") for index in range(limbs))
    return Layout((Part("tree", f'<body name="tree">{_BASE}{branches}</body>'),), 1 / 240, has_ground=False)


def hand(name, y):
    """A level palm whose top is at z = 0.21, with six fingers of four joints, 20 mm apart."""
    fingers = "".join(limb(f"{name}{index}", 4, f"0.06 {0.02 * index - 0.05} 0", 0.03, True) for index in range(6))
    palm = '<geom type="box" size="0.05 0.06 0.01"/>'
    return Part(name, f'<body name="{name}" pos="0 {y} 0.2">{palm}{fingers}</body>', self_collision=True)


def ball(index, pos):
    return solid(f"ball{index}", '<geom type="sphere" size="0.02"/>', pos)


def assert_moves_as_in_mujoco(layout, seconds, tolerance):
    model = layout.mujoco_model()
    start = np.random.default_rng(0).uniform(-0.2, 0.2, model.nq)
    expected = reference.run(model, start, 0.0, seconds).qpos
    with open_world(layout, FusedCfg(), 1) as world:
        world.write(start, 0.0)
        world.run(seconds)
        assert np.abs(world.state()[0][0] - expected).max() < tolerance * np.abs(expected - start).max()


@pytest.mark.slow
@pytest.mark.xfail(strict=False, reason="pending engine", run=False)
@pytest.mark.parametrize(("limbs", "joints"), [(1, 60), (8, 16)], ids=["a chain of 60", "a tree of 128"])
def test_many_joints_swing_as_in_mujoco(limbs, joints):
    """Two integrators of the first order may differ by one step's share of the motion."""
    assert_moves_as_in_mujoco(tree(limbs, joints), seconds=0.1, tolerance=1 / 24)


@pytest.mark.xfail(strict=False, reason="pending engine", run=False)
def test_two_hands_and_thirty_objects_settle_as_in_mujoco():
    """Each hand has a cube on its palm and a slab on its fingers. Balls lie on the ground."""
    held = [
        solid(f"{name}{side}", f'<geom type="box" size="{size}"/>', (x, y, z))
        for side, y in enumerate((-0.2, 0.2))
        for name, size, x, z in (("cube", "0.02 0.02 0.02", 0, 0.23), ("slab", "0.03 0.04 0.01", 0.11, 0.218))
    ]
    balls = [ball(index, (0.5 + 0.05 * (index // 5), 0.05 * (index % 5), 0.03)) for index in range(26)]
    layout = Layout((hand("left", -0.2), hand("right", 0.2), *held, *balls), dt=1 / 240)
    model = layout.mujoco_model()
    assert (len(layout.parts), model.nu) == (32, 48)
    set_drives(model, 3.0, 0.2)
    expected = reference.centres(model, reference.run(model, model.qpos0, 0.0, 1.0).qpos)
    assert expected[[model.body(part.name).id for part in held], 2].min() > 0.2
    with open_world(layout, FusedCfg(), 2, sensors=False) as world:
        world.load([model, model])
        world.run(1.0)
        for qpos in world.state()[0]:
            assert reference.centres(model, qpos) == pytest.approx(expected, abs=0.002)


@pytest.mark.xfail(strict=False, reason="pending engine")
@pytest.mark.parametrize(
    ("layout", "limit"),
    [(tree(3, 43), 128), (Layout(tuple(ball(index, (index, 0, 1)) for index in range(33))), 32)],
    ids=["129 joints", "33 bodies"],
)
def test_a_scene_past_a_limit_is_told_the_limit_and_a_backend(layout, limit):
    with (
        pytest.raises(UnsupportedError, match=rf"(?s)\b{limit}\b.*newton_mjwarp"),
        open_world(layout, FusedCfg(), 1, False),
    ):
        pass
