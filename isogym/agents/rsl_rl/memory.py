"""A recurrent model's hidden state, in tensors of a fixed size and address.

rsl_rl cuts a rollout into episodes and pads them, so its shapes depend on the data. Zeroing the state where an episode
ends gives the same outputs and gradients.
"""

from typing import Any

import torch
from rsl_rl.models import MLPModel
from tensordict import TensorDict
from torch import Tensor


class Memory:
    def __init__(self, model: Any, num_envs: int) -> None:
        self._model, self._rnn = model, model.rnn.rnn
        parts = 2 if self._rnn.mode == "LSTM" else 1
        self.state = self._rnn.weight_ih_l0.new_zeros(self._rnn.num_layers, parts, num_envs, self._rnn.hidden_size)
        """`[layers, h and for an LSTM c, envs, size]`."""
        self.start = self.state.clone()
        """When the rollout began."""

    def mark(self) -> None:
        self.start.copy_(self.state)

    def forget(self, dones: Tensor) -> None:
        """`dones` is `[envs, 1]`."""
        self.state.mul_(1 - dones)

    def peek(self, observations: TensorDict) -> Tensor:
        return self._model.mlp(self._step(MLPModel.get_latent(self._model, observations), self.state)[-1, 0])

    def advance(self, observations: TensorDict) -> Tensor:
        self.state.copy_(self._step(MLPModel.get_latent(self._model, observations), self.state))
        return self._model.mlp(self.state[-1, 0])

    def catch_up(self, observations: TensorDict, dones: Tensor) -> Tensor:
        outputs, state = self.unroll(observations, dones, self.start)
        self.state.copy_(state)
        return outputs

    def unroll(self, observations: TensorDict, dones: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """From `[steps, envs]` batches, the outputs, `[steps * envs, size]`, and the state after them."""
        features = []
        for inputs, going in zip(MLPModel.get_latent(self._model, observations), 1 - dones, strict=True):
            state = self._step(inputs, state)
            features.append(state[-1, 0])
            state = state * going
        return self._model.mlp(torch.cat(features)), state

    def _step(self, inputs: Tensor, state: Tensor) -> Tensor:
        layers = []
        for weights, before in zip(self._rnn.all_weights, state, strict=True):
            if self._rnn.mode == "LSTM":
                layers.append(torch.stack(torch.lstm_cell(inputs, before.unbind(), *weights)))
            else:
                layers.append(torch.gru_cell(inputs, before[0], *weights)[None])
            inputs = layers[-1][0]
        return torch.stack(layers)
