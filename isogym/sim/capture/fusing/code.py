"""One env's share of a trace, as scalar C expressions, and the text of the kernels that compute them."""

import collections
from collections.abc import Sequence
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
double totals[{count}] = {{}};
#pragma unroll 8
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


class NeedsTotals(NotFusable):
    """A value needs a sum over the envs, which only the next piece has."""


class NeedsAllEnvs(NotFusable):
    """Code that takes `env_ids` also works on the other envs."""


@dataclass(eq=False, slots=True)
class Value:
    ctype: str
    template: str
    operands: tuple["Value", ...]
    order: int
    piece: int
    """Calls of Warp code and uses of sums over the envs cut a trace into pieces."""
    varies: bool
    """From env to env."""
    is_late: bool = False
    """It needs a sum over the envs, so of its piece's two kernels only the second, which serves all at once, has it."""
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
        self.slots: dict[tuple[Value, bool], int] = {}
        """The values that pass between kernels, each with its row of the scratch array, and whether envs share it."""
        self._totals: dict[int, list[tuple[Value, bool]]] = collections.defaultdict(list)
        self.env = self.let(INDEX, "env", varies=True)
        self.chosen = self.let(BOOL, "mask[env]", varies=True)

    def let(self, ctype: str, template: str, *operands: Value, varies: bool = False) -> Value:
        key = (ctype, template, operands, self.piece)
        if key not in self._values:
            varies, is_late = varies or any(each.varies for each in operands), any(map(self.is_pending, operands))
            if varies and is_late:
                raise NeedsTotals("it sums over the envs twice in one operation")
            if len(self._values) > _MOST_VALUES:
                raise NotFusable(f"it takes more than {_MOST_VALUES:,} operations for each env")
            self._values[key] = Value(ctype, template, operands, len(self._values), self.piece, varies, is_late)
        return self._values[key]

    def is_pending(self, value: Value) -> bool:
        return value.is_late and value.piece == self.piece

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

    def total(self, value: Value, is_of_chosen: bool) -> Value:
        """Over the envs of the mask, or else over all."""
        totals = self._totals[self.piece]
        totals.append((self.let(value.ctype, "{}", value, varies=True), is_of_chosen))
        return self._total(value.ctype if value.ctype == FLOAT else INDEX, len(totals))

    def chosen_count(self) -> Value:
        return self._total(FLOAT, 0)

    def _total(self, ctype: str, index: int) -> Value:
        value = self.let(ctype, f"({ctype})totals[{index}]")
        value.is_late = True
        return value

    def texts(self, stores: Sequence[tuple[list[Store], list[Store]]]) -> list[tuple[str, str]]:
        """From each piece's stores, the bodies of its kernels: each env's own, and the one for what they share.

        One with no work is empty.
        """
        bodies = []
        for piece in reversed(range(len(stores))):  # so that a piece knows what the later ones need from it
            own, shared = stores[piece]
            last = self._shared_text(shared + self._handed_on(piece, True), piece)
            bodies.append((self._text(own + self._handed_on(piece, False), piece, False), last))
        return bodies[::-1]

    def _handed_on(self, piece: int, is_shared: bool) -> list[Store]:
        values = [value for value, kind in self.slots if (value.piece, kind) == (piece, is_shared)]
        return [Store(self._slot(each, is_shared), each) for each in values]

    def _slot(self, value: Value, is_shared: bool, env: str = "env") -> str:
        row = self.slots.setdefault((value, is_shared), len(self.slots))
        return f"*({value.ctype}*)(scratch + {row} * N + {0 if is_shared else env})"

    def _shared_text(self, stores: Sequence[Store], piece: int) -> str:
        if not stores:
            return ""
        terms = [("1", True), *((self._slot(value, False, "each"), test) for value, test in self._totals[piece])]
        additions = "\n".join(
            f"    totals[{index}] += {'chosen' if is_of_chosen else 'true'} ? (double){term} : 0.0;"
            for index, (term, is_of_chosen) in enumerate(terms)
        )
        return _TOTALS.format(count=len(terms), additions=additions) + self._text(stores, piece, True)

    def _text(self, stores: Sequence[Store], piece: int, is_shared: bool) -> str:
        """Every load comes before every store, as a load of what was stored is already that value."""

        def is_handed_over(value: Value) -> bool:
            return value.piece != piece and (bool(value.operands) or value.is_late or "argument" in value.template)

        needed: dict[Value, None] = {}
        pending = [store.value for store in stores]
        while pending:
            if (value := pending.pop()) not in needed:
                needed[value] = None
                pending += () if is_handed_over(value) else value.operands
        names = {value: f"v{index}" for index, value in enumerate(sorted(needed, key=lambda each: each.order))}
        lines = []
        for value, name in names.items():
            if is_handed_over(value):
                text = self._slot(value, is_shared or value.is_late)
            else:
                text = value.template.format(*(names[each] for each in value.operands))
            lines.append(f"const {value.ctype} {name} = {text};")
        return "\n".join([*lines, *(f"{store.target} = {names[store.value]};" for store in stores)])
