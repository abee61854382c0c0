"""Every public name has a docstring, as read from source by the reader that makes the manual's reference."""

from pathlib import Path

import griffe
import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ["configs", "math", "math.device", "model", "scene"]
PROTOCOL = {"check", "class_type"}
"""Members that mean the same on every cfg."""


@pytest.fixture(scope="module")
def isogym():
    loader = griffe.GriffeLoader(search_paths=[ROOT], allow_inspection=False)
    package = loader.load("isogym")
    loader.resolve_aliases(external=False)
    return package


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


@pytest.mark.parametrize("package", PACKAGES)
def test_public_names_have_docstrings(isogym, package):
    assert isogym[package].exports
    assert undocumented_in(isogym[package]) == []
