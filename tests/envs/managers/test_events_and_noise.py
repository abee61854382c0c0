"""Events, noise and modifiers, on every kind of env."""

import gymnasium as gym
import pytest
import torch
import warp as wp

import isogym
from isogym.envs import mdp
from isogym.envs.managers import (
    ConstantNoiseCfg,
    EventTermCfg,
    GaussianNoiseCfg,
    ModifierBase,
    ModifierCfg,
    NoiseCfg,
    NoiseModelCfg,
    NoiseModelWithAdditiveBiasCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    UniformNoiseCfg,
)
from isogym.errors import ConfigError
from tests.envs.carts import STILL, Counting, cart, end_in, joint_pos


@wp.func
def count(env: int, counts: wp.array[int]) -> None:
    counts[env] = counts[env] + 1


def counting(mode, interval=None, **settings):
    return EventTermCfg(count, mode, interval, params={"counts": wp.zeros(4, dtype=int, device="cpu")}, **settings)


def test_a_direct_env_has_events_of_every_mode():
    stages = []
    events = {
        "early": EventTermCfg(lambda env, env_ids: stages.append((env.sim.is_editable(), env_ids)), "prestartup"),
        "startup": counting("startup"),
        "reset": counting("reset"),
        "rested": counting("reset", min_step_count_between_reset=5),
        "own": counting("interval", (0.05, 0.15)),
        "kept": counting("interval", (0.1, 0.1), resample_interval_on_reset=False),
        "shared": counting("interval", (0.02, 0.2), is_global_time=True),
        "tilt": EventTermCfg(
            mdp.reset_joints_by_offset, "reset", params={"position_range": (0.2, 0.2), "velocity_range": (0, 0)}
        ),
    }
    with Counting(events=events, episode_length_s=10.0) as env:
        counts = {name: each.params["counts"].numpy() for name, each in events.items() if "counts" in each.params}
        env.reset()
        assert stages == [(True, None)] and (joint_pos(env) - 0.2).abs().max() < 1e-6
        shared_at = []
        for step in range(60):
            end_in(env, 1 + (step % 2 == 0))
            before = counts["shared"][0]
            env.step(STILL)
            assert len(set(counts["shared"])) == 1
            shared_at += [step] * int(counts["shared"][0] - before)
        assert len(set(torch.tensor(shared_at).diff().tolist())) > 2
        assert counts["startup"].tolist() == [1] * 4 and counts["kept"].tolist() == [10] * 4
        assert counts["reset"].tolist() == [31, 1, 1, 1] and counts["rested"].tolist() == [11, 1, 1, 1]
        assert counts["own"][0] == 0 and counts["own"][1:].min() > 6
        env.event_manager.apply("startup", [2])
        assert counts["startup"].tolist() == [1, 1, 2, 1]


def biased(**settings):
    bias = UniformNoiseCfg(1.0, 2.0, operation="abs")
    return NoiseModelWithAdditiveBiasCfg(ConstantNoiseCfg(0.0), bias, **settings)


def test_a_direct_envs_noise_keeps_its_bias_for_an_episode(device):
    doubled = NoiseModelCfg(ConstantNoiseCfg(2.0, operation="scale"))
    with Counting(action_noise_model=doubled, observation_noise_model=biased(), device=device) as env:
        bias = env.reset()[0]["policy"].clone()
        assert bias.min() >= 1 and bias.max() <= 2 and len(bias.unique()) == 4
        end_in(env, 6)
        for step in range(6):
            actions = STILL + step
            observations, reward, _, _, info = env.step(actions)
            assert reward.tolist() == [2 * step] * 4 and (actions == step).all()
            torch.testing.assert_close(info["final_obs"]["policy"][1:], bias[1:] + step + 1)
        torch.testing.assert_close(info["final_obs"]["policy"][0], bias[0] + 60)
        assert 1 <= observations["policy"][0] <= 2 and observations["policy"][0] != bias[0]


