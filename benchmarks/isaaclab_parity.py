"""Compare observations and reward terms with the real Isaac Lab 3.0 on Newton, from equal states.

python benchmarks/isaaclab_parity.py record TASK FILE                  # in Isaac Lab's own Python environment
python benchmarks/isaaclab_parity.py replay TASK FILE --assets MAP     # in isogym's, with isaaclab_tasks on the path

`record` steps a task under random actions. `replay` takes the same steps under isogym's layer, and after the physics
of each, writes the recorded state in place of its own. What does not follow from a state is copied too: efforts, joint
accelerations, contact forces and times, joint wrenches, and commands. Noise is off, and no reward has a weight of 0.

An error is |ours - theirs| / max(1, |theirs|), before a reward's weight. With --library, both also run the stock terms
that the task leaves out; that needs a legged robot with a contact sensor called contact_forces.
"""

import argparse
import collections
import contextlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch

TOLERANCE = 1e-4
CONTACT_FIELDS = ("net_normal_forces_w_history", "current_air_time", "last_air_time", "current_contact_time")
JOINT_FIELDS = ("joint_pos", "joint_vel", "joint_acc")
EFFORTS = ("computed_effort", "applied_effort")

Arrays = dict[str, torch.Tensor]


def load_cfg(task: str, options: argparse.Namespace) -> Any:
    sys.argv = [sys.argv[0], "physics=newton_mjwarp"]
    import isaaclab_tasks  # noqa: F401
    from isaaclab_tasks.utils import resolve_task_config

    cfg, _ = resolve_task_config(task, "rsl_rl_cfg_entry_point")
    cfg.scene.num_envs, cfg.sim.device, cfg.seed = options.num_envs, "cpu", 0
    cfg.episode_length_s = 0.6 * options.steps * cfg.decimation * cfg.sim.dt  # so that time-outs come
    cfg.observations.policy.enable_corruption = False
    if options.library:
        add_library(cfg)
    for term in vars(cfg.rewards).values():
        if term is not None and term.weight == 0:
            term.weight = 1.0
    return cfg


def add_library(cfg: Any) -> None:
    from isaaclab.envs import mdp
    from isaaclab.managers import ObservationTermCfg, RewardTermCfg, SceneEntityCfg

    ranges = mdp.UniformPoseCommandCfg.Ranges(*[(-0.5, 0.5)] * 3, *[(-3.0, 3.0)] * 3)
    cfg.commands.pose = mdp.UniformPoseCommandCfg(
        asset_name="robot", body_name="FL_foot", resampling_time_range=(0.2, 0.4), ranges=ranges
    )
    nothing: dict[str, Any] = {}
    joints = {"asset_cfg": SceneEntityCfg("robot", joint_names=[".*_calf_joint", "FL_hip_joint"], preserve_order=True)}
    bodies = {"asset_cfg": SceneEntityCfg("robot", body_names=["RR_calf", "F.*_foot"], preserve_order=True)}
    feet = {"sensor_cfg": SceneEntityCfg("contact_forces", body_names="F.*_foot"), "threshold": 20.0}
    reach = {"command_name": "pose", "asset_cfg": SceneEntityCfg("robot", body_names="FL_foot")}
    observations = {
        **dict.fromkeys(("base_pos_z", "root_pos_w", "root_lin_vel_w", "root_ang_vel_w"), nothing),
        **dict.fromkeys(("current_time_s", "remaining_time_s"), nothing),
        **dict.fromkeys(("joint_pos", "joint_vel", "joint_effort", "joint_pos_limit_normalized"), joints),
        **dict.fromkeys(("body_pose_w", "body_projected_gravity_b"), bodies),
        "root_quat_w": {"make_quat_unique": True},
        "last_action": {"action_name": "joint_pos"},
    }
    rewards = {
        **dict.fromkeys(
            ("is_alive", "is_terminated", "terminated_penalty", "is_terminated_term", "action_l2"), nothing
        ),
        **dict.fromkeys(("joint_vel_l1", "joint_vel_l2", "joint_deviation_l1", "applied_torque_limits"), joints),
        **dict.fromkeys(("undesired_contacts", "desired_contacts", "contact_forces"), feet),
        **dict.fromkeys(("position_command_error", "orientation_command_error"), reach),
        "position_command_error_tanh": reach | {"std": 0.5},
        "joint_pos_target_l2": joints | {"target": 0.3},
        "joint_vel_limits": {"soft_ratio": 0.2},
        # Terminations, each as a reward of 0 or 1.
        "bad_orientation": {"limit_angle": 0.3},
        "root_height_below_minimum": {"minimum_height": 0.28},
        "joint_vel_out_of_manual_limit": joints | {"max_velocity": 12.0},
        **dict.fromkeys(("joint_pos_out_of_limit", "joint_vel_out_of_limit", "joint_effort_out_of_limit"), joints),
    }

    def copied(params: dict[str, Any]) -> dict[str, Any]:
        return {key: each.copy() if isinstance(each, SceneEntityCfg) else each for key, each in params.items()}

    for name, params in observations.items():
        setattr(
            cfg.observations.policy, f"stock_{name}", ObservationTermCfg(func=getattr(mdp, name), params=copied(params))
        )
    for name, params in rewards.items():
        setattr(cfg.rewards, f"stock_{name}", RewardTermCfg(func=getattr(mdp, name), params=copied(params), weight=1.0))


