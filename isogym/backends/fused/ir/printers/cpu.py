"""One env at a time on a CPU, with a pack in a SIMD register."""

from typing import ClassVar

from isogym.backends.fused.ir.printers.base import EXPRESSIONS, Printer


class CpuPrinter(Printer):
    pointers: ClassVar = {"float": "float*", "pack": "loose_pack*"}
    expressions = EXPRESSIONS | {
        "rsqrt": "1.0f / __builtin_sqrtf({})",
        "reciprocal": "1.0f / {}",
        "power": "powf({}, {})",
        "total": "total({})",
    }

    def prelude(self) -> str:
        return self._types() + super().prelude()

    def _types(self) -> str:
        return f"""
#pragma clang fp contract(fast)
typedef float pack __attribute__((ext_vector_type({self._target.pack_width})));
typedef pack loose_pack __attribute__((aligned(4), may_alias));
const auto total = [](const pack& all) {{
    const auto four = all.lo + all.hi;
    const auto two = four.lo + four.hi;
    return two.x + two.y;
}};
"""
