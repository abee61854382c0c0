import json

import pytest

from isogym.cli import main

QUICK = ["--num_envs", "8", "--device", "cpu", "--steps", "40"]


def test_newton_follows_fused_and_keeps_a_policys_return(tmp_path, capsys):
    pytest.importorskip("newton")
    options = ["--device", "cpu", "--num_envs", "256", "--max_iterations", "30", "--seed", "0"]
    assert main(["train", "--task", "Cartpole-Direct-v0", "--log_dir", str(tmp_path), *options]) == 0
    (run,) = tmp_path.glob("*/*")
    outputs = ["--json", str(tmp_path / "parity.json"), "--plot", str(tmp_path / "parity.svg")]
    assert main(["parity", "--checkpoint", str(run), "--episodes", "8", *QUICK, *outputs]) == 0
    fused, newton = json.loads((tmp_path / "parity.json").read_text())["backends"]
    assert not newton["mismatches"] and 0 < max(newton["step_error"].values()) < 1e-4
    assert max(fused["divergence"]) == 0 < max(newton["divergence"]) < 1e-2
    assert newton["evaluation"]["mean_return"] == pytest.approx(fused["evaluation"]["mean_return"], abs=0.1)
    assert "mean return" in capsys.readouterr().out and "Divergence" in (tmp_path / "parity.svg").read_text()


@pytest.mark.parametrize("task", ["Ant-Direct-v0", "Humanoid-Direct-v0"])
def test_fused_steps_as_newton_does_with_contacts_and_limits(task):
    pytest.importorskip("newton")
    assert main(["parity", "--task", task, *QUICK, "--steps", "120"]) == 0


def test_a_backend_out_of_bounds_fails_the_command(capsys):
    pytest.importorskip("newton")
    assert main(["parity", "--task", "Ant-Direct-v0", *QUICK, "--max_step_error", "0.001"]) == 1
    out = capsys.readouterr().out
    assert "newton_mjwarp: the one-step error is above 0.001 at front_left_leg" in out and "contact force" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give a --task"),
        (["--task", "Ant-Direct-v0", "--physics", "fused"], "two or more"),
        (["--task", "Ant-Direct-v0", "--physics", "fused", "isaacsim_physx"], "not built yet"),
    ],
)
def test_bad_arguments_are_named(arguments, message, capsys):
    assert main(["parity", *arguments]) == 2 and message in capsys.readouterr().err
