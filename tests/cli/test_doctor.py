import json

from isogym.cli import main


def test_the_doctor_runs_what_it_can_and_explains_the_rest(tmp_path):
    assert main(["doctor", "--physics", "fused", "isaacsim_physx", "--json", str(tmp_path / "health.json")]) == 0
    on_cpu = {
        each["physics"]: each for each in json.loads((tmp_path / "health.json").read_text()) if each["device"] == "cpu"
    }
    assert on_cpu["fused"]["status"] == "ok"
    assert on_cpu["isaacsim_physx"]["status"] == "unavailable" and "ovphysx" in on_cpu["isaacsim_physx"]["advice"]
