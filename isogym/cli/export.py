"""`isogym export`."""

from dataclasses import dataclass
from pathlib import Path

from isogym.cli.common import refuse_agent_tokens, require_writable


@dataclass
class Export:
    """Write a checkpoint's policy as ONNX and TorchScript, with its normaliser and all that a robot must know.

    Also takes physics=NAME and env.PATH=VALUE. The env is built once, on the CPU, to describe it.
    """

    checkpoint: Path
    """A checkpoint, or a run's folder."""
    output: Path | None = None
    """A folder. By default, `exported` beside the checkpoint."""

    def run(self, tokens: list[str]) -> None:
        refuse_agent_tokens("export", tokens)
        from isogym.agents.checkpoints import Checkpoint
        from isogym.agents.export import export_policy

        checkpoint = Checkpoint.load(self.checkpoint)
        folder = self.output or checkpoint.path.parent / "exported"
        require_writable(folder / "policy.onnx")
        # Several envs show which values are drawn for each.
        with checkpoint.launch_of(None).again(4, "cpu", 0).with_tokens(tokens).make_env(play=True) as env:
            print("Wrote", ", ".join(map(str, export_policy(checkpoint, env, folder))))
