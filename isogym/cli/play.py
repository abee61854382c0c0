"""`isogym play`."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from isogym.cli.common import refuse_agent_tokens, require_writable, write_json

if TYPE_CHECKING:
    from isogym.agents import Evaluation


@dataclass
class Play:
    """Evaluate a checkpoint's mean actions, over one fresh episode in each env.

    Also takes physics=NAME, presets=NAME and env.PATH=VALUE, on top of those that it was trained with.
    """

    checkpoint: Path
    """A checkpoint, or a run's folder."""
    task: str | None = None
    """By default, the one that it was trained on."""
    num_envs: int = 1024
    device: str | None = None
    seed: int = 0
    json: Path | None = None
    """Write the results here."""

    def run(self, tokens: list[str]) -> None:
        self.evaluate(tokens)

    def evaluate(self, tokens: list[str]) -> "Evaluation":
        refuse_agent_tokens("play", tokens)
        require_writable(self.json)
        from isogym.agents import evaluate
        from isogym.agents.checkpoints import Checkpoint
        from isogym.agents.policy import load_policy

        checkpoint = Checkpoint.load(self.checkpoint)
        launch = checkpoint.launch_of(self.task).again(self.num_envs, self.device, self.seed).with_tokens(tokens)
        with launch.make_env(play=True) as env:
            result, physics = evaluate(env, load_policy(checkpoint, env)), env.cfg.sim.physics.name
        print(
            f"{launch.task} on {physics}, {result.episodes} episodes: mean return {result.mean_return:.3f}, "
            f"length {result.mean_episode_length:.1f}, success rate {result.success_rate:.3f}"
        )
        for title, values in (("Rewards a second:", result.reward_rates), ("Metrics:", result.metrics)):
            if values:
                print(title, ", ".join(f"{name} {value:.3f}" for name, value in values.items()))
        write_json(self.json, {"task": launch.task, "physics": physics} | dataclasses.asdict(result))
        return result
