from typing import Any

import numpy as np
import pytest

from isogym.configs import configclass, replace
from isogym.errors import ConfigError, LifecycleError
from isogym.sim import BackendCfg, PhysicsEvent, SimulationCfg, SimulationContext


class Resource:
    def __init__(self, cfg):
        self.label, self.failures, self.log = cfg.label, 0, []

    def __eq__(self, other):
        return True  # so that only identity can tell two apart

    def close(self):
        if self.failures:
            self.failures -= 1
            raise OSError("busy")
        self.log.append(self.label)


@configclass
class Nested:
    sizes: list[int] = [1]
    table: dict[str, Any] = {"grid": np.zeros(2)}


@configclass
class ResourceCfg(BackendCfg):
    class_type = Resource
    label: str = "other"
    nested: Nested = Nested()


@configclass
class PlainCfg:
    class_type: Any = lambda cfg: object()


@pytest.fixture
def sim():
    with SimulationContext(SimulationCfg(device="cpu")) as sim:
        yield sim


def test_equal_cfgs_of_one_type_share_a_resource(sim):
    @configclass
    class OtherCfg(ResourceCfg):
        pass

    first = sim.get_or_create_backend(ResourceCfg())
    assert sim.get_or_create_backend(ResourceCfg()) is first
    others = [OtherCfg(), ResourceCfg(nested=Nested([1, 2])), ResourceCfg(nested=Nested(table={"grid": np.ones(2)}))]
    assert len({id(first), *(id(sim.get_or_create_backend(cfg)) for cfg in others)}) == 4


def test_a_registered_cfg_is_read_only_all_the_way_down(sim):
    cfg = ResourceCfg()
    sim.get_or_create_backend(cfg)
    changes = [lambda cfg: setattr(cfg, "label", "x"), lambda cfg: setattr(cfg.nested, "sizes", [2])]
    changes += [lambda cfg: cfg.nested.sizes.append(2), lambda cfg: cfg.nested.table.update(x=1)]
    for change in (*changes, lambda cfg: cfg.nested.table["grid"].fill(1)):
        with pytest.raises(ValueError, match="read-only"):
            change(cfg)
        change(replace(cfg))


def test_closing_goes_by_identity_and_a_failure_can_be_retried(sim):
    first, second = (sim.get_or_create_backend(ResourceCfg(label)) for label in "ab")
    second.failures = 1
    with pytest.raises(OSError, match="busy"):
        sim.close_backend(second)
    assert sim.get_or_create_backend(ResourceCfg("b")) is second
    sim.close_backend(second)
    assert (first.log, second.log) == ([], ["b"]) and sim.get_or_create_backend(ResourceCfg("b")) is not second
    with pytest.raises(ConfigError, match="not an open resource"):
        sim.close_backend(second)


def test_only_a_backend_cfg_needs_close(sim):
    sim.close_backend(sim.get_or_create_backend(PlainCfg()))
    with pytest.raises(ConfigError, match=r"needs a close\(\)"):
        sim.get_or_create_backend(ResourceCfg(class_type=lambda cfg: object()))


def test_teardown_has_its_order_and_outlives_a_failure(sim):
    log = []
    sim.physics_manager.register_callback(lambda _: log.append("physics"), PhysicsEvent.STOP)
    sim.reset()
    for role in ("visualizer", "other", "material_writer", "renderer"):
        resource = sim.get_or_create_backend(configclass(type("Cfg", (ResourceCfg,), {"role": role}))(role))
        resource.log = log
    stubborn = sim.get_or_create_backend(ResourceCfg("stubborn"))
    stubborn.log, stubborn.failures = log, 1
    with pytest.raises(OSError, match="busy"):
        sim.close()
    assert log == ["physics", "material_writer", "renderer", "visualizer", "other"]
    assert not sim.stage.GetPrimAtPath("/World")
    sim.close()
    assert log[5:] == ["stubborn"]
    with pytest.raises(LifecycleError, match="closed"):
        sim.get_or_create_backend(ResourceCfg())
