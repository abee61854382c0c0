"""What is the same in C++ for every target."""

import math
from collections.abc import Iterator
from typing import ClassVar

from isogym.backends.fused.ir.code import Target
from isogym.backends.fused.ir.memory import Records
from isogym.backends.fused.ir.passes import Placement
from isogym.backends.fused.ir.values import Node, Value, type_of

EXPRESSIONS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "quotient": "(unsigned){} / {}",
    "negate": "-{}",
    "absolute": "fabsf({})",
    "less": "{} < {}",
    "at_most": "{} <= {}",
    "equal": "{} == {}",
    "and": "{} & {}",
    "or": "{} | {}",
    "not": "!{}",
    "select": "{} ? {} : {}",
    "maximum": "{0} > {1} ? {0} : {1}",
    "minimum": "{0} < {1} ? {0} : {1}",
    "round": "rintf({})",
    "arctan2": "wp::atan2((float){}, (float){})",
    "truncate": "(int){}",
    "get": "{}",
}


class Printer:
    """Prints each node as one C++ statement. A subclass adds its target's expressions, and its prelude."""

    expressions = EXPRESSIONS
    pointers: ClassVar = {"float": "float*", "pack": "float*"}
    first_row = ""
    """The text that leads to this env's first row, in a matrix among the arguments."""
    as_int, as_float = "__builtin_bit_cast(int, {})", "__builtin_bit_cast(float, (int){})"

    def __init__(self, target: Target, placement: Placement) -> None:
        self._target, self._placement = target, placement
        self._names: dict[Node, str] = {}

    def prelude(self) -> str:
        return f"alignas(32) float near[{max(self._placement.near_size, 1)}]; {self._memory()}"

    def _memory(self) -> str:
        """The pointers besides `near`."""
        far = "float* const far = &wp::index(step.far_memory, env, 0);" if self._placement.far_size else ""
        return f"float* any_near = near; {far}"

    def block_size(self) -> int:
        return 0

    def _text(self, value: Value) -> str:
        if isinstance(value, Node):
            return self._names.setdefault(value, f"t{len(self._names)}")
        if type_of(value) != "float":
            return f"({int(value)})"
        return f"({value:.9e}f)" if math.isfinite(value) else f"({'-' * (value < 0)}INFINITY)"

    def function(self, body: list[Node]) -> Iterator[str]:
        return self.lines(body)

    def lines(self, body: list[Node]) -> Iterator[str]:
        for node in body:
            yield self._statement(node, self._text(node), [self._text(each) for each in node.args])
            if node.body is not None:
                yield from self.lines(node.body)
                yield "}"

    def _statement(self, node: Node, name: str, args: list[str]) -> str:
        match node.op:
            case "if":
                return f"if ({args[0]}) {{"
            case "for":
                test = f"{name} {'<' if node.detail > 0 else '>'} {args[1]}"
                return f"#pragma unroll 1\nfor ({self._declared(node)} = {args[0]}; {test}; {name} += {node.detail}) {{"
            case "forever":
                return "#pragma unroll 1\nwhile (true) {"
            case "break":
                return f"if ({args[0]}) break;"
            case "variable":
                return f"{self._declared(node)} = {args[0]};"
            case "set":
                return f"{args[0]} = {args[1]};"
            case "write":
                return f"(({node.type}*){args[0]})[{args[1]}] = {args[2]};"
            case "count":
                return f"wp::atomic_add(step.overflows.data, {args[0]});"
            case "sync":
                return "__syncwarp(meeting);"
            case "keep_step":
                return ""
            case "store":
                return self._store(node, self._slot(node, args), args[2])
        return f"{self._declared(node)} = {self._expression(node, args)};"

    def _declared(self, node: Node) -> str:
        return f"{'float*' if node.type == 'pointer' else node.type} {self._text(node)}"

    def _expression(self, node: Node, args: list[str]) -> str:
        match node.op:
            case "setting":
                return node.detail
            case "item":
                return self._item(node.detail, args[0], node.args[1])
            case "later_item":
                return f"{args[0]} + {node.args[1] * self._placement.strides[node.detail]}"
            case "load":
                return self._load(node, self._slot(node, args))
            case "read":
                return f"((const {node.type}*){args[0]})[{args[1]}]"
            case "constant":
                return self._constant(f"step.{node.type}_constants.data + {args[1]} + {args[0]}")
            case "element":
                array = self._array(node, args)
                steps = (
                    f"(long long){index} * {array}.strides[{axis}]" for axis, index in enumerate(["env", *args[1:]])
                )
                return f"(float*)((char*){array}.data + {' + '.join(steps)})"
            case "entry":
                return f"{node.detail}.data[{self.first_row}{args[0]}][{args[1]}]"
            case "length":
                return f"{self._array(node, args)}.shape[0]"
        return self.expressions[node.op].format(*args)

    def _array(self, node: Node, args: list[str]) -> str:
        name, member = node.detail
        return f"{name}.data[{args[0]}].{member}" if member else name

    def _item(self, records: Records, index: str, size: int) -> str:
        """The address of an item. Where only the first items are near, the kernel chooses the memory by the index."""
        placement = self._placement
        along, near = f"{index} * {placement.strides[records]}", placement.near[records]
        if records not in placement.far:
            return f"near + {near} + {along}"
        is_near = f"{index} <= {placement.counts[records] - size}"
        either = f"({is_near} ? any_near : far) + (unsigned)(({is_near} ? {near} : {placement.far[records]}) + {along})"
        return either if placement.strides[records] % 4 else f"(float*)__builtin_assume_aligned({either}, 16)"

    def _slot(self, node: Node, args: list[str]) -> str:
        return f"{args[0]} + {self._placement.columns[node.detail]} + {args[1]}"

    def _constant(self, address: str) -> str:
        return f"*({address})"

    def _load(self, node: Node, address: str) -> str:
        if node.type == "pack" and self._target.lanes > 1:
            whole = f"*({address} + lane)"
            return whole if node.args[2] == self._target.lanes else f"lane < {node.args[2]} ? {whole} : 0.0f"
        return (
            self.as_int.format(f"*({address})") if node.type == "int" else f"*({self.pointers[node.type]})({address})"
        )

    def _store(self, node: Node, address: str, value: str) -> str:
        if node.type == "pack" and self._target.lanes > 1:
            guard = f"if (lane < {node.args[3]}) " * (node.args[3] < self._target.lanes)
            return f"{guard}*({address} + lane) = {value};"
        if node.type == "int":
            return f"*({address}) = {self.as_float.format(value)};"
        return f"*({self.pointers[node.type]})({address}) = {value};"
