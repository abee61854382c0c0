"""The managers of events and of the curriculum."""

import logging
from typing import Any

from isogym.envs.managers.events import EventManager as CoreEventManager
from isogym.envs.managers.events import run_prestartup_events
from isogym.envs.managers.terms import naming
from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.managers.base import StockManager, table
from isogym.isaaclab.managers.cfg import CurriculumTermCfg, EventTermCfg
from isogym.isaaclab.managers.params import check_call

_log = logging.getLogger(__name__)


class EventManager(StockManager):
    """The env makes it before the simulation starts, for the "prestartup" events, and binds the others after."""

    _field, _kind, _given = "events", EventTermCfg, 2

    def _prepare_terms(self) -> None:
        super()._prepare_terms()
        for name, cfg in self._named.items():
            with naming(f"events.{name}"):
                check_call(cfg, self._given)
                if cfg.mode == "interval" and cfg.interval_range_s is None:
                    raise ConfigError('an "interval" event needs interval_range_s.')
                if cfg.min_step_count_between_reset < 0:
                    raise ConfigError("min_step_count_between_reset must not be negative.")
            if not versions.at_least("2.2"):  # a function's wait went on through resets
                vars(cfg)["resample_interval_on_reset"] = isinstance(cfg.func, type)

    def _function_terms(self) -> dict[str, Any]:
        return {name: cfg for name, cfg in self._named.items() if cfg.mode != "prestartup"}

    def _bind_alone(self) -> None:
        self._bind(lambda field, terms: self._host.build_other_manager(field, terms, CoreEventManager))
        self._bound.start_timers()

    def __str__(self) -> str:
        rows = [(name, cfg.mode, cfg.interval_range_s or "") for name, cfg in self._named.items()]
        return table(f"<EventManager> has {len(rows)} terms.", ["Name", "Mode", "Interval (s)"], rows)

    @property
    def available_modes(self) -> list[str]:
        return list(dict.fromkeys(cfg.mode for cfg in self._named.values()))

    @property
    def active_terms(self) -> dict[str, list[str]]:
        """By mode."""
        return {mode: [name for name, cfg in self._named.items() if cfg.mode == mode] for mode in self.available_modes}

    _mode_term_names = active_terms

    @property
    def _mode_term_cfgs(self) -> dict[str, list[Any]]:
        return {mode: [self._named[name] for name in names] for mode, names in self.active_terms.items()}

    def apply(
        self, mode: str, env_ids: Any = None, dt: float | None = None, global_env_step_count: int | None = None
    ) -> None:
        """Run the events of one mode. "interval" runs those that are due after `dt`."""
        if mode not in self.available_modes:
            _log.warning("No event has the mode %r.", mode)
        elif mode == "interval":
            self._require_step_dt(dt)
            self._run_for(None, self._interval_stages)
        elif mode == "prestartup":
            with self._host.binder.showing(self._field, self._named) as binder:
                run_prestartup_events(binder)
        elif mode == "reset" or env_ids is not None:
            if self._is_hosted and global_env_step_count is not None:
                self._host.count_steps(global_env_step_count)
            self._host.sync_terms()
            self._core.apply(mode, env_ids)
        else:
            self._apply_to_all(mode)

    def _interval_stages(self, _: object) -> Any:
        return self._core.interval_stages()

    def _apply_to_all(self, mode: str) -> None:
        """Torch terms get None for `env_ids`."""
        core, everywhere = self._host, self._host.new_mask()
        everywhere.torch.fill_(True)
        core.sync_terms()
        with core.sim.dispatcher.torch_eagerly():
            for stage in self._core.stages(mode, everywhere):
                if stage.block is None:
                    core.sim.dispatcher.run_once(stage.issue)
                else:
                    with naming(stage.name):
                        self._core.bound_terms[stage.name.removeprefix("events.")](None)
                core.sim.dispatcher.replay(core.scene.refresh, core.sim.select_envs())


class CurriculumManager(StockManager):
    _field, _kind, _given = "curriculum", CurriculumTermCfg, 2

    def __str__(self) -> str:
        return table(f"<CurriculumManager> has {len(self._named)} terms.", ["Name"], zip(self._named))

    def _log(self, env_ids: Any) -> dict[str, Any]:
        return self._host.logged("Curriculum/")

    def compute(self, env_ids: Any = None) -> None:
        """Run the terms for envs that are about to reset."""
        self._run_for(env_ids, self._core.stages)
