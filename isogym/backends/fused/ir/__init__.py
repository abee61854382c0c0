"""Python arithmetic that writes a kernel: a small typed IR, its passes, and a printer for each target.

A value is a Python number, known now, or a `Node`, known when the kernel runs. Vectors and matrices are NumPy arrays of
values. Code is written once, as loops over tables. A `Target` says whether those are unrolled, so that the tables fold
into the arithmetic, kept, or spread over several GPU threads.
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
