"""Compare observations and reward terms with the real Isaac Lab 3.0 on Newton, from equal states.

python benchmarks/isaaclab_parity.py record TASK FILE                  # in Isaac Lab's own Python environment
python benchmarks/isaaclab_parity.py replay TASK FILE --assets MAP     # in isogym's, with isaaclab_tasks on the path

`record` steps a task under random actions. `replay` takes the same steps under isogym's layer, and after the physics
of each, writes the recorded state in place of its own. What does not follow from a state is copied too: efforts, joint
accelerations, contact forces and times, joint wrenches, and commands. Noise is off, and no reward has a weight of 0.

An error is |ours - theirs| / max(1, |theirs|), before a reward's weight. A direct task has no terms, so its whole
observation and reward are compared. --library is for the Go2 velocity tasks: both sides also run the stock terms that
the task leaves out, and at the end each stock event, with ranges of no width. A generated terrain keeps only its
stairs, at one height, as the two sides draw different random numbers.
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
EVENT_FIELDS = (
    *("root_link_pose_w", "root_com_vel_w", "joint_pos", "joint_vel", "body_mass", "body_inertia", "body_com_pos_b"),
    *("joint_armature", "joint_friction_coeff", "joint_viscous_friction_coeff", "soft_joint_pos_limits"),
)

Arrays = dict[str, torch.Tensor]


def load_cfg(task: str, options: argparse.Namespace) -> Any:
    sys.argv = [sys.argv[0], "physics=newton_mjwarp"]
    import isaaclab_tasks  # noqa: F401
    from isaaclab_tasks.utils import resolve_task_config

    cfg, _ = resolve_task_config(task, "rsl_rl_cfg_entry_point")
    cfg.scene.num_envs, cfg.sim.device, cfg.seed = options.num_envs, "cpu", 0
    cfg.episode_length_s = 0.6 * options.steps * cfg.decimation * cfg.sim.dt  # so that time-outs come
    if generator := getattr(getattr(cfg.scene, "terrain", None), "terrain_generator", None):
        generator.sub_terrains = {name: each for name, each in generator.sub_terrains.items() if "stairs" in name}
        generator.num_rows, generator.num_cols, generator.difficulty_range = 1, 2, (0.7, 0.7)
        for stairs in generator.sub_terrains.values():
            stairs.platform_width = 1.2  # so that a robot's rays reach the steps
    if is_direct(cfg):
        return cfg
    cfg.observations.policy.enable_corruption = False
    if options.library:
        add_library(cfg)
        add_events(cfg)
    for term in vars(cfg.rewards).values():
        if term is not None and term.weight == 0:
            term.weight = 1.0
    return cfg


def is_direct(cfg: Any) -> bool:
    return not hasattr(cfg, "rewards")


def robot_of(env: Any) -> Any:
    return next(iter(env.scene.articulations.values()))


def add_library(cfg: Any) -> None:
    from isaaclab.envs import mdp
    from isaaclab.managers import ObservationTermCfg, RewardTermCfg, SceneEntityCfg

    cfg.sim.use_newton_actuators = False  # with them, Isaac Lab leaves soft_joint_vel_limits at 0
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


def add_events(cfg: Any) -> None:
    """Each has a mode of its own, which only `results_of_events` applies."""
    from isaaclab.envs import mdp
    from isaaclab.managers import EventTermCfg, SceneEntityCfg

    def axes(*values: float) -> dict[str, tuple[float, float]]:
        return {axis: (x, x) for axis, x in zip(("x", "y", "z", "roll", "pitch", "yaw"), values, strict=False)}

    cfg.events.add_base_mass.params["mass_distribution_params"] = (1.1, 1.1)
    cfg.events.base_com.params["com_range"] = axes(0.03, -0.02, 0.01)
    joints, bodies = {"joint_names": [".*_calf_joint", "FL_hip_joint"]}, {"body_names": ["base", "RR_calf"]}
    speeds = axes(0.1, -0.2, 0.3, 0.4, -0.5, 0.6)
    drawn = {"friction": 0.02, "armature": 0.01, "lower_limit": 0.1, "upper_limit": -0.2}
    events = {
        "push_by_setting_velocity": ({}, {"velocity_range": speeds}),
        "reset_scene_to_default": (None, {}),
        "reset_root_state_uniform": ({}, {"pose_range": axes(0.3, -0.2, 0.1, 0.4, -0.7, 2), "velocity_range": speeds}),
        "reset_joints_by_scale": (joints, {"position_range": (0.5, 0.5), "velocity_range": (2, 2)}),
        "reset_joints_by_offset": (joints, {"position_range": (-0.3, -0.3), "velocity_range": (20, 20)}),
        "reset_joints_within_limits_range": (
            {},
            {"position_range": {".*": (0.9, 0.9)}, "velocity_range": {".*": (3, 3)}, "use_default_offset": True},
        ),
        "randomize_rigid_body_mass": (bodies, {"mass_distribution_params": (0.5, 0.5), "operation": "add"}),
        "randomize_rigid_body_inertia": (bodies, {"inertia_distribution_params": (0.01, 0.01)}),
        "randomize_rigid_body_com": (bodies, {"com_range": axes(0.01, 0.02, -0.03)}),
        "randomize_joint_parameters": (
            joints,
            {"operation": "add", **{f"{name}_distribution_params": (x, x) for name, x in drawn.items()}},
        ),
    }
    for name, (parts, params) in events.items():
        entity = {} if parts is None else {"asset_cfg": SceneEntityCfg("robot", **parts)}
        term = EventTermCfg(func=getattr(mdp, name), mode=f"stock_{name}", params=params | entity)
        setattr(cfg.events, f"stock_{name}", term)


def make_env(task: str, cfg: Any, after_physics: Any, before_observing: Any = None) -> Any:
    """Each step calls `after_physics(env)` before the terminations, and `before_observing(env, ids)` after resets."""
    import gymnasium as gym
    from isaaclab.managers import EventTermCfg, TerminationTermCfg

    kind = gym.envs.registration.load_env_creator(gym.spec(task).entry_point)

    class Direct(kind):
        def _get_dones(self) -> Any:
            after_physics(self)
            return super()._get_dones()

        def _reset_idx(self, env_ids: Any) -> None:
            if before_observing:  # its own reset goes on to use the state
                robot = robot_of(self)
                robot.write_joint_state_to_sim_index = lambda **_: before_observing(self, env_ids)
                robot.write_joint_velocity_to_sim_index = robot.write_joint_state_to_sim_index
            super()._reset_idx(env_ids)

    def term(env: Any) -> torch.Tensor:
        after_physics(env)
        return torch.zeros(env.num_envs, dtype=torch.bool)

    if is_direct(cfg):
        return Direct(cfg)
    cfg.terminations = {"after_physics": TerminationTermCfg(func=term), **vars(cfg.terminations)}
    if before_observing:
        every_step = (cfg.decimation * cfg.sim.dt,) * 2
        cfg.events.recorded_reset = EventTermCfg(func=before_observing, mode="reset")
        cfg.events.recorded_step = EventTermCfg(func=before_observing, mode="interval", interval_range_s=every_step)
    return kind(cfg)


def copied_arrays(env: Any) -> Arrays:
    """The env's own memory of all that a replay copies, but for the root's state."""
    robot = robot_of(env)
    arrays = {name: getattr(robot.data, name).torch for name in JOINT_FIELDS}
    arrays |= {name: getattr(robot.actuators, name).torch for name in EFFORTS}
    for name, sensor in env.scene.sensors.items():
        for field in (*CONTACT_FIELDS, "force", "torque"):
            if (values := getattr(sensor.data, field, None)) is not None:
                by_body = values.torch.unbind(-1 if field.endswith("time") else -2)
                arrays |= {
                    f"{name}.{field}.{body}": each for body, each in zip(sensor.body_names, by_body, strict=True)
                }
    for name in () if is_direct(env.cfg) else env.command_manager.active_terms:
        arrays[f"command.{name}"] = env.command_manager.get_command(name)
    return arrays


def read_state(env: Any) -> Arrays:
    data = robot_of(env).data
    root = {"root_pose": data.root_link_pose_w.torch, "root_velocity": data.root_com_vel_w.torch}
    return {name: each.clone() for name, each in (copied_arrays(env) | root).items()}


def write_state(env: Any, state: Arrays, env_ids: Any = None) -> None:
    robot, rows = robot_of(env), slice(None) if env_ids is None else env_ids
    memory = copied_arrays(env)
    for name in state.keys() - {"root_pose", "root_velocity"}:
        memory[name][rows] = state[name][rows]
    robot.write_root_velocity_to_sim_index(root_velocity=state["root_velocity"][rows], env_ids=env_ids)
    robot.write_root_pose_to_sim_index(root_pose=state["root_pose"][rows], env_ids=env_ids)


def results_of_step(env: Any, action: torch.Tensor) -> Arrays:
    """Each observation term, each reward term before its weight, the flags, and the drives' targets."""
    observed, reward, terminated, truncated, _ = env.step(action)
    results = {"observation": observed["policy"]} if is_direct(env.cfg) else by_term(env, observed["policy"])
    results |= {"reward": reward, "terminated": terminated, "truncated": truncated}
    goes_on, data = ~(terminated | truncated)[:, None], robot_of(env).data
    results |= {name: getattr(data, name).torch * goes_on for name in ("joint_pos_target", "joint_effort_target")}
    return {name: each.float().clone() for name, each in results.items()}


