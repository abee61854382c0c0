import pickle
from dataclasses import MISSING
from typing import ClassVar

import pytest

from isogym import configs


def double(x):
    return 2 * x


def test_2x_puts_annotated_fields_first(lab):
    from isaaclab.utils import configclass

    @configclass
    class Terms:
        a = 1
        b: int = 2
        shared: ClassVar[int] = 0
        func = double

        class Nested: ...

        def method(self): ...

    @configclass
    class More(Terms):
        c = 3
        d: int = 4
        a = 5

    expected = ["a", "b", "func", "c", "d"] if lab == "3.0" else ["b", "a", "func", "d", "c"]
    assert list(vars(More())) == expected
    assert More().a == 5 and More().func(2) == 4


def test_instances_share_nothing_and_replace_runs_post_init_again(lab):
    from isaaclab.utils import configclass

    shared = [1]

    @configclass
    class Base:
        given: list = []
        class_type: type = int
        runs = 0

    @configclass
    class Child(Base):
        def __post_init__(self):
            super().__post_init__()
            self.runs += 1
            self.given = shared

    cfg = Child()
    cfg.given.append(2)
    assert shared == [1] and Base(given=shared).given is not shared
    assert (cfg.runs, cfg.copy().runs, cfg.replace(runs=5).runs, configs.clone(cfg).runs) == (1, 2, 6, 1)
    assert Child.class_type is int


def test_validate_names_unset_fields(lab):
    from isaaclab.utils import configclass

    @configclass
    class Inner:
        size: int = MISSING

    @configclass
    class Outer:
        items = {"first": Inner()}

    with pytest.raises(TypeError, match=r"items\.first\.size"):
        Outer().copy().validate()
    assert Outer(items={"first": Inner(1)}).validate() == []


def test_a_cfg_survives_a_round_trip_through_a_dict(lab):
    from isaaclab.utils import configclass, replace_slices_with_strings, replace_strings_with_slices

    @configclass
    class Term:
        func = double
        hook = [lambda x, y: x + y]
        params = {"ids": slice(None), "range": (0.0, 1.0)}

    cfg = Term()
    data = replace_slices_with_strings(cfg.to_dict())
    assert data["func"] == f"{__name__}:double" and data["params"]["ids"] == "slice(None,None,None)"
    data["params"]["range"] = [2.0, 3.0]
    cfg.from_dict(replace_strings_with_slices(data))
    assert cfg.params == {"ids": slice(None), "range": (2.0, 3.0)} and cfg.func is double and cfg.hook[0](1, 2) == 3
    cfg.from_dict({"func": "math:sqrt"})
    assert cfg.func(9) == 3
    with pytest.raises(KeyError, match="/params/rnage"):
        cfg.from_dict({"params": {"rnage": 1}})


def test_3_0_calls_what_a_string_names(lab3):
    from isaaclab.utils import configclass

    cfg = configclass(type("Cfg", (), {"__module__": "json.cfg", "func": "{DIR}.decoder:JSONDecoder"}))()
    assert cfg.func == "json.decoder:JSONDecoder" and cfg.func.__name__ == "JSONDecoder"
    assert pickle.loads(pickle.dumps(cfg.func))().decode("1") == 1


def test_a_mistyped_field_is_warned_of(lab):
    from isaaclab.controllers import DifferentialIKControllerCfg

    cfg = DifferentialIKControllerCfg(command_type="pose", ik_method="dls")
    with pytest.warns(configs.UnknownFieldWarning, match="use_relative_mode"):
        cfg.use_relativ_mode = True
