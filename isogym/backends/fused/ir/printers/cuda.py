"""An env on one GPU thread, or on several lanes of a warp that share memory."""

from isogym.backends.fused.ir.passes import MOST_SHARED_FLOATS, walk
from isogym.backends.fused.ir.printers.base import EXPRESSIONS, Printer
from isogym.backends.fused.ir.values import Node
from isogym.errors import UnsupportedError

_MOST_ENVS_A_BLOCK = 8
"""Their neighbouring floats of a state array fill one 32-byte sector."""


class CudaPrinter(Printer):
    as_int, as_float = "__float_as_int({})", "__int_as_float({})"
    expressions = EXPRESSIONS | {
        "rsqrt": "approximate_rsqrt({})",
        "reciprocal": "approximate_reciprocal({})",
        "power": "__powf({}, {})",
        "total": "{}",
        "present": "__activemask()",
        "pair_sum": "{0} + __shfl_xor_sync({2}, {0}, {1})",
        "vote": "(__ballot_sync(meeting, {}) & team) >> first_thread",
        "earlier_votes": "__popc({} & ((1u << lane) - 1))",
        "all_votes": "__popc({})",
        "running_sum": "running_sum(meeting, {})",
        "last_lane": "__shfl_sync(meeting, {}, LANES - 1, LANES)",
    }

    def _env_stride(self) -> int:
        """The floats between two envs' shared memory, padded so that a warp's envs start on different banks."""
        apart = self._target.lanes % 32
        return self._placement.near_size + (apart - self._placement.near_size) % 32

    def block_size(self) -> int:
        lanes = self._target.lanes
        if lanes == 1:
            return 0
        if self._placement.near_size > MOST_SHARED_FLOATS:
            raise UnsupportedError("This scene outgrows a GPU's shared memory. Set lanes=1, or use newton_mjwarp.")
        envs = min(max(MOST_SHARED_FLOATS // max(self._env_stride(), 1), 1), _MOST_ENVS_A_BLOCK)
        return lanes << (envs.bit_length() - 1)

    def prelude(self) -> str:
        lanes, stride = self._target.lanes, max(self._env_stride(), 4)
        functions = "".join(
            f'const auto approximate_{name} = [](float a) {{ float r; asm("{op}.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(a)); return r; }};\n'  # noqa: E501
            for name, op in (("rsqrt", "rsqrt"), ("reciprocal", "rcp"))
        )
        if lanes == 1:
            return f"typedef float pack;\n{functions}{super().prelude()}"
        return f"""
typedef float pack;
{functions}constexpr int LANES = {lanes};
const int first_thread = threadIdx.x & {32 - lanes};
const unsigned team = {2**lanes - 1}u << first_thread, meeting = ~0u;
const auto running_sum = [=](unsigned meeting, int sum) {{
    for (int apart = 1; apart < LANES; apart *= 2) {{
        const int earlier = __shfl_up_sync(meeting, sum, apart, LANES);
        sum += lane >= apart ? earlier : 0;
    }}
    return sum;
}};
__shared__ __align__(16) float shared[{self.block_size() // lanes * stride}];
float* const near = shared + threadIdx.x / LANES * {stride};
{self._memory()}
asm volatile("" : "+l"(any_near));  // or each use would work out anew where shared memory lies"""

    def _statement(self, node: Node, name: str, args: list[str]) -> str:
        """Narrows `meeting`, the mask of threads that a sync waits for, inside a block that envs may take differently.

        A whole warp meets far faster than each env's team of lanes does, but may only where all its envs take one path.
        """
        text = super()._statement(node, name, args)
        if node.body is None or self._target.lanes == 1:
            return text
        varies = node.op != "for" or any(isinstance(each, Node) for each in node.args)
        return text + " const unsigned meeting = team;" * (
            varies or any(each.op == "break" for each in walk(node.body))
        )

    def _expression(self, node: Node, args: list[str]) -> str:
        if node.op in ("maximum", "minimum") and node.type == "float":
            return f"f{node.op[:3]}f({args[0]}, {args[1]})"
        return super()._expression(node, args)

    def _constant(self, address: str) -> str:
        return f"__ldg({address})"
