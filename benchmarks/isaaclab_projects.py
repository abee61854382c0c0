"""Try projects that were written for Isaac Lab, unedited. None of them is part of isogym: give their folders.

python benchmarks/isaaclab_projects.py train --assets MAP --isaaclab3 DIR
python benchmarks/isaaclab_projects.py train --assets MAP --isaaclab2 DIR --unitree DIR --beyondmimic DIR --path DIR
python benchmarks/isaaclab_projects.py table --assets MAP --isaaclab3 DIR --jobs 16

`train` trains each target for a few iterations and plays it. `table` steps every task that Isaac Lab 3.0 registers.
Each runs in a process of its own. A second run with the same --out does only what the first left undone.
"""

import collections
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tyro
from tabulate import tabulate

ISAAC_LAB_TARGETS = (
    "Isaac-Cartpole-Direct",
    "Isaac-Cartpole",
    "Isaac-Ant-Direct",
    "Isaac-Ant",
    "Isaac-Velocity-Flat-UnitreeGo2",
    "Isaac-Velocity-Rough-UnitreeGo2",
    "Isaac-Reach-Franka",
)
UNITREE_TARGETS = ("Unitree-Go2-Velocity", "Unitree-G1-29dof-Velocity")
BEYONDMIMIC_TARGET = "Tracking-Flat-G1-v0"

Row = dict[str, Any]


@dataclass(kw_only=True)
class Trial:
    assets: Path
    """The asset map."""
    out: Path
    """The folder for results, logs and runs."""
    isaaclab3: Path | None = None
    """Isaac Lab 3.0's unpacked wheel."""
    path: tuple[Path, ...] = ()
    """More folders for PYTHONPATH, such as one with a stand-in for wandb."""
    only: str = ""
    """A regex of task ids."""
    again: bool = False
    """Also repeat the tasks that did not succeed."""
    physics: str = "fused"
    device: str = "cuda:0"
    """The CPU, where there is no GPU."""
    num_envs: int = 8
    jobs: int = 1
    time_limit: float = 600.0
    """For each process, s."""

    def launch(self, folder: Path, version: str, paths: list[Path], *arguments: Any) -> tuple[str | None, str]:
        """Runs `isogym isaaclab` in `folder`. Returns why it failed, if it did, and all that it printed."""
        folder.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-m", "isogym", "isaaclab", "--version", version, "--physics", self.physics]
        command += ["--assets", str(self.assets.resolve()), *map(str, arguments)]
        search = [*(each.resolve() for each in (*self.path, *paths)), Path(__file__).resolve().parents[1]]
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, search)), "HYDRA_FULL_ERROR": "1"}
        if self.jobs > 1:
            variables["OMP_NUM_THREADS"] = "1"
        try:
            done = subprocess.run(
                command, cwd=folder, env=variables, timeout=self.time_limit, capture_output=True, text=True
            )
        except subprocess.TimeoutExpired:
            return f"fails: no result within {self.time_limit:g} s", ""
        with (folder / "output.txt").open("a", encoding="utf-8") as file:
            file.write(f"$ {' '.join(command)}\n{done.stdout}{done.stderr}\n")
        return explain(done.returncode, done.stderr), done.stdout + done.stderr

    def sizes(self) -> list[Any]:
        return ["--num_envs", self.num_envs, "--device", self.device]

    def tabulate(self, tasks: dict[str, Callable[[str], Row]]) -> None:
        def row_of(task: str) -> Row:
            saved = self.out / task / "result.json"
            if saved.exists() and not (self.again and ":" in json.loads(saved.read_text())["outcome"]):
                return json.loads(saved.read_text())
            began = time.perf_counter()
            row = {"task": task, **tasks[task](task), "seconds": round(time.perf_counter() - began)}
            saved.write_text(json.dumps(row))
            print(task, row["outcome"], file=sys.stderr, flush=True)
            return row

        with ThreadPoolExecutor(self.jobs) as pool:
            rows = list(pool.map(row_of, [task for task in tasks if re.search(self.only, task)]))
        counts = collections.Counter(row["outcome"].partition(":")[0] for row in rows)
        summary = ", ".join(f"{outcome}: {count}" for outcome, count in counts.most_common())
        text = f"{tabulate(self.condensed(rows), 'keys', 'github')}\n\n{summary}\n"
        (self.out / "table.md").write_text(text, encoding="utf-8")
        print(text)

    def condensed(self, rows: list[Row]) -> list[Row]:
        return rows


