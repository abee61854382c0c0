"""A trained policy, free of the library that trained it."""

import torch
from torch import Tensor, nn


class Actor(nn.Module):
    """From raw observations to mean actions. A recurrent one also takes its memory, and returns the next."""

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
        """Zeros, `[layers, batch, size]`."""
        shape, device = (len(self.cells), batch, self._memory_size), next(self.parameters()).device
        return [torch.zeros(shape, device=device) for _ in self.memory_names]

    def forward(self, obs: Tensor, h: Tensor | None = None, c: Tensor | None = None) -> Tensor | tuple[Tensor, ...]:
        features, layers = self.normalizer(obs.flatten(1)), []
        for layer, cell in enumerate(self.cells):
            assert h is not None
            layers.append((cell(features, h[layer]),) if c is None else cell(features, (h[layer], c[layer])))
            features = layers[-1][0]
        actions = self.head(features)
        if self.bound is not None:
            actions = actions.clamp(-self.bound, self.bound)
        return (actions, *map(torch.stack, zip(*layers, strict=True))) if layers else actions


def _cell(rnn: nn.RNNBase, layer: int) -> nn.Module:
    kind = nn.LSTMCell if isinstance(rnn, nn.LSTM) else nn.GRUCell
    cell = kind(rnn.hidden_size if layer else rnn.input_size, rnn.hidden_size)
    cell.load_state_dict({name: getattr(rnn, f"{name}_l{layer}") for name in cell.state_dict()})
    return cell
