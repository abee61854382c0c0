"""`isogym parity`."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from isogym.cli.common import require_picture, require_writable, write_json
from isogym.configs.checks import require_count, require_non_negative
from isogym.errors import ConfigError
from isogym.tasks.launch import Launch


@dataclass
class Parity:
    """Run a task on several backends from the same states and actions, and show where they part.

    Also takes presets=NAME and env.PATH=VALUE. The exit status is 1 if a backend is out of bounds.
    """

    task: str | None = None
    """By default, the checkpoint's."""
    physics: tuple[str, ...] = ("fused", "newton_mjwarp")
    """The first is the reference."""
    checkpoint: Path | None = None
    """Its policy acts in place of random actions, and is evaluated on each backend."""
    num_envs: int = 64
    steps: int = 120
    episodes: int = 1024
    """For the policy's return."""
    device: str | None = None
    seed: int = 0
    max_step_error: float = 0.1
    """For any joint, contacts and limits included, as a share of the change in its velocity."""
    min_return_share: float = 0.9
    """Of the reference's return."""
    json: Path | None = None
    """Write the results here."""
    plot: Path | None = None
    """Draw them into this picture."""

    def run(self, tokens: list[str]) -> int:
        require_count(steps=self.steps, episodes=self.episodes)
        require_non_negative(max_step_error=self.max_step_error, min_return_share=self.min_return_share)
        if len(self.physics) < 2 or any(token.startswith("physics=") for token in tokens):
            raise ConfigError("Name two or more backends, as in --physics fused newton_mjwarp.")
        if self.task is None and self.checkpoint is None:
            raise ConfigError("Give a --task, or a --checkpoint.")
        require_writable(self.json)
        require_picture(self.plot)
        from isogym.agents.checkpoints import Checkpoint
        from isogym.measure.parity import compare, failures
        from isogym.measure.parity_report import parity_table, plot_parity

        checkpoint = Checkpoint.load(self.checkpoint) if self.checkpoint else None
        base = checkpoint.launch_of(self.task) if checkpoint else Launch(str(self.task))
        launches = [
            base.again(self.num_envs, self.device, self.seed).on(each).with_tokens(tokens) for each in self.physics
        ]
        for launch in launches:
            launch.env_cfg().sim.physics.require_available()
        results, step_dt = compare(launches, self.steps, checkpoint, self.episodes)
        found = failures(results, self.max_step_error, self.min_return_share)
        print(parity_table(results, step_dt), *found or ["Every backend is within bounds."], sep="\n")
        backends = [dataclasses.asdict(each) for each in results]
        write_json(self.json, {"task": base.task, "step_dt": step_dt, "backends": backends, "failures": found})
        if self.plot:
            plot_parity(results, step_dt, self.plot)
        return int(bool(found))
