"""The largest scenes that `fused` takes, and the first ones that it refuses."""

import numpy as np
import pytest

from isogym.backends.fused import FusedCfg
from isogym.errors import UnsupportedError
from isogym.testing.large_scenes import HELD_HEIGHT, PAST_LIMITS, WITHIN_LIMITS
from isogym.testing.oracle import reference
from isogym.testing.oracle.layout import set_drives
from isogym.testing.oracle.world import open_world


def assert_moves_as_in_mujoco(layout, seconds, tolerance):
    model = layout.mujoco_model()
    start = np.random.default_rng(0).uniform(-0.2, 0.2, model.nq)
    expected = reference.run(model, start, 0.0, seconds).qpos
    with open_world(layout, FusedCfg(), 1) as world:
        world.write(start, 0.0)
        world.run(seconds)
        assert np.abs(world.state()[0][0] - expected).max() < tolerance * np.abs(expected - start).max()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a chain of 60", "a tree of 128"])
def test_many_joints_swing_as_in_mujoco(name):
    """Two integrators of the first order may differ by one step's share of the motion."""
    assert_moves_as_in_mujoco(WITHIN_LIMITS[name], seconds=0.1, tolerance=1 / 24)


@pytest.mark.parametrize(
    ("name", "bodies", "joints"),
    [
        ("two hands of 16 and 4 objects", 6, 32),
        ("two hands of 24 and 30 objects", 32, 48),
        pytest.param("eight hands of 16 and 24 objects", 32, 128, marks=pytest.mark.slow),
    ],
)
def test_hands_and_their_objects_settle_as_in_mujoco(name, bodies, joints):
    layout = WITHIN_LIMITS[name]
    model, held = layout.mujoco_model(), [part for part in layout.parts if part.name.startswith(("cube", "slab"))]
    assert (len(layout.parts), model.nu) == (bodies, joints)
    set_drives(model, 3.0, 0.2)
    expected = reference.centres(model, reference.run(model, model.qpos0, 0.0, 1.0).qpos)
    assert expected[[model.body(part.name).id for part in held], 2].min() > HELD_HEIGHT
    with open_world(layout, FusedCfg(), 2, sensors=False) as world:
        world.load([model, model])
        world.run(1.0)
        for qpos in world.state()[0]:
            assert reference.centres(model, qpos) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(("layout", "limit"), PAST_LIMITS.values(), ids=PAST_LIMITS)
def test_a_scene_past_a_limit_is_told_the_limit_and_a_backend(layout, limit):
    with (
        pytest.raises(UnsupportedError, match=rf"(?s)\b{limit}\b.*newton_mjwarp"),
        open_world(layout, FusedCfg(), 1, False),
    ):
        pass
