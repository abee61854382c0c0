"""ATen's elementwise operations in C. A template names the arguments as the operation's schema does."""

import math
import string
from typing import Any

import torch

from isogym.sim.capture.fusing.code import BOOL, FLOAT, INDEX, Code, NotFusable, Value
from isogym.sim.capture.fusing.memory import ACROSS_ENVS, Rows, ctype_of, each_of, rank

# As in torch, a NaN on either side is the result.
MAXIMUM = "{self} != {self} || {self} > {other} ? {self} : {other}"
MINIMUM = "{self} != {self} || {self} < {other} ? {self} : {other}"
_IS_NEGATIVE_REST = "({rest} != 0 && ({rest} < 0) != ({{other}} < 0))"

_FUNCTIONS = "acos asin atan ceil cos cosh exp floor log log10 log2 sin sinh sqrt tan tanh trunc".split()
_ARITHMETIC = {name: f"{name}f({{self}})" for name in _FUNCTIONS} | {
    "abs": "{self} < 0 ? -{self} : {self}",
    "add": "{self} + {alpha} * {other}",
    "addcdiv": "{self} + {value} * {tensor1} / {tensor2}",
    "addcmul": "{self} + {value} * {tensor1} * {tensor2}",
    "atan2": "atan2f({self}, {other})",
    "bitwise_and": "{self} & {other}",
    "bitwise_not": "~{self}",
    "bitwise_or": "{self} | {other}",
    "bitwise_xor": "{self} ^ {other}",
    "clamp_max": MINIMUM.replace("other", "max"),
    "clamp_min": MAXIMUM.replace("other", "min"),
    "copysign": "{other} < 0 || 1.0f / {other} < 0 ? -fabsf({self}) : fabsf({self})",
    "deg2rad": f"{{self}} * {math.pi / 180}f",
    "div": "{self} / {other}",
    "elu": "{scale} * ({self} > 0 ? {self} : {alpha} * (expf({self} * {input_scale}) - 1.0f))",
    "floor_divide": "floorf(({self} - fmodf({self}, {other})) / {other} + 0.5f) - "
    + _IS_NEGATIVE_REST.format(rest="fmodf({self}, {other})"),
    "fmod": "fmodf({self}, {other})",
    "hardtanh": "{self} < {min_val} ? {min_val} : {self} > {max_val} ? {max_val} : {self}",
    "hypot": "sqrtf({self} * {self} + {other} * {other})",
    "leaky_relu": "{self} > 0 ? {self} : {self} * {negative_slope}",
    "lerp": "{self} + {weight} * ({end} - {self})",
    "masked_fill": "{mask} ? {value} : {self}",
    "maximum": MAXIMUM,
    "minimum": MINIMUM,
    "mul": "{self} * {other}",
    "nan_to_num": "{self} != {self} ? {nan} : {self} - {self} == 0 ? {self} : {self} > 0 ? {posinf} : {neginf}",
    "neg": "-{self}",
    "pow": "powf({self}, {exponent})",
    "rad2deg": f"{{self}} * {180 / math.pi}f",
    "reciprocal": "1.0f / {self}",
    "relu": "{self} < 0 ? 0 : {self}",
    "remainder": "fmodf({self}, {other}) + {other} * " + _IS_NEGATIVE_REST.format(rest="fmodf({self}, {other})"),
    "round": "rintf({self})",
    "rsqrt": "1.0f / sqrtf({self})",
    "rsub": "{other} - {alpha} * {self}",
    "sgn": "({self} > 0) - ({self} < 0)",
    "sigmoid": "1.0f / (1.0f + expf(-{self}))",
    "sign": "({self} > 0) - ({self} < 0)",
    "silu": "{self} / (1.0f + expf(-{self}))",
    "sub": "{self} - {alpha} * {other}",
    "where": "{condition} ? {self} : {other}",
}
_OF_INTEGERS = {
    "floor_divide": "{other} ? {self} / {other} - " + _IS_NEGATIVE_REST.format(rest="{self} % {other}") + " : 0",
    "fmod": "{other} ? {self} % {other} : 0",
    "remainder": "{other} ? {self} % {other} + {other} * " + _IS_NEGATIVE_REST.format(rest="{self} % {other}") + " : 0",
}
_POWERS = {1: "{self}", 2: "{self} * {self}", 3: "{self} * {self} * {self}", 0.5: "sqrtf({self})"}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_TESTS = {name: f"{{self}} {sign} {{other}}" for name, sign in _RELATIONS.items()} | {
    "isinf": "{self} > 3.4028235e38f || {self} < -3.4028235e38f",
    "isnan": "{self} != {self}",
}
_LOGIC = {
    "logical_and": "{self} && {other}",
    "logical_not": "!{self}",
    "logical_or": "{self} || {other}",
    "logical_xor": "{self} != {other}",
}
NAMES = frozenset({*_ARITHMETIC, *_TESTS, *_LOGIC, "clamp"})


