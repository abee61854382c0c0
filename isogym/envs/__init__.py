"""Vector envs. A task's hooks are per-env Warp functions, or methods on torch tensors."""

from isogym.envs.cfg import DirectRLEnvCfg
from isogym.envs.direct import DirectRLEnv
from isogym.envs.warp_task import WarpTask

__all__ = ["DirectRLEnv", "DirectRLEnvCfg", "WarpTask"]
