"""From the IR to the body of a C++ function, for a CPU or for CUDA.

The function has `env`, `lane`, and a struct `step` with the arrays `int_constants`, `float_constants`, `far_memory`
and `overflows`. Nothing but numbers and the engine's own names reaches its text.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from isogym.backends.fused.ir.code import Code, Target
from isogym.backends.fused.ir.memory import Records
from isogym.backends.fused.ir.passes import Placement, place_records, walk, without_dead_code
from isogym.backends.fused.ir.values import Node, Value, type_of

MOST_SHARED_FLOATS = 48 * 256
"""What CUDA lets one block declare."""
_MOST_ENVS_A_BLOCK = 8
"""Their neighbouring floats of a state array fill one 32-byte sector."""

_EXPRESSIONS = {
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


@dataclass(frozen=True)
class Source:
    text: str
    far_size: int
    """Floats of `far_memory` for each env."""
    block_size: int
    """Threads, where an env has several. Else zero."""


def print_source(code: Code) -> Source:
    body = without_dead_code(code.body)
    placement = place_records(body, code.target.near_size, code.target.near_share)
    kind = _CudaPrinter if code.target.is_cuda else _CpuPrinter if code.target.lanes == 1 else _TurnsPrinter
    printer = kind(code.target, placement)
    far = "float* const far = &wp::index(step.far_memory, env, 0);" if placement.far_size else ""
    text = "\n".join(["{", printer.prelude(), far, *printer.function(body), "}", ""])
    return Source(text, placement.far_size, printer.block_size())


class _Printer:
    expressions = _EXPRESSIONS
    pointers: ClassVar = {"float": "float*", "pack": "float*"}
    as_int, as_float = "__builtin_bit_cast(int, {})", "__builtin_bit_cast(float, (int){})"

    def __init__(self, target: Target, placement: Placement) -> None:
        self._target, self._placement = target, placement
        self._names: dict[Node, str] = {}

    def prelude(self) -> str:
        return f"alignas(32) float near[{max(self._placement.near_size, 1)}]; float* const any_near = near;"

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
                return f"{node.detail}.data[{args[0]}][{args[1]}]"
            case "length":
                return f"{self._array(node, args)}.shape[0]"
        return self.expressions[node.op].format(*args)

    def _array(self, node: Node, args: list[str]) -> str:
        name, member = node.detail
        return f"{name}.data[{args[0]}].{member}" if member else name

    def _item(self, records: Records, index: str, size: int) -> str:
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


class _CpuPrinter(_Printer):
    pointers: ClassVar = {"float": "float*", "pack": "loose_pack*"}
    expressions = _EXPRESSIONS | {
        "rsqrt": "1.0f / __builtin_sqrtf({})",
        "reciprocal": "1.0f / {}",
        "power": "powf({}, {})",
        "total": "total({})",
    }

    def prelude(self) -> str:
        return f"""
#pragma clang fp contract(fast)
typedef float pack __attribute__((ext_vector_type({self._target.pack_width})));
typedef pack loose_pack __attribute__((aligned(4), may_alias));
const auto total = [](const pack& all) {{
    const auto four = all.lo + all.hi;
    const auto two = four.lo + four.hi;
    return two.x + two.y;
}};
{super().prelude()}"""


class _TurnsPrinter(_CpuPrinter):
    """Lanes on a CPU, where tests can run what a GPU will. Each runs alone from one sync to the next.

    Every value is an array over the lanes, and a sync is a label at which its lane resumes.
    """

    expressions = _CpuPrinter.expressions | {
        "present": "0",
        "pair_sum": "{} + given[lane ^ {}]",
        "vote": "sum(LANES, 2)",
        "running_sum": "sum(lane + 1, 1)",
        "last_lane": "(int)given[LANES - 1]",
        "earlier_votes": "__builtin_popcount({} & ((1u << lane) - 1))",
        "all_votes": "__builtin_popcount({})",
    }

    def prelude(self) -> str:
        return f"""
