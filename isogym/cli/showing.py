"""The flags with which `play` and `train` show a policy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isogym.cli.common import require_writable
from isogym.configs.checks import require_count
from isogym.errors import ConfigError, unknown_name
from isogym.tasks.launch import Launch

_SHOWN_ENVS = 16


@dataclass(kw_only=True)
class Showing:
    viz: tuple[str, ...] = ()
    """viser (a live view in a browser), rerun (a recording), usd (an animated stage), or an installed package's."""
    viz_path: Path | None = None
    """The recording's file. By default, isogym.rrd or isogym.usdc."""
    viz_port: int = 8080
    """The browser view's. If it is taken, the next free one serves."""
    viz_host: str = "127.0.0.1"
    """The address on which the browser view listens. Whoever reaches it can control the run."""
    video_length: int = 250
    """Env steps in a video. `play` makes recordings as long."""

    def check_showing(self, video: Path | None = None) -> None:
        require_count(video_length=self.video_length)
        if video is not None and video.suffix.lower() not in (".mp4", ".gif"):
            raise unknown_name("video format", video.suffix, (".mp4", ".gif"))
        if self.viz_path and len(set(self.viz) - {"viser"}) != 1:
            raise ConfigError("--viz_path goes with one recording: --viz rerun, or --viz usd.")
        require_writable(video)
        if self.viz:
            from isogym.rendering.visualizers import visualizer_class

            for name in self.viz:  # before an env is built
                visualizer_class(name)

    def visualizer_cfgs(self, **settings: Any) -> list[Any]:
        from isogym.rendering import VisualizerCfg

        settings |= {"path": self.viz_path, "port": self.viz_port, "host": self.viz_host}
        return [VisualizerCfg(kind, **settings) for kind in self.viz]


def with_few_envs(launch: Launch, num_envs: int | None = None) -> Launch:
    """Enough for the one that is shown."""
    return launch.changed(num_envs=num_envs or max(_SHOWN_ENVS, launch.env_cfg(play=True).viewer.env_index + 1))
