import pytest

from isogym.backends.newton import NewtonCfg
from isogym.testing import BackendContract


class TestOnCpu(BackendContract):
    physics = NewtonCfg()
    tree_seeds = (0, 1)
    slip_tolerance = 0.15  # in MuJoCo a sliding contact also pushes apart, so the body hops


@pytest.mark.cuda
class TestOnCuda(TestOnCpu):
    device = "cuda"
