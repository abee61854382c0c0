"""`isogym play`."""

import dataclasses
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from isogym.cli.common import refuse_agent_tokens, require_writable, write_json
from isogym.cli.showing import Showing, with_few_envs
from isogym.errors import ConfigError
from isogym.tasks.launch import Launch

if TYPE_CHECKING:
    from isogym.agents import Evaluation

MakePolicy = Callable[[Any], Any]


@dataclass
class Play(Showing):
    """Evaluate a checkpoint's mean actions over one fresh episode in each env, or show them with --video or --viz.

    Also takes physics=NAME, renderer=NAME, presets=NAME and env.PATH=VALUE, on top of those that it was trained with.
    """

    checkpoint: Path | None = None
    """A checkpoint, or a run's folder. Without one, give a --task."""
    task: str | None = None
    """By default, the one that it was trained on."""
    actions: Literal["zero", "random"] = "zero"
    """Without a checkpoint."""
    num_envs: int | None = None
    """By default, 1,024 to evaluate, and 16 to show."""
    device: str | None = None
    seed: int = 0
    json: Path | None = None
    """Write the evaluation here."""
    video: Path | None = None
    """Write an MP4 or a GIF here. env.viewer.* sets its camera."""

    def run(self, tokens: list[str]) -> None:
        self.check_showing(self.video)
        if self.json or not (self.video or self.viz):
            self.evaluate(tokens)
        if self.video or self.viz:
            self.show(tokens)

    def _load(self, tokens: list[str]) -> tuple[Launch, MakePolicy]:
        refuse_agent_tokens("play", tokens)
        if self.checkpoint is None:
            if self.task is None:
                raise ConfigError("Give a --checkpoint, or a --task to look at.")
            from isogym.agents.filming import idle_policy

            launch = Launch(self.task, device=self.device, seed=self.seed).with_tokens(tokens)
            return launch, lambda env: idle_policy(env, self.actions == "random")
        from isogym.agents.checkpoints import Checkpoint
        from isogym.agents.policy import load_policy

        checkpoint = Checkpoint.load(self.checkpoint)
        launch = checkpoint.launch_of(self.task).again(None, self.device, self.seed).with_tokens(tokens)
        return launch, lambda env: load_policy(checkpoint, env)

    def evaluate(self, tokens: list[str]) -> "Evaluation":
        require_writable(self.json)
        launch, make_policy = self._load(tokens)
        from isogym.agents.axes import describe_axes, follow_axes
        from isogym.agents.evaluation import SCORED_ENVS, evaluate

        count = SCORED_ENVS if self.num_envs is None else self.num_envs
        with dataclasses.replace(launch, num_envs=count).make_env(play=True) as env:
            policy = make_policy(env)
            result, physics = evaluate(env, policy), env.cfg.sim.physics.name
            axes = follow_axes(env, policy) if self.checkpoint else []
        print(
            f"{launch.task} on {physics}, {result.episodes} episodes: mean return {result.mean_return:.3f}, "
            f"length {result.mean_episode_length:.1f}, success rate {result.success_rate:.3f}"
        )
        for title, values in (("Rewards a second:", result.reward_rates), ("Metrics:", result.metrics)):
            if values:
                print(title, ", ".join(f"{name} {value:.3f}" for name, value in values.items()))
        if axes:
            print(describe_axes(axes))
        extra = {"axes": [dataclasses.asdict(each) for each in axes]} if axes else {}
        write_json(self.json, {"task": launch.task, "physics": physics} | dataclasses.asdict(result) | extra)
        return result

    def show(self, tokens: list[str]) -> None:
        """Recordings end by themselves. Any other visualizer runs until it is interrupted."""
        launch, make_policy = self._load(tokens)
        from isogym.agents.filming import acting, film
        from isogym.rendering import Recorder

        launch = with_few_envs(launch, self.num_envs)
        if self.video:
            with launch.make_env(play=True, render_mode="rgb_array") as env:
                film(env, make_policy(env), self.video, self.video_length)
            print(f"Wrote {self.video}")
        if self.viz:
            shown = launch.env_cfg(play=True).viewer.env_index
            cfgs = self.visualizer_cfgs(env_index=shown, real_time=True, max_frames=self.video_length)
            with launch.make_env(play=True, visualizers=cfgs) as env:
                visualizers = env.sim.render_context.visualizers
                paths = [each.path for each in visualizers if isinstance(each, Recorder)]
                steps = self.video_length + 1 if len(paths) == len(visualizers) else None
                for _ in itertools.islice(acting(env, make_policy(env)), steps):
                    pass
            print("Wrote", ", ".join(map(str, paths)))