typedef float pack;
constexpr int LANES = {self._target.lanes};
int resume[LANES] = {{}};
float given[LANES];
const auto sum = [&](int count, unsigned base) {{
    unsigned all = 0;
    while (count--) all = all * base + (int)given[count];
    return (int)all;
}};
#define WAIT(place) resume[lane] = place; goto next_lane; case place:;
{_Printer.prelude(self)}"""

    def function(self, body: list[Node]) -> Iterator[str]:
        self._waits = itertools.count(1)
        for node in walk(body):
            if node.type != "void" and node.op != "store" and node.op != "write":
                yield f"{super()._declared(node).replace('[lane]', '[LANES]')};"
        yield "for (int lane = 0; resume[lane] >= 0; lane = (lane + 1) % LANES) { switch (resume[lane]) { case 0:"
        yield from self.lines(body)
        yield "} resume[lane] = -1; next_lane:; }"

    def _text(self, value: Value) -> str:
        return super()._text(value) + "[lane]" * isinstance(value, Node)

    def _declared(self, node: Node) -> str:
        return self._text(node)

    def _statement(self, node: Node, name: str, args: list[str]) -> str:
        if node.op in ("sync", "keep_step"):
            return f"WAIT({next(self._waits)})"
        own = super()._statement(node, name, args)
        if node.op in ("pair_sum", "vote", "running_sum", "last_lane"):
            return f"given[lane] = {args[0]}; WAIT({next(self._waits)}) {own} WAIT({next(self._waits)})"
        return own


class _CudaPrinter(_Printer):
    as_int, as_float = "__float_as_int({})", "__int_as_float({})"
    expressions = _EXPRESSIONS | {
        "rsqrt": "approximate_rsqrt({})",
        "reciprocal": "approximate_reciprocal({})",
        "power": "__powf({}, {})",
        "total": "{}",
        "present": "__activemask()",
        "pair_sum": "{0} + __shfl_xor_sync({2}, {0}, {1})",
        "vote": "(__ballot_sync(meeting, {}) & team) >> first_thread",
        "earlier_votes": "__popc({} & ((1u << lane) - 1))",
        "all_votes": "__popc({})",
        "running_sum": "running_sum(meeting, {})",
        "last_lane": "__shfl_sync(meeting, {}, LANES - 1, LANES)",
    }

    def _env_stride(self) -> int:
        """The envs of one warp start on different banks."""
        apart = self._target.lanes % 32
        return self._placement.near_size + (apart - self._placement.near_size) % 32

    def block_size(self) -> int:
        lanes = self._target.lanes
        if lanes == 1:
            return 0
        envs = min(MOST_SHARED_FLOATS // max(self._env_stride(), 1), _MOST_ENVS_A_BLOCK)
        return lanes << (envs.bit_length() - 1)

    def prelude(self) -> str:
        lanes, stride = self._target.lanes, max(self._env_stride(), 4)
        functions = "".join(
            f'const auto approximate_{name} = [](float a) {{ float r; asm("{op}.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(a)); return r; }};\n'  # noqa: E501
            for name, op in (("rsqrt", "rsqrt"), ("reciprocal", "rcp"))
        )
        if lanes == 1:
            return f"typedef float pack;\n{functions}{super().prelude()}"
        return f"""
typedef float pack;
{functions}constexpr int LANES = {lanes};
const int first_thread = threadIdx.x & {32 - lanes};
const unsigned team = {2**lanes - 1}u << first_thread, meeting = ~0u;
const auto running_sum = [=](unsigned meeting, int sum) {{
    for (int apart = 1; apart < LANES; apart *= 2) {{
        const int earlier = __shfl_up_sync(meeting, sum, apart, LANES);
        sum += lane >= apart ? earlier : 0;
    }}
    return sum;
}};
__shared__ __align__(16) float shared[{self.block_size() // lanes * stride}];
float* const near = shared + threadIdx.x / LANES * {stride};
float* any_near = near;
asm volatile("" : "+l"(any_near));  // or each use would work out anew where shared memory lies"""

    def _statement(self, node: Node, name: str, args: list[str]) -> str:
        """A whole warp meets far faster than its teams do each, but only where all its envs take one path."""
        text = super()._statement(node, name, args)
        if node.body is None or self._target.lanes == 1:
            return text
        varies = node.op != "for" or any(isinstance(each, Node) for each in node.args)
        return text + " const unsigned meeting = team;" * (
            varies or any(each.op == "break" for each in walk(node.body))
        )

    def _expression(self, node: Node, args: list[str]) -> str:
        if node.op in ("maximum", "minimum") and node.type == "float":
            return f"f{node.op[:3]}f({args[0]}, {args[1]})"
        return super()._expression(node, args)

    def _constant(self, address: str) -> str:
        return f"__ldg({address})"
