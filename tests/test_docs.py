"""The manual's code runs, and its links and tables are true."""

import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import get_args

import gymnasium as gym
import pytest

from isogym.envs import mdp
from isogym.sim import physics_cfg
from isogym.usd import Feature

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    assert all((page.parent / link).exists() for link in re.findall(r"\]\((?!https?:)([^)#]+)", text))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    known = set(gym.registry)
    for index, code in enumerate(re.findall(r"```python\n(.*?)```", text, re.DOTALL)):
        (script := tmp_path / f"block_{index}.py").write_text(code, encoding="utf-8")  # Warp reads its source there
        if "isaaclab.install(" in code:  # which lasts as long as its process
            subprocess.run([sys.executable, script], check=True)
        else:
            runpy.run_path(str(script), run_name=f"{page.stem}_{index}".replace("-", "_"))
    for task in set(gym.registry) - known:
        del gym.registry[task]


def test_every_shipped_task_is_listed():
    text = (ROOT / "docs/tasks.md").read_text(encoding="utf-8")
    command = [sys.executable, "-c", "import isogym; print(*isogym.list_tasks())"]  # other tests register their own
    shipped = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert sorted(re.findall(r"^\| `(.*-v\d+)`", text, re.MULTILINE)) == shipped


def test_the_support_table_is_true():
    header, _, *rows = re.search(r"(\|.*\n)+", (ROOT / "docs/backends.md").read_text(encoding="utf-8"))[0].splitlines()
    names, *cells = ([cell.strip(" `").lower() for cell in row.split("|")[1:-1]] for row in (header, *rows[2:]))
    assert [row[0] for row in cells] == list(get_args(Feature))
    for column, name in enumerate(names[1:], start=1):
        assert {row[0] for row in cells if not row[column].startswith("no")} == physics_cfg(name).features


def test_every_term_is_listed():
    library = (ROOT / "docs/term-library.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", library, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(mdp.__all__)
