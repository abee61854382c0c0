"""`isogym list`."""

from dataclasses import dataclass

from isogym.cli.common import refuse_tokens
from isogym.tasks.registry import list_tasks


@dataclass
class List:
    """List the tasks."""

    def run(self, tokens: list[str]) -> None:
        refuse_tokens("list", tokens)
        print("\n".join(list_tasks()))
