"""Lanes on a CPU, where tests can run what a GPU will."""

import itertools
from collections.abc import Iterator

from isogym.backends.fused.ir.passes import walk
from isogym.backends.fused.ir.printers.base import Printer
from isogym.backends.fused.ir.printers.cpu import CpuPrinter
from isogym.backends.fused.ir.values import Node, Value


class TurnsPrinter(CpuPrinter):
    """Each lane runs alone from one sync to the next.

    Every value is an array over the lanes, and a sync is a label at which its lane resumes.
    """

    expressions = CpuPrinter.expressions | {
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
{Printer.prelude(self)}"""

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
