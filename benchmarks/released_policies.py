"""How much of its return a policy of an earlier version keeps on this one.

    mkdir release && git archive e613d41 isogym | tar -x -C release
    python benchmarks/released_policies.py --release release --runs runs --task Ant-Direct-v0 Velocity-Flat-Go1-v0

The release trains each task that has no run in that folder yet, and scores it once. This checkout then scores the same
checkpoint, over as many episodes. The exit status is 1 if a policy keeps less than 95%.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tyro
from tabulate import tabulate

LEAST_SHARE = 0.95
_CHECKOUT = Path(__file__).resolve().parents[1]


def isogym(checkout: Path, *arguments: object) -> None:
    """Run the command line of the package in `checkout`."""
    path = os.pathsep.join(filter(None, [str(checkout), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-P", "-m", "isogym", *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"In {checkout}, `isogym {' '.join(command[4:])}` failed:\n{done.stderr[-2000:]}")


def main(
    release: Path,
    runs: Path,
    task: tuple[str, ...] = (),
    device: str = "cpu",
    episodes: int = 1024,
    jobs: int = 1,
    train_with: str = "",
    compare: bool = True,
) -> None:
    """Compare two checkouts on the same policies.

    Args:
        release: The folder that holds the earlier `isogym` package.
        runs: It keeps each task's run and the release's score.
        task: By default, those that have a run.
        jobs: Tasks side by side.
        train_with: More arguments for the release's `isogym train`.
        compare: Without it, only the release runs.
    """
    if not (release / "isogym" / "__init__.py").exists():  # else the installed package would be compared with itself
        raise SystemExit(f"{release} holds no isogym package.")

    def score(checkout: Path, checkpoint: Path, result: Path) -> None:
        isogym(
            checkout, "play", "--checkpoint", checkpoint, "--device", device, "--num_envs", episodes, "--json", result
        )

    def row(name: str) -> dict[str, object]:
        if not any((runs / name).glob("*/model_*.pt")):
            isogym(
                release,
                "train",
                "--task",
                name,
                "--device",
                device,
                "--seed",
                0,
                "--log_dir",
                runs,
                *train_with.split(),
            )
        checkpoint = max((runs / name).glob("*/model_*.pt"), key=lambda path: int(path.stem.partition("_")[2]))
        then, now = (checkpoint.with_suffix(f".{when}.{device}.{episodes}.json") for when in ("then", "now"))
        if not then.exists():
            score(release, checkpoint, then)
        if compare:
            score(_CHECKOUT, checkpoint, now)
        before, after = (json.loads(each.read_text()) for each in (then, now if compare else then))
        figures = {
            f"{figure}, {when}": each[key]
            for figure, key in (("return", "mean_return"), ("success", "success_rate"))
            for when, each in (("then", before), ("now", after))[: 1 + compare]
        }
        kept = 1 + (after["mean_return"] - before["mean_return"]) / abs(before["mean_return"])
        return {"task": name} | figures | ({"kept": kept} if compare else {})

    with ThreadPoolExecutor(jobs) as pool:
        rows = list(pool.map(row, task or sorted(each.name for each in runs.glob("*-v*") if each.is_dir())))
    if not rows:
        raise SystemExit(f"{runs} holds no runs. Name a --task to train.")
    print(tabulate(rows, headers="keys", floatfmt=".3f"))
    sys.exit(compare and not all(each["kept"] >= LEAST_SHARE for each in rows))


if __name__ == "__main__":
    tyro.cli(main, use_underscores=True)
