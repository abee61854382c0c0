"""Python arithmetic that writes a kernel: a small typed IR, its passes, and a printer for each target.

A value is a Python number, known now, or a `Node`, known when the kernel runs. Arithmetic on numbers folds, and
arithmetic on a node appends a statement to its `Code`. Vectors and matrices are NumPy arrays of values.

Python's own `if` and `for` run while tracing, and `Code.when` and `Code.loop` write branches and loops into the kernel.
Code is written once, as loops over tables. A `Target` says whether those are unrolled, so that the tables fold into the
arithmetic, kept, or spread over the lanes: several GPU threads that step one env together.
"""

from isogym.backends.fused.ir.code import Code, Target
from isogym.backends.fused.ir.memory import Array, Cell, Cells, Item, Records, Table, Variable, variables
from isogym.backends.fused.ir.printers import Source, print_source
from isogym.backends.fused.ir.values import (
    Node,
    Value,
    arctan2,
    clamp,
    equal,
    maximum,
    minimum,
    nearest_integer,
    negation,
    power,
    reciprocal,
    rsqrt,
    select,
    vector,
)

__all__ = [
    "Array",
    "Cell",
    "Cells",
    "Code",
    "Item",
    "Node",
    "Records",
    "Source",
    "Table",
    "Target",
    "Value",
    "Variable",
    "arctan2",
    "clamp",
    "equal",
    "maximum",
    "minimum",
    "nearest_integer",
    "negation",
    "power",
    "print_source",
    "reciprocal",
    "rsqrt",
    "select",
    "variables",
    "vector",
]