def by_term(env: Any, observed: torch.Tensor) -> Arrays:
    observations, rewards = env.observation_manager, env.reward_manager
    parts = observed.split([int(shape[0]) for shape in observations.group_obs_term_dim["policy"]], dim=1)
    results = dict(zip((f"observations.{name}" for name in observations.active_terms["policy"]), parts, strict=True))
    for column, name in enumerate(rewards.active_terms):
        results[f"rewards.{name}"] = rewards._step_reward[:, column] / rewards.get_term_cfg(name).weight
    return results


def results_of_events(env: Any) -> Arrays:
    """The robot's state and parameters after each of `add_events`, in all envs, of which every other one had it."""
    results, data = {}, robot_of(env).data
    for mode in () if is_direct(env.cfg) else env.event_manager.available_modes:
        if mode.startswith("stock_"):
            env.event_manager.apply(mode, torch.arange(1, env.num_envs, 2))
            results[f"events.{mode}"] = torch.cat([getattr(data, name).torch.flatten(1) for name in EVENT_FIELDS], 1)
    return results


def record(options: argparse.Namespace) -> int:
    cfg, steps, states = load_cfg(options.task, options), [], []
    from isaaclab.app import launch_simulation

    with (
        launch_simulation(cfg, {"device": "cpu"}),
        contextlib.closing(make_env(options.task, cfg, lambda env: states.append(read_state(env)))) as env,
    ):
        env.reset()
        saved = {
            "start": read_state(env),
            "joints": robot_of(env).joint_names,
            "origins": env.scene.env_origins.clone(),
        }
        drift = torch.randn(env.action_space.shape)  # so that robots fall, and joints meet their limits
        for _ in range(options.steps):
            action = options.action_scale * (drift + torch.randn(env.action_space.shape))
            results = results_of_step(env, action)
            steps.append({"action": action, "stepped": states.pop(), "observed": read_state(env), "results": results})
        torch.save(saved | {"steps": steps, "events": results_of_events(env)}, options.file)
    return 0


