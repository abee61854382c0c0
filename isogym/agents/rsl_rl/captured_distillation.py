"""rsl_rl's distillation, in a form that CUDA graphs can hold."""

from typing import Any

import torch
from rsl_rl.algorithms import Distillation
from tensordict import TensorDict
from torch import Tensor, nn

from isogym.agents.rsl_rl.capturable import Capturable


class CapturedDistillation(Capturable, Distillation):
    """From the same weights and seed, an iteration has the same rollout and update as one of `Distillation`."""

    roles, losses = ("student", "teacher"), ("behavior",)

    def _label(self, observations: TensorDict) -> None:
        self.storage.privileged_actions.flatten(0, 1).copy_(self._follow(self.teacher))

    def optimize(self, *_: Any) -> dict[str, Tensor]:
        storage, memory = self.storage, self._memories.get(self.student)
        steps, losses = storage.num_transitions_per_env, list[Tensor]()
        for step in [*range(steps)] * self.num_learning_epochs:
            with self._precision():
                if memory:
                    if step == 0:
                        state = memory.start
                    now = slice(step, step + 1)
                    actions, state = memory.unroll(storage.observations[now], storage.dones[now], state)
                else:
                    actions = self.student(storage.observations[step])
                losses.append(self.loss_fn(actions, storage.privileged_actions[step]))
            if len(losses) % self.gradient_length == 0:
                self._descend(torch.stack(losses[-self.gradient_length :]).sum())
                if memory:
                    state = state.detach()
        with torch.no_grad():
            if memory:  # the next rollout goes on from what the new weights remember
                memory.state.copy_(state)
            return self._end_update(torch.stack(losses).mean()[None], [self.student])

    def _descend(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        if self.is_multi_gpu:
            self.reduce_parameters()
        if self.max_grad_norm:
            nn.utils.clip_grad_norm_(self.student.parameters(), self.max_grad_norm)
        self.optimizer.step()