def after_physics(cfg: Any, action: Any) -> None:
    """Call `action(env)` in each step, before the terminations and the rewards."""
    from isaaclab.managers import TerminationTermCfg

    def term(env: Any) -> torch.Tensor:
        action(env)
        return torch.zeros(env.num_envs, dtype=torch.bool)

    cfg.terminations = {"after_physics": TerminationTermCfg(func=term), **vars(cfg.terminations)}


def copied_arrays(env: Any) -> Arrays:
    """The env's own memory of all that a replay copies, but for the root's state."""
    robot = env.scene["robot"]
    arrays = {name: getattr(robot.data, name).torch for name in JOINT_FIELDS}
    arrays |= {name: getattr(robot.actuators, name).torch for name in EFFORTS}
    for name, sensor in env.scene.sensors.items():
        for field in (*CONTACT_FIELDS, "force", "torque"):
            if (values := getattr(sensor.data, field, None)) is not None:
                arrays[f"{name}.{field}"] = values.torch
    commands = env.command_manager
    return arrays | {f"command.{name}": commands.get_command(name) for name in commands.active_terms}


def read_state(env: Any) -> Arrays:
    data = env.scene["robot"].data
    root = {"root_pose": data.root_link_pose_w.torch, "root_velocity": data.root_com_vel_w.torch}
    return {name: each.clone() for name, each in (copied_arrays(env) | root).items()}


def write_state(env: Any, state: Arrays, env_ids: Any = None) -> None:
    robot, rows = env.scene["robot"], slice(None) if env_ids is None else env_ids
    for name, memory in copied_arrays(env).items():
        memory[rows] = state[name][rows]
    robot.write_root_velocity_to_sim_index(root_velocity=state["root_velocity"][rows], env_ids=env_ids)
    robot.write_root_pose_to_sim_index(root_pose=state["root_pose"][rows], env_ids=env_ids)


def results_of_step(env: Any, action: torch.Tensor) -> Arrays:
    """Each observation term, each reward term before its weight, the flags, and what the actions made of `action`."""
    observed, reward, terminated, truncated, _ = env.step(action)
    names, shapes = (
        getattr(env.observation_manager, each)["policy"] for each in ("active_terms", "group_obs_term_dim")
    )
    parts = observed["policy"].split([int(shape[0]) for shape in shapes], dim=1)
    results = {f"observations.{name}": part for name, part in zip(names, parts, strict=True)}
    for column, name in enumerate(env.reward_manager.active_terms):
        weight = env.reward_manager.get_term_cfg(name).weight
        results[f"rewards.{name}"] = env.reward_manager._step_reward[:, column] / weight
    results |= {"reward": reward, "terminated": terminated, "truncated": truncated}
    return {name: each.float().clone() for name, each in results.items()}


def order_of_names(env: Any) -> list[str]:
    sensed = [name for sensor in env.scene.sensors.values() for name in getattr(sensor, "body_names", ())]
    return [*env.scene["robot"].joint_names, *sensed]


