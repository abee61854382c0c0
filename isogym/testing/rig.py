"""One robot in a simulation of its own."""

import contextlib
from collections.abc import Iterator
from typing import Any, ClassVar

import gymnasium as gym
import pytest

from isogym.assets import ArticulationCfg
from isogym.errors import UnavailableError, UnsupportedError
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sensors import ContactSensorCfg, JointWrenchSensorCfg
from isogym.sim import PhysicsCfg, SimulationCfg, SimulationContext
from isogym.usd import Compliance, GroundPlaneCfg

GRAVITY = 9.81
NUM_ENVS = 8
"""The same in every test, because some engines compile for each count."""


class Rig:
    """A built scene whose articulation is called "robot"."""

    def __init__(self, scene: InteractiveScene) -> None:
        self.scene, self.sim, self.dt = scene, scene.sim, scene.sim.cfg.dt
        self.robot = scene["robot"]
        self.data = self.robot.data

    def step(self, count: int = 1) -> None:
        """Take physics steps, and update the sensors after each."""
        for _ in range(count):
            self.scene.write_data_to_sim()
            self.sim.step()
            self.scene.update(self.dt)

    def run(self, seconds: float) -> None:
        """Step for this much simulated time."""
        self.step(round(seconds / self.dt))


class Contract:
    """The base of each group of tests. It builds their scenes on the backend that a subclass names."""

    physics: ClassVar[PhysicsCfg]
    """The backend under test."""
    device: ClassVar[str] = "cpu"
    """Where it runs: "cpu" or "cuda"."""

    def setup_method(self) -> None:
        if obstacle := self.physics.licence_obstacle():
            pytest.skip(obstacle)

    @contextlib.contextmanager
    def rig(
        self,
        robot: ArticulationCfg,
        dt: float = 1 / 240,
        ground: bool = False,
        wrenches: bool = False,
        compliance: Compliance | None = None,
        filters: Any = (),
        floor: Any = None,
        **others: Any,
    ) -> Iterator[Rig]:
        """Build `NUM_ENVS` envs of `robot` and the `others`, which are further entities by name.

        With `ground`, there is a plane, or `floor` in its place, and the sensor "contact" reads every body. With
        `wrenches`, the sensor of that name reads every joint. `filters` are the scene's `collision_filters`.
        """
        path = "{ENV_REGEX_NS}/robot"
        entities = {
            "robot": robot,
            "ground": (floor or GroundPlaneCfg()) if ground else None,
            "contact": ContactSensorCfg(prim_path=path, history_length=2, track_air_time=True) if ground else None,
            "wrenches": JointWrenchSensorCfg(prim_path=path) if wrenches else None,
        }
        cfg = SimulationCfg(dt, self.device, physics=self.physics, contact_compliance=compliance or Compliance())
        with skipping_unsupported(), SimulationContext(cfg) as sim:
            scene = InteractiveScene(
                InteractiveSceneCfg(num_envs=NUM_ENVS, entities=entities | others, collision_filters=list(filters))
            )
            sim.reset()
            yield Rig(scene)

    @contextlib.contextmanager
    def env(self, task: str, **options: Any) -> Iterator[Any]:
        """Make a registered task on the backend, with a seed of 0."""
        options.update(physics=self.physics, device=self.device, num_envs=options.get("num_envs", NUM_ENVS), seed=0)
        with skipping_unsupported(), gym.make(task, **options) as env:
            yield env


@contextlib.contextmanager
def skipping_unsupported() -> Iterator[None]:
    """Skip the test if the backend cannot run on this machine, or the scene needs a feature that it does not declare.

    Any other refusal fails the test: the backend has declared all that the scene needs.
    """
    try:
        yield
    except UnavailableError as error:
        pytest.skip(str(error))
    except UnsupportedError as error:
        if not error.features:
            raise
        pytest.skip(str(error))
