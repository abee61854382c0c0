"""What is done to a traced function before it is printed."""

import bisect
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from isogym.backends.fused.ir.memory import Records, Slot
from isogym.backends.fused.ir.values import Node

_ALIGNMENT = 4
"""Floats. Items that start on 16 bytes are read four floats at a time."""
_SHARES = tuple(1.05**power for power in range(-100, 60))
"""The multiples of the records' usual counts that are tried for near memory."""
_WORTHWHILE = 0.4
"""This multiple of the usual counts stays near, even if that passes the size that was asked for."""
MOST_SHARED_FLOATS = 48 * 256 - 32
"""What CUDA lets one block declare, less the padding between envs."""


def walk(body: list[Node]) -> Iterator[Node]:
    for node in body:
        yield node
        yield from walk(node.body or [])


def without_dead_code(body: list[Node]) -> list[Node]:
    """Keeps only the statements that a write to the caller's arrays depends on.

    It marks backward from those writes. A live statement needs its arguments and its enclosing block, a live load every
    store to its slot, a live variable every assignment, and a live block its syncs and breaks.
    """
    parents: dict[Node, Node] = {}
    needs: dict[Hashable, list[Node]] = defaultdict(list)

    def index(nodes: list[Node], parent: Node | None, loop: Node | None) -> None:
        for node in nodes:
            if parent is not None:
                parents[node] = parent
            serves = {"set": node.args[:1], "store": node.detail, "break": (loop,)}
            if node.op in (*serves, "sync", "keep_step"):
                needs[serves.get(node.op, (parent,))].append(node)
            index(node.body or [], node, node if node.op in ("for", "forever") else loop)

    index(body, None, None)
    live: set[Node] = set()
    pending = [node for node in walk(body) if node.op in ("write", "count")] + needs[None,]
    while pending:
        if (node := pending.pop()) not in live:
            live.add(node)
            pending += [each for each in (*node.args, parents.get(node)) if isinstance(each, Node)]
            pending += needs.pop(node.detail if node.op == "load" else (node,), [])

    def kept(nodes: list[Node]) -> list[Node]:
        result: list[Node] = []
        for node in filter(live.__contains__, nodes):
            node.body = node.body and kept(node.body)
            if not (node.op == "sync" and result and result[-1].op == "sync"):
                result.append(node)
        return result

    return kept(body)


@dataclass
class Placement:
    """Offsets and sizes in floats, within one env's near memory and within its far memory."""

    columns: dict[Slot, int]
    strides: dict[Records, int]
    counts: dict[Records, int]
    """Of the items that are near."""
    near: dict[Records, int] = field(default_factory=dict)
    far: dict[Records, int] = field(default_factory=dict)
    near_size: int = 0
    far_size: int = 0


def place_records(body: list[Node], near_size: int, most_share: float) -> Placement:
    """Pack the slots in use, and keep as many items near as fit in `near_size`, or else in what the rest needs."""
    lives, slots, phase = dict[Records, range](), set[Slot](), 0
    for statement in body:
        # Lanes drift apart between two syncs, so only a sync ends a life.
        phase += statement.op == "sync"
        for node in walk([statement]):
            if node.op in ("load", "store"):
                slots.add(node.detail)
                records = node.detail.records
                lives[records] = range(lives[records].start if records in lives else phase, phase + 1)
    columns: dict[Slot, int] = {}
    strides = {records: _pack(records, slots, columns) for records in lives}

    def placed(share: float) -> Placement:
        counts = {
            each: min(math.ceil(each.usual * share), each.capacity) if each.usual else each.capacity for each in lives
        }
        return _overlay(Placement(columns, strides, counts), lives)

    room = max(near_size, min(placed(_WORTHWHILE).near_size, MOST_SHARED_FLOATS))
    shares = [*(each for each in _SHARES if each < most_share), most_share]
    fitting = bisect.bisect_right(shares, room, key=lambda share: placed(share).near_size)
    return placed(shares[max(fitting - 1, 0)])


def _overlay(placement: Placement, lives: dict[Records, range]) -> Placement:
    """Gives records whose lives do not overlap the same near memory. Each takes the lowest offset at which it fits."""
    sizes = {records: _aligned(count * placement.strides[records]) for records, count in placement.counts.items()}
    for records in sorted(lives, key=lambda each: (-lives[each].stop, lives[each].start)):
        life, start = lives[records], 0
        for other in sorted(placement.near, key=placement.near.__getitem__):
            is_alive = life.start < lives[other].stop and lives[other].start < life.stop
            if is_alive and placement.near[other] < start + sizes[records]:
                start = max(start, placement.near[other] + sizes[other])
        placement.near[records] = start
        placement.near_size = max(placement.near_size, start + sizes[records])
        if placement.counts[records] < records.capacity:
            placement.far[records] = placement.far_size
            placement.far_size += _aligned(records.capacity * placement.strides[records])
    return placement


def _pack(records: Records, used: set[Slot], columns: dict[Slot, int]) -> int:
    """Give each slot its column, and return the stride."""
    width = 0
    for name, kind in records.fields.items():
        length = kind if isinstance(kind, int) else 1
        for column in (None, *range(length)):
            if (slot := Slot(records, name, column)) in used:
                columns[slot] = width
                width += length if column is None else 1
    return _aligned(width) if width > 5 else width


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT
