"""Free rigid bodies in the cases that the oracle's scenes leave out."""

import numpy as np
import pytest

from isogym.backends.fused import FusedCfg
from isogym.testing.oracle import reference
from isogym.testing.oracle.layout import Layout, Part, solid
from isogym.testing.oracle.structures import MALLET
from isogym.testing.oracle.world import open_world

WELDED = solid(
    "welded",
    '<geom type="box" size=".09 .06 .02"/>'
    '<body name="lump" pos=".1 .02 0"><geom type="box" size=".02 .03 .05"/></body>',
)
FAR_HINGE = Part(
    "post",
    '<body name="post" pos="50 0 0"><inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>'
    '<body name="knob"><joint name="hinge"/><geom type="sphere" size=".05"/></body></body>',
)
"""It shares the body's island, whose joints then take the integrator's own rule."""


@pytest.mark.parametrize(
    ("parts", "integrator"),
    [((WELDED,), "implicitfast"), ((MALLET, FAR_HINGE), "midpoint")],
    ids=["welded", "midpoint"],
)
def test_a_tumbling_body_keeps_its_energy_and_momentum(parts, integrator):
    layout = Layout(parts, has_ground=False)
    model = layout.mujoco_model()
    model.opt.gravity[:] = 0.0
    start = model.qpos0, np.pad([0.0, 0.0, 0.0, 12.0, 9.0, 14.0], (0, model.nv - 6))
    with open_world(layout, FusedCfg(integrator=integrator), 1, sensors=False) as world:
        world.load([model])
        world.write(*start)
        world.run(5.0)
        end = [each[0] for each in world.state()]
    assert reference.energy(model, *end) == pytest.approx(reference.energy(model, *start), rel=1e-3)
    assert reference.momentum(model, *end)[1] == pytest.approx(reference.momentum(model, *start)[1], abs=1e-3)


@pytest.mark.parametrize("friction_model", ["convex", "coulomb"])
def test_a_ball_with_rolling_friction_rests_at_mujocos_depth_however_slippery(friction_model):
    geom = '<geom type="sphere" size="0.02" condim="6" priority="1" friction="1 0.005 0.001"/>'
    layout, frictions = Layout((solid("ball", geom, (0, 0, 0.02)),)), [1.0, 0.02, 0.005, 0.001, 0.0]
    models = [layout.mujoco_model() for _ in frictions]
    for model, friction in zip(models, frictions, strict=True):
        model.geom_friction[1, 0] = friction
    with open_world(layout, FusedCfg(friction_model=friction_model), len(models), sensors=False) as world:
        world.load(models)
        world.run(1.0)
        expected = [reference.run(model, model.qpos0, 0.0, 1.0).qpos[2] for model in models]
        assert world.state()[0][:, 2] == pytest.approx(expected, abs=1e-5)