def apply(code: Code, ctype: str, template: str, operand_type: str | None = None, **operands: Any) -> Rows:
    """`template` of `Rows` or numbers, which broadcast and are first cast to `operand_type`, or else to `ctype`."""
    names = list(dict.fromkeys(name for _, name, _, _ in string.Formatter().parse(template) if name))
    positional = template.format(**{name: f"{{{index}}}" for index, name in enumerate(names)})
    types = [BOOL if name in ("condition", "mask") else operand_type or ctype for name in names]
    given = [as_rows(code, operands[name], each) for name, each in zip(names, types, strict=True)]

    def compute(*values: Value) -> Value:
        return code.let(ctype, positional, *map(code.cast, values, types))

    return broadcast(compute, given)


def as_rows(code: Code, operand: Any, ctype: str) -> Rows:
    return operand if isinstance(operand, Rows) else Rows(np_scalar(code.number(ctype, operand)))


def np_scalar(value: Value) -> Any:
    return each_of(lambda _: value, 0)


def broadcast(function: Any, given: list[Rows]) -> Rows:
    axis, count = shared_axis(given)
    cells = each_of(function, *(each.cells for each in given))
    return Rows(cells, None if axis is None else cells.ndim - axis, count)


def shared_axis(given: list[Rows]) -> tuple[int | None, int]:
    """Of tensors that broadcast together: their env axis, counted from the end, and its count."""
    found = {(rank(each), each.count, each.cells.shape[each.axis]) for each in given if each.axis is not None}
    if not found:
        return None, 1
    (axis, count, _), *others = found
    shared = [each.cells.shape for each in given if each.axis is None]
    if others or any(len(shape) >= axis and shape[-axis] != 1 for shape in shared):  # type: ignore[operator]
        raise NotFusable(ACROSS_ENVS)
    return axis, count


def lower(code: Code, name: str, arguments: dict[str, Any], dtype: torch.dtype) -> Rows:
    """One of `NAMES`, whose result has this type."""
    ctype = ctype_of(dtype)
    if name in _LOGIC or (name == "bitwise_not" and ctype == BOOL):
        return apply(code, BOOL, _LOGIC.get(name, "!{self}"), **arguments)
    if name in _TESTS:
        return apply(code, BOOL, _TESTS[name], FLOAT if any(map(_is_float, arguments.values())) else INDEX, **arguments)
    if name == "clamp":
        for bound in ("min", "max"):
            if arguments[bound] is not None:
                arguments["self"] = lower(code, f"clamp_{bound}", arguments, dtype)
        return arguments["self"]
    return apply(code, ctype, _template(name, arguments, ctype), **arguments)


def _template(name: str, arguments: dict[str, Any], ctype: str) -> str:
    if name == "div" and arguments.get("rounding_mode") == "floor":
        name = "floor_divide"
    elif arguments.get("rounding_mode") or arguments.get("decimals"):
        raise NotFusable(f"it rounds in {name}")
    if name == "nan_to_num":
        defaults = {"nan": 0.0, "posinf": torch.finfo().max, "neginf": torch.finfo().min}
        arguments |= {key: value for key, value in defaults.items() if arguments[key] is None}
    if name == "pow" and not isinstance(arguments["exponent"], Rows) and arguments["exponent"] in _POWERS:
        return _POWERS[arguments["exponent"]]
    if name == "abs" and ctype == FLOAT:
        return "fabsf({self})"
    if ctype != FLOAT and name in _OF_INTEGERS:
        return _OF_INTEGERS[name]
    if ctype != FLOAT and "f(" in _ARITHMETIC[name]:
        raise NotFusable(f"it calls {name} on integers")
    return _ARITHMETIC[name]


def _is_float(operand: Any) -> bool:
    if isinstance(operand, Rows):
        return any(each.ctype == FLOAT for each in operand.cells.flat)
    return isinstance(operand, float)
