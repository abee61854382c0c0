"""The headline: isogym against its peers on one machine, with self-collision on first.

    python benchmarks/headline.py --mjlab_python mjlab/bin/python --isaaclab_python isaaclab/bin/python --json out.json

The peers pin other versions of Newton and MuJoCo, so each has its own environment, and is left out without one. Every
case starts in its own process, side by side, and they are then timed one at a time. Each row lists its fastest first.
"""

import dataclasses
import fcntl
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro
from matplotlib.ticker import EngFormatter
from tabulate import tabulate

_CONTENDERS = Path(__file__).with_name("contenders")
_GO1, _G1 = (f"Velocity-Flat-{robot}-SelfCollision-v0" for robot in ("Go1", "G1"))
_NEWTON_SUBSTEPS = {
    _G1: {"steel": 1, "steel_parallel": 1},
    _GO1: {"steel": 1, "steel_parallel": 1},
    "Ant-Direct-v0": {"steel": 1, "steel_parallel": 1},
}
"""The solvers that move each robot as MuJoCo does, by `contenders/newton_solver.py --search`."""


@dataclass
class Case:
    row: str
    contender: str
    script: str
    task: str
    num_envs: int = 4096
    options: tuple[str, ...] = ()
    is_cold: bool = False
    """Whether it starts with no cached kernels, before the rest."""
    result: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def name(self) -> str:
        return re.sub(r"\W+", "_", f"{self.row} {self.contender}")


def all_cases() -> list[Case]:
    def ours(row: str, task: str, **options: Any) -> Case:
        return Case(row, "isogym", "isogym_env", task, **options)

    def with_peers(row: str, task: str, library: str, peer_task: str, is_cold: bool = False) -> list[Case]:
        solvers = [
            Case(row, f"Newton {solver}, physics only", "newton_solver", task, options=(solver, f"--substeps={count}"))
            for solver, count in _NEWTON_SUBSTEPS[task].items()
        ]
        return [ours(row, task, is_cold=is_cold), Case(row, library, f"{library}_env", peer_task), *solvers]

    return [
        *with_peers("G1, self-collision", _G1, "mjlab", "Mjlab-Velocity-Flat-Unitree-G1", is_cold=True),
        *with_peers("Go1, self-collision", _GO1, "mjlab", "Mjlab-Velocity-Flat-Unitree-Go1", is_cold=True),
        *with_peers("Ant", "Ant-Direct-v0", "isaaclab", "Isaac-Ant-Direct"),
        ours("Cartpole", "Cartpole-Direct-v0"),
        Case("Cartpole", "isaaclab", "isaaclab_env", "Isaac-Cartpole-Direct"),
        ours("Cartpole camera", "Cartpole-Camera-Direct-v0", num_envs=1024),
        Case("Cartpole camera", "isaaclab", "isaaclab_env", "Isaac-Cartpole-Camera-Direct", 1024, ("--torch",)),
        ours("G1, none", "Velocity-Flat-G1-v0", is_cold=True),
        ours("G1, none, few envs", "Velocity-Flat-G1-v0", num_envs=1024),
        ours("Go1, none", "Velocity-Flat-Go1-v0", is_cold=True),
    ]


