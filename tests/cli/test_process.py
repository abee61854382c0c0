"""What the command does to a process of its own."""

import os
import subprocess
import sys

import pytest

SHOW = """
import os, sys
from isogym.cli import take_process
take_process()
print("torch" in sys.modules, os.environ.get("GOMP_SPINCOUNT"))
"""


@pytest.mark.parametrize(
    ("own", "spins"), [({}, "10000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "active"}, "None")]
)
def test_idle_threads_spin_briefly_unless_the_user_has_chosen(own, spins):
    others = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    shown = subprocess.check_output([sys.executable, "-c", SHOW], env=others | own, text=True)
    assert shown.split() == ["False", spins]  # OpenMP reads it once, as torch loads


def test_a_task_in_the_present_folder_can_be_named(tmp_path):
    (tmp_path / "mine.py").write_text("import isogym; isogym.register_task('Mine-v0', cfg='unused:cfg')")
    code = "from isogym.cli import take_process; take_process(); import isogym.tasks.registry as r; "
    code += "print(r.agents_of('mine:Mine-v0'))"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], cwd=tmp_path, text=True).strip() == "{}"
