"""What projects read from the managers, and give to them."""

from contextlib import closing

import numpy as np
import pytest
import scipy.integrate
import scipy.signal
import torch

from isogym.errors import ConfigError, UnsupportedError
from tests.isaaclab.carts import CART, ENVS, POLE, group, joint_pos, pushes, run, term_cfg


def make(**fields):
    from isaaclab.envs import ManagerBasedRLEnv

    return closing(ManagerBasedRLEnv(term_cfg(**fields)))


def test_terms_get_each_versions_entities_and_order(lab):
    from isaaclab.managers import ManagerTermBase, RewardTermCfg, SceneEntityCfg
    from isaaclab.utils import configclass

    default = SceneEntityCfg("robot", joint_names=POLE)

    class Seeing(ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.at_first = cfg.params["chosen"].joint_ids

        def __call__(self, env, chosen, unchosen=default):
            self.ids = chosen.joint_ids, chosen.body_ids, unchosen.joint_ids
            return 0.0

    backward = SceneEntityCfg("robot", joint_names=[POLE, CART], preserve_order=True)

    @configclass
    class RewardsCfg:
        plain = RewardTermCfg(func=Seeing, weight=1.0, params={"chosen": backward})
        annotated: RewardTermCfg = RewardTermCfg(func=Seeing, weight=2.0, params={"chosen": SceneEntityCfg("robot")})

    with make(rewards=RewardsCfg()) as env:
        env.step(pushes(1)[0])
        rewards = env.reward_manager
        term, (joints, bodies, unchosen) = (term := rewards.get_term_cfg("plain").func), term.ids
        assert term.at_first == [1, 0] and bodies == slice(None) and env.cfg.rewards.plain.func is Seeing
        if lab == "3.0":
            assert (joints.tolist(), unchosen.tolist(), rewards.active_terms) == ([1, 0], [1], ["plain", "annotated"])
        else:
            assert (joints, unchosen, rewards.active_terms) == ([1, 0], slice(None), ["annotated", "plain"])
        assert rewards.find_terms("pl.*") == ["plain"] and "annotated  2.0" in str(rewards)
        assert all(map(str, (getattr(env, name) for name in vars(env) if name.endswith("_manager"))))

        by_id, whole = SceneEntityCfg("robot", body_ids=2), SceneEntityCfg("robot", joint_names=[CART, POLE])
        for entity in (by_id, whole, by_id, whole):
            entity.resolve(env.scene)
        assert (by_id.body_ids, by_id.body_names, whole.joint_ids) == ([2], ["pole"], slice(None))
        for wrong in ({"joint_names": POLE, "joint_ids": [0]}, {"joint_ids": [2]}):
            with pytest.raises(ConfigError, match="joint_ids"):
                SceneEntityCfg("robot", **wrong).resolve(env.scene)


def test_modifiers_equal_scipys_filters(lab3):
    from isaaclab.managers import ObservationTermCfg
    from isaaclab.utils import modifiers

    def modified(*cfgs):
        return ObservationTermCfg(func=lambda env: env.action_manager.action, modifiers=list(cfgs))

    plain = [
        modifiers.ModifierCfg(func=modifiers.scale, params={"multiplier": 2.0}),
        modifiers.ModifierCfg(func=modifiers.bias, params={"value": 0.5}),
        modifiers.ModifierCfg(func=modifiers.clip, params={"bounds": (None, 1.0)}),
    ]
    policy = group(
        filtered=modified(modifiers.DigitalFilterCfg(A=[-0.5, 0.1], B=[0.3, 0.2, 0.1])),
        summed=modified(modifiers.IntegratorCfg(dt=0.5)),
        bent=modified(*plain),
    )
    with make(observations={"policy": policy}) as env:
        seen = run(env, pushes(9))
    given = pushes(9)[4:, :, 0].numpy()
    given[0] = 0  # the second episode, from its reset
    expected = [
        scipy.signal.lfilter([0.3, 0.2, 0.1], [1, -0.5, 0.1], given, axis=0),
        scipy.integrate.cumulative_trapezoid(given, dx=0.5, axis=0, initial=0),
        np.minimum(2 * given + 0.5, 1),
    ]
    np.testing.assert_allclose(seen[4:, :, :3], np.stack(expected, axis=-1), atol=1e-6)


def test_a_project_may_make_further_managers(lab2):
    from isaaclab import managers

    class Costs(managers.ManagerBase):
        def _prepare_terms(self):
            self._resolve_common_term_cfg("cost", self.cfg["cost"])

    doubled = managers.ObservationTermCfg(func=joint_pos, scale=2.0)
    apart = group({"concatenate_terms": False}, doubled=doubled.replace(clip=(-9.0, 9.0)))
    with make(observations={"policy": group(doubled=doubled), "apart": apart}) as env:
        observations = [env.step(action)[0] for action in pushes(2)][-1]
        own = env.observation_manager
        torch.testing.assert_close(own.compute(), observations)
        assert own.group_obs_dim == {"policy": (2,), "apart": [(2,)]}
        assert env.single_observation_space["apart"]["doubled"].high.tolist() == [9, 9]
        assert (
            own._group_obs_term_cfgs["policy"][0].scale.tolist() == 2
            and env.cfg.observations["policy"].doubled.scale == 2
        )

        other = managers.ObservationManager({"low": group(first=doubled, second=doubled.replace(scale=-1.0))}, env)
        torch.testing.assert_close(other.compute_group("low"), torch.cat([2 * joint_pos(env), -joint_pos(env)], dim=1))
        assert env.step(pushes(1)[0])[0]["policy"].shape == (ENVS, 2)

        pole = managers.SceneEntityCfg("robot", joint_names=POLE)
        cost = managers.ManagerTermBaseCfg(func=lambda env, asset_cfg: asset_cfg, params={"asset_cfg": pole})
        assert Costs({"cost": cost}, env).cfg["cost"].params["asset_cfg"].joint_ids == [1]
        with pytest.raises(UnsupportedError, match="one RewardManager"):
            managers.RewardManager(dict(env.cfg.rewards), env).reset()
