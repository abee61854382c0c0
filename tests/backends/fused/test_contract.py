import dataclasses

import pytest

from isogym.backends.fused import FusedCfg
from isogym.testing import BackendContract, ContactContract
from isogym.testing.whole_models import MACHINES, NUM_ENVS, draw_states

LEAF = MACHINES["leaf"]
STALK = '<body name="stalk" pos=".12 0 0"><joint/><geom type="capsule" size=".01 .04"/></body></body>'


class TestOnCpu(BackendContract):
    physics = FusedCfg()
    step_tolerance = 1e-4
    repeat_tolerance = 0.0
    tree_seeds = tuple(range(8))
    machines = MACHINES | {"leaf": dataclasses.replace(LEAF, bodies=LEAF.bodies.replace("</body>", STALK))}

    @pytest.mark.xfail(raises=AssertionError, strict=True, reason="MuJoCo's slopes for a lone body are not symmetric")
    def test_a_lone_ellipsoid_in_a_fluid_steps_as_in_mujoco(self, tmp_path):
        with self._twin(tmp_path, [LEAF]) as twin:
            self._step_and_compare(twin, draw_states(twin.model, NUM_ENVS, seed=0))


class TestCoulombFriction(ContactContract):
    physics = FusedCfg(friction_model="coulomb")
    friction_tolerance = 0.003


@pytest.mark.cuda
class TestOnCuda(TestOnCpu):
    device = "cuda"
