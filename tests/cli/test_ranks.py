"""Two real processes, joined by gloo."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
import torch

from isogym.agents.checkpoints import Checkpoint
from tests.cli.commands import CARTPOLE, PENDULUM, QUICK, SMALL_SAC

TORCHRUN = [
    sys.executable,
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--local_addr=127.0.0.1",
    "--nproc_per_node=2",
    "-m",
]
ON_LOOPBACK = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
NORMALISED = ["agent.actor.obs_normalization=true", "agent.critic.obs_normalization=true"]
CASES = {
    "stock": ["--task", CARTPOLE, "--runner", "stock", *NORMALISED],
    "captured": ["--task", CARTPOLE, "--runner", "captured", *NORMALISED],
    "skrl": ["--task", CARTPOLE, "--rl_library", "skrl", "agent.obs_normalization=true"],
    "sac": ["--task", CARTPOLE, *SMALL_SAC],
    "mappo": ["--task", PENDULUM, "agent.num_steps_per_env=16"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    cases = {
        name: [*each, *QUICK, "env.episode_length_s=0.2", "agent.max_iterations=1"] for name, each in CASES.items()
    }
    subprocess.run(
        [*TORCHRUN, "tests.cli.each_rank", str(folder), json.dumps(cases)], check=True, env=ON_LOOPBACK, timeout=600
    )
    return folder


def tensors(state):
    if isinstance(state, dict):
        return [tensor for each in state.values() for tensor in tensors(each)]
    return [state] if isinstance(state, torch.Tensor) else []


@pytest.mark.parametrize("name", CASES)
def test_ranks_step_their_own_envs_and_keep_one_model(name, folder):
    first, second = (torch.load(folder / f"{name}_{rank}.pt") for rank in range(2))
    assert first["seed"] == 1 != second["seed"] and not torch.equal(first["pose"], second["pose"])
    torch.testing.assert_close(tensors(first["state"]), tensors(second["state"]), rtol=0, atol=0)
    (run,) = (folder / name).glob("*/*")
    assert len(list(run.glob("events.*"))) == 1
    assert Checkpoint.load(run).infos["steps_per_iteration"] == 2 * 16 * 16


def test_the_normalisers_count_both_ranks_and_the_runners_agree(folder):
    stock, captured, skrl = (torch.load(folder / f"{name}_0.pt")["state"] for name in ("stock", "captured", "skrl"))
    samples = 2 * 16 * 16
    assert (
        stock["actor_state_dict"]["obs_normalizer.count"]
        == skrl["observation_preprocessor"]["current_count"] - 1
        == samples
    )
    torch.testing.assert_close(tensors(captured), tensors(stock), rtol=1e-4, atol=1e-4)


def test_sigterm_saves_one_checkpoint_and_ends_every_rank(tmp_path):
    arguments = ["--task", CARTPOLE, "--log_dir", str(tmp_path), *QUICK[:4], "agent.save_interval=1000000"]
    command = [*TORCHRUN, "isogym", "train", *arguments, "--max_iterations", "1000000"]
    with subprocess.Popen(command, env=ON_LOOPBACK, stderr=subprocess.PIPE, text=True) as process:
        while not list(tmp_path.glob("*/*/events.*")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        time.sleep(1)
        process.send_signal(signal.SIGTERM)
        errors = process.communicate()[1]
    (run,) = tmp_path.glob("*/*")
    assert Checkpoint.load(run).infos["ranks"] == 2 and errors.count("isogym train --resume") == 1
    assert "SIGKILL" not in errors
