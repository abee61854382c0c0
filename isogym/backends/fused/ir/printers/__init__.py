"""From the IR to the body of a C++ function, for a CPU or for CUDA.

The function has `env`, `lane`, and a struct `step` with the arrays `int_constants`, `float_constants`, `far_memory`
and `overflows`. A gang's also has `envs`, their number from `env` on, and the matrix `drives`. Nothing but numbers and
the engine's own names reaches its text.
"""

from dataclasses import dataclass

from isogym.backends.fused.ir.code import Code, Target
from isogym.backends.fused.ir.passes import place_records, without_dead_code
from isogym.backends.fused.ir.printers.base import Printer
from isogym.backends.fused.ir.printers.cpu import CpuPrinter
from isogym.backends.fused.ir.printers.cuda import CudaPrinter
from isogym.backends.fused.ir.printers.gangs import GangPrinter
from isogym.backends.fused.ir.printers.turns import TurnsPrinter


@dataclass(frozen=True)
class Source:
    text: str
    far_size: int
    """Floats of `far_memory` for each env."""
    block_size: int
    """The threads in a CUDA block, where an env has several. Otherwise zero."""


def print_source(code: Code) -> Source:
    """Removes dead code, places the records, and prints the function for its target."""
    body = without_dead_code(code.body)
    placement = place_records(body, code.target.near_size, code.target.near_share)
    printer = _printer_type(code.target)(code.target, placement)
    text = "\n".join(["{", printer.prelude(), *printer.function(body), "}", ""])
    return Source(text, placement.far_size, printer.block_size())


def _printer_type(target: Target) -> type[Printer]:
    if target.is_cuda:
        return CudaPrinter
    return TurnsPrinter if target.lanes > 1 else GangPrinter if target.gang > 1 else CpuPrinter
