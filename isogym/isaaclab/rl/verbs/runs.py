"""Runs under `logs/<library>/<experiment>`, where Isaac Lab keeps them."""

import datetime
import json
import re
from pathlib import Path
from typing import Any

from isogym.errors import ConfigError
from isogym.isaaclab.rl.pretrained import NONE_PUBLISHED
from isogym.isaaclab.utils.io import dump_yaml

_MANIFEST = "run.json"


def new_run(root: Path, suffix: str, timestamp: str | None) -> Path:
    name = timestamp or datetime.datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    return root.absolute() / (f"{name}_{suffix}" if suffix else name)


def describe_run(folder: Path, library: str, task: str, agent: str, env_cfg: Any, agent_cfg: Any) -> None:
    print(f"Logging in {folder}")
    dump_yaml(str(folder / "params" / "env.yaml"), env_cfg)
    dump_yaml(str(folder / "params" / "agent.yaml"), agent_cfg)
    now = datetime.datetime.now(datetime.UTC).isoformat()
    manifest = {"version": 1, "library": library, "task": task, "created_at": now, "metadata": {"agent": agent}}
    (folder / _MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def find_checkpoint(given: str | None, root: Path, task: str, files: str, runs: str = ".*") -> Path:
    """`given` is a file, a run's folder, "latest" or "best". `files` and `runs` are regexes of names."""
    if given == "pretrained":
        raise ConfigError(NONE_PUBLISHED)
    if given in (None, "latest", "best"):
        folders = sorted(each for each in root.glob("*/") if re.match(runs, each.name))
        if given is not None:  # tasks may share an experiment's name
            folders = [each for each in folders if _task_of(each) in (None, task)]
    elif Path(given).is_file():
        return Path(given)
    else:
        folders = [root := Path(given)]
    for folder in reversed(folders):
        found = [each for each in (*folder.glob("*"), *folder.glob("checkpoints/*")) if re.fullmatch(files, each.name)]
        if given == "best":
            found = [each for each in found if each.name.startswith("best")] or found
        if found:
            return max(found, key=_age)
    raise ConfigError(f"There is no checkpoint in {root}. Train one, or give a file or a run's folder in --checkpoint.")


def _task_of(folder: Path) -> str | None:
    manifest = folder / _MANIFEST
    return json.loads(manifest.read_text(encoding="utf-8")).get("task") if manifest.is_file() else None


def _age(path: Path) -> tuple[int, float]:
    """By the number in its name. Stable-Baselines3's last has none."""
    number = re.search(r"\d+", path.stem)
    return (0, int(number[0])) if number else (-1 if path.name.startswith("best") else 1, 0)
