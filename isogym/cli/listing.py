"""`isogym list`."""

from dataclasses import dataclass

from isogym.errors import ConfigError
from isogym.tasks.registry import list_tasks


@dataclass
class List:
    """List the tasks."""

    def run(self, tokens: list[str]) -> None:
        if tokens:
            raise ConfigError(f"`list` takes no arguments, got {' '.join(tokens)}.")
        print("\n".join(list_tasks()))
