"""The mean and spread of runs that differ in their seeds or settings."""

import json
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from isogym.agents.curves import plot_curves
from isogym.agents.evaluation import MEANS, Evaluation
from isogym.agents.runs import FORMAT_VERSION, new_folder
from isogym.agents.training import Outcome
from isogym.configs.files import write_whole


def summarize(
    results: Sequence[tuple[Outcome, Evaluation]],
    log_dir: Path,
    settings: Sequence[str] = (),
    plot: Callable[..., None] = plot_curves,
) -> str:
    """Writes a table and a plot to a new folder beside the runs, and returns the table. `settings` labels each run."""
    runs = [outcome.run for outcome, _ in results if outcome.run]
    rows: list[dict[str, Any]] = [
        ({"setting": settings[index]} if settings else {})
        | {"seed": run.description["seed"], "run": run.folder.name}
        | {name: getattr(evaluation, name) for name in MEANS}
        | {"training_seconds": outcome.seconds}
        for index, (run, (outcome, evaluation)) in enumerate(zip(runs, results, strict=True))
    ]
    summary, lines = {"format_version": FORMAT_VERSION, "runs": rows, **_spread(rows)}, list[dict[str, Any]]()
    for setting in dict.fromkeys(settings) or [None]:
        own = [row for row in rows if row.get("setting") == setting]
        lines += own
        if len(own) > 1 or not settings:
            lines += [{"seed": name} | values for name, values in _spread(own).items()]
        if settings:
            summary.setdefault("settings", {})[setting] = _spread(own)
    table = tabulate(lines, headers="keys", floatfmt=".3f")

    folder = new_folder(log_dir, runs[0].description["launch"]["task"], "_seeds")
    write_whole(folder / "summary.json", (json.dumps(summary, indent=2) + "\n").encode())
    write_whole(folder / "summary.txt", (table + "\n").encode())
    plot(runs, folder / "learning_curve.png", settings)
    return f"{table}\nThe table and the plot are in {folder}"


def _spread(rows: list[dict[str, Any]]) -> dict[str, Any]:
    columns = {name: [row[name] for row in rows] for name in (*MEANS, "training_seconds")}
    return {
        "mean": {name: statistics.fmean(values) for name, values in columns.items()},
        "std": {name: statistics.stdev(values) if len(rows) > 1 else None for name, values in columns.items()},
    }