def explain(status: int, errors: str) -> str | None:
    """ "refused" is one of isogym's own errors, which says what to do. "fails" is any other."""
    if status == 0:
        return None
    if refusals := re.findall(r"^isogym(?:\.[\w.]+)?: (.*)", errors, re.MULTILINE):
        return f"refused: {refusals[-1]}"
    if missing := re.findall(r"^ModuleNotFoundError: (No module named '(?!isaaclab|isogym).*)", errors, re.MULTILINE):
        return f"needs a package: {missing[-1]}"
    raised = re.findall(r"^[\w.]*(?:Error|Exception)\b.*", errors, re.MULTILINE)
    return f"fails: {raised[-1] if raised else f'exit status {status}'}"


@dataclass(kw_only=True)
class Train(Trial):
    """Train and play each target whose folder is given, by its project's own scripts."""

    out: Path = Path("logs/isaaclab_projects/train")
    isaaclab2: Path | None = None
    """Isaac Lab 2.3's unpacked wheel, for the two projects' `isaaclab_tasks`."""
    unitree: Path | None = None
    """A checkout of unitree_rl_lab."""
    beyondmimic: Path | None = None
    """A checkout of whole_body_tracking. It fetches its clip and its runs through wandb."""
    iterations: int = 3

    def run(self) -> None:
        if (self.unitree or self.beyondmimic) and not self.isaaclab2:
            sys.exit("--unitree and --beyondmimic need --isaaclab2.")
        tasks = dict.fromkeys(ISAAC_LAB_TARGETS if self.isaaclab3 else (), self.train)
        tasks |= dict.fromkeys(UNITREE_TARGETS if self.unitree else (), self.train)
        tasks |= dict.fromkeys([BEYONDMIMIC_TARGET] if self.beyondmimic else (), self.train)
        self.tabulate(tasks)

    def train(self, task: str) -> Row:
        folder, is_tracking = (self.out / task).resolve(), task == BEYONDMIMIC_TARGET
        version, paths, train, play = "3.0", [self.isaaclab3], ["train"], ["play"]
        if task not in ISAAC_LAB_TARGETS:
            project = (self.beyondmimic if is_tracking else self.unitree).resolve()
            version, paths = "2.x", [self.isaaclab2, *project.glob("source/*/")]
            train, play = ([project / "scripts" / "rsl_rl" / name, "--headless"] for name in ("train.py", "play.py"))
        train += ["--max_iterations", self.iterations, *["--registry_name", "clip"] * is_tracking]
        failure, output = self.launch(folder, version, paths, *train, "--task", task, *self.sizes())
        if failure:
            return {"outcome": failure}
        if is_tracking:
            play += ["--wandb_path", max(folder.glob("logs/rsl_rl/*/2*")).relative_to(folder)]
        failure, _ = self.launch(folder, version, paths, "--max_steps", 20, *play, "--task", task, *self.sizes())
        times = zip(
            *(re.findall(rf"{part} time: ([\d.]+)s", output) for part in ("Collection", "Learning")), strict=True
        )
        return {
            "outcome": f"trains, but play {failure}" if failure else "trains and plays",
            "fastest iteration, s": min(float(rollout) + float(update) for rollout, update in times),
        }


@dataclass(kw_only=True)
class Table(Trial):
    """Step each task of Isaac Lab 3.0 with random actions, past the end of a short episode."""

    out: Path = Path("logs/isaaclab_projects/table")
    num_envs: int = 4

    def run(self) -> None:
        if not self.isaaclab3:
            sys.exit("The table needs --isaaclab3.")
        failure, output = self.launch(self.out, "3.0", [self.isaaclab3], "list_envs", "--all")
        if failure:
            sys.exit(f"Listing the tasks {failure}")
        self.tabulate(dict.fromkeys(re.findall(r"^Isaac[\w.-]+", output, re.MULTILINE), self.step))

    def condensed(self, rows: list[Row]) -> list[Row]:
        """One row for each outcome."""
        tasks = collections.defaultdict(list)
        for row in rows:
            tasks[re.sub(r"https://\S*/(\S+/\S+), and isogym downloads.*", r"\1", row["outcome"])].append(row["task"])
        return [{"outcome": outcome, "tasks": ", ".join(tasks[outcome])} for outcome in sorted(tasks, reverse=True)]

    def step(self, task: str) -> Row:
        arguments = ["random_agent", "--task", task, *self.sizes(), "--max_steps", 30, "env.episode_length_s=0.2"]
        return {"outcome": self.launch(self.out / task, "3.0", [self.isaaclab3], *arguments)[0] or "steps"}


if __name__ == "__main__":
    tyro.cli(Train | Table, description=__doc__, use_underscores=True).run()
