import os
from fnmatch import fnmatch

import pytest
import torch
from hypothesis import settings

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is imported

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

LONG = (
    # Newton takes seconds to build each model.
    "*newton*",
    "*Newton*",
    "examples/*",
    "tests/backends/test_hard_uses.py*",
    "tests/cli/test_parity.py*",
    "tests/testing/*",
    # New processes, which import torch again.
    "tests/cli/test_benchmark.py*",
    "tests/cli/test_doctor.py*",
    "tests/cli/test_ranks.py*",
    "tests/cli/test_runs.py*stopped_at_any_moment*",
    "tests/cli/test_runs.py*wandb*",
    "tests/cli/test_resuming.py*",
    "tests/envs/test_edits.py*every_field*",
    "tests/envs/test_processes.py*",
    "tests/isaaclab/rl/test_command.py*",
    "tests/rendering/test_browser.py*",
    "tests/tasks/test_rollouts.py*another_process*",
    "tests/test_packaging.py*",
    # Training, exporting, filming and long rollouts.
    "tests/cli/test_export.py*trainers_actions*",
    "tests/cli/test_learn.py*learns*",
    "tests/cli/test_runs.py*every_trainer*",
    "tests/cli/test_runs.py*seeds*",
    "tests/cli/test_many_runs.py*",
    "tests/agents/test_fused.py*",
    "tests/envs/snapshots/test_snapshots.py*200_steps*",
    "tests/release/test_manual.py*",
    "tests/rendering/test_appearance.py*",
    "tests/rendering/test_camera.py*hundred*",
    "tests/rendering/test_markers.py*",
    "tests/isaaclab/test_markers.py*",
    "tests/rendering/test_recordings.py*",
    "tests/rendering/test_scene_files.py*",
    "tests/sim/test_life_cycle.py*level_off*",
    "tests/tasks/test_camera.py*own_look*",
    "tests/tasks/test_camera.py*trains*",
    "tests/tasks/test_inhand.py*",
    "tests/tasks/test_pixels.py*",
    "tests/tasks/test_insertion.py*",
    "tests/tasks/test_manipulation.py*carried*",
    "tests/tasks/tracking/test_task.py*deployed*",
    "tests/tasks/test_rollouts.py*ten_thousand*",
    "tests/tasks/test_rollouts.py*fallen_robots*",
    "tests/tasks/test_rollouts.py*compiles_for_cuda*",
    "tests/test_docs.py*a_pages_code*",
    "tests/test_docstrings.py*",
    "tests/test_examples.py*",
)
"""The ids of the tests that `scripts/test` leaves to `scripts/test --full`."""

SLOW = (
    # Each compiles a scene of its own. `fused` has other tests of these features.
    "tests/backends/fused/test_contract.py*loops_tendons*",
    "tests/backends/fused/test_contract.py*pairs_masks*",
    "tests/backends/newton/test_contract.py*in_the_hollow*",
)
"""The ids of the contract's tests that are `slow` here."""


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if any(fnmatch(item.nodeid, pattern) for pattern in LONG):
            item.add_marker("long")
        if any(fnmatch(item.nodeid, pattern) for pattern in SLOW):
            item.add_marker("slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param
