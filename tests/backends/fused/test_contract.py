import pytest

from isogym.backends.fused import FusedCfg
from isogym.testing import BackendContract


class TestOnCpu(BackendContract):
    physics = FusedCfg()
    step_tolerance = 1e-4
    tree_seeds = tuple(range(8))


@pytest.mark.cuda
class TestOnCuda(TestOnCpu):
    device = "cuda"
