"""The term-based envs: the order and the numbers of a step, the log, and subclasses."""

from contextlib import closing

import gymnasium as gym
import pytest
import torch

from isogym.errors import ConfigError, LifecycleError, UnsupportedError
from tests.isaaclab.carts import CART, ENVS, POLE, STEP_DT, group, joint_pos, pushes, run, tensor, term_cfg


def make(cfg, kind=None):
    from isaaclab.envs import ManagerBasedRLEnv

    return closing((kind or ManagerBasedRLEnv)(cfg))


def velocity_command(**fields):
    from isaaclab.envs import mdp

    ranges = mdp.UniformVelocityCommandCfg.Ranges((0.5, 0.5), (0.0, 0.0), (-0.25, -0.25))
    return mdp.UniformVelocityCommandCfg(asset_name="robot", resampling_time_range=(9.0, 9.0), ranges=ranges, **fields)


def test_a_step_has_isaac_labs_order(lab, device):
    from isaaclab import managers
    from isaaclab.envs import mdp

    calls = []

    def note(env, name, result=None):
        calls.append(name)
        return env.episode_length_buf[:, None] >= 2 if result else torch.zeros(env.num_envs, 1, device=env.device)

    def event(env, env_ids, name):
        calls.append((name, env_ids if env_ids is None else len(env_ids), int(env.episode_length_buf[0])))

    class Command(mdp.UniformVelocityCommand):
        def _resample_command(self, env_ids):
            calls.append("resample")

        def _update_command(self):
            calls.append("command")

    def on(mode, **fields):
        return managers.EventTermCfg(func=event, mode=mode, params={"name": mode}, **fields)

    cfg = term_cfg(
        device=device,
        observations={"policy": group(seen=managers.ObservationTermCfg(func=note, params={"name": "observe"}))},
        rewards={
            "paid": managers.RewardTermCfg(func=note, params={"name": "reward"}, weight=1.0),
            "off": managers.RewardTermCfg(func=note, params={"name": "never"}, weight=0.0),
        },
        terminations={"end": managers.TerminationTermCfg(func=note, params={"name": "done", "result": True})},
        commands={"goal": velocity_command(class_type=Command)},
        events={
            "third": on("interval", interval_range_s=(STEP_DT, STEP_DT)),
            "second": on("reset"),
            "first": on("startup"),
        },
        curriculum={"level": managers.CurriculumTermCfg(func=event, params={"name": "curriculum"})},
    )
    with make(cfg) as env:
        assert calls == ["observe", ("startup", None, 0)]
        calls.clear()
        env.reset(seed=1)
        assert calls == [("curriculum", ENVS, 0), ("reset", ENVS, 0), "resample", "observe"]
        calls.clear()
        run(env, pushes(2))
    resetting = [("curriculum", ENVS, 2), ("reset", ENVS, 2), "resample"]
    first = ["done", "reward", "command", ("interval", ENVS, 1), "observe"]
    assert calls == [*first, "done", "reward", *resetting, "command", ("interval", ENVS, 0), "observe"]


def rich_cfg(device="cpu"):
    """Warp and torch terms, with a history and a command, and no chance in it."""
    from isaaclab import managers
    from isaaclab.envs import mdp

    def leaning(env, asset_cfg):
        return tensor(env.scene[asset_cfg.name].data.joint_pos)[:, asset_cfg.joint_ids].sum(1)

    policy = group(
        joints=managers.ObservationTermCfg(func=joint_pos, scale=(2.0, 3.0), history_length=2),
        last=managers.ObservationTermCfg(func=mdp.last_action),
        goal=managers.ObservationTermCfg(func=mdp.generated_commands, params={"command_name": "goal"}),
    )
    pole = {"asset_cfg": managers.SceneEntityCfg("robot", joint_names=POLE)}
    rewards = {
        "leaning": managers.RewardTermCfg(func=leaning, weight=-2.0, params=pole),
        "jerk": managers.RewardTermCfg(func=mdp.action_rate_l2, weight=0.5),
    }
    return term_cfg(
        None, device, observations={"policy": policy}, rewards=rewards, commands={"goal": velocity_command()}
    )


