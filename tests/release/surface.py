"""The names, arguments, defaults and flags that isogym offers, and what today's code lacks of a stored list of them.

A module is public if it has `__all__`, or if the manual or an example imports from it.
"""

import contextlib
import dataclasses
import importlib
import inspect
import io
import re
import typing
from pathlib import Path

import warp as wp

import isogym
from isogym.cli import main
from isogym.configs import to_dict
from tests.release.cases import CARTPOLE, GO1, make

REQUIRED, BY_POSITION = "required", (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
COMMANDS = ("train", "play", "export", "list", "inspect", "convert", "benchmark", "parity", "doctor")
_BASES = ("IsogymError", "ValueError", "RuntimeError", "NotImplementedError", "DirectRLEnv", "VectorEnv")
"""Those that a program tests for, or catches."""
_MANAGERS = ("action", "command", "curriculum", "event", "observation", "reward", "termination")
_SCENE = ("env", "env.sim", "env.scene")
OBJECTS = {
    CARTPOLE: _SCENE,
    GO1: (*_SCENE, "robot", "robot.data", *(f"env.{each}_manager" for each in _MANAGERS)),
}
"""Of live envs, because attributes are set in `__init__`."""


def plain(value):
    """As JSON, without addresses, paths, or the module that defines a function."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [plain(each) for each in value]
    if isinstance(value, str):
        value = value.replace(str(Path(isogym.__file__).parent), "isogym")
        return re.sub(r"^isogym[\w.]*:| (object )?at 0x\w+", "", value)
    return value


def _default(value):
    if isinstance(value, type(dataclasses.MISSING)) or value is inspect.Parameter.empty:
        return REQUIRED
    return plain(to_dict(value))


def signature(function):
    """The default of each argument, in order. `*` starts those that only go by keyword."""
    arguments = {}
    for name, each in inspect.signature(
        function.func if isinstance(function, wp.Function) else function
    ).parameters.items():
        if each.kind not in BY_POSITION:
            arguments.setdefault("*", None)
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            arguments["*args" if each.kind is each.VAR_POSITIONAL else "**kwargs"] = None
        elif name not in ("self", "cls"):
            arguments[name] = _default(each.default)
    return {"arguments": arguments}


def _is_ours(value):
    return getattr(getattr(value, "func", value), "__module__", "").startswith("isogym")


def _member(owner, name):
    value = inspect.getattr_static(owner, name, None)
    value = getattr(value, "__func__", value)
    return signature(value) if inspect.isfunction(value) else {}


def _is_public(name):
    """Isaac Lab's hooks begin with an underscore."""
    hooks = (
        r"_(setup_scene|pre_physics_step|apply_action|get_(observations|rewards|dones|states|success)|reset_(idx|mask))"
    )
    return not name.startswith("_") or re.fullmatch(hooks, name)


def _class(kind):
    ours = [each for each in kind.__mro__ if _is_ours(each)]
    fields = getattr(kind, "__dataclass_fields__", {})
    names = {name for each in ours for name in vars(each) if _is_public(name)} - {*fields}
    entry = {"members": {name: _member(kind, name) for name in sorted(names)}}
    if any("__init__" in vars(each) for each in ours):
        entry |= signature(kind.__init__)
    for name, field in fields.items():
        if name in entry.get("arguments", ()) and str(entry["arguments"][name]) == "<factory>":
            entry["arguments"][name] = _default(field.default_factory())
        for option in (field.type, *typing.get_args(field.type)):  # a union may have opened them to other values
            if typing.get_origin(option) is typing.Literal:
                entry.setdefault("choices", {})[name] = dict.fromkeys(map(str, typing.get_args(option)))
    return entry | {"bases": dict.fromkeys(each.__name__ for each in kind.__mro__[1:] if each.__name__ in _BASES)}


def describe(value):
    if inspect.isclass(value) and _is_ours(value):
        return _class(value)
    if inspect.isfunction(value) or isinstance(value, wp.Function):
        return signature(value)
    if wp.types.type_is_struct(value):
        return {"members": {name: {} for name in value.vars}}
    return {}


def flags(command):
    with contextlib.redirect_stdout(shown := io.StringIO()), contextlib.suppress(SystemExit):
        main([command, "--help"])
    return dict.fromkeys(sorted(set(re.findall(r"--[a-z][\w-]*", shown.getvalue()))))


def live_objects(task):
    with make(task) as env:
        env.reset()
        for path in OBJECTS[task]:
            with contextlib.suppress(AttributeError):
                yield path, eval(path, {"env": env, "robot": next(iter(env.scene.articulations.values()))})


def attributes(value, names=None):
    names = [name for name in dir(value) if not name.startswith("_")] if names is None else names
    missing = object()
    found = [
        name for name in names if inspect.getattr_static(value, name, missing) is not missing or hasattr(value, name)
    ]
    return {name: _member(type(value), name) for name in found}


def _own_names(module):
    own = [name for name, each in vars(module).items() if name.isupper() or _defined_in(each) == module.__name__]
    return [name for name in own if not name.startswith("_")]


def _defined_in(value):
    return getattr(getattr(value, "func", None) or getattr(value, "cls", value), "__module__", None)


def module_file(path):
    """Found without an import, which may need an engine."""
    stem = Path(isogym.__file__).parents[1].joinpath(*path.split("."))
    return next((each for each in (stem / "__init__.py", stem.with_suffix(".py")) if each.exists()), None)


def record(checkout):
    """Everything that the imported isogym offers. `checkout` has its manual and examples."""
    texts = [checkout / "README.md", *checkout.glob("docs/*.md"), *checkout.glob("examples/**/*.py")]
    shown = set(re.findall(r"isogym(?:\.\w+)+", " ".join(each.read_text() for each in texts)))
    files = (each.relative_to(checkout).with_suffix("") for each in checkout.glob("isogym/**/*.py"))
    paths = sorted({".".join(each.parts).removesuffix(".__init__") for each in files} - {"isogym.__main__"})
    names = {}
    for path in paths:
        if path in shown or re.search(r"^__all__", module_file(path).read_text(), re.MULTILINE):
            module = importlib.import_module(path)
            offered = getattr(module, "__all__", None) or _own_names(module)
            names[path] = {name: describe(getattr(module, name)) for name in sorted(offered)}
    return {
        "modules": dict.fromkeys(paths),
        "names": names,
        "objects": {task: {path: attributes(each) for path, each in live_objects(task)} for task in OBJECTS},
        "flags": {command: flags(command) for command in COMMANDS},
        "tasks": dict.fromkeys(isogym.list_tasks()),
    }


def losses(stored, today, path=""):
    """How `today` falls short of `stored`. It may offer more."""
    if not (isinstance(stored, dict) and isinstance(today, dict)):
        if isinstance(stored, list) and isinstance(today, list) and len(stored) == len(today):
            yield from losses(dict(enumerate(stored)), dict(enumerate(today)), path)
        elif stored != today and stored != REQUIRED:
            yield f"{path} was {stored!r}, and is {today!r}"
        return
    if path.endswith(".arguments"):
        yield from _broken_calls(stored, today, path)
    for key, each in stored.items():
        if key in today:
            yield from losses(each, today[key], f"{path}.{key}")
        elif key != "*":
            yield f"{path}.{key} is gone"


def _broken_calls(stored, today, path):
    before, now = ([*each, "*"][: [*each, "*"].index("*")] for each in (stored, today))
    if now[: len(before)] != before:
        yield f"{path} were in the order {before}, and are {now}"
    if added := [name for name, default in today.items() if default == REQUIRED and name not in stored]:
        yield f"{path} now need {added}"
