"""Whether the installed packages are those that isogym needs. This module imports none of them."""

import functools
import re
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

__all__ = ["package_clashes"]

_TOP_OF_A_PACKAGE = re.compile(r"^(\w+/__init__\.py),([^,]*),", re.MULTILINE)


def package_clashes(installed: Iterable[Distribution] | None = None) -> list[str]:
    """A message, with the commands that mend it, for each dependency that is missing, of another version or damaged.

    pip lets a later install change a dependency's version, and lets two packages write the same files.
    `installed` is, by default, all that this Python can import. Of two with one name, the first counts.
    """
    by_name: dict[str, Distribution] = {}
    for each in distributions() if installed is None else installed:
        by_name.setdefault(canonicalize_name(each.name or ""), each)
    if "isogym" not in by_name:  # a checkout on the path, which declares nothing
        return []
    return [message for needed in _needs(by_name["isogym"]) for message in _clashes(needed, by_name)]


def _needs(package: Distribution) -> list[Requirement]:
    """Without those of its extras."""
    needs = map(Requirement, package.requires or ())
    return [each for each in needs if each.marker is None or each.marker.evaluate({"extra": ""})]


@functools.cache
def _tops(package: Distribution) -> dict[str, str]:
    """The hash of each `name/__init__.py` that it installed."""
    return dict(_TOP_OF_A_PACKAGE.findall(package.read_text("RECORD") or ""))


def _clashes(needed: Requirement, installed: dict[str, Distribution]) -> Iterator[str]:
    name = canonicalize_name(needed.name)
    if (own := installed.get(name)) is None:
        yield f'{name} is missing. Run: pip install "{needed}"'
        return
    sharing = [each for each in installed.values() if each is not own and _tops(each).keys() & _tops(own).keys()]
    reinstall = f'pip install --force-reinstall --no-deps "{name}=={own.version}"'
    if not needed.specifier.contains(own.version, prereleases=True):
        # `mujoco` is a shell around the `mujoco-core` of its own version, so the two change together.
        shells = [each for each in sharing if each.version == own.version]
        cause = "".join(f", which came with {each.name} {each.version}" for each in shells)
        names = " ".join(f'"{each.name}{needed.specifier}"' for each in (own, *shells))
        yield f"isogym needs {needed}, and finds {own.version}{cause}. Run: pip install {names}"
    elif rivals := [each for each in sharing if any(_tops(each).get(top, it) != it for top, it in _tops(own).items())]:
        for rival in rivals:
            yield (
                f"{rival.name} {rival.version} and {name} {own.version}, which isogym needs, overwrite each other's "
                f"files. Run: pip uninstall {rival.name}, and then: {reinstall}"
            )
    elif lost := [top for top in _tops(own) if not Path(str(own.locate_file(top))).exists()]:
        yield f"{name} has lost {lost[0]}, as when a package that shared the file is uninstalled. Run: {reinstall}"
