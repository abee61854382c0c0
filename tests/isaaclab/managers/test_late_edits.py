"""Edits of cfgs and fields while an env runs: each takes effect or is refused by name."""

import functools
from contextlib import closing

import pytest
import torch

from isogym.errors import ConfigError, UnsupportedError
from tests.isaaclab.carts import CART, ENVS, POLE, group, pushes, run, term_cfg


def make(**fields):
    from isaaclab.envs import ManagerBasedRLEnv

    return closing(ManagerBasedRLEnv(term_cfg(**fields)))


def test_episodes_follow_a_new_length(lab, device):
    with make(device=device) as env:
        env.reset()
        before = run(env, pushes(10))[:, 0, -1]
        env.cfg.episode_length_s = 0.16
        after = run(env, pushes(16))[:, 0, -1]
    assert (before.nonzero().flatten().tolist(), after.nonzero().flatten().tolist()) == ([4, 9], [7, 15])


def test_an_edit_that_the_step_cannot_follow_names_its_term(lab, device):
    from isaaclab.envs import mdp
    from isaaclab.managers import ObservationTermCfg, RewardTermCfg, SceneEntityCfg
    from isaaclab.utils.noise import GaussianNoiseCfg, UniformNoiseCfg

    def speed_of(joint, weight=1.0):
        chosen = {"asset_cfg": SceneEntityCfg("robot", joint_names=[joint])}
        return RewardTermCfg(func=mdp.joint_vel_l2, weight=weight, params=chosen)

    terms = {name: ObservationTermCfg(func=mdp.joint_vel) for name in ("plain", "noisy")}
    terms["noisy"].noise = UniformNoiseCfg(n_min=-0.1, n_max=0.1)
    observations = {"policy": group({"enable_corruption": True}, **terms)}
    with make(device=device, observations=observations, rewards={"speed": speed_of(CART)}) as env:
        env.reset()
        step, rewards = functools.partial(env.step, torch.ones(ENVS, 1, device=device)), env.reward_manager
        plain, noisy = env.observation_manager._group_obs_term_cfgs["policy"]
        edits = [
            (plain, "noise", UniformNoiseCfg(), "observations.policy.plain"),
            (plain, "clip", (-1.0, 1.0), "observations.policy.plain"),
            (noisy, "noise", GaussianNoiseCfg(), "observations.policy.noisy"),
            (env.termination_manager.get_term_cfg("time_out"), "time_out", False, "terminations.time_out"),
            (rewards.get_term_cfg("speed"), "func", mdp.is_alive, "rewards.speed"),
            (env.cfg, "decimation", 4, "cfg.decimation"),
        ]
        for cfg, name, value, named in edits:
            old = getattr(cfg, name)
            setattr(cfg, name, value)
            with pytest.raises(ConfigError, match=f"{named}.* cannot change"):
                step()
            setattr(cfg, name, old)
        noisy.noise = UniformNoiseCfg(n_min=-0.2, n_max=0.2)
        rewards.set_term_cfg("speed", speed_of(CART, weight=-1.0))
        assert step()[1].max() < 0
        rewards.set_term_cfg("speed", speed_of(POLE))
        with pytest.raises(ConfigError, match="rewards.speed: the entities"):
            step()


@pytest.mark.parametrize("fuse", [False, True])
def test_under_2x_a_computed_field_may_be_kept_or_overwritten(lab2, fuse, device):
    from isaaclab.managers import ManagerTermBase, RewardTermCfg

    class Moved(ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.last = torch.zeros_like(env.scene["robot"].data.body_pos_w)

        def __call__(self, env):
            data = env.scene["robot"].data
            data.body_pos_w[:] = 0
            now, last = data.body_pos_w, self.last
            self.last = now
            return (now - last)[:, 1].norm(dim=1) / env.step_dt

    rewards = {"moved": RewardTermCfg(func=Moved, weight=1.0)}
    with make(device=device, rewards=rewards, episode_length_s=1.0, fuse_torch=fuse) as env:
        env.reset()
        rows = run(env, pushes(12))
    torch.testing.assert_close(rows[1:, :, 2], rows[:, :, 0].diff(dim=0).abs(), atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("field", ["observations", "events", "rewards"])
def test_a_failure_while_the_env_is_made_names_its_term(lab, field):
    from isaaclab import managers

    def broken(*_):
        raise KeyError("oops")

    class Broken(managers.ManagerTermBase):
        __init__ = broken

        def __call__(self, env):
            return 0.0

    terms = {
        "observations": {"policy": group(bad=managers.ObservationTermCfg(func=lambda env: broken()))},
        "events": {"bad": managers.EventTermCfg(func=lambda env, env_ids: broken(), mode="startup")},
        "rewards": {"bad": managers.RewardTermCfg(func=Broken, weight=1.0)},
    }
    with pytest.raises(KeyError) as caught:
        make(**{field: terms[field]})
    assert any(field in note and "bad" in note for note in caught.value.__notes__)


def test_what_the_layer_lacks_says_what_to_do(lab2):
    with pytest.raises(UnsupportedError, match="spawn cfg"):
        from pxr import PhysxSchema  # noqa: F401
    with make() as env:
        robot = env.scene["robot"]
        with pytest.raises(AttributeError, match="Keep the wrenches"):
            _ = robot.permanent_wrench_composer.composed_force
        with pytest.raises(UnsupportedError, match="class_type"):
            next(iter(robot.actuators.values()))._saturation_effort = 1.0
