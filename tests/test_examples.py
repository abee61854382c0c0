"""The training scripts learn. An untrained Cartpole's return is below zero."""

import importlib

import pytest
import torch


@pytest.mark.parametrize("trainer", ["rsl_rl", "skrl", "sb3", "numpy"])
def test_a_training_script_learns_cartpole(trainer, tmp_path, monkeypatch):
    main = importlib.import_module(f"examples.train_{trainer}").main
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    assert main(num_envs=512) > 4.5
