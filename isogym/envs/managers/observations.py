"""Observation groups: each term's value, then its noise, clip, scale, delay and history."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import warp as wp

from isogym.envs.layout import ObservationLayout
from isogym.envs.managers.cfg import GaussianNoiseCfg, ObservationGroupCfg, ObservationTermCfg, members
from isogym.envs.managers.code import TermCode
from isogym.envs.managers.terms import TorchTerm, bind_term
from isogym.errors import ConfigError
from isogym.math.device import RandomStream, uniform
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved, under

if TYPE_CHECKING:
    from isogym.envs.managers.hooks import TermHooks


def measured_in(frame: str) -> Any:
    """Marks an observation function with the frame that an exported policy's metadata gives for it."""

    def mark(function: Any) -> Any:
        function.frame = frame
        return function

    return mark


@wp.func(inline=True)
def _draw_lag(env: int, rng: RandomStream, least: int, most: int) -> int:
    return wp.min(int(uniform(env, rng, wp.vec2(float(least), float(most + 1)))), most)


class _Column:
    """One term of a group. Which of its stages exist is compiled in, and their numbers are live."""

    def __init__(self, hooks: "TermHooks", path: str, cfg: ObservationTermCfg, group: ObservationGroupCfg) -> None:
        self._hooks, self._cfg, self.term = hooks, cfg, bind_term(hooks, path, cfg)
        if isinstance(self.term, TorchTerm):
            self.term.measure()
        size, live, sim = self.term.size, hooks.live, hooks.env.sim
        if not size:
            raise ConfigError(f"{path} selects nothing to observe.")
        self.history = max(cfg.history_length if group.history_length is None else group.history_length, 1)
        self._scales = 1 if np.ndim(cfg.scale) == 0 else size  # type: ignore[arg-type]
        self._places: dict[str, int] = {}
        if cfg.noise:
            noise = lambda: tuple(vars(cfg.noise).values()) if group.enable_corruption and cfg.noise else 0.0  # noqa: E731
            self._places["noise"] = live.add(f"{path}.noise", 2, noise)
        for name, count in (("clip", 2), ("scale", self._scales)):
            if getattr(cfg, name) is not None:
                self._places[name] = live.add(f"{path}.{name}", count, lambda name=name: getattr(cfg, name))  # type: ignore[misc]
        self._slots = self.history + cfg.delay_max_lag
        if self._slots > 1:
            self._ring, self._lag = sim.zeros(self._slots, size), sim.zeros(dtype=wp.int32)

    def saved_arrays(self) -> Saved:
        return under(self.term.path, {"history": self._ring, "lag": self._lag} if self._slots > 1 else {})

    def issue_reset(self, envs: ProxyArray) -> None:
        if self._cfg.delay_max_lag:
            sim, lags = self._hooks.env.sim, (self._cfg.delay_min_lag, self._cfg.delay_max_lag)
            sim.dispatcher.run(_draw_lag, sim.rng, *lags, outputs=[self._lag], where=envs)

    def write(self, code: TermCode, targets: list[str], first: int, tag: str) -> None:
        """`tag` keeps apart the local names whose types differ between terms."""
        term, places, is_gaussian = self.term, self._places, isinstance(self._cfg.noise, GaussianNoiseCfg)
        if "noise" in places:
            rng = code.name(self._hooks.env.sim.rng)
            code.add(f"draws = device.reserve_draws(env, {rng}, {(1 + is_gaussian) * term.size})")
        call, indent = term.evaluate(code)
        code.add(f"result_{tag} = {call}", f"for j in range({term.width}):", indent=indent)
        value = f"result_{tag}[j]" if term.width > 1 else f"float(result_{tag})"
        lines = [f"i = {term.index} * {term.width} + j", f"x = {value}"]
        if (at := places.get("noise")) is not None:
            kind = "normal" if is_gaussian else "uniform"
            lines.append(f"x = x + device.reserved_{kind}(draws, i, wp.vec2(live[{at}], live[{at + 1}]))")
        if (at := places.get("clip")) is not None:
            lines.append(f"x = wp.clamp(x, live[{at}], live[{at + 1}])")
        if (at := places.get("scale")) is not None:
            lines.append(f"x = x * live[{at}{' + i' if self._scales > 1 else ''}]")
        if self._slots == 1:
            lines += [f"{target}[env, {first} + i] = x" for target in targets]
        else:
            ring, age = code.name(self._ring), f"{code.name(self._hooks.age)}[env]"
            lines += [
                f"{ring}[env, {age} % {self._slots}, i] = x",
                f"for h in range({ring}.shape[1] - {self._slots - self.history}):",
                f"    step = wp.max({age} - {code.name(self._lag)}[env] - {self.history - 1} + h, 0)",
                *(
                    f"    {each}[env, {first} + h * {term.size} + i] = {ring}[env, step % {self._slots}, i]"
                    for each in targets
                ),
            ]
        code.add(*lines, indent=indent + 1)

    def layout(self, name: str) -> ObservationLayout:
        cfg, function = self._cfg, self.term.function
        quantity = getattr(function, "key", None) or getattr(function, "__name__", type(function).__name__)
        scale = 1.0 if cfg.scale is None else np.asarray(cfg.scale, float).tolist()
        frame = getattr(function, "frame", None)
        return ObservationLayout(
            name, self.term.size, frame, scale, 0.0, cfg.clip, self.history, self.term.names, quantity
        )


class ObservationManager:
    def __init__(self, hooks: "TermHooks") -> None:
        self._hooks, self._groups = hooks, dict[str, dict[str, _Column]]()
        for group, cfg in members(hooks.env.cfg.observations, ObservationGroupCfg, "observations").items():
            path, settings = f"observations.{group}", ObservationGroupCfg.__dataclass_fields__
            terms = members(cfg, ObservationTermCfg, path, settings) | members(cfg.terms, ObservationTermCfg, path)
            if not terms:
                raise ConfigError(f"{path} has no terms.")
            self._groups[group] = {name: _Column(hooks, f"{path}.{name}", each, cfg) for name, each in terms.items()}
        if "policy" not in self._groups:
            raise ConfigError('observations needs a group called "policy".')

    @property
    def active_terms(self) -> dict[str, list[str]]:
        return {group: list(columns) for group, columns in self._groups.items()}

    @property
    def group_obs_dim(self) -> dict[str, tuple[int]]:
        return {group: (sum(each.size * each.history for each in self.layout(group)),) for group in self._groups}

    def layout(self, group: str) -> list[ObservationLayout]:
        return [column.layout(name) for name, column in self._groups[group].items()]

    def saved_arrays(self) -> Saved:
        columns = [column for group in self._groups.values() for column in group.values()]
        return {name: each for column in columns for name, each in column.saved_arrays().items()}

    def issue_reset(self, envs: ProxyArray) -> None:
        for columns in self._groups.values():
            for column in columns.values():
                column.issue_reset(envs)

    def issue(self, targets: tuple[Mapping[str, ProxyArray], ...], where: ProxyArray | None) -> None:
        code = self._hooks.code()
        for number, (group, columns) in enumerate(self._groups.items()):
            first = 0
            for column in columns.values():
                column.term.issue_python(where)
                column.write(code, [code.name(target[group]) for target in targets], first, f"{number}_{first}")
                first += column.term.size * column.history
        code.issue(where)
