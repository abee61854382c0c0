"""A run's scalars, in TensorBoard's file format."""

import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from isogym.errors import ConfigError


class EventLog:
    """Writes from a thread, whose checksums overlap the wait for the GPU.

    TensorBoard's own writer prints its thread's traceback when the disk is full. Here the next call raises one error.
    """

    def __init__(self, folder: Path, first_iteration: int) -> None:
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)  # readers take a folder's files in the order of names
        self._path = folder / f"events.out.tfevents.{seconds:010d}.{nanoseconds:09d}"
        self._thread = ThreadPoolExecutor(1)
        # A killed run has logged past its last checkpoint. The second event has readers drop that.
        restart = Event(wall_time=time.time(), step=first_iteration, session_log=SessionLog(status=SessionLog.START))
        version = Event(wall_time=time.time(), file_version="brain.Event:2")
        self._last: Future[None] = self._thread.submit(self._append, version, restart)

    def add(self, iteration: int, scalars: Mapping[str, float]) -> None:
        """Log these values, by tag, at one iteration."""
        summary = {"value": [{"tag": tag, "simple_value": value} for tag, value in scalars.items()]}
        self.flush()
        self._last = self._thread.submit(self._append, Event(wall_time=time.time(), step=iteration, summary=summary))

    def flush(self) -> None:
        """Wait until all is written. Raises a `ConfigError` if it could not be."""
        try:
            self._last.result()
        except OSError as error:
            raise ConfigError(f"Cannot write {self._path}: {error.strerror}.") from None

    def close(self) -> None:
        self._thread.shutdown()

    def _append(self, *events: Event) -> None:
        with self._path.open("ab") as file:
            for event in events:
                RecordWriter(file).write(event.SerializeToString())
