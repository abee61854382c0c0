"""`carb`: its log, its vectors, and settings that are kept but have no effect."""

from typing import Any, NamedTuple

from isogym.isaaclab import notices
from isogym.isaaclab.kit import log

log_verbose, log_info, log_warn, log_error = log.verbose, log.info, log.warn, log.error


class Float3(NamedTuple):
    x: float
    y: float
    z: float


class ISettings:
    """A setting that was never set is None."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}

    def get(self, path: str) -> Any:
        return self._values.get(path)

    def get_as_bool(self, path: str) -> bool:
        return bool(self.get(path))

    def set(self, path: str, value: Any) -> None:
        notices.accept(path, "a Kit setting")
        self._values[path] = value

    set_bool = set_float = set_int = set_string = set


_settings = ISettings()


def get_settings() -> ISettings:
    return _settings


set_carb_setting, get_carb_setting = ISettings.set, ISettings.get
