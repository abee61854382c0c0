import json

from isogym.cli import main


def test_a_sweep_reports_each_case_and_goes_on_after_a_failure(tmp_path, capsys):
    results, picture = tmp_path / "new folder" / "speed.json", tmp_path / "speed.png"
    arguments = ["--task", "Ant-Direct-v0", "Cartpole-Direct-v0", "--num_envs", "32", "env.action_space=1"]
    arguments += ["--device", "cpu", "--seconds", "0.02", "--json", str(results), "--plot", str(picture)]
    assert main(["benchmark", *arguments]) == 1
    ant, cartpole = json.loads(results.read_text())
    assert ant["status"] == "failed" and "action_space must be 8" in ant["error"]
    assert (cartpole["status"], cartpole["physics"], cartpole["num_envs"]) == ("ok", "fused", 32)
    assert cartpole["self_collision"] is False
    for rate in ("env", "physics_only", "training"):
        assert 0 < cartpole[rate]["lowest"] <= cartpole[rate]["median"] <= cartpole[rate]["highest"]
    assert cartpole["first_step_s"] > 0 and cartpole["host_memory_mb"] > 50
    assert picture.read_bytes().startswith(b"\x89PNG") and "action_space must be 8" in capsys.readouterr().out


def test_a_mistyped_name_is_refused_before_anything_is_timed(capsys):
    assert main(["benchmark", "--physics", "fused", "fsued"]) == 2
    assert main(["benchmark", "--plot", "speed.txt"]) == 2
    assert capsys.readouterr().err.count("Unknown") == 2


def test_a_backend_that_is_not_here_is_reported_and_is_no_failure(capsys):
    assert main(["benchmark", "--task", "Cartpole-Direct-v0", "--physics", "isaacsim_physx"]) == 0
    assert "unavailable" in capsys.readouterr().out
