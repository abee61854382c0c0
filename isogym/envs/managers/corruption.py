"""Noise and modifiers that run in torch, bound to an env."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from isogym.configs.base import resolve_type
from isogym.envs.managers.context import TermContext
from isogym.envs.managers.noise import NoiseModel
from isogym.envs.stages import Stage
from isogym.errors import ConfigError
from isogym.sim import ProxyArray


class _Filter:
    def __init__(self, context: TermContext, path: str, cfg: object, model: Any) -> None:
        self.path, self.model = path, model
        context.python_readers.append(lambda: cfg)
        context.torch_parts[path] = model
        reset = getattr(model, "reset", None)
        has_state = reset is not None and getattr(reset, "__func__", None) is not NoiseModel.reset
        self._reset = context.block(f"{path}.reset", reset) if reset and has_state else None

    def reset_stages(self, envs: ProxyArray) -> list[Stage]:
        return [Stage.of(self._reset, ("done",), ("history",), where=envs)] if self._reset else []


class Corruption(_Filter):
    """Of a `NoiseCfg` or a `NoiseModelCfg`."""

    def __init__(self, context: TermContext, path: str, cfg: Any) -> None:
        self._cfg, self._is_model = cfg, hasattr(cfg, "class_type")
        if self._is_model:
            model = resolve_type(cfg.class_type)(cfg, context.env.num_envs, context.env.device)
        elif not callable(model := resolve_type(getattr(cfg, "func", None))):
            raise ConfigError(f"{path} must be a NoiseCfg or a NoiseModelCfg, got {type(cfg).__name__}.")
        super().__init__(context, path, cfg, model)

    def __call__(self, data: Tensor) -> Tensor:
        return self.model(data) if self._is_model else self.model(data, self._cfg)

    def in_place(self, data: Tensor) -> Callable[[], object]:
        return lambda: data.copy_(self(data.clone()))


class Modifier(_Filter):
    """Of a `ModifierCfg`, for data of this shape."""

    def __init__(self, context: TermContext, path: str, cfg: Any, shape: tuple[int, ...]) -> None:
        if not callable(function := resolve_type(getattr(cfg, "func", None))):
            raise ConfigError(f"{path} must be a ModifierCfg with a function, got {cfg!r}.")
        self._cfg, self._is_class = cfg, isinstance(function, type)
        model = function(cfg, shape, context.env.device) if self._is_class else function
        super().__init__(context, path, cfg, model)

    def __call__(self, data: Tensor) -> Tensor:
        return self.model(data) if self._is_class else self.model(data, **self._cfg.params)
