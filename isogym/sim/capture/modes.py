"""The hooks through which torch shows a recorder what code does."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from isogym.sim.capture.trace import leaves
from isogym.sim.capture.watching import Watcher

_HOST_READS = frozenset(
    "item tolist numpy cpu __array__ __dlpack__ __repr__ __format__ __bool__ __float__ __int__ __index__".split()
)
_TAKE_LISTS = frozenset("tensor as_tensor asarray new_tensor __getitem__ __setitem__".split())


class Operations(TorchDispatchMode):
    def __init__(self, dispatch: Callable[..., Any]) -> None:
        super().__init__()
        self._dispatch = dispatch

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # skipping it would import it, which takes seconds

    def __torch_dispatch__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        with Watcher.paused():
            with self:  # in inference mode, operations that are made of others arrive whole
                result = function.decompose(*arguments, **options or {})
            if result is NotImplemented:
                with torch._C.DisableTorchFunction():
                    result = self._dispatch(function, arguments, options or {})
        return result


class HostReads(TorchFunctionMode):
    """Those that reach no ATen operation, or reach none on the CPU."""

    def __init__(self, note: Callable[[Any, str], None]) -> None:
        super().__init__()
        self._note = note

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        if name in _HOST_READS:
            self._note(arguments[0], f"it reads a tensor on the host, with `{name.strip('_')}`")
        elif name in _TAKE_LISTS:
            self._note(_listed(arguments, name), "it makes a tensor from a list of tensors")
        return function(*arguments, **options or {})


def _listed(arguments: tuple[Any, ...], name: str) -> list[torch.Tensor]:
    """The single values that torch will read to make a tensor of a list."""
    if name.endswith("item__"):  # a tuple of indices may hold tensors, but a list in it may not
        arguments = arguments[1] if isinstance(arguments[1], tuple) else arguments[1:2]
    lists = [each for each in arguments if isinstance(each, list | tuple)]
    return [each for each in leaves(lists) if isinstance(each, torch.Tensor) and each.numel() == 1]
