"""Drawing new values for some envs and some joints or bodies of a parameter."""

import math
from typing import Any

import torch

from isogym.envs.managers.parameters import CHOICES
from isogym.errors import ConfigError, unknown_name
from isogym.math import sample_gaussian, sample_log_uniform, sample_uniform
from isogym.sim.capture import constant

SMALLEST_FACTOR = 1e-12
"""For `require_bounds`, where a factor of zero will not do."""

_SAMPLERS = {"uniform": sample_uniform, "log_uniform": sample_log_uniform, "gaussian": sample_gaussian}


def sample(bounds: Any, distribution: str, size: Any, device: Any) -> torch.Tensor:
    """`bounds` is (lower, upper), or a Gaussian's (mean, deviation): numbers, or tensors that broadcast."""
    if distribution not in _SAMPLERS:
        raise unknown_name("distribution", distribution, _SAMPLERS)
    first, second = bounds
    return _SAMPLERS[distribution](first, second, tuple(size), device)


def combine(values: torch.Tensor, draws: torch.Tensor, operation: str) -> torch.Tensor:
    """Their sum for "add", their product for "scale", and the draws for "abs"."""
    if operation not in CHOICES["operation"]:
        raise unknown_name("operation", operation, CHOICES["operation"])
    return values + draws if operation == "add" else values * draws if operation == "scale" else draws.expand_as(values)


def draw_around(values: torch.Tensor, bounds: Any, operation: str, distribution: str) -> torch.Tensor:
    """The values, each combined with a draw of its own."""
    return combine(values, sample(bounds, distribution, values.shape, values.device), operation)


def as_index(ids: Any, device: Any) -> Any:
    """A slice or a tensor, from None, one id, a list, a slice or a tensor."""
    if ids is None or isinstance(ids, slice | torch.Tensor):
        return slice(None) if ids is None else ids
    return constant([ids] if isinstance(ids, int) else ids, device)


def pick(values: torch.Tensor, env_ids: Any, column_ids: Any) -> torch.Tensor:
    """`[len(env_ids), len(column_ids), ...]` of an `[N, M, ...]` tensor."""
    return values[as_index(env_ids, values.device)][:, as_index(column_ids, values.device)]


def require_bounds(name: str, bounds: Any, operation: str, distribution: str, least_factor: float = -math.inf) -> None:
    """Refuse what cannot be drawn from. `least_factor` bounds the lower end for "scale"."""
    for kind, word in (("operation", operation), ("distribution", distribution)):
        if word not in CHOICES[kind]:
            raise unknown_name(kind, word, CHOICES[kind])
    if bounds is None:
        return
    try:
        first, second = map(float, bounds)
    except (TypeError, ValueError):
        raise ConfigError(f"{name} must be a pair of numbers, got {bounds!r}.") from None
    is_ordered = second >= 0 if distribution == "gaussian" else second >= first
    if not (math.isfinite(first + second) and is_ordered) or (distribution == "log_uniform" and first <= 0):
        raise ConfigError(f"{name} cannot be the parameters of a {distribution} distribution: {bounds!r}.")
    if operation == "scale" and first < least_factor:
        raise ConfigError(f"{name} must be positive factors when the operation is 'scale', got {bounds!r}.")


def _validate_scale_range(params: Any, name: str, *, allow_negative: bool = False, allow_zero: bool = True) -> None:
    """Refuse a range of factors that is back to front, or too low. 2.3's projects import it by this name."""
    least = -math.inf if allow_negative else 0.0 if allow_zero else SMALLEST_FACTOR
    require_bounds(name, params, "scale", "uniform", least)


def _randomize_prop_by_op(
    data: torch.Tensor, distribution_parameters: Any, dim_0_ids: Any, dim_1_ids: Any, operation: str, distribution: str
) -> torch.Tensor:
    """Redraws the chosen rows and columns of `data` in place, and returns it. Projects import it by this name."""
    rows, columns = as_index(dim_0_ids, data.device), as_index(dim_1_ids, data.device)
    if not isinstance(rows, slice) and not isinstance(columns, slice):
        rows = rows[:, None]
    data[rows, columns] = draw_around(data[rows, columns], distribution_parameters, operation, distribution)
    return data
