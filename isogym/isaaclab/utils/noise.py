"""`isaaclab.utils.noise`: Isaac Lab's cfgs over isogym's noise."""

from typing import Any

from torch import Tensor

from isogym.envs import managers as core
from isogym.envs.managers import constant_noise, gaussian_noise, uniform_noise
from isogym.isaaclab import versions
from isogym.isaaclab.utils.configclass import MISSING, configclass

__all__ = [
    "AdditiveGaussianNoiseCfg",
    "AdditiveUniformNoiseCfg",
    "ConstantBiasNoiseCfg",
    "ConstantNoiseCfg",
    "GaussianNoiseCfg",
    "NoiseCfg",
    "NoiseModel",
    "NoiseModelCfg",
    "NoiseModelWithAdditiveBias",
    "NoiseModelWithAdditiveBiasCfg",
    "UniformNoiseCfg",
    "constant_noise",
    "gaussian_noise",
    "uniform_noise",
]


@configclass
class NoiseCfg:
    """`func(data, cfg)` gives the noisy data."""

    func: Any = MISSING
    operation: str = "add"
    """Or "scale", or "abs", which replaces the data."""


@configclass
class ConstantNoiseCfg(NoiseCfg):
    func: Any = constant_noise
    bias: Tensor | float = 0.0


@configclass
class UniformNoiseCfg(NoiseCfg):
    func: Any = uniform_noise
    n_min: Tensor | float = -1.0
    n_max: Tensor | float = 1.0


@configclass
class GaussianNoiseCfg(NoiseCfg):
    func: Any = gaussian_noise
    mean: Tensor | float = 0.0
    std: Tensor | float = 1.0


ConstantBiasNoiseCfg = ConstantNoiseCfg
AdditiveUniformNoiseCfg = UniformNoiseCfg
AdditiveGaussianNoiseCfg = GaussianNoiseCfg


class NoiseModel(core.NoiseModel):
    """Noise with a state for each env. A subclass overrides `__call__` or, as until 2.1, `apply`."""

    def __call__(self, data: Tensor) -> Tensor:
        return self.apply(data)

    def apply(self, data: Tensor) -> Tensor:
        return super().__call__(data)


class NoiseModelWithAdditiveBias(NoiseModel, core.NoiseModelWithAdditiveBias):
    """Also adds a bias, to which each env applies `bias_noise_cfg` when it resets."""

    @property
    def _bias_noise_cfg(self) -> Any:
        return self._noise_model_cfg.bias_noise_cfg


@configclass
class NoiseModelCfg:
    class_type: Any = NoiseModel
    noise_cfg: Any = MISSING
    func: Any = None
    """Unused: the model is built from `class_type`."""


@configclass
class NoiseModelWithAdditiveBiasCfg(NoiseModelCfg):
    class_type: Any = NoiseModelWithAdditiveBias
    bias_noise_cfg: Any = MISSING
    sample_bias_per_component: bool = versions.at_least("2.2")
    """If False, all of an env's elements share one bias."""
