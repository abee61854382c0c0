import sys
from typing import Any

import gymnasium as gym
import pytest

import isogym
from isogym.backends.fused import FusedCfg
from isogym.backends.physx import OvPhysxCfg, PhysxAutoCfg, PhysxCfg
from isogym.configs import configclass
from isogym.errors import UnavailableError
from isogym.sim import Launcher, SimulationCfg, SimulationContext, launch_simulation
from isogym.tasks.cartpole.cfg import CartpoleEnvCfg
from isogym.tasks.launch import Launch

events = []


class Viewer(Launcher):
    def __init__(self, cfg):
        events.append(f"start {type(self).__name__}")

    def close(self):
        events.append(f"close {type(self).__name__}")


class Kit(Viewer):
    is_kit = True


@configclass
class NeedsCfg:
    launcher_type: Any = None


@configclass
class KitPhysicsCfg(FusedCfg):
    name = "isaacsim_physx"
    launcher_type = Kit


@configclass
class EnvCfg(CartpoleEnvCfg):
    needs: list[NeedsCfg] = []


@pytest.fixture
def kit_package(tmp_path, monkeypatch):
    """What pip leaves when it installs a package that registers `isaacsim_physx`."""
    (tmp_path / "kit_physics-1.dist-info").mkdir()
    (tmp_path / "kit_physics-1.dist-info/METADATA").write_text("Name: kit-physics\nVersion: 1\n")
    entry = f"[isogym.physics]\nisaacsim_physx = {__name__}:KitPhysicsCfg\n"
    (tmp_path / "kit_physics-1.dist-info/entry_points.txt").write_text(entry)
    monkeypatch.syspath_prepend(tmp_path)
    events.clear()


@pytest.mark.parametrize("choice", [PhysxCfg(solver_type="PGS"), PhysxAutoCfg(ovphysx=OvPhysxCfg(solver_type="PGS"))])
def test_physx_resolves_to_ovphysx_with_its_settings(choice):
    with launch_simulation(SimulationCfg(physics=choice)) as cfg:
        assert cfg.physics == OvPhysxCfg(solver_type="PGS")


def test_physics_physx_takes_the_tasks_ovphysx_preset():
    launch = Launch("Humanoid-Direct-v0", "physx")
    assert launch.env_cfg().sim.physics == isogym.load_task_cfg(launch.task).sim.physics.ovphysx


def test_isaacsim_physx_says_that_it_is_not_built():
    with pytest.raises(UnavailableError, match="not built yet.*physics=ovphysx"):
        gym.make("Cartpole-Direct-v0", physics="isaacsim_physx")


@pytest.mark.parametrize("physics", ["physx", PhysxCfg(), "isaacsim_physx"])
def test_a_package_supplies_isaacsim_physx_and_each_launcher_starts_once_kit_first(physics, kit_package):
    cfg = EnvCfg(needs=[NeedsCfg(Viewer), NeedsCfg(f"{__name__}:Viewer"), NeedsCfg(Kit)])
    with gym.make("Cartpole-Direct-v0", cfg=cfg, physics=physics, num_envs=2, device="cpu") as env:
        assert type(env.sim.cfg.physics) is KitPhysicsCfg
        with SimulationContext(SimulationCfg(device="cpu", physics=KitPhysicsCfg())):
            pass
        assert events == ["start Kit", "start Viewer"]
    assert events[2:] == ["close Viewer", "close Kit"]


def test_a_candidate_that_is_not_chosen_starts_nothing(kit_package):
    with launch_simulation(SimulationCfg(physics=PhysxAutoCfg(isaacsim_physx=KitPhysicsCfg()))) as cfg:
        assert cfg.physics.name == "ovphysx" and not events


def test_a_missing_engine_gives_the_command_and_stops_its_launchers(kit_package):
    @configclass
    class AbsentCfg(KitPhysicsCfg):
        requirements = {"no_such_engine": "some-engine[all]>=2"}

    with pytest.raises(UnavailableError) as error:
        SimulationContext(SimulationCfg(physics=AbsentCfg()))
    assert str(error.value).endswith(f"{sys.executable} -m pip install 'some-engine[all]>=2'")
    assert events == ["start Kit", "close Kit"]
