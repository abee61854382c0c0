"""Small Isaac Lab tasks on the cartpole. Call these once a version of the layer is installed."""

import torch

CART, POLE, ENVS, STEP_DT = "slider_to_cart", "cart_to_pole", 8, 0.02


def tensor(value):
    return getattr(value, "torch", value)


def shared_fields(robot=None, device="cpu"):
    from isaaclab.scene import InteractiveSceneCfg
    from isaaclab.sim import SimulationCfg
    from isaaclab.utils import configclass

    from isogym.isaaclab.robots import CARTPOLE_CFG

    chosen = (robot or CARTPOLE_CFG).replace(prim_path="{ENV_REGEX_NS}/Robot")

    @configclass
    class SceneCfg(InteractiveSceneCfg):
        robot = chosen

    sim, scene = SimulationCfg(dt=0.01, device=device), SceneCfg(num_envs=ENVS, env_spacing=4.0)
    return {"sim": sim, "scene": scene, "decimation": 2, "episode_length_s": 0.1, "seed": 3}


def group(settings=None, **terms):
    from isaaclab.managers import ObservationGroupCfg

    cfg = ObservationGroupCfg(**settings or {})
    for name, term in terms.items():
        setattr(cfg, name, term)
    return cfg


def joint_pos(env):
    return tensor(env.scene["robot"].data.joint_pos).clone()


def term_cfg(robot=None, device="cpu", **fields):
    """Episodes of five steps, in which the action pushes the cart."""
    from isaaclab import managers
    from isaaclab.envs import ManagerBasedRLEnvCfg, mdp

    defaults = {
        "actions": {"push": mdp.JointEffortActionCfg(asset_name="robot", joint_names=[CART], scale=100.0)},
        "observations": {"policy": group(joints=managers.ObservationTermCfg(func=joint_pos))},
        "rewards": {"alive": managers.RewardTermCfg(func=mdp.is_alive, weight=1.0)},
        "terminations": {"time_out": managers.TerminationTermCfg(func=mdp.time_out, time_out=True)},
    }
    return ManagerBasedRLEnvCfg(**shared_fields(robot, device) | defaults | fields)


def pushes(steps, columns=1):
    return 2 * torch.rand(steps, ENVS, columns, generator=torch.Generator().manual_seed(0)) - 1


def run(env, actions):
    """The policy's observations, the rewards and the dones of each step, on the CPU."""
    rows = []
    for action in actions:
        observations, *outcomes, _ = env.step(action.to(env.unwrapped.device))
        rows.append(torch.cat([observations["policy"], torch.stack(outcomes, dim=1)], dim=1))
    return torch.stack(rows).cpu()