def test_rewards_actions_and_the_log_follow_their_formulas(lab):
    with make(rich_cfg()) as env:
        env.reset()
        before, jerks = torch.zeros(ENVS, 1), torch.zeros(ENVS)
        for step, action in enumerate(pushes(5), start=1):
            _, reward, terminated, truncated, extras = env.step(action)
            jerks += (jerk := 0.5 * STEP_DT * (action - before).square().sum(1))
            assert (truncated.all(), terminated.any(), env.common_step_counter) == (step == 5, False, step)
            if step < 5:
                torch.testing.assert_close(reward, jerk - 2 * STEP_DT * joint_pos(env)[:, 1])
                torch.testing.assert_close(env.reward_manager._episode_sums["jerk"], jerks)
                assert env.action_manager.prev_action.equal(before) and env.action_manager.action.equal(action)
            before = action
        assert not env.action_manager.prev_action.any() and not joint_pos(env).any()
        log = extras["log"]
        assert extras is env.extras and log["Episode_Termination/time_out"] == 1
        torch.testing.assert_close(log["Episode_Reward/jerk"], jerks.mean() / 0.1)
        # The base stands still, and four of the five steps came before the reset.
        error = 0.5 if lab == "3.0" else 4 * 0.5 * STEP_DT / 9.0
        assert log["Metrics/goal/error_vel_xy"] == pytest.approx(error)
        assert ("Metrics/success_rate" in log) == (lab == "3.0")
        torch.testing.assert_close(env.step(before)[1], 0.5 * STEP_DT * before[:, 0] ** 2 - 0.04 * joint_pos(env)[:, 1])


@pytest.mark.parametrize("in_newton", [True, False])
def test_a_step_is_one_update_where_newton_would_run_the_actuators(lab3, in_newton):
    from isaaclab.actuators import IdealPDActuatorCfg
    from isaaclab.managers import RewardManager
    from isaaclab_newton.physics import NewtonCfg

    from isogym.isaaclab.robots import CARTPOLE_CFG

    motor = IdealPDActuatorCfg(joint_names_expr=[".*"], stiffness=0.0, damping={POLE: 0.0, CART: 30.0})
    cfg = term_cfg(CARTPOLE_CFG.replace(actuators={"all": motor}))
    cfg.sim.physics, cfg.sim.use_newton_actuators = NewtonCfg(), in_newton
    with make(cfg) as env:
        data = env.scene["robot"].data
        for in_python in (False, True):
            if in_python:
                env.reward_manager.compute = lambda dt: RewardManager.compute(env.reward_manager, dt)
            env.reset()
            for action in pushes(3):
                before = tensor(data.joint_vel).clone()
                env.step(action)
                over_the_step = (tensor(data.joint_vel) - before) / STEP_DT
                assert torch.allclose(tensor(data.joint_acc), over_the_step, rtol=1e-4, atol=1e-4) == in_newton


def test_only_terms_end_and_reset_an_episode(lab3):
    with make(term_cfg(terminations=None, events=None)) as env:
        env.reset()
        assert not run(env, pushes(7))[..., -2:].any()
        moved, env.episode_length_buf = joint_pos(env), torch.arange(ENVS)
        env.reset(torch.tensor([2, 3]))
        assert env.episode_length_buf.dtype == torch.long and env.episode_length_buf.tolist()[:5] == [0, 1, 0, 0, 4]
        assert moved.abs().min() > 0 and joint_pos(env).equal(moved)
    with pytest.raises(LifecycleError, match="closed"):
        env.reset()


def test_subclasses_that_take_the_step_over_give_the_same_numbers(lab, device):
    from isaaclab.envs import ManagerBasedRLEnv
    from isaaclab.managers import RewardManager

    class ByHand(ManagerBasedRLEnv):
        def step(self, action):
            self.action_manager.process_action(action)
            self.recorder_manager.record_pre_step()
            for _ in range(self.cfg.decimation):
                self.action_manager.apply_action()
                self.scene.write_data_to_sim()
                self.sim.step()
                self.scene.update(STEP_DT / 2)
            self._sim_step_counter += self.cfg.decimation
            self.episode_length_buf += 1
            self.common_step_counter += 1
            self.reset_buf = self.termination_manager.compute()
            self.reward_buf = self.reward_manager.compute(dt=self.step_dt)
            if len(env_ids := self.reset_buf.nonzero()[:, 0]):
                self._reset_idx(env_ids)
            self.command_manager.compute(dt=self.step_dt)
            observations = self.observation_manager.compute(update_history=True)
            return observations, self.reward_buf, self.reset_terminated, self.reset_time_outs, self.extras

    class Doubling(RewardManager):
        def compute(self, dt):
            return 2 * super().compute(dt)

    class Doubled(ManagerBasedRLEnv):
        def load_managers(self):
            super().load_managers()
            self.reward_manager = Doubling(self.cfg.rewards, self)

    class Logging(ManagerBasedRLEnv):
        def _reset_idx(self, env_ids):
            self.extras["log"] = {"mine": len(env_ids)}
            super()._reset_idx(env_ids)

    results, logs, reasons = {}, {}, {}
    for kind in (ManagerBasedRLEnv, ByHand, Doubled, Logging):
        with make(rich_cfg(device), kind) as env:
            env.reset()
            env.episode_length_buf[:3] = 2
            results[kind], logs[kind], reasons[kind] = run(env, pushes(9)), dict(env.extras["log"]), env.steps_in_python
            assert env._sim_step_counter == 18
    results[Doubled][..., -3] /= 2
    assert logs[Logging].pop("mine") == 3
    for kind in (ByHand, Doubled, Logging):
        torch.testing.assert_close(results[kind], results[ManagerBasedRLEnv])
        torch.testing.assert_close(logs[kind], logs[ManagerBasedRLEnv])
    assert [*reasons.values()] == [None, "ByHand overrides step", "Doubling.compute must be called", None]


