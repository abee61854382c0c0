"""The state of some envs, and its file. docs/formats.md describes that."""

import dataclasses
import io
import json
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from isogym.configs.files import write_whole
from isogym.errors import ConfigError
from isogym.sim.selection import Ids, as_index

FORMAT_VERSION = 1
_UNREADABLE = (OSError, EOFError, LookupError, TypeError, ValueError, zipfile.error, zlib.error)


@dataclass(frozen=True, repr=False)
class EnvState:
    """What `env.get_state()` gives. It is a copy, and `state[ids]` takes some of its envs."""

    arrays: dict[str, Tensor]
    """The per-env arrays by name, each with a row for each env."""
    shared: dict[str, Tensor]
    """The arrays that belong to the whole batch."""
    values: dict[str, Any]
    """The settings and counters that are not arrays, as JSON can hold them."""

    def __len__(self) -> int:
        return len(self.arrays["episode/length"])

    def __getitem__(self, env_ids: Ids) -> "EnvState":
        rows = as_index(env_ids, len(self), self.arrays["episode/length"].device)
        return dataclasses.replace(self, arrays={name: each[rows] for name, each in self.arrays.items()})

    __iter__ = None

    def __repr__(self) -> str:
        return f"EnvState({len(self)} env(s) on {self.values['physics']})"

    @property
    def next_actions(self) -> Tensor:
        """In the record of a divergence, whose rows are one env's last steps: the actions that each was given."""
        if "next_actions" not in self.arrays:
            raise ConfigError("Only the record of a divergence has next_actions.")
        return self.arrays["next_actions"]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it as a compressed NumPy archive. A failed write leaves an earlier file whole."""
        header = json.dumps({"format_version": FORMAT_VERSION, "values": self.values})
        members: Any = {
            f"{kind}/{name}": each.cpu().numpy()
            for kind in ("arrays", "shared")
            for name, each in getattr(self, kind).items()
        }
        np.savez_compressed(contents := io.BytesIO(), allow_pickle=False, header=np.array(header), **members)
        write_whole(Path(path), contents.getvalue())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "EnvState":
        """Reads a file that `save` wrote. No code in the file is run."""
        if not Path(path).is_file():
            raise ConfigError(f"No such state: {path}")
        try:
            with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
                header = json.loads(str(archive["header"]))
                if header["format_version"] <= FORMAT_VERSION:
                    return cls._read(archive, header["values"])
        except _UNREADABLE:
            raise ConfigError(f"{path} is damaged, or is not an env's state.") from None
        raise ConfigError(f"{path} has format {header['format_version']}, which needs a newer isogym.")

    @classmethod
    def _read(cls, archive: Any, values: dict[str, Any]) -> "EnvState":
        parts: dict[str, dict[str, Tensor]] = {"arrays": {}, "shared": {}}
        for member in archive.keys() - {"header"}:
            kind, _, name = member.partition("/")
            parts[kind][name] = torch.from_numpy(archive[member])
        state = cls(parts["arrays"], parts["shared"], values)
        if {len(each) for each in state.arrays.values()} != {len(state)}:
            raise ValueError
        return state
