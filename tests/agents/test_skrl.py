"""skrl's own trainer and agents, on the wrapper."""

import pytest
import torch
from skrl.trainers.torch import SequentialTrainer

from isogym.agents import SkrlVecEnvWrapper
from isogym.agents.skrl.agents import make_agent
from isogym.errors import ConfigError
from isogym.tasks.skrl_cfg import SkrlPpoCfg, SkrlSacCfg
from tests.agents.stamped import ends_early, stamped

RAW = {"max_iterations": 1, "hidden_dims": [8], "obs_normalization": False}


def run(env, agent, steps):
    wrapped = SkrlVecEnvWrapper(env)
    settings = {"timesteps": steps, "disable_progressbar": True, "close_environment_at_exit": False}
    SequentialTrainer(env=wrapped, agents=wrapped.attach(agent), cfg=settings).train()
    return {name: tensor[:steps, :, 0].T.tolist() for name, tensor in agent.memory.tensors.items()}


def ppo_with_known_values(env, steps):
    """V = 50 times the episode's step number."""
    agent = make_agent(env, SkrlPpoCfg(steps, value_normalization=False, **RAW))
    critic = agent.models["value"]
    critic.compute = lambda inputs, role="": (50 * (inputs["states"][:, :1] - 100), {})
    return agent


def test_both_buffers_reach_the_memory_in_order_and_the_critics_stay_out_of_the_policy(device):
    with stamped(device) as env:
        agent = make_agent(env, SkrlPpoCfg(8, **RAW))
        stored = run(env, agent, 8)
    assert stored["observations"][0] == list(range(8)) and stored["states"][0] == list(range(100, 108))
    assert (agent.policy.mean[0].in_features, agent.value.network[0].in_features) == (4, 2)


def test_a_time_out_bootstraps_from_the_final_observation(device):
    # Env 1 terminates at step 2, env 2 at its time limit of 3, and env 3 only times out.
    with stamped(device, seconds=3 / 60, terminated=ends_early) as env:
        returns = run(env, ppo_with_known_values(env, 8), 8)["returns"]
        assert env.reward_buf.tolist() == [1] * 4
    assert (returns[1][1], returns[2][2]) == (1, 1)
    assert returns[3][2] == returns[3][5] == pytest.approx(1 + 0.99 * 150)
    assert returns[3][7] == pytest.approx(1 + 0.99 * 100)  # the rollout's end


def test_a_finite_horizon_does_not_bootstrap():
    with stamped(seconds=3 / 60) as env:
        env.cfg.is_finite_horizon = True
        assert run(env, ppo_with_known_values(env, 8), 8)["returns"][0][2] == 1


def test_a_replay_buffer_holds_the_final_observation_as_the_next():
    with stamped(seconds=3 / 60) as env:
        stored = run(env, make_agent(env, SkrlSacCfg(4, memory_size=64, batch_size=8, learning_starts=2, **RAW)), 5)
    assert stored["observations"][0] == [0, 1, 2, 0, 1] and stored["next_observations"][0] == [1, 2, 3, 1, 2]
    assert stored["next_states"][0] == [101, 102, 103, 101, 102] and not any(stored["terminated"][0])


def test_stepping_without_an_attached_agent_warns_once(caplog):
    with stamped() as env:
        wrapped = SkrlVecEnvWrapper(env)
        wrapped.reset()
        for _ in range(2):
            wrapped.step(torch.zeros(4, 1))
        assert caplog.text.count("attach(agent)") == 1
        env.cfg.compute_final_obs = False
        with pytest.raises(ConfigError, match="compute_final_obs"):
            SkrlVecEnvWrapper(env)
