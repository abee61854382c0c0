import pytest
import warp as wp

import isogym  # noqa: F401
from isogym import assets
from isogym.errors import ConfigError, LifecycleError
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sim import PhysicsEvent, SimulationCfg, SimulationContext
from isogym.tasks.robots import ANT_CFG


@pytest.fixture
def scene():
    with SimulationContext(SimulationCfg(device="cpu")):
        yield InteractiveScene(InteractiveSceneCfg(num_envs=2, entities={"robot": ANT_CFG}))


def test_events_come_in_order_and_handles_deregister(scene):
    sim, seen = scene.sim, []
    register = sim.physics_manager.register_callback
    for event in PhysicsEvent:
        register(lambda _, name=event.name: seen.append(name), event)
    early = register(lambda dt: (seen.append(dt), early.deregister()), PhysicsEvent.PRE_PHYSICS_STEP, order=-1)
    sim.reset()
    sim.step(), sim.step()
    sim.close()
    steps = ["PRE_PHYSICS_STEP", "POST_PHYSICS_STEP"] * 2
    assert seen == ["MODEL_INIT", "PHYSICS_READY", sim.cfg.dt, *steps, "STOP"]


def test_a_paused_simulation_stands_still(scene):
    scene.sim.reset()
    speed = scene["robot"].data.root_lin_vel_w.torch[0, 2]
    scene.sim.pause()
    scene.sim.step()
    assert speed == 0 and not scene.sim.is_playing()
    scene.sim.play()
    scene.sim.step()
    assert speed == pytest.approx(-9.81 / 60)


def test_the_factory_gives_the_backends_class(scene):
    assert type(scene["robot"]).__module__ == "isogym.backends.fused.assets.articulation"
    assert isinstance(scene["robot"], assets.BaseArticulation)


def test_calls_at_the_wrong_time_are_named(scene):
    with pytest.raises(LifecycleError, match="before the first sim.reset"):
        _ = scene["robot"].data
    with pytest.raises(KeyError, match="Did you mean 'robot'"):
        scene["robt"]
    scene.sim.reset()
    with pytest.raises(LifecycleError):
        assets.Articulation(ANT_CFG.replace(prim_path="{ENV_REGEX_NS}/late"))
    with pytest.raises(ConfigError, match="dt must be a positive"):
        SimulationContext(SimulationCfg(dt=0))


def test_a_proxy_array_is_one_piece_of_memory(scene):
    scene.sim.reset()
    position = scene["robot"].data.joint_pos
    assert position.torch is position.torch and position.torch.data_ptr() == position.warp.ptr
    with pytest.warns(DeprecationWarning, match=r"proxy\.torch"):
        wp.to_torch(position)[0, 0] = 0.25
    assert position.warp.numpy()[0, 0] == 0.25
