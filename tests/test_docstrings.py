"""Every name in the manual's reference has a docstring, as found by the reader that makes that reference."""

import re
from pathlib import Path

import griffe
import pytest

ROOT = Path(__file__).parents[1]
LISTED = re.findall(r"^\| \[`(isogym[\w.]*)`\]", (ROOT / "docs/reference.md").read_text("utf-8"), re.MULTILINE)
MODULES = [each for each in LISTED if each != "isogym.testing"]
"""The contract suite's members are tests, whose names say what they check."""
PROTOCOL = {"check", "class_type", "live_fields"}
"""Members that mean the same on every cfg."""


@pytest.fixture(scope="module")
def modules():
    loader = griffe.GriffeLoader(search_paths=[ROOT], allow_inspection=False)
    loader.load("isogym")
    loader.resolve_aliases(external=False)
    return loader.modules_collection


def is_explained(name, owners):
    """By a docstring here or on the member that it overrides. A field may instead be named in its class's."""
    members = [owner.members[name] for owner in owners if name in owner.members]
    mentioned = members[0].is_attribute and any(
        f"`{name}`" in each.docstring.value for each in owners if each.docstring
    )
    return mentioned or any(each.docstring for each in members)


def in_method(member):
    """Whether it is an attribute that only a method assigns."""
    methods = (each for each in member.parent.members.values() if not each.is_alias and each.is_function)
    return any(each is not member and each.lineno <= member.lineno <= each.endlineno for each in methods)


def undocumented(thing):
    if not thing.docstring:
        yield thing.path
    owners = [thing, *thing.mro()] if thing.is_class else []
    for position, owner in enumerate(owners):
        for name, member in owner.members.items():
            if name.startswith("_") or name in PROTOCOL or member.is_alias or in_method(member):
                continue
            if member.is_class:
                yield from undocumented(member)
            elif not is_explained(name, owners[position:]):
                yield member.path


def undocumented_in(module):
    exported = (module[str(name)] for name in module.exports)
    return sorted({path for each in exported for path in undocumented(each.final_target if each.is_alias else each)})


def test_the_references_table_is_read():
    assert {"isogym", "isogym.envs.mdp", "isogym.math.device"} < set(MODULES)


@pytest.mark.parametrize("name", MODULES)
def test_public_names_have_docstrings(modules, name):
    assert modules[name].exports
    assert undocumented_in(modules[name]) == []
