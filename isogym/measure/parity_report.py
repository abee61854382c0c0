"""Parity results as a table and a picture."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tabulate import tabulate

from isogym.measure.parity import Parity

_SECONDS_SHOWN = (0.1, 0.5, 1.0)


def parity_table(results: Sequence[Parity], step_dt: float) -> str:
    """A column for each backend. The first is the reference, and `step_dt` is an env step's seconds."""

    def column(result: Parity) -> dict[str, float]:
        rows = {f"one-step error, {joint}": error for joint, error in result.step_error.items()}
        for seconds in _SECONDS_SHOWN:
            if 0 < (steps := round(seconds / step_dt)) <= len(result.divergence):
                rows[f"divergence after {seconds} s"] = result.divergence[steps - 1]
        if touching := [body for body in result.contact_force if any(each.contact_force[body] for each in results)]:
            rows |= {f"mean contact force, {body}, N": result.contact_force[body] for body in touching}
            rows["contact force error"] = result.contact_error
        if evaluation := result.evaluation:
            rows |= {"mean return": evaluation.mean_return, "mean episode length": evaluation.mean_episode_length}
            rows |= {"success rate": evaluation.success_rate}
        return rows

    columns = list(map(column, results))
    rows = [[name, *(each.get(name, math.nan) for each in columns)] for name in columns[0]]
    return tabulate(
        rows, ["", f"{results[0].physics} (reference)", *(each.physics for each in results[1:])], floatfmt=".4g"
    )


def plot_parity(results: Sequence[Parity], step_dt: float, path: Path) -> None:
    """Draw each backend's one-step errors, divergence and contact forces against those of the first."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(15, 5), layout="constrained")
    joints, time, bodies = figure.subplots(1, 3)
    for index, each in enumerate(results):
        style = {"color": f"C{index}", "label": each.physics}
        bodies.plot(list(each.contact_force.values()), list(each.contact_force), "o", **style)
        if index:
            joints.plot(list(each.step_error.values()), list(each.step_error), "o", **style)
            time.plot(step_dt * np.arange(1, len(each.divergence) + 1), each.divergence, **style)
    joints.set(title=f"One-step error against {results[0].physics}", xlabel="share of the velocity change")
    time.set(title="Divergence under the same actions", xlabel="s", ylabel="RMS joint position")
    bodies.set(title="Mean contact force", xlabel="N")
    bodies.legend()
    figure.savefig(path)
