"""One observation term: its value, then its modifiers, noise, clip, scale, delay and history."""

import functools
import math
import numbers
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.configs.base import resolve_type
from isogym.envs.buffers import WIDE
from isogym.envs.layout import ObservationLayout
from isogym.envs.managers.code import TermCode
from isogym.envs.managers.context import ObservingBlock, TermContext
from isogym.envs.managers.corruption import Corruption, Modifier
from isogym.envs.managers.noise import OPERATIONS, constant_noise, gaussian_noise, uniform_noise
from isogym.envs.managers.terms import TorchResult, TorchTerm, WarpTerm, bind_term, keep_as_bound
from isogym.envs.stages import Stage
from isogym.errors import ConfigError
from isogym.math.device import RandomStream, uniform
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved, as_tensor, under

_WARP_NOISE = {
    uniform_noise: ("uniform", operator.attrgetter("n_min", "n_max")),
    gaussian_noise: ("normal", operator.attrgetter("mean", "std")),
    constant_noise: ("constant", operator.attrgetter("bias", "bias")),
}


@wp.func(inline=True)
def _draw_lag(env: int, rng: RandomStream, least: int, most: int) -> int:
    return wp.min(int(uniform(env, rng, wp.vec2(float(least), float(most + 1)))), most)


@wp.func(inline=True)
def _redraw_lag(env: int, rng: RandomStream, least: int, most: int, hold: float, lag: wp.array[int]) -> None:
    if uniform(env, rng, wp.vec2(0.0, 1.0)) >= hold:
        lag[env] = _draw_lag(env, rng, least, most)


def _warp_noise(cfg: Any) -> tuple[str, Callable[[Any], Any]] | None:
    """Its distribution and its two numbers, if Warp code can draw it."""
    if hasattr(cfg, "class_type") or getattr(cfg, "operation", None) not in OPERATIONS:
        return None
    found = _WARP_NOISE.get(resolve_type(getattr(cfg, "func", None)))
    return found if found and all(isinstance(each, numbers.Real) for each in found[1](cfg)) else None


