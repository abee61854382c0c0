"""`isogym stages`."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from isogym.cli.common import require_writable, write_json
from isogym.configs.checks import require_count
from isogym.errors import ConfigError
from isogym.tasks.launch import Launch


@dataclass
class Stages:
    """List the stages of a task's step: what each reads and writes, its share of the time, and how it is captured.

    Also takes physics=NAME, renderer=NAME, presets=NAME and env.PATH=VALUE.
    """

    task: str
    num_envs: int | None = None
    device: str | None = None
    steps: int = 32
    """How many to time."""
    json: Path | None = None
    """Write the results here."""

    def run(self, tokens: list[str]) -> None:
        require_count(steps=self.steps)
        require_writable(self.json)
        if any(token.startswith("agent.") for token in tokens):
            raise ConfigError("`stages` trains nothing, so agent.PATH=VALUE does not apply.")
        launch = Launch(self.task, num_envs=self.num_envs, device=self.device, seed=0).with_tokens(tokens)
        from isogym.measure.stages import measure_stages, stage_table

        with launch.make_env() as env:
            env.reset()
            costs = measure_stages(env, self.steps)
            print(stage_table(costs, env.stepper.capture_obstacle()))
        write_json(self.json, [dataclasses.asdict(each) for each in costs])
