"""`isaaclab.scene` and `isaaclab.cloner`."""

from isogym.isaaclab import unsupported as _unsupported
from isogym.isaaclab.scene import cloner as _cloner
from isogym.isaaclab.scene.cloner import CloneCfg, InclusionSet, grid_transforms, path, query
from isogym.isaaclab.scene.interactive_scene import InteractiveScene, InteractiveSceneCfg, core_scene_cfg

add = _unsupported.refused("scene.add", _cloner.SAME_ENVS)
