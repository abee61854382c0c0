"""The cfgs from which a `ManagerBasedRLEnv` is composed, and the managers that turn them into kernels."""

from isogym.envs.managers.actions import ActionTerm, ActionTermCfg, TorchActionTerm
from isogym.envs.managers.binder import TermBinder
from isogym.envs.managers.cfg import (
    CurriculumTermCfg,
    EventTermCfg,
    ManagerTermBase,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TermCfg,
    TerminationTermCfg,
)
from isogym.envs.managers.commands import CommandTerm, CommandTermCfg
from isogym.envs.managers.noise import (
    ConstantNoiseCfg,
    GaussianNoiseCfg,
    ModifierBase,
    ModifierCfg,
    NoiseCfg,
    NoiseModel,
    NoiseModelCfg,
    NoiseModelWithAdditiveBias,
    NoiseModelWithAdditiveBiasCfg,
    UniformNoiseCfg,
    constant_noise,
    gaussian_noise,
    uniform_noise,
)
from isogym.envs.managers.parameters import AxisRanges
from isogym.envs.managers.torch_commands import TorchCommandTerm

__all__ = [
    "ActionTerm",
    "ActionTermCfg",
    "AxisRanges",
    "CommandTerm",
    "CommandTermCfg",
    "ConstantNoiseCfg",
    "CurriculumTermCfg",
    "EventTermCfg",
    "GaussianNoiseCfg",
    "ManagerTermBase",
    "ModifierBase",
    "ModifierCfg",
    "NoiseCfg",
    "NoiseModel",
    "NoiseModelCfg",
    "NoiseModelWithAdditiveBias",
    "NoiseModelWithAdditiveBiasCfg",
    "ObservationGroupCfg",
    "ObservationTermCfg",
    "RewardTermCfg",
    "SceneEntityCfg",
    "TermBinder",
    "TermCfg",
    "TerminationTermCfg",
    "TorchActionTerm",
    "TorchCommandTerm",
    "UniformNoiseCfg",
    "constant_noise",
    "gaussian_noise",
    "uniform_noise",
]
