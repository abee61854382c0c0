import pytest

from isogym.backends.fused import FusedCfg
from isogym.testing import BackendContract, ContactContract


class TestOnCpu(BackendContract):
    physics = FusedCfg()
    step_tolerance = 1e-4
    repeat_tolerance = 0.0
    tree_seeds = tuple(range(8))


class TestCoulombFriction(ContactContract):
    physics = FusedCfg(friction_model="coulomb")
    friction_tolerance = 0.003


@pytest.mark.cuda
class TestOnCuda(TestOnCpu):
    device = "cuda"
