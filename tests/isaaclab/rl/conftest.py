import contextlib
import sys
from pathlib import Path

import gymnasium as gym
import pytest

PROJECT = Path(__file__).parent / "project"


@pytest.fixture
def project(lab_installed, monkeypatch, tmp_path):
    """`project(version)` installs that version, with the `balance` package importable and an empty working folder."""
    with contextlib.ExitStack() as stack:

        def enter(version):
            stack.enter_context(lab_installed(version))
            from isogym.isaaclab.rl.rsl_rl.runner import take_over_runners

            take_over_runners()  # another version's copy of the layer may have been the last to do so

        monkeypatch.syspath_prepend(PROJECT)
        monkeypatch.chdir(tmp_path)
        yield enter
    gym.registry.pop("Balance-v0", None)
    for name in [name for name in sys.modules if name.partition(".")[0] == "balance"]:
        del sys.modules[name]


@pytest.fixture
def make_env(project):
    with contextlib.ExitStack() as stack:

        def make(device="cpu", **changes):
            from balance.env_cfg import BalanceEnvCfg

            cfg = BalanceEnvCfg(seed=0)
            cfg.sim.device = device
            vars(cfg).update(changes)
            return stack.enter_context(contextlib.closing(gym.make("Balance-v0", cfg=cfg)))

        yield make
