"""Fixtures that install a version of the layer for one test. Import from `isaaclab` inside the test.

`install` is for a whole process, so each version's modules are set aside between its tests, and are loaded only once.
"""

import contextlib
import sys

import pytest

import isogym.isaaclab
from isogym.isaaclab import finder, modules, notices, versions

SHARED = {f"isogym.isaaclab.{name}" for name in ("aliases", "finder", "modules", "notices", "versions")}
set_aside = {}


def take_modules():
    names = [
        name
        for name in sys.modules
        if name.startswith(("isaaclab_", "isogym.isaaclab.")) or modules.under(name, modules.PACKAGES)
    ]
    taken = {name: sys.modules.pop(name) for name in names if name not in SHARED}
    for name in taken:
        vars(isogym.isaaclab).pop(name.removeprefix("isogym.isaaclab."), None)
    return taken


def restore_modules(taken):
    sys.modules.update(taken)
    for name, module in taken.items():
        package, _, child = name.rpartition(".")
        if package == "isogym.isaaclab":
            setattr(isogym.isaaclab, child, module)


def uninstall():
    set_aside[versions.installed] = take_modules()
    sys.meta_path[:] = [each for each in sys.meta_path if not isinstance(each, finder.Finder)]
    versions.installed = versions.asset_map = versions.physics = None


@contextlib.contextmanager
def installed(version, asset_map=None):
    outer = (versions.installed, versions.asset_map)
    uninstall()
    isogym.isaaclab.install(version, asset_map)
    restore_modules(set_aside.get(versions.installed, {}))
    try:
        yield version
    finally:
        uninstall()
        notices._accepted.clear()
        notices._listed.clear()
        if outer[0] is not None:
            isogym.isaaclab.install(outer[0].name, outer[1])
        restore_modules(set_aside[outer[0]])


@pytest.fixture(scope="session")
def lab_installed():
    """`with lab_installed("2.1", asset_map): ...`, for exact versions and for fixtures of a wider scope."""
    return installed


@pytest.fixture(params=["3.0", "2.x"])
def lab(request):
    with installed(request.param) as version:
        yield version


@pytest.fixture
def lab3():
    with installed("3.0") as version:
        yield version


@pytest.fixture
def lab2():
    with installed("2.x") as version:
        yield version
