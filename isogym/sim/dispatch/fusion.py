"""From calls of per-env functions to kernels.

A per-env function takes the env's index first, and touches no other env's data. So any run of calls can share one
kernel, and any range of envs can go to its own thread.
"""

import ctypes
import functools
import hashlib
import itertools
import linecache
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import warp as wp

from isogym.sim.dispatch.layouts import layout_statements

_MOST_PARAMETER_BYTES = 30_000
"""CUDA allows 32,764. The rest is for numbers and padding."""


@dataclass(frozen=True)
class Shared:
    """A value that all envs read, kept in a one-element `array` so that it can change after a capture."""

    array: wp.array


@dataclass(frozen=True)
class Call:
    function: wp.Function
    arguments: tuple[Any, ...]
    outputs: tuple[wp.array, ...] = ()
    """Each takes the function's result, at the env's index."""
    where: wp.array | None = None
    standalone: bool = False
    """A large function gets a kernel of its own, so that it compiles once whatever runs around it."""
    lanes: int = 0
    """Threads for each env, as for the pixels of an image. The function takes its lane second, and stands alone."""
    across_envs: bool = False
    """Neighbouring threads take one lane of neighbouring envs, which suits lanes whose work differs."""
    block_size: int = 0
    """On CUDA, the threads of a block, for a function whose lanes share memory. It then keeps its registers."""
    repeats: bool = False
    """The same standalone call often follows itself, and its lanes see each other's results when it returns."""
    gang: int = 1
    """A standalone function that takes so many envs, from the one that it is given. That one is a multiple of it."""


