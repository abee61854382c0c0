"""What the managers do with their terms, on the Cartpole."""

import gymnasium as gym
import numpy as np
import pytest
import torch
import warp as wp

from examples.cartpole_terms import cartpole_cfg
from isogym.configs import configclass
from isogym.envs import ManagerBasedRLEnv, mdp
from isogym.envs.managers import (
    CurriculumTermCfg,
    EventTermCfg,
    GaussianNoiseCfg,
    ManagerTermBase,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TerminationTermCfg,
    UniformNoiseCfg,
)
from isogym.errors import ConfigError

COUNT = 256


def make(cfg, device="cpu", num_envs=COUNT, seed=0):
    return ManagerBasedRLEnv(cfg, device=device, num_envs=num_envs, seed=seed)


def pushes(step, count=COUNT):
    return np.random.default_rng(step).uniform(-1, 1, (count, 1)) + np.resize([-0.7, 0.0, 0.7], (count, 1))


def test_terms_give_the_direct_tasks_episodes(device):
    with (
        make(cartpole_cfg(), device) as terms,
        gym.make("Cartpole-Direct-v0", num_envs=COUNT, device=device, seed=0) as direct,
    ):
        torch.testing.assert_close(terms.reset()[0], direct.reset()[0])
        falls = 0
        for step in range(320):
            own, expected = terms.step(pushes(step)), direct.step(pushes(step))
            torch.testing.assert_close(own[:4], expected[:4])
            torch.testing.assert_close(own[4]["final_obs"], expected[4]["final_obs"])
            falls += own[2].sum()
        log = own[4]["log"]
        assert log["Episode_Termination/off_the_rail"] > 0.5 and falls > COUNT
        assert terms.reward_manager.active_terms == ["alive", "terminated", "pole_pos", "cart_vel", "pole_vel"]


def test_noise_clip_scale_delay_and_history_apply_in_order(device):
    @configclass
    class Processed(ObservationGroupCfg):
        enable_corruption = True
        uniform = ObservationTermCfg(mdp.joint_pos, UniformNoiseCfg(-0.1, 0.3))
        gaussian = ObservationTermCfg(mdp.joint_pos, GaussianNoiseCfg(1.0, 0.5))
        clipped = ObservationTermCfg(mdp.joint_pos, UniformNoiseCfg(0.2, 0.2), clip=(-0.3, 0.4), scale=(2.0, -3.0))
        late = ObservationTermCfg(mdp.joint_pos, delay_min_lag=1, delay_max_lag=3, history_length=2)

    cfg = cartpole_cfg()
    cfg.episode_length_s, cfg.observations["processed"] = 10 / 60, Processed()
    with make(cfg, device) as env:
        steps = [{key: each.clone() for key, each in env.reset()[0].items()}]
        for step in range(19):
            observations, *_, info = env.step(pushes(step))
            steps.append({key: each.clone() for key, each in observations.items()})
            if step == 9:
                last = {key: each.clone() for key, each in info["final_obs"].items()}
        env.cfg.observations["processed"].enable_corruption = False
        observations = env.step(pushes(0))[0]
        assert torch.equal(observations["processed"][:, :2], observations["policy"][:, :2])
    lags = []
    for episode in ([*steps[:10], last], steps[10:]):
        true, seen = (torch.stack([each[key] for each in episode]).cpu() for key in ("policy", "processed"))
        true, time = true[..., :2], torch.arange(len(episode))
        uniform, gaussian = seen[..., :2] - true, seen[..., 2:4] - true
        assert [uniform.min(), uniform.mean(), uniform.max()] == pytest.approx([-0.1, 0.1, 0.3], abs=0.01)
        assert [gaussian.mean(), gaussian.std()] == pytest.approx([1.0, 0.5], abs=0.03)
        noises = torch.cat([uniform[1:], uniform[:-1], gaussian[1:]], -1).flatten(0, 1)
        assert (torch.corrcoef(noises.T) - torch.eye(6)).abs().max() < 0.08
        torch.testing.assert_close(seen[..., 4:6], (true + 0.2).clamp(-0.3, 0.4) * torch.tensor([2, -3]))
        by_lag = [torch.cat([true[(time - lag - 1).clamp(0)], true[(time - lag).clamp(0)]], -1) for lag in (1, 2, 3)]
        fits = torch.stack([(each == seen[..., 6:]).all(2).all(0) for each in by_lag])
        assert (fits.sum(0) == 1).all() and fits.sum(1).min() > COUNT / 5
        lags.append(fits.int().argmax(0))
    assert not torch.equal(*lags)


