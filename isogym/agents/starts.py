"""Finding what `--resume`, `--config` and `--checkpoint` name."""

import dataclasses
from pathlib import Path

from isogym.agents.checkpoints import Checkpoint
from isogym.agents.runs import DESCRIPTION, LATEST, Run, launch_in
from isogym.agents.training import Start
from isogym.tasks.launch import Launch
from isogym.tasks.registry import CLASSIC, recipes_of


def warm_starting(path: Path, task: str | None, algorithm: str | None) -> Start:
    """A new run from a checkpoint's weights. Without a `task`, it takes that run's settings too, but for its seed."""
    checkpoint = Checkpoint.load(path)
    was = checkpoint.launch
    if task is not None:
        # Its networks must be of the sizes that the checkpoint's are.
        is_same = (algorithm or str(was.algorithm)).lower() == was.algorithm
        recipe = was.recipe if is_same and was.recipe in recipes_of(task) else CLASSIC
        return Start(Launch(task, rl_library=was.rl_library, algorithm=was.algorithm, recipe=recipe), checkpoint)
    if (algorithm or str(was.algorithm)).lower() == was.algorithm:
        launch = was.pinned(checkpoint.infos["env"], checkpoint.infos["agent"])
    else:
        launch = dataclasses.replace(was, agent_overrides=(), recipe=None).pinned(checkpoint.infos["env"])
    return Start(launch.again(was.num_envs, was.device, None), checkpoint)


def repeating(path: Path, source: Path | None = None) -> Start:
    """From the beginning, as the run at `path` began, unless another `source` is given."""
    description = Checkpoint.load(path).infos if path.suffix == ".pt" else Run.open(path).description
    launch = launch_in(description, path).pinned(description["env"], description["agent"])
    origin = source or description.get("started_from")
    return Start(launch, Checkpoint.load(Path(origin)) if origin else None)


def resuming(path: Path) -> Start:
    """From a checkpoint, or from a folder's latest. An earlier one gets a new folder, so that the later ones stay."""
    if (path / DESCRIPTION).is_file() and not (path / LATEST).exists():  # it died before its first checkpoint
        return dataclasses.replace(repeating(path), folder=path)
    checkpoint = Checkpoint.load(path)
    infos, folder = checkpoint.infos, checkpoint.path.parent
    is_latest = (folder / DESCRIPTION).is_file() and not any(
        int(count) > infos["iterations"] for each in folder.glob("model_*.pt") if (count := each.stem[6:]).isdecimal()
    )
    launch = checkpoint.launch.pinned(infos["env"], infos["agent"])
    return Start(launch, checkpoint, resume=True, folder=folder if is_latest else None)
