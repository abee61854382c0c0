"""A deformable object whose native view is its tensor bindings."""

from typing import Protocol, cast

from isogym import assets
from isogym.backends.physx.soft_view import DeformableView


class _HoldsViews(Protocol):
    soft_views: dict[assets.BaseDeformableObject, DeformableView]


class DeformableObject(assets.DeformableObject):
    def _native_view(self) -> DeformableView:
        return cast(_HoldsViews, self.sim.physics_manager).soft_views[self]
