"""One step of a seeded sample of MJCF files on `fused`, against C MuJoCo. docs/accuracy.md explains the columns.

python benchmarks/file_steps.py FOLDER --sample 60 --results steps.jsonl
"""

import json
import random
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import tyro
from tabulate import tabulate

from isogym.backends.fused import FusedCfg
from isogym.errors import IsogymError
from isogym.scene import InteractiveScene, file_cfgs
from isogym.sim import SimulationContext
from isogym.testing.oracle.twins import Twin, converged_model, draw_states

STATES, TARGET = 8, 1e-3
_PLANE, _SPHERE, _CAPSULE, _BOX = (
    getattr(mujoco.mjtGeom, f"mjGEOM_{each}") for each in ("PLANE", "SPHERE", "CAPSULE", "BOX")
)
_PLAIN_PAIRS = {(_PLANE, _SPHERE), (_PLANE, _CAPSULE), (_SPHERE, _SPHERE), (_SPHERE, _CAPSULE), (_SPHERE, _BOX)}
"""Their contact points leave an engine no choice."""


def sampled(folder: Path, seed: int) -> Iterator[tuple[Path, Any]]:
    """The files that MuJoCo loads and that have a joint, copies once, in a random order."""
    paths, seen = sorted(folder.rglob("*.xml")), set()
    random.Random(seed).shuffle(paths)
    for path in paths:
        try:
            model = converged_model(path)
        except (ValueError, mujoco.FatalError):
            continue
        if model.njnt and (key := model.names + model.body_mass.tobytes() + model.geom_size.tobytes()) not in seen:
            seen.add(key)
            yield path, model


def errors_of(path: Path, model: Any, states: list[Any], **settings: Any) -> tuple[list[Any], np.ndarray]:
    sim_cfg, scene_cfg = file_cfgs(path, len(states), device="cpu")
    assert isinstance(sim_cfg.physics, FusedCfg)
    sim_cfg.physics = sim_cfg.physics.replace(**settings)
    with SimulationContext(sim_cfg) as sim:
        scene = InteractiveScene(scene_cfg)
        sim.reset()
        return Twin(scene, model).step_both(states)


def judge(path: Path, model: Any, seed: int) -> dict[str, Any]:
    """Each state's error, and the cause of each that misses."""
    states = draw_states(model, STATES, seed)
    try:
        ends, errors = errors_of(path, model, states)
    except IsogymError as error:
        return {"refused": str(error)[:100]}
    swept = errors if errors.max() < TARGET else errors_of(path, model, states, iterations=20000, tolerance=1e-7)[1]
    causes = []
    for end, error, best in zip(ends, errors, swept, strict=True):
        kinds = {tuple(sorted(model.geom_type[both].tolist())) for both in end.contact.geom}
        cause = "sweeps" if best < TARGET else "contact points" if kinds - _PLAIN_PAIRS else "unexplained"
        causes.append("" if error < TARGET else cause)
    return {"errors": errors.tolist(), "causes": causes, "contacts": [end.ncon for end in ends]}


def main(folder: tyro.conf.Positional[Path], results: Path, sample: int = 60, seed: int = 0) -> None:
    """Compare the files under a folder. A run that is cut short goes on from what `results` holds."""
    mujoco.set_mju_user_warning(lambda _: None)
    warnings.simplefilter("ignore")
    results.touch()
    known = {(row := json.loads(line))["file"]: row for line in results.read_text().splitlines()}
    rows = []
    for _, (path, model) in zip(range(sample), sampled(folder, seed), strict=False):
        if (name := str(path.relative_to(folder))) not in known:
            known[name] = {"file": name, **judge(path, model, seed)}
            with results.open("a") as stream:
                print(json.dumps(known[name]), file=stream)
        rows.append(known[name])
    stepped = [row for row in rows if "errors" in row]
    errors = np.nan_to_num(np.array([row["errors"] for row in stepped]), nan=np.inf)
    misses = [
        (row["file"][-70:], f"{np.median(own):.0e}", f"{own.max():.0e}", ", ".join(sorted(set(row["causes"]) - {""})))
        for row, own in zip(stepped, errors, strict=True)
        if own.max() >= TARGET
    ]
    print(tabulate(misses, ["file", "median", "worst", "causes"], disable_numparse=True))
    print(tabulate([(row["file"][-70:], row["refused"]) for row in rows if "refused" in row]))
    print(
        f"{len(stepped)} of {len(rows)} files step. Within {TARGET:g}: {(errors < TARGET).mean():.0%} of their steps,"
    )
    print(
        f"the median of {(np.median(errors, 1) < TARGET).sum()} files, and every step of {len(stepped) - len(misses)}."
    )


if __name__ == "__main__":
    tyro.cli(main)