class Race:
    """Processes that wait for each other, through files in `folder`, before any is timed."""

    def __init__(self, folder: Path, pythons: dict[str, Path | None], device: str, seconds: float) -> None:
        self._folder, self._pythons, self._device, self._seconds = folder, pythons, device, seconds
        self._processes: list[tuple[Case, subprocess.Popen]] = []
        self._lock = (folder / "lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def start(self, cases: list[Case], deadline: float) -> None:
        """Returns once each is ready or has failed. One that is neither by the deadline is ended."""
        for case in cases:
            settings = {"TURNS": self._folder, "CASE": case.name, "STARTED": time.time(), "SECONDS": self._seconds}
            env = os.environ | {f"BENCHMARK_{name}": str(value) for name, value in settings.items()}
            if case.is_cold:
                env |= {"WARP_CACHE_PATH": str(self._folder / f"cache.{case.name}"), "CUDA_CACHE_DISABLE": "1"}
            python = self._pythons.get(case.contender, sys.executable)
            command = [python, _CONTENDERS / f"{case.script}.py", case.task, case.num_envs, self._device, *case.options]
            with (self._folder / f"log.{case.name}").open("w") as log:
                process = subprocess.Popen(
                    list(map(str, command)), env=env, stdout=log, stderr=log, stdin=subprocess.DEVNULL
                )
            self._processes.append((case, process))
        while self._starting() and time.monotonic() < deadline:
            time.sleep(0.2)
        for process in self._starting():
            process.kill()

    def _starting(self) -> list[subprocess.Popen]:
        running = ((case, process) for case, process in self._processes if process.poll() is None)
        return [process for case, process in running if not (self._folder / f"ready.{case.name}").exists()]

    def finish(self) -> None:
        """Let each be timed, and fill in its case's result."""
        self._lock.close()
        for case, process in self._processes:
            process.wait()
            log = (self._folder / f"log.{case.name}").read_text()
            found = re.search(r"^RESULT (.*)", log, re.MULTILINE)
            case.result = json.loads(found[1]) if found else {"error": f"exit {process.returncode}: {log[-1500:]}"}

    def close(self) -> None:
        for _, process in self._processes:
            process.kill()


def table(cases: list[Case]) -> str:
    """A contender in which any robot diverged has no ratio."""
    rows, ours = [], {case.row: case.result.get("median") for case in cases if case.contender == "isogym"}
    order = [case.row for case in cases]
    for case in sorted(cases, key=lambda case: (order.index(case.row), -case.result.get("median", 0))):
        result, row = case.result, {"": case.row, "contender": case.contender, "envs": case.num_envs}
        if "error" not in result:
            is_peer = case.contender != "isogym" and ours.get(case.row) and not result.get("diverged_share")
            spread = 50 * (result["highest"] - result["lowest"]) / result["median"]
            row |= {
                "steps/s": f"{EngFormatter(places=2, sep='')(result['median'])} ±{spread:.0f}%",
                "ours over it": ours[case.row] / result["median"] if is_peer else None,
                "cold first step, s": result["first_step_s"] if case.is_cold else None,
                "% ending a step": 100 * result["ending_share"],
                "% diverging": 100 * result.get("diverged_share", 0) or None,
            }
        rows.append(row)
    errors = [f"{case.row}, {case.contender}: {case.result['error']}" for case in cases if "error" in case.result]
    return "\n".join([tabulate(rows, headers="keys", floatfmt=".3g", missingval="-"), *errors])


def main(
    mjlab_python: Path | None = None,
    isaaclab_python: Path | None = None,
    only: str = "",
    device: str = "cuda:0",
    most_envs: int = 4096,
    cold: bool = True,
    seconds: float = 0.5,
    start_limit: float = 600.0,
    json_path: Annotated[Path | None, tyro.conf.arg(name="json")] = None,
) -> None:
    """Exits with 1 if a case failed.

    Args:
        mjlab_python: The Python that has mjlab.
        isaaclab_python: The Python that has Isaac Lab 3.0.
        only: A regex for the cases to run, matched in "ROW CONTENDER".
        most_envs: Fewer, for a trial.
        cold: Compile the velocity tasks from nothing first, to time their first step.
        seconds: The least length of each of the five timed runs.
        start_limit: Seconds after which a case that is still starting fails.
        json_path: Write the results here.
    """
    pythons = {"mjlab": mjlab_python, "isaaclab": isaaclab_python}
    cases = [case for case in all_cases() if re.search(only, f"{case.row} {case.contender}")]
    cases = [case for case in cases if pythons.get(case.contender, True)]
    for case in cases:
        case.num_envs, case.is_cold = min(case.num_envs, most_envs), case.is_cold and cold
    deadline = time.monotonic() + start_limit
    with tempfile.TemporaryDirectory() as folder:
        race = Race(Path(folder), pythons, device, seconds)
        try:
            for is_cold in (True, False):
                race.start([case for case in cases if case.is_cold == is_cold], deadline)
            race.finish()
        finally:
            race.close()
    print(table(cases))
    if json_path:
        json_path.write_text(json.dumps([dataclasses.asdict(case) for case in cases], indent=1))
    sys.exit(any("error" in case.result for case in cases))


if __name__ == "__main__":
    tyro.cli(main, use_underscores=True)
