"""One deformable's tensor bindings, in every env."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
import torch
import warp as wp
from scipy.spatial import KDTree

from isogym.assets import BaseDeformableObject
from isogym.backends.physx.deformables import rest_points, soft_material_path, soft_path
from isogym.backends.physx.links import EVERY_ENV
from isogym.backends.physx.nodes import PhysxNodes, pull_nodes, push_nodes
from isogym.backends.physx.ordering import places
from isogym.errors import UnsupportedError
from isogym.sim import ProxyArray
from isogym.sim.arrays import struct_fields, table

if TYPE_CHECKING:
    from isogym.backends.physx.runtime import OvPhysxBackend

_OF_VOLUME = {"position": "SIM_NODAL_POSITION", "velocity": "SIM_NODAL_VELOCITY", "target": "SIM_KINEMATIC_TARGET"}
_OF_SURFACE = {"position": "SIM_POSITION", "velocity": "SIM_VELOCITY"}
_SAME_PLACE = 1e-3
"""m."""


class DeformableView:
    """`bindings` are ovphysx's own, for "position", "velocity" and a soft body's "target".

    In their tensors, `rows` has the place of each env, and `columns` that of each node.
    """

    def __init__(self, backend: "OvPhysxBackend", soft: BaseDeformableObject) -> None:
        sim = soft.sim
        self._soft, index = soft, list(sim.model.deformables).index(soft.prim_path)
        kind, tensors = (
            ("DEFORMABLE", _OF_VOLUME) if len(soft.model.tetrahedra) else ("SURFACE_DEFORMABLE", _OF_SURFACE)
        )
        self.bindings = {name: backend.bind(soft_path(EVERY_ENV, index), each, kind) for name, each in tensors.items()}
        materials = [soft_material_path(sim.clone_plan.env_path(env), index) for env in range(sim.num_envs)]
        self.moduli = backend.bind(materials, "YOUNGS_MODULUS", "DEFORMABLE_MATERIAL")
        self.rows = places(self.bindings["position"].prim_paths, "env")
        self._buffers = {name: torch.zeros(each.shape, device=sim.device) for name, each in self.bindings.items()}
        self.columns, self._nodes = self._find_columns(), PhysxNodes()
        self._was_pinned = torch.zeros(sim.num_envs, soft.num_nodes, dtype=torch.bool, device=sim.device)
        self._nodes.row, self._nodes.column = table(self.rows, int, sim.device), table(self.columns, int, sim.device)
        for name, buffer in self._buffers.items():
            setattr(self._nodes, name, wp.from_torch(buffer, struct_fields(PhysxNodes)[name].dtype))

    def _find_columns(self) -> list[int]:
        self.receive()
        soft, wanted = self._soft, rest_points(self._soft.model)
        built = (self._buffers["position"][self.rows] - soft.sim.env_origins[:, None]).cpu().numpy()
        columns = KDTree(built[0]).query(wanted)[1]
        if built.shape[1] != len(set(columns)) or np.abs(built[:, columns] - wanted).max() > _SAME_PLACE:
            raise RuntimeError(f"PhysX did not build the nodes of {soft.prim_path} as they were given.")
        return columns.tolist()

    def watched(self) -> dict[str, list[ProxyArray]]:
        """The buffers whose changes the manager must know of, by group."""
        return {"moduli": [self._soft.data.youngs_modulus], "pins": [self._soft.data.kinematic_target]}

    def issue_push(self, dt: float) -> None:
        """Fill the tensors from the canonical buffers, for an engine step of `dt` seconds."""
        sim = self._soft.sim
        sim.dispatcher.run(push_nodes, self._soft.state, self._nodes, sim.gravity, wp.vec3(*sim.cfg.gravity), dt)

    def check_pins(self) -> None:
        """Raises an `UnsupportedError` if cloth is pinned, or a node that was pinned is now free."""
        is_pinned, path = self._soft.data.kinematic_target.torch[..., 3] == 0, self._soft.prim_path
        if "target" not in self.bindings and is_pinned.any():
            raise UnsupportedError(f"PhysX cannot pin the nodes of the cloth {path}. 'newton_vbd' can.")
        # A pin overwrites the node's inverse mass with 0, and no binding reaches that number.
        if (self._was_pinned & ~is_pinned).any():
            raise UnsupportedError(
                f"PhysX cannot free a node of {path} that has been pinned. 'newton_vbd' can. "
                "A reset frees every node, so pin them again before the next step."
            )
        self._was_pinned |= is_pinned

    def send(self, changed: Collection[str]) -> None:
        """Write the tensors to the engine. `changed` names groups of `watched`."""
        if "moduli" in changed:  # PhysX takes them from the host
            self.moduli.write(self._soft.data.youngs_modulus.torch.cpu().contiguous())
        for name, binding in self.bindings.items():
            binding.write(self._buffers[name])

    def receive(self) -> None:
        """Read the engine's nodes into the tensors."""
        for name in ("position", "velocity"):
            self.bindings[name].read(self._buffers[name])

    def issue_pull(self) -> None:
        """Fill the canonical buffers from the tensors."""
        self._soft.sim.dispatcher.run(pull_nodes, self._soft.state, self._nodes)
        self._soft.issue_refresh(None)