@dataclass(frozen=True)
class FusedKernel:
    kernel: wp.Kernel
    """Takes the first env of its range, then `arguments`."""
    arguments: list[Any]
    lanes: int = 0
    across_envs: bool = False
    block_size: int = 0
    gang: int = 1

    def threads(self, envs: int) -> tuple[int, ...]:
        if not self.lanes:
            return (-(-envs // self.gang),)
        return (self.lanes, envs) if self.across_envs else (envs, self.lanes)


def fuse(calls: Sequence[Call], num_envs: int | None = None) -> Iterator[FusedKernel]:
    """Given `num_envs`, a kernel that calls share is compiled for the layouts of its arrays."""
    for standalone, group in itertools.groupby(calls, lambda call: call.standalone):
        if standalone:
            for _, same in itertools.groupby(group, _identity):
                first, *again = same
                yield _fuse_run([first], rounds=1 + len(again))
        else:
            for run in _within_parameter_limit(group) if num_envs else [list(group)]:
                yield _fuse_run(run, num_envs)


def _within_parameter_limit(calls: Iterable[Call]) -> Iterator[list[Call]]:
    """A scene of many entities has more structs than one CUDA kernel can take."""
    run: list[Call] = []
    sizes: dict[int, int] = {}
    for call in calls:
        own = {id(each): _parameter_bytes(each) for each in (*call.arguments, *call.outputs, call.where)}
        if run and sum((sizes | own).values()) > _MOST_PARAMETER_BYTES:
            yield run
            run, sizes = [], {}
        run.append(call)
        sizes |= own
    yield run


def _parameter_bytes(value: Any) -> int:
    value = value.array if isinstance(value, Shared) else value
    return ctypes.sizeof(value.__ctype__()) if hasattr(value, "__ctype__") else 16


def _identity(call: Call) -> Hashable:
    """Equal for calls that may share a launch, in which no env waits for the slowest between two of them."""
    return (call.function, *map(id, (*call.arguments, call.where, *call.outputs))) if call.repeats else id(call)


def _fuse_run(calls: list[Call], num_envs: int | None = None, rounds: int = 1) -> FusedKernel:
    arguments: list[Any] = []

    def parameter(value: Any) -> str:
        if isinstance(value, Shared):
            return f"{parameter(value.array)}[0]"
        # Equal numbers stay apart, so that the kernel's text never depends on a value.
        known = [] if isinstance(value, int | float) else [i for i, each in enumerate(arguments) if each is value]
        if not known:
            arguments.append(value)
        return f"argument_{known[0] if known else len(arguments) - 1}"

    functions = list(dict.fromkeys(call.function for call in calls))
    lanes, across_envs = calls[0].lanes, calls[0].across_envs
    thread = "lane, index" if across_envs else "index, lane"
    lines = [f"{thread} = wp.tid()", "env = first_env + index"] if lanes else ["env = first_env + wp.tid()"]
    if calls[0].gang > 1:
        lines = [f"env = first_env + wp.tid() * {calls[0].gang}"]
    for index, call in enumerate(calls):
        given = ", ".join(["env, lane" if lanes else "env", *map(parameter, call.arguments)])
        expression = f"function_{functions.index(call.function)}({given})"
        statements = [f"result_{index} = {expression}" if call.outputs else expression]
        statements += [f"{parameter(output)}[env] = result_{index}" for output in call.outputs]
        if call.where is not None:
            statements = [f"if {parameter(call.where)}[env]:", *(f"    {each}" for each in statements)]
        if call.repeats:
            statements = [f"for _ in range({parameter(rounds)}):", *(f"    {each}" for each in statements)]
        lines += statements
    if num_envs:
        lines[0] = "env = wp.max(first_env + wp.tid(), 0)"  # Warp tests each index that might be negative
        for index, value in enumerate(arguments):
            if statements := [*layout_statements(value, "argument_0", num_envs)]:
                lines.insert(1, f"function_{len(functions)}(env, argument_{index})")
                functions.append(_assigning(" ".join(statements), type_of(value)))
    # With threads to spare, a GPU hides its waits by holding more of them, each with fewer registers.
    registers = (128 if lanes > 8 else 255) if calls[0].block_size else 80 * bool(lanes)
    kernel = _define(tuple(lines), tuple(functions), tuple(map(type_of, arguments)), calls[0].standalone, registers)
    return FusedKernel(kernel, arguments, lanes, across_envs, calls[0].block_size, calls[0].gang)


@functools.cache
def _assigning(statements: str, kind: Any) -> wp.Function:
    name = "layout_" + hashlib.sha256(f"{statements}{getattr(kind, 'key', kind)}".encode()).hexdigest()[:8]
    return wp.func_native(statements)(compile_source(name, "env", ["..."], [], [wp.ref[_annotation(kind)]]))


def _annotation(kind: Any) -> Any:
    return wp.array(dtype=kind[0], ndim=kind[1]) if isinstance(kind, tuple) else kind


def type_of(value: Any) -> Any:
    """A kernel parameter's type; for an array, its dtype and rank."""
    if isinstance(value, wp.array):
        return value.dtype, value.ndim
    return getattr(value, "_cls", type(value))


def compile_source(
    name: str, first: str, lines: Sequence[str], functions: Sequence[wp.Function], types: Sequence[Any], **known: Any
) -> Any:
    """A Python function for Warp to read. It takes the int `first`, then an `argument_<i>` of each of `types`."""
    namespace: dict[str, Any] = {"wp": wp, "__name__": __name__, **known}
    namespace |= {f"function_{index}": function for index, function in enumerate(functions)}
    namespace |= {f"Type{index}": _annotation(each) for index, each in enumerate(types)}
    parameters = "".join(f", argument_{index}: Type{index}" for index in range(len(types)))
    rest = f"({first}: int{parameters}):\n" + "".join(f"    {line}\n" for line in lines)
    # Warp would take two functions of one name for overloads.
    digest = hashlib.sha256(f"{rest}{[each.key for each in functions]}".encode()).hexdigest()[:16]
    source, filename = f"def {name}_{digest}{rest}", f"<isogym {name} {digest}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)  # Warp reads it there
    exec(compile(source, filename, "exec"), namespace)
    return namespace[f"{name}_{digest}"]


@functools.cache
def _define(
    lines: tuple[str, ...],
    functions: tuple[wp.Function, ...],
    types: tuple[Any, ...],
    standalone: bool,
    registers: int,
) -> Any:
    function = compile_source("fused", "first_env", lines, functions, types)
    # Fused multiply-adds could form across calls, and then a function's bits would depend on its neighbours.
    options = {"enable_backward": False, "fuse_fp": standalone}
    limit = {"cuda_max_registers": registers} if registers else {}
    return wp.kernel(
        function, name=functions[0].key, module="unique", module_options=options, grid_stride=False, **limit
    )
