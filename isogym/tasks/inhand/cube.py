"""A cube whose faces can be told apart."""

from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom

from isogym.configs import configclass
from isogym.usd import CuboidCfg
from isogym.usd.authoring import define_primitive

__all__ = ["PaintedCuboidCfg"]

_COLORS = {
    "left": (0.95, 0.45, 0.1),
    "right": (0.8, 0.1, 0.1),
    "front": (0.1, 0.6, 0.25),
    "back": (0.55, 0.25, 0.75),
    "bottom": (0.1, 0.7, 0.8),
    "top": (0.95, 0.85, 0.1),
}


@configclass
class PaintedCuboidCfg(CuboidCfg):
    """Each face has a colour of its own. The paint touches nothing."""

    def geometry(self, stage: Usd.Stage, path: Sdf.Path) -> Any:
        half = np.array(self.size) / 2
        for face, (name, color) in enumerate(_COLORS.items()):
            normal, pose = np.eye(3)[face // 2], np.eye(4)
            pose[:3, 3] = half * normal * (-1, 1)[face % 2]
            paint = stage.DefinePrim(path.ReplaceName(name))
            define_primitive(paint, "box", half * np.where(normal, 0.005, 0.92), pose)
            UsdGeom.Gprim(paint).CreateDisplayColorAttr([color])
        return super().geometry(stage, path)
