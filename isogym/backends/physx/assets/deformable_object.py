"""A deformable object whose native view is its tensor bindings."""

from typing import TYPE_CHECKING, cast

from isogym import assets

if TYPE_CHECKING:
    from isogym.backends.physx.manager import OvPhysxManager
    from isogym.backends.physx.soft_view import DeformableView


class DeformableObject(assets.DeformableObject):
    def _native_view(self) -> "DeformableView":
        return cast("OvPhysxManager", self.sim.physics_manager).soft_views[self]