def record(options: argparse.Namespace) -> int:
    cfg, steps, states = load_cfg(options.task, options), [], []
    import gymnasium as gym
    from isaaclab.app import launch_simulation

    after_physics(cfg, lambda env: states.append(read_state(env)))
    with (
        launch_simulation(cfg, {"device": "cpu"}),
        contextlib.closing(gym.make(options.task, cfg=cfg).unwrapped) as env,
    ):
        env.reset()
        saved = {"start": read_state(env), "names": order_of_names(env), "origins": env.scene.env_origins.clone()}
        drift = torch.randn(env.action_space.shape)  # so that robots fall, and joints meet their limits
        for _ in range(options.steps):
            action = options.action_scale * (drift + torch.randn(env.action_space.shape))
            results = results_of_step(env, action)
            steps.append({"action": action, "stepped": states.pop(), "observed": read_state(env), "results": results})
        torch.save(saved | {"steps": steps}, options.file)
    return 0


def replay(options: argparse.Namespace) -> int:
    import isogym.isaaclab

    isogym.isaaclab.install("3.0", options.assets)
    import gymnasium as gym
    from isaaclab.managers import EventTermCfg

    saved = torch.load(options.file)
    options.steps, options.num_envs = len(saved["steps"]), len(saved["origins"])
    cfg, now = load_cfg(options.task, options), {"observed": saved["start"]}

    def write_observed(env: Any, env_ids: Any) -> None:
        write_state(env, now["observed"], env_ids)

    step_dt = cfg.decimation * cfg.sim.dt
    after_physics(cfg, lambda env: write_state(env, now["stepped"]))
    cfg.events.recorded_reset = EventTermCfg(func=write_observed, mode="reset")
    cfg.events.recorded_step = EventTermCfg(func=write_observed, mode="interval", interval_range_s=(step_dt, step_dt))
    worst, largest = collections.defaultdict(float), collections.defaultdict(float)
    with contextlib.closing(gym.make(options.task, cfg=cfg).unwrapped) as env:
        if order_of_names(env) != saved["names"]:
            sys.exit(f"Our joints and bodies are {order_of_names(env)}, and theirs {saved['names']}.")
        torch.testing.assert_close(env.scene.env_origins, saved["origins"])
        env.reset()
        for step in saved["steps"]:
            now.update(step)
            ours = results_of_step(env, step["action"])
            for name, theirs in step["results"].items():
                worst[name] = np.maximum(worst[name], float(error_of(name, ours[name], theirs).max()))
                largest[name] = max(largest[name], float(theirs.abs().max()))
    ended = [sum(int(step["results"][flag].sum()) for step in saved["steps"]) for flag in ("terminated", "truncated")]
    print(
        f"{options.task}: {options.num_envs} envs, {options.steps} steps, {ended[0]} terminations, {ended[1]} time-outs"
    )
    print(f"{'term':50} {'worst error':>12} {'largest value':>14}")
    for name, error in worst.items():
        print(f"{name:50} {error:12.1e} {largest[name]:14.3g}{'' if error <= TOLERANCE else '  OVER'}")
    return int(not all(error <= TOLERANCE for error in worst.values()))


def error_of(name: str, ours: torch.Tensor, theirs: torch.Tensor) -> torch.Tensor:
    if name.endswith("body_pose_w"):  # a quaternion and its negative are one rotation
        ours, theirs = ours.reshape(-1, 7).clone(), theirs.reshape(-1, 7)
        ours[:, 3:] *= (ours[:, 3:] * theirs[:, 3:]).sum(dim=1, keepdim=True).sign()
    return (ours - theirs).abs() / theirs.abs().clamp(min=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=("record", "replay"))
    parser.add_argument("task")
    parser.add_argument("file", type=Path, help="the recording")
    parser.add_argument("--assets", type=Path, help="the asset map, for replay")
    parser.add_argument("--library", action="store_true", help="give it to both commands, or to neither")
    parser.add_argument("--num_envs", type=int, default=8)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--action_scale", type=float, default=1.0)
    arguments = parser.parse_args()
    sys.exit({"record": record, "replay": replay}[arguments.command](arguments))
