"""The memory that a call wrote, so that the call can be undone and its replay compared with it."""

from collections.abc import Iterator
from typing import Any

import torch
import warp as wp

from isogym.sim.capture.trace import raw_memory

_RELATIVE_ERROR = 1e-4
"""A fused kernel may sum in another order, and its functions round differently."""

State = tuple[list[torch.Tensor], torch.Tensor]


class Journal:
    def __init__(self, device: str) -> None:
        self._device = device
        self._generator = (
            torch.default_generator if device == "cpu" else torch.cuda.default_generators[torch.device(device).index]
        )
        self._memories: dict[tuple[int, int], torch.Tensor] = {}
        self._owners: list[Any] = []
        self.before: State = [], self._generator.get_state()

    def will_write(self, address: int, size: int, dtype: torch.dtype) -> None:
        if size and (address, size) not in self._memories:
            memory = raw_memory(address, size, self._device)
            self._memories[address, size] = memory = memory if size % dtype.itemsize else memory.view(dtype)
            self.before[0].append(memory.clone())

    def will_run(self, arguments: Any) -> None:
        """A Warp call may write any array that it is given."""
        for array in _arrays_in(arguments):
            if array.size and array.ptr and not array.pinned:
                self._owners.append(array)
                extent = sum((size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True))
                is_float = getattr(array.dtype, "_wp_scalar_type_", array.dtype) is wp.float32
                size = extent + wp.types.type_size_in_bytes(array.dtype)
                self.will_write(array.ptr, size, torch.float32 if is_float else torch.uint8)

    def state(self) -> State:
        return [memory.clone() for memory in self._memories.values()], self._generator.get_state()

    def restore(self, state: State) -> None:
        # Last first, as of two entries that overlap, the earlier holds the older values.
        for memory, saved in reversed([*zip(self._memories.values(), state[0], strict=True)]):
            memory.copy_(saved)
        self._generator.set_state(state[1])

    def matches(self, state: State) -> bool:
        pairs = zip(self._memories.values(), state[0], strict=True)
        verdicts = [_is_close(memory, saved) for memory, saved in pairs]
        return not verdicts or bool(torch.stack(verdicts).all())


def _is_close(values: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    if not values.is_floating_point():
        return (values == expected).all()
    typical = expected.nan_to_num(0, 0, 0).square().mean().sqrt()
    is_near = (values - expected).abs() <= _RELATIVE_ERROR * (expected.abs() + typical) + 1e-6
    return (is_near | (values == expected) | (values.isnan() & expected.isnan())).all()


def _arrays_in(value: Any) -> Iterator[wp.array]:
    if isinstance(value, wp.array):
        yield value
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _arrays_in(each)
    elif wp.types.type_is_struct(getattr(value, "_cls", None)):
        yield from _arrays_in([getattr(value, name) for name in value._cls.vars])
