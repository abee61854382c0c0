import warnings

import pytest

import isogym
from isogym.configs import UnknownFieldWarning, configclass
from isogym.envs import DirectRLEnvCfg
from isogym.envs.managers import ObservationGroupCfg, ObservationTermCfg, RewardTermCfg
from isogym.scene import InteractiveSceneCfg
from isogym.sim import SimulationCfg
from isogym.tasks.robots import CARTPOLE_CFG


@configclass
class Rewards:
    feet_air_time = RewardTermCfg(len, 1.0)


@configclass
class Task(DirectRLEnvCfg):
    rewards = Rewards()
    scene = InteractiveSceneCfg()
    sim = SimulationCfg()
    group = ObservationGroupCfg()
    gain_1 = 1.0

    def keep(self, name, value):
        setattr(self, name, value)


def run(statement):
    names = {"cfg": Task(), "robot": CARTPOLE_CFG.replace(), "Observed": ObservationTermCfg, **globals()}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        exec(compile(statement, "users_file.py", "exec"), names)
    return [each for each in caught if each.category is UnknownFieldWarning]


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("cfg.episode_lenght_s = 2.0", "'episode_length_s'?"),
        ("cfg.sim.gravty = (0, 0, 0)", "'gravity'?"),
        ("robot.actuators['cart'].stifness = 2.0", "'stiffness'?"),
        ("cfg.sim.phyiscs = cfg.sim.physics", "'physics'?"),
        ("cfg.scene.num_env = 4", "'num_envs'?"),
        ("cfg.rewards.feet_airtime = None", "'feet_air_time'?"),
        ("cfg.rewards.feet_air_time.wieght = 2.0", "'weight'?"),
        ("cfg.sim.quux = 1; cfg.sim.quux = 2", "declare it in a subclass."),
        ("configclass(type('Mine', (Task,), {'decimaton': 4}))", "'decimation'?"),
    ],
)
def test_an_unknown_field_warns_once_at_its_line_with_the_right_name(statement, advice):
    (warning,) = run(statement)
    assert str(warning.message).endswith(advice) and warning.filename == "users_file.py"


def test_a_cfgs_own_method_is_warned_of_a_near_miss():
    (warning,) = run("cfg.keep('episode_lenght_s', 2.0)")
    assert "'episode_length_s'?" in str(warning.message) and warning.filename == __file__


@pytest.mark.parametrize(
    "statement",
    [
        "cfg._cache = 1",
        "cfg.scene.second_robot = robot; cfg.scene.second_robot = None",
        "cfg.rewards.feet_air_time_2 = RewardTermCfg(len, 1.0)",
        "cfg.group.height = Observed(len)",
        "cfg.keep('action_scale', 2.0); cfg.keep('gain_2', None); cfg.action_scale = 3.0; cfg.replace(gain_2=0.0)",
        "configclass(type('Mine', (Task,), {'action_scale': 4, 'observation_scale': 1, 'speed': 1}))",
    ],
)
def test_what_is_meant_is_quiet(statement):
    assert not run(statement)


@pytest.mark.filterwarnings("error::isogym.configs.UnknownFieldWarning")
@pytest.mark.parametrize("task", ["Velocity-Rough-G1-v0", "Lift-Soft-Franka-v0", "Open-Drawer-Franka-v0"])
def test_shipped_tasks_set_only_fields_that_exist(task):
    assert isogym.load_task_cfg(task).rewards
