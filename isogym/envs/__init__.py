"""Vector envs. A task's hooks are per-env Warp functions, or methods on torch tensors."""

from isogym.envs.cfg import DirectRLEnvCfg
from isogym.envs.direct import DirectRLEnv
from isogym.envs.layout import ActionLayout, ObservationLayout
from isogym.envs.marl import DirectMARLEnv, DirectMARLEnvCfg
from isogym.envs.numpy_env import NumpyVectorEnv
from isogym.envs.warp_task import WarpTask

__all__ = [
    "ActionLayout",
    "DirectMARLEnv",
    "DirectMARLEnvCfg",
    "DirectRLEnv",
    "DirectRLEnvCfg",
    "NumpyVectorEnv",
    "ObservationLayout",
    "WarpTask",
]
