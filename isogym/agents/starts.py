"""Finding what `--resume`, `--config` and `--checkpoint` name."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

from isogym.agents.checkpoints import Checkpoint
from isogym.agents.runs import DESCRIPTION, LATEST, Run, launch_in
from isogym.agents.training import Start
from isogym.errors import ConfigError
from isogym.tasks.launch import Launch
from isogym.tasks.registry import CLASSIC, agents_of, recipes_of


def warm_starting(path: Path, task: str | None, algorithm: str | None) -> Start:
    """A new run from a checkpoint's weights. Without a `task`, it takes that run's settings too, but for its seed."""
    checkpoint = Checkpoint.load(path)
    was = checkpoint.launch
    is_same = (algorithm or str(was.algorithm)).lower() == was.algorithm
    if task is not None:
        # Its networks must be of the sizes that the checkpoint's are.
        recipe = was.recipe if is_same and was.recipe in recipes_of(task) else CLASSIC
        kept = was.algorithm if (was.rl_library, was.algorithm) in agents_of(task) else None
        return Start(Launch(task, rl_library=was.rl_library, algorithm=kept, recipe=recipe), checkpoint)
    if is_same:
        launch = was.pinned(checkpoint.infos["env"], checkpoint.infos["agent"])
    else:
        launch = dataclasses.replace(was, agent_overrides=(), recipe=None).pinned(checkpoint.infos["env"])
    return Start(launch.again(was.num_envs, was.device, None), checkpoint)


def repeating(path: Path, source: Path | None = None) -> Start:
    """From the beginning, as the run at `path` began, unless another `source` is given."""
    description = Checkpoint.load(path).infos if path.suffix == ".pt" else Run.open(path).description
    launch = launch_in(description, path).pinned(description["env"], description["agent"])
    origin = Checkpoint.load(source) if source else _origin(description, path)
    return Start(launch, origin, repeats=description)


def _origin(description: dict[str, Any], path: Path) -> Checkpoint | None:
    """The checkpoint that a run started from. Its `model.pt` is replaced if that other run trains on."""
    if not description.get("started_from"):
        return None
    named, facts = Path(description["started_from"]), description.get("origin")
    if facts is None:  # isogym 0.1 recorded only the path
        checkpoint = Checkpoint.load(named)
        if named.stat().st_mtime > path.stat().st_mtime:
            logging.getLogger("isogym").warning("%s is newer than the run, which may have had other weights.", named)
        return checkpoint
    for candidate in (named, named.with_name(f"model_{facts['iterations']}.pt")):
        if candidate.is_file() and (checkpoint := Checkpoint.load(candidate)).sha256 == facts["sha256"]:
            return checkpoint
    raise ConfigError(
        f"That run started from {named} at iteration {facts['iterations']}, which has been changed or moved since. "
        "Name the weights to start from with --checkpoint."
    )


def resuming(path: Path) -> Start:
    """From a checkpoint, or from a folder's latest. An earlier one gets a new folder, so that the later ones stay."""
    if (path / DESCRIPTION).is_file() and not (path / LATEST).exists():  # it died before its first checkpoint
        return dataclasses.replace(repeating(path), folder=path, repeats=None)
    checkpoint = Checkpoint.load(path)
    infos, folder = checkpoint.infos, checkpoint.path.parent
    is_latest = (folder / DESCRIPTION).is_file() and not any(
        int(count) > infos["iterations"] for each in folder.glob("model_*.pt") if (count := each.stem[6:]).isdecimal()
    )
    launch = checkpoint.launch.pinned(infos["env"], infos["agent"])
    return Start(launch, checkpoint, resume=True, folder=folder if is_latest else None)
