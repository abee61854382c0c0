"""An edit of a running env's cfg takes effect, or is reported by its path."""

import copy
import warnings

import gymnasium as gym
import pytest
import torch

import isogym
from isogym.configs import clone, configclass
from isogym.configs.base import children, is_cfg
from isogym.envs import DirectRLEnv, DirectRLEnvCfg, LateEditWarning, ManagerBasedRLEnv, mdp
from isogym.envs.managers import EventTermCfg, RewardTermCfg, SceneEntityCfg, TerminationTermCfg, UniformNoiseCfg
from isogym.rendering import ViewerCfg
from isogym.tasks.cartpole.cfg import CartpoleEnvCfg
from isogym.tasks.cartpole.env import CartpoleEnv
from tests.agents.stamped import stamped
from tests.envs.carts import CART, POLE, STILL, Counting, cart, cart_cfg, common, joint_pos

pytestmark = pytest.mark.filterwarnings("error::isogym.envs.LateEditWarning")


def rollout(env):
    env.reset(seed=0)
    steps = (env.step(STILL + 1) for _ in range(8))
    return torch.stack([torch.column_stack([seen["policy"], *rest]) for seen, *rest, _ in steps])


def leaves(node, path=()):
    for key, child in children(node).items():
        yield from leaves(child, (*path, key)) if is_cfg(child) or isinstance(child, dict) else [((*path, key), child)]


def assign(node, path, value):
    for key in path[:-1]:
        node = children(node)[key]
    (node if isinstance(node, dict) else vars(node))[path[-1]] = value


