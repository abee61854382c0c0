"""Traced programs, compiled for the CPU, against the same programs in NumPy.

Inputs are small whole numbers, so float32 is exact and so are the comparisons. Several programs share a kernel.
"""

import itertools
import operator

import numpy as np
import pytest
import warp as wp
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from isogym.backends.fused import ir
from isogym.backends.fused.ir import Array, Code, Records, Table, Target, Variable, print_source
from isogym.backends.fused.ir.passes import place_records, walk, without_dead_code
from isogym.sim.dispatch.cache import start_warp

INPUTS = np.random.default_rng(0).integers(-3, 4, (61, 4)).astype(np.float32)
"""The last gang is not full."""
GANG = Target(False, unrolls=True, gang=8)
ONE_LANE = {"loops": Target(False), "unrolled": Target(False, unrolls=True), "gang": GANG}
compiled_examples = settings(max_examples=4, phases=[Phase.generate])


@wp.struct
class Step:
    int_constants: wp.array[int]
    float_constants: wp.array[float]
    far_memory: wp.array2d[float]
    inputs: wp.array2d[float]
    outputs: wp.array2d[float]


def run(code, width):
    """The first `width` outputs for each row of `INPUTS`."""
    start_warp()
    source, step = print_source(code), Step()
    step.int_constants = wp.array(code.constants["int"] or [0], dtype=int, device="cpu")
    step.float_constants = wp.array(code.constants["float"] or [0], dtype=float, device="cpu")
    step.far_memory = wp.zeros((len(INPUTS), source.far_size + 4), dtype=float, device="cpu")
    step.inputs = wp.array(INPUTS, dtype=float, device="cpu")
    step.outputs = wp.zeros((len(INPUTS), width), dtype=float, device="cpu")

    @wp.func_native(source.text)
    def traced(env: int, envs: int, lane: int, step: Step, drives: wp.mat33) -> None: ...

    @wp.kernel(module="unique", module_options={"enable_backward": False})
    def kernel(step: Step, gang: int):
        env = wp.tid() * gang
        traced(env, wp.min(step.inputs.shape[0] - env, gang), 0, step, wp.mat33())

    wp.launch(kernel, -(-len(INPUTS) // code.target.gang), [step, code.target.gang], device="cpu")
    assert not step.far_memory.numpy()[:, source.far_size :].any(), "it wrote past its far memory"
    return step.outputs.numpy()


def arguments(code):
    return [Array(code, "step.inputs").value(column) for column in range(4)], Array(code, "step.outputs")


# An expression is a number, the index of a leaf in a list, or a tuple of an operation's name and its operands.
SHARED = {name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "lt", "le", "gt", "ge")}
SHARED |= {"and": operator.and_, "or": operator.or_}
TRACED = SHARED | {"max": ir.maximum, "min": ir.minimum, "eq": ir.equal, "not": ir.negation, "if": ir.select}
NUMPY = SHARED | {"max": np.maximum, "min": np.minimum, "eq": np.equal, "not": np.logical_not, "if": np.where}


def evaluate(expression, leaves, operations):
    if isinstance(expression, tuple):
        return operations[expression[0]](*(evaluate(each, leaves, operations) for each in expression[1:]))
    return leaves[expression[0]]() if isinstance(expression, list) else expression


def applied(names, *operands):
    return st.tuples(st.sampled_from(names.split()), *operands)


def conditions(numbers):
    plain = applied("lt le gt ge eq", numbers, numbers)
    return plain | applied("and or", plain, plain | st.booleans()) | applied("not", plain)


def expressions(leaves, depth):
    numbers = st.integers(0, leaves - 1).map(lambda index: [index]) | st.sampled_from([0.0, 1.0, -1.0, 2.0, 0, 1, -3])
    for _ in range(depth):
        numbers = st.one_of(
            applied("add sub mul max min", numbers, numbers),
            applied("neg abs", numbers),
            applied("if", conditions(numbers), numbers, numbers),
            numbers,
        )
    return numbers


@pytest.mark.parametrize("target", [Target(False), GANG], ids=["alone", "gang"])
@compiled_examples
@given(st.lists(expressions(4, 3), min_size=40, max_size=40))
def test_folded_expressions_give_numpys_values(target, batch):
    inputs, outputs = arguments(code := Code(target))
    for column, expression in enumerate(batch):
        outputs.at(column).set(evaluate(expression, [lambda each=each: each for each in inputs], TRACED))
    for expression, values in zip(batch, run(code, len(batch)).T, strict=True):
        expected = evaluate(expression, [each.copy for each in INPUTS.T], NUMPY)
        assert (values == expected).all(), expression


def test_products_with_zero_and_one_and_repeated_work_leave_no_statement():
    (x, y, *_), _ = arguments(code := Code(Target(False)))
    product, statements = x * y, len(code.body)
    turn = np.array([[0.0, -1.0], [1.0, 0.0]], dtype=object)
    assert (x * 0.0, x - x, ir.select(2 < 3, 5.0, x), Table(code, [7.0, 7.0])[x]) == (0.0, 0.0, 5.0, 7.0)
    assert x * 1 + 0 is x and x * y is product and len(code.body) == statements
    assert list(turn.T @ (turn @ ir.vector([x, y]))) == [x, y]


@pytest.mark.parametrize("target", [Target(False), GANG], ids=["alone", "gang"])
def test_functions_and_tables_give_numpys_values(target):
    (x, y, *_), outputs = arguments(code := Code(target))
    rows = np.array([[0.5, 2.0], [-1.5, 2.0], [4.0, 2.0]])
    row = ir.select(x < 0.0, 0, ir.select(y < 0.0, 1, 2))
    traced = [ir.rsqrt(x + 4.0), ir.reciprocal(x + 0.5), ir.power(x + 4.0, y), ir.arctan2(y + 0.5, x)]
    traced += [ir.nearest_integer(x * 0.7), ir.clamp(x, -1.0, 2.0), *Table(code, rows)[row]]
    traced += [*Table(code, rows, folds=False)[1], ir.select(Table(code, [True, False, True])[row], x, y), row // 2]
    for column, value in enumerate(traced):
        outputs.at(column).set(value)
    x, y = INPUTS.T[:2]
    row = np.where(x < 0, 0, np.where(y < 0, 1, 2))
    expected = [(x + 4) ** -0.5, 1 / (x + 0.5), (x + 4) ** y, np.arctan2(y + 0.5, x), np.rint(x * 0.7), x.clip(-1, 2)]
    expected += [*rows[row].T, *rows[np.ones_like(row)].T, np.where(row != 1, x, y), row // 2]
    assert run(code, len(traced)) == pytest.approx(np.transpose(expected), rel=1e-6)


# A program has 3 variables and 3 items. Its leaves are those, the item at the innermost loop's index, and the inputs.
CELLS, BOUND = 6, 50.0
VALUES = expressions(CELLS + 5, 1)
TESTS = conditions(expressions(CELLS + 5, 0))


def blocks(depth):
    statements = st.tuples(st.just("set"), st.integers(0, CELLS), VALUES)
    if depth:
        inner = blocks(depth - 1)
        loops = st.tuples(st.just("loop"), st.integers(0, 3) | TESTS, inner)
        statements |= loops | st.tuples(st.sampled_from(["when", "until"]), TESTS, inner)
    return st.lists(statements, min_size=2, max_size=3)


def trace(code, block, cells, items, inputs, index=0):
    leaves = [*(cell.get for cell in cells), lambda: items[index].value, *(lambda each=each: each for each in inputs)]
    for kind, first, second in block:
        if kind == "set":
            value = ir.clamp(evaluate(second, leaves, TRACED) * 1.0, -BOUND, BOUND)
            if first < CELLS:
                cells[first].set(value)
            else:
                items[index].value = value
        elif kind == "when":
            with code.when(evaluate(first, leaves, TRACED)):
                trace(code, second, cells, items, inputs, index)
        elif kind == "loop":
            count = first if isinstance(first, int) else ir.select(evaluate(first, leaves, TRACED), 3, 0)
            for turn in code.loop(0, count):
                trace(code, second, cells, items, inputs, turn)
        else:
            for turn in code.loop(0, 3, unroll=False):
                code.stop_when(evaluate(first, leaves, TRACED))
                trace(code, second, cells, items, inputs, turn)


def interpret(block, memory, inputs, index=0):
    """On one row of inputs."""
    places = [*range(CELLS), 3 + index]
    leaves = [*(lambda place=place: memory[place] for place in places), *(each.copy for each in inputs)]
    for kind, first, second in block:
        if kind == "set":
            memory[places[first]] = np.clip(evaluate(second, leaves, NUMPY), -BOUND, BOUND)
        elif kind == "when":
            if evaluate(first, leaves, NUMPY):
                interpret(second, memory, inputs, index)
        elif kind == "loop":
            for turn in range(first if isinstance(first, int) else 3 * bool(evaluate(first, leaves, NUMPY))):
                interpret(second, memory, inputs, turn)
        else:
            for turn in range(3):
                if evaluate(first, leaves, NUMPY):
                    break
                interpret(second, memory, inputs, turn)
    return memory


class ItemCell(ir.Cell):
    def __init__(self, item):
        self._item = item

    def get(self):
        return self._item.value

    def set(self, value):
        self._item.value = value


@pytest.mark.parametrize("target", ONE_LANE.values(), ids=ONE_LANE)
@compiled_examples
@given(st.lists(st.tuples(blocks(2), st.permutations(range(CELLS))), min_size=10, max_size=10))
def test_branches_loops_and_stores_give_numpys_values(target, batch):
    """Two cells of each program are read at its end, so much of the rest is dead."""
    inputs, outputs = arguments(code := Code(target))
    for number, (block, order) in enumerate(batch):
        items = Records(code, 3, value=float)
        cells = ir.Cells([*(Variable(code) for _ in range(3)), *(ItemCell(items[each]) for each in range(3))])
        cells.set([0.0, 1.0, inputs[0], 2.0, inputs[1], inputs[2]])
        trace(code, block, cells, items, inputs)
        for column in range(2):
            outputs.at(2 * number + column).set(cells[order[column]].get())
    results = run(code, 2 * len(batch)).reshape(len(INPUTS), -1, 2)
    for (number, (block, order)), (row, own) in itertools.product(enumerate(batch), enumerate(INPUTS)):
        memory = interpret(block, np.array([0.0, 1.0, own[0], 2.0, own[1], own[2]]), own)
        assert (results[row, number] == memory[order[:2]]).all(), (block, own)


def test_what_no_output_needs_is_removed_and_takes_no_room():
    def written(has_waste):
        (x, y, *_), outputs = arguments(code := Code(Target(False)))
        items, total, unread = Records(code, 8, kept=float, unread=9), Variable(code), Variable(code)
        for index in code.loop(0, 8):
            items[index].kept = x * index
            if has_waste:
                with code.when(x < y):
                    unread.add(ir.rsqrt(y))
                    items[index].unread = [unread.get()] * 9
        for index in code.loop(0, 8):
            total.add(items[index].kept)
        outputs.at(0).set(total.get())
        return code

    assert print_source(written(True)) == print_source(written(False))
    assert len(list(walk(without_dead_code(written(True).body)))) < len(list(walk(written(True).body)))
    assert (run(written(True), 1)[:, 0] == INPUTS[:, 0] * sum(range(8))).all()


@given(
    st.lists(st.tuples(st.integers(1, 30), st.none() | st.integers(1, 8), st.integers(1, 9)), min_size=6, max_size=6),
    st.lists(st.sets(st.integers(0, 5), max_size=3), min_size=1, max_size=8),
    st.integers(0, 600),
)
def test_records_that_are_alive_together_never_share_memory(shapes, phases, near_size):
    """Each is alive from the first stretch between syncs that uses it to the last."""
    code = Code(Target(False, lanes=4))
    every = [Records(code, capacity, usual, numbers=width) for capacity, usual, width in shapes]
    for used in phases:
        for number in used:
            every[number][code.lane].numbers = [1.0] * shapes[number][2]
        code.sync()
    placement = place_records(code.body, near_size, 2.0)
    far = np.zeros(placement.far_size, int)
    for phase in range(len(phases)):
        near = np.zeros(placement.near_size, int)
        for number in set().union(*phases[: phase + 1]) & set().union(*phases[phase:]):
            records = every[number]
            start, size = placement.near[records], placement.counts[records] * placement.strides[records]
            assert placement.strides[records] >= shapes[number][2] and start + size <= len(near)
            near[start : start + size] += 1
        assert near.max(initial=0) <= 1
    for records in (every[number] for number in set().union(*phases)):
        if placement.counts[records] < records.capacity:
            start, size = placement.far[records], records.capacity * placement.strides[records]
            assert start + size <= len(far)
            far[start : start + size] += 1
    assert far.max(initial=0) <= 1
    assert placement.near_size <= max(near_size, place_records(code.body, 0, 2.0).near_size)


def test_records_that_are_never_alive_together_share_memory():
    code = Code(Target(False, lanes=4))
    for records in (Records(code, 16, numbers=4) for _ in range(3)):
        for index in code.spread(0, 16):
            records[index].numbers = [1.0] * 4
    assert place_records(code.body, 1000, 2.0).near_size == 16 * 4


@pytest.mark.parametrize(("lanes", "gang"), [(1, 1), (4, 1), (1, 8)])
def test_items_past_the_near_memory_keep_their_values(lanes, gang):
    target, count, length = Target(False, lanes, near_size=100, gang=gang), 12, 6
    (x, y, *_), outputs = arguments(code := Code(target))
    singles = Records(code, count, 10, number=int, pair=2)
    rows = Records(code, 3 * count, 12, entries=target.padded(length))
    for index in code.spread(0, count):
        singles[index].number, singles[index].pair = index, [x * index, y + index]
        for (row, item), column in itertools.product(enumerate(rows.run(index * 3, 3)), range(target.padded(length))):
            item.at("entries", column).set((x + index * row) * column * (column < length))
    for index in code.loop(0, count):
        sums = code.totals(ir.vector(item.packs("entries", length).get().sum() for item in rows.run(index * 3, 3)))
        for column, value in enumerate([singles[index].number, *singles[index].pair, *sums]):
            outputs.at(index * 6 + column).set(value)
    assert print_source(code).far_size >= 3 * count * length
    x, y, index = INPUTS[:, :1], INPUTS[:, 1:2], np.arange(count)
    expected = [index + 0 * x, x * index, y + index, *((x + index * row) * sum(range(length)) for row in range(3))]
    assert (run(code, 6 * count).reshape(-1, count, 6) == np.stack(expected, -1)).all()


@pytest.mark.parametrize("lanes", [1, 4, 32])
def test_lanes_reserve_places_in_the_order_of_a_plain_loop(lanes):
    count = 37
    (x, y, *_), outputs = arguments(code := Code(Target(False, lanes)))
    keys, by_bools, by_ints = np.arange(count) * 5 % 7 - 3.0, Variable(code, 0), Variable(code, 0)
    for index, is_real in code.spread_evenly(count):
        key = Table(code, keys)[index]
        places = by_bools.reserve((key < x) & is_real, 3), by_ints.reserve(ir.select((key < y) & is_real, index, 0))
        with code.when(is_real):
            outputs.at(index).set(places[0])
            outputs.at(index + count).set(places[1])
    amounts = np.stack([3 * (keys < INPUTS[:, :1]), np.arange(count) * (keys < INPUTS[:, 1:2])], 1)
    assert (run(code, 2 * count).reshape(-1, 2, count) == amounts.cumsum(-1) - amounts).all()
