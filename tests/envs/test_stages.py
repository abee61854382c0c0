"""The step as a list of stages, and its two orders."""

import pytest
import torch
import warp as wp

from isogym.envs import ManagerBasedRLEnv, Stage, mdp
from isogym.envs.managers import CurriculumTermCfg, EventTermCfg, RewardTermCfg, TerminationTermCfg
from isogym.errors import ConfigError
from isogym.sim import PhysicsEvent
from isogym.sim.capture import TorchBlock
from tests.envs.carts import STILL, Counting, cart, cart_cfg, end_in, joint_pos


@pytest.mark.parametrize(
    ("order", "at_reset", "in_step"),
    [
        ("reset_last", "event:0 observe", "reward curriculum:60 interval observe event:0 observe"),
        ("reset_first", "curriculum:0 event:0 observe", "reward observe curriculum:60 event:60 interval observe"),
    ],
)
def test_the_order_of_a_step_is_the_cfgs(order, at_reset, in_step):
    calls = []

    def noting(name, result=None):
        return lambda env, *ids: calls.append(name.format(int(env.episode_length_buf[0]))) or result

    events = {
        "reset": EventTermCfg(noting("event:{}"), "reset"),
        "interval": EventTermCfg(noting("interval"), "interval", (0.0, 0.0)),
    }
    terms = {"rewards": {"one": RewardTermCfg(noting("reward", 1.0), 1.0)}, "events": events}
    terms["curriculum"] = {"level": CurriculumTermCfg(noting("curriculum:{}"))}
    with cart(noting("observe", STILL), step_order=order, capture_torch=False, **terms) as env:
        calls.clear()
        env.reset()
        assert calls == at_reset.split()
        calls.clear()
        end_in(env, 1)
        env.step(STILL)
        assert calls == in_step.split() and env.episode_length_buf.tolist() == [0, 1, 1, 1]


def test_without_a_time_limit_or_a_default_state_only_terms_act():
    terminations = {"late": TerminationTermCfg(lambda env: env.episode_length_buf >= 65, time_out=True)}
    with cart(has_time_limit=False, reset_to_default=False, terminations=terminations) as env:
        env.reset()
        end_in(env, 0)
        for step in range(5):
            observations, _, _, truncated, info = env.step(STILL + 0.5)
            assert truncated.tolist() == [step == 4, False, False, False]
        assert observations["policy"][0, 0] > 0.01
        assert torch.equal(observations["policy"], info["final_obs"]["policy"])


@wp.func
def climb(env: int, levels: wp.array[float]) -> float:
    levels[env] = levels[env] + 1.0
    return levels[env]


def test_where_resets_come_first_logs_are_current_and_observations_see_the_previous_action():
    curriculum = {"level": CurriculumTermCfg(climb, params={"levels": wp.zeros(4, device="cpu")})}
    with cart(lambda env: env.action_manager.prev_action, step_order="reset_first", curriculum=curriculum) as env:
        env.reset()
        end_in(env, 3)
        seen = [env.step(STILL + step)[0]["policy"][:2, 0].tolist() for step in (1, 2, 3, 4)]
        assert seen == [[0, 0], [1, 1], [0, 2], [0, 3]]
        assert env.episodes.log["Curriculum/level"] == 2


def test_a_task_edits_its_stages():
    class Doubling(ManagerBasedRLEnv):
        def _make_stages(self, stages):
            double = Stage.of(TorchBlock(self.sim.dispatcher, "double", lambda: self.reward_buf.mul_(2)))
            after = [stage.name for stage in stages].index("rewards") + 1
            return [*stages[:after], double, *stages[after:]]

    with Doubling(cart_cfg(rewards={"alive": RewardTermCfg(mdp.is_alive, 60.0)})) as env:
        env.reset()
        assert [env.step(STILL)[1][0].item() for _ in range(6)] == pytest.approx([2.0] * 6)
        kinds = {stage.name: stage.kind for stage in env.stepper.stages}
        assert (kinds["double"], kinds["physics"], env.stepper.capture_obstacle()) == ("captured", "warp", None)
    lost = type("Lost", (ManagerBasedRLEnv,), {"_make_stages": lambda *_: None})
    with lost(cart_cfg()) as env, pytest.raises(ConfigError, match="_make_stages"):
        env.reset()


def test_a_step_callback_splits_the_graph_only_while_it_is_registered():
    with cart() as env:
        env.reset(), env.step(STILL)
        seen = []
        handle = env.sim.physics_manager.register_callback(seen.append, PhysicsEvent.POST_PHYSICS_STEP, name="mine")
        env.step(STILL)
        assert seen == [1 / 120] * 2 and "mine" in env.stepper.capture_obstacle()
        handle.deregister()
        env.step(STILL)
        assert len(seen) == 2 and env.stepper.capture_obstacle() is None


def test_every_hook_reads_the_right_step_count():
    class Clocked(Counting):
        def _pre_physics_step(self, actions):
            self.before = self.common_step_counter

        def _get_rewards(self):
            return torch.full((4,), 100.0 * self.before + self.common_step_counter)

    with Clocked() as env:
        env.reset()
        rewards = [env.step(STILL)[1][0].item() for _ in range(8)]
        assert rewards == [101 * step + 1 for step in range(8)]
        env.stepper.sync()
        env.episodes.total_steps.torch.add_(12)  # as a trainer's graph would
        assert [env.step(STILL)[1][0].item() for _ in range(2)] == [2021, 2122]
        assert "_get_rewards" in env.stepper.capture_obstacle()


def test_a_hook_may_be_replaced_on_the_instance_and_call_the_default():
    def place(env, env_ids):
        env.scene["robot"].write_joint_position_to_sim_index(position=0.25, joint_ids=[0], env_ids=env_ids[:1])

    def tilt(env, env_ids):
        env.scene["robot"].write_joint_position_to_sim_index(position=0.5, joint_ids=[1], env_ids=env_ids)

    with cart(events={"place": EventTermCfg(place, "reset"), "tilt": EventTermCfg(tilt, "reset")}) as env:
        default = env._reset_idx
        env._reset_idx = lambda env_ids: default(env_ids.tolist())
        env.reset()
        assert joint_pos(env).tolist() == [[0.25, 0.5], *[[0, 0.5]] * 3]
        end_in(env, 1, [2, 3])
        assert env.step(STILL)[0]["policy"][2:].tolist() == [[0.25, 0.5], [0, 0.5]]
        assert "_reset_idx" in [stage.name for stage in env.stepper.stages]


def test_rebinding_extras_keeps_the_final_observations_and_the_log():
    class Logging(Counting):
        def _get_rewards(self):
            self.extras = {"log": {"mine": self.episode_length_buf.float().mean()}}
            return super()._get_rewards()

    with Logging() as env:
        env.reset()
        infos = [env.step(STILL)[4] for _ in range(env.max_episode_length)]
        assert [info["log"]["mine"] for info in infos] == list(range(1, 61))
        assert infos[-1]["_final_obs"].all() and (infos[-1]["final_obs"]["policy"] == 60).all()
