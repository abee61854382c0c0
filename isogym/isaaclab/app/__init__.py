"""`isaaclab.app`. There is no Kit to launch, so these only read their arguments and choose the device."""

from isogym.isaaclab.app.arguments import add_launcher_args, fuse_kit_args
from isogym.isaaclab.app.launcher import AppLauncher, SimulationLauncher, launch_simulation, scan, validate_launch
from isogym.isaaclab.app.screen import LoadingScreen, report_activity
from isogym.isaaclab.app.settings import SettingsManager, get_settings_manager

__all__ = [
    "AppLauncher",
    "LoadingScreen",
    "SettingsManager",
    "SimulationLauncher",
    "add_launcher_args",
    "fuse_kit_args",
    "get_settings_manager",
    "launch_simulation",
    "report_activity",
    "scan",
    "validate_launch",
]
