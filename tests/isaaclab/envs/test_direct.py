"""The direct envs, of one agent and of several, and their spaces."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
import torch

from isogym.errors import ConfigError
from tests.isaaclab.carts import ENVS, joint_pos, pushes, run, shared_fields, tensor, term_cfg


class Cart:
    """Hooks that give the numbers of `term_cfg`."""

    def _pre_physics_step(self, actions):
        self.actions = 100 * actions

    def _apply_action(self):
        self.scene["robot"].set_joint_effort_target(self.actions, joint_ids=[0])

    def _get_dones(self):
        return False, self.episode_length_buf >= self.max_episode_length

    def _get_rewards(self):
        return torch.full((self.num_envs,), self.step_dt, device=self.device)

    def _get_observations(self):
        return {"policy": joint_pos(self)}

    def _reset_idx(self, env_ids):
        self.extras.setdefault("log", {})["length"] = self.episode_length_buf[env_ids].float().mean()
        super()._reset_idx(env_ids)
        rest = tensor(self.scene["robot"].data.default_joint_pos)[env_ids]
        self.scene["robot"].write_joint_state_to_sim(rest, 0 * rest, env_ids=env_ids)


def make(*hooks, device="cpu", **fields):
    from isaaclab.envs import DirectRLEnv, DirectRLEnvCfg

    cfg = DirectRLEnvCfg(**shared_fields(None, device) | {"action_space": 1, "observation_space": 2} | fields)
    cfg.fuse_torch = True
    return closing(type("Task", (*hooks, Cart, DirectRLEnv), {})(cfg))


def test_a_direct_task_equals_its_terms_and_is_captured(lab, device):
    from isaaclab.envs import ManagerBasedRLEnv

    with closing(ManagerBasedRLEnv(term_cfg(device=device))) as env:
        expected = run(env, pushes(22))
    with make(device=device) as env:
        env.reset()
        torch.testing.assert_close(run(env, pushes(22)), expected)
        assert env.core_env.stepper.capture_obstacle() is None and env.steps_in_python is None
        assert env.read_log() == {"length": 5} and env.actions.cpu().equal(100 * pushes(22)[-1])


def test_events_and_noise_act_on_a_direct_env(lab, device):
    from isaaclab.managers import EventTermCfg, SceneEntityCfg
    from isaaclab.utils import noise

    calls = []

    def note(env, env_ids, asset_cfg):
        calls.append((env_ids if env_ids is None else len(env_ids), env.sim.is_playing()))

    params = {"asset_cfg": SceneEntityCfg("robot")}
    events = {mode: EventTermCfg(func=note, mode=mode, params=params) for mode in ("reset", "startup", "prestartup")}
    biased = noise.NoiseModelWithAdditiveBiasCfg(
        noise_cfg=noise.ConstantNoiseCfg(bias=0.0), bias_noise_cfg=noise.ConstantNoiseCfg(bias=1.0)
    )
    mute = noise.NoiseModelCfg(noise_cfg=noise.ConstantNoiseCfg(operation="scale"))
    with make(device=device, events=events, action_noise_model=mute, observation_noise_model=biased) as env:
        assert calls == [(None, False), (None, True)]
        assert env.reset()[0]["policy"].any() == (lab == "3.0")  # 2.x adds no noise at a reset
        seen = run(env, pushes(5))[:, 0, 0]
    assert calls[2:] == [(ENVS, True)] * 2 and seen[:4].unique().numel() == 1 and seen[4] == seen[0] + 1


def test_any_space_passes_through(lab3):
    class Nested:
        def _pre_physics_step(self, actions):
            self.given, self.actions = actions, actions["push"]

        def _get_observations(self):
            return {"policy": (joint_pos(self), {"age": self.episode_length_buf[:, None]}), "extra": self.reset_buf}

    with make(Nested, action_space={"push": 1, "gear": ({3}, [{2}, {4}])}, compute_final_obs=True) as env:
        assert env.actions["gear"][1].shape == (ENVS, 2)
        actions = {"gear": (torch.full((ENVS, 1), 2), torch.tensor([[1, 3]] * ENVS)), "push": pushes(1)[0]}
        observations, *_, extras = [env.step(actions) for _ in range(5)][-1]
        torch.testing.assert_close(env.given, actions)
        torch.testing.assert_close(extras["final_obs"]["policy"][1]["age"], torch.full((ENVS, 1), 5))
        assert observations["extra"].dtype == torch.bool and not observations["policy"][1]["age"].any()
        with pytest.raises(ConfigError, match="gear"):
            env.step(pushes(1)[0])


def test_spaces_survive_their_text(lab3):
    from isaaclab.envs.utils.spaces import deserialize_space, sample_space, serialize_space, spec_to_gym_space

    box = gym.spaces.Box(-1.0, np.array([1.0, np.inf], np.float32))
    for spec in (3, [2, 4], {5}, [{2}, {3}], (1, {"a": {2}}), box, gym.spaces.Dict(a=box, b=gym.spaces.Discrete(2))):
        assert deserialize_space(serialize_space(spec)) == spec
    drawn = sample_space(spec_to_gym_space((box, {3})), "cpu", batch_size=50)
    assert drawn[0].shape == (50, 2) and drawn[0].min() >= -1 and drawn[1].unique().tolist() == [0, 1, 2]
    with pytest.raises(ConfigError, match="no space"):
        spec_to_gym_space("3")


def test_several_agents_reset_together_and_act_as_one(lab):
    from isaaclab.envs import DirectMARLEnv, DirectMARLEnvCfg, multi_agent_to_single_agent, multi_agent_with_one_agent

    class Pair(Cart, DirectMARLEnv):
        def _pre_physics_step(self, actions):
            self.actions = actions["b"][:, 1:] - actions["a"]

        def _get_dones(self):
            never = torch.zeros(self.num_envs, dtype=torch.bool)
            return {"a": self.episode_length_buf >= 1, "b": self.episode_length_buf >= 3}, {"a": never, "b": never}

        def _get_rewards(self):
            return {"a": self.actions[:, 0], "b": torch.ones(self.num_envs)}

        def _get_observations(self):
            return {"a": joint_pos(self), "b": self.episode_length_buf[:, None].float()}

    spaces = {"action_spaces": {"a": 1, "b": 2}, "observation_spaces": {"a": 2, "b": 1}, "state_space": -1}
    with closing(Pair(DirectMARLEnvCfg(**shared_fields(), possible_agents=["b", "a"], **spaces))) as env:
        env.reset()
        observations, _, terminated, _, extras = env.step({"a": torch.ones(ENVS, 1), "b": torch.ones(ENVS, 2)})
        assert terminated["a"].all() and not terminated["b"].any() and {"a", "b"} <= extras.keys()
        assert env.state().equal(torch.cat([observations["b"], observations["a"]], dim=1))
        single, actions = multi_agent_to_single_agent(env), pushes(4, 3)
        single.reset()
        rows = run(single, actions)
        assert rows[:, 0, 0].tolist() == [1, 2, 0, 1] and rows[:, 0, -2].tolist() == [0, 0, 1, 0]
        torch.testing.assert_close(rows[..., -3], 1 + actions[..., 1] - actions[..., 2])
        alone = multi_agent_with_one_agent(env)
        alone.reset()
        torch.testing.assert_close(alone.step({"single-agent": actions[0]})[1]["single-agent"], rows[0, :, -3])