def test_the_whole_step_is_captured_and_still_follows_its_cfgs(lab, device):
    results = []
    for captures in (False, True):
        cfg = rich_cfg(device)
        cfg.capture_torch = cfg.fuse_torch = captures
        cfg.commands["goal"].resampling_time_range = (0.05, 0.05)
        with make(cfg) as env:
            env.reset()
            first = run(env, pushes(20))
            assert (env.core_env.stepper.capture_obstacle() is None) == captures
            env.command_manager.get_term("goal").cfg.ranges.lin_vel_x = (1.5, 1.5)
            env.reward_manager.set_term_cfg("jerk", env.reward_manager.get_term_cfg("jerk").replace(weight=3.0))
            env.observation_manager._group_obs_term_cfgs["policy"][0].scale *= 2
            results.append(torch.cat([first, run(env, pushes(5))]))
    torch.testing.assert_close(*results)
    before, after = results[0][:4], results[0][20:24]
    torch.testing.assert_close(after[..., :4], 2 * before[..., :4])
    assert results[0][-1, 0, 5] == 1.5 and not torch.allclose(after[..., -3], before[..., -3])


def test_a_seed_repeats_an_episode(lab2):
    from isaaclab import managers
    from isaaclab.envs import mdp
    from isaaclab.utils.noise import UniformNoiseCfg

    noisy = managers.ObservationTermCfg(func=mdp.joint_pos_rel, noise=UniformNoiseCfg(n_min=1.0, n_max=2.0))
    cfg = term_cfg(observations={"policy": group({"enable_corruption": True}, joints=noisy)})
    gym.register("Carts-v0", "isaaclab.envs:ManagerBasedRLEnv", disable_env_checker=True, kwargs={"any_entry_point": 1})
    try:
        with gym.make("Carts-v0", cfg=cfg, render_mode="human") as env:
            first, again, other = (env.reset(seed=seed)[0]["policy"] for seed in (1, 1, 2))
            assert env.unwrapped.cfg is cfg and env.observation_space["policy"].shape == (ENVS, 2)
            assert not env.unwrapped.core_env.observation_manager.has_torch
    finally:
        del gym.registry["Carts-v0"]
    assert first.equal(again) and not first.equal(other) and 1 <= first.min() < first.max() <= 2


def test_an_env_without_episodes_observes_and_acts(lab2):
    from isaaclab.envs import ManagerBasedEnv, ManagerBasedEnvCfg

    full = rich_cfg()
    full.observations["policy"].goal = None
    cfg = ManagerBasedEnvCfg(
        **{name: getattr(full, name) for name in "sim scene decimation actions observations".split()}
    )
    with make(cfg, ManagerBasedEnv) as env:
        seen = torch.stack([env.step(action)[0]["policy"] for action in pushes(7)])
        torch.testing.assert_close(seen[-1, :, 2:4], joint_pos(env) * torch.tensor([2.0, 3.0]))
        assert seen[1:, :, :2].equal(seen[:-1, :, 2:4]) and not env.reset(5)[0]["policy"].any()


def test_faults_in_a_cfg_are_named(lab3):
    from isaaclab import managers
    from isaaclab.envs import mdp

    def reward(function, **params):
        return {"rewards": {"mine": managers.RewardTermCfg(func=function, weight=1.0, params=params)}}

    recorders = managers.RecorderManagerBaseCfg()
    recorders.states = managers.RecorderTermCfg(class_type=managers.RecorderTerm)
    faults = [
        (reward(lambda env, std: 0), ConfigError, "rewards.mine.*'std'"),
        (reward(mdp.joint_vel_l2, asset_cfg=managers.SceneEntityCfg("robt")), ConfigError, "rewards.mine.*robot"),
        ({"rewards": {"mine": managers.TerminationTermCfg(func=joint_pos)}}, ConfigError, "RewardTermCfg"),
        ({"events": {"push": managers.EventTermCfg(func=print, mode="interval")}}, ConfigError, "interval_range_s"),
        ({"recorders": recorders}, UnsupportedError, "recorders holds states"),
    ]
    for fields, kind, text in faults:
        with pytest.raises(kind, match=text):
            make(term_cfg(**fields))
