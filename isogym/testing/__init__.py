"""The contract that every backend must meet, as pytest classes. It needs the `test` extra.

class TestMyBackend(BackendContract):
    physics = MyBackendCfg()
"""

import pkgutil

import pytest

pytest.register_assert_rewrite(*(f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)))

from isogym.testing.actuators import ActuatorContract  # noqa: E402
from isogym.testing.contacts import ContactContract  # noqa: E402
from isogym.testing.deformables import DeformableContract  # noqa: E402
from isogym.testing.dynamics import DynamicsContract  # noqa: E402
from isogym.testing.features import FeatureContract  # noqa: E402
from isogym.testing.joints import JointContract  # noqa: E402
from isogym.testing.life_cycle import LifeCycleContract  # noqa: E402
from isogym.testing.materials import MaterialContract  # noqa: E402
from isogym.testing.mechanisms import MechanismContract  # noqa: E402
from isogym.testing.objects import ObjectContract  # noqa: E402
from isogym.testing.scenery import SceneryContract  # noqa: E402
from isogym.testing.sizes import SizeContract  # noqa: E402
from isogym.testing.surfaces import SurfaceContract  # noqa: E402
from isogym.testing.tasks import TaskContract  # noqa: E402
from isogym.testing.terms import TermContract  # noqa: E402
from isogym.testing.terrain import TerrainContract  # noqa: E402
from isogym.testing.whole_models import WholeModelContract  # noqa: E402

__all__ = [
    "ActuatorContract",
    "BackendContract",
    "ContactContract",
    "DeformableContract",
    "DynamicsContract",
    "FeatureContract",
    "JointContract",
    "LifeCycleContract",
    "MaterialContract",
    "MechanismContract",
    "ObjectContract",
    "SceneryContract",
    "SizeContract",
    "SurfaceContract",
    "TaskContract",
    "TermContract",
    "TerrainContract",
    "WholeModelContract",
]


class BackendContract(
    FeatureContract,
    DynamicsContract,
    JointContract,
    ActuatorContract,
    MechanismContract,
    ContactContract,
    TerrainContract,
    MaterialContract,
    SurfaceContract,
    ObjectContract,
    SceneryContract,
    SizeContract,
    WholeModelContract,
    DeformableContract,
    LifeCycleContract,
    TaskContract,
    TermContract,
):
    """Every group of tests. Subclass it, and set `physics`.

    A test is skipped if its scene needs a feature that the backend does not declare, and `FeatureContract` checks that
    each such feature is refused by name. A backend that refuses or drops a feature that it declares fails.
    """
