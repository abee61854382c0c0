"""Stock managers in an env class of a project's own, against the layer's env of the same terms."""

from contextlib import closing

import pytest
import torch
from rsl_rl.env import VecEnv
from rsl_rl.runners import OnPolicyRunner

from isogym.agents import CapturedRunner
from isogym.errors import UnsupportedError
from tests.isaaclab.carts import ENVS, STEP_DT, joint_pos, pushes, run, term_cfg
from tests.isaaclab.envs import test_direct


class OwnEnv(VecEnv):
    def __init__(self, cfg):
        from isaaclab import managers
        from isaaclab.scene import InteractiveScene
        from isaaclab.sim import SimulationContext

        self.cfg, self.num_envs, self.num_actions, self.device, self.step_dt = cfg, ENVS, 1, cfg.sim.device, STEP_DT
        self.max_episode_length, self.max_episode_length_s, self.extras = 5.0, 0.1, {}
        self.sim = SimulationContext(cfg.sim)
        self.scene = InteractiveScene(cfg.scene)
        self.sim.reset()
        self.reward_manager = managers.RewardManager(cfg.rewards, self)
        self.event_manager = managers.EventManager(cfg.events, self)
        self.command_manager = managers.CommandManager(cfg.commands, self)
        self.action_manager = managers.ActionManager(cfg.actions, self)
        self.termination_manager = managers.TerminationManager(cfg.terminations, self)
        self.episode_length_buf = torch.zeros(ENVS, dtype=torch.long, device=self.device)
        self.restart(torch.arange(ENVS, device=self.device))

    def restart(self, env_ids):
        self.event_manager.apply("reset", env_ids, global_env_step_count=0)
        managers = self.action_manager, self.reward_manager, self.command_manager, self.termination_manager
        self.extras["log"] = {key: value for each in managers for key, value in each.reset(env_ids).items()}
        self.episode_length_buf[env_ids] = 0

    def get_observations(self):
        return joint_pos(self), {"observations": {}}

    def step(self, actions):
        self.action_manager.process_action(actions)
        for _ in range(2):
            self.action_manager.apply_action()
            self.scene.write_data_to_sim()
            self.sim.step()
            self.scene.update(STEP_DT / 2)
        self.episode_length_buf += 1
        dones, rewards = self.termination_manager.compute(), self.reward_manager.compute(STEP_DT)
        if dones.any():
            self.restart(dones.nonzero()[:, 0])
        self.command_manager.compute(STEP_DT)
        if "interval" in self.event_manager.available_modes:
            self.event_manager.apply("interval", dt=STEP_DT)
        return joint_pos(self), rewards, dones, self.extras


def task(**fields):
    from isaaclab.envs import mdp
    from isaaclab.managers import RewardTermCfg

    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(0.5, 0.5), lin_vel_y=(0, 0), ang_vel_z=(0, 0))
    rewards = {
        "rate": RewardTermCfg(func=mdp.action_rate_l2, weight=-1.0),
        "track": RewardTermCfg(func=mdp.track_lin_vel_xy_exp, weight=2.0, params={"command_name": "go", "std": 1.0}),
        "cart": RewardTermCfg(func=lambda env: joint_pos(env)[:, 0], weight=30.0),
    }
    go = mdp.UniformVelocityCommandCfg(asset_name="robot", resampling_time_range=(9.0, 9.0), ranges=ranges)
    return term_cfg(rewards=rewards, commands={"go": go}, **fields)


def test_an_own_env_gets_the_numbers_of_the_layers(lab2, device):
    from isaaclab.envs import ManagerBasedRLEnv
    from isaaclab.managers import EventTermCfg, RewardManager

    with closing(ManagerBasedRLEnv(task(device=device))) as env:
        steps = (env.step(action) for action in pushes(5).to(device))
        expected = [(observed["policy"], rewards.clone(), ended.clone()) for observed, rewards, _, ended, _ in steps]
        log = dict(env.extras["log"])
    cfg, ticks = task(device=device), []
    tick = EventTermCfg(func=lambda env, env_ids: ticks.append(len(env_ids)), mode="interval")
    cfg.events.tick, tick.interval_range_s = tick, (0.06, 0.06)
    own = OwnEnv(cfg)
    with closing(own.sim):
        for action, row in zip(pushes(5).to(device), expected, strict=True):
            torch.testing.assert_close(own.step(action)[:3], row)
        assert ticks == [ENVS]
        assert own.extras["log"].keys() == log.keys()
        for key, value in log.items():
            assert float(own.extras["log"][key]) == pytest.approx(float(value), abs=1e-5), key
        with pytest.raises(UnsupportedError, match="has one RewardManager"):
            RewardManager(cfg.rewards, own).compute(STEP_DT)


def test_an_own_env_trains_with_old_settings(lab2, tmp_path, device):
    from isogym.isaaclab.rl.rsl_rl.runner import take_over_runners

    take_over_runners()
    own = OwnEnv(task(device=device))
    with closing(own.sim):
        policy = {"actor_hidden_dims": [4], "critic_hidden_dims": [4]}
        settings = {"policy": policy, "algorithm": {"lam": 0.9}, "num_steps_per_env": 6, "save_interval": 9}
        runner = OnPolicyRunner(own, settings, str(tmp_path), device)
        runner.learn(3, init_at_random_ep_len=True)
        assert isinstance(runner.trainer, CapturedRunner) and (tmp_path / "model_0.pt").is_file()
        assert (runner.alg.storage.dones.sum(0) >= 1).all()
        assert "Episode_Reward/cart" in runner.trainer.env.rollout_log()


def test_a_direct_env_may_take_its_commands_and_rewards_from_managers(lab2, device):
    from isaaclab.envs import ManagerBasedRLEnv
    from isaaclab.managers import CommandManager, RewardManager

    class Managed:
        def _get_rewards(self):
            return self.reward_manager.compute(self.step_dt)

        def _get_observations(self):
            self.command_manager.compute(self.step_dt)
            return super()._get_observations()

        def _reset_idx(self, env_ids):
            super()._reset_idx(env_ids)
            self.extras["log"] |= self.reward_manager.reset(env_ids)
            self.command_manager.reset(env_ids)

    cfg = task(device=device)
    del cfg.rewards["rate"]
    with closing(ManagerBasedRLEnv(cfg)) as env:
        expected, log = run(env, pushes(22)), dict(env.extras["log"])
    with test_direct.make(Managed, device=device) as env:
        env.reward_manager, env.command_manager = RewardManager(cfg.rewards, env), CommandManager(cfg.commands, env)
        torch.testing.assert_close(run(env, pushes(22)), expected)
        assert float(env.read_log()["Episode_Reward/track"]) == pytest.approx(float(log["Episode_Reward/track"]))
