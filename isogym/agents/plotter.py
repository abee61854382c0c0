"""Drawing learning curves in another process, which imports matplotlib while this one trains."""

import json
import logging
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self


class Plotter:
    """Each picture is there by the end of the `with`. With no core to spare, it is drawn at once, in this process."""

    def __init__(self, has_spare_core: bool) -> None:
        command = [sys.executable, "-P", str(Path(__file__).with_name("curves.py"))]
        options: Any = {"stdin": subprocess.PIPE, "text": True, "start_new_session": True}  # beyond Ctrl-C's reach
        self._process = subprocess.Popen(command, **options) if has_spare_core else None
        self._jobs: list[str] = []

    def plot(self, runs: Sequence[Any], path: Path, labels: Sequence[str] = ()) -> None:
        """As `plot_curves`."""
        if self._process is None:
            from isogym.agents.curves import plot_curves

            plot_curves(runs, path, labels)
            return
        sent = [{"folder": str(run.folder), "description": run.description} for run in runs]
        self._jobs.append(str(path))
        try:
            print(json.dumps([sent, str(path), list(labels)]), file=self._process.stdin, flush=True)
        except BrokenPipeError:
            self._process = None
            self.plot(runs, path, labels)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            if not self._jobs:
                self._process.kill()
            self._process.communicate()
            if self._jobs and self._process.returncode:
                logging.getLogger("isogym").warning("Some of these were not drawn: %s", ", ".join(self._jobs))
