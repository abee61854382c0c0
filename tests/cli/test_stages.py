import json

import pytest

from isogym.cli import main
from tests.cli.commands import CARTPOLE, refusal


def test_stages_says_what_runs_how_and_for_how_long(tmp_path, capsys):
    task, path = "examples.cartpole_torch:Cartpole-Torch-v0", tmp_path / "stages.json"
    options = ["--num_envs", "4", "--device", "cpu", "--steps", "3", "--json", str(path)]
    assert main(["stages", "--task", task, *options, "env.decimation=3"]) == 0
    stages = {each["name"]: each for each in json.loads(path.read_text())}
    assert sum(each["share"] for each in stages.values()) == pytest.approx(1)
    assert [stages["physics"][key] for key in ("calls", "kind", "writes")] == [3, "warp", ["state"]]
    assert [stages[name]["kind"] for name in ("_get_rewards", "_reset_idx")] == ["captured", "eager"]
    printed = capsys.readouterr().out
    assert stages["_reset_idx"]["why"] in printed and "run in Python: _reset_idx" in printed


def test_stages_refuses_what_it_cannot_use(capsys):
    assert "steps" in refusal(capsys, "stages", "--task", CARTPOLE, "--steps", 0)
    assert "agent" in refusal(capsys, "stages", "--task", CARTPOLE, "agent.seed=1")
