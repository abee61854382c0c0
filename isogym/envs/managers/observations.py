"""Observation groups, and where each term lies in its group."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from isogym.envs.buffers import WIDE, Groups, cloned, lanes_for, unbounded
from isogym.envs.layout import ObservationLayout
from isogym.envs.managers.cfg import ObservationGroupCfg, ObservationTermCfg, members
from isogym.envs.managers.context import TermContext
from isogym.envs.managers.observed import Observed
from isogym.envs.stages import Stage, issue_each
from isogym.errors import ConfigError, UnsupportedError, unknown_name
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved


def measured_in(frame: str) -> Any:
    """Marks an observation function with the frame that an exported policy's metadata gives for it."""

    def mark(function: Any) -> Any:
        function.frame = frame
        return function

    return mark


@dataclass(frozen=True)
class _Placed:
    """A term's numbers lie in runs of `run`. The first begins at `first`, and each next one `stride` further."""

    term: Observed
    first: int
    run: int
    stride: int

    def column(self, index: str) -> str:
        if self.run == self.term.size * self.term.history:
            return f"{self.first} + {index}"
        return f"{self.first} + ({index}) // {self.run} * {self.stride} + ({index}) % {self.run}"


def _joined(
    path: str, terms: list[Observed], shapes: list[tuple[int, ...]], dim: int
) -> tuple[tuple[int, ...], list[_Placed]]:
    """As `torch.cat` joins these shapes."""
    rank = len(shapes[0])
    axis = dim % rank
    if not -rank <= dim < rank or len({(len(each), each[:axis], each[axis + 1 :]) for each in shapes}) > 1:
        raise ConfigError(
            f"{path}: terms of shapes {shapes} cannot be joined along dimension {dim}. Set concatenate_terms=False."
        )
    shape = (*shapes[0][:axis], sum(each[axis] for each in shapes), *shapes[0][axis + 1 :])
    runs = [math.prod(each[axis:]) for each in shapes]
    return shape, [_Placed(term, sum(runs[:i]), runs[i], sum(runs)) for i, term in enumerate(terms)]


