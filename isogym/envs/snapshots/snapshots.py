"""Between an env's live arrays and an `EnvState`."""

import glob
import numbers
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from isogym.envs.buffers import ObservationBuffers
from isogym.envs.clock import StepClock
from isogym.envs.protocol import Env
from isogym.envs.snapshots.attributes import Place, writable_view
from isogym.envs.snapshots.scheduled import ScheduledNumbers
from isogym.envs.snapshots.state import EnvState
from isogym.errors import ConfigError
from isogym.sim.arrays import Saved, as_tensor, under
from isogym.sim.cloner import name_in_env
from isogym.sim.selection import Ids, as_index

_TASK = "task/"
_OPTIONAL = ("solver/", "statistics/", "next_actions")
"""These are left out where they do not fit, as on another backend."""
_REVISION = 1
"""Raise it when a released scene starts to save more. The part that does so lists those arrays in its `saved_since`,
a dict from patterns of its own names to this number. An older state may lack them, and they then start cold."""


def _indexable(tensor: Tensor) -> Tensor:
    return tensor.view(torch.int32) if tensor.dtype == torch.uint32 else tensor


class Task(Protocol):
    """What an env keeps besides its scene."""

    @property
    def clock(self) -> StepClock: ...

    @property
    def holder(self) -> object:
        """The object on which torch code sets its attributes."""

    def saved_arrays(self) -> Saved: ...

    def places(self) -> dict[str, Place]:
        """The arrays and numbers that a user's objects keep."""

    def scheduled_cfgs(self) -> dict[str, object]: ...


class Steps(Protocol):
    buffers: ObservationBuffers

    def has_python_hooks(self) -> bool: ...


