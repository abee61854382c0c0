"""Runs a structure's scenes on an engine, at its own settings and converged, and judges each."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from isogym.sim import PhysicsCfg
from isogym.testing.oracle import reference
from isogym.testing.oracle.layout import Layout
from isogym.testing.oracle.reference import Outcome
from isogym.testing.oracle.scenes import LEAD_IN, Scene
from isogym.testing.oracle.verdicts import OUTLIER, UNEXPLAINED, Trial
from isogym.testing.oracle.world import World, open_world

CONVERGED: dict[str, Any] = {"iterations": 2000, "tolerance": 1e-6}
"""For `FusedCfg`."""
REST_SECONDS = 2.0
REST_OUTLIER = 0.005
"""A scene in which a body ends farther from its place in MuJoCo needs a cause, m."""
_NUDGE = 1e-3
"""m/s and rad/s: 1 to 2% of what gravity adds in a step."""
_SWEEPS = "too few sweeps"


def survey(
    layout: Layout, scenes: Sequence[Scene], physics: PhysicsCfg, rest: bool = True, device: str = "cpu"
) -> list[dict[str, Any]]:
    """Each scene's errors and their causes, as plain numbers and text. `docs/accuracy.md` defines them."""
    steps = 1 + rest * (round(REST_SECONDS / layout.dt) - 1)
    with open_world(layout, physics, len(scenes), device=device) as world:
        cold = roll_out(world, scenes, lead_in=0, steps=1)
        default = roll_out(world, scenes, LEAD_IN, steps)
    with open_world(layout, dataclasses.replace(physics, **CONVERGED), len(scenes), device=device) as world:
        converged = roll_out(world, scenes, LEAD_IN, steps)
    return [
        _judge_step(scene, from_cold[0], own[0], exact[0]) | (_judge_rest(scene, own, exact) if rest else {})
        for scene, from_cold, own, exact in zip(scenes, cold, default, converged, strict=True)
    ]


def roll_out(world: World, scenes: Sequence[Scene], lead_in: int, steps: int) -> list[Sequence[Outcome]]:
    """Lead the engine through MuJoCo's states, then let it go. Returns each scene's steps from the measured one on."""
    world.load([scene.model for scene in scenes])
    outcomes = []
    for index in range(LEAD_IN - lead_in, LEAD_IN + steps):
        if index <= LEAD_IN:
            world.write([scene.qpos[index] for scene in scenes], [scene.qvel[index] for scene in scenes])
        world.step()
        if index >= LEAD_IN:
            outcomes.append([Outcome(*each) for each in zip(*world.state(), world.contacts(), strict=True)])
    return list(zip(*outcomes, strict=True))


def _judge_step(scene: Scene, cold: Outcome, default: Outcome, converged: Outcome) -> dict[str, Any]:
    trial = Trial(scene.model, scene.qpos[-1], scene.qvel[-1])
    explanation = trial.explain(converged)
    errors = {
        "step": trial.error(default),
        "step_cold": trial.error(cold),
        "step_converged": trial.error(converged),
        "force": trial.force_error(default),
        "force_converged": trial.force_error(converged),
        "unconverged": trial.error(default, converged),
    }
    is_outlier = max(errors["step"], errors["force"]) > OUTLIER
    return errors | dataclasses.asdict(explanation) | {"cause": explanation.cause or _SWEEPS * is_outlier}


def _judge_rest(scene: Scene, default: Sequence[Outcome], converged: Sequence[Outcome]) -> dict[str, Any]:
    model, qpos, qvel = scene.model, scene.qpos[-1], scene.qvel[-1]
    expected = reference.centres(model, reference.run(model, qpos, qvel, REST_SECONDS).qpos)

    def distance(final: np.ndarray) -> float:
        if not np.isfinite(final).all():
            return math.inf
        return float(np.linalg.norm(reference.centres(model, final) - expected, axis=1).max())

    errors = {"rest": distance(default[-1].qpos), "rest_converged": distance(converged[-1].qpos)}
    if (worst := max(errors.values())) <= REST_OUTLIER:
        return errors | {"rest_cause": ""}
    if not math.isfinite(worst):
        return errors | {"rest_cause": "diverged"}
    nudges = _NUDGE * np.random.default_rng(0).normal(size=(3, model.nv))
    if any(distance(reference.run(model, qpos, qvel + each, REST_SECONDS).qpos) > REST_OUTLIER for each in nudges):
        return errors | {"rest_cause": "MuJoCo's own end is as sensitive"}
    if errors["rest_converged"] <= REST_OUTLIER:
        return errors | {"rest_cause": _SWEEPS}
    return errors | {"rest_cause": _cause_of_worst_step(scene, converged)}


def _cause_of_worst_step(scene: Scene, path: Sequence[Outcome]) -> str:
    """MuJoCo repeats each of the engine's steps from the engine's own state."""
    starts = [(scene.qpos[-1], scene.qvel[-1]), *((each.qpos, each.qvel) for each in path)]
    trials = [(Trial(scene.model, *start), outcome) for start, outcome in zip(starts, path, strict=False)]
    outliers = [(trial, outcome) for trial, outcome in trials if trial.error(outcome) > OUTLIER]
    if not outliers:
        return "small errors add up"
    trial, outcome = max(outliers, key=lambda each: each[0].error(each[1]) * each[0].scale)
    return trial.explain(outcome).cause or UNEXPLAINED
