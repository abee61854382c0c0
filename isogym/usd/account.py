"""What became of each attribute that a reader met in a file."""

import contextlib
import contextvars
import json
import logging
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Literal

from pxr import Usd
from tabulate import tabulate

logger = logging.getLogger("isogym")

Fate = Literal["simulated", "harmless", "reported"]
"""A "harmless" attribute cannot change the motion. A "reported" one is left out or approximated, and warned of."""

NOT_DRAWN, ONE_FINISH = "it is not drawn", "it tunes a renderer that isogym lacks"
"""Why a part of a file's looks is harmless. Cameras and viewers warn of the first kind, which shows more."""

_FATES = ("harmless", "simulated", "reported")
_KEY = "isogym:account"
_MOST_PLACES = 3
_is_quiet = contextvars.ContextVar("is_quiet", default=False)


@contextlib.contextmanager
def unwarned() -> Iterator[None]:
    """For a caller that shows the account itself, or warns of it later."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


@dataclass
class Entry:
    name: str
    """As the format spells it, such as "geom/solref" or "physxJoint:jointFriction"."""
    fate: Fate
    reason: str = ""
    """Why it is harmless, or what happens in its place."""
    places: list[str] = field(default_factory=list)
    """The first few elements that have it."""


@dataclass
class Account:
    """It is kept on the file's root prim, so a converted file still says what its source had."""

    entries: dict[str, Entry] = field(default_factory=dict)

    def add(self, name: str, fate: Fate, reason: str = "", place: str = "") -> None:
        """Once a name is reported, it stays so. One that is simulated anywhere is not harmless."""
        known = self.entries.get(name)
        if known is None or _FATES.index(fate) > _FATES.index(known.fate):
            known = self.entries[name] = Entry(name, fate, reason)
        if place and fate == known.fate and place not in known.places and len(known.places) < _MOST_PLACES:
            known.places.append(place)

    def of_fate(self, fate: Fate) -> list[Entry]:
        return sorted((each for each in self.entries.values() if each.fate == fate), key=lambda each: each.name)

    def save(self, root: Usd.Prim) -> None:
        """Add to what the prim already has."""
        merged = Account.load(root)
        for entry in self.entries.values():
            for place in entry.places or [""]:
                merged.add(entry.name, entry.fate, entry.reason, place)
        root.SetCustomDataByKey(_KEY, json.dumps([asdict(each) for each in merged.entries.values()]))

    @classmethod
    def load(cls, root: Usd.Prim) -> "Account":
        try:
            entries = [Entry(**each) for each in json.loads(root.GetCustomDataByKey(_KEY) or "[]")]
        except (TypeError, ValueError):  # a file's own, and edited
            entries = []
        return cls({each.name: each for each in entries})

    def warn(self, file: str) -> None:
        """Log one warning that names all that is reported."""
        lines = [f"{each.name}{_at(each)}: {each.reason}" for each in self.of_fate("reported")]
        if lines and not _is_quiet.get():
            logger.warning("%s has what is not simulated as it is stated:\n  %s", file, "\n  ".join(lines))

    def describe(self) -> str:
        """For a reader."""
        parts = []
        if simulated := self.of_fate("simulated"):
            parts.append(textwrap.fill("Simulated: " + ", ".join(each.name for each in simulated), 120))
        for reason in dict.fromkeys(each.reason for each in self.of_fate("harmless")):
            names = ", ".join(each.name for each in self.of_fate("harmless") if each.reason == reason)
            parts.append(textwrap.fill(f"No effect on the motion ({reason}): {names}", 120))
        rows = [(each.name, ", ".join(each.places), each.reason) for each in self.of_fate("reported")]
        table = tabulate(rows, ("not simulated as stated", "at", ""), disable_numparse=True)
        return "\n\n".join([*parts, table if rows else "Nothing is left out."])


def _at(entry: Entry) -> str:
    return f" ({', '.join(entry.places)})" if entry.places else ""
