"""`isaaclab.utils.modifiers`: changes to an observation, ahead of its noise."""

from typing import Any

import torch
from torch import Tensor

from isogym.envs.managers import ModifierBase
from isogym.errors import ConfigError
from isogym.isaaclab.utils.configclass import MISSING, configclass

__all__ = [
    "DigitalFilter",
    "DigitalFilterCfg",
    "Integrator",
    "IntegratorCfg",
    "ModifierBase",
    "ModifierCfg",
    "bias",
    "clip",
    "scale",
]


def scale(data: Tensor, multiplier: float) -> Tensor:
    return multiplier * data


def clip(data: Tensor, bounds: tuple[float | None, float | None]) -> Tensor:
    """A bound that is None does not apply."""
    return data.clamp(*bounds)


def bias(data: Tensor, value: float) -> Tensor:
    return value + data


def _push(history: Tensor, newest: Tensor) -> None:
    if history.shape[-1]:
        history.copy_(torch.cat([newest[..., None], history[..., :-1]], dim=-1))


def _clear(env_ids: Any, *states: Tensor) -> None:
    for state in states:
        state[slice(None) if env_ids is None else env_ids] = 0.0


class DigitalFilter(ModifierBase):
    """`y[t] = sum(B[k] * x[t - k]) - sum(A[k] * y[t - 1 - k])`, from rest at each reset."""

    def __init__(self, cfg: Any, data_dim: tuple[int, ...], device: str) -> None:
        if cfg.A is None or cfg.B is None:
            raise ConfigError("A DigitalFilterCfg needs both A and B. For no feedback, give A=[0.0].")
        super().__init__(cfg, data_dim, device)
        self.A, self.B = (torch.tensor(each, dtype=torch.float32, device=device)[:, None] for each in (cfg.A, cfg.B))
        self.y_n, self.x_n = (torch.zeros(*data_dim, len(each), device=device) for each in (cfg.A, cfg.B))

    def reset(self, env_ids: Any = None) -> None:
        _clear(env_ids, self.x_n, self.y_n)

    def __call__(self, data: Tensor) -> Tensor:
        _push(self.x_n, data)
        filtered = (self.x_n * self.B[:, 0]).sum(-1) - (self.y_n * self.A[:, 0]).sum(-1)
        _push(self.y_n, filtered)
        return filtered


class Integrator(ModifierBase):
    """The integral since the reset, by the trapezoid rule."""

    def __init__(self, cfg: Any, data_dim: tuple[int, ...], device: str) -> None:
        super().__init__(cfg, data_dim, device)
        self.integral, self.y_prev = torch.zeros(data_dim, device=device), torch.zeros(data_dim, device=device)

    def reset(self, env_ids: Any = None) -> None:
        _clear(env_ids, self.integral, self.y_prev)

    def __call__(self, data: Tensor) -> Tensor:
        self.integral += 0.5 * self._cfg.dt * (self.y_prev + data)
        self.y_prev.copy_(data)
        return self.integral


@configclass
class ModifierCfg:
    """`func(data, **params)`, or a subclass of `ModifierBase`."""

    func: Any = MISSING
    params: dict[str, Any] = {}


@configclass
class DigitalFilterCfg(ModifierCfg):
    func: Any = DigitalFilter
    A: list[float] = MISSING
    B: list[float] = MISSING


@configclass
class IntegratorCfg(ModifierCfg):
    func: Any = Integrator
    dt: float = MISSING
    """In seconds."""
