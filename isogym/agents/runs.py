"""A run's folder. docs/formats.md describes it."""

import datetime
import importlib.metadata
import io
import itertools
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from isogym.configs import to_dict
from isogym.configs.files import remove_partials, write_whole
from isogym.errors import ConfigError
from isogym.tasks.launch import Launch

FORMAT_VERSION = 1
DESCRIPTION, LATEST = "run.json", "model.pt"


def versions() -> dict[str, str]:
    import isogym

    packages = ("torch", "warp-lang", "rsl-rl-lib", "skrl", "gymnasium")
    return {"isogym": isogym.__version__} | {name: importlib.metadata.version(name) for name in packages}


def describe(launch: Launch, **facts: Any) -> dict[str, Any]:
    """The cfgs are as the launch resolves them, before an env's own code can change them."""
    cfgs = {"launch": launch, "env": launch.env_cfg(), "agent": launch.agent_cfg()}
    return {"format_version": FORMAT_VERSION, **to_dict(cfgs | facts), "versions": versions()}


def launch_in(description: Any, path: Path) -> Launch:
    try:
        if description["format_version"] > FORMAT_VERSION:
            raise ConfigError(f"{path} has format {description['format_version']}, which needs a newer isogym.")
        fields: Any = {
            name: tuple(each) if isinstance(each, list) else each for name, each in description["launch"].items()
        }
        description["env"].keys(), description["agent"].keys()
        return Launch(**fields)
    except (LookupError, TypeError, AttributeError):
        raise ConfigError(f"{path} is damaged, or does not describe a run.") from None


@dataclass(frozen=True)
class Run:
    """A run's folder, and the contents of its `run.json`."""

    folder: Path
    description: dict[str, Any]

    @classmethod
    def open(cls, path: Path) -> "Run":
        """`path` is a run's folder, or a file like its `run.json`."""
        path = path / DESCRIPTION if path.is_dir() else path
        if not path.is_file():
            raise ConfigError(f"No such run: {path}")
        try:
            description = json.loads(path.read_bytes())
        except ValueError as error:
            raise ConfigError(f"{path} is damaged, or does not describe a run: {error}.") from None
        launch_in(description, path)
        return cls(path.parent, description)

    def write_description(self) -> None:
        """Write `run.json`, and clear away the half-written files that a killed process left."""
        remove_partials(self.folder, "*")
        write_whole(self.folder / DESCRIPTION, json.dumps(self.description, indent=2).encode())

    def save(self, state: dict[str, Any], iterations: int, curriculum: dict[str, Any]) -> None:
        """Writes `model_<iterations>.pt`, and the same as the latest checkpoint."""
        infos = self.description | {"iterations": iterations, "curriculum": curriculum}
        torch.save(state | {"infos": {"isogym": infos}}, contents := io.BytesIO())
        for name in (LATEST, f"model_{iterations}.pt"):
            write_whole(self.folder / name, contents.getvalue())


def _task_folder(log_dir: Path, task: str) -> Path:
    return log_dir / re.sub(r"[^\w-]", "_", task)


def new_folder(log_dir: Path, task: str, label: str = "") -> Path:
    """`<log_dir>/<task>/<time><label>`."""
    stamp = datetime.datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    for suffix in itertools.chain([""], (f"_{count}" for count in itertools.count(2))):
        folder = _task_folder(log_dir, task) / f"{stamp}{label}{suffix}"
        try:
            folder.mkdir(parents=True)
        except OSError as error:
            if not folder.exists():
                raise ConfigError(f"Cannot make the run folder {folder}: {error.strerror}.") from None
        else:
            break
    return folder


def newest_run(log_dir: Path, task: str) -> Path:
    found = sorted(path.parent for path in _task_folder(log_dir, task).glob(f"*/{DESCRIPTION}"))
    if not found:
        raise ConfigError(f"{log_dir} holds no run of {task} to resume.")
    return found[-1]
