"""Callbacks on the life cycle of the physics."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


class PhysicsEvent(enum.Enum):
    """The moments at which a physics manager calls its callbacks."""

    MODEL_INIT = enum.auto()
    """The stage has been parsed. Assets allocate their buffers, and sensors declare what they need."""
    PHYSICS_READY = enum.auto()
    """The engine is built. Assets bind their native views."""
    STOP = enum.auto()
    """Native resources are about to be replaced or closed."""
    PRE_PHYSICS_STEP = enum.auto()
    """A physics step is about to run."""
    POST_PHYSICS_STEP = enum.auto()
    """A physics step has run."""


@dataclass(eq=False)
class CallbackHandle:
    """A registered `callback`, with the `event`, `order` and `name` that it was given."""

    callback: Callable[[Any], object]
    event: PhysicsEvent
    order: int
    name: str
    _registered: list["CallbackHandle"]

    def deregister(self) -> None:
        """Stops the calls. It is safe to call twice, and from inside the callback."""
        if self in self._registered:
            self._registered.remove(self)


class EventSource:
    def __init__(self) -> None:
        self._handles: dict[PhysicsEvent, list[CallbackHandle]] = {event: [] for event in PhysicsEvent}
        self._step_handles = (
            self._handles[PhysicsEvent.PRE_PHYSICS_STEP],
            self._handles[PhysicsEvent.POST_PHYSICS_STEP],
        )

    def register_callback(
        self, callback: Callable[[Any], object], event: PhysicsEvent, order: int = 0, name: str | None = None
    ) -> CallbackHandle:
        """Call `callback(payload)` at each `event`: lowest `order` first, then in order of registration.

        The payload is dt for the step events, the `SceneModel` for `MODEL_INIT`, and otherwise None.
        """
        handles = self._handles[event]
        handle = CallbackHandle(callback, event, order, name or getattr(callback, "__qualname__", "callback"), handles)
        handles.append(handle)
        handles.sort(key=lambda each: each.order)
        return handle

    def dispatch_event(self, event: PhysicsEvent, payload: object = None) -> None:
        """Calls each of an event's callbacks with the payload, in their order."""
        for handle in list(self._handles[event]):
            if handle in self._handles[event]:
                handle.callback(payload)

    def step_callbacks(self) -> list[CallbackHandle]:
        """The callbacks that run around each physics step, and so keep it out of a larger graph."""
        before, after = self._step_handles
        return before + after

    def clear_callbacks(self) -> None:
        """Deregisters every callback."""
        for handles in self._handles.values():
            handles.clear()
