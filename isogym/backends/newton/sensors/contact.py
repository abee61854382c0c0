"""The contact sensor's native view."""

from typing import Any

from isogym import sensors


class ContactSensor(sensors.ContactSensor):
    def _native_view(self) -> Any:
        """Newton's `Contacts`, for the whole scene."""
        return self.sim.physics_manager.solver.contacts  # type: ignore[attr-defined]
