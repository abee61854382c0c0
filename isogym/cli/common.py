"""What the commands share: checks of their arguments, and writing their results."""

import json
import os
from pathlib import Path

from isogym.configs.base import strict_json
from isogym.errors import ConfigError, unknown_name

_PICTURES = (".png", ".jpg", ".pdf", ".svg")


def require_writable(*paths: Path | None) -> None:
    """Before the work, so that a mistyped path loses no result."""
    for path in filter(None, paths):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(f"Cannot make the folder of {path}: {error.strerror}.") from None
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ConfigError(f"Cannot write a file at {path}.")


def require_picture(path: Path | None) -> None:
    if path is not None and path.suffix.lower() not in _PICTURES:
        raise unknown_name("picture format", path.suffix, _PICTURES)
    require_writable(path)


def write_json(path: Path | None, value: object) -> None:
    if path is not None:
        path.write_text(json.dumps(strict_json(value), indent=2) + "\n", encoding="utf-8")


def refuse_tokens(command: str, tokens: list[str]) -> None:
    if tokens:
        raise ConfigError(f"`{command}` takes no overrides, got {' '.join(tokens)}.")


def refuse_agent_tokens(command: str, tokens: list[str]) -> None:
    if any(token.startswith("agent.") for token in tokens):
        raise ConfigError(f"`{command}` takes the agent's settings from the checkpoint. Only env.PATH=VALUE applies.")
