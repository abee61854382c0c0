"""rsl_rl's two models, seen as the one `alg.policy` of its versions 2 and 3."""

from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from isogym.isaaclab.rl.rsl_rl.observations import PolicyObservations, as_groups


def is_bare(observations: Any) -> bool:
    """Whether this is one tensor that the script made, so that the groups in it are unknown."""
    return isinstance(observations, Tensor) and not isinstance(observations, PolicyObservations)


def _run(model: Any, features: Tensor) -> Tensor:
    """A model after its normaliser."""
    output = model.mlp(model.rnn(features).squeeze(0) if model.is_recurrent else features)
    return output if model.distribution is None else model.distribution.deterministic_output(output)


class CombinedPolicy(nn.Module):
    """Shares the models' parameters, under the names that they have in an old checkpoint.

    As in rsl_rl 2, a bare tensor is taken to be normalised already. Groups are normalised here, as in rsl_rl 3.
    """

    def __init__(self, models: dict[str, Any]) -> None:
        super().__init__()
        self._models = acting, _ = tuple(models.values())
        self.is_recurrent = acting.is_recurrent
        for name, parameter in acting.distribution.named_parameters(recurse=False):
            self.register_parameter(name.removesuffix("_param"), parameter)
        for role, model in models.items():
            self.add_module(role, nn.Sequential(*model.mlp))
            self.add_module(f"{role}_obs_normalizer", model.obs_normalizer)
            if model.is_recurrent:
                self.add_module(f"memory_{role[0]}", model.rnn)

    @property
    def action_mean(self) -> Tensor:
        return self._models[0].output_mean

    @property
    def action_std(self) -> Tensor:
        return self._models[0].output_std

    def act_inference(self, observations: Any) -> Tensor:
        """The mean actions."""
        return self._apply_model(self._models[0], observations)

    def evaluate(self, observations: Any) -> Tensor:
        """The critic's values, or the teacher's actions."""
        return self._apply_model(self._models[1], observations)

    def _apply_model(self, model: Any, observations: Any) -> Tensor:
        return _run(model, observations) if is_bare(observations) else model(as_groups(observations))

    def reset(self, dones: Tensor | None = None) -> None:
        for model in self._models:
            model.reset(dones)


class InferencePolicy(nn.Module):
    """From raw observations, as one tensor or as groups, to mean actions."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, observations: Tensor | TensorDict) -> Tensor:
        if is_bare(observations):
            return _run(self.model, self.model.obs_normalizer(observations))
        return self.model(as_groups(observations))

    @torch.no_grad()
    def reset(self, dones: Tensor | None = None) -> None:
        self.model.reset(dones)
