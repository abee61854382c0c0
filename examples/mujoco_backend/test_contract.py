import pytest

from isogym.cli import main
from isogym.testing import BackendContract


class TestMujoco(BackendContract):
    physics = pytest.importorskip("isogym_mujoco").MujocoCfg()


def test_the_command_line_finds_the_backend_and_its_settings(capsys):
    arguments = ["--task", "Ant-Direct-v0", "--num_envs", "2", "--steps", "30", "--device", "cpu"]
    assert main(["parity", *arguments, "--physics", "mujoco_c", "mujoco_c", "env.sim.physics.impratio=5"]) == 0
    assert "mujoco_c (reference)" in capsys.readouterr().out
