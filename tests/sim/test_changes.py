import pytest
import torch
import warp as wp
from hypothesis import given
from hypothesis import strategies as st

from isogym.sim import ChangeWatch, ClonePlan, SimulationCfg, SimulationContext


@pytest.fixture(scope="module")
def watched():
    with SimulationContext(SimulationCfg(device="cpu")) as sim:
        sim.set_clone_plan(ClonePlan.grid(4, 1.0))
        values = sim.zeros(3, dtype=wp.vec2)
        yield sim, ChangeWatch(sim, {"values": [sim.gravity, values]}), values.torch


@given(
    st.dictionaries(
        st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(0, 1)), st.sampled_from([1.0, -1.0, 1e-30])
    )
)
def test_exactly_the_envs_that_changed_are_flagged(watched, writes):
    sim, watch, values = watched
    sim.dispatcher.replay(watch.issue_accept, "values")
    watch.flags.torch.zero_()
    before = values.clone()
    for cell, value in writes.items():
        values[cell] = value
    sim.dispatcher.replay(watch.issue_check, "values")
    changed = (values != before).flatten(1).any(1)
    assert torch.equal(watch.envs["values"].torch, changed) and watch.flags.torch.item() == changed.any()


def test_a_write_that_was_found_but_not_sent_is_found_again_after_forget(watched):
    sim, watch, values = watched
    values[2] += 1.0
    found = []
    for forgets in (False, True, False, False):
        sim.dispatcher.replay(watch.issue_check, "values")
        found.append(watch.envs["values"].torch[2].item())
        if forgets:
            watch.forget()
    assert found == [True, False, True, False]