class ObservationManager:
    """Evaluates the observation terms, and joins them into groups."""

    def __init__(self, hooks: TermContext) -> None:
        self._context, self._groups = hooks, dict[str, dict[str, Observed]]()
        self._arrays: dict[str, list[_Placed]] = {}
        self._computed: dict[str, Groups] = {}
        self.spaces: dict[str, Any] = {}
        """One env's, by group: a `Box`, or a `Dict` of them by term."""
        for group, cfg in members(hooks.binder.cfgs("observations"), ObservationGroupCfg, "observations").items():
            path, settings = f"observations.{group}", ObservationGroupCfg.__dataclass_fields__
            terms = members(vars(cfg), ObservationTermCfg, path, settings)
            terms |= members(getattr(cfg, "terms", None), ObservationTermCfg, path)
            if not terms:
                raise ConfigError(f"{path} has no terms.")
            self._groups[group] = {name: Observed(hooks, f"{path}.{name}", each, cfg) for name, each in terms.items()}
            self.spaces[group] = self._lay_out(group, cfg)

    def _lay_out(self, group: str, cfg: Any) -> gym.Space:
        named, path = self._groups[group], f"observations.{group}"
        if not getattr(cfg, "concatenate_terms", True):
            for name, term in named.items():
                self._arrays[f"{group}/{name}"] = _joined(path, [term], [term.shape], 0)[1]
            return gym.spaces.Dict([(name, unbounded(term.shape)) for name, term in named.items()])
        terms, dim = list(named.values()), getattr(cfg, "concatenate_dim", -1)
        is_by_time = getattr(cfg, "history_order", "term") == "time" and getattr(cfg, "history_length", None)
        if is_by_time and all(len(term.shape) == 1 for term in terms):
            shape, self._arrays[group] = _joined(path, terms, [(term.history, term.size) for term in terms], -1)
            return unbounded((math.prod(shape),))
        shape, self._arrays[group] = _joined(path, terms, [term.shape for term in terms], dim)
        return unbounded(shape)

    def _terms(self) -> list[Observed]:
        return [term for group in self._groups.values() for term in group.values()]

    @property
    def active_terms(self) -> dict[str, list[str]]:
        """The terms' names, by group."""
        return {group: list(terms) for group, terms in self._groups.items()}

    @property
    def group_obs_term_dim(self) -> dict[str, list[tuple[int, ...]]]:
        """One env's shape of each term, with its history."""
        return {group: [term.shape for term in terms.values()] for group, terms in self._groups.items()}

    @property
    def group_obs_dim(self) -> dict[str, Any]:
        """One env's shape of each group or, where the terms stay apart, a list of theirs."""
        return {group: space.shape or self.group_obs_term_dim[group] for group, space in self.spaces.items()}

    @property
    def bound_terms(self) -> dict[str, dict[str, Any]]:
        return {group: {name: each.term for name, each in terms.items()} for group, terms in self._groups.items()}

    @property
    def has_torch(self) -> bool:
        return any(term.block for term in self._terms())

    def get_term_cfg(self, group: str, name: str) -> Any:
        """The cfg that the term runs with. A change to its numbers takes effect at the next step."""
        if group not in self._groups:
            raise unknown_name("observation group", group, self._groups)
        if name not in self._groups[group]:
            raise unknown_name(f"term of observations.{group}", name, self._groups[group])
        return self._groups[group][name].cfg

    def layout(self, group: str) -> list[ObservationLayout]:
        """The terms, which follow each other in the flattened group."""
        if any(each.run < each.term.size * each.term.history for each in self._arrays.get(group, [])):
            raise UnsupportedError(
                f"The terms of observations.{group} are interleaved, which a layout cannot describe."
            )
        return [term.layout(name) for name, term in self._groups[group].items()]

    def compute_group(self, group: str) -> Any:
        """That group alone, now, as new tensors. Its stateful terms advance."""
        if group not in self._groups:
            raise unknown_name("observation group", group, self._groups)
        if group not in self._computed:
            self._computed[group] = Groups(self._context.sim, {group: self.spaces[group]})
        self._context.sim.dispatcher.replay(self._issue_group, group)
        return cloned(self._computed[group].views()[group])

    def _issue_group(self, group: str) -> None:
        issue_each(self._context.commands.share_stages() if self._context.has_managers else ())
        issue_each(stage for term in self._groups[group].values() for stage in term.torch_stages(None, is_dry=False))
        self.issue([self._computed[group].arrays], None)

    def saved_arrays(self) -> Saved:
        return {name: each for term in self._terms() for name, each in term.saved_arrays().items()}

    def advance_stages(self) -> list[Stage]:
        """Once a step, before any observing."""
        return [stage for term in self._terms() for stage in term.advance_stages()]

    def reset_stages(self, envs: ProxyArray) -> list[Stage]:
        return [stage for term in self._terms() for stage in term.reset_stages(envs)]

    def torch_stages(self, where: ProxyArray | None, is_dry: bool) -> list[Stage]:
        """Those that go before `issue`."""
        return [stage for term in self._terms() for stage in term.torch_stages(where, is_dry)]

    def issue_reset(self, envs: ProxyArray) -> None:
        issue_each(self.reset_stages(envs))

    def issue(self, targets: Sequence[Mapping[str, ProxyArray]], where: ProxyArray | None) -> None:
        """Evaluate the Warp terms, and write the groups that the `targets` have to each of those."""
        shared, images = self._context.code(), []
        for number, (name, terms) in enumerate(self._arrays.items()):
            for placed in terms if name in targets[0] else ():
                code = shared
                if placed.term.block and placed.term.size > WIDE:
                    images.append(code := self._context.code(lanes_for(placed.term.size, self._context.env.device)))
                names = [code.name(target[name]) for target in targets]
                placed.term.write(code, names, placed.column, f"{number}_{placed.first}")
        for code in (shared, *images):
            code.issue(where)
