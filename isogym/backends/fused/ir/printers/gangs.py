"""Several envs at once on a CPU: their common arithmetic in SIMD registers, and the rest for each in turn."""

from collections.abc import Iterator

from isogym.backends.fused.ir.passes import walk
from isogym.backends.fused.ir.phases import in_phases
from isogym.backends.fused.ir.printers.base import EXPRESSIONS
from isogym.backends.fused.ir.printers.cpu import CpuPrinter
from isogym.backends.fused.ir.values import Node, Value, type_of

_WIDE = EXPRESSIONS | {
    "absolute": "__builtin_elementwise_abs({})",
    "not": "~{}",
    "round": "__builtin_elementwise_roundeven({})",
    "rsqrt": "1.0f / __builtin_elementwise_sqrt({})",
    "reciprocal": "1.0f / {}",
}
_STORED_AS = {"float": "float", "bool": "int", "int": "int", "pack": "pack", "pointer": "float*"}


class GangPrinter(CpuPrinter):
    """A value that a later phase needs is handed on in an array over the gang."""

    first_row = "member * rows + "

    def prelude(self) -> str:
        gang, size = self._target.gang, self._placement.near_size
        return f"""{self._types()}
typedef float wide_float __attribute__((ext_vector_type({gang}), may_alias));
typedef int wide_bool __attribute__((ext_vector_type({gang}), may_alias));
alignas(32) float gangs_near[{gang}][{size + 8 - size % 8}];
const int first_env = env, rows = sizeof(drives) / sizeof(drives.data[0]) / {gang};"""

    def function(self, body: list[Node]) -> Iterator[str]:
        phases = in_phases(body)
        homes = {node: number for number, phase in enumerate(phases) for node in phase}
        self._handed = {
            each: None
            for number, phase in enumerate(phases)
            for node in walk(phase)
            for each in node.args
            if isinstance(each, Node) and homes.get(each, number) != number
        }
        for node in self._handed:
            yield f"alignas(32) {_STORED_AS[node.type]} {self._array_of(node)}[{self._target.gang}];"
        for number, phase in enumerate(phases):
            self._own = set(walk(phase))
            if phase:
                yield from self._together(phase) if number % 2 else self._in_turn(phase)

    def _array_of(self, node: Node) -> str:
        return f"all_{super()._text(node)}"

    def _in_turn(self, phase: list[Node]) -> Iterator[str]:
        yield "#pragma nounroll\nfor (int member = 0; member < envs; member++) {"
        yield f"const int env = first_env + member; float* const near = gangs_near[member]; {self._memory()}"
        for node in phase:
            if node.op == "variable" and node in self._handed:
                yield f"{self._text(node)} = {self._text(node.args[0])};"
                continue
            yield from self.lines([node])
            if node in self._handed:
                yield f"{self._array_of(node)}[member] = {self._text(node)};"
        yield "}"

    def _text(self, value: Value) -> str:
        if isinstance(value, Node) and value in self._handed:
            if value.op == "variable":
                return f"{self._array_of(value)}[member]"
            if value not in self._own:
                return f"{'(bool)' * (value.type == 'bool')}{self._array_of(value)}[member]"
        return super()._text(value)

    def _together(self, phase: list[Node]) -> Iterator[str]:
        yield "{"
        for node in phase:
            name = super()._text(node)
            yield f"const wide_{node.type} {name} = {_WIDE[node.op].format(*map(self._wide_text, node.args))};"
            if node in self._handed:
                yield f"*(wide_{node.type}*){self._array_of(node)} = {name};"
        yield "}"

    def _wide_text(self, value: Value) -> str:
        if not isinstance(value, Node):
            is_bool = type_of(value) == "bool"
            return f"(wide_bool)({-int(value)})" if is_bool else f"(wide_float){super()._text(float(value))}"
        if value in self._own:
            return super()._text(value)
        return f"(*(wide_{value.type}*){self._array_of(value)}{' != 0' * (value.type == 'bool')})"
