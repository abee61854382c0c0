"""Sorts a function into the arithmetic that several envs can do together, and what each must do by itself."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from isogym.backends.fused.ir.passes import walk
from isogym.backends.fused.ir.values import Node, type_of

_ON_FLOATS = {*"add subtract multiply negate absolute maximum minimum round rsqrt reciprocal less at_most".split()}
_ON_BOOLS = {"and", "or", "not"}


def in_phases(body: list[Node]) -> list[list[Node]]:
    """Sorts statements into phases. The odd ones hold only arithmetic, and the even ones all else.

    A statement takes the earliest phase of its kind that is no earlier than its arguments', nor than that of a
    conflicting use of the same memory. So the phases are few and long, and few values cross between them.
    """
    homes: dict[Node, int] = {}
    read, written = defaultdict[Hashable, int](int), defaultdict[Hashable, int](int)
    phases = defaultdict[int, list[Node]](list)
    for statement in body:
        nodes = list(walk([statement]))
        uses = [use for node in nodes for use in _uses(node)]
        after = [homes.get(each, 0) for node in nodes for each in node.args if isinstance(each, Node)]
        after += [written[place] for place, how in uses if how != "input"]
        after += [read[place] for place, how in uses if how == "write"]
        earliest = max(after, default=0)
        homes[statement] = phase = earliest + (earliest % 2 != _is_arithmetic(statement))
        phases[phase].append(statement)
        for place, how in uses:
            last = written if how == "write" else read
            last[place] = max(last[place], phase)
    return [phases[phase] for phase in range(max(phases, default=0) + 1)]


def _is_arithmetic(node: Node) -> bool:
    traced = [each.type for each in node.args if isinstance(each, Node)]
    if node.op == "select":
        return node.type == "float" and all(type_of(each) == "float" for each in node.args[1:])
    return node.op in _ON_BOOLS or (node.op in _ON_FLOATS and set(traced) == {"float"})


def _uses(node: Node) -> Iterator[tuple[Hashable, str]]:
    """The memory that a node touches, and how. Two of the caller's arrays may be one if their names end alike."""
    if node.op in ("load", "store"):
        yield node.detail, "read" if node.op == "load" else "write"
    elif node.op in ("get", "set"):
        yield node.args[0], "read" if node.op == "get" else "write"
    elif node.op in ("read", "write"):
        name, member = node.args[0].detail
        yield member or name.rpartition(".")[2], node.detail or node.op
