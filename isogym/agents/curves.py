"""Learning curves, from runs' TensorBoard logs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from isogym.agents.progress import LENGTH, RETURN
from isogym.agents.runs import Run


def read_curves(folder: Path) -> dict[str, np.ndarray]:
    """Each scalar as two rows: iterations and values."""
    events = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
    return {
        tag: np.array([(each.step, each.value) for each in events.Scalars(tag)]).T for tag in events.Tags()["scalars"]
    }


def plot_curves(runs: Sequence[Run], path: Path, labels: Sequence[str] | None = None) -> None:
    """Of the runs that share a label, the mean, with a band of one standard deviation."""
    groups: dict[str, list[Run]] = {}
    for label, run in zip(labels or [""] * len(runs), runs, strict=True):
        groups.setdefault(label, []).append(run)
    figure, seeds = Figure(figsize=(9, 3.4), layout="constrained"), max(map(len, groups.values()))
    figure.suptitle(runs[0].description["launch"]["task"] + f", {seeds} seeds" * (seeds > 1), parse_math=False)
    panels = dict(zip((RETURN, LENGTH), figure.subplots(1, 2), strict=True))
    for tag, axes in panels.items():
        axes.set(xlabel="env steps", ylabel=tag.replace("/", " ").lower())
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
    for number, (label, group) in enumerate(groups.items()):
        logs, steps = [read_curves(run.folder) for run in group], group[0].description["steps_per_iteration"]
        for tag, axes in panels.items():
            if curves := [log[tag] for log in logs if tag in log]:
                _draw(axes, curves, steps, f"C{number}", label.replace("$", r"\$"))
    if len(groups) > 1 and panels[RETURN].lines:
        panels[RETURN].legend(fontsize="x-small")
    figure.savefig(path)


def _draw(axes: Axes, curves: list[np.ndarray], steps_per_iteration: int, color: str, label: str) -> None:
    # An iteration in which no episode ended logs nothing.
    iterations = np.unique(np.concatenate([curve[0] for curve in curves]))
    values = np.array([np.interp(iterations, *curve) for curve in curves])
    steps, mean = (iterations + 1) * steps_per_iteration, values.mean(0)
    axes.plot(steps, mean, color=color, label=label)
    if len(curves) > 1:
        spread = values.std(0, ddof=1)
        axes.fill_between(steps, mean - spread, mean + spread, color=color, alpha=0.25)
