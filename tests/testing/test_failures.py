"""The contract suite can fail. Each backend here breaks its word in one way."""

from typing import get_args

import pytest

from isogym.backends.fused import FusedCfg
from isogym.backends.fused.manager import FusedManager
from isogym.configs import configclass
from isogym.errors import UnsupportedError
from isogym.model import Feature
from isogym.testing import BackendContract

EVERY = frozenset(get_args(Feature))


def contract_for(features, manager=FusedManager):
    cfg = configclass(type("Cfg", (FusedCfg,), {"name": "altered", "features": frozenset(features)}))
    return type("Contract", (BackendContract,), {"physics": cfg(class_type=manager)})()


def outcome(test, *arguments):
    try:
        test(*arguments)
    except pytest.skip.Exception as skip:
        return f"skipped: {skip}"
    except (AssertionError, UnsupportedError, pytest.fail.Exception) as failure:
        return f"failed: {failure}"
    return "passed"


class Refusing(FusedManager):
    def build(self):
        raise self.unsupported("restitution", "It was taken out.")


class RefusingInItsOwnWords(FusedManager):
    def build(self):
        raise UnsupportedError("Nothing bounces any more.")


class Forgetting(FusedManager):
    def step(self):
        for robot in self.sim.articulations:
            self.sim.dispatcher.run_engine(robot.data.shape_restitution.torch.zero_, capturable=False)
        super().step()


class Hiding(FusedManager):
    def needed_features(self):
        return {}

    def build(self):
        pass


@pytest.mark.parametrize("manager", [Refusing, RefusingInItsOwnWords, Forgetting])
def test_a_declared_feature_that_is_lost_fails(manager):
    contract = contract_for(FusedCfg.features, manager)
    assert outcome(contract.test_a_ball_bounces_to_the_square_of_its_restitution).startswith("failed")


def test_an_undeclared_feature_skips_its_tests_by_name():
    contract = contract_for(FusedCfg.features - {"restitution"})
    result = outcome(contract.test_a_ball_bounces_to_the_square_of_its_restitution)
    assert result.startswith("skipped: The scene needs restitution, which 'altered' lacks")


def test_a_backend_that_declares_nothing_is_made_to_refuse_every_feature(tmp_path):
    assert outcome(contract_for(()).test_each_undeclared_feature_is_refused_by_name, tmp_path) == "passed"


@pytest.mark.parametrize("feature", ["restitution", "contact margins"])
def test_an_undeclared_feature_that_is_accepted_in_silence_fails(feature, tmp_path):
    contract = contract_for(EVERY - {feature}, Hiding)
    result = outcome(contract.test_each_undeclared_feature_is_refused_by_name, tmp_path)
    assert result.startswith(f"failed: altered neither declares {feature} nor refuses it")
