"""Captured distillation, with what a student needs to learn from images in minutes."""

from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from isogym.agents.rsl_rl.captured_distillation import CapturedDistillation
from isogym.errors import ConfigError


class PixelDistillation(CapturedDistillation):
    """Trains a `PixelStudent`. `RslRlPixelDistillationCfg` describes the settings."""

    def __init__(
        self, *arguments: Any, num_mini_batches: int, estimate_weight: float, is_guided: bool, **options: Any
    ) -> None:
        super().__init__(*arguments, **options)
        self.num_mini_batches, self.estimate_weight, self.is_guided = num_mini_batches, estimate_weight, is_guided
        if num_mini_batches > self.storage.num_envs:
            raise ConfigError(f"{self.storage.num_envs} envs cannot fill {num_mini_batches} mini-batches. Add envs.")
        if is_guided and self.teacher.is_recurrent:
            raise ConfigError("A recurrent teacher cannot drive the envs. Set agent.guided_share=0.")
        if self.student.estimated_group:
            self.losses = (*self.losses, "estimate")  # type: ignore[assignment]
        self._is_teachers = torch.zeros(self.storage.num_envs, 1, dtype=torch.bool, device=self.device)
        for group in self.student.image_encoders:  # a quarter of the memory, and of what each batch reads
            stored = self.storage.observations.pop(group)
            self.storage.observations[group] = torch.zeros_like(stored, dtype=torch.uint8)

    def require_bytes(self, observations: TensorDict) -> None:
        """Raises a `ConfigError` for an image that the storage would round."""
        for group in self.student.image_encoders:
            if not torch.equal(observations[group].to(torch.uint8).float(), observations[group]):
                raise ConfigError(
                    f"The image group {group!r} must hold whole numbers from 0 to 255. "
                    "Give mdp.image normalize=False, and the term neither a scale nor noise."
                )

    def hand_to_teacher(self, share: float) -> None:
        """The teacher drives this share of the envs from now on. A recorded rollout follows the change."""
        count = round(share * len(self._is_teachers))
        self._is_teachers[:count], self._is_teachers[count:] = True, False

    def _act(self, observations: TensorDict) -> dict[str, Tensor]:
        drawn = super()._act(observations)
        if self.is_guided:
            drawn["mean"] = torch.where(self._is_teachers, self.teacher(observations), drawn["mean"])
        return drawn

    def optimize(self, *_: Any) -> dict[str, Tensor]:
        storage, count, rows = self.storage, self.num_mini_batches, list[Tensor]()
        edges = [part * storage.num_envs // count for part in range(count + 1)]
        for step in [*range(storage.num_transitions_per_env)] * self.num_learning_epochs:
            for envs in map(slice, edges, edges[1:]):
                losses = self._losses(storage.observations[step, envs], storage.privileged_actions[step, envs])
                self._descend(losses[0] + self.estimate_weight * losses[1:].sum())
                rows.append(losses.detach())
        return self._end_update(torch.stack(rows).mean(0), [self.student])

    def _losses(self, observations: TensorDict, teachers_actions: Tensor) -> Tensor:
        student = self.student
        latent = student.get_latent(observations)
        losses = [self.loss_fn(student.mlp(latent), teachers_actions)]
        if group := student.estimated_group:  # a squared error would not care about the last millimetres
            losses.append(nn.functional.l1_loss(student.estimator(latent), observations[group]))
        return torch.stack(losses)