def test_each_agent_has_its_own_noise():
    cfg = isogym.load_task_cfg("Pendulum-MARL-Direct-v0")
    first, second = cfg.possible_agents
    noisy = cfg.replace(
        action_noise_model={first: NoiseModelCfg(ConstantNoiseCfg(0.5))},
        observation_noise_model={second: NoiseModelCfg(ConstantNoiseCfg(3.0))},
    )

    def make(cfg):
        return gym.make("Pendulum-MARL-Direct-v0", cfg=cfg, num_envs=4, device="cpu", seed=0)

    with make(noisy) as env, make(cfg) as plain:
        env.reset(), plain.reset()
        seen, expected = env.step({first: STILL, second: STILL})[0], plain.step({first: STILL + 0.5, second: STILL})[0]
        torch.testing.assert_close(seen, {first: expected[first], second: expected[second] + 3})
    with make(cfg.replace(action_noise_model={"nobody": biased()})) as env, pytest.raises(ConfigError, match="nobody"):
        env.reset()


class Summed(ModifierBase):
    def __init__(self, cfg, data_dim, device):
        super().__init__(cfg, data_dim, device)
        self.total = torch.zeros(data_dim, device=device)

    def reset(self, env_ids=None):
        self.total[env_ids] = 0

    def __call__(self, data):
        self.total += data
        return self.total


@wp.func
def twos(env: int) -> wp.vec2:
    return wp.vec2(2.0, 2.0)


def test_every_kind_of_noise_and_modifier_applies_to_a_term(device):
    modifiers = [ModifierCfg(Summed), ModifierCfg(lambda data, by: data.mul_(by), {"by": 10.0})]
    terms = {
        "scaled": ObservationTermCfg(twos, UniformNoiseCfg(2.0, 3.0, operation="scale")),
        "replaced": ObservationTermCfg(twos, GaussianNoiseCfg(-1.0, 0.5, operation="abs")),
        "constant": ObservationTermCfg(twos, ConstantNoiseCfg(0.5)),
        "by_element": ObservationTermCfg(twos, UniformNoiseCfg(torch.tensor([0.0, 10.0]), (1.0, 11.0))),
        "function": ObservationTermCfg(twos, NoiseCfg(func=lambda data, cfg: -data), scale=3.0),
        "model": ObservationTermCfg(twos, biased(sample_bias_per_component=False)),
        "modified": ObservationTermCfg(twos, modifiers=modifiers),
    }
    groups = {"policy": ObservationGroupCfg(True, False, terms=terms)}
    with cart(observations=groups, device=device, num_envs=512) as env:
        actions = torch.zeros(512, 1)
        first = env.reset()[0]["policy"]["model"].clone()
        end_in(env, 4)
        for _ in range(5):
            seen = env.step(actions)[0]["policy"]
        scaled, replaced, by_element = (seen[name] for name in ("scaled", "replaced", "by_element"))
        assert [scaled.min().item(), scaled.max().item()] == pytest.approx([4, 6], abs=0.03)
        assert [replaced.mean().item(), replaced.std().item()] == pytest.approx([-1, 0.5], abs=0.06)
        assert by_element.mean(0).tolist() == pytest.approx([2.5, 12.5], abs=0.05)
        assert (seen["constant"] == 2.5).all() and (seen["function"] == -6).all()
        assert torch.equal(seen["model"][1:], first[1:]) and torch.equal(*first.T) and first.std() > 0.2
        assert seen["modified"][:2, 0].tolist() == [40, 120]
        env.cfg.observations["policy"].enable_corruption = False
        seen = env.step(actions)[0]["policy"]
        assert [seen[name][1, 0].item() for name in terms] == [2, 2, 2, 2, 6, 2, 140]


@wp.func
def length(env: int, episode_length: wp.array[int]) -> float:
    return float(episode_length[env])


def test_a_delay_is_drawn_again_as_often_as_its_cfg_says():
    term = ObservationTermCfg(length, delay_max_lag=3, delay_hold_prob=0.75)
    with cart(observations={"policy": ObservationGroupCfg(terms={"late": term})}, num_envs=512) as env:
        env.reset()
        lags = torch.stack([step + 1 - env.step(torch.zeros(512, 1))[0]["policy"] for step in range(12)])[3:]
        assert lags.unique().tolist() == [0, 1, 2, 3]
        assert (lags.diff(dim=0) != 0).float().mean() == pytest.approx(0.25 * 3 / 4, abs=0.02)
