"""The controls of a scene's actuators, and what its tendons and equalities keep for each env."""

from collections.abc import Sequence
from typing import Any, ClassVar

import warp as wp

from isogym.assets.writers import Writable, writers
from isogym.configs import resolve_matching_names
from isogym.model import Connect, Feature, Weld
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import ArrayLike, Saved, table
from isogym.sim.selection import Ids, Selection


@wp.struct
class MechanismState:
    """The arrays of `Mechanisms`, as Warp functions take them. Index with `[env, column]`.

    `ctrl`, `activation`, `actuator_force`, `tendon_length`, `tendon_velocity` and `equality_active` are described
    there.
    """

    ctrl: wp.array2d[float]
    activation: wp.array2d[float]
    actuator_force: wp.array2d[float]
    tendon_length: wp.array2d[float]
    tendon_velocity: wp.array2d[float]
    equality_active: wp.array2d[float]


@wp.func(inline=True)
def _clear(env: int, state: MechanismState, starts_active: wp.array[float]) -> None:
    for actuator in range(state.ctrl.shape[1]):
        state.ctrl[env, actuator] = 0.0
        state.actuator_force[env, actuator] = 0.0
    for column in range(state.activation.shape[1]):
        state.activation[env, column] = 0.0
    for tendon in range(state.tendon_length.shape[1]):
        state.tendon_length[env, tendon] = 0.0
        state.tendon_velocity[env, tendon] = 0.0
    for equality in range(state.equality_active.shape[1]):
        state.equality_active[env, equality] = starts_active[equality]


class Mechanisms(Writable):
    """The state of the files' own actuators, tendons and equalities, as `scene.mechanisms` or `sim.mechanisms`.

    Columns follow `sim.model`: file by file, and in each as it lists them. Forces, lengths and velocities are those
    that the last physics step found, and are zero after a reset.

    Write with `set_ctrl_index(ctrl=...)`, `write_activation_to_sim_index(activation=...)` and
    `set_equality_active_index(active=...)`, or their `_mask` forms, as on `BaseArticulation`.
    """

    ctrl: ProxyArray
    """`[N, actuators]`: the controls, in each actuator's own unit. The step keeps them within the control range."""
    activation: ProxyArray
    """`[N, actuators with dynamics]`: MuJoCo's `act`."""
    actuator_force: ProxyArray
    """`[N, actuators]`: each one's force, before the gear. Their sum on a joint is part of its `applied_effort`."""
    tendon_length: ProxyArray
    """`[N, tendons]`, m, or for a fixed tendon the unit of its joints."""
    tendon_velocity: ProxyArray
    """`[N, tendons]`: the rate of `tendon_length`."""
    equality_active: ProxyArray
    """`[N, equalities]`: 1 where an equality is switched on, and 0 where it is off."""

    saved_since: ClassVar[dict[str, int]] = {"*": 1}
    """The revision of the state format that added each of these `saved_arrays()`. An older state may lack them."""

    set_ctrl_index, set_ctrl_mask = writers("actuator", "It holds until it is set again, or a reset.", ctrl="ctrl")
    write_activation_to_sim_index, write_activation_to_sim_mask = writers(
        "activation", "One for each actuator that has dynamics.", activation="activation"
    )
    set_equality_active_index, set_equality_active_mask = writers(
        "equality", "1 or 0. A reset brings back the file's.", active="equality_active"
    )

    def __init__(self, sim: SimulationContext) -> None:
        self._sim, self.state, model = sim, MechanismState(), sim.model
        self.actuator_names = [each.name for each in model.actuators]
        self.tendon_names = [each.name for each in model.tendons]
        self.equality_names = [each.name for each in model.equalities]
        self._widths = {
            **dict.fromkeys(("ctrl", "actuator_force"), len(model.actuators)),
            "activation": sum(each.dynamics != "none" for each in model.actuators),
            **dict.fromkeys(("tendon_length", "tendon_velocity"), len(model.tendons)),
            "equality_active": len(model.equalities),
        }
        for name, width in self._widths.items():
            setattr(self, name, array := sim.zeros(width, contiguous=sim.cfg.contiguous_data))
            setattr(self.state, name, array.warp)
        self._starts_active = table([float(each.active) for each in model.equalities] or [0.0], float, sim.device)

    def find_actuators(
        self, name_keys: str | Sequence[str], preserve_order: bool = False
    ) -> tuple[list[int], list[str]]:
        """The indices and names of the actuators that match any regex."""
        return resolve_matching_names(name_keys, self.actuator_names, preserve_order, "actuator")

    def write_fields(self, selection: Selection, values: dict[str, Any]) -> None:
        if "equality_active" in values:
            self._require_equalities()
        selection.assign(**{name: (getattr(self, name).torch, value) for name, value in values.items()})

    def _require_equalities(self) -> None:
        """A backend that lacks them accepts a scene in which they are off."""
        manager = self._sim.physics_manager
        for equality in self._sim.model.equalities:
            feature: Feature = "closed loops" if isinstance(equality, Connect | Weld) else "joint couplings"
            if feature not in manager.cfg.features:
                raise manager.unsupported(feature, f"So {equality.path} cannot be switched on.")

    def reset(self, env_ids: Ids = None, env_mask: ArrayLike = None) -> None:
        """Zero these envs' controls and activations, and set their equalities as the file has them."""
        self._sim.dispatcher.replay(self.issue_reset, self._sim.select_envs(env_ids, env_mask))

    def issue_reset(self, envs: ProxyArray) -> None:
        """Sends the work of `reset` to the dispatcher, for an `[N]` mask."""
        if any(self._widths.values()):
            self._sim.dispatcher.run(_clear, self.state, self._starts_active, where=envs)

    def saved_arrays(self) -> Saved:
        """The arrays that a snapshot keeps, by name."""
        return {name: getattr(self, name) for name, width in self._widths.items() if width}
