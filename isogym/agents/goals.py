"""Judging a policy while it trains, so that its run can stop when it is good enough."""

import contextlib
from collections.abc import Sequence
from typing import Any, Self

import torch

from isogym.agents.checkpoints import Checkpoint
from isogym.agents.evaluation import SCORED_ENVS, Evaluation, evaluate
from isogym.agents.policy import load_policy
from isogym.agents.runs import Run
from isogym.errors import unknown_name
from isogym.tasks.goal import Condition
from isogym.tasks.launch import Launch


class Judge(contextlib.ExitStack):
    """Scores a policy as `isogym play` does, in an env of its own."""

    def __init__(self, launch: Launch, goal: Sequence[str]) -> None:
        super().__init__()
        self._launch = launch.again(SCORED_ENVS, launch.device, 0)
        self._conditions = [Condition.parse(each) for each in goal]

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as opened:
            self._env = opened.enter_context(self._launch.make_env(play=True))
            names = Evaluation.names(self._env)
            for each in self._conditions:
                if each.name not in names:
                    raise unknown_name("figure in the goal,", each.name, names)
            self.push(opened.pop_all())
        return self

    def is_met_by(self, run: Run, state: dict[str, Any]) -> bool:
        """`state` is a learner's."""
        checkpoint = Checkpoint(run.folder, self._launch, run.description, state)
        with torch.random.fork_rng(devices=[]):  # making a model draws its first weights
            policy = load_policy(checkpoint, self._env)
        figures = evaluate(self._env, policy, seed=0).figures()
        return all(each.holds(figures[each.name]) for each in self._conditions)
