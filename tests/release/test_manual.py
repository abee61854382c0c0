"""The code in the release's manual still runs. tests/test_docs.py runs what today's manual has kept of it."""

import json
import runpy
from pathlib import Path

import gymnasium as gym
import pytest

from tests.release.cases import STORED, manual_code

ROOT = Path(__file__).parents[2]
RELEASED = json.loads((STORED / "manual.json").read_text(encoding="utf-8"))
KEPT = {block for blocks in manual_code(ROOT).values() for block in blocks}


@pytest.mark.filterwarnings("error::isogym.configs.UnknownFieldWarning")
@pytest.mark.parametrize("page", [page for page, blocks in RELEASED.items() if not KEPT.issuperset(blocks)])
def test_code_that_has_left_the_manual_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    known = set(gym.registry)
    for index, code in enumerate(RELEASED[page]):
        (script := tmp_path / f"block_{index}.py").write_text(code, encoding="utf-8")  # Warp reads its source there
        runpy.run_path(str(script), run_name=f"released_{page}_{index}".replace("-", "_"))
    for task in set(gym.registry) - known:
        del gym.registry[task]
