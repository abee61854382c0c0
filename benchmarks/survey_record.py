"""Trials of files, each in a process of its own, since a reader may hang or crash."""

import json
import multiprocessing
import os
import time
from collections.abc import Callable, Iterable
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import mujoco

Result = dict[str, Any]


class Trial:
    """It starts at once."""

    def __init__(self, limit: float, function: Callable[..., Result], *arguments: Any) -> None:
        def run() -> None:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            mujoco.set_mju_user_warning(lambda text: None)
            try:
                theirs.send(function(*arguments))
            except Exception as error:
                theirs.send({"failure": f"{type(error).__name__}: {' '.join(str(error).split())}"})

        (self.pipe, theirs), self._limit, self._start = multiprocessing.Pipe(duplex=False), limit, time.monotonic()
        self._child = multiprocessing.get_context("fork").Process(target=run)
        self._child.start()
        theirs.close()

    def is_over(self) -> bool:
        return self.pipe.poll() or time.monotonic() > self._start + self._limit

    def end(self) -> Result:
        """What the function returned, or else the `failure`."""
        try:
            result = self.pipe.recv() if self.pipe.poll() else {"failure": f"it takes over {self._limit:g} s"}
        except EOFError:
            result = {"failure": "it crashes"}
        self._child.kill()
        self._child.join()
        return result | {"seconds": round(time.monotonic() - self._start, 1)}


class Record:
    """Results by what was tried. With a file, a survey that was stopped goes on where it was."""

    def __init__(self, file: Path | None, jobs: int) -> None:
        lines = file.read_text().splitlines() if file and file.exists() else []
        self._file, self._jobs, self._results = file, jobs, dict(map(json.loads, lines))

    def of(
        self, limit: float, function: Callable[..., Result], paths: Iterable[Path], *rest: Any
    ) -> dict[Path, Result]:
        """`function(path, *rest)` for each, with so many seconds at most."""
        keys = {path: " ".join([function.__name__, *map(str, (path, *rest))]) for path in paths}
        waiting, running = [path for path, key in keys.items() if key not in self._results], dict[str, Trial]()
        while waiting or running:
            while waiting and len(running) < self._jobs:
                path = waiting.pop(0)
                running[keys[path]] = Trial(limit, function, path, *rest)
            wait([each.pipe for each in running.values()], timeout=1.0)
            for key in [key for key, each in running.items() if each.is_over()]:
                self._keep(key, running.pop(key).end())
        return {path: dict(self._results[key]) for path, key in keys.items()}

    def _keep(self, key: str, result: Result) -> None:
        self._results[key] = result
        if self._file:
            with self._file.open("a") as lines:
                print(json.dumps([key, result]), file=lines)
