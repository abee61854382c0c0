"""Vector envs. A task's hooks are per-env Warp functions, methods on torch tensors, or terms."""

from isogym.envs.cfg import DirectRLEnvCfg
from isogym.envs.direct import DirectRLEnv
from isogym.envs.edits import LateEditWarning
from isogym.envs.images import StackedImages
from isogym.envs.layout import ActionLayout, ObservationLayout
from isogym.envs.manager_based import ManagerBasedRLEnv, ManagerBasedRLEnvCfg
from isogym.envs.marl import DirectMARLEnv, DirectMARLEnvCfg
from isogym.envs.numpy_env import NumpyVectorEnv
from isogym.envs.snapshots.state import EnvState
from isogym.envs.stages import Stage
from isogym.envs.warp_task import WarpTask
from isogym.rendering import ViewerCfg

__all__ = [
    "ActionLayout",
    "DirectMARLEnv",
    "DirectMARLEnvCfg",
    "DirectRLEnv",
    "DirectRLEnvCfg",
    "EnvState",
    "LateEditWarning",
    "ManagerBasedRLEnv",
    "ManagerBasedRLEnvCfg",
    "NumpyVectorEnv",
    "ObservationLayout",
    "StackedImages",
    "Stage",
    "ViewerCfg",
    "WarpTask",
]
