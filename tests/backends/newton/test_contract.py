import pytest

from isogym.backends.newton import NewtonCfg
from isogym.testing import BackendContract


class TestOnCpu(BackendContract):
    physics = NewtonCfg()
    tree_seeds = (0, 1)


@pytest.mark.cuda
class TestOnCuda(TestOnCpu):
    device = "cuda"
