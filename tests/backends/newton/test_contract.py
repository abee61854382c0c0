import pytest

from isogym.backends.newton import NewtonCfg
from isogym.testing import BackendContract
from isogym.testing.whole_models import LINK, MACHINES, Part

WINCH = Part(
    {"fixed tendons"},
    f'<body name="drum" pos="0 6 1"><joint name="drum" axis="0 1 0"/>{LINK}</body>',
    '<tendon><fixed armature=".2"><joint joint="drum" coef=".3"/></fixed></tendon>',
)


class TestOnCpu(BackendContract):
    physics = NewtonCfg()
    tree_seeds = (0, 1)
    machines = MACHINES | {"winch": WINCH}


@pytest.mark.cuda
class TestOnCuda(TestOnCpu):
    device = "cuda"