def replay(options: argparse.Namespace) -> int:
    import isogym.isaaclab

    isogym.isaaclab.install("3.0", options.assets)
    saved = torch.load(options.file)
    options.steps, options.num_envs = len(saved["steps"]), len(saved["origins"])
    cfg, now = load_cfg(options.task, options), {"observed": saved["start"]}

    cfg.fuse_torch = True  # as on a GPU
    worst, largest = collections.defaultdict(float), collections.defaultdict(float)

    def write_stepped(env: Any) -> None:
        write_state(env, now["stepped"])

    def write_observed(env: Any, env_ids: Any) -> None:
        write_state(env, now["observed"], env_ids)

    def compare(ours: Arrays, recorded: Arrays) -> None:
        for name, theirs in recorded.items():
            worst[name] = np.maximum(worst[name], float(error_of(name, ours[name], theirs).max()))
            largest[name] = max(largest[name], float(theirs.abs().max()))

    with contextlib.closing(make_env(options.task, cfg, write_stepped, write_observed)) as env:
        if robot_of(env).joint_names != saved["joints"]:
            sys.exit(f"Our joints are {robot_of(env).joint_names}, and theirs {saved['joints']}.")
        torch.testing.assert_close(env.scene.env_origins, saved["origins"])
        env.reset()
        write_observed(env, None)  # the commands, which a reset draws after its events
        for step in saved["steps"]:
            now.update(step)
            compare(results_of_step(env, step["action"]), step["results"])
        compare(results_of_events(env), saved["events"])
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
