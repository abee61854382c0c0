"""What the visualizers share."""

import abc
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from isogym.errors import ConfigError, unknown_name
from isogym.model import HeightField
from isogym.rendering.cfg import VisualizerCfg
from isogym.rendering.markers import Marks
from isogym.sim import SimulationContext
from isogym.usd.terrain import terrain_mesh
from isogym.usd.visuals import STILL, Visual

_TILE_CELLS = 64
_FLOOR = 200.0
"""Half the side of the square that stands for a textured plane, m."""
METRES_A_NEWTON = 0.004
"""The length of a force's arrow."""


class Subject:
    """What a task shows and offers besides its poses. A scene without a task has none of it."""

    def seconds(self) -> float | None:
        """The time that has been simulated, steps inside a trainer's graph included."""
        return None

    def reward_terms(self, env: int) -> dict[str, float]:
        """Each term's weighted reward in the last step, divided by the step's seconds."""
        return {}

    def reward_weights(self) -> dict[str, float]:
        """The weights that `set_reward_weight` can change, by name."""
        return {}

    def set_reward_weight(self, name: str, weight: float) -> None:
        """Change a term's weight in every env, from the next step on."""

    def contact_forces(self, env: int) -> dict[int, np.ndarray]:
        """The forces that sensors read, `[3]` in newtons and world axes, by row of the env's poses."""
        return {}

    def velocity_command(self, env: int) -> Sequence[float] | None:
        """The forward and leftward speed, m/s, and the yaw rate, rad/s, that an env is asked for."""
        return None

    def velocity_ranges(self) -> Sequence[tuple[float, float]]:
        """The bounds within which the task draws each of those three."""
        return ()

    def hold_velocity_command(self, env: int, command: Sequence[float] | None) -> None:
        """Replace an env's command. None hands it back to the task."""

    def clips(self) -> Sequence[tuple[str, float]]:
        """The name and the length in seconds of each motion clip that the task tracks."""
        return ()

    def clip_moment(self, env: int) -> tuple[int, float] | None:
        """The index of an env's clip, and the seconds into it."""
        return None

    def seek(self, env: int, clip: int, seconds: float) -> None:
        """Move an env to a moment of a clip, with its robot in the clip's pose."""

    def end_episode(self, env: int) -> None:
        """Have the next step end an env's episode."""


class BaseVisualizer(abc.ABC):
    """Shows one env, in that env's frame. A subclass implements `update` and `close`.

    It is made once the simulation is built. `visuals` lists the shapes, and `body_names` the rows of `poses`.
    """

    wants_every_step = False
    """While this is set, a trainer takes its steps one by one, and not in one graph. Otherwise `update` may come only
    once for each rollout. Change it only in `update`."""
    may_hold_back = True
    """Whether `update` may pause or slow the simulation. A trainer clears it when it is asked to save and stop."""

    def __init__(self, cfg: VisualizerCfg) -> None:
        self.cfg, self.sim = cfg, SimulationContext.current()
        if cfg.env_index >= self.sim.num_envs:
            raise ConfigError(f"The visualizer's env_index is {cfg.env_index}, and there are {self.sim.num_envs} envs.")
        self.visuals, self.ground = self.sim.render_context.visuals, self.sim.model.ground
        self.body_names = [body.name for robot in self.sim.model.articulations.values() for body in robot.bodies]
        self._tiles: set[tuple[int, int]] = set()
        self.sim.render_context.markers.is_watched = True

    def marks(self, env: int) -> Marks:
        """The present shapes of the markers that are on."""
        return self.sim.render_context.markers.collect(env)

    def poses(self, env: int) -> np.ndarray:
        """`[bodies, 7]`: each link's present position and xyzw quaternion."""
        return self.sim.get_scene_data_provider().poses_in(env)

    def deformed(self, env: int) -> dict[int, np.ndarray]:
        """The points of each visual that deforms, as of the last `poses`."""
        soft = {index: each.nodes for index, each in enumerate(self.visuals) if each.nodes}
        points = self.sim.get_scene_data_provider().points_in(env) if soft else np.zeros(0)
        return {index: points[nodes] for index, nodes in soft.items()}

    def colors(self, env: int) -> np.ndarray:
        """`[visuals + 1, 3]` RGB bytes, the ground's last."""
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

    def new_terrain_visuals(self, poses: np.ndarray) -> Iterator[tuple[str, Visual]]:
        """The same tiles, with the ground's texture."""
        return ((name, self._ground_visual(*mesh)) for name, *mesh in self.new_terrain_tiles(poses))

    def textured_floor(self) -> Visual | None:
        """A large square for the ground, if that is a plane with a texture."""
        look = self.sim.render_context.ground_look
        if not (self.ground and not self.ground.terrain and look and look.texture):
            return None
        corners = [(x, y, self.ground.height) for x in (-_FLOOR, _FLOOR) for y in (-_FLOOR, _FLOOR)]
        return self._ground_visual(np.array(corners), np.array([(0, 2, 3), (0, 3, 1)]))

    def _ground_visual(self, points: np.ndarray, triangles: np.ndarray) -> Visual:
        visual = Visual("ground", "mesh", STILL, np.eye(4), (), (1.0, 1.0, 1.0), points, triangles)
        if look := self.sim.render_context.ground_look:
            visual.texture, visual.projection = look.texture, look.projection
        return visual

    @abc.abstractmethod
    def update(self, dt: float, subject: Subject) -> None:
        """Show the present state. It is called on the simulation's thread, after a step of `dt` seconds."""

    @abc.abstractmethod
    def close(self) -> None:
        """Finish its file, or stop its server. The simulation calls this as it closes."""


def force_arrows(poses: np.ndarray, forces: dict[int, np.ndarray]) -> np.ndarray:
    """`[K, 2, 3]`: the start and end of each."""
    ends = [(poses[body, :3], poses[body, :3] + METRES_A_NEWTON * force) for body, force in forces.items()]
    return np.reshape(ends, (-1, 2, 3))


class Recorder(BaseVisualizer):
    """A visualizer that writes each frame to a file."""

    suffixes: tuple[str, ...]
    """Those that its file may have. The first is the default."""
    wants_every_step = True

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
        self.wants_every_step = self.frames < self.cfg.max_frames

    @abc.abstractmethod
    def record(self, poses: np.ndarray, dt: float, subject: Subject) -> None:
        """Write one frame. `poses` are those of the cfg's env."""
