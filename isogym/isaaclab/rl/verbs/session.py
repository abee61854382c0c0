"""What each command begins with: its flags, the task's cfgs, and the env."""

import argparse
import contextlib
import itertools
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from isogym.errors import ConfigError
from isogym.isaaclab import notices, versions
from isogym.isaaclab.app import add_launcher_args, fuse_kit_args, launch_simulation, launcher
from isogym.isaaclab.envs import DirectMARLEnv, multi_agent_to_single_agent
from isogym.isaaclab.rl.verbs.tasks import add_package_flags, find_task, load_cfgs
from isogym.rendering.video import write_video


def count(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, got {value}")
    return value


def task_parser(verb: Callable[..., Any]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"isogym isaaclab {verb.__name__}",
        description=verb.__doc__,
        epilog="Also takes physics=NAME, presets=NAME, env.PATH=VALUE and agent.PATH=VALUE.",
        allow_abbrev=False,
    )
    parser.add_argument("--task", required=True, help="An id from list_envs, or package:id.")
    add_package_flags(parser)
    parser.add_argument("--num_envs", type=count)
    parser.add_argument("--seed", type=int, help="-1 draws one.")
    parser.add_argument("--video", action="store_true", help="Film one env, into the run's videos folder.")
    parser.add_argument("--video_length", type=count, default=200, help="In env steps.")
    parser.add_argument("--video_interval", type=count, default=2000, help="Env steps from one video to the next.")
    parser.add_argument("--disable_fabric", action="store_true", help="For Kit, so it has no effect.")
    parser.add_argument("--frontend", choices=("torch", "warp"), help="No effect: each step is compiled anyway.")
    add_launcher_args(parser)
    if not versions.is_2x():
        parser.add_argument("--headless", action="store_true", help="No window ever opens, with or without this.")
    parser.set_defaults(device=None)
    return parser


class Session:
    """One command's flags and cfgs."""

    env_cfg: Any
    agent_cfg: Any

    def __init__(self, parser: argparse.ArgumentParser, argv: list[str]) -> None:
        self.flags, self.overrides = parser.parse_known_args(fuse_kit_args(argv))
        if unknown := [each for each in self.overrides if "=" not in each or each.startswith("-")]:
            parser.error(f"unrecognized arguments: {' '.join(unknown)}")
        if self.flags.seed == -1:
            self.flags.seed = random.randrange(10000)
        for name in ("disable_fabric", "frontend"):
            if getattr(self.flags, name):
                notices.accept(f"--{name}")
        self.spec = find_task(self.flags)

    def load(self, agent: str | None = None, play: bool = False) -> None:
        self.env_cfg, self.agent_cfg = load_cfgs(self.spec, agent, self.overrides, play)
        cfg, flags = self.env_cfg, self.flags
        cfg.scene.num_envs = flags.num_envs or cfg.scene.num_envs
        cfg.sim.device = flags.device or cfg.sim.device
        cfg.seed = cfg.seed if flags.seed is None else flags.seed

    @contextlib.contextmanager
    def env(self, videos: Path, one_agent: bool = True) -> Iterator[Any]:
        """With `one_agent`, several agents act as one."""
        flags = self.flags
        with launch_simulation(self.env_cfg, flags):
            if getattr(flags, "deterministic", False):
                from isogym.isaaclab.utils.seed import configure_seed

                configure_seed(self.env_cfg.seed, torch_deterministic=True)
            options: dict[str, Any] = {"render_mode": "rgb_array"} if flags.video else {}
            env = gym.make(self.spec.id, cfg=self.env_cfg, **options)
            with contextlib.closing(env):
                if one_agent and isinstance(env.unwrapped, DirectMARLEnv):
                    env = multi_agent_to_single_agent(env)
                if not flags.video:
                    yield env
                    return
                with contextlib.closing(_Filmed(env, videos, flags.video_length, flags.video_interval)) as filmed:
                    yield filmed

    def steps(self) -> Iterator[int]:
        """For ever, unless `--max_steps` or the length of a video ends it."""
        limit = min(launcher.frame_limit, self.flags.max_steps or np.inf)
        limit = min(limit, self.flags.video_length if self.flags.video else np.inf)
        if limit == np.inf:
            print("Running. Ctrl-C stops it.")
        return itertools.takewhile(lambda step: step < limit, itertools.count())


class _Filmed(gym.Wrapper):
    def __init__(self, env: Any, folder: Path, length: int, interval: int) -> None:
        if length > interval:
            raise ConfigError("--video_length must not exceed --video_interval.")
        super().__init__(env)
        self._folder, self._length, self._interval = folder, length, interval
        self._steps, self._frames = 0, list[Any]()

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        if self._steps % self._interval < self._length:
            self._frames.append(np.array(self.env.render()))
        self._steps += 1
        if len(self._frames) == self._length:
            self.close()
        return result

    def close(self) -> None:
        """Writes the frames so far. The env is closed by its maker."""
        if self._frames:
            self._folder.mkdir(parents=True, exist_ok=True)
            path = self._folder / f"step_{self._steps - len(self._frames)}.mp4"
            write_video(path, self._frames, self.get_wrapper_attr("step_dt"))
            print(f"Wrote {path}")
            self._frames = []
