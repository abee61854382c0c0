"""Learning curves, from runs' TensorBoard logs. As a script, it draws each that a line of its input names."""

import contextlib
import io
import json
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

RETURN, LENGTH = "Episode/return", "Episode/length"


def read_curves(folder: Path) -> dict[str, np.ndarray]:
    """Each scalar that a run logged, by its tag, as `[2, reports]`: the iterations, and the values."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
    return {
        tag: np.array([(each.step, each.value) for each in events.Scalars(tag)]).T for tag in events.Tags()["scalars"]
    }


def plot_curves(runs: Sequence[Any], path: Path, labels: Sequence[str] = ()) -> None:
    """Draw the runs' episode returns and lengths against their env steps. A picture that cannot be written warns.

    Runs that share a label get one line, their mean, with a band of one standard deviation.
    """
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    groups: dict[str, list[Any]] = {}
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
    figure.savefig(picture := io.BytesIO(), format=path.suffix[1:] or None)
    try:
        path.write_bytes(picture.getvalue())
    except OSError as error:  # the run itself is saved, and matters more
        with contextlib.suppress(OSError):
            path.unlink()
        logging.getLogger("isogym").warning("Cannot write %s: %s.", path, error.strerror)


def _draw(axes: Any, curves: list[np.ndarray], steps_per_iteration: int, color: str, label: str) -> None:
    # An iteration in which no episode ended logs nothing.
    iterations = np.unique(np.concatenate([curve[0] for curve in curves]))
    values = np.array([np.interp(iterations, *curve) for curve in curves])
    steps, mean = (iterations + 1) * steps_per_iteration, values.mean(0)
    axes.plot(steps, mean, color=color, label=label)
    if len(curves) > 1:
        spread = values.std(0, ddof=1)
        axes.fill_between(steps, mean - spread, mean + spread, color=color, alpha=0.25)


if __name__ == "__main__":
    import matplotlib.figure  # noqa: F401  (while there is nothing to draw yet)
    import tensorboard.backend.event_processing.event_accumulator  # noqa: F401

    for line in sys.stdin:
        sent, picture, names = json.loads(line)
        plot_curves([SimpleNamespace(**each) for each in sent], Path(picture), names)
