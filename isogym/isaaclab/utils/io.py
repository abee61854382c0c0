"""`isaaclab.utils.io`: cfgs and networks in files. A dump makes its folder, and adds the suffix if it is missing."""

import pickle
from pathlib import Path
from typing import Any

import torch
import yaml

from isogym.configs.files import write_whole
from isogym.isaaclab.utils.dict import class_to_dict

__all__ = ["dump_pickle", "dump_yaml", "load_pickle", "load_torchscript_model", "load_yaml"]


def _dump(filename: str | Path, suffixes: tuple[str, ...], contents: bytes) -> None:
    path = Path(filename if str(filename).lower().endswith(suffixes) else f"{filename}{suffixes[0]}")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, contents)


class _Loader(yaml.FullLoader):
    """Also reads the slices that a dumped `SceneEntityCfg` holds."""


_Loader.add_constructor(
    "tag:yaml.org,2002:python/object/apply:builtins.slice", lambda loader, node: slice(*loader.construct_sequence(node))
)


def dump_yaml(filename: str | Path, data: Any, sort_keys: bool = False) -> None:
    """Write a dict, or a cfg as one."""
    text = yaml.dump(data if isinstance(data, dict) else class_to_dict(data), sort_keys=sort_keys)
    _dump(filename, (".yaml", ".yml"), text.encode())


def load_yaml(filename: str | Path) -> Any:
    """Read plain values, tuples and slices."""
    return yaml.load(Path(filename).read_bytes(), _Loader)


def dump_pickle(filename: str | Path, data: Any) -> None:
    """Write any object. A cfg can be read back wherever the same version of the layer is installed."""
    _dump(filename, (".pkl",), pickle.dumps(data))


def load_pickle(filename: str | Path) -> Any:
    """Read a file that you trust: a pickle can run code."""
    return pickle.loads(Path(filename).read_bytes())


def load_torchscript_model(model_path: str | Path, device: str = "cpu") -> torch.nn.Module:
    """A scripted network, in evaluation mode."""
    with Path(model_path).open("rb") as file:
        return torch.jit.load(file, map_location=device).eval()
