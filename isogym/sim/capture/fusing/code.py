"""One env's share of a trace, as scalar C expressions, and the text of the kernels that compute them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

FLOAT, INDEX, BOOL = "float", "long long", "bool"
C_TYPES = {torch.float32: FLOAT, torch.int64: INDEX, torch.int32: "int", torch.uint8: "unsigned char", torch.bool: BOOL}
_MOST_VALUES = 6000
"""Past this, one thread for each env is slower than torch's own kernels, and slow to compile."""

# A GPU's first 32 threads share the sum over the envs. It has a fixed order, so it repeats bit for bit.
_TOTALS = """
#ifdef __CUDA_ARCH__
const int lanes = N < 32 ? 1 : 32;
#else
const int lanes = 1;
#endif
if (env >= lanes) return;
float totals[{count}] = {{}};
for (long long each = env; each < N; each += lanes) {{
    const bool chosen = !mask || mask[each];
{additions}
}}
#ifdef __CUDA_ARCH__
for (int apart = lanes / 2; apart; apart /= 2)
    for (int index = 0; index < {count}; ++index) totals[index] += __shfl_xor_sync(~0u, totals[index], apart);
#endif
if (env || !totals[0]) return;
"""


class NotFusable(Exception):
    """Its text completes "it is not fused because ..."."""


@dataclass(eq=False, slots=True)
class Value:
    ctype: str
    template: str
    operands: tuple["Value", ...]
    order: int
    piece: int
    """Calls of Warp code cut a trace into pieces, and each gets a kernel."""
    varies: bool
    """From env to env."""
    is_late: bool = False
    """It needs a sum over the envs, so only the last kernel, which serves all envs at once, can have it."""
    known: Any = None
    """Its value, if that is in the text."""


@dataclass(frozen=True)
class Store:
    target: str
    value: Value


class Code:
    """Numbers stand in a table and not in the text, so that a changed weight compiles nothing."""

    def __init__(self) -> None:
        self.piece = 0
        self.numbers: list[float] = []
        self._values: dict[Any, Value] = {}
        self.slots: dict[Value, int] = {}
        """The values that pass from one kernel to another, each with its row of the scratch array."""
        self._totals: list[Value] = []
        self.env = self.let(INDEX, "env", varies=True)
        self.env_count = self._total("totals[0]")

    def let(self, ctype: str, template: str, *operands: Value, varies: bool = False) -> Value:
        key = (ctype, template, operands, self.piece)
        if key not in self._values:
            varies, is_late = varies or any(each.varies for each in operands), any(each.is_late for each in operands)
            if varies and is_late:
                raise NotFusable("each env's result depends on a sum over the envs")
            if len(self._values) > _MOST_VALUES:
                raise NotFusable(f"it takes more than {_MOST_VALUES:,} operations for each env")
            self._values[key] = Value(ctype, template, operands, len(self._values), self.piece, varies, is_late)
        return self._values[key]

    def number(self, ctype: str, number: Any) -> Value:
        if ctype == FLOAT and isinstance(number, float) and number:
            self.numbers.append(number)
            return self.let(FLOAT, f"numbers[{len(self.numbers) - 1}]")
        whole = int(bool(number)) if ctype == BOOL else int(number)
        value = self.let(ctype, f"({ctype}){whole}LL")
        value.known = whole
        return value

    def cast(self, value: Value, ctype: str) -> Value:
        if value.ctype == ctype or (value is self.env and ctype == "int"):
            return value
        return self.let(ctype, f"({ctype}){{}}", value) if value.known is None else self.number(ctype, value.known)

    def total(self, value: Value) -> Value:
        """Over the envs that the code runs for."""
        if value.is_late:
            raise NotFusable("it sums over the envs twice")
        self._totals.append(value := self.let(FLOAT, "(float){}", value, varies=True))
        self.slots.setdefault(value, len(self.slots))
        return self._total(f"totals[{len(self._totals)}]")

    def _total(self, template: str) -> Value:
        value = self.let(FLOAT, template)
        value.is_late = True
        return value

    def texts(self, stores: Sequence[Sequence[Store]], shared: Sequence[Store]) -> tuple[list[str], str]:
        """A kernel's body for each piece, and one for the stores that all envs share. One with no work is empty."""
        last = self._shared_text(shared) if shared else ""
        bodies = []
        for piece in reversed(range(len(stores))):  # so that a piece knows what the later ones need from it
            handed_on = [Store(self._slot(each), each) for each in self.slots if each.piece == piece]
            bodies.append(self._text([*stores[piece], *handed_on], piece))
        return bodies[::-1], last

    def _slot(self, value: Value, env: str = "env") -> str:
        return f"*({value.ctype}*)(scratch + {self.slots.setdefault(value, len(self.slots))} * N + {env})"

    def _shared_text(self, stores: Sequence[Store]) -> str:
        terms = ["1.0f", *(self._slot(each, "each") for each in self._totals)]
        additions = "\n".join(f"    totals[{index}] += chosen ? {term} : 0.0f;" for index, term in enumerate(terms))
        return _TOTALS.format(count=len(terms), additions=additions) + self._text(stores, None)

    def _text(self, stores: Sequence[Store], piece: int | None) -> str:
        """Every load comes before every store, as a load of what was stored is already that value."""

        def is_handed_over(value: Value) -> bool:
            return piece is not None and value.piece != piece and (bool(value.operands) or "argument" in value.template)

        needed: dict[Value, None] = {}
        pending = [store.value for store in stores]
        while pending:
            if (value := pending.pop()) not in needed:
                needed[value] = None
                pending += () if is_handed_over(value) else value.operands
        names = {value: f"v{index}" for index, value in enumerate(sorted(needed, key=lambda each: each.order))}
        lines = []
        for value, name in names.items():
            text = self._slot(value) if is_handed_over(value) else value.template.format(*_named(value.operands, names))
            lines.append(f"const {value.ctype} {name} = {text};")
        return "\n".join([*lines, *(f"{store.target} = {names[store.value]};" for store in stores)])


def _named(values: Iterable[Value], names: dict[Value, str]) -> list[str]:
    return [names[value] for value in values]
