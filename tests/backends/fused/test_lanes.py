"""The program that a GPU's lanes run, taken in turns on the CPU, against one lane and against C MuJoCo."""

import dataclasses
import functools
import re

import numpy as np
import pytest

from isogym.backends.fused import FusedCfg, islands
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sim import SimulationCfg, SimulationContext
from isogym.testing.large_scenes import WITHIN_LIMITS
from isogym.testing.oracle.scenes import LEAD_IN, draw_scenes
from isogym.testing.oracle.structures import STRUCTURES
from isogym.testing.oracle.survey import CONVERGED, roll_out
from isogym.testing.oracle.verdicts import ROUNDING, UNEXPLAINED, Trial
from isogym.testing.oracle.world import World, open_world

COUNT = 11
"""With one lane, a CPU steps eight envs together, and then the other three."""


@functools.cache
def scenes_of(name):
    return draw_scenes(STRUCTURES[name], COUNT)


def steps(name, **settings):
    """Each scene's measured step."""
    with open_world(STRUCTURES[name].layout, FusedCfg(**settings), COUNT) as world:
        return [first for (first,) in roll_out(world, scenes_of(name), LEAD_IN, 1)]


def trials(name):
    return [Trial(scene.model, scene.qpos[-1], scene.qvel[-1]) for scene in scenes_of(name)]


@pytest.mark.parametrize(("name", "lanes"), [("self/floating", 4), ("robot/objects", 8), ("pile/round", 16)])
class TestLanes:
    def test_each_sweep_is_that_of_one_lane(self, name, lanes):
        """After so few sweeps, a lost warm start or another order of the rows would show."""
        few = {"iterations": 1, "tolerance": 0.0}
        for trial, ours, one in zip(trials(name), steps(name, lanes=lanes, **few), steps(name, **few), strict=True):
            assert max(trial.error(ours, one), trial.force_error(ours, one)) < ROUNDING

    def test_the_converged_step_is_mujocos(self, name, lanes):
        for trial, ours in zip(trials(name), steps(name, lanes=lanes, **CONVERGED), strict=True):
            assert trial.explain(ours).cause != UNEXPLAINED


def test_rows_and_contacts_that_overflow_into_far_memory_give_the_same_step(monkeypatch):
    name, choose_target = "pile/round", islands.choose_target
    roomy = steps(name, lanes=16)
    monkeypatch.setattr(
        islands, "choose_target", lambda *given: dataclasses.replace(choose_target(*given), near_size=0)
    )
    for trial, ours, expected in zip(trials(name), steps(name, lanes=16), roomy, strict=True):
        assert max(trial.error(ours, expected), trial.force_error(ours, expected)) < ROUNDING
        assert np.abs(ours.contacts.forces).max() > 0


def test_an_envs_bits_depend_on_neither_its_place_in_a_gang_nor_the_threads(tmp_path):
    name, ends = "pile/round", []
    layout, order = STRUCTURES[name].layout, np.arange(2 * COUNT) % COUNT
    for threads, numbers in ((1, np.arange(COUNT)), (2, order[::-1])):
        with SimulationContext(SimulationCfg(layout.dt, "cpu", physics=FusedCfg(), num_threads=threads)) as sim:
            cfg = InteractiveSceneCfg(num_envs=len(numbers), env_spacing=0.0, entities=layout.entities(tmp_path))
            scene, scenes = InteractiveScene(cfg), [scenes_of(name)[number] for number in numbers]
            sim.reset()
            world = World(layout, scene)
            world.load([each.model for each in scenes])
            world.write([each.qpos[0] for each in scenes], [each.qvel[0] for each in scenes])
            world.step(30)
            ends.append(np.hstack(world.state()))
    assert np.array_equal(ends[0][order[::-1]], ends[1])


def test_the_largest_scene_fits_the_shared_memory_of_a_block(monkeypatch):
    """The step is written for CUDA, and not run."""
    choose_target = islands.choose_target
    monkeypatch.setattr(islands, "choose_target", lambda island, _, envs: choose_target(island, "cuda", envs))
    with open_world(WITHIN_LIMITS["eight hands of 16 and 24 objects"], FusedCfg(lanes=32), 1, sensors=False) as world:
        (island,) = world.scene.sim.physics_manager._islands.values()
    (floats,) = re.findall(r"__shared__ .* shared\[(\d+)\]", island._step.source.text)
    assert 0 < 4 * int(floats) <= 48 * 1024
