"""What the visualizers share."""

import abc
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from isogym.errors import ConfigError, unknown_name
from isogym.model import HeightField
from isogym.rendering.cfg import VisualizerCfg
from isogym.sim import SimulationContext
from isogym.usd.terrain import terrain_mesh

_TILE_CELLS = 64
METRES_A_NEWTON = 0.004
"""The length of a force's arrow."""


class Subject:
    """What a task shows and offers besides its poses. A scene without a task has none of it."""

    def reward_terms(self, env: int) -> dict[str, float]:
        """Of the last step, for a second."""
        return {}

    def contact_forces(self, env: int) -> dict[int, np.ndarray]:
        """By row of the env's scene data."""
        return {}

    def velocity_command(self, env: int) -> Sequence[float] | None:
        return None

    def hold_velocity_command(self, env: int, command: Sequence[float] | None) -> None:
        """None hands it back to the task."""

    def end_episode(self, env: int) -> None:
        """In the next step."""


class BaseVisualizer(abc.ABC):
    """It shows one env, in that env's frame."""

    def __init__(self, cfg: VisualizerCfg) -> None:
        self.cfg, self.sim = cfg, SimulationContext.current()
        if cfg.env_index >= self.sim.num_envs:
            raise ConfigError(f"The visualizer's env_index is {cfg.env_index}, and there are {self.sim.num_envs} envs.")
        self.visuals, self.ground = self.sim.render_context.visuals, self.sim.model.ground
        self.body_names = [body.name for robot in self.sim.model.articulations.values() for body in robot.bodies]
        self._tiles: set[tuple[int, int]] = set()

    def poses(self, env: int) -> np.ndarray:
        return self.sim.get_scene_data_provider().poses_in(env)

    def deformed(self, env: int) -> dict[int, np.ndarray]:
        """The points of each visual that deforms, as of the last `poses`."""
        soft = {index: each.nodes for index, each in enumerate(self.visuals) if each.nodes}
        points = self.sim.get_scene_data_provider().points_in(env) if soft else np.zeros(0)
        return {index: points[nodes] for index, nodes in soft.items()}

    def colors(self, env: int) -> np.ndarray:
        """As bytes, the ground's last."""
        return (255 * self.sim.render_context.colors.values.torch[env].clamp(0, 1)).round().byte().cpu().numpy()

    def new_terrain_tiles(self, poses: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """The name, points and triangles of each that the robot has come near. A whole terrain is too large to send."""
        if not (self.ground and (field := self.ground.terrain) and len(poses) and np.isfinite(poses[0]).all()):
            return
        x, y = ((poses[0, :2] - field.origin) // (field.cell_size * _TILE_CELLS)).astype(int).tolist()
        for tile in sorted(set(itertools.product(range(x - 1, x + 2), range(y - 1, y + 2))) - self._tiles):
            self._tiles.add(tile)
            # One cell more carries the faces between tiles. Beyond the field, its outermost cells go on.
            cells = [np.arange(each * _TILE_CELLS, (each + 1) * _TILE_CELLS + 1) for each in tile]
            corners = field.corners.take(cells[0], 0, mode="clip").take(cells[1], 1, mode="clip")
            origin = np.add(field.origin, np.multiply(tile, _TILE_CELLS * field.cell_size))
            yield f"tile_{len(self._tiles)}", *terrain_mesh(HeightField(corners, tuple(origin), field.cell_size), 0.0)

    @abc.abstractmethod
    def update(self, dt: float, subject: Subject) -> None:
        """`dt` seconds have been simulated since the last call."""

    @abc.abstractmethod
    def close(self) -> None: ...


def force_arrows(poses: np.ndarray, forces: dict[int, np.ndarray]) -> np.ndarray:
    """`[K, 2, 3]`: the start and end of each."""
    ends = [(poses[body, :3], poses[body, :3] + METRES_A_NEWTON * force) for body, force in forces.items()]
    return np.reshape(ends, (-1, 2, 3))


class Recorder(BaseVisualizer):
    """A visualizer that writes each frame to a file."""

    suffixes: tuple[str, ...]

    def __init__(self, cfg: VisualizerCfg) -> None:
        super().__init__(cfg)
        self.path, self.frames, self.seconds = Path(cfg.path or f"isogym{self.suffixes[0]}"), 0, 0.0
        if self.path.suffix not in self.suffixes:
            raise unknown_name(f"format for {cfg.visualizer_type},", self.path.suffix, self.suffixes)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.open("ab").close()
        except OSError as error:
            raise ConfigError(f"Cannot write a file at {self.path}: {error.strerror}.") from None

    def update(self, dt: float, subject: Subject) -> None:
        if self.frames < self.cfg.max_frames:
            self.seconds += dt
            self.record(self.poses(self.cfg.env_index), dt, subject)
            self.frames += 1

    @abc.abstractmethod
    def record(self, poses: np.ndarray, dt: float, subject: Subject) -> None: ...
