"""Reading a checkpoint. docs/formats.md describes it."""

import contextlib
import hashlib
import io
import math
import pickle
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from isogym.agents.runs import LATEST, launch_in
from isogym.envs import DirectRLEnv
from isogym.errors import ConfigError, IsogymError
from isogym.tasks.launch import Launch

_UNREADABLE = (RuntimeError, OSError, EOFError, LookupError, ValueError, pickle.PickleError, zipfile.error, zlib.error)


@dataclass(frozen=True)
class Checkpoint:
    """A saved state of training, read into memory."""

    path: Path
    launch: Launch
    """How it was trained."""
    infos: dict[str, Any]
    """The run's description, with `iterations` and `curriculum`."""
    state: dict[str, Any]
    """In the trainer's own layout."""
    sha256: str = ""
    """Of the file, in hexadecimal."""

    def launch_of(self, task: str | None) -> Launch:
        """How it was trained, unless another task is asked for."""
        if task is None or self.launch.is_of(task):
            return self.launch.pinned(self.infos["env"])
        return Launch(task)

    @contextlib.contextmanager
    def fitting(self, env: DirectRLEnv) -> Iterator[None]:
        """Around the loading of its weights into models that were made for `env`."""
        try:
            yield
        except IsogymError:
            raise
        except (RuntimeError, KeyError, ValueError) as error:
            sizes = {group: math.prod(space.shape) for group, space in env.single_observation_space.items()}  # type: ignore[attr-defined]
            raise ConfigError(
                f"{self.path} was trained on {self.launch.task}, and does not fit these networks, for an env with the "
                f"observations {sizes} and {math.prod(env.action_shape[1:])} action(s): "
                f"{str(error).splitlines()[-1].strip()}"
            ) from None

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """`path` may be a run's folder. No code in the file is run."""
        path = path / LATEST if path.is_dir() else path
        if not path.is_file():
            raise ConfigError(f"No such checkpoint: {path}")
        try:
            contents = path.read_bytes()  # once, since a run that is training replaces the file
            with zipfile.ZipFile(io.BytesIO(contents)) as archive:  # torch does not check the sums that it wrote
                if archive.testzip():
                    raise zipfile.BadZipFile
            state = torch.load(io.BytesIO(contents), map_location="cpu", weights_only=True)
        except _UNREADABLE:
            raise ConfigError(f"{path} is damaged, or is not a checkpoint.") from None
        try:
            infos = state.pop("infos")["isogym"]
        except (LookupError, TypeError, AttributeError):
            raise ConfigError(f"{path} was not written by `isogym train`, so it does not name its task.") from None
        return cls(path, launch_in(infos, path), infos, state, hashlib.sha256(contents).hexdigest())
