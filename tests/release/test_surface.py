"""Every import path, name, argument, default and flag of the release is still offered."""

import importlib
import json

import pytest

import isogym
from tests.release import surface
from tests.release.cases import STORED

RELEASED = json.loads((STORED / "surface.json").read_text(encoding="utf-8"))
_OF_COLLISION = "colliders contact_list convex groups pairs solids terrain"
_OF_ENGINE = """contact_law contact_spaces dynamics friction joint_wrenches listed_contacts pair_contacts plane_contacts
plane_points solver_state tracer weights"""
RETIRED = {
    "isogym.backends.fused.collision",
    *(f"isogym.backends.fused.collision.{name}" for name in _OF_COLLISION.split()),
    *(f"isogym.backends.fused.engine.{name}" for name in _OF_ENGINE.split()),
}
"""Modules of the release's inner workings, which offered no name and have been replaced."""
_WIRING = """allocate contact_weights contacts issue_add_forces issue_collide issue_report partner_columns
release_engine solver step_options""".split()
"""What only those modules used of a robot on `fused`."""


def assert_kept(stored, today, path):
    lost = list(surface.losses(stored, json.loads(json.dumps(today)), path))
    assert not lost, "\n".join(lost)


def test_every_module_is_there():
    assert not RETIRED & RELEASED["names"].keys()
    assert [path for path in RELEASED["modules"].keys() - RETIRED if not surface.module_file(path)] == []


@pytest.mark.parametrize("path", RELEASED["names"])
def test_a_module_offers_its_names(path):
    module, stored = importlib.import_module(path), RELEASED["names"][path]
    offered = [name for name in stored if name in getattr(module, "__all__", vars(module))]
    assert_kept(stored, {name: surface.describe(getattr(module, name)) for name in offered}, path)


@pytest.mark.parametrize("task", RELEASED["objects"])
def test_a_live_env_has_its_attributes(task):
    stored = RELEASED["objects"][task]
    if "robot" in stored:
        stored = stored | {"robot": {name: each for name, each in stored["robot"].items() if name not in _WIRING}}
    today = {
        path: surface.attributes(each, stored[path]) for path, each in surface.live_objects(task) if path in stored
    }
    assert_kept(stored, today, task)


def test_every_flag_and_task_is_there():
    assert_kept(RELEASED["flags"], {command: surface.flags(command) for command in RELEASED["flags"]}, "isogym")
    assert RELEASED["tasks"].keys() <= {*isogym.list_tasks()}


@pytest.mark.parametrize(
    ("today", "loss"),
    [
        (lambda a, b=1, c=2, *, d=3: 0, None),
        (lambda a=0, b=1, d=3: 0, None),
        (lambda a, c=2, b=1, *, d=3: 0, "order"),
        (lambda a, *, b=1, d=3: 0, "order"),
        (lambda a, b=2, *, d=3: 0, "b was 1"),
        (lambda a, b=1: 0, "d is gone"),
        (lambda a, b=1, *, d=3, e: 0, "need"),
    ],
)
def test_the_comparison_tells_additions_from_breaks(today, loss):
    lost = list(surface.losses(surface.signature(lambda a, b=1, *, d=3: 0), surface.signature(today)))
    assert (len(lost) == 1 and loss in lost[0]) if loss else not lost
