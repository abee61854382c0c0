"""A scene's actuators, tendons and equalities as text for a reader."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from tabulate import tabulate

from isogym.model import (
    Adhesion,
    Connect,
    Equality,
    JointTransmission,
    SceneModel,
    SiteTransmission,
    SliderCrank,
    Tendon,
    TendonTransmission,
    Transmission,
    Weld,
)


def describe_mechanisms(scene: SceneModel) -> Iterator[str]:
    """A table or a line for each kind of part that the scene has."""
    actuators = [
        (
            *(index, each.name, _transmission(each.transmission), _numbers(each.gear)),
            *(f"{each.gain} {_numbers(each.gain_parameters)}", f"{each.bias} {_numbers(each.bias_parameters)}"),
            *(each.dynamics, _range(each.control_range), _range(each.force_range)),
        )
        for index, each in enumerate(scene.actuators)
    ]
    tendons = [
        (
            each.name,
            _route(each),
            _range(each.limits),
            *(f"{x:.4g}" for x in (each.stiffness, each.damping, each.friction)),
        )
        for each in scene.tendons
    ]
    equalities = [(each.name, _relation(each), "" if each.active else "off") for each in scene.equalities]
    tables: list[tuple[Sequence[Any], str]] = [
        (actuators, "ctrl actuator on gear gain bias dynamics controls forces"),
        (tendons, "tendon along limits stiffness damping dry"),
        (equalities, "equality holds state"),
    ]
    yield from (tabulate(rows, headers.split(), disable_numparse=True) for rows, headers in tables if rows)
    pairs = [f"{_last(each.first)} with {_last(each.second)}" for each in scene.contact_pairs.values()]
    named: dict[str, Sequence[Any]] = {"Sites": scene.sites, "Cameras": scene.cameras, "Keyframes": scene.keyframes}
    lists = {"Contact pairs": pairs} | {title: [each.name for each in parts] for title, parts in named.items()}
    lines = [textwrap.shorten(f"{title} ({len(own)}): {', '.join(own)}", 120) for title, own in lists.items() if own]
    if needed := scene.features():
        lines.append(textwrap.fill(f"A backend needs: {', '.join(needed)}.", 120))
    yield from filter(None, ["\n".join(lines)])


def _last(path: str | None) -> str:
    return path.rpartition("/")[2] if path else "the world"


def _numbers(values: Sequence[float]) -> str:
    """Without the zeros at the end."""
    count = max((index + 1 for index, each in enumerate(values) if each), default=0)
    return " ".join(f"{each:.4g}" for each in values[:count])


def _range(ends: tuple[float, float]) -> str:
    return f"{ends[0]:.4g} to {ends[1]:.4g}" if any(map(math.isfinite, ends)) else ""


def _route(tendon: Tendon) -> str:
    terms = [f"{factor:+.4g} {_last(path)}" for path, factor in tendon.joints]
    return textwrap.shorten(" ".join(terms) or ", ".join(each.name for each in tendon.sites()), 60)


def _relation(equality: Equality) -> str:
    if isinstance(equality, Connect | Weld):
        return f"{type(equality).__name__.lower()} {_last(equality.first.body)} to {_last(equality.second.body)}"
    leader = f" of {_last(equality.leader)}" if equality.leader else ""
    return f"{_last(equality.follower)} = polynomial [{_numbers(equality.coefficients)}]{leader}"


def _transmission(way: Transmission) -> str:
    match way:
        case JointTransmission(path):
            return f"joint {_last(path)}"
        case TendonTransmission(path):
            return f"tendon {_last(path)}"
        case SiteTransmission(site):
            return f"site {site.name}"
        case SliderCrank(crank):
            return f"crank {crank.name}"
        case Adhesion(path):
            return f"contacts of {_last(path)}"
