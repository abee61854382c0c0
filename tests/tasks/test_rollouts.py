"""Long and repeated rollouts of the shipped tasks."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
import warp as wp
from scipy.spatial.transform import Rotation

import isogym
from isogym.backends.fused.launch import choose_target
from isogym.sim import PhysicsEvent
from isogym.sim.dispatch.fusion import fuse

TASKS = ["Cartpole-Direct-v0", "Ant-Direct-v0", "Humanoid-Direct-v0"]
ROUGH, CAMERA = "Velocity-Rough-Go1-v0", "Cartpole-Camera-Direct-v0"


def rollout(task, device, steps=60, num_envs=96, seed=0, prepare=lambda env: None, **sim):
    cfg = isogym.load_task_cfg(task)
    cfg.episode_length_s, cfg.sim = 0.4, cfg.sim.replace(**sim)
    with gym.make(task, cfg=cfg, num_envs=num_envs, device=device, seed=seed) as env:
        prepare(env)
        rows = [env.reset()[0]["policy"].clone()]
        for step in range(steps):
            actions = np.random.default_rng(step).uniform(-1, 1, env.actions.shape)
            observations, reward, _, _, info = env.step(actions)
            rows += [observations["policy"].clone(), info["final_obs"]["policy"].clone(), reward[:, None].clone()]
    return torch.cat(rows, dim=1)


def launch_each_piece(env):
    env.sim.physics_manager.register_callback(lambda dt: None, PhysicsEvent.POST_PHYSICS_STEP)


@pytest.mark.parametrize("task", TASKS)
def test_a_seed_gives_the_same_bits_however_the_step_runs(task, device):
    expected = rollout(task, device)
    assert torch.equal(rollout(task, device), expected)
    assert torch.equal(rollout(task, device, capture=False), expected)
    assert torch.equal(rollout(task, device, num_threads=3), expected)
    assert torch.equal(rollout(task, device, prepare=launch_each_piece), expected)
    assert not torch.equal(rollout(task, device, seed=1), expected)


@pytest.mark.parametrize("num_envs", [1, 33])
def test_an_envs_episodes_do_not_depend_on_the_batch(num_envs, device):
    few, many = (rollout("Ant-Direct-v0", device, num_envs=count) for count in (num_envs, 96))
    assert torch.equal(few, many[:num_envs])


def test_another_process_repeats_the_terrain_the_randomisation_and_the_steps(tmp_path):
    script = f"from {__name__} import *; torch.save(rollout(ROUGH, 'cpu', 200, 20), sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, tmp_path / "rollout.pt"], check=True)
    assert torch.equal(theirs := torch.load(tmp_path / "rollout.pt"), rollout(ROUGH, "cpu", 200, 20))
    assert not torch.equal(theirs, rollout(ROUGH, "cpu", 200, 20, seed=1))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_an_env_on_the_second_gpu_leaves_the_first_alone():
    script = f"from {__name__} import *; rollout(ROUGH, 'cuda:1'); assert not torch._C._cuda_hasPrimaryContext(0)"
    subprocess.run([sys.executable, "-c", script], check=True)


def lowest_points(robot):
    poses, lowest = robot.data.body_link_pose_w.numpy(), []
    for shape in robot.model.shapes:
        rotation, height = Rotation.from_quat(poses[:, shape.body, 3:]), poses[:, shape.body, 2]
        radius, half_length = (*shape.size, 0.0)[:2]
        for end in (-half_length, half_length):
            lowest.append(height + rotation.apply((shape.pose @ [0, 0, end, 1])[:3])[:, 2] - radius)
    return np.min(lowest)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("falls_end_episodes", [True, False])
def test_ten_thousand_saturated_steps_stay_finite_and_above_ground(task, falls_end_episodes, device):
    cfg = isogym.load_task_cfg(task)
    if not falls_end_episodes:
        cfg.termination_height, cfg.max_cart_pos = -np.inf, np.inf
    with gym.make(task, cfg=cfg, num_envs=16 if device == "cpu" else 1024, device=device, seed=0) as env:
        env.reset()
        robot, generator = env.scene["robot"], torch.Generator(device).manual_seed(0)
        total, lowest = torch.zeros(env.num_envs, device=device), np.inf
        for step in range(10_000):
            actions = torch.randn(env.actions.shape, generator=generator, device=device).sign()
            _, reward, _, _, info = env.step(actions)
            total += reward + info["final_obs"]["policy"].sum(1)
            if step % 25 == 0 and "ground" in env.scene:
                lowest = min(lowest, lowest_points(robot))
        assert total.isfinite().all() and not info["divergences"].any()
        if "ground" not in env.scene:
            assert robot.data.joint_pos.torch[:, 0].abs().max() < 4.2
            return
        # A fast limb dips into a soft contact: the Humanoid's by 0.10 m in 24,000 steps, on MuJoCo as here.
        assert lowest > -0.2
        robot.set_joint_effort_target_index(target=0.0)
        for _ in range(600):
            env.sim.step()
        env.sim.forward()
        assert lowest_points(robot) > -0.01  # nothing stayed under


@pytest.mark.parametrize("task", [*TASKS, ROUGH, CAMERA])
def test_a_step_allocates_nothing_and_never_waits(task, device):
    with gym.make(task, num_envs=64, device=device) as env:
        actions = torch.ones_like(env.actions)
        env.reset()
        env.step(actions)
        env.step(actions)
        allocated = []
        allocator = type(wp.get_device(device).get_allocator())
        with pytest.MonkeyPatch.context() as patch, torch.profiler.profile(profile_memory=True) as profile:
            patch.setattr(allocator, "allocate", lambda _, size: allocated.append(size))
            for _ in range(2 * env.max_episode_length if task == TASKS[0] else 10):
                env.step(actions)
        events = profile.events()
        assert not allocated
        assert not any(each.cpu_memory_usage > 0 or each.device_memory_usage > 0 for each in events)
        assert {each.name for each in events if each.name.startswith("aten::")} <= {"aten::copy_"}
        if device != "cpu":
            torch.cuda._sleep(2 * 10**9)  # a step that waited would outlast this
            env.step(actions)
            assert not torch.cuda.current_stream().query()


@pytest.mark.parametrize(
    ("task", "physics"),
    [
        (ROUGH, "fused"),
        pytest.param("Velocity-Rough-G1-v0", "fused", marks=pytest.mark.slow),
        pytest.param("Velocity-Rough-G1-v0", "newton_mjwarp", marks=pytest.mark.slow),
    ],
)
def test_fallen_robots_on_the_roughest_ground_stay_finite_and_within_capacity(task, physics, device):
    count = 4096 if device != "cpu" else 40 if physics == "fused" else 8
    with gym.make(task, physics=physics, num_envs=count, device=device, seed=0) as env:
        env.cfg.terminations["base_contact"].params["threshold"] = np.inf
        env.scene["terrain"].set_levels(torch.full([env.num_envs], 9))
        env.cfg.events["reset_base"].params["pose_range"] = dict.fromkeys(("x", "y"), (-3, 3)) | {
            "z": (1, 1),
            "roll": (-3, 3),
        }
        env.reset()
        generator = torch.Generator(device).manual_seed(0)
        spread = 1 / env.cfg.actions["joint_pos"].scale  # a radian; at two, G1 blows up in C MuJoCo too
        for _ in range(500):
            observations, *_, info = env.step(
                spread * torch.randn(env.action_shape, generator=generator, device=device)
            )
        assert not info["divergences"].any()
        assert observations["policy"][:, -94].min() > -0.5 - 0.1  # above the ground, within the scan's noise


@pytest.mark.parametrize(
    "task",
    [
        *TASKS[:2],
        CAMERA,
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in (TASKS[2], ROUGH, "Tracking-G1-v0", "Lift-Cube-Franka-v0", "Gymnasium-Hopper-v5")
        ),
    ],
)
def test_the_step_compiles_for_cuda(task, tmp_path, monkeypatch):
    def for_a_gpu(island, _, num_envs):
        island.cfg.lanes = 1 if island.ground == "none" and not island.pairs else 8
        return choose_target(island, "cuda:0", num_envs)

    monkeypatch.setattr("isogym.backends.fused.islands.choose_target", for_a_gpu)
    with gym.make(task, num_envs=2, device="cpu") as env:
        env.reset()
        monkeypatch.setattr("isogym.sim.dispatch.dispatcher.fuse", lambda calls, _: fuse(calls, env.num_envs))
        modules = {kernel.module for kernel in env.sim.dispatcher.kernels(env.stepper._step, 0)}
    for module in modules:
        wp.compile_aot_module(module, arch=90, module_dir=tmp_path, use_ptx=False)
    assert len(list(tmp_path.glob("*.cubin"))) == len(modules) > 0
