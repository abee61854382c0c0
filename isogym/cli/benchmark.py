"""`isogym benchmark`."""

import dataclasses
import itertools
from dataclasses import dataclass
from pathlib import Path

from isogym.cli.common import require_picture, require_writable, write_json
from isogym.configs.checks import require_count, require_positive
from isogym.tasks.launch import Launch
from isogym.tasks.registry import list_tasks


@dataclass
class Benchmark:
    """Time tasks on backends at env counts, each case in its own process.

    Also takes presets=NAME, env.PATH=VALUE and agent.PATH=VALUE. The exit status is 1 if a case failed.
    """

    task: tuple[str, ...] = ()
    """By default, every task, and first those with self-collision."""
    physics: tuple[str, ...] = ()
    """By default, each task's own."""
    num_envs: tuple[int, ...] = ()
    """By default, 4,096 on CUDA and 1,024 on the CPU."""
    device: str | None = None
    seconds: float = 0.5
    """The least length of each of the five timed runs."""
    training: bool = True
    """Time PPO iterations too."""
    json: Path | None = None
    """Write the results here."""
    plot: Path | None = None
    """Draw the env rates into this picture."""

    def run(self, tokens: list[str]) -> int:
        require_positive(seconds=self.seconds)
        for count in self.num_envs:
            require_count(num_envs=count)
        require_writable(self.json)
        require_picture(self.plot)
        from isogym.measure.speed_report import plot_speeds, speed_table
        from isogym.measure.sweep import sweep

        tasks = self.task or sorted(list_tasks(), key=lambda task: "SelfCollision" not in task)
        cases = itertools.product(tasks, self.physics or [None], self.num_envs or [None])
        launches = [
            Launch(task, physics, num_envs=num_envs, device=self.device, seed=0).with_tokens(tokens)
            for task, physics, num_envs in cases
        ]
        results = sweep(launches, self.seconds, self.training)
        print(speed_table(results))
        write_json(self.json, [dataclasses.asdict(result) for result in results])
        if self.plot:
            plot_speeds(results, self.plot)
        return int(any(result.status == "failed" for result in results))
