"""Benchmark results as a table and a picture."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate
from tqdm import tqdm

from isogym.measure.results import Rate, Speed


def _rate_text(rate: Rate | None) -> str | None:
    if rate is None:
        return None
    return f"{tqdm.format_sizeof(rate.median)} ±{50 * (rate.highest - rate.lowest) / rate.median:.0f}%"


def speed_table(results: Sequence[Speed]) -> str:
    """A row for each case, and then the hardware and the errors."""
    rows = [
        {
            "task": each.task,
            "physics": each.physics,
            "envs": each.num_envs,
            "self-collision": {True: "on", False: "off", None: None}[each.self_collision],
            "env steps/s": _rate_text(each.env) or each.status,
            "physics only": _rate_text(each.physics_only),
            "training": _rate_text(each.training),
            "first step, s": each.first_step_s,
            "host MB": each.host_memory_mb,
            "GPU MB": each.gpu_memory_mb,
        }
        for each in results
    ]
    notes = [
        f"On {each.hardware}." if each.hardware else f"{each.task} on {each.physics}: {each.error}" for each in results
    ]
    return "\n".join([tabulate(rows, headers="keys", floatfmt=".1f", missingval="-"), *dict.fromkeys(notes)])


def plot_speeds(results: Sequence[Speed], path: Path) -> None:
    """Draw env steps a second against the number of envs, in the format that the suffix of `path` names."""
    from matplotlib.figure import Figure

    curves = defaultdict(list)
    for each in results:
        if each.env:
            curves[f"{each.task}, {each.physics}"].append((each.num_envs, each.env.median))
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    for label, points in curves.items():
        axes.loglog(*zip(*sorted(points), strict=True), marker="o", label=label)
    axes.set(xlabel="envs", ylabel="env steps/s")
    axes.grid(alpha=0.3, which="both")
    if curves:
        axes.legend()
    figure.savefig(path)
