"""Training a task with rsl_rl's PPO, and loading the policy again."""

import contextlib
import copy
import dataclasses
import io
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from rsl_rl.models import MLPModel
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

from isogym.agents.evaluation import Policy
from isogym.agents.progress import Progress
from isogym.agents.rsl_rl.wrapper import RslRlVecEnvWrapper
from isogym.agents.runs import Checkpoint, Run
from isogym.envs import DirectRLEnv
from isogym.errors import ConfigError
from isogym.tasks.launch import Launch
from isogym.tasks.ppo_cfg import RslRlPpoCfg


@contextlib.contextmanager
def tensor_cores(env: DirectRLEnv) -> Iterator[None]:
    """TF32 matrix products, for as long as training lasts."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision(before if env.device == "cpu" else "high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def make_runner(env: DirectRLEnv, cfg: RslRlPpoCfg) -> OnPolicyRunner:
    """A runner that neither logs nor saves."""
    settings = cfg.runner_dict(has_critic_group="critic" in env.cfg.observation_spaces())
    with contextlib.redirect_stdout(io.StringIO()):  # it prints its networks
        return OnPolicyRunner(RslRlVecEnvWrapper(env, cfg.clip_actions), settings, device=env.device)


def train(launch: Launch, log_dir: Path) -> Path:
    """Returns the last checkpoint."""
    cfg = launch.agent_cfg()
    if launch.seed is None:
        launch = dataclasses.replace(launch, seed=secrets.randbits(31))
    with launch.make_env() as env:
        launch = dataclasses.replace(launch, physics=launch.physics or env.cfg.sim.physics.name)
        torch.manual_seed(env.np_random_seed)
        runner, run = make_runner(env, cfg), Run(log_dir, launch, "rsl_rl", env.cfg, cfg)
        progress = Progress(env, run.folder, cfg.max_iterations, cfg.num_steps_per_env * env.num_envs)

        def save(name: str) -> Path:
            state = runner.alg.save() | {"iter": runner.current_learning_iteration}
            return run.save(name, state, common_step_counter=env.common_step_counter)

        def after_iteration(_: Any, iteration: int, losses: dict[str, float], statistics: dict[str, float]) -> None:
            progress.report(iteration, statistics | {f"Loss/{name}": value for name, value in losses.items()})
            if (iteration + 1) % cfg.save_interval == 0:
                save(f"model_{iteration + 1}.pt")

        runner.iteration_callbacks.append(after_iteration)
        with progress, tensor_cores(env):
            runner.learn(cfg.max_iterations, init_at_random_ep_len=True)
        return save("model.pt")


def load_policy(checkpoint: Checkpoint, env: DirectRLEnv) -> Policy:
    """The actor's mean actions. Its layers are those that the checkpoint records, whatever the task says now."""
    agent = copy.deepcopy(checkpoint.infos["agent"])
    example = torch.zeros(1, *env.cfg.observation_spaces()["policy"].shape)
    actions, bound = env.actions[0].numel(), agent["clip_actions"]
    actor = MLPModel(
        TensorDict(policy=example, batch_size=[1]),
        {"actor": ["policy"]},
        "actor",
        actions,
        distribution_cfg={"class_name": "GaussianDistribution"},
        **agent["actor"],
    )
    try:
        actor.load_state_dict(checkpoint.state["actor_state_dict"])
    except RuntimeError:
        raise ConfigError(
            f"{checkpoint.path} was trained on {checkpoint.launch.task}, and does not fit an env with "
            f"{example.numel()} observations and {actions} actions."
        ) from None
    actor.to(env.device).eval()

    def policy(observations: dict[str, torch.Tensor]) -> torch.Tensor:
        mean = actor(observations)
        return mean if bound is None else mean.clamp(-bound, bound)

    return policy
