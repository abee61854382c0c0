"""Several rigid objects as one `[N, M, ...]` asset."""

import re
from collections.abc import Sequence
from typing import Any

import torch

from isogym.isaaclab.assets.articulation import RigidObject
from isogym.isaaclab.assets.base import Entity
from isogym.isaaclab.assets.fields import scalars, tensor, vectors
from isogym.isaaclab.assets.writers import add_writer, root_values, split_state
from isogym.sim.selection import ByMask, Selection


class RigidObjectCollectionData:
    """A rigid object's fields, with `body` or `object` for `root`. Each read stacks the objects' present values."""

    def __init__(self, objects: dict[str, RigidObject]) -> None:
        self._objects, self.body_names, self.object_names = objects, list(objects), list(objects)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        own = name.replace("object_", "body_")
        of_body = bool(re.search("mass|inertia|acc_w|com_(pos|quat|pose)_b", own))
        fields = [
            getattr(each.data, own if of_body else own.replace("body_", "root_")) for each in self._objects.values()
        ]
        values = [tensor(each) for each in fields]
        if own == "default_inertia":
            values = [each.reshape(len(each), 1, 9) for each in values]
        joined = torch.cat(values, 1) if of_body else torch.stack(values, 1)
        return vectors(joined) if joined.ndim == 3 and joined.shape[-1] != 9 else scalars(joined)


class RigidObjectCollection(Entity):
    """`objects[name]` is one of them, as a `RigidObject`."""

    def __init__(self, cfg: Any) -> None:
        cfg.validate()
        self.objects = {name: RigidObject(each) for name, each in cfg.rigid_objects.items()}
        self.body_names = self.object_names = list(self.objects)
        self.num_bodies = self.num_objects = len(self.objects)
        self.core = None
        self._attach(cfg)

    def _make_data(self) -> RigidObjectCollectionData:
        return RigidObjectCollectionData(self.objects)

    def find_bodies(
        self, name_keys: str | Sequence[str], preserve_order: bool = False, *, as_proxy: bool = False
    ) -> tuple[Any, list[str]]:
        """A tensor of the indices, and the names, of the objects that match any regex."""
        ids, names = self._find(name_keys, self.body_names, preserve_order, as_proxy)
        return ids if as_proxy else torch.tensor(ids, device=self.device), names

    find_objects = find_bodies

    def reset(self, env_ids: Any = None, object_ids: Any = None, env_mask: Any = None) -> None:
        for each in self.objects.values():
            each.reset(env_ids, env_mask)

    def set_external_force_and_torque(
        self,
        forces: Any,
        torques: Any,
        positions: Any = None,
        object_ids: Any = None,
        env_ids: Any = None,
        is_global: bool = False,
        *,
        body_ids: Any = None,
    ) -> None:
        """`[envs, objects, 3]`. They act until they are set again, or their env resets."""
        chosen = object_ids if body_ids is None else body_ids
        objects = list(self.objects.values())
        ids = range(len(objects))[chosen or slice(None)] if isinstance(chosen, slice | None) else chosen
        for column, index in enumerate(ids):
            own = [None if each is None else tensor(each)[:, column, None] for each in (forces, torques, positions)]
            objects[int(index)].permanent_wrench_composer.set_forces_and_torques(*own, None, env_ids, is_global)

    def write_data_to_sim(self) -> None:
        """Nothing is buffered."""

    def update(self, dt: float) -> None:
        for each in self.objects.values():
            each.update(dt)

    def _spread(self, selection: Selection, value: Any, *width: int) -> list[tuple[Any, ByMask, torch.Tensor]]:
        """Each object's core, the envs in which it is chosen, and its values for every env."""
        whole = torch.ones(self.num_instances, self.num_bodies, *width, device=self.device)
        chosen = torch.zeros(self.num_instances, self.num_bodies, device=self.device)
        selection.assign(values=(whole, value), chosen=(chosen, 1.0))
        return [(each.core, ByMask(chosen[:, n] > 0), whole[:, n]) for n, each in enumerate(self.objects.values())]


def _state_writer(frame: str, part: str, width: int) -> Any:
    def write(collection: RigidObjectCollection, selection: Selection, value: Any) -> None:
        for core, envs, values in collection._spread(selection, value, width):
            for field, each in root_values(core, envs, frame, *split_state(part, values)).items():
                core.write_fields(envs, {field: each})

    return write


def _parameter_writer(field: str, *width: int) -> Any:
    def write(collection: RigidObjectCollection, selection: Selection, value: Any) -> None:
        value = tensor(value)[..., : width[0]] if width else value
        for core, envs, values in collection._spread(selection, value, *width):
            core.write_fields(envs, {field: values[:, None]})

    return write


for _frame in ("", "link", "com"):
    for _part, (_plural, _width) in {
        "pose": ("poses", 7),
        "velocity": ("velocities", 6),
        "state": ("states", 13),
    }.items():
        _write, _end = _state_writer(_frame, _part, _width), f"{_frame}_{_part}_to_sim".lstrip("_")
        add_writer(RigidObjectCollection, f"write_body_{_end}", "body", _write, f"body_{_plural}", envs_first=True)
        add_writer(RigidObjectCollection, f"write_object_{_end}", "object", _write, f"object_{_part}", envs_first=True)
add_writer(RigidObjectCollection, "set_masses", "body", _parameter_writer("body_mass"), "masses")
add_writer(RigidObjectCollection, "set_coms", "body", _parameter_writer("body_com_pos_b", 3), "coms")
add_writer(RigidObjectCollection, "set_inertias", "body", _parameter_writer("body_inertia", 9), "inertias")
