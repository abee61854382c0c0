"""The networks that skrl's agents train here. A policy reads the observations alone."""

import math
from typing import Any

import torch
from rsl_rl.modules import CNN, MLP
from skrl.models.torch import DeterministicMixin, GaussianMixin, Model
from skrl.resources.preprocessors.torch import RunningStandardScaler
from torch import Tensor, nn

from isogym.agents.ranks import average, rank_count
from isogym.tasks.agent_cfg import cnn_settings
from isogym.tasks.skrl_cfg import SkrlCfg, SkrlPpoCfg, SkrlSacCfg

Outputs = tuple[Tensor, dict[str, Any]]


def _network(space: Any, outputs: int, cfg: SkrlCfg, more_inputs: int = 0) -> nn.Module:
    """skrl hands it flat rows. An image alone goes through the convolutions, where the cfg has any."""
    if len(space.shape) != 3 or more_inputs or not cfg.cnn_channels:
        return MLP(math.prod(space.shape) + more_inputs, outputs, cfg.hidden_dims, cfg.activation)
    cnn = CNN(space.shape[1:], space.shape[0], **cnn_settings(cfg))
    return nn.Sequential(
        nn.Unflatten(1, space.shape), cnn, MLP(cnn.output_dim, outputs, cfg.hidden_dims, cfg.activation)
    )


class GaussianPolicy(GaussianMixin, Model):
    def __init__(self, cfg: SkrlPpoCfg, **spaces: Any) -> None:
        Model.__init__(self, **spaces)
        GaussianMixin.__init__(self)
        self.mean = _network(self.observation_space, self.num_actions, cfg)
        self.log_std = nn.Parameter(torch.full([self.num_actions], math.log(cfg.init_std)))

    def compute(self, inputs: dict[str, Any], role: str = "") -> Outputs:
        return self.mean(inputs["observations"]), {"log_std": self.log_std}

    def mean_head(self) -> nn.Module:
        return self.mean


class _SquashedMean(nn.Module):
    def __init__(self, network: nn.Module, bound: float) -> None:
        super().__init__()
        self.network, self.bound = network, bound

    def forward(self, observations: Tensor) -> Tensor:
        return self.bound * self.network(observations).chunk(2, dim=-1)[0].tanh()


class SquashedPolicy(Model):
    """SAC's policy: a Gaussian, through tanh."""

    def __init__(self, cfg: SkrlSacCfg, **spaces: Any) -> None:
        super().__init__(**spaces)
        self.network, self._bound = _network(self.observation_space, 2 * self.num_actions, cfg), cfg.clip_actions or 1.0

    def compute(self, inputs: dict[str, Any], role: str = "") -> Outputs:
        mean, log_std = self.network(inputs["observations"]).chunk(2, dim=-1)
        return mean, {"log_std": log_std.clamp(-5.0, 2.0)}

    def act(self, inputs: dict[str, Any], *, role: str = "") -> Outputs:
        mean, outputs = self.compute(inputs)
        gaussian = torch.distributions.Normal(mean, outputs["log_std"].exp())
        sample = gaussian.rsample()
        log_prob = gaussian.log_prob(sample) - torch.distributions.TanhTransform().log_abs_det_jacobian(
            sample, sample.tanh()
        )
        outputs |= {"log_prob": log_prob.sum(-1, keepdim=True), "mean_actions": self._bound * mean.tanh()}
        return self._bound * sample.tanh(), outputs

    def mean_head(self) -> nn.Module:
        return _SquashedMean(self.network, self._bound)


class Critic(DeterministicMixin, Model):
    """Reads the states where there are any, and else the observations. A Q-function reads the actions too."""

    def __init__(self, cfg: SkrlCfg, reads_actions: bool = False, **spaces: Any) -> None:
        Model.__init__(self, **spaces)
        DeterministicMixin.__init__(self)
        self._inputs = ["states" if self.num_states else "observations"] + ["taken_actions"] * reads_actions
        space = self.state_space if self.num_states else self.observation_space
        self.network = _network(space, 1, cfg, self.num_actions * reads_actions)

    def compute(self, inputs: dict[str, Any], role: str = "") -> Outputs:
        return self.network(torch.cat([inputs[name] for name in self._inputs], dim=-1)), {}


class SharedScaler(RunningStandardScaler):
    """Learns from every rank's batch. skrl's own would drift apart between the ranks."""

    def _parallel_variance(self, input_mean: Tensor, input_var: Tensor, input_count: int) -> None:
        mean = average(input_mean)
        variance = average(input_var + (input_mean - mean).square())
        super()._parallel_variance(mean, variance, input_count * rank_count())
