"""Isaac Lab's cfg classes for rsl_rl, on isogym's own tasks."""

import gymnasium as gym
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from rsl_rl.algorithms import PPO
from tensordict import TensorDict

import isogym
from isogym.configs import MISSING
from isogym.errors import ConfigError, UnsupportedError
from isogym.tasks import rsl_rl_runner_cfg as lab
from isogym.tasks.rsl_rl_settings import current_settings
from tests.cli.commands import QUICK, play, train


def runner_cfg(**policy):
    sizes = {"init_noise_std": 0.5, "actor_hidden_dims": [8], "critic_hidden_dims": [6], "activation": "tanh"}
    return lab.RslRlOnPolicyRunnerCfg(
        num_steps_per_env=8,
        max_iterations=5,
        save_interval=5,
        empirical_normalization=True,
        policy=lab.RslRlPpoActorCriticCfg(**sizes | policy),
        algorithm=lab.RslRlPpoAlgorithmCfg(
            "PPO", 2, 2, 1e-3, "fixed", 0.9, 0.8, 0.0, 0.01, 1.0, "adam", 1.0, True, 0.2
        ),
    )


@given(
    st.sampled_from([MISSING, None, {}, False, True]), st.booleans(), st.sampled_from(["scalar", "log"]), st.booleans()
)
def test_rsl_rl_builds_what_an_old_cfg_describes(own_normalization, has_critic_group, scale, is_state_dependent):
    cfg = runner_cfg(
        critic_obs_normalization=own_normalization, noise_std_type=scale, state_dependent_std=is_state_dependent
    )
    groups = TensorDict(policy=torch.zeros(2, 3), batch_size=[2])
    if has_critic_group:
        groups["critic"] = torch.zeros(2, 7)
    env = type("Env", (), {"num_envs": 2, "num_actions": 4})
    alg = PPO.construct_algorithm(groups, env, cfg.runner_dict(list(groups.keys())) | {"multi_gpu": None}, "cpu")
    alg.actor(groups, stochastic_output=True)
    torch.testing.assert_close(alg.actor.output_std, torch.full((2, 4), 0.5))
    assert alg.critic.mlp[0].weight.shape == (6, 7 if has_critic_group else 3)
    assert (alg.actor.obs_normalization, alg.critic.obs_normalization) == (True, own_normalization is not False)


def test_the_policy_set_of_rsl_rl_3_is_the_actors_and_the_critics_default():
    cfg = runner_cfg().replace(obs_groups={"policy": ["joints", "scan"]})
    assert cfg.runner_dict(["joints", "scan"])["obs_groups"] == {
        role: ["joints", "scan"] for role in ("actor", "critic")
    }


def test_nothing_is_dropped_in_silence(caplog):
    current_settings({"algorithm": {"gamma": 0.9}, "policy": {"dropout": 0.1}})
    assert "no use for: dropout" in caplog.text
    with pytest.raises(UnsupportedError, match="MLPModel"):
        runner_cfg(class_name="MyActorCritic").runner_dict()
    with pytest.raises(ConfigError, match="agent.policy.activation needs a value"):
        runner_cfg(activation=MISSING).runner_dict()
    with pytest.raises(UnsupportedError, match="std_type='log'"):
        runner_cfg(noise_std_type="log").as_ppo_cfg()


def test_a_task_may_register_one(tmp_path, monkeypatch):
    spec = gym.registry["Cartpole-Direct-v0"]
    monkeypatch.setitem(spec.kwargs, "rsl_rl_cfg_entry_point", runner_cfg)
    assert isogym.load_agent_cfg(spec.id).algorithm.gamma == 0.9
    checkpoint = train(tmp_path, spec.id, *QUICK)
    actor = torch.load(checkpoint, weights_only=False)["actor_state_dict"]
    assert actor["mlp.0.weight"].shape == (8, 4)
    assert actor["obs_normalizer.count"] == 2 * 8 * 16
    assert play(checkpoint, "--device", "cpu", "--num_envs", "4")["episodes"] == 4
