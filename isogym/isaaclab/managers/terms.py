"""The base classes of terms that keep a state."""

from typing import Any, ClassVar

from isogym.envs import managers as core
from isogym.isaaclab import versions
from isogym.isaaclab.managers.cfg import ManagerTermBaseCfg
from isogym.isaaclab.managers.params import fill_defaults
from isogym.isaaclab.utils.dict import class_to_dict

_COUNTS_DRAWS_AFTER = versions.at_least("2.2")


class DebugDrawing:
    """While `debug_vis` is on, `_debug_vis_callback` runs before each frame that is drawn, and never in a step."""

    @property
    def has_debug_vis_implementation(self) -> bool:
        return type(self)._set_debug_vis_impl is not DebugDrawing._set_debug_vis_impl

    def set_debug_vis(self, debug_vis: bool) -> bool:
        """Returns whether the class has markers."""
        try:
            self._set_debug_vis_impl(debug_vis)
        except NotImplementedError:
            return False
        if sim := getattr(getattr(self, "_env", self), "sim", None):
            refreshers = sim.core.render_context.markers.refreshers
            refreshers[:] = [each for each in refreshers if each != self._refresh_markers]
            refreshers += [self._refresh_markers] * bool(debug_vis)
        return True

    def _refresh_markers(self) -> None:
        self._debug_vis_callback(None)

    def _set_debug_vis_impl(self, debug_vis: bool) -> None:
        raise NotImplementedError

    def _debug_vis_callback(self, event: Any) -> None:
        """Place the markers that `_set_debug_vis_impl` made."""


class ManagerTermBase(core.ManagerTermBase):
    """A term that is built as `cls(cfg, env)`, called like a function term, and told of resets."""

    def __init__(self, cfg: Any, env: Any) -> None:
        if isinstance(cfg, ManagerTermBaseCfg):
            fill_defaults(cfg, type(self))
        super().__init__(cfg, env)

    @property
    def __name__(self) -> str:
        return type(self).__qualname__.rpartition(".")[2]

    def serialize(self) -> dict[str, Any]:
        return {"cfg": class_to_dict(self.cfg)}

    def __call__(self, *arguments: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a __call__.")


class ActionTerm(core.TorchActionTerm, ManagerTermBase, DebugDrawing):
    """`process_actions` runs once an env step, and `apply_actions` before each physics step."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.set_debug_vis(cfg.debug_vis)


class CommandTerm(core.TorchCommandTerm, ManagerTermBase, DebugDrawing):
    """A goal that each env draws anew at its reset, and whenever its wait is over."""

    metrics_of_the_task: ClassVar[tuple[str, ...]] = ()
    """Those that are logged as `Metrics/<key>`, without the term's name."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.set_debug_vis(cfg.debug_vis)

    def _resample(self, env_ids: Any) -> None:
        if not (isinstance(env_ids, slice) or len(env_ids)):
            return
        if _COUNTS_DRAWS_AFTER:
            super()._resample(env_ids)
        else:  # a draw is counted before it is made
            self.command_counter[env_ids] += 1
            super()._resample(env_ids)
            self.command_counter[env_ids] -= 1
