"""The contact sensor's native view."""

from typing import Any

from isogym import sensors


class ContactSensor(sensors.ContactSensor):
    def _native_view(self) -> Any:
        """ovphysx's `ContactBinding`, for every sensed body of this robot."""
        return self.asset.root_view.contacts
