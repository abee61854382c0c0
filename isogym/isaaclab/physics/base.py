"""What every physics cfg has."""

from typing import Any

from isogym.isaaclab.settings import inert
from isogym.isaaclab.utils.configclass import configclass


@configclass
class PhysicsCfg:
    """Names an engine of Isaac Lab's. isogym runs `fused` in its place, or the backend given to `install`."""

    class_type: Any = inert(None, "isogym chooses the engine")
    launcher_type: Any = inert(None, "isogym chooses the engine")
    deterministic: bool = False
