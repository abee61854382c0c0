"""A deformable object whose native view is its part of Newton's particle arrays."""

from collections.abc import Mapping
from typing import Protocol, cast

from isogym import assets


class _HoldsNodes(Protocol):
    nodes: Mapping[assets.BaseDeformableObject, object]


class DeformableObject(assets.DeformableObject):
    def _native_view(self) -> object:
        return cast(_HoldsNodes, self.sim.physics_manager).nodes[self]
