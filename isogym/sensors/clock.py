"""When a sensor with an `update_period` takes a new reading. Each env has its own clock, which a reset restarts."""

import warp as wp

from isogym.assets import ArticulationData, ArticulationState
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import Saved, saved_fields, struct_fields


@wp.struct
class ClockState:
    age: wp.array[float]
    """Since the last reading."""
    is_due: wp.array[wp.bool]
    was_read: wp.array[wp.bool]


@wp.func(inline=True)
def _tick(env: int, clock: ClockState, dt: float, period: float) -> None:
    age = wp.where(clock.was_read[env], 0.0, clock.age[env]) + dt
    clock.age[env] = age
    clock.is_due[env] = age + 1e-3 * dt >= period  # a sum of steps has rounding
    clock.was_read[env] = False


@wp.func(inline=True)
def _mark_read(env: int, clock: ClockState) -> None:
    clock.was_read[env] = True


@wp.func(inline=True)
def _mark_refreshed(env: int, robot: ArticulationState, origins: wp.array[wp.vec3], clock: ClockState) -> None:
    clock.was_read[env] = True


@wp.func(inline=True)
def _restart(env: int, clock: ClockState) -> None:
    clock.age[env] = 0.0
    clock.is_due[env] = True
    clock.was_read[env] = True


class Clock:
    """A reading that is due stays so until it is taken, and the next period counts from then."""

    def __init__(self, sim: SimulationContext, period: float) -> None:
        self._sim, self.state = sim, ClockState()
        arrays = {name: sim.zeros(dtype=kind.dtype) for name, kind in struct_fields(ClockState).items()}
        for name, array in arrays.items():
            setattr(self.state, name, array.warp)
        self.is_due = arrays["is_due"]
        sim.before_step.append(lambda: sim.dispatcher.run(_tick, self.state, float(sim.cfg.dt), float(period)))

    def issue_mark_read(self) -> None:
        """For a sensor that reads at each `update`."""
        self._sim.dispatcher.run(_mark_read, self.state, where=self.is_due)

    def mark_read_at_refresh(self, data: ArticulationData) -> None:
        """For one that follows from the poses in an asset's `data`."""
        data.keep_fresh(_mark_refreshed, self.state, when=self.is_due)

    def issue_reset(self, envs: ProxyArray) -> None:
        self._sim.dispatcher.run(_restart, self.state, where=envs)

    def saved_arrays(self) -> Saved:
        return saved_fields(self.state, *struct_fields(ClockState))
