"""NVIDIA publishes trained policies in its cloud, which isogym never contacts."""

import logging
from typing import Any

__all__ = [
    "WORKFLOWS",
    "WORKFLOW_EXPERIMENT_NAME_VARIABLE",
    "WORKFLOW_PLAYER",
    "WORKFLOW_TRAINER",
    "get_published_pretrained_checkpoint",
    "has_pretrained_checkpoints_asset_root_dir",
]

WORKFLOWS = ["rl_games", "rsl_rl", "sb3", "skrl"]
WORKFLOW_TRAINER = dict.fromkeys(WORKFLOWS, "scripts/reinforcement_learning/train.py")
WORKFLOW_PLAYER = dict.fromkeys(WORKFLOWS, "scripts/reinforcement_learning/play.py")
WORKFLOW_EXPERIMENT_NAME_VARIABLE = {
    "rl_games": "agent.params.config.name",
    "rsl_rl": "agent.experiment_name",
    "sb3": None,
    "skrl": "agent.agent.experiment.directory",
}

NONE_PUBLISHED = (
    "isogym does not download Isaac Lab's pretrained checkpoints. Train one, or give a file in --checkpoint."
)


def get_published_pretrained_checkpoint(workflow: str, task_name: str, *_: Any, **__: Any) -> None:
    """None, as in Isaac Lab for a task without one. The log says why."""
    logging.getLogger("isogym").warning(NONE_PUBLISHED)


def has_pretrained_checkpoints_asset_root_dir() -> bool:
    return False
