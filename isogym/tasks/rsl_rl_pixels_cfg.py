"""Settings for distilling a policy into a student that sees images. docs/pixels.md explains them."""

import math
from typing import Any, Literal

from isogym.configs import configclass, to_dict
from isogym.configs.checks import require_count, require_non_negative
from isogym.errors import ConfigError
from isogym.tasks.rsl_rl_cfg import MlpCfg, RslRlDistillationCfg

__all__ = ["ImageEncoderCfg", "RslRlPixelDistillationCfg"]


@configclass
class ImageEncoderCfg:
    """The convolutions that turn one camera's image into features. Each camera gets its own."""

    patch: int = 4
    """Each square of this many pixels a side becomes one cell of the first layer. It must divide the image's sides."""
    channels: list[int] = [64, 64, 128]
    """Of each 3 by 3 convolution. Each one after the first halves the height and the width."""
    features: int = 128
    """How many numbers describe an image."""
    bfloat16: bool = True
    """Whether the convolutions train in bfloat16, on a GPU that has it. Actions are always worked out in float32."""

    def check(self) -> None:
        require_count(patch=self.patch, features=self.features)
        require_count(layers=len(self.channels), channels=min(self.channels, default=1))


@configclass
class RslRlPixelDistillationCfg(RslRlDistillationCfg):
    """A student that sees the "policy" group and every group that is an image learns to act as its teacher does.

    An image group is `[H, W, C]`, with whole numbers from 0 to 255, as `mdp.image` gives with `normalize=False`.
    """

    runner: Literal["captured"] = "captured"
    """rsl_rl's own runner has none of the settings below."""
    encoder: ImageEncoderCfg = ImageEncoderCfg()
    """What reads each image."""
    num_mini_batches: int = 1
    """Each step's envs are split into this many batches, each with a gradient step of its own."""
    estimated_group: str | None = None
    """An observation group that the student learns to estimate as well, such as where an object is. It is never an
    input: it only shows the encoder what to look for. Its mean absolute error is a second loss."""
    estimate_weight: float = 1.0
    """That loss's weight, beside 1 for the actions'."""
    guided_share: float = 0.0
    """The share of `max_iterations` over which the teacher hands over: it drives all envs at first, and then none."""
    final_rate_factor: float = 1.0
    """Over `max_iterations`, the learning rate falls along half a cosine to this times its first value."""

    def check(self) -> None:
        super().check()
        require_count(num_mini_batches=self.num_mini_batches)
        for name in ("estimate_weight", "guided_share", "final_rate_factor"):
            require_non_negative(**{name: getattr(self, name)})
        if self.guided_share > 1:
            raise ConfigError(f"guided_share must be from 0 to 1, got {self.guided_share}.")
        if self.student.rnn_type or self.student.cnn_channels or self.algorithm.gradient_length != 1:
            raise ConfigError(
                "A student from pixels takes its convolutions from agent.encoder, and has no memory. Leave "
                "student.cnn_channels, student.rnn_type and algorithm.gradient_length at their defaults."
            )

    def rate_at(self, iteration: int) -> float:
        """The learning rate of an iteration, counted from 0."""
        left = (1 + math.cos(math.pi * min(iteration / self.max_iterations, 1))) / 2
        return self.algorithm.learning_rate * (self.final_rate_factor + (1 - self.final_rate_factor) * left)

    def teachers_share_at(self, iteration: int) -> float:
        """The share of the envs that the teacher drives in an iteration, counted from 0."""
        return max(1 - iteration / (self.guided_share * self.max_iterations), 0.0) if self.guided_share else 0.0

    def runner_dict(self, teacher: MlpCfg, teacher_group: str) -> dict[str, Any]:
        """What `CapturedRunner` takes."""
        settings, module = super().runner_dict(teacher, teacher_group), "isogym.agents.rsl_rl.pixels"
        own = {"encoder": to_dict(self.encoder), "estimated_group": self.estimated_group}
        settings["student"] |= {"class_name": f"{module}.student:PixelStudent", **own}
        settings["algorithm"] |= {
            "class_name": f"{module}.distillation:PixelDistillation",
            "num_mini_batches": self.num_mini_batches,
            "estimate_weight": self.estimate_weight,
            "is_guided": self.guided_share > 0,
        }
        return settings
