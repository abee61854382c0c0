"""A user's tasks, written for the first release. They must run as they are: add to this file, and change nothing."""

import torch
import warp as wp

import isogym
from isogym.assets import ArticulationState
from isogym.configs import configclass
from isogym.envs import DirectRLEnv, DirectRLEnvCfg, ManagerBasedRLEnvCfg, managers, mdp
from isogym.scene import InteractiveSceneCfg
from isogym.sim import SimulationCfg
from isogym.tasks.robots import CARTPOLE_CFG

CART, POLE = "slider_to_cart", "cart_to_pole"


def common():
    scene = InteractiveSceneCfg(entities={"robot": CARTPOLE_CFG.replace()})
    return {"sim": SimulationCfg(dt=1 / 120), "scene": scene, "decimation": 2, "episode_length_s": 1.0}


@wp.func
def twist(env: int, actions: wp.array2d[float], column: int, robot: ArticulationState):
    robot.joint_effort_target[env, 0] = 50.0 * actions[env, column] - robot.joint_vel[env, 0]


class DampedPush(managers.ActionTerm):
    size, applies_at_each_physics_step = 1, True

    def issue_process(self, actions):
        pass

    def issue_apply(self, actions):
        self.run(twist, actions, self.first, self.asset.state)


@wp.func
def move_goal(env: int, command: wp.array2d[float]):
    command[env, 0] = 0.5 * wp.cos(3.0 * command[env, 0] + float(env))


@wp.func
def measure_goal(env: int, command: wp.array2d[float], errors: wp.array2d[float], robot: ArticulationState):
    errors[env, 0] = wp.abs(command[env, 0] - robot.joint_pos[env, 0])


class Goal(managers.CommandTerm):
    size, error_names = 1, ("distance",)

    def issue_resample(self, envs):
        self.run(move_goal, self.command, where=envs)

    def issue_measure(self, steps):
        self.run(measure_goal, self.command, self.errors, self.asset.state)


@wp.func
def too_fast(env: int, joint: int, robot: ArticulationState, limit: float) -> float:
    return wp.max(wp.abs(robot.joint_vel[env, joint]) - limit, 0.0)


def lean(env, asset_cfg):
    return env.scene[asset_cfg.name].data.joint_pos.torch[:, asset_cfg.joint_ids].sin()


class Distance(managers.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.travelled = torch.zeros(env.num_envs, device=env.device)

    def reset(self, env_ids=None):
        self.travelled[env_ids] = 0.0

    def __call__(self, env):
        self.travelled += env.scene["robot"].data.joint_vel.torch[:, 0].abs() * env.step_dt
        return self.travelled


def tilt(env, env_ids, angle):
    robot = env.scene["robot"]
    position = robot.data.joint_pos.torch[env_ids] + torch.tensor([0.0, angle], device=env.device)
    robot.write_joint_state_to_sim_index(position=position, velocity=torch.zeros_like(position), env_ids=env_ids)


def terms_cfg():
    pole, start = managers.SceneEntityCfg("robot", POLE), dict.fromkeys(("position_range", "velocity_range"), (-1, 1))
    observed = {
        "joints": managers.ObservationTermCfg(mdp.joint_pos_rel, noise=managers.UniformNoiseCfg(-0.1, 0.1)),
        "speeds": managers.ObservationTermCfg(mdp.joint_vel, scale=0.5, history_length=3),
        "goal": managers.ObservationTermCfg(mdp.generated_commands),
        "lean": managers.ObservationTermCfg(lean, params={"asset_cfg": pole}),
    }
    return ManagerBasedRLEnvCfg(
        **common(),
        actions={"push": managers.ActionTermCfg(class_type=DampedPush)},
        commands={"goal": managers.CommandTermCfg(resampling_time_range=(0.05, 0.1), class_type=Goal)},
        observations={"policy": managers.ObservationGroupCfg(terms=observed)},
        events={
            "start": managers.EventTermCfg(mdp.reset_joints_by_offset, "reset", params=start),
            "tilt": managers.EventTermCfg(tilt, "reset", params={"angle": 0.1}),
        },
        rewards={
            "speed": managers.RewardTermCfg(too_fast, -1.0, params={"limit": 0.1}),
            "distance": managers.RewardTermCfg(Distance, 2.0),
            "action_rate": managers.RewardTermCfg(mdp.action_rate_l2, -0.1),
        },
        terminations={
            "off": managers.TerminationTermCfg(mdp.joint_pos_out_of_manual_limit, params={"bounds": (-3.0, 3.0)})
        },
    )


@configclass
class HooksEnvCfg(DirectRLEnvCfg):
    action_space = 1
    observation_space = 5
    action_scale = 100.0


class HooksEnv(DirectRLEnv):
    def __init__(self, cfg, render_mode=None, **options):
        super().__init__(cfg, render_mode, **options)
        self.robot = self.scene["robot"]
        self.smoothed = torch.zeros(self.num_envs, 1, device=self.device)

    def _pre_physics_step(self, actions):
        self.smoothed = 0.5 * (self.smoothed + actions)

    def _apply_action(self):
        self.robot.set_joint_effort_target_index(target=self.cfg.action_scale * self.smoothed, joint_ids=[0])

    def _get_dones(self):
        return self.robot.data.joint_pos.torch[:, 0].abs() > 3.0, self.episode_length_buf >= self.max_episode_length

    def _get_rewards(self):
        return self.robot.data.joint_pos.torch[:, 1].cos()

    def _reset_idx(self, env_ids):
        super()._reset_idx(env_ids)
        self.smoothed[env_ids] = 0.0
        tilt(self, env_ids, 0.2)

    def _get_observations(self):
        data = self.robot.data
        return {"policy": torch.cat([data.joint_pos.torch, data.joint_vel.torch, self.smoothed], dim=1)}


PPO = "isogym.tasks.cartpole.agents:cartpole_ppo"
isogym.register_task("Released-Terms-v0", cfg=terms_cfg, rsl_rl_cfg=PPO)
isogym.register_task("Released-Hooks-v0", env=HooksEnv, cfg=lambda: HooksEnvCfg(**common()), rsl_rl_cfg=PPO)
