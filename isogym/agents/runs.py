"""A run's folder and its checkpoints. docs/formats.md describes both."""

import dataclasses
import datetime
import importlib.metadata
import itertools
import json
import pickle
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from isogym.configs import to_dict
from isogym.errors import ConfigError
from isogym.tasks.launch import Launch

FORMAT_VERSION = 1


def versions() -> dict[str, str]:
    import isogym

    packages = ("torch", "warp-lang", "rsl-rl-lib", "gymnasium")
    return {"isogym": isogym.__version__} | {name: importlib.metadata.version(name) for name in packages}


class Run:
    """A new folder, `<log_dir>/<task>/<time>`, with the run's description in `run.json`."""

    def __init__(self, log_dir: Path, launch: Launch, rl_library: str, env_cfg: Any, agent_cfg: Any) -> None:
        self.folder = _new_folder(log_dir / re.sub(r"[^\w-]", "_", launch.task))
        self.description = {
            "format_version": FORMAT_VERSION,
            "rl_library": rl_library,
            "launch": to_dict(launch),
            "env": to_dict(env_cfg),
            "agent": to_dict(agent_cfg),
            "versions": versions(),
        }
        (self.folder / "run.json").write_text(json.dumps(self.description, indent=2), encoding="utf-8")

    def save(self, name: str, state: dict[str, Any], **infos: Any) -> Path:
        """A reader sees the whole checkpoint or none of it."""
        path = self.folder / name
        partial = path.with_suffix(".partial")
        torch.save(state | {"infos": {"isogym": self.description | infos}}, partial)
        return partial.replace(path)


def _new_folder(parent: Path) -> Path:
    stamp = datetime.datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    for suffix in itertools.chain([""], (f"_{count}" for count in itertools.count(2))):
        folder = parent / f"{stamp}{suffix}"
        try:
            folder.mkdir(parents=True)
        except OSError as error:
            if not folder.exists():
                raise ConfigError(f"Cannot make the run folder {folder}: {error.strerror}.") from None
        else:
            break
    return folder


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    launch: Launch
    infos: dict[str, Any]
    """The run's description, and what its trainer added."""
    state: dict[str, Any]
    """In the trainer's own layout."""

    def launch_of(self, task: str | None) -> Launch:
        """How it was trained, unless another task is asked for."""
        return self.launch if task is None or task == self.launch.task else Launch(task)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """`path` may be a run's folder. No code in the file is run."""
        path = path / "model.pt" if path.is_dir() else path
        if not path.is_file():
            raise ConfigError(f"No such checkpoint: {path}")
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, LookupError, ValueError, pickle.UnpicklingError):
            raise ConfigError(f"{path} is damaged, or is not a checkpoint.") from None
        try:
            infos = state["infos"]["isogym"]
        except (LookupError, TypeError):
            raise ConfigError(f"{path} was not written by `isogym train`, so it does not name its task.") from None
        if infos["format_version"] > FORMAT_VERSION:
            raise ConfigError(f"{path} has format {infos['format_version']}, which needs a newer isogym.")
        fields = {field.name: infos["launch"][field.name] for field in dataclasses.fields(Launch)}
        launch = Launch(**{name: tuple(each) if isinstance(each, list) else each for name, each in fields.items()})  # type: ignore[arg-type]
        return cls(path, launch, infos, state)
