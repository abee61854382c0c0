"""The mean and spread of runs that differ only in their seed."""

import json
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from isogym.agents.curves import plot_curves
from isogym.agents.evaluation import Evaluation
from isogym.agents.runs import FORMAT_VERSION, new_folder
from isogym.agents.training import Outcome

_COLUMNS = ("mean_return", "mean_episode_length", "success_rate")


def summarize(results: Sequence[tuple[Outcome, Evaluation]], log_dir: Path) -> str:
    """Writes a table and a plot to a new folder beside the runs, and returns the table."""
    runs = [outcome.run for outcome, _ in results if outcome.run]
    rows: list[dict[str, Any]] = [
        {"seed": run.description["seed"], "run": run.folder.name}
        | {name: getattr(evaluation, name) for name in _COLUMNS}
        | {"training_seconds": outcome.seconds}
        for run, (outcome, evaluation) in zip(runs, results, strict=True)
    ]
    columns = {name: [row[name] for row in rows] for name in (*_COLUMNS, "training_seconds")}
    mean = {name: statistics.fmean(values) for name, values in columns.items()}
    spread = {name: statistics.stdev(values) if len(rows) > 1 else None for name, values in columns.items()}
    table = tabulate([*rows, {"seed": "mean"} | mean, {"seed": "std"} | spread], headers="keys", floatfmt=".3f")

    folder = new_folder(log_dir, runs[0].description["launch"]["task"], "_seeds")
    summary = {"format_version": FORMAT_VERSION, "runs": rows, "mean": mean, "std": spread}
    (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    (folder / "summary.txt").write_text(table + "\n", encoding="utf-8")
    plot_curves(runs, folder / "learning_curve.png")
    return f"{table}\nThe table and the plot are in {folder}"
