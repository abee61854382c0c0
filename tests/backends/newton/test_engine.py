"""What the Newton backend must do beyond the contract."""

import gymnasium as gym
import pytest
import torch

import isogym
from isogym.backends.fused import FusedCfg
from isogym.backends.newton import MJWarpSolverCfg, NewtonBackendCfg, NewtonBuilderCfg, NewtonCfg
from isogym.errors import CapacityError, ConfigError, UnsupportedError
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sim import PhysicsEvent, SimulationCfg, SimulationContext
from isogym.tasks.robots import CARTPOLE_CFG

pytest.importorskip("newton")


def make(task, device, physics="newton_mjwarp"):
    return gym.make(task, physics=physics, num_envs=8, device=device, seed=0)


def test_a_hard_reset_keeps_the_builder_and_replaces_the_model(device):
    with make("Cartpole-Direct-v0", device) as env:
        sim, manager = env.sim, env.sim.physics_manager
        builder, backend, view = (
            sim.get_or_create_backend(NewtonBuilderCfg()),
            manager.backend,
            env.scene.robot.root_view,
        )
        assert backend is sim.get_or_create_backend(NewtonBackendCfg()) and backend.model.world_count == 8
        assert manager.get_physics_sim_view().mjw_data.njmax == 5  # the task's preset
        sim.reset(soft=True)
        assert env.scene.robot.root_view is view
        sim.reset()
        assert sim.get_or_create_backend(NewtonBuilderCfg()) is builder and builder.world_count == 8
        assert backend.model is None and manager.backend is not backend and env.scene.robot.root_view is not view
        env.reset()
        observations = env.step(torch.ones(8, 1))[0]["policy"]
        assert env.scene.robot.root_view.get_dof_positions(manager.backend.state).numpy()[:, 0] == pytest.approx(
            observations[:, :2].cpu().numpy()
        )


def test_the_builder_for_the_simulations_physics_holds_the_scene_and_its_edits_reach_the_model():
    with SimulationContext(SimulationCfg(device="cpu", physics=NewtonCfg())) as sim:
        InteractiveScene(InteractiveSceneCfg(8, entities={"robot": CARTPOLE_CFG}))

        def rename(_):
            builder = sim.get_or_create_backend(NewtonBuilderCfg(physics_cfg=sim.cfg.physics))
            builder.joint_label[-1] = "renamed"

        sim.physics_manager.register_callback(rename, PhysicsEvent.MODEL_INIT)
        sim.reset()
        assert sim.physics_manager.backend.model.joint_label[-1] == "renamed"
        sim.cfg.physics.num_substeps = 1  # the resource froze a copy
        for other in (NewtonCfg(num_substeps=2), FusedCfg()):
            builder = sim.get_or_create_backend(NewtonBuilderCfg(physics_cfg=other))
            assert not builder.world_count and builder.has_custom_attribute("mujoco:solref") == (other != FusedCfg())
        with pytest.raises(ConfigError, match="physics_cfg must be a PhysicsCfg"):
            sim.get_or_create_backend(NewtonBuilderCfg(physics_cfg="newton_mjwarp"))


@pytest.mark.parametrize(("setting", "room"), [("njmax", 6), ("nconmax", 1)])
def test_an_overflow_names_its_setting_and_prints_nothing(setting, room, device, capfd):
    with make("Ant-Direct-v0", device, NewtonCfg(MJWarpSolverCfg(**{setting: room}))) as env:
        env.reset()
        capfd.readouterr()
        with pytest.raises(CapacityError, match=f"sim.physics.solver_cfg.{setting} above {room}"):
            for _ in range(60):
                env.step(torch.zeros(8, 8))[1].tolist()
    assert not capfd.readouterr().out


def test_restitution_set_later_is_refused_too(device):
    with make("Ant-Direct-v0", device) as env:
        env.reset()
        env.scene.robot.set_restitutions_index(restitutions=0.5)
        with pytest.raises(
            UnsupportedError,
            match="restitution, which 'newton_mjwarp' lacks and these have: fused, newton_steel, ovphysx",
        ):
            for _ in range(2):
                env.step(torch.zeros(8, 8))[1].tolist()


def test_the_captured_step_runs_no_python_and_equals_the_eager_one(device, monkeypatch):
    with (
        make("Ant-Direct-v0", device) as captured,
        make("Ant-Direct-v0", device, NewtonCfg(use_cuda_graph=False)) as eager,
    ):
        captured.reset(), eager.reset()
        for step in range(12):
            if step == 2:
                monkeypatch.delattr(captured.sim.physics_manager.solver, "native")
            actions = torch.full((8, 8), step % 3 - 1.0)
            torch.testing.assert_close(captured.step(actions)[0], eager.step(actions)[0], rtol=1e-3, atol=1e-3)


@pytest.mark.cuda
def test_a_step_records_into_an_outer_graph():
    with make("Cartpole-Direct-v0", "cuda") as recorded, make("Cartpole-Direct-v0", "cuda") as eager:
        actions = torch.ones_like(eager.actions)
        for env in (recorded, eager):
            env.reset()
            env.step(actions), env.step(actions)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            recorded.step(actions)
            observations = recorded.step(actions)[0]
        for _ in range(5):
            graph.replay()
            eager.step(actions)
            torch.testing.assert_close(observations, eager.step(actions)[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("physics", "message"),
    [(NewtonCfg(MJWarpSolverCfg(nconmax=1)), "nconmax above 1"), (NewtonCfg(max_triangle_pairs=4), "pairs above 4")],
)
def test_an_overflow_on_a_terrain_names_its_setting_too(physics, message, device):
    cfg = isogym.load_task_cfg("Velocity-Rough-Go1-v0")
    cfg.scene.entities["terrain"].terrain_generator.num_rows = 1
    with gym.make("Velocity-Rough-Go1-v0", cfg=cfg, physics=physics, num_envs=8, device=device) as env:
        env.reset()
        with pytest.raises(CapacityError, match=message):
            for _ in range(60):
                env.step(torch.zeros(8, 12))[1].tolist()
