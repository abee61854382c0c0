"""3.0's loading screen, as lines in the log."""

import logging
from collections.abc import Mapping
from typing import Any, Self

logger = logging.getLogger("isogym")


def report_activity(activity: str | None) -> None:
    if activity:
        logger.info("%s", activity)


class LoadingScreen:
    def __init__(self, num_stages: int = 0, **_: Any) -> None:
        self.num_stages = num_stages

    def stage(self, name: str) -> None:
        report_activity(name)

    def summary(self, title: str, fields: Mapping[str, Any]) -> None:
        report_activity(f"{title}: " + ", ".join(f"{name} {value}" for name, value in fields.items()))

    def close(self) -> None:
        """The log stays."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