class Snapshots:
    """Takes and restores the states of one env object. Make it before the first reset."""

    def __init__(self, env: Env, hooks: Task, stepper: Steps) -> None:
        self._env, self._hooks, self._stepper = env, hooks, stepper
        self._scheduled = ScheduledNumbers(hooks.scheduled_cfgs())
        self._at_first = {name: each.clone() for name, each in self._task_arrays(self._hooks.places()).items()}

    def _own_arrays(self) -> dict[str, Tensor]:
        env = self._env
        arrays: Saved = env.scene.saved_arrays() | self._hooks.saved_arrays()
        arrays |= under("observations", self._stepper.buffers.current.tensors)
        return {name: _indexable(as_tensor(each)) for name, each in arrays.items() if 0 not in each.shape}

    def _task_arrays(self, places: dict[str, Place]) -> dict[str, Tensor]:
        views = {name: writable_view(place.get()) for name, place in places.items()}
        return {name: _indexable(view) for name, view in views.items() if view is not None}

    def _is_per_env(self, name: str, array: Tensor) -> bool:
        """A table of constants may happen to have as many rows as there are envs."""
        first = self._at_first.get(name)
        is_unchanged = first is not None and first.device == array.device and torch.equal(first, array)
        return array.shape[:1] == (self._env.num_envs,) and not is_unchanged

    def _names(self) -> dict[str, list[str]]:
        return {name_in_env(each.prim_path): each.body_names + each.joint_names for each in self._env.sim.articulations}

    def take(self) -> EnvState:
        env, places = self._env, self._hooks.places()
        with torch.inference_mode(False):
            own = self._own_arrays()
            arrays = {name: each.clone() for name, each in own.items()}
            shared = {"steps": self._hooks.clock.total_steps.torch[:1].clone()}
            for name, each in self._task_arrays(places).items():
                if _lies_within(each, own.values()):
                    continue
                if self._is_per_env(name, each):
                    arrays[name] = each.to(env.device, copy=True)
                else:
                    shared[name] = each.clone()
        if self._stepper.has_python_hooks():
            shared["torch_random/cpu"] = torch.get_rng_state()
            shared |= {} if env.device == "cpu" else {"torch_random/cuda": torch.cuda.get_rng_state(env.device)}
        scalars = {name: place.get() for name, place in places.items() if isinstance(place.get(), numbers.Real)}
        values = {
            "physics": env.sim.physics_manager.cfg.name,
            "revision": _REVISION,
            "num_envs": env.num_envs,
            "names": self._names(),
            "numbers": {name: np.asarray(value).item() for name, value in scalars.items()},
            "scheduled": self._scheduled.changed(),
            "numpy_random": env.np_random.bit_generator.state,
        }
        return EnvState(arrays, shared, values)

    def restore(self, state: EnvState, env_ids: Ids) -> None:
        env, places = self._env, self._hooks.places()
        ids = as_index(env_ids, env.num_envs, torch.device(env.device))
        if len(state) not in (1, len(ids), env.num_envs):
            raise ConfigError(
                f"This state has {len(state)} envs. It needs one, one for each of the {len(ids)} that are set, or all "
                f"{env.num_envs}. state[ids] takes some."
            )
        self._check(state, places)
        rows = state if len(state) in (1, len(ids)) else state[ids]
        self._check_sizes(rows, ids)
        for robot in env.sim.articulations:
            prefix = f"assets/{name_in_env(robot.prim_path)}/"
            robot.allocate_saved({name.removeprefix(prefix) for name in state.arrays})
        env.scene.reset(ids)  # what the state lacks starts cold
        self._stepper.buffers.turn()  # the observations last handed out stay as they are
        targets = self._own_arrays()
        # An engine may have gained arrays since, which start cold by themselves.
        known = {name: each for name, each in targets.items() if name in state.arrays or not name.startswith("solver/")}
        cold = {name.partition("/")[0] for name, each in known.items() if not _fits(state.arrays.get(name), each)}
        for name, target in targets.items():
            if name in rows.arrays and not (name.startswith(_OPTIONAL) and name.partition("/")[0] in cold):
                _write_rows(target, ids, rows.arrays[name])
        self._restore_task(rows, ids, places, is_whole=env_ids is None)
        if env_ids is None:
            self._restore_shared(state)
        env.scene.restored(env.sim.select_envs(ids))

    def _added_since(self, revision: int) -> list[str]:
        """Patterns for the names of the arrays that the scene's parts have come to save since then."""
        sim, scene = self._env.sim, self._env.scene
        parts = under("assets", sim.assets_by_name())
        parts |= under("scene", scene.attachments() | scene.terrains) | {"mechanisms": sim.mechanisms}
        return [
            f"{glob.escape(prefix)}/{pattern}"
            for prefix, part in parts.items()
            for pattern, since in getattr(part, "saved_since", {}).items()
            if since > revision
        ]

    def _check(self, state: EnvState, places: dict[str, Place]) -> None:
        """Before anything is written."""
        own, task = self._own_arrays(), self._task_arrays(places)
        added = self._added_since(state.values.get("revision", 0))
        for name in sorted(own.keys() | state.arrays.keys()):
            saved, target = state.arrays.get(name), own.get(name, task.get(name))
            is_late_attribute = name.startswith(_TASK) and (name.count("/") == 1 or "/metrics/" in name)
            is_made_on_demand = "/external_wrench_" in name or name.endswith("/root_acc") or is_late_attribute
            is_newer = saved is None and any(fnmatchcase(name, pattern) for pattern in added)
            if name.startswith(_OPTIONAL) or is_newer or (is_made_on_demand and (saved is None or target is None)):
                continue
            if not _fits(saved, target):
                sizes = ("none" if each is None else f"shape {tuple(each.shape[1:])}" for each in (saved, target))
                raise ConfigError(
                    "This state is of another task or scene. For {!r}, it has {}, and an env {}.".format(name, *sizes)
                )
        if state.values["names"] != self._names():
            raise ConfigError("This state is of another scene: its bodies or joints have other names.")

    def _check_sizes(self, rows: EnvState, ids: Tensor) -> None:
        for asset in self._env.sim.articulations:
            name, own = name_in_env(asset.prim_path), asset.data.scale.torch[ids]
            if asset.model.scales and (own != rows.arrays[f"assets/{name}/scale"].to(own)).any():
                raise ConfigError(
                    f"This state's {name} has another scale than an env that it is for. Scales are fixed."
                )
            if asset.model.alternatives:
                own = asset.data.alternative.torch[ids]
                if (own != rows.arrays[f"assets/{name}/alternative"].to(own)).any():
                    raise ConfigError(f"This state's {name} is another of its assets than an env that it is for has.")

    def _restore_task(self, rows: EnvState, ids: Tensor, places: dict[str, Place], is_whole: bool) -> None:
        env, written = self._env, set[int]()
        for name, saved in (rows.shared | rows.arrays).items():
            if not name.startswith(_TASK):
                continue
            if name not in places and name.count("/") == 1:  # a step makes it, and none has run here
                shape = (env.num_envs, *saved.shape[1:]) if name in rows.arrays else saved.shape
                places[name] = Place(vars(self._hooks.holder), name.removeprefix(_TASK))
                places[name].set(torch.zeros(shape, dtype=saved.dtype, device=env.device))
            if name not in places or (view := writable_view(value := places[name].get())) is None:
                continue
            is_alias = id(value) in written and isinstance(value, Tensor)  # two names for one tensor now, if not then
            if is_alias and not torch.equal(view[ids] if name in rows.arrays else view, saved.to(view.device)):
                places[name].set(view := view.clone())
            written.add(id(value))
            target = _indexable(view)
            if name in rows.arrays:
                _write_rows(target, ids, saved)
            elif saved.shape == target.shape and saved.shape[:1] == (env.num_envs,):
                _write_rows(target, ids, saved[ids.to(saved.device)])
            elif saved.shape == target.shape and is_whole:
                _write_rows(target, ..., saved)
        if is_whole and rows.values["num_envs"] == env.num_envs:
            for name in rows.values["numbers"].keys() & places.keys():
                places[name].set(rows.values["numbers"][name])

    def _restore_shared(self, state: EnvState) -> None:
        env = self._env
        self._hooks.clock.write(int(state.shared["steps"]))
        self._scheduled.restore(state.values["scheduled"])
        env.np_random.bit_generator.state = state.values["numpy_random"]
        if "torch_random/cpu" in state.shared:
            torch.set_rng_state(state.shared["torch_random/cpu"])
        if "torch_random/cuda" in state.shared and env.device != "cpu":
            torch.cuda.set_rng_state(state.shared["torch_random/cuda"], env.device)


def _lies_within(view: Tensor, arrays: Iterable[Tensor]) -> bool:
    storages = (each.untyped_storage() for each in arrays)
    return any(0 <= view.data_ptr() - each.data_ptr() < each.nbytes() for each in storages)


def _fits(saved: Tensor | None, target: Tensor | None) -> bool:
    return saved is not None and target is not None and saved.shape[1:] == target.shape[1:]


def _write_rows(target: Tensor, ids: Any, rows: Tensor) -> None:
    with torch.inference_mode(target.is_inference()):
        target[ids.to(target.device) if isinstance(ids, Tensor) else ids] = rows.to(target)
