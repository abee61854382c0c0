"""`isaaclab.utils.string`: names, patterns, and functions written as text."""

import ast
import functools
import importlib
import inspect
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

from isogym.errors import ConfigError

__all__ = [
    "ResolvableString",
    "callable_to_string",
    "find_root_prim_path_from_regex",
    "find_unique_string_name",
    "is_lambda_expression",
    "list_intersection",
    "resolve_matching_names",
    "resolve_matching_names_values",
    "string_to_callable",
    "string_to_slice",
    "to_camel_case",
    "to_snake_case",
]


def to_camel_case(snake_str: str, to: str = "cC") -> str:
    """`to` is "cC" for camelCase, or "CC" for CamelCase."""
    if to not in ("cC", "CC"):
        raise ConfigError(f"`to` must be 'cC' or 'CC', got {to!r}.")
    first, *rest = snake_str.lower().split("_")
    return (first if to == "cC" else first.title()) + "".join(map(str.title, rest))


def to_snake_case(camel_str: str) -> str:
    """From camelCase or CamelCase. A run of capitals is one word."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", camel_str).lower()


def string_to_slice(s: str) -> slice:
    """From text such as "slice(1,None,None)"."""
    if not re.fullmatch(r"slice\((\s*(None|-?\d+)\s*,){2}\s*(None|-?\d+)\s*\)", s):
        raise ConfigError(f"{s!r} is not of the form 'slice(start,stop,step)'.")
    return slice(*ast.literal_eval(s.removeprefix("slice")))


def is_lambda_expression(name: str) -> bool:
    """Whether the text is one lambda expression."""
    try:
        return isinstance(ast.parse(name, mode="eval").body, ast.Lambda)
    except SyntaxError:
        return False


def callable_to_string(value: Callable[..., Any], separator: str = ":") -> str:
    """ "module:name", or a lambda's source."""
    if not callable(value):
        raise ConfigError(f"{value!r} is not callable.")
    named = value if hasattr(value, "__name__") else getattr(value, "func", type(value))
    if named.__name__ == "<lambda>":
        source = inspect.getsource(named)
        source = source[source.index("lambda") :]
        return ast.unparse(ast.parse(next(filter(is_lambda_expression, _prefixes(source)), "None")))
    return f"{named.__module__}{separator}{named.__name__}"


def _prefixes(text: str) -> list[str]:
    return [text[:end] for end in range(len(text), 0, -1)]


def string_to_callable(name: str, separator: str = ":") -> Callable[..., Any]:
    """The function or class that "module:name" names, or a lambda of plain arithmetic."""
    if is_lambda_expression(name):
        if any(isinstance(node, ast.Call | ast.Attribute | ast.NamedExpr) for node in ast.walk(ast.parse(name))):
            raise ConfigError(f"A lambda given as text may not call or read attributes: {name!r}. Use 'module:name'.")
        return eval(name, {"__builtins__": {}})
    try:  # not pkgutil.resolve_name, which refuses a folder named as projects name them, such as 29dof
        module, member = name.rsplit(separator, 1)
        found = functools.reduce(getattr, member.split("."), importlib.import_module(module))
    except (ValueError, ModuleNotFoundError) as error:
        raise ConfigError(f"Cannot load {name!r} as 'module{separator}name': {error}") from error
    if not callable(found):
        raise ConfigError(f"{name!r} is not callable.")
    return found


class ResolvableString(str):
    """A "module:name" that acts as what it names, and imports it only then."""

    __slots__ = ()

    def _resolve(self) -> Callable[..., Any]:
        return string_to_callable(str(self))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._resolve()(*args, **kwargs)

    def __getattribute__(self, name: str) -> Any:
        if name in ("__module__", "__name__", "__qualname__"):
            module, _, member = str(self).rpartition(":")
            return module if name == "__module__" else member
        return super().__getattribute__(name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._resolve(), name)

    def __deepcopy__(self, memo: object) -> "ResolvableString":
        return self


def _match(keys: Sequence[str], names: Sequence[str], by_key: bool, strict: bool) -> list[tuple[int, int]]:
    """(index of a name, index of the one key that matches it)."""
    pairs = [(n, k) for n, name in enumerate(names) for k, key in enumerate(keys) if re.fullmatch(key, name)]
    for (name, first), (again, second) in itertools.pairwise(pairs):
        if name == again:
            raise ConfigError(f"{names[name]!r} matches both {keys[first]!r} and {keys[second]!r}.")
    if strict and (unused := [key for k, key in enumerate(keys) if all(k != used for _, used in pairs)]):
        raise ConfigError(f"Nothing matches {', '.join(map(repr, unused))}. Valid choices: {', '.join(names)}.")
    return sorted(pairs, key=lambda pair: pair[1]) if by_key else pairs


def resolve_matching_names(
    keys: str | Sequence[str],
    list_of_strings: Sequence[str],
    preserve_order: bool = False,
    *,
    raise_when_no_match: bool = True,
) -> tuple[list[int], list[str]]:
    """The indices and names that match a key, in the order of the names, or else of the keys. No two keys overlap."""
    keys = [keys] if isinstance(keys, str) else list(keys)
    pairs = _match(keys, list_of_strings, preserve_order, raise_when_no_match)
    ids = [index for index, _ in pairs] if len({key for _, key in pairs}) == len(keys) else []
    return ids, [list_of_strings[index] for index in ids]


def resolve_matching_names_values(
    data: dict[str, Any], list_of_strings: Sequence[str], preserve_order: bool = False, strict: bool = True
) -> tuple[list[int], list[str], list[Any]]:
    """As `resolve_matching_names` on the dict's keys, with each name's value. If `strict`, every key must match."""
    if not isinstance(data, dict):
        raise TypeError(f"Expected a dict from patterns to values, got {data!r}.")
    pairs, values = _match(list(data), list_of_strings, preserve_order, strict), list(data.values())
    return [n for n, _ in pairs], [list_of_strings[n] for n, _ in pairs], [values[k] for _, k in pairs]


def find_unique_string_name(initial_name: str, is_unique_fn: Callable[[str], bool]) -> str:
    """The name itself, or else the first of name_1, name_2... that passes."""
    numbered = (f"{initial_name}_{number}" for number in itertools.count(1))
    return next(filter(is_unique_fn, itertools.chain([initial_name], numbered)))


def find_root_prim_path_from_regex(prim_path_regex: str) -> tuple[str | None, int | None]:
    """The path before its first part that is a pattern, and that part's index. Both are None if it has none."""
    parts = str(prim_path_regex).split("/")
    first = next((index for index, part in enumerate(parts) if re.search(r"[][*|^]", part)), None)
    return (None, None) if first is None else ("/".join(parts[:first]), first)


def list_intersection(list1: list[Any], list2: list[Any] | None) -> list[Any]:
    """The items of the first list that are also in the second, where None stands for everything."""
    return list1 if list2 is None else [each for each in list1 if each in list2]
