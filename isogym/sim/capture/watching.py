"""Which Python values a call reads and changes.

A profile hook sees each Python frame of the call. From a frame's arguments and globals, and from what its callees
return, the watcher follows the attribute names that the frame's code mentions, and every item of a container. That
is a superset of what the frame can read.
"""

import builtins
import contextlib
import cProfile
import dis
import functools
import importlib.util
import itertools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch

from isogym.sim.capture.libraries import c_effect, is_watched, python_effect
from isogym.sim.capture.reaching import EVERY_NAME, Reach

_BY_NAME = frozenset("getattr hasattr setattr delattr vars".split())
_COPYING = ("copy", "dataclasses")


class Abandoned(BaseException):
    """Ends a rehearsal ahead of something that could not be undone."""


class Watcher:
    def __init__(self, device: str, is_rehearsal: bool) -> None:
        self.reach, self.is_rehearsal = Reach(device, self.refuse), is_rehearsal
        self.obstacle: str | None = None
        self.thresholds: set[int] = set()
        """The numbers that the code may compare a length with."""
        self._importing: types.FrameType | None = None
        self._shadowed: list[tuple[dict[str, Any], str]] = []

    @contextlib.contextmanager
    def watching(self, function: Callable[..., object]) -> Iterator[None]:
        try:
            self.add_root(function)
            with self.paused(self._on_event):
                yield
        finally:
            self.reach.end()
            while self._shadowed:
                scope, name = self._shadowed.pop()
                del scope[name]

    def add_root(self, function: Callable[..., object]) -> None:
        """Code that is about to be called from outside the watched frames."""
        self.reach.visit(function, "", frozenset(["__call__"]), lasts=True)

    @staticmethod
    @contextlib.contextmanager
    def paused(hook: Any = None) -> Iterator[None]:
        before = sys.getprofile()
        sys.setprofile(hook)
        try:
            yield
        finally:
            sys.setprofile(before if callable(before) else None)
            if isinstance(before, cProfile.Profile):
                before.enable()

    def refuse(self, reason: str) -> None:
        self.obstacle = self.obstacle or reason
        if self.is_rehearsal:
            raise Abandoned

    def _on_event(self, frame: types.FrameType, event: str, argument: Any) -> None:
        if self.obstacle or self._importing:
            self._importing = None if frame is self._importing and event == "return" else self._importing
        elif event == "call":
            if is_watched(frame):
                self._enter(frame)
            elif frame.f_code.co_name == "_find_and_load":  # an import runs once
                self._importing = frame
            elif frame.f_code.co_name == "manual_seed" or (frame.f_back and is_watched(frame.f_back)):  # torch wraps it
                self._enter_library(frame)
        elif event == "return":
            if (caller := frame.f_back) and is_watched(caller) and not isinstance(argument, torch.Tensor):
                self.reach.visit(argument, f"{frame.f_code.co_name}()", _names(caller.f_code), lasts=False)
        elif event == "c_call" and is_watched(frame) and (effect := c_effect(argument)):
            self.refuse(f"it calls {effect}")

    def _enter(self, frame: types.FrameType) -> None:
        scope, names, given = frame.f_globals, _names(frame.f_code), dict(frame.f_locals)
        if strings := {each for each in given.values() if isinstance(each, str)}:
            names |= {part for each in strings for part in each.split(".")}
        for name in _BY_NAME.intersection(frame.f_code.co_names).difference(scope):
            scope[name] = functools.partial(self._look_up, name)
            self._shadowed.append((scope, name))
        self.thresholds.update(_thresholds(frame.f_code))
        self._visit_frame(frame, given, names)
        if not self.reach.fetched <= names:
            self._visit_frame(frame, given, names | self.reach.fetched)

    def _visit_frame(self, frame: types.FrameType, given: dict[str, Any], names: frozenset[str]) -> None:
        reach, scope = self.reach, frame.f_globals
        for name in (names & scope.keys()) - _BY_NAME:
            reach.visit(reach.item(scope, name, name), name, names, lasts=True)
        for relative in _imports(frame.f_code):
            name = importlib.util.resolve_name(relative, scope.get("__package__"))
            for each in (name, name.partition(".")[0]):
                reach.visit(sys.modules.get(each), each, names, lasts=True)
        for name, value in given.items():
            reach.visit(value, name, names, lasts=False)

    def _look_up(self, builtin: str, *arguments: Any) -> Any:
        """In place of `getattr` and its kin, whose arguments the hook is not shown."""
        if self._shadowed and arguments and not self.obstacle:
            names = _names(sys._getframe(1).f_code)
            with self.paused():
                self.reach.visit_attribute(arguments[0], next(iter(arguments[1:]), None), names)
        return getattr(builtins, builtin)(*arguments) if arguments else sys._getframe(1).f_locals

    def _enter_library(self, frame: types.FrameType) -> None:
        if effect := python_effect(frame):
            self.refuse(f"it calls {effect}")
        elif frame.f_globals.get("__name__") in _COPYING:  # the copy is not watched, so all of the original is
            for name, value in dict(frame.f_locals).items():
                self.reach.visit(value, name, EVERY_NAME, lasts=False)


@functools.cache
def _names(code: types.CodeType) -> frozenset[str]:
    """That the code, or code nested in it, could use for an attribute or a global; and its own, for its defaults."""
    names = {code.co_name, *code.co_names}
    for each in code.co_consts:
        for part in each if isinstance(each, tuple | frozenset) else (each,):
            if isinstance(part, str):
                names.update(name for name in part.split(".") if name.isidentifier())
            elif isinstance(part, types.CodeType):
                names |= _names(part)
    return frozenset(names)


@functools.cache
def _thresholds(code: types.CodeType) -> list[int]:
    if {"len", "numel", "shape", "size"}.isdisjoint(code.co_names):
        return []
    pairs = itertools.pairwise(dis.get_instructions(code))
    operands = (each for each, after in pairs if after.opname == "COMPARE_OP" or after.argrepr == "%")
    return [each.argval for each in operands if each.opname.startswith("LOAD") and type(each.argval) is int]


@functools.cache
def _imports(code: types.CodeType) -> list[str]:
    """The modules that the code imports as it runs, each with a dot for each level."""
    if dis.opmap["IMPORT_NAME"] not in code.co_code[::2]:
        return []
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    pairs = zip(steps, steps[2:], strict=False)
    return ["." * level.argval + each.argval for level, each in pairs if each.opname == "IMPORT_NAME"]