class Observed:
    """Which of its stages exist is compiled in, and their numbers are live."""

    def __init__(self, context: TermContext, path: str, cfg: Any, group: Any) -> None:
        self._context, self.cfg, self._group, self.term = context, cfg, group, bind_term(context, path, cfg)
        self._step_shape = self.term.measure()
        self.size = math.prod(self._step_shape)
        if not self.size:
            raise ConfigError(f"{path} selects nothing to observe.")
        is_the_groups = getattr(group, "history_length", None) is not None
        length = group.history_length if is_the_groups else getattr(cfg, "history_length", 0)
        self.history = max(length, 1)
        if length and not getattr(group if is_the_groups else cfg, "flatten_history_dim", True):
            self.shape = (length, *((self.size,) if getattr(group, "flatten_terms", False) else self._step_shape))
        elif length or getattr(group, "flatten_terms", False):
            self.shape = (self.history * self.size,)
        else:
            self.shape = self._step_shape
        self._bind_torch(path)
        self._bind_numbers(path)
        self._keep_stages(path)
        self._lags = getattr(cfg, "delay_min_lag", 0), getattr(cfg, "delay_max_lag", 0)
        self._slots = self.history + self._lags[1]
        if self._slots > 1:
            self._ring = context.sim.zeros(self._slots, self.size, contiguous=self.size > WIDE)
            self._lag = context.sim.zeros(dtype=wp.int32)

    def _bind_torch(self, path: str) -> None:
        context, noise, shape = self._context, getattr(self.cfg, "noise", None), self._step_shape
        self._modifiers = [
            Modifier(context, f"{path}.modifiers.{index}", each, (context.env.num_envs, *shape))
            for index, each in enumerate(getattr(self.cfg, "modifiers", None) or ())
        ]
        is_image = isinstance(self.term, TorchTerm) and self.size > WIDE  # its threads cannot share one stream
        self._noise = _warp_noise(noise) if noise and not is_image else None
        self._corruption = Corruption(context, f"{path}.noise", noise) if noise and not self._noise else None
        if self._corruption:
            context.python_readers.append(lambda: self._group.enable_corruption)
        self._filters = [*self._modifiers, *filter(None, [self._corruption])]
        self.source: WarpTerm | TorchResult = self.term
        self.block: ObservingBlock | None = None
        if isinstance(self.term, TorchTerm) or self._filters:
            self.source = self._stored = TorchResult(context, path, self.size)
            self._raw = None if isinstance(self.term, TorchTerm) else context.sim.zeros(self.size)
            owners = [self.term.function, *(each.model for each in self._filters)]
            self.block = ObservingBlock(context, path, self._compute, [self._stored.array.torch], owners)

    def _compute(self) -> None:
        value = self.term() if self._raw is None else self._raw.torch  # type: ignore[operator]
        if self._filters:
            value = as_tensor(value).reshape(-1, *self._step_shape).to(torch.float32, copy=True)
            for modifier in self._modifiers:
                value = modifier(value).clone()  # the next may write to it, and it may be a modifier's state
            if self._corruption and self._group.enable_corruption:
                value = self._corruption(value)
        self._stored.store(value)

    def _bind_numbers(self, path: str) -> None:
        cfg, group, live, self._places = self.cfg, self._group, self._context.live, dict[str, int]()
        if self._noise:
            read = self._noise[1]
            self._places["noise"] = live.add(
                f"{path}.noise",
                2,
                lambda: (group.enable_corruption, cfg.noise and read(cfg.noise)),
                lambda given: given[1] if all(given) else 0.0,
            )
            if cfg.noise.operation != "add":
                self._places["is_noisy"] = live.add(
                    f"{path}.noise", 1, lambda: bool(group.enable_corruption and cfg.noise)
                )
        if getattr(cfg, "clip", None) is not None:
            self._places["clip"] = live.add(f"{path}.clip", 2, lambda: cfg.clip)
        if (scale := getattr(cfg, "scale", None)) is not None:
            count = math.prod(np.shape(scale))
            self._scales = 1 if count == 1 else count if count == self._step_shape[-1] else self.size
            self._places["scale"] = live.add(f"{path}.scale", self._scales, lambda: cfg.scale)

    def _keep_stages(self, path: str) -> None:
        cfg = self.cfg
        first: Any = getattr(cfg, "noise", None)

        def noise() -> Any:
            """Warp code reads any cfg of its kind, or none. A torch model keeps the one that it was made from."""
            now: Any = getattr(cfg, "noise", None)
            return (type(now or first), (now or first).operation) if self._noise else id(now)

        keep_as_bound(self._context, self.term)
        self._context.keep_fixed(
            f"{path}: the numbers in its noise, clip and scale may change, but which of them it has, and of what kind,",
            lambda: (noise(), getattr(cfg, "clip", None) is None, getattr(cfg, "scale", None) is None),
        )

    def saved_arrays(self) -> Saved:
        return under(self.term.path, {"history": self._ring, "lag": self._lag} if self._slots > 1 else {})

    def advance_stages(self) -> list[Stage]:
        sim, hold = self._context.sim, float(getattr(self.cfg, "delay_hold_prob", 1.0))
        if hold == 1 or not self._lags[1]:
            return []
        issue = functools.partial(sim.dispatcher.run, _redraw_lag, sim.rng, *self._lags, hold, self._lag)
        return [Stage(f"{self.term.path}.delay", issue, (), ("history",))]

    def reset_stages(self, envs: ProxyArray) -> list[Stage]:
        sim, stages = self._context.sim, []
        if self._lags[1]:
            issue = functools.partial(
                sim.dispatcher.run, _draw_lag, sim.rng, *self._lags, outputs=[self._lag], where=envs
            )
            stages.append(Stage(f"{self.term.path}.delay", issue, ("done",), ("history",)))
        return stages + [stage for part in (self.term, *self._filters) for stage in part.reset_stages(envs)]

    def torch_stages(self, where: ProxyArray | None, is_dry: bool) -> list[Stage]:
        """Those that go before `write`."""
        if self.block is None:
            return []
        stages = [self.block.stage(where, is_dry)]
        if self._raw is not None:
            stages.insert(0, Stage(f"{self.term.path}.value", lambda: self._issue_raw(where), ("state",)))
        return stages

    def _issue_raw(self, where: ProxyArray | None) -> None:
        code = self._context.code()
        self.term.write_to(code, self._raw)  # type: ignore[union-attr, arg-type]
        code.issue(where)

    def write(self, code: TermCode, targets: list[str], place: Callable[[str], str], tag: str) -> None:
        """`place(index)` is the column of one of its numbers. `tag` keeps apart local names whose types differ."""
        source, places = self.source, self._places
        if self._noise and self._noise[0] != "constant":
            rng, count = code.name(self._context.sim.rng), (1 + (self._noise[0] == "normal")) * self.size
            code.add(f"draws = device.reserve_draws(env, {rng}, {count})")
        call, indent = source.evaluate(code)
        code.add(f"result_{tag} = {call}", f"for j in range({source.width}):", indent=indent)
        value = f"result_{tag}[j]" if source.width > 1 else f"float(result_{tag})"
        lines = [f"i = {source.index} * {source.width} + j", f"x = {value}"]
        if self._noise:
            lines.append(self._noise_line(self._noise[0]))
        if (at := places.get("clip")) is not None:
            lines.append(f"x = wp.clamp(x, live[{at}], live[{at + 1}])")
        if (at := places.get("scale")) is not None:
            index = "" if self._scales == 1 else " + i" if self._scales == self.size else f" + i % {self._scales}"
            lines.append(f"x = x * live[{at}{index}]")
        if self._slots == 1:
            lines += [f"{target}[env, {place('i')}] = x" for target in targets]
        else:
            ring, age = code.name(self._ring), f"{code.name(self._context.age)}[env]"
            column = place(f"h * {self.size} + i")
            lines += [
                f"{ring}[env, {age} % {self._slots}, i] = x",
                f"for h in range({ring}.shape[1] - {self._slots - self.history}):",
                f"    step = wp.max({age} - {code.name(self._lag)}[env] - {self.history - 1} + h, 0)",
                *(f"    {each}[env, {column}] = {ring}[env, step % {self._slots}, i]" for each in targets),
            ]
        code.add(*lines, indent=indent + 1)

    def _noise_line(self, kind: str) -> str:
        at, operation = self._places["noise"], self.cfg.noise.operation
        noise = f"device.reserved_{kind}(draws, i, wp.vec2(live[{at}], live[{at + 1}]))"
        noise = f"live[{at}]" if kind == "constant" else noise
        if operation == "add":
            return f"x = x + {noise}"
        return f"x = wp.where(live[{self._places['is_noisy']}] != 0.0, {'x * ' * (operation == 'scale')}{noise}, x)"

    def layout(self, name: str) -> ObservationLayout:
        function, scale, clip = self.term.function, getattr(self.cfg, "scale", None), getattr(self.cfg, "clip", None)
        quantity = getattr(function, "key", None) or getattr(function, "__name__", type(function).__name__)
        for modifier in self._modifiers:
            quantity = f"{getattr(modifier.model, '__name__', type(modifier.model).__name__)}({quantity})"
        scale = np.asarray(1.0 if scale is None else scale.cpu() if torch.is_tensor(scale) else scale, float)
        scale = (np.resize(scale, self.size) if scale.ndim else scale).tolist()
        frame = getattr(function, "frame", None)
        return ObservationLayout(name, self.size, frame, scale, 0.0, clip, self.history, self.term.names, quantity)
