"""Learning curves, from runs' TensorBoard logs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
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


def plot_curves(runs: Sequence[Run], path: Path) -> None:
    """Of several runs, the mean, with a band of one standard deviation."""
    description, logs = runs[0].description, [read_curves(run.folder) for run in runs]
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    figure.suptitle(description["launch"]["task"] + (f", {len(runs)} seeds" if len(runs) > 1 else ""), parse_math=False)
    for axes, tag in zip(figure.subplots(1, 2), (RETURN, LENGTH), strict=True):
        axes.set(xlabel="env steps", ylabel=tag.replace("/", " ").lower())
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        if curves := [log[tag] for log in logs if tag in log]:
            # An iteration in which no episode ended logs nothing.
            iterations = np.unique(np.concatenate([curve[0] for curve in curves]))
            values = np.array([np.interp(iterations, *curve) for curve in curves])
            steps, mean = (iterations + 1) * description["steps_per_iteration"], values.mean(0)
            axes.plot(steps, mean)
            if len(curves) > 1:
                spread = values.std(0, ddof=1)
                axes.fill_between(steps, mean - spread, mean + spread, alpha=0.25)
    figure.savefig(path)
