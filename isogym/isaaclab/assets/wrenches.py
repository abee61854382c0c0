"""External wrenches, with Isaac Lab's positional arguments and each version's rule for what `set` clears."""

from typing import Any

from isogym.isaaclab import versions


class WrenchComposer:
    """Forces and torques are `[envs, bodies, 3]`. They and `positions` are in the link's frame, or the world's."""

    def __init__(self, core: Any) -> None:
        self.core = core

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"isogym's WrenchComposer has no {name}: it only writes. Keep the wrenches that you set.")

    def _write(self, method: str, forces: Any, torques: Any, positions: Any, is_global: bool, **chosen: Any) -> None:
        if method.startswith("set") and not versions.is_2x():
            self.reset(**{name: value for name, value in chosen.items() if name.startswith("env")})
        given = {"forces": forces, "torques": torques, "positions": positions}
        values = {name: value for name, value in given.items() if value is not None}
        getattr(self.core, method)(**values, is_global=is_global, **chosen)

    def reset(self, env_ids: Any = None, env_mask: Any = None) -> None:
        """Clear every body of these envs."""
        self.core.reset(env_ids, env_mask)


def _by_index(method: str) -> Any:
    def write(
        self: WrenchComposer,
        forces: Any = None,
        torques: Any = None,
        positions: Any = None,
        body_ids: Any = None,
        env_ids: Any = None,
        is_global: bool = False,
    ) -> None:
        self._write(method, forces, torques, positions, is_global, body_ids=body_ids, env_ids=env_ids)

    return write


def _by_mask(method: str) -> Any:
    def write(
        self: WrenchComposer,
        forces: Any = None,
        torques: Any = None,
        positions: Any = None,
        body_mask: Any = None,
        env_mask: Any = None,
        is_global: bool = False,
    ) -> None:
        self._write(method, forces, torques, positions, is_global, body_mask=body_mask, env_mask=env_mask)

    return write


for _name in ("set_forces_and_torques", "add_forces_and_torques"):
    setattr(WrenchComposer, _name, _by_index(f"{_name}_index"))
    setattr(WrenchComposer, f"{_name}_index", _by_index(f"{_name}_index"))
    setattr(WrenchComposer, f"{_name}_mask", _by_mask(f"{_name}_mask"))
