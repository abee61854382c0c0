"""What the sensors on an articulation's bodies share."""

import abc
import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar

import warp as wp

from isogym.assets import BaseArticulation
from isogym.assets.articulation import ASSET_ORDER, match_bodies
from isogym.configs import MISSING, configclass, resolve_matching_names, resolve_presets, validate
from isogym.configs.checks import require_non_negative
from isogym.errors import ConfigError, LifecycleError
from isogym.sensors.clock import Clock
from isogym.sim import PhysicsEvent, ProxyArray, SimulationContext
from isogym.sim.arrays import ArrayLike, Saved, saved_fields, struct_fields, table, under
from isogym.sim.selection import Ids

SENSOR_ORDER = ASSET_ORDER + 10


@configclass
class SensorBaseCfg:
    """What every sensor's cfg has."""

    live_fields: ClassVar[tuple[str, ...]] = ("debug_vis",)
    """Fields that may change on a running env, in the sensors that have them."""

    class_type: str | type = dataclasses.field(default_factory=lambda: MISSING, kw_only=True)
    prim_path: str = MISSING
    """The bodies to sense: an articulation's path for all, or a regex such as `{ENV_REGEX_NS}/Robot/.*_foot`."""


@configclass
class SampledSensorCfg(SensorBaseCfg):
    """A sensor that can take its readings less often than the physics steps."""

    update_period: float = dataclasses.field(default=0.0, kw_only=True)
    """Seconds for which a reading is held. With 0, it is always up to date."""

    def check(self) -> None:
        require_non_negative(update_period=self.update_period)


class SensorBase(abc.ABC):
    """A sensor on some bodies of one articulation. Forces report the last physics step, and are zero after a reset."""

    asset: BaseArticulation
    """The articulation that carries it."""
    body_ids: list[int]
    """The bodies' indices in `asset`."""
    state: Any
    """The sensor's arrays, as Warp functions take them."""
    saved_fields: ClassVar[tuple[str, ...]] = ()
    """The fields of `state` that a snapshot keeps, as they do not follow from poses."""
    held_fields: ClassVar[tuple[str, ...]] = ()
    """The fields that a snapshot keeps as well where the sensor has an `update_period`."""
    clock: Clock | None = None
    """Says which envs are due for a reading. It is None without an `update_period`."""

    def __init__(self, cfg: SensorBaseCfg) -> None:
        self.cfg: Any = resolve_presets(cfg)
        validate(self.cfg)
        self.sim = SimulationContext.current()
        self.sim.require_editable()
        self._data: Any = None
        self.sim.physics_manager.register_callback(self._on_model_init, PhysicsEvent.MODEL_INIT, SENSOR_ORDER)
        self.sim.physics_manager.register_callback(lambda _: self.reset(), PhysicsEvent.PHYSICS_READY, SENSOR_ORDER)

    def _match_bodies(self) -> list[tuple[Any, int]]:
        return match_bodies(self.sim, self.cfg.prim_path)

    def _on_model_init(self, _: object) -> None:
        found = self._match_bodies()
        if len({asset for asset, _ in found}) > 1:
            raise ConfigError(f"{self.cfg.prim_path!r} matches bodies of several articulations. Use a sensor for each.")
        self.body_ids = [index for _, index in found]
        if found:  # a camera may stand on its own
            self.asset = found[0][0]
        if isinstance(self.cfg, SampledSensorCfg) and self.cfg.update_period:
            self.clock = Clock(self.sim, self.cfg.update_period)
        self._data = self._allocate(table(self.body_ids, int, self.sim.device))

    @property
    def data(self) -> Any:
        """Its readings. They exist from the first `sim.reset()` on."""
        if self._data is None:
            raise LifecycleError(f"The sensor on {self.cfg.prim_path} has no data before the first sim.reset().")
        return self._data

    @property
    def _due(self) -> ProxyArray | None:
        """The envs that take a new reading. None is all."""
        return None if self.clock is None else self.clock.is_due

    def _keep_fresh(self, asset: BaseArticulation, function: Any, *arguments: Any, lanes: int = 0) -> None:
        """For a reading that follows from poses, and is taken when the asset refreshes."""
        asset.data.keep_fresh(function, *arguments, lanes=lanes, when=self._due)
        if self.clock is not None:
            self.clock.mark_read_at_refresh(asset.data)

    @property
    def num_bodies(self) -> int:
        """The number of bodies that it senses, `B`."""
        return len(self.body_ids)

    @property
    def body_names(self) -> list[str]:
        """The names of those bodies, in the order of the columns of `data`."""
        return [self.asset.body_names[index] for index in self.body_ids]

    def find_bodies(self, name_keys: str | Sequence[str], preserve_order: bool = False) -> tuple[list[int], list[str]]:
        """The indices in this sensor's data, and names, of the bodies that match any regex."""
        return resolve_matching_names(name_keys, self.body_names, preserve_order, "body")

    def reset(self, env_ids: Ids = None, env_mask: ArrayLike = None) -> None:
        """Clears the readings and the history of these envs, or of all."""
        self.sim.dispatcher.replay(self.issue_reset, self.sim.select_envs(env_ids, env_mask))

    def update(self, dt: float) -> None:
        """Read the physics step that just ran."""
        self.sim.dispatcher.replay(self.issue_update, float(dt))

    @abc.abstractmethod
    def _allocate(self, body_ids: wp.array) -> Any:
        """Ask the asset for the engine's reports, fill in `state`, and return `data`."""

    def _zeros(self, contiguous: bool = False, /, **shapes: tuple[int, ...]) -> dict[str, ProxyArray]:
        """Give these fields of `state` their memory."""
        kinds = struct_fields(self.state._cls)
        arrays = {
            name: self.sim.zeros(*shape, dtype=kinds[name].dtype, contiguous=contiguous or self.sim.cfg.contiguous_data)
            for name, shape in shapes.items()
        }
        for name, array in arrays.items():
            setattr(self.state, name, array.warp)
        return arrays

    def issue_update(self, dt: float) -> None:  # noqa: B027
        """Sends the work of `update` to the dispatcher. A sensor that follows from poses alone has none."""

    def issue_render(self) -> None:  # noqa: B027
        """Draw the images that are due."""

    def issue_reset(self, envs: ProxyArray) -> None:
        """Sends the work of `reset` to the dispatcher, for an `[N]` mask."""
        if self.clock is not None:
            self.clock.issue_reset(envs)

    def saved_arrays(self) -> Saved:
        """The arrays that a snapshot keeps, by name."""
        arrays = saved_fields(self.state, *self.saved_fields)
        if self.clock is not None:
            arrays |= saved_fields(self.state, *self.held_fields) | under("clock", self.clock.saved_arrays())
        return arrays

    def restored(self) -> None:  # noqa: B027
        """Called once a snapshot, perhaps another env's, has been written to `saved_arrays`."""