def test_tuning_takes_effect_and_compiles_nothing(device):
    def modules(env):
        return {kernel.module for kernel in env.sim.dispatcher.kernels(env.stepper._step, 0)}

    with make(cartpole_cfg(), device) as env:
        env.reset()
        env.step(pushes(0))
        for term in env.cfg.rewards.values():
            term.weight = 0.0
        env.reward_manager.set_term_cfg("alive", RewardTermCfg(mdp.is_alive, 120.0))
        env.cfg.events["cart"].params["position_range"] = (2.0, 2.0)
        assert env.step(pushes(0))[1].tolist() == pytest.approx([2.0] * COUNT)
        assert env.reset()[0]["policy"][:, 0].tolist() == [2.0] * COUNT
        with make(env.cfg, device, num_envs=33, seed=5) as other:
            other.reset()
            assert modules(other) == modules(env)
        env.cfg.rewards["alive"].weight = "much"
        with pytest.raises(ConfigError, match="rewards.alive.weight"):
            env.step(pushes(0))


def pole_angle(env, asset_cfg, factor=1.0):
    return factor * env.scene[asset_cfg.name].data.joint_pos.torch[:, asset_cfg.joint_ids]


class StepsSeen(ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.steps = torch.zeros(env.num_envs, device=env.device)

    def reset(self, env_ids):
        self.steps[env_ids] = 0

    def __call__(self, env):
        self.steps += 1
        return self.steps


def test_torch_functions_serve_as_every_kind_of_term(device):
    def place_cart(env, env_ids, at):
        env.scene["robot"].write_joint_position_to_sim_index(position=at, joint_ids=[0], env_ids=env_ids)

    cfg, pole = cartpole_cfg(), {"asset_cfg": SceneEntityCfg("robot", "cart_to_pole")}
    cfg.observations["policy"].terms["angle"] = ObservationTermCfg(pole_angle, scale=2.0, params=pole | {"factor": 3})
    cfg.rewards = {"steps": RewardTermCfg(StepsSeen, 60.0), "alive": RewardTermCfg(mdp.is_alive, 6.0)}
    cfg.terminations["far"] = TerminationTermCfg(lambda env: env.scene["robot"].data.joint_pos.torch[:, 0] > 0.6)
    cfg.events["place"] = EventTermCfg(place_cart, "reset", params={"at": 0.5})
    cfg.curriculum = {"seven": CurriculumTermCfg(lambda env, env_ids: 7.0)}
    with make(cfg, device) as env:
        env.reset()
        age, resets = torch.zeros(COUNT, device=device), 0
        for step in range(30):
            observations, reward, terminated, _, info = env.step(pushes(step))
            for seen in (observations["policy"], info["final_obs"]["policy"]):
                torch.testing.assert_close(seen[:, 4], 6 * seen[:, 1])
            assert torch.equal(terminated, info["final_obs"]["policy"][:, 0] > 0.6)
            assert (observations["policy"][terminated, 0] == 0.5).all()
            torch.testing.assert_close(reward, age + 1 + 0.1 * ~terminated)
            age, resets = (age + 1) * ~terminated, resets + terminated.sum()
        assert resets > COUNT and info["log"]["Curriculum/seven"] == 7


@wp.func
def count_event(env: int, counts: wp.array[int]) -> None:
    counts[env] = counts[env] + 1


def test_events_and_schedules_keep_their_times(device):
    cfg, counts = cartpole_cfg(), {mode: wp.zeros(COUNT, dtype=int, device=device) for mode in ("startup", "reset")}
    cfg.episode_length_s, cfg.terminations, counts["interval"] = 1.0, None, wp.zeros(COUNT, dtype=int, device=device)
    cfg.events = {mode: EventTermCfg(count_event, mode, (0.1, 0.3), params={"counts": counts[mode]}) for mode in counts}
    cfg.rewards = {"alive": RewardTermCfg(mdp.is_alive, 60.0)}
    later = {"term_name": "alive", "weight": 120.0, "num_steps": 100}
    shorter = {"address": "actions.push.scale", "modify_fn": lambda env, step, scale: 1.0 if step >= 50 else None}
    cfg.curriculum = {
        "weight": CurriculumTermCfg(mdp.modify_reward_weight, params=later),
        "scale": CurriculumTermCfg(mdp.modify_term_cfg, params=shorter),
    }
    with make(cfg, device) as env:
        env.reset()
        rewards, efforts = [], []
        for _ in range(130):
            rewards.append(env.step(torch.full((COUNT, 1), 0.1))[1][0].item())
            efforts.append(env.scene["robot"].data.joint_effort_target.torch[0, 0].item())
    seen = {mode: each.numpy() for mode, each in counts.items()}
    assert rewards == pytest.approx([1.0] * 100 + [2.0] * 30)
    assert efforts[49:51] == pytest.approx([10.0, 0.1])
    assert set(seen["startup"]) == {1} and set(seen["reset"]) == {3}
    assert seen["interval"].mean() == pytest.approx(2 * 4.6 + 0.35, abs=0.4) and np.ptp(seen["interval"]) > 2


def spoil(path, value):
    cfg = node = cartpole_cfg()
    *parents, last = path.split(".")
    for key in parents:
        node = node[key] if isinstance(node, dict) else getattr(node, key)
    (node if isinstance(node, dict) else vars(node))[last] = value
    return cfg


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("rewards.alive", mdp.is_alive, "rewards.alive must be a RewardTermCfg"),
        ("rewards.alive.weight", float("nan"), "weight"),
        ("rewards.alive.func", mdp.base_lin_vel, "rewards.alive must return one number"),
        ("rewards.alive.func", "no.such:term", "rewards.alive: cannot import"),
        ("rewards.alive.func", mdp.base_height_l2, r"needs params\['target_height'\]"),
        ("rewards.alive.func", mdp.undesired_contacts, "sensor_cfg"),
        ("rewards.alive.func", lambda env: torch.zeros(3), "rewards.alive must return 1 value"),
        ("rewards.pole_pos.params", {"asset_cfg": SceneEntityCfg("robt")}, "no 'robt'. Valid choices: robot"),
        ("rewards.pole_pos.params", {"asset_cfg": SceneEntityCfg("robot", "knee")}, "'knee' matches no joint"),
        ("events.cart.params.position_rang", (0, 1), "Did you mean 'position_range'"),
        ("events.cart.params.position_range", (0, 1, 2), "events.cart.params.position_range must be 2"),
        ("events.cart.mode", "sometimes", "startup"),
        ("observations.policy.terms.joint_pos.history_length", 10**6, "history_length"),
        ("observations.policy.terms.joint_pos.scale", (1, 2, 3), "scale must be 2"),
        ("observations.policy", None, 'a group called "policy"'),
        ("actions.push.scale", {"knee": 1.0}, "'knee' matches no joint of this action"),
        ("actions", {}, "actions needs a term"),
    ],
)
def test_a_bad_term_is_named(path, value, message):
    with pytest.raises(ConfigError, match=message), make(spoil(path, value)) as env:
        env.reset()
        env.step(pushes(0))
