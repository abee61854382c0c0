import dataclasses
import math

import gymnasium as gym
import pytest
import torch

import isogym
from isogym.assets import IdealPDActuatorCfg
from isogym.envs.divergence_causes import _parameter_causes

CARTPOLE, ANT = "Cartpole-Direct-v0", "Ant-Direct-v0"


def warnings_of(caplog, task, device, spoil, edit=lambda cfg: None):
    """`spoil(robot, actions)` runs before each of 30 steps."""
    cfg = isogym.load_task_cfg(task)
    edit(cfg)
    with gym.make(task, cfg=cfg, num_envs=4, device=device, seed=0) as env:
        env.reset()
        for _ in range(30):
            actions = torch.full(env.action_shape, 0.1, device=device)
            spoil(env.sim.articulations[0], actions)
            env.step(actions)[-1]["divergences"].cpu()  # or a GPU may be behind to the end
    return [each.getMessage() for each in caplog.records if "diverged" in each.getMessage()]


def writing(field, value):
    return lambda robot, _: getattr(robot.data, field).torch[2].fill_(value)


def aiming_far(robot, _):
    for field in ("joint_effort_limits", "joint_vel_limits", "joint_vel_target"):
        getattr(robot.data, field).torch[2] = 1e20


def pushing(robot, _):
    robot.permanent_wrench_composer.set_forces_and_torques_index(forces=[1e15, 0, 0], env_ids=[2])


@pytest.mark.parametrize(
    ("task", "spoil", "cause"),
    [
        (CARTPOLE, lambda _, actions: actions[2].fill_(math.nan), "its actions were not finite"),
        (CARTPOLE, aiming_far, "robot's joint targets"),
        (ANT, pushing, "external wrench on robot"),
        (CARTPOLE, writing("body_mass", math.nan), "robot's body_mass is negative or not finite"),
        (CARTPOLE, writing("joint_vel", 1e25), "Likely cause: it moved too fast for the step"),
        (ANT, writing("root_velocity", 1e5), "integrator=midpoint"),
    ],
    ids=["actions", "targets", "wrench", "parameter", "state", "tumbling"],
)
def test_the_first_divergence_names_its_cause_once(caplog, device, task, spoil, cause):
    (warning,) = warnings_of(caplog, task, device, spoil)
    assert warning.startswith("Env 2 diverged") and cause in warning


def test_explicit_gains_that_are_too_stiff_are_named_with_their_joint(caplog, device):
    def edit(cfg):
        gains = IdealPDActuatorCfg([".*"], 0.0, 1e9, joint_effort_limit=1e30, joint_velocity_limit=1e30)
        cfg.scene.robot.actuators = {"all": gains}

    (warning,) = warnings_of(caplog, CARTPOLE, device, lambda *_: None, edit)
    assert "explicit gains are too stiff at robot's cart_to_pole" in warning and "ImplicitActuatorCfg" in warning


def test_a_healthy_env_says_nothing(caplog, device):
    assert not warnings_of(caplog, ANT, device, lambda *_: None)


def test_a_stiff_spring_and_a_weightless_link_are_suspected():
    with gym.make(CARTPOLE, num_envs=4, device="cpu") as env:
        robot = env.sim.articulations[0]
        assert not list(_parameter_causes(robot, 0))
        robot.data.joint_armature.torch.zero_()
        robot.data.body_mass.torch[1, -1] = 1e-6
        assert "pole has very little mass" in next(_parameter_causes(robot, 1))
        robot.model.joints[0] = dataclasses.replace(robot.model.joints[0], spring_stiffness=1e9)
        assert "spring is too stiff at robot's slider_to_cart" in next(_parameter_causes(robot, 0))
