"""Settings by path, which Kit would read. Here only the code that sets them does."""

import functools
from typing import Any


class SettingsManager:
    """All instances share one store."""

    _values: dict[str, Any] = {}

    def get(self, path: str, default: Any = None) -> Any:
        return self._values.get(path, default)

    def set(self, path: str, value: Any) -> None:
        self._values[path] = value

    set_bool = set_int = set_float = set_string = set


@functools.cache
def get_settings_manager() -> SettingsManager:
    return SettingsManager()
