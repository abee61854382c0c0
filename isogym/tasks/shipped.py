"""The ids of the tasks that come with isogym. Their modules are imported when they are needed."""

import itertools
import re

from isogym.tasks.registry import register_task

_TUNED = "cartpole ant humanoid go1_flat go1_rough g1_flat g1_rough g1_tracking reach lift suction drawer".split()
_TUNED += "stand_in hover gates reorient peg".split()
_SMALLER_ON_A_CPU = "cartpole ant go1_flat g1_flat g1_rough reach hover gates".split()
_GYMNASIUM = {
    "planar": ["Hopper", "Walker2d", "HalfCheetah", "Swimmer"],
    "ant": ["Ant"],
    "humanoid": ["Humanoid", "HumanoidStandup"],
    "pendulums": ["InvertedPendulum", "InvertedDoublePendulum"],
    "arms": ["Reacher", "Pusher"],
}


def _recipes(package: str, agent: str) -> dict[str, str]:
    kinds = {"gpu": "gpu", "cpu": "cpu" if agent in _SMALLER_ON_A_CPU else "gpu"}
    return {name: f"{package}.agents:{agent}_{kind}" for name, kind in kinds.items() if agent in _TUNED}


def _register_direct(task: str, family: str, cfg: str, **agents: str) -> None:
    package = f"isogym.tasks.{family}"
    entry_points = {f"{key}_cfg": f"{package}.agents:{name}" for key, name in agents.items()}
    recipes = _recipes(package, agents.get("rsl_rl", "").removesuffix("_ppo"))
    register_task(
        task, env=f"{package}.env:{family.title()}Env", cfg=f"{package}.cfg:{cfg}", recipes=recipes, **entry_points
    )


def _register_composed(task: str, family: str, cfg: str, agent: str, has_recipes: bool = True) -> None:
    package = f"isogym.tasks.{family}"
    recipes = _recipes(package, agent) if has_recipes else {}
    register_task(task, cfg=f"{package}.{cfg}", recipes=recipes, rsl_rl_cfg=f"{package}.agents:{agent}_ppo")


def _register_gymnasium(module: str, name: str) -> None:
    package, agent = "isogym.tasks.gymnasium", re.sub("(?<=.)([A-Z])", r"_\1", name).lower()
    env, settings = f"{package}.{module}:{name}Env", f"{package}.agents:{agent}"
    recipes = {"gpu": f"{settings}_ppo", "cpu": f"{settings}_cpu"}
    register_task(f"Gymnasium-{name}-v5", env=env, cfg=f"{env}Cfg", recipes=recipes, rsl_rl_cfg=f"{settings}_ppo")


def register_shipped_tasks() -> None:
    _register_direct("Cartpole-Direct-v0", "cartpole", "CartpoleEnvCfg", rsl_rl="cartpole_ppo", skrl_sac="cartpole_sac")
    register_task(
        "Cartpole-Camera-Direct-v0",
        env="isogym.tasks.cartpole.camera:CartpoleCameraEnv",
        cfg="isogym.tasks.cartpole.camera:CartpoleCameraEnvCfg",
        rsl_rl_cfg="isogym.tasks.cartpole.agents:cartpole_camera_ppo",
    )
    _register_direct("Ant-Direct-v0", "locomotion", "AntEnvCfg", rsl_rl="ant_ppo")
    _register_direct("Humanoid-Direct-v0", "locomotion", "HumanoidEnvCfg", rsl_rl="humanoid_ppo")
    _register_direct(
        "Pendulum-MARL-Direct-v0", "pendulum", "PendulumEnvCfg", skrl_mappo="pendulum_mappo", skrl_ippo="pendulum_ippo"
    )
    for robot, ground in itertools.product(("go1", "g1"), ("flat", "rough")):
        for suffix, kind in (("-SelfCollision", "self_colliding_"), ("", "")):
            task = f"Velocity-{ground.title()}-{robot.title()}{suffix}-v0"
            _register_composed(task, "velocity", f"{robot}:{kind}{ground}_env_cfg", f"{robot}_{ground}")
    tracking = "isogym.tasks.tracking"
    register_task(
        "Tracking-G1-v0",
        cfg=f"{tracking}.g1:env_cfg",
        recipes=_recipes(tracking, "g1_tracking") | {"many": f"{tracking}.agents:g1_tracking_many"},
        choose_recipe=f"{tracking}.g1:choose_recipe",
        rsl_rl_cfg=f"{tracking}.agents:g1_tracking_ppo",
    )
    _register_composed("Reach-Franka-v0", "manipulation", "reach:env_cfg", "reach")
    _register_composed("Lift-Cube-Franka-v0", "manipulation", "lift:cube_env_cfg", "lift")
    register_task(
        "Lift-Cube-Franka-Pixels-v0",
        cfg="isogym.tasks.manipulation.pixels:env_cfg",
        rsl_rl_distillation_cfg="isogym.tasks.manipulation.agents:lift_pixels",
    )
    _register_composed("Pick-Suction-Franka-v0", "manipulation", "lift:suction_env_cfg", "suction")
    _register_composed("Lift-Soft-Franka-v0", "manipulation", "lift:soft_env_cfg", "lift", has_recipes=False)
    _register_composed("Lift-Soft-StandIn-Franka-v0", "manipulation", "stand_in:env_cfg", "stand_in")
    _register_composed("Open-Drawer-Franka-v0", "manipulation", "drawer:env_cfg", "drawer")
    _register_composed("Hover-Crazyflie-v0", "quadcopter", "hover:env_cfg", "hover")
    _register_composed("Gates-Crazyflie-v0", "quadcopter", "gates:env_cfg", "gates")
    _register_composed("Reorient-Cube-Allegro-v0", "inhand", "cfg:allegro_env_cfg", "reorient")
    _register_composed("Insert-Peg-Franka-v0", "insertion", "cfg:franka_env_cfg", "peg")
    for module, names in _GYMNASIUM.items():
        for name in names:
            _register_gymnasium(module, name)
