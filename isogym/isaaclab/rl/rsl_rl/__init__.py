"""`isaaclab_rl.rsl_rl`. From its import on, rsl_rl's runners train the layer's envs as `runner.LayerRunner` does."""

from isogym.isaaclab.rl.rsl_rl import cfg
from isogym.isaaclab.rl.rsl_rl.cfg import *
from isogym.isaaclab.rl.rsl_rl.exporter import (
    _OnnxPolicyExporter,
    _TorchPolicyExporter,
    export_policy_as_jit,
    export_policy_as_onnx,
)
from isogym.isaaclab.rl.rsl_rl.runner import check_rsl_rl_version, create_rsl_rl_runner, take_over_runners
from isogym.isaaclab.rl.rsl_rl.wrapper import RslRlVecEnvWrapper

__all__ = [
    "RslRlVecEnvWrapper",
    "check_rsl_rl_version",
    "create_rsl_rl_runner",
    "export_policy_as_jit",
    "export_policy_as_onnx",
]
__all__ += cfg.__all__

take_over_runners()
