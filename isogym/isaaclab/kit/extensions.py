"""Kit's extensions, none of which is ever started."""

from isogym.isaaclab import notices
from isogym.isaaclab.utils.version import get_isaac_sim_version


class IExt:
    """The base of the example extension that Isaac Lab's project template imports."""


def enable_extension(extension_name: str) -> bool:
    """False. What the project then takes from the extension is refused by name."""
    notices.accept(extension_name, "a Kit extension")
    return False


def get_version() -> tuple[str, ...]:
    """Isaac Sim's version, prerelease, major, minor, patch, and three tags."""
    version = get_isaac_sim_version()
    return (str(version), "", *map(str, version.release), "", "", "")
