"""What two surfaces make together, against C MuJoCo's own contacts."""

import mujoco
import numpy as np
import pytest

from isogym.errors import ConfigError
from isogym.model import Compliance, Surface, contact_surface

SCENE = Compliance(0.03, 1.2, 0.8)


def random_surface(rng):
    dimension = rng.choice([1, 3, 4, 6])
    own = Compliance(*rng.uniform([0.01, 0.5, 0.5, 0.9, 0.001, 0.2, 1], [0.1, 2, 0.9, 0.99, 0.01, 0.8, 4]))
    frictions, is_used = rng.uniform(0.01, 0.1, 2), np.array([dimension >= 4, dimension == 6])
    return Surface(
        torsional_friction=frictions[0] * is_used[0],
        rolling_friction=frictions[1] * is_used[1],
        unused_friction=tuple(frictions * ~is_used),
        spring=tuple(rng.uniform([100, 1], [5000, 100])) if rng.random() < 0.2 else None,
        frictionless=dimension == 1,
        compliance=own if rng.random() < 0.7 else None,
        margin=rng.uniform(0, 0.01),
        priority=int(rng.integers(2)),
    ), int(dimension)


def test_a_contact_is_made_as_in_mujoco():
    rng = np.random.default_rng(0)
    for _ in range(100):
        spec, surfaces, sliding = mujoco.MjSpec(), [], rng.uniform(0.1, 2, 2)
        for index, friction in enumerate(sliding):
            surface, dimension = random_surface(rng)
            body = spec.worldbody.add_body(pos=[0, 0, 0.19 * index])
            body.add_freejoint()
            body.add_geom(
                size=[0.1, 0, 0],
                condim=dimension,
                friction=[friction, *surface.other_frictions],
                solref=surface.solref(SCENE),
                solimp=surface.solimp(SCENE),
                margin=surface.margin,
                priority=surface.priority,
            )
            surfaces.append(surface)
        data = mujoco.MjData(model := spec.compile())
        mujoco.mj_forward(model, data)
        (theirs,), ours = data.contact, contact_surface(*surfaces, SCENE)
        friction = {"first": sliding[0], "second": sliding[1], "max": sliding.max()}[ours.friction_rule]
        assert ours.dimension == theirs.dim
        assert ours.margin == pytest.approx(theirs.includemargin)
        frictions = [friction, ours.torsional_friction, ours.rolling_friction]
        assert frictions == pytest.approx(theirs.friction[1:4] * [1, theirs.dim >= 4, theirs.dim == 6])
        solref = ours.time_constant, ours.damping_ratio
        if theirs.solref[0] < 0:
            solref = -1 / (ours.time_constant * ours.damping_ratio) ** 2, -2 / ours.time_constant
        assert solref == pytest.approx(theirs.solref)
        curve = ours.impedance, ours.deep_impedance, ours.width, ours.midpoint, ours.power
        assert curve == pytest.approx(theirs.solimp)


def test_plain_surfaces_have_exactly_the_scenes_compliance():
    (contact,) = {contact_surface(Surface(), Surface(), SCENE), contact_surface(Surface(), Surface(), SCENE)}
    assert (contact.time_constant, contact.impedance, contact.deep_impedance) == (0.03, 0.8, 0.8)


def test_a_priority_wins_over_a_combine_mode():
    soft = Surface(combine_modes=("min", "multiply"))
    assert contact_surface(soft, Surface(), SCENE).friction_rule == "min"
    assert contact_surface(soft, Surface(priority=1), SCENE).restitution_rule == "second"


@pytest.mark.parametrize("bad", [{"deep_impedance": 1.0}, {"width": 0.0}, {"midpoint": 0.0}, {"power": 0.5}])
def test_a_curve_out_of_range_is_refused(bad):
    with pytest.raises(ConfigError, match=next(iter(bad))):
        Compliance(**bad).validate()
