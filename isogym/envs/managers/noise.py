"""Noise and modifiers, for observations and actions."""

import abc
import dataclasses
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor

from isogym.configs import MISSING, configclass
from isogym.configs.base import by_keyword, resolve_type
from isogym.configs.checks import require_non_negative, require_range
from isogym.errors import unknown_name
from isogym.sim.capture import constant

OPERATIONS = ("add", "scale", "abs")
Bound = float | tuple[float, ...] | Tensor
"""One number, or numbers that broadcast over the data."""


def _bound(value: Bound, data: Tensor) -> Any:
    if isinstance(value, Tensor):
        return value.to(data.device)
    return value if isinstance(value, int | float) else constant(value, data.device, torch.float32)


def _combine(data: Tensor, noise: Any, operation: str) -> Tensor:
    if operation not in OPERATIONS:
        raise unknown_name("operation", operation, OPERATIONS)
    return data * noise if operation == "scale" else (data if operation == "add" else torch.zeros_like(data)) + noise


def constant_noise(data: Tensor, cfg: Any) -> Tensor:
    """Apply `cfg.bias`."""
    return _combine(data, _bound(cfg.bias, data), cfg.operation)


def uniform_noise(data: Tensor, cfg: Any) -> Tensor:
    """Apply a draw between `cfg.n_min` and `cfg.n_max` to each element."""
    lower, upper = _bound(cfg.n_min, data), _bound(cfg.n_max, data)
    return _combine(data, lower + (upper - lower) * torch.rand_like(data), cfg.operation)


def gaussian_noise(data: Tensor, cfg: Any) -> Tensor:
    """Apply a normal draw with `cfg.mean` and `cfg.std` to each element."""
    return _combine(data, _bound(cfg.mean, data) + _bound(cfg.std, data) * torch.randn_like(data), cfg.operation)


def _is_single(*values: object) -> bool:
    return not any(isinstance(each, Tensor | tuple | list) for each in values)


@configclass
class NoiseCfg:
    """Noise without a state, drawn anew at each step."""

    func: Any = dataclasses.field(default_factory=lambda: MISSING, kw_only=True)
    """`func(data, cfg)` on tensors gives the noisy data."""
    operation: Literal["add", "scale", "abs"] = dataclasses.field(default_factory=lambda: "add", kw_only=True)
    """Whether the noise is added to the data, multiplies it, or replaces it."""


@configclass
class ConstantNoiseCfg(NoiseCfg):
    """The same `bias` for every env and step: one number, or numbers that broadcast over the data."""

    func: Any = dataclasses.field(default_factory=lambda: constant_noise, kw_only=True)
    bias: Bound = 0.0


@configclass
class UniformNoiseCfg(NoiseCfg):
    """A uniform draw between `n_min` and `n_max` for each element. The bounds broadcast over the data."""

    func: Any = dataclasses.field(default_factory=lambda: uniform_noise, kw_only=True)
    n_min: Bound = -1.0
    n_max: Bound = 1.0

    def check(self) -> None:
        if _is_single(self.n_min, self.n_max):
            require_range(noise=(self.n_min, self.n_max))


@configclass
class GaussianNoiseCfg(NoiseCfg):
    """A normal draw with the `mean` and the deviation `std` for each element. Both broadcast over the data."""

    func: Any = dataclasses.field(default_factory=lambda: gaussian_noise, kw_only=True)
    mean: Bound = 0.0
    std: Bound = 1.0

    def check(self) -> None:
        if _is_single(self.std):
            require_non_negative(std=self.std)


def apply_noise(data: Tensor, cfg: Any) -> Tensor:
    """The data with the noise of a `NoiseCfg`."""
    return resolve_type(cfg.func)(data, cfg)


class NoiseModel:
    """Noise that may keep a state for each env. This one only applies its cfg's `noise_cfg`."""

    holds_task_state: ClassVar[bool] = True
    """Whether its tensors belong in a snapshot of the env."""

    def __init__(self, noise_model_cfg: Any, num_envs: int, device: str) -> None:
        self._noise_model_cfg = noise_model_cfg
        self._num_envs, self._device = num_envs, device

    def reset(self, env_ids: Any = None) -> None:
        """Called for the envs that begin new episodes."""

    def __call__(self, data: Tensor) -> Tensor:
        return apply_noise(data, self._noise_model_cfg.noise_cfg)


class NoiseModelWithAdditiveBias(NoiseModel):
    """Also adds a bias, to which each env applies `bias_noise_cfg` when it resets."""

    def __init__(self, noise_model_cfg: Any, num_envs: int, device: str) -> None:
        super().__init__(noise_model_cfg, num_envs, device)
        self._bias = torch.zeros(num_envs, 1, device=device)

    def reset(self, env_ids: Any = None) -> None:
        rows = slice(None) if env_ids is None else env_ids
        self._bias[rows] = apply_noise(self._bias[rows], self._noise_model_cfg.bias_noise_cfg)

    def __call__(self, data: Tensor) -> Tensor:
        if not getattr(self._noise_model_cfg, "sample_bias_per_component", False):
            return super().__call__(data) + self._bias.reshape(-1, *[1] * (data.ndim - 1))
        if self._bias.shape != data.shape:  # only the first call tells the data's shape
            with torch.inference_mode(False):
                self._bias = torch.zeros(data.shape, device=data.device)
            self.reset()
        return super().__call__(data) + self._bias


@configclass
class NoiseModelCfg:
    """Noise that may keep a state for each env. Its `class_type` is a `NoiseModel`."""

    class_type: Any = by_keyword(NoiseModel)
    noise_cfg: Any = MISSING
    """A `NoiseCfg`, drawn anew at each step."""


@configclass
class NoiseModelWithAdditiveBiasCfg(NoiseModelCfg):
    """Noise at each step, plus a bias that each env keeps through an episode."""

    class_type: Any = by_keyword(NoiseModelWithAdditiveBias)
    bias_noise_cfg: Any = MISSING
    """A `NoiseCfg` that changes the bias at each reset. With "abs" it is drawn afresh, and with "add" it walks."""
    sample_bias_per_component: bool = True
    """If False, all of an env's elements share one bias."""


class ModifierBase(abc.ABC):
    """A change to an observation that keeps a state, such as a filter. `data_dim` is `(N, ...)`."""

    holds_task_state: ClassVar[bool] = True
    """Whether its tensors belong in a snapshot of the env."""

    def __init__(self, cfg: Any, data_dim: tuple[int, ...], device: str) -> None:
        self._cfg, self._data_dim, self._device = cfg, data_dim, device

    @abc.abstractmethod
    def reset(self, env_ids: Any = None) -> None:
        """Called for the envs that begin new episodes."""

    @abc.abstractmethod
    def __call__(self, data: Tensor) -> Tensor:
        """Once a step. The result has the data's shape."""


@configclass
class ModifierCfg:
    """A change to an observation term's value, which applies before its noise."""

    func: Any = MISSING
    """`func(data, **params)` on tensors, or a subclass of `ModifierBase`."""
    params: dict[str, Any] = {}
    """The keyword arguments of a function."""
