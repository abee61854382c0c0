"""`isaaclab.utils.buffers`. All that changes in a step is kept in tensors, so that a graph can hold their use."""

import dataclasses
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from isogym.configs.checks import require_count
from isogym.errors import ConfigError, LifecycleError
from isogym.isaaclab.utils.array import Ids, index_fill_

__all__ = ["CircularBuffer", "DelayBuffer", "TimestampedBuffer"]


def _by_row(values: Tensor, like: Tensor) -> Tensor:
    return values.reshape(-1, *[1] * (like.ndim - 1))


class CircularBuffer:
    """The last `max_len` frames of each row of a batch. A row's first frame after a reset fills its whole history.

    `stack_dim` is the dimension of a frame along which `stacked` joins the history.
    """

    def __init__(self, max_len: int, batch_size: int, device: str, stack_dim: int | None = None) -> None:
        require_count(max_len=max_len)
        if stack_dim == 0:
            raise ConfigError("stack_dim cannot be 0, which is the batch.")
        self.max_length, self.batch_size, self.device = max_len, batch_size, device
        self._stack_dim = stack_dim
        self._num_pushes = torch.zeros(batch_size, dtype=torch.long, device=device)
        self._frames: Tensor | None = None

    @property
    def current_length(self) -> Tensor:
        """How many frames each row has had since its reset, at most `max_length`."""
        return self._num_pushes.clamp(max=self.max_length)

    @property
    def buffer(self) -> Tensor:
        """A copy, `[batch_size, max_length, ...]`, oldest first."""
        return self._filled().clone()

    @property
    def stacked(self) -> Tensor:
        """A copy of the frames, oldest first, joined along `stack_dim`."""
        if self._stack_dim is None:
            raise ConfigError("Give the buffer a stack_dim, or read `buffer`.")
        return torch.cat(self._filled().unbind(1), dim=self._stack_dim)

    def _filled(self) -> Tensor:
        if self._frames is None:
            raise LifecycleError("The buffer is empty. Append to it first.")
        return self._frames

    def reset(self, batch_ids: Ids = None) -> None:
        """Zero these rows, or all."""
        index_fill_(self._num_pushes, batch_ids, 0)
        if self._frames is not None:
            index_fill_(self._frames, batch_ids, 0)

    def append(self, data: Tensor) -> None:
        """Add a frame, `[batch_size, ...]`."""
        if len(data) != self.batch_size:
            raise ConfigError(f"The buffer has {self.batch_size} rows, but the data has {len(data)}.")
        if self._frames is None:
            with torch.inference_mode(False):  # so that a reset outside inference mode may write to it
                shape = (self.batch_size, self.max_length, *data.shape[1:])
                self._frames = torch.zeros(shape, dtype=data.dtype, device=self.device)
        newest = data.to(self.device).unsqueeze(1)
        shifted = torch.cat([self._frames[:, 1:], newest], dim=1)
        self._frames.copy_(torch.where(_by_row(self._num_pushes == 0, shifted), newest, shifted))
        self._num_pushes.add_(1)

    def __getitem__(self, key: Tensor) -> Tensor:
        """Each row's frame from `key[row]` appends ago, or its oldest."""
        if len(key) != self.batch_size:
            raise ConfigError(f"The buffer has {self.batch_size} rows, but the key has {len(key)}.")
        frames = self._filled()
        slots = (self.max_length - 1 - key.long()).clamp(0, self.max_length - 1)
        return frames.gather(1, _by_row(slots, frames).expand_as(frames[:, :1])).squeeze(1)


class DelayBuffer:
    """Gives back each row of a signal late, by that row's lag, which is at most `history_length` calls.

    With a `hold_prob`, lags are drawn from `min_lag` up: at a reset, and at each call but for that share of the rows.
    """

    def __init__(
        self, history_length: int, batch_size: int, device: str, *, min_lag: int = 0, hold_prob: float | None = None
    ) -> None:
        self.history_length, self.batch_size, self.device = max(0, history_length), batch_size, device
        if not 0 <= min_lag <= self.history_length or not 0 <= (hold_prob or 0) <= 1:
            raise ConfigError("min_lag must be from 0 to history_length, and hold_prob from 0 to 1.")
        self._min_lag, self._hold_prob = min_lag, hold_prob
        self._circular_buffer = CircularBuffer(self.history_length + 1, batch_size, device)
        self.num_pushes = self._circular_buffer._num_pushes
        self.time_lags = self._time_lags = torch.zeros(batch_size, dtype=torch.int, device=device)
        self.reset()

    @property
    def min_time_lag(self) -> int:
        """Read on the host."""
        return int(self.time_lags.min())

    @property
    def max_time_lag(self) -> int:
        """Read on the host."""
        return int(self.time_lags.max())

    def set_time_lag(self, time_lag: int | Tensor, batch_ids: Ids = None) -> None:
        """Set the lags of these rows, or of all. A tensor's range is checked in eager calls, and clamped in a graph."""
        if not isinstance(time_lag, int | Tensor) or (isinstance(time_lag, Tensor) and time_lag.is_floating_point()):
            raise TypeError(f"A time lag is an int or a tensor of ints, got {time_lag!r}.")
        if isinstance(time_lag, int):
            self._require_in_range(0 <= time_lag <= self.history_length)
            index_fill_(self.time_lags, batch_ids, time_lag)
            return
        if not (is_in_torch_dispatch_mode() or (time_lag.is_cuda and torch.cuda.is_current_stream_capturing())):
            self._require_in_range(bool(((time_lag >= 0) & (time_lag <= self.history_length)).all()))
        self.time_lags[slice(None) if batch_ids is None else batch_ids] = time_lag.to(self.device, torch.int)

    def _require_in_range(self, is_in_range: bool) -> None:
        if not is_in_range:
            raise ConfigError(f"A time lag must be from 0 to the history length, {self.history_length}.")

    def _drawn_lags(self, like: Tensor) -> Tensor:
        return torch.randint(self._min_lag, self.history_length + 1, like.shape, dtype=torch.int, device=self.device)

    def reset(self, batch_ids: Ids = None) -> None:
        """Forget the history of these rows, or of all."""
        self._circular_buffer.reset(batch_ids)
        if self._hold_prob is not None:
            rows = slice(None) if batch_ids is None else batch_ids
            self.time_lags[rows] = self._drawn_lags(self.time_lags[rows])

    def compute(self, data: Tensor, *, update_history: bool = True) -> Tensor:
        """Append `data` and return the delayed rows. Without `update_history`, only rows with no history use `data`."""
        history = self._circular_buffer
        if not update_history:
            delayed = data if history._frames is None else history[self.time_lags]
            return torch.where(_by_row(self.num_pushes > 0, data), delayed, data)
        if self._hold_prob is not None and self._hold_prob < 1:
            is_held = torch.rand(self.batch_size, device=self.device) < self._hold_prob
            self.time_lags.copy_(torch.where(is_held, self.time_lags, self._drawn_lags(self.time_lags)))
        history.append(data)
        return history[self.time_lags]


@dataclasses.dataclass
class TimestampedBuffer:
    """Data, and the simulated time in seconds at which it was last computed."""

    data: Any = None
    timestamp: float = -1.0
