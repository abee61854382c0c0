"""Terms, actions and commands that are written in torch."""

from dataclasses import dataclass, field

import pytest
import torch
import warp as wp

from isogym.assets import ArticulationState
from isogym.envs import ManagerBasedRLEnv, NumpyVectorEnv, mdp
from isogym.envs.buffers import lanes_for
from isogym.envs.managers import (
    ActionTerm,
    ActionTermCfg,
    CommandTermCfg,
    CurriculumTermCfg,
    ManagerTermBase,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TermBinder,
    TorchActionTerm,
    TorchCommandTerm,
)
from isogym.errors import ConfigError
from tests.envs.carts import CART, POLE, STILL, cart, cart_cfg, end_in, joint_pos


class Clock(ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.calls = torch.zeros(env.num_envs, 1, device=env.device)

    def reset(self, env_ids=None):
        self.calls[env_ids] = 0

    def __call__(self, env):
        self.calls += 1
        return self.calls.clone()


@pytest.mark.parametrize("capture", [True, False])
def test_a_stateful_observation_advances_once_a_step(device, capture):
    with cart(Clock, device=device, capture_torch=capture) as env:
        env.reset()
        expected = torch.ones(4, 1, device=device)
        for step in range(16):
            end_in(env, 1 + step % 2, step % 4)
            observations, _, _, truncated, info = env.step(STILL)
            assert torch.equal(info["final_obs"]["policy"], expected + 1)
            expected = torch.where(truncated[:, None], 1, expected + 1)
            assert torch.equal(observations["policy"], expected)
        assert torch.equal(env.observe()["policy"], expected + 1)
        expected[1] = 1
        mask = torch.arange(4) == 1
        assert torch.equal(env.reset(options={"reset_mask": mask})[0]["policy"], expected)
        assert torch.equal(env.step(STILL)[4]["final_obs"]["policy"], expected + 1)


def test_a_function_that_keeps_its_state_on_the_env_advances_once_too():
    def count(env):
        env.count = getattr(env, "count", -1) + 1
        return torch.full((4, 1), float(env.count))

    with cart(count) as env:
        env.reset()
        end_in(env, 2)
        assert [env.step(STILL)[0]["policy"][1, 0].item() for _ in range(4)] == [2, 3, 4, 5]


def test_entities_are_resolved_before_a_class_term_is_made():
    class Pole(ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.joints = cfg.params["asset_cfg"].joint_ids + cfg.params["more"][0].joint_ids

        def __call__(self, env, asset_cfg, more):
            return joint_pos(env)[:, self.joints]

    params = {"asset_cfg": SceneEntityCfg("robot", POLE), "more": [SceneEntityCfg("robot", joint_ids=[1, 0])]}
    cfg = cart_cfg(Pole, params)
    backwards = {"asset_cfg": SceneEntityCfg("robot", joint_ids=[-1, 0])}
    cfg.observations["policy"].terms["warp"] = ObservationTermCfg(mdp.joint_pos, params=backwards)
    with ManagerBasedRLEnv(cfg) as env:
        env.reset()
        assert torch.equal(env.step(STILL + 1)[0]["policy"], joint_pos(env)[:, [1, 1, 0, 1, 0]])
        env.cfg.observations["policy"].terms["mine"].params["asset_cfg"].joint_names = CART
        with ManagerBasedRLEnv(env.cfg) as other:
            assert other.observation_manager.bound_terms["policy"]["mine"].function.joints == [0, 1, 0]


@pytest.mark.parametrize(
    ("choice", "message"), [({"joint_ids": [2]}, "0 to 1"), ({"joint_ids": 0, "joint_names": POLE}, "one or")]
)
def test_bad_ids_are_refused(choice, message):
    with pytest.raises(ConfigError, match=message):
        cart(params={"asset_cfg": SceneEntityCfg("robot", **choice)})


class Push(TorchActionTerm):
    action_dim = 1

    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self._raw, self.applied = (torch.zeros(env.num_envs, 1, device=env.device) for _ in range(2))

    raw_actions = property(lambda self: self._raw)
    processed_actions = property(lambda self: 100 * self._raw)

    def process_actions(self, actions):
        self._raw[:] = actions

    def apply_actions(self):
        self.applied += 1
        self._asset.set_joint_effort_target_index(target=self.processed_actions, joint_ids=[0])

    def reset(self, env_ids=None):
        self.applied[env_ids] = 0


def test_a_torch_action_moves_the_cart_as_the_warp_one_does(device):
    warp = {"push": mdp.JointEffortActionCfg(joint_names=CART, scale=100.0, clip=(-0.5, 0.5))}
    own = {"push": ActionTermCfg(class_type=Push, clip=(-0.5, 0.5))}
    with cart(device=device, actions=own) as env, cart(device=device, actions=warp) as expected:
        for each in (env, expected):
            each.reset(), end_in(each, 5)
        for actions in torch.randn(8, 4, 1, generator=torch.Generator().manual_seed(0)):
            torch.testing.assert_close(env.step(actions)[:4], expected.step(actions)[:4])
        assert env.action_manager.get_term("push").applied[:, 0].tolist() == [6, 16, 16, 16]
        assert env.action_layout()[0].target == "custom"


def test_a_torch_term_on_the_warp_base_is_told_its_own():
    class Confused(ActionTerm):
        def __init__(self, cfg, env): ...

    with pytest.raises(ConfigError, match="actions.push.*TorchActionTerm"):
        cart(actions={"push": ActionTermCfg(class_type=Confused)})


class Goal(TorchCommandTerm):
    """Its command is the number of its draw, and the steps since."""

    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.number, self.age = (torch.zeros(env.num_envs, device=env.device) for _ in range(2))
        self.metrics["steps"] = torch.zeros_like(self.age)

    @property
    def command(self):
        return torch.stack([self.number, self.age], dim=1)

    def _resample_command(self, env_ids):
        self.number[env_ids] = self.command_counter[env_ids] + 1.0
        self.age[env_ids] = 0

    def _update_command(self):
        self.age += 1

    def _update_metrics(self):
        self.metrics["steps"] += 1
        self.metrics["late"] = 2 * self.age


class WholeGoal(Goal):
    def compute(self, dt):
        super().compute(dt)

    def reset(self, env_ids=None):
        return super().reset(env_ids)


@pytest.mark.parametrize(("kind", "fuse"), [(Goal, False), (Goal, True), (WholeGoal, False)])
def test_a_torch_command_is_drawn_updated_logged_and_read_by_warp_terms(device, kind, fuse):
    commands = {"goal": CommandTermCfg(class_type=kind, resampling_time_range=(2.5 / 60, 2.5 / 60))}
    with cart(mdp.generated_commands, commands=commands, device=device, fuse_torch=fuse) as env:
        assert env.reset()[0]["policy"].tolist() == [[1, 0]] * 4
        end_in(env, 4)
        seen = torch.stack([env.step(STILL)[0]["policy"][:2].clone() for _ in range(7)], dim=1).tolist()
        assert seen[1] == [[1, 1], [1, 2], [2, 1], [2, 2], [2, 3], [3, 1], [3, 2]]
        assert seen[0] == [[1, 1], [1, 2], [2, 1], [1, 1], [1, 2], [2, 1], [2, 2]]
        log = env.episodes.log
        assert (log["Metrics/goal/steps"], log["Metrics/goal/late"]) == (3, 4)
        state, after = env.get_state(), [env.step(STILL)[0]["policy"].clone() for _ in range(4)]
        env.set_state(state)
        assert all(torch.equal(env.step(STILL)[0]["policy"], each) for each in after)
        with cart(mdp.generated_commands, commands=commands, device=device, capture_torch=False) as fresh:
            fresh.set_state(state)
            assert all(torch.equal(fresh.step(STILL)[0]["policy"], each) for each in after)
        for step in range(12):
            end_in(env, 1, step % 4), env.step(STILL)
        assert (env.stepper.capture_obstacle() is None) == fuse, [(each.name, each.why) for each in env.stepper.stages]


def test_warp_terms_see_a_torch_command_that_a_script_has_written():
    class Held(Goal):
        command = None

        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.command = torch.zeros(4, 2)

    commands = {"goal": CommandTermCfg(class_type=Held, resampling_time_range=(9, 9))}
    rewards = {"sum": RewardTermCfg(mdp.generated_commands, 60.0)}
    with cart(mdp.generated_commands, commands=commands, rewards=rewards) as env:
        env.reset()
        command = env.command_manager.get_command("goal")
        for step in range(6):
            command[:] = 3 * step
            assert env.step(STILL)[1].tolist() == pytest.approx([6 * step] * 4)
            assert torch.equal(env.call_term(mdp.generated_commands), command)
            command += 1
            assert torch.equal(env.call_term(mdp.generated_commands), command)
            command += 1
            assert torch.equal(env.observation_manager.compute_group("policy"), command)


def test_a_scale_may_be_a_tensor_that_is_changed_in_place():
    term = ObservationTermCfg(lambda env: torch.ones(4, 3, 2), scale=torch.tensor([1.0, 2.0]))
    with cart(observations={"policy": ObservationGroupCfg(terms={"ones": term})}) as env:
        assert env.reset()[0]["policy"][0].tolist() == [1, 2] * 3
        env.step(STILL)
        env.observation_manager.get_term_cfg("policy", "ones").scale[1] = 5
        assert env.step(STILL)[0]["policy"][0].tolist() == [1, 5] * 3


def test_a_reward_of_no_weight_is_not_called_and_sums_are_kept_by_term():
    def fussy(env):
        assert env.cfg.rewards["fussy"].weight
        return torch.ones(4)

    with cart(rewards={"alive": RewardTermCfg(mdp.is_alive, 60.0), "fussy": RewardTermCfg(fussy, 0.0)}) as env:
        env.reset()
        for weight in [0.0] * 5 + [120.0] * 5 + [0.0]:
            env.cfg.rewards["fussy"].weight = weight
            assert env.step(STILL)[1].tolist() == pytest.approx([1 + weight / 60] * 4)
        sums = {name: each[0].item() for name, each in env.reward_manager.episode_sums.items()}
        assert sums == pytest.approx({"alive": 11, "fussy": 10})


def test_curricula_log_dicts_and_schedules_their_numbers():
    curriculum = {
        "mix": CurriculumTermCfg(lambda env, env_ids: {"ids": env_ids.float(), "five": 5, "none": None}),
        "step": CurriculumTermCfg(mdp.schedule(lambda env, step: 10 * step)),
    }
    with cart(curriculum=curriculum) as env:
        env.reset()
        end_in(env, 2, [0, 3])
        log = [env.step(STILL)[4]["log"] for _ in range(3)][-1]
        logged = {name.removeprefix("Curriculum/"): log[name] for name in log if name.startswith("Curriculum/")}
        assert logged == {"mix/ids": 1.5, "mix/five": 5, "step": 20}


@wp.func
def beyond(env: int, joint: int, robot: ArticulationState, limit: float) -> float:
    return robot.joint_pos[env, joint] - limit


def test_torch_code_calls_warp_terms(device):
    pole = SceneEntityCfg("robot", POLE)

    def observed(env, limit):
        return env.call_term(beyond, limit=limit) + env.call_term(beyond, asset_cfg=pole, limit=1.0)

    rewards = {"slow": RewardTermCfg(lambda env: env.call_term(mdp.joint_acc_l2).sum(1), -1e-9)}
    with cart(observed, {"limit": 2.0}, rewards=rewards, device=device) as env:
        env.reset()
        params = env.observation_manager.get_term_cfg("policy", "mine").params
        for step in range(24):
            params["limit"] = limit = float(max(step, 8))
            seen = env.step(STILL + 1)[0]["policy"]
            torch.testing.assert_close(seen, joint_pos(env) - limit + joint_pos(env)[:, 1:] - 1)
            assert step != 7 or env.stepper.capture_obstacle() is None
        assert [stage.kind for stage in env.stepper.stages if stage.name == "rewards.slow"] in (["captured"], ["fused"])
        assert env.call_term(mdp.joint_pos_out_of_manual_limit, bounds=(50, 60)).sum(1).tolist() == [2] * 4
        before, ranges = joint_pos(env).clone(), {"position_range": (0.5, 0.5), "velocity_range": (0, 0)}
        assert env.call_term(mdp.reset_joints_by_offset, [2], **ranges) is None
        before[2] = 0.5
        assert torch.equal(env.call_term(mdp.joint_pos, [2, 1]), before[[2, 1]])


def test_a_binder_gives_terms_another_env_and_other_cfgs():
    @dataclass
    class Reward:
        func: object
        weight: float
        params: dict = field(default_factory=dict)

    class Front:
        bonus = 3.0

    def stock(env, limit):
        raise AssertionError("Its Warp form stands for it.")

    stock.as_warp = lambda env, params: (beyond, params)
    rewards = {"bonus": Reward(lambda env: env.bonus, 60.0), "stock": Reward(stock, 60.0, {"limit": 1.0})}

    class Binder(TermBinder):
        long_lengths = True

        def cfgs(self, field):
            return rewards if field == "rewards" else super().cfgs(field)

    class Wrapped(ManagerBasedRLEnv):
        def _make_binder(self):
            return Binder(self, Front())

    with Wrapped(cart_cfg()) as env:
        env.reset()
        assert env.step(STILL)[1].tolist() == pytest.approx([3 - 2] * 4)
        rewards["bonus"].weight, rewards["stock"].params["limit"] = 120.0, 4.0
        assert env.step(STILL)[1].tolist() == pytest.approx([6 - 8] * 4)
        rewards["stock"].params = {"limit": 5.0}
        assert env.step(STILL)[1].tolist() == pytest.approx([6 - 10] * 4)
        assert env.episodes.long_length.tolist() == [3] * 4 and env.episodes.long_length.dtype == torch.int64


def shaped(env, shape, first):
    values = first + torch.arange(torch.Size(shape).numel(), device=env.device).reshape(shape)
    return values + 10_000 * env.episode_length_buf.reshape(-1, *[1] * len(shape))


def test_groups_keep_shapes_and_histories_as_torch_would_join_them(device, monkeypatch):
    for module in ("buffers", "managers.observations"):  # so that the CPU too gives an image several threads
        monkeypatch.setattr(f"isogym.envs.{module}.lanes_for", lambda size, _: lanes_for(size, "cuda"))

    def group(*shapes, **settings):
        params = [{"shape": shape, "first": 100 * index} for index, shape in enumerate(shapes)]
        terms = {f"t{index}": ObservationTermCfg(shaped, params=each) for index, each in enumerate(params)}
        return ObservationGroupCfg(terms=terms, **{"flatten_terms": False} | settings)

    groups = {
        "policy": group((2, 3), (2,), flatten_terms=True),
        "last": group((2, 3, 1), (2, 3, 2)),
        "middle": group((2, 1, 3), (2, 2, 3), concatenate_dim=1),
        "apart": group((20, 20, 3), (2,), concatenate_terms=False),
        "stacked": group((2,), (3,), history_length=2, flatten_history_dim=False),
        "by_time": group((2,), (3,), history_length=2, history_order="time"),
    }
    with cart(observations=groups, device=device, capture_torch=False) as env:
        env.reset()
        seen, *_, info = env.step(STILL)
        now = {
            name: [shaped(env, **each.params).float() for each in cfg.terms.values()] for name, cfg in groups.items()
        }
        history = torch.stack([torch.cat(now["stacked"], 1) - 10_000, torch.cat(now["stacked"], 1)], 1)
        expected = {
            "policy": torch.cat([each.flatten(1) for each in now["policy"]], 1),
            "last": torch.cat(now["last"], -1),
            "middle": torch.cat(now["middle"], 2),
            "apart": dict(zip(("t0", "t1"), now["apart"], strict=True)),
            "stacked": history,
            "by_time": history.flatten(1),
        }
        torch.testing.assert_close([seen, info["final_obs"]], [expected] * 2)
        assert env.observation_space["apart"]["t0"].shape == (4, 20, 20, 3)
        torch.testing.assert_close(env.set_state(env.get_state()), expected)
        on_host = NumpyVectorEnv(env, group="apart")
        end_in(env, 1)
        assert [on_host.step(STILL)[0]["t1"][:2, 0].tolist() for _ in range(2)] == [[600_100, 20_100], [100, 30_100]]
    with pytest.raises(ConfigError, match="observations.policy.*cannot be joined"):
        cart(observations={"policy": group((2, 3), (2,))})
