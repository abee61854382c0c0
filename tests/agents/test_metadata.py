"""An export's metadata, read by the rules in docs/formats.md, against the targets that the env sets."""

import types

import numpy as np
import pytest
import torch

from isogym.agents.metadata import policy_metadata
from isogym.envs import ManagerBasedRLEnv, managers, mdp
from tests.release.tasks import CART, POLE, DampedPush, terms_cfg


def make(events=None, **actions):
    cfg = terms_cfg()
    cfg.actions, cfg.commands, cfg.rewards, cfg.terminations, cfg.events = actions, {}, {}, {}, events or {}
    cfg.observations["policy"].terms = {"joints": managers.ObservationTermCfg(mdp.joint_pos)}
    robot = cfg.scene.entities["robot"]
    robot.init_state.joint_pos, robot.soft_joint_pos_limit_factor = {CART: 0.25, POLE: -0.5}, 0.5
    return ManagerBasedRLEnv(cfg, num_envs=4, device="cpu", seed=0)


def metadata_of(env):
    run = types.SimpleNamespace(launch=types.SimpleNamespace(task="Mine-v0"))
    actor = types.SimpleNamespace(memory_names=[], image_groups=[], new_memory=lambda count: [])
    return policy_metadata(run, env, "policy", actor)


def targets(part, action, previous):
    rule = part["parameters"]
    if part["target"] == "binary_position":
        return np.where(action < 0, rule["close"], rule["open"])
    value = part["offset"] + part["scale"] * np.clip(action, *part["clip"] or (-np.inf, np.inf))
    if part["target"] == "position":
        return value
    assert part["target"] == "smoothed_position"
    return previous + rule["alpha"] * (np.clip(value, *np.transpose(rule["target_clip"])) - previous)


@pytest.mark.parametrize(
    "cfg",
    [
        mdp.JointPositionActionCfg(joint_names=CART, scale=0.5, offset=0.1, clip=(-1.0, 2.0)),
        mdp.EMAJointPositionToLimitsActionCfg(joint_names=CART, scale=0.7, offset=0.2, alpha=0.25, clip=(-1.0, 2.0)),
        mdp.BinaryJointPositionActionCfg(joint_names=CART, open_command_expr=0.3, close_command_expr=-0.1),
    ],
    ids=["position", "ema", "binary"],
)
def test_the_documented_rule_gives_the_envs_targets(cfg):
    with make(cart=cfg) as env:
        env.reset()
        (part,), data = metadata_of(env)["actions"], env.scene["robot"].data
        expected = data.joint_pos.numpy()[:, :1].copy()
        for action in np.random.default_rng(0).normal(0, 2, (10, 4, 1)):
            env.step(torch.tensor(action, dtype=torch.float32))
            expected = targets(part, action, expected)
            np.testing.assert_allclose(data.joint_pos_target.numpy()[:, :1], expected, atol=1e-5)


def test_an_action_with_no_formula_is_called_custom(caplog):
    with make(push=managers.ActionTermCfg(class_type=DampedPush, clip=(-1.0, 1.0))) as env:
        env.reset()
        (part,) = metadata_of(env)["actions"]
    assert (part["target"], part["clip"]) == ("custom", [-1, 1]) and "push" in caplog.text
    assert part["parameters"]["class"].endswith(":DampedPush") and part["parameters"]["cfg"]["asset_name"] == "robot"


def miscalibrate(env, env_ids):
    data = env.scene["robot"].data
    for field in (
        "default_joint_pos",
        "default_root_pose",
        "joint_damping",
        "soft_joint_pos_limits",
        "joint_pos_limits",
    ):
        getattr(data, field).torch.add_(0.1 * torch.rand_like(getattr(data, field).torch))


def test_what_each_env_draws_is_left_out_and_what_all_share_is_kept():
    actions = {
        "pole": mdp.JointPositionActionCfg(joint_names=POLE),
        "cart": mdp.EMAJointPositionToLimitsActionCfg(joint_names=CART),
    }
    with make(**actions) as plain, make({"draw": managers.EventTermCfg(miscalibrate, "startup")}, **actions) as drawn:
        plain.reset(), drawn.reset()
        nominal, data = metadata_of(plain), drawn.scene["robot"].data
        assert nominal["robots"]["robot"]["default_joint_pos"] == [0.25, -0.5] != data.default_joint_pos[0].tolist()
        assert metadata_of(drawn) == nominal and nominal["actions"][0]["offset"] == [-0.5]
        data.default_joint_pos[:, 1] = 0.75
        assert metadata_of(drawn)["actions"][0]["offset"] == [0.75]
