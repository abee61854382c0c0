"""A trained policy, free of the library that trained it."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn


class Actor(nn.Module):
    """From raw observations, `[N, size]`, to mean actions, `[N, actions]`, within `bound` of zero if there is one.

    A recurrent one also takes its memory, and returns the next after the actions.
    """

    image_groups: tuple[str, ...] = ()
    """The observation groups that it takes after its own."""

    def __init__(
        self, normalizer: nn.Module, head: nn.Module, bound: float | None, rnn: nn.RNNBase | None = None
    ) -> None:
        super().__init__()
        self.normalizer, self.head, self.bound = normalizer, head, bound
        # One step needs only the cells, which export with a free batch size.
        self.cells = nn.ModuleList([_cell(rnn, layer) for layer in range(rnn.num_layers)] if rnn else [])
        self.memory_names = {"LSTM": ["h", "c"], "GRU": ["h"]}[rnn.mode] if rnn else []
        self._memory_size = rnn.hidden_size if rnn else 0
        self.requires_grad_(False).eval()

    def new_memory(self, batch: int) -> list[Tensor]:
        """The memory at an episode's start: zeros, `[layers, batch, size]`, for each of `memory_names`."""
        shape, device = (len(self.cells), batch, self._memory_size), next(self.parameters()).device
        return [torch.zeros(shape, device=device) for _ in self.memory_names]

    def forward(self, obs: Tensor, h: Tensor | None = None, c: Tensor | None = None) -> Tensor | tuple[Tensor, ...]:
        features, layers = self.normalizer(obs.flatten(1)), []
        for layer, cell in enumerate(self.cells):
            assert h is not None
            layers.append((cell(features, h[layer]),) if c is None else cell(features, (h[layer], c[layer])))
            features = layers[-1][0]
        actions = self._act(features)
        return (actions, *map(torch.stack, zip(*layers, strict=True))) if layers else actions

    def _act(self, features: Tensor) -> Tensor:
        actions = self.head(features)
        return actions if self.bound is None else actions.clamp(-self.bound, self.bound)


class PixelActor(Actor):
    """An actor that also takes an image for each of its `image_groups`: `[N, H, W, C]`, from 0 to 255."""

    def __init__(
        self, normalizer: nn.Module, head: nn.Module, bound: float | None, encoders: Mapping[str, nn.Module]
    ) -> None:
        super().__init__(normalizer, head, bound)
        self.image_groups, self.encoders = tuple(encoders), nn.ModuleList(encoders.values()).requires_grad_(False)

    def forward(self, obs: Tensor, *images: Tensor) -> Tensor:  # type: ignore[override]
        features = [encode(each) for encode, each in zip(self.encoders, images, strict=True)]
        return self._act(torch.cat([self.normalizer(obs), *features], dim=1))


def _cell(rnn: nn.RNNBase, layer: int) -> nn.Module:
    kind = nn.LSTMCell if isinstance(rnn, nn.LSTM) else nn.GRUCell
    cell = kind(rnn.hidden_size if layer else rnn.input_size, rnn.hidden_size)
    cell.load_state_dict({name: getattr(rnn, f"{name}_l{layer}") for name in cell.state_dict()})
    return cell
