from collections import deque

import pytest
import torch

from examples.cartpole_torch import CartpoleEnv, CartpoleEnvCfg
from isogym.envs import DirectRLEnv
from isogym.errors import ConfigError
from isogym.sim import PhysicsEvent
from isogym.tasks.cartpole import cfg as warp_cfg
from isogym.tasks.cartpole import env as warp_env


def make(kind, device="cpu", cfg=None, **changes):
    cfg = (cfg or CartpoleEnvCfg()).replace(episode_length_s=0.05, **changes)
    return kind(cfg, num_envs=4, device=device, seed=0)


def test_hooks_and_step_callbacks_run_at_every_substep():
    calls = []

    class Traced(CartpoleEnv):
        def _apply_action(self):
            calls.append("apply")

    with make(Traced, decimation=3) as env:
        for event in (PhysicsEvent.PRE_PHYSICS_STEP, PhysicsEvent.POST_PHYSICS_STEP):
            env.sim.physics_manager.register_callback(lambda dt, name=event.name[:3]: calls.append(name), event)
        env.reset()
        for _ in range(3):
            env.step(torch.zeros(4, 1))
    assert calls == ["apply", "PRE", "POS"] * 9


def test_final_obs_never_advances_a_history_twice():
    class WithHistory(CartpoleEnv):
        def _setup_scene(self):
            self.calls, self.frames, self.rolled = 0, deque([0, 0], maxlen=2), torch.zeros(4, 1)

        def _get_observations(self):
            self.calls += 1
            self.frames.append(self.calls)
            self.rolled += 1
            return {"policy": torch.cat([self.rolled, torch.tensor([[self.calls, *self.frames]] * 4)], dim=1)}

    with make(WithHistory) as env:
        env.reset()
        for count in range(2, 10):
            observations, *_, info = env.step(torch.zeros(4, 1))
            assert observations["policy"][0].tolist() == [count, count, count - 1, count]
            assert torch.equal(info["final_obs"]["policy"], observations["policy"])


def test_a_torch_hook_builds_on_a_warp_task():
    class Doubled(warp_env.CartpoleEnv):
        def _get_rewards(self):
            return 2 * super()._get_rewards()

    cfg = warp_cfg.CartpoleEnvCfg()
    with make(Doubled, cfg=cfg) as doubled, make(warp_env.CartpoleEnv, cfg=cfg) as plain:
        doubled.reset(), plain.reset()
        for _ in range(8):
            assert torch.equal(doubled.step(torch.ones(4, 1))[1], 2 * plain.step(torch.ones(4, 1))[1])


class Masked(CartpoleEnv):
    _reset_idx = DirectRLEnv._reset_idx

    def _apply_action(self):
        self.cartpole.set_joint_effort_target_mask(target=torch.nn.functional.pad(self.force, (0, 1)))

    def _reset_mask(self, env_mask):
        super()._reset_mask(env_mask)
        self.cartpole.write_joint_state_to_sim_mask(position=0.1, velocity=0.0, env_mask=env_mask)

    def _get_observations(self):
        return {"policy": torch.cat([self.joint_pos, self.joint_vel], dim=1)}


def test_captured_hooks_give_the_same_results(device):
    with make(Masked, device, capture_hooks=True) as captured, make(Masked, device, capture_torch=False) as eager:
        captured.reset(), eager.reset()
        for step in range(20):
            actions = torch.full((4, 1), step / 20)
            (*got, info), (*expected, expected_info) = captured.step(actions), eager.step(actions)
            torch.testing.assert_close(
                [*got, info["final_obs"]], [*expected, expected_info["final_obs"]], rtol=0, atol=0
            )


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"observation_space": 5}, r"'policy' must have shape \(4, 5\), got \(4, 4\)"), ({"state_space": 2}, "critic")],
)
def test_observations_that_do_not_fit_their_space_are_named(changes, message):
    with make(CartpoleEnv, **changes) as env, pytest.raises(ConfigError, match=message):
        env.reset()
