"""What isogym costs on top of an outside engine: `env.step` against that engine stepping alone.

    python benchmarks/bare_engine.py --physics newton_mjwarp

Both start from Ants that have just landed, and get the same settings and random efforts. The runs are one second of
simulated time, so that the engine alone, which never resets a fallen Ant, meets much the same contacts.
"""

import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any, Literal

import gymnasium as gym
import torch
import tyro
import warp as wp

STEPS = 60


def newton_step(env: Any) -> Callable[[torch.Tensor], None]:
    manager = env.sim.physics_manager
    solver, state, control = manager.get_physics_sim_view(), manager.backend.state, manager.backend.control
    efforts = wp.to_torch(control.joint_f).view(env.num_envs, -1)[:, 6:]
    with wp.ScopedCapture(env.device, force_module_load=False) as capture:
        for _ in range(env.cfg.decimation):
            solver.step(state, state, control, None, env.physics_dt)

    def step(torques: torch.Tensor) -> None:
        efforts.copy_(torques)
        wp.capture_launch(capture.graph)

    return step


def ovphysx_step(env: Any) -> Callable[[torch.Tensor], None]:
    """Like any user of it, this writes the efforts and reads the state at each step, and the wrenches once."""
    physx, view = env.sim.physics_manager.get_physics_sim_view(), env.scene["robot"].root_view
    names = ("DOF_ACTUATION_FORCE", "LINK_INCOMING_JOINT_FORCE")
    names += ("ROOT_POSE", "ROOT_VELOCITY", "DOF_POSITION", "DOF_VELOCITY")
    effort, wrenches, *state = [
        (view.binding(name), torch.zeros(view.binding(name).shape, device=env.device)) for name in names
    ]

    def step(torques: torch.Tensor) -> None:
        effort[1].copy_(torques)
        for _ in range(env.cfg.decimation):
            effort[0].write(effort[1])
            physx.step_sync(env.physics_dt)
            for binding, values in state:
                binding.read(values)
        wrenches[0].read(wrenches[1])

    return step


def main(physics: Literal["newton_mjwarp", "ovphysx"], num_envs: int = 4096) -> None:
    with gym.make("isogym:Ant-Direct-v0", physics=physics, num_envs=num_envs, seed=0) as env:
        actions = 2 * torch.rand(STEPS, *env.actions.shape, device=env.device) - 1
        env.reset()
        env.step(actions[0]), env.step(actions[1])
        bare = (newton_step if physics == "newton_mjwarp" else ovphysx_step)(env)

        def rate(step: Callable[[torch.Tensor], object], inputs: torch.Tensor) -> float:
            env.reset()
            for each in actions[:20]:  # lands the robots
                env.step(each)
            wp.synchronize()
            began = time.perf_counter()
            for each in inputs:
                step(each)
            wp.synchronize()
            return num_envs * STEPS / (time.perf_counter() - began)

        cases = {"env.step": (env.step, actions), "engine alone": (bare, 7.5 * actions)}
        rates: dict[str, list[float]] = {name: [] for name in cases}
        for _, name in itertools.product(range(6), cases):
            rates[name].append(rate(*cases[name]))
    for name, (_, *runs) in rates.items():
        print(f"{name}: {statistics.median(runs):,.0f} steps/s ({min(runs):,.0f} to {max(runs):,.0f})")


if __name__ == "__main__":
    tyro.cli(main, use_underscores=True)
