"""`isogym train` and `isogym play`."""

import dataclasses
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from isogym.cli.common import require_writable, write_json
from isogym.errors import ConfigError
from isogym.tasks.launch import Launch


@dataclass
class Train:
    """Train a policy, then evaluate it.

    Also takes physics=NAME, presets=NAME, env.PATH=VALUE and agent.PATH=VALUE.
    """

    task: str
    """An id from `isogym list`, or package:id for a task that a package registers."""
    rl_library: Literal["rsl_rl"] = "rsl_rl"
    num_envs: int | None = None
    """By default, 4,096 on CUDA and 1,024 on the CPU."""
    device: str | None = None
    """cpu, cuda or cuda:N. By default, CUDA where there is one."""
    seed: int | None = None
    """By default, a random one, which run.json records."""
    max_iterations: int | None = None
    log_dir: Path = Path("logs")

    def run(self, tokens: list[str]) -> None:
        iterations = [] if self.max_iterations is None else [f"agent.max_iterations={self.max_iterations}"]
        launch = Launch(self.task, num_envs=self.num_envs, device=self.device, seed=self.seed)
        launch = launch.with_tokens([*iterations, *tokens])
        launch.agent_cfg(self.rl_library)  # refuses a mistyped name before the slow imports
        device = launch.env_cfg().sim.device
        from isogym.agents.rsl_rl.training import train

        checkpoint = train(launch, self.log_dir)
        print(f"Saved. Play it with: isogym play --checkpoint {shlex.quote(str(checkpoint))}")
        Play(checkpoint, device=device).run([])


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
        if any(token.startswith("agent.") for token in tokens):
            raise ConfigError("`play` takes the agent's settings from the checkpoint. Only env.PATH=VALUE applies.")
        require_writable(self.json)
        from isogym.agents import evaluate
        from isogym.agents.rsl_rl.training import load_policy
        from isogym.agents.runs import Checkpoint

        checkpoint = Checkpoint.load(self.checkpoint)
        launch = checkpoint.launch_of(self.task).again(self.num_envs, self.device, self.seed).with_tokens(tokens)
        with launch.make_env(play=True) as env:
            result, physics = evaluate(env, load_policy(checkpoint, env)), env.cfg.sim.physics.name
        print(
            f"{launch.task} on {physics}, {result.episodes} episodes: mean return {result.mean_return:.3f}, "
            f"length {result.mean_episode_length:.1f}, success rate {result.success_rate:.3f}"
        )
        if result.reward_rates:
            print("Rewards a second:", ", ".join(f"{name} {rate:.3f}" for name, rate in result.reward_rates.items()))
        write_json(self.json, {"task": launch.task, "physics": physics} | dataclasses.asdict(result))