def another(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return 2 * value if value else 1
    return tuple(map(another, value)) if isinstance(value, tuple) and value else "another"


def terms_cfg():
    shove = {"position_range": (-0.5, 0.5), "velocity_range": (0.0, 0.1)}
    bounds = {"bounds": (-0.2, 0.2), "asset_cfg": SceneEntityCfg("robot", joint_names=CART)}
    cfg = cart_cfg(
        events={"shove": EventTermCfg(mdp.reset_joints_by_offset, "reset", params=shove)},
        terminations={"away": TerminationTermCfg(mdp.joint_pos_out_of_manual_limit, params=bounds)},
    )
    group = cfg.observations["policy"]
    group.enable_corruption, term = True, group.terms["mine"]
    term.noise, term.clip, term.scale = UniformNoiseCfg(n_min=-0.1, n_max=0.1), (-0.3, 0.3), 2.0
    return cfg


def direct_cfg():
    cfg = CartpoleEnvCfg(seed=0)
    cfg.scene.num_envs, cfg.sim.device = 4, "cpu"
    return cfg


@pytest.mark.parametrize(
    ("kind", "make_cfg", "live"),
    [
        (ManagerBasedRLEnv, terms_cfg, "weight scale clip n_min n_max enable_corruption bounds position_range"),
        (CartpoleEnv, direct_cfg, "action_scale rew_scale_alive max_cart_pos initial_pole_angle_range"),
    ],
)
def test_every_field_acts_as_in_a_new_env_or_is_named(kind, make_cfg, live):
    followed = set()
    with kind(make_cfg()) as env:
        env.reset()
        for path, value in list(leaves(env.cfg)):
            if value is None and (path[-1] == "clip" or path[0] == "viewer"):
                continue  # live, and so checked for its type
            assign(env.cfg, path, another(value))
            with warnings.catch_warnings(record=True, action="always") as caught:
                env.stepper.edits.check()
                if not caught:
                    followed.add(path[-1])
                    with kind(clone(env.cfg)) as fresh:
                        torch.testing.assert_close(rollout(env), rollout(fresh), rtol=0, atol=0, msg=str(path))
                assert all(f"env.cfg.{'.'.join(path)}." in str(each.message) for each in caught)
                assign(env.cfg, path, value)
                env.stepper.edits.check()
    assert followed >= set(live.split())


@pytest.mark.parametrize("is_new", [True, False])
def test_a_new_decimation_changes_neither_the_physics_nor_the_clock(is_new):
    with cart() as env, cart() as twin:
        if not is_new:
            rollout(env)
        env.cfg.decimation = 5
        env.sim.dispatcher.invalidate()
        with pytest.warns(LateEditWarning, match="env.cfg.decimation"):
            assert torch.equal(rollout(env), rollout(twin))


@pytest.mark.parametrize(
    ("edit", "path"),
    [
        (lambda cfg: cfg.rewards.update(alive=RewardTermCfg(mdp.is_alive, 5.0)), "rewards.alive.weight"),
        (lambda cfg: cfg.rewards.update(more=RewardTermCfg(mdp.is_alive, 5.0)), "rewards.more"),
        (lambda cfg: cfg.rewards.clear(), "rewards.alive"),
        (lambda cfg: cfg.sim.visualizer_cfgs.append("x"), "sim.visualizer_cfgs"),
    ],
)
def test_terms_that_come_or_go_are_named_once_and_at_the_latest_on_closing(edit, path):
    env = cart()
    edit(env.cfg)
    with pytest.warns(LateEditWarning, match=path) as caught:
        env.close()
    assert len(caught) == 1


def test_the_first_step_after_a_pause_reports(monkeypatch):
    monkeypatch.setattr("isogym.envs.edits._SECONDS_BETWEEN_CHECKS", -1.0)
    with cart() as env:
        env.reset()
        env.cfg.episode_length_s = 0.1
        with pytest.warns(LateEditWarning, match="episode_length_s"):
            env.step(STILL)
        env.step(STILL)


def test_a_torch_term_follows_its_params_and_its_selection():
    def selected(env, asset_cfg, gain):
        return gain * joint_pos(env)[:, asset_cfg.joint_ids]

    with cart(selected, {"asset_cfg": SceneEntityCfg("robot", joint_names=CART), "gain": 1.0}) as env:
        rollout(env)
        params = env.cfg.observations["policy"].terms["mine"].params
        params["gain"], params["asset_cfg"].joint_names = 3.0, POLE
        assert torch.equal(env.step(STILL)[0]["policy"], 3 * joint_pos(env)[:, 1:])
        params["asset_cfg"] = SceneEntityCfg("robot", joint_names=CART)
        assert torch.equal(env.step(STILL)[0]["policy"], 3 * joint_pos(env)[:, :1])


def test_a_tasks_own_number_is_followed_only_if_some_code_can_read_it():
    @configclass
    class WithPrize(DirectRLEnvCfg):
        prize: float = 1.0

    class InTorch(Counting):
        __init__ = DirectRLEnv.__init__

        def _get_rewards(self):
            return self.cfg.prize * self.actions[:, 0]

    with stamped() as in_warp, InTorch(WithPrize(**common(), action_space=1, observation_space=1)) as in_torch:
        in_warp.cfg.rew_scale_alive = in_warp.cfg.action_scale = in_torch.cfg.prize = 2.0
        with pytest.warns(LateEditWarning, match=r": env.cfg.action_scale\. "):
            in_warp.stepper.edits.check()
        assert (rollout(in_torch)[..., 1] == 2).all()


def test_final_observations_can_be_turned_on_and_off():
    with Counting(compute_final_obs=False, episode_length_s=2 / 60) as env:
        env.reset()
        assert "final_obs" not in env.step(STILL)[4]
        env.cfg.compute_final_obs = True
        assert (env.step(STILL)[4]["final_obs"]["policy"] == 2).all()
        env.cfg.compute_final_obs = False
        assert "final_obs" not in env.step(STILL)[4]


def test_render_follows_the_viewer():
    def filmed(**viewer):
        cfg = direct_cfg()
        cfg.viewer = ViewerCfg((32, 24), **viewer)
        env = CartpoleEnv(cfg, "rgb_array")
        env.reset()
        return env

    moved = {"eye": (-3.0, 2.0, 1.0), "env_index": 2}
    with filmed() as env, filmed(**moved) as fresh:
        (before,) = env.render()
        vars(env.cfg.viewer).update(moved)
        assert (env.render()[0] == fresh.render()[0]).all() and (env.render()[0] != before).any()


def test_an_equal_value_is_no_edit():
    with gym.make("Cartpole-Direct-v0", num_envs=4, device="cpu") as env:
        env.cfg.sim, env.cfg.scene = copy.deepcopy(env.cfg.sim), clone(env.cfg.scene)
        env.cfg.decimation = isogym.load_task_cfg("Cartpole-Direct-v0").decimation
        assert env.reset()[0]["policy"].shape == (4, 4)
