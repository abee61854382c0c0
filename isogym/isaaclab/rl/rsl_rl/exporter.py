"""A policy as TorchScript or ONNX, with the inputs and outputs that Isaac Lab's exports have."""

import copy
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from isogym.errors import ConfigError


def export_policy_as_jit(policy: Any, normalizer: Any, path: str, filename: str = "policy.pt") -> None:
    """A recurrent policy keeps the memory of one env inside, until its `reset()`."""
    _TorchPolicyExporter(policy, normalizer).export(path, filename)


def export_policy_as_onnx(
    policy: Any, path: str, normalizer: Any = None, filename: str = "policy.onnx", verbose: bool = False
) -> None:
    """From "obs", `[1, size]`, to "actions". A recurrent policy's memory goes in and out as "h_" and "c_"."""
    _OnnxPolicyExporter(policy, normalizer, verbose).export(path, filename)


class _Copy(nn.Module):
    """Projects subclass the exporters, and use `actor`, `normalizer` and `rnn`."""

    def __init__(self, policy: Any, normalizer: Any = None) -> None:
        super().__init__()
        role = next((name for name in ("actor", "student") if hasattr(policy, name)), None)
        if role is None:
            raise ConfigError("Export the runner's alg.policy, or call its export_policy_to_jit or _to_onnx.")
        self.is_recurrent: bool = policy.is_recurrent
        self.actor = copy.deepcopy(getattr(policy, role))
        self.normalizer = nn.Identity() if normalizer is None else copy.deepcopy(normalizer)
        if self.is_recurrent:
            self.rnn = copy.deepcopy(getattr(policy, f"memory_{role[0]}").rnn)

    def _means(self, features: Tensor) -> Tensor:
        output = self.actor(features)
        return output[:, 0] if output.dim() == 3 else output  # a state-dependent deviation comes second

    def _new_memory(self) -> list[Tensor]:
        count = (2 if isinstance(self.rnn, nn.LSTM) else 1) if self.is_recurrent else 0
        return [torch.zeros(self.rnn.num_layers, 1, self.rnn.hidden_size) for _ in range(count)]

    def _file(self, path: str, filename: str) -> str:
        self.cpu().eval()
        Path(path).mkdir(parents=True, exist_ok=True)
        return str(Path(path, filename))


class _TorchPolicyExporter(_Copy):
    hidden_state: Tensor
    cell_state: Tensor

    def __init__(self, policy: Any, normalizer: Any = None) -> None:
        super().__init__(policy, normalizer)
        for name, memory in zip(("hidden_state", "cell_state"), self._new_memory(), strict=False):
            self.register_buffer(name, memory)

    def forward(self, x: Tensor) -> Tensor:
        x = self.normalizer(x)
        if hasattr(self, "cell_state"):  # TorchScript compiles only the branch that applies
            sequence, (hidden, cell) = self.rnn(x[None], (self.hidden_state, self.cell_state))
            self.hidden_state.copy_(hidden.detach())
            self.cell_state.copy_(cell.detach())
            x = sequence[0]
        elif hasattr(self, "hidden_state"):
            sequence, hidden = self.rnn(x[None], self.hidden_state)
            self.hidden_state.copy_(hidden.detach())
            x = sequence[0]
        return self._means(x)

    @torch.jit.export
    def reset(self) -> None:
        if hasattr(self, "hidden_state"):
            self.hidden_state.zero_()
        if hasattr(self, "cell_state"):
            self.cell_state.zero_()

    def export(self, path: str, filename: str) -> None:
        file = self._file(path, filename)
        with warnings.catch_warnings(action="ignore"):
            torch.jit.script(self).save(file)


class _OnnxPolicyExporter(_Copy):
    def __init__(self, policy: Any, normalizer: Any = None, verbose: bool = False) -> None:
        super().__init__(policy, normalizer)
        self.verbose = verbose

    def forward(self, x: Tensor, h: Tensor | None = None, c: Tensor | None = None) -> Any:
        x = self.normalizer(x)
        if h is None:
            return self._means(x)
        sequence, memory = self.rnn(x[None], h if c is None else (h, c))
        return self._means(sequence[0]), *([memory] if c is None else memory)

    def export(self, path: str, filename: str) -> None:
        file, memory = self._file(path, filename), self._new_memory()
        size, names = self.rnn.input_size if memory else self.actor[0].in_features, "hc"[: len(memory)]
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                self,
                (torch.zeros(1, size), *memory),
                file,
                input_names=["obs", *(f"{name}_in" for name in names)],
                output_names=["actions", *(f"{name}_out" for name in names)],
                opset_version=18,
                external_data=False,
                verbose=self.verbose,
            )
