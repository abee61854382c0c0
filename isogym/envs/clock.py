"""The count of env steps, on the device and on the host."""

from collections.abc import Callable
from typing import Any

from isogym.sim import ProxyArray
from isogym.sim.capture import Recorder
from isogym.sim.dispatch import Dispatcher


class StepClock:
    """The device's count is the true one. The host's spares torch code a wait, where the two must agree."""

    def __init__(self, total_steps: ProxyArray, dispatcher: Dispatcher) -> None:
        self.total_steps, self._dispatcher = total_steps, dispatcher
        self.steps = 0
        """Those that Python has begun."""
        self.is_exact = True
        """False once a graph may have taken steps that Python did not count."""
        self._is_past_count = False

    def past_count(self, function: Callable[..., object]) -> Callable[..., None]:
        """Marks torch code that runs only after the device has counted the present step."""

        def call(*arguments: Any) -> None:
            outer, self._is_past_count = self._is_past_count, True
            try:
                function(*arguments)
            finally:
                self._is_past_count = outer

        return call

    def read(self) -> int:
        """Code that is being traced reads through its recorder, so that it is never captured with one count."""
        if isinstance(listener := self._dispatcher.listener, Recorder):
            return listener.read_step_count(self.total_steps.torch)
        return self._read_untraced()

    def _read_untraced(self) -> int:
        # Apart, since a guard holds each attribute that traced code so much as mentions.
        if not self._is_past_count:
            return int(self.total_steps.torch[0])
        if not self.is_exact:
            self.steps, self.is_exact = int(self.total_steps.torch[0]), True
        return self.steps

    def nearby(self) -> range:
        """The counts that code could read in the present step, before it is counted and after."""
        first = self.steps - 1 if self.is_exact else int(self.total_steps.torch[0])
        return range(first, first + 2)

    def write(self, steps: int) -> None:
        self.total_steps.torch.fill_(steps)
        self.steps = int(steps)
