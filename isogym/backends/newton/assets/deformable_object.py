"""A deformable object whose native view is its part of Newton's particle arrays."""

from typing import TYPE_CHECKING, cast

from isogym import assets

if TYPE_CHECKING:
    from isogym.backends.newton.soft_manager import NewtonVbdManager, Nodes


class DeformableObject(assets.DeformableObject):
    def _native_view(self) -> "Nodes":
        return cast("NewtonVbdManager", self.sim.physics_manager).nodes[self]
