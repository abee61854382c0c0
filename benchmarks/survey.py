"""The share of the model files in some folders that isogym loads and steps, and one step of each against C MuJoCo.

python benchmarks/survey.py FOLDER...                               # loads each, and compiles nothing
python benchmarks/survey.py FOLDER... --physics fused --sample 60   # also steps a seeded sample of the MJCF files
python benchmarks/survey.py FOLDER... --physics fused --sample 999 --fallback newton_mjwarp --jobs 8

It counts MJCF that C MuJoCo compiles and that has a joint, URDF with a link, and USD with a rigid body. Copies count
once.
"""

import hashlib
import random
import re
from collections import Counter
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import tyro
from pxr import Usd, UsdPhysics
from survey_causes import CAUSES, amended
from survey_record import Record
from tabulate import tabulate

import isogym.usd.importers.mjcf  # slow to import, so done once, before forking
import isogym.usd.importers.urdf  # noqa: F401
from isogym.model import OPTIONAL_FEATURES
from isogym.scene import load_scene
from isogym.sim import physics_cfg
from isogym.testing.oracle.twins import Twin, converged_model, draw_states
from isogym.usd import FileCfg, SceneFileCfg
from isogym.usd.account import Account
from isogym.usd.inspection import load_robot
from isogym.usd.whole_files import WholeFile

SUFFIXES = {".xml", ".mjcf", ".urdf", ".usd", ".usda", ".usdc", ".usdz"}
BACKENDS = ("fused", "newton_mjwarp")
TOLERANCE = 1e-3
STATES, STEPS = 5, 100
"""One step is compared from each of these states, and a file's error is their median. The steps then go on."""


def recognise(path: Path) -> dict[str, Any]:
    """Its format and what tells it from a copy, or nothing if it is no model."""
    data, kind = path.read_bytes(), None
    if path.suffix.lower().startswith(".usd"):
        stage = Usd.Stage.Open(str(path))
        prims = stage.Traverse(Usd.TraverseInstanceProxies())
        kind = "USD" if any(prim.HasAPI(UsdPhysics.RigidBodyAPI) for prim in prims) else None
    elif re.search(rb"<robot[\s>]", data):
        kind = "URDF" if re.search(rb"<link\s", data) else None
    elif re.search(rb"<mujoco[\s>]", data) and (model := mujoco.MjModel.from_xml_path(str(path))).njnt:
        parts = model.body_mass, model.body_pos, model.geom_size, model.jnt_range, model.actuator_gainprm
        data, kind = model.names + b"".join(each.tobytes() for each in parts), "MJCF"
    return {"format": kind, "digest": hashlib.sha256(data).hexdigest()} if kind else {}


def as_robot(path: Path) -> dict[str, Any]:
    load_robot(FileCfg(path))
    return {}


def as_scene(path: Path) -> dict[str, Any]:
    whole = WholeFile.open(SceneFileCfg(path))
    reported = [each.name for each in Account.load(whole.root).of_fate("reported")]
    return {"features": list(whole.parse().features()), "reported": reported}


def stepped(path: Path, physics: str, seed: int) -> dict[str, Any]:
    """With the file's own options, and the backend's settings as `load_scene` gives them."""
    model, scene = converged_model(path), load_scene(path, STATES, physics, "cpu")
    twin = Twin(scene, model)
    ends, errors = twin.step_both(draw_states(model, STATES, seed))
    for _ in range(STEPS):
        scene.sim.step()
    if not np.isfinite(twin.state()[1]).all():
        raise ArithmeticError(f"it diverges within {STEPS} steps")
    contacts = max(int(each.ncon) for each in ends)
    return {
        "error": float(np.median(errors)),
        "worst": float(errors.max()),
        "contacts": contacts,
        "dofs": int(model.nv),
    }


def share(passed: int, total: int) -> str:
    return f"{passed} / {total} ({passed / max(total, 1):.0%})"


def report_loading(kind: str, files: list[Path], record: Record, limit: float) -> None:
    for function in (as_robot, as_scene):
        results = record.of(limit, function, files)
        failures = {path: each["failure"] for path, each in results.items() if "failure" in each}
        print(f"{kind} {function.__name__.replace('_', ' a ')}: {share(len(files) - len(failures), len(files))} load")
        print(*(f"  {path}: {why[:200]}\n" for path, why in failures.items()), sep="", end="")
    loaded = [each for each in results.values() if "failure" not in each]
    for name in BACKENDS:
        lacking = [set(each["features"]) - physics_cfg(name).features - OPTIONAL_FEATURES for each in loaded]
        causes = dict(Counter(feature for each in lacking for feature in each))
        print(f"  {name} has the features of {share(lacking.count(set()), len(files))}", causes or "")
    print("  reported:", dict(Counter(name for each in loaded for name in each["reported"]).most_common()))


def report_stepping(physics: str, files: list[Path], record: Record, limit: float, seed: int) -> list[Path]:
    """Returns those that do not step."""
    results = record.of(limit, stepped, files, physics, seed)
    errors = [each["error"] for each in results.values() if "failure" not in each]
    close = sum(error < TOLERANCE for error in errors)
    print(f"\n{physics}: {share(len(errors), len(files))} step, and {share(close, len(errors))} are within {TOLERANCE}")
    misses = [path for path, each in results.items() if physics == "fused" and each.get("error", 0.0) >= TOLERANCE]
    for path, found in record.of(limit, amended, misses, STATES, seed).items():
        results[path] |= {name: np.median(found[name]) for name in CAUSES if name in found}
    columns = ("error", "worst", *CAUSES, "dofs", "contacts", "seconds")
    rows = [
        ("/".join(path.parts[-2:]), *map(each.get, columns), each.get("failure", "")[:120])
        for path, each in results.items()
    ]
    print(tabulate(rows, ("file", *columns, "failure"), floatfmt=".2g"))
    return [path for path, each in results.items() if "failure" in each]


def main(
    folders: tyro.conf.Positional[list[Path]],
    physics: tuple[str, ...] = (),
    sample: int = 60,
    seed: int = 0,
    formats: tuple[str, ...] = ("MJCF", "URDF", "USD"),
    load_limit: float = 60.0,
    step_limit: float = 600.0,
    record: Path | None = None,
    jobs: int = 1,
    fallback: str | None = None,
) -> None:
    """The limits are seconds for one file. `record` keeps the results, a JSON line each. `jobs` files are tried at
    once. `fallback` is a backend for those that do not step."""
    results, models = Record(record, jobs), dict[tuple[str, str], Path]()
    paths = (each for folder in folders for each in sorted(folder.rglob("*")))
    candidates = [path for path in paths if path.suffix.lower() in SUFFIXES and path.is_file()]
    for path, found in results.of(load_limit, recognise, candidates).items():
        if "format" in found:
            models.setdefault((found["format"], found["digest"]), path)
    files = {kind: [path for (own, _), path in models.items() if own == kind] for kind in formats}
    for kind in formats:
        report_loading(kind, files[kind], results, load_limit)
    shuffled = random.Random(seed).sample(mjcf := files.get("MJCF", []), len(mjcf))
    for name in physics:
        if (failed := report_stepping(name, shuffled[:sample], results, step_limit, seed)) and fallback:
            report_stepping(fallback, failed, results, step_limit, seed)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
