"""Where engines part, from the same states and actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import torch
from torch import Tensor

from isogym.agents import Evaluation, evaluate
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.policy import load_policy
from isogym.assets import ArticulationCfg
from isogym.envs import DirectRLEnv
from isogym.errors import ConfigError
from isogym.sensors import ContactSensorCfg
from isogym.tasks.launch import Launch

_STATE = ("root_pose", "root_velocity", "joint_pos", "joint_vel")
_SENSOR = "parity_contacts"


@dataclass
class Parity:
    """One backend against the reference. A step is an env step."""

    physics: str
    mismatches: list[str]
    """Which of the names, masses and limits differ."""
    step_error: dict[str, float]
    """By joint: the RMS difference in one step's change of velocity, over the RMS change."""
    divergence: list[float]
    """By step: the RMS difference in joint positions under the same actions, among the envs that have not reset."""
    contact_force: dict[str, float]
    """By body: the mean force, N."""
    contact_error: float
    """The RMS difference in the bodies' forces after one step, over the RMS force."""
    evaluation: Evaluation | None = None


@dataclass
class _Trace:
    """Each tensor is `[steps, N, ...]`."""

    actions: Tensor
    before: dict[str, Tensor]
    after: dict[str, Tensor]
    forces: Tensor
    running: Tensor


def compare(
    launches: Sequence[Launch], steps: int, checkpoint: Checkpoint | None, episodes: int
) -> tuple[list[Parity], float]:
    """The first launch is the reference, which the policy or else random actions drive. Also gives `step_dt`."""
    results, reference, described = [], None, None
    for launch in launches:
        with _make_sensed(launch) as env:
            robot = env.scene[_SENSOR].asset
            reference = reference or _roll_out(env, steps, checkpoint)
            own = _describe(robot)
            described = described or own
            mismatches = [name for name in own if own[name] != described[name]]
            stepped, free = (_follow(env, reference, each_step) for each_step in (True, False))
            results.append(_differences(env, mismatches, reference, stepped, free))
            step_dt = env.step_dt
        if checkpoint is not None:
            with launch.again(episodes, launch.device, launch.seed).make_env(play=True) as env:
                results[-1].evaluation = evaluate(env, load_policy(checkpoint, env))
    return results, step_dt


def _make_sensed(launch: Launch) -> Any:
    cfg = launch.env_cfg()
    robots = {name: each for name, each in cfg.scene.all_entities().items() if isinstance(each, ArticulationCfg)}
    if not robots:
        raise ConfigError(
            f"`parity` compares the first articulation of a scene's cfg, and {launch.task} declares none."
        )
    name, robot = next(iter(robots.items()))
    cfg.scene.entities[_SENSOR] = ContactSensorCfg(prim_path=robot.prim_path or f"{{ENV_REGEX_NS}}/{name}")
    return gym.make(launch.task, cfg=cfg)


def _describe(robot: Any) -> dict[str, list[Any]]:
    numbers = {name: getattr(robot.data, name).torch[0].tolist() for name in ("body_mass", "joint_pos_limits")}
    return {"joint_names": robot.joint_names, "body_names": robot.body_names} | numbers


def _trace(env: DirectRLEnv, steps: int, act: Any) -> _Trace:
    """`act(step, observations)` gives the actions, and may first set the state."""
    sensor, rows = env.scene[_SENSOR], []

    def state() -> dict[str, Tensor]:
        return {name: getattr(sensor.asset.data, name).torch.clone() for name in _STATE}

    observations, _ = env.reset(seed=env.cfg.seed)
    for step in range(steps):
        actions, before = act(step, observations), state()
        observations, *_, info = env.step(actions)
        rows.append((actions, before, state(), sensor.data.net_forces_w.torch.clone(), ~info["_episode"]))

    def stack(column: Sequence[Any]) -> Any:
        if isinstance(column[0], dict):
            return {name: torch.stack([row[name] for row in column]) for name in column[0]}
        return torch.stack(list(column))

    return _Trace(*map(stack, zip(*rows, strict=True)))


@torch.no_grad()
def _roll_out(env: DirectRLEnv, steps: int, checkpoint: Checkpoint | None) -> _Trace:
    if checkpoint is not None:
        policy = load_policy(checkpoint, env)
        return _trace(env, steps, lambda _, observations: policy(observations))
    generator = torch.Generator().manual_seed(env.np_random_seed or 0)
    actions = 2 * torch.rand(steps, *env.action_shape, generator=generator) - 1
    return _trace(env, steps, lambda step, _: actions[step])


def _follow(env: DirectRLEnv, reference: _Trace, each_step: bool) -> _Trace:
    """Take the reference's actions, from its first state or from its state at each step."""
    data = env.scene[_SENSOR].asset.data

    def act(step: int, _: object) -> Tensor:
        for name in _STATE if each_step or not step else ():
            getattr(data, name).torch.copy_(reference.before[name][step])
        env.sim.forward()
        return reference.actions[step]

    return _trace(env, len(reference.actions), act)


def _rms(values: Tensor, dim: int | None = None) -> Tensor:
    return values.square().mean(dim).sqrt()


def _differences(env: DirectRLEnv, mismatches: list[str], reference: _Trace, stepped: _Trace, free: _Trace) -> Parity:
    sensor, both = env.scene[_SENSOR], reference.running & stepped.running
    expected, tiny = reference.after["joint_vel"], torch.finfo().tiny
    change = _rms((expected - reference.before["joint_vel"])[both], 0)
    errors = _rms((stepped.after["joint_vel"] - expected)[both], 0) / change.clamp(min=tiny)
    unbroken = (reference.running & free.running).cummin(0).values
    apart = free.after["joint_pos"] - reference.after["joint_pos"]
    force_error = _rms((stepped.forces - reference.forces)[both]) / _rms(reference.forces[both]).clamp(min=tiny)
    return Parity(
        physics=env.sim.physics_manager.cfg.name,
        mismatches=mismatches,
        step_error=dict(zip(sensor.asset.joint_names, errors.tolist(), strict=True)),
        divergence=[_rms(row[alive]).item() for row, alive in zip(apart, unbroken, strict=True) if alive.any()],
        contact_force=dict(zip(sensor.body_names, stepped.forces[both].norm(dim=-1).mean(0).tolist(), strict=True)),
        contact_error=force_error.item(),
    )


def failures(results: Sequence[Parity], max_step_error: float, min_return_share: float) -> list[str]:
    """A message for each way in which a backend strays from the first by more than these bounds allow."""
    found, reference = [], results[0].evaluation
    for each in results[1:]:
        found += [f"{each.physics}: {name} differ." for name in each.mismatches]
        if over := [joint for joint, error in each.step_error.items() if not error <= max_step_error]:
            found.append(f"{each.physics}: the one-step error is above {max_step_error} at {', '.join(over)}.")
        if reference and each.evaluation:
            least = reference.mean_return - (1 - min_return_share) * abs(reference.mean_return)
            if not each.evaluation.mean_return >= least:
                found.append(f"{each.physics}: the return, {each.evaluation.mean_return:.3f}, is below {least:.3f}.")
    return found
