"""`isaaclab.utils.version`, and the version that `isaaclab` itself reports."""

from packaging.version import Version

from isogym.isaaclab import versions

__all__ = ["compare_versions", "get_isaac_sim_version", "has_kit"]
__version__ = ".".join(map(str, versions.current().release))


def has_kit() -> bool:
    """Kit never runs here."""
    return False


def get_isaac_sim_version() -> Version:
    """The Isaac Sim that the installed version of Isaac Lab was released for."""
    series = versions.current().release[:2]
    return Version({(2, 0): "4.5.0", (2, 1): "4.5.0", (2, 2): "5.0.0", (2, 3): "5.1.0"}.get(series, "6.0.0"))


def compare_versions(v1: str, v2: str) -> int:
    """1 if the first is later, -1 if it is earlier, and else 0."""
    return (Version(v1) > Version(v2)) - (Version(v1) < Version(v2))
