"""A user's faulty Warp function is named, and the process lives."""

import re
from typing import Any

import pytest
import torch
import warp as wp

from isogym.errors import ConfigError
from isogym.math.device import wrap_to_pi
from isogym.sim.arrays import table, zeros
from isogym.sim.device import resolve_device
from isogym.sim.dispatch.dispatcher import Dispatcher

FAR = 400_000_000


@wp.struct
class Holder:
    values: wp.array2d[float]
    unset: wp.array[float]


@wp.func
def pick(values: Any, index: int, scale: float = 1.0):
    return scale * values[index], index


@wp.func
def access(env: int, way: wp.array[int], at: wp.array[int], holder: Holder, points: wp.array2d[wp.vec3]) -> float:
    """Each way uses an index that is good from -3 to 2."""
    values, index, own = holder.values, at[env], wp.vec3(1.0, 2.0, 3.0)
    if way[0] == 0:
        return holder.values[env, at[env]]
    elif way[0] == 1:
        values[env, index] = 5.0
    elif way[0] == 2:
        values[env, index] += 5.0
    elif way[0] == 3:
        wp.atomic_max(values, env, index, 50.0)
    elif way[0] == 4:
        return values[env][index]
    elif way[0] == 5:
        points[env, index][1] = 4.0
    elif way[0] == 6:
        points[env, 0][index] += 4.0
    elif way[0] == 7:
        own[index] = 9.0
    elif way[0] == 8:
        return wp.diag(own)[index, 2]
    elif way[0] == 9:
        value, _ = pick(values[env], index)
        return wrap_to_pi(value)
    elif way[0] == 10:
        points[env, index].z = 2.0
    elif way[0] == 11:
        return float(7 % index + 7 // index)
    elif way[0] == 12:
        return holder.unset[0]
    return own[2] + values[env, 2] + wp.length(points[env, 2] + points[env, 0])


@wp.kernel
def unchecked(way: wp.array[int], at: wp.array[int], holder: Holder, points: wp.array2d[wp.vec3], out: wp.array[float]):
    out[wp.tid()] = access(wp.tid(), way, at, holder, points)


class Rig:
    def __init__(self, device, way, indices):
        self.dispatcher = Dispatcher(resolve_device(device), True, 1)
        self.dispatcher.num_envs, self.device = len(indices), device
        self.values, self.points = (zeros((len(indices), 3), kind, device) for kind in (wp.float32, wp.vec3))
        self.values.torch.copy_(torch.arange(3.0 * len(indices)).reshape(-1, 3))
        holder, self.at, self.out = Holder(), table(indices, int, device), zeros([len(indices)], wp.float32, device)
        holder.values = self.values.warp
        self.arguments = (table([way], int, device), self.at, holder, self.points.warp)

    def issue(self):
        self.dispatcher.run(access, *self.arguments, outputs=[self.out])

    def step(self):
        self.dispatcher.replay(self.issue)
        wp.synchronize_device(self.device)
        self.dispatcher.checks.raise_faults()


@pytest.mark.parametrize("way", range(12))
def test_checks_change_no_result(way, device):
    ours, plain = (Rig(device, way, [-3, -1, 1, 2]) for _ in range(2))
    ours.step()
    wp.launch(unchecked, 4, [*plain.arguments, plain.out.warp], device=device)
    wp.synchronize_device(device)
    for name in ("out", "values", "points"):
        torch.testing.assert_close(getattr(ours, name).torch, getattr(plain, name).torch)


@pytest.mark.parametrize("bad", [3, -4, FAR])
@pytest.mark.parametrize("way", range(11))
def test_an_index_that_goes_bad_later_is_named(way, bad, device):
    rig = Rig(device, way, [0, 1])
    rig.dispatcher.checks.name(access, "rewards.mine")
    rig.step()
    before = rig.values.torch[1].clone()
    wp.to_torch(rig.at)[1] = bad
    with pytest.raises(ConfigError, match=f"^rewards.mine: .* access used the index {bad} .* size is 3") as caught:
        rig.step()
    file, line, text = re.search(r"\n  (.*):(\d+): (.*)", str(caught.value)).groups()
    with open(file) as source:  # noqa: PTH123
        assert source.readlines()[int(line) - 1].strip() == text and re.search(r"index|at\[env\]", text)
    assert torch.equal(rig.values.torch[1], before)
    wp.to_torch(rig.at)[1] = 1
    rig.step()


@pytest.mark.parametrize(("way", "message"), [(11, "by zero"), (12, "size is 0")])
def test_a_zero_divisor_and_an_array_without_memory_are_named(way, message, device):
    with pytest.raises(ConfigError, match=f"access .*{message}"):
        Rig(device, way, [1, 0]).step()


@pytest.mark.parametrize(
    ("shape", "dtype", "actual"),
    [((2,), wp.vec3, r"wp.array\[vec3f\]"), ((2, 3), wp.float32, r"wp.array2d\[float32\]")],
)
def test_an_array_of_another_rank_or_dtype_is_refused(shape, dtype, actual):
    rig = Rig("cpu", 0, [0, 1])
    with pytest.raises(ConfigError, match=rf"access declares points as wp.array2d\[vec3f\], but it is {actual}"):
        rig.dispatcher.run(access, *rig.arguments[:3], zeros(shape, dtype, "cpu"), outputs=[rig.out])


@wp.struct
class Pair:
    first: float
    second: wp.vec2


@wp.func_native("return 2.0f * x;")
def doubled(x: float) -> float: ...


@wp.func
def cubed(x: float) -> float:
    return x * x * x


@wp.func
def cubed(x: wp.vec2) -> float:  # noqa: F811
    return x[0] * x[1]


@wp.func
def energy(x: float) -> float:
    return x * x


@wp.func
def applied(operation: wp.Function, x: float) -> float:
    return operation(x)


@wp.func
def pair_at(pairs: wp.array(dtype=Pair), index: int) -> Pair:
    return pairs[index]


@wp.func
def ornate(env: int, lane: int, pairs: wp.array(dtype=Pair), out: wp.array2d(dtype=Any)):
    local = wp.zeros(3, dtype=float)
    for index in range(3):
        local[index] = float(wp.static(2 + 3))
    state, pair = wp.rand_init(env), pair_at(pairs, wp.int32(lane))
    known = doubled(1.0) + cubed(2.0) + cubed(wp.vec2(1.0, 3.0)) + wp.grad(energy)(3.0) + applied(energy, 4.0)
    tail = out[env, 1:]
    out[env, lane] = known + local[-1] + pair.first + float(wp.randi(state, 7, 8) + tail.shape[0])


def test_the_rest_of_warps_language_works_with_checks():
    dispatcher, out = Dispatcher("cpu", True, 1), zeros((1, 2), wp.float32, "cpu")
    dispatcher.run(ornate, wp.zeros(2, dtype=Pair, device="cpu"), out, lanes=2)
    assert out.torch.tolist() == [[2 + 8 + 3 + 6 + 16 + 5 + 7 + 1] * 2]
    with pytest.raises(ConfigError, match=r"ornate used the index 1 .*\n.*return pairs\[index\]"):
        dispatcher.run(ornate, wp.zeros(1, dtype=Pair, device="cpu"), out, lanes=2)


def test_checked_code_compiles_for_cuda(tmp_path):
    rig = Rig("cpu", 0, [0, 1])
    (kernel,) = rig.dispatcher.kernels(rig.issue)
    wp.compile_aot_module(kernel.module, arch=90, module_dir=tmp_path, use_ptx=False)
    assert list(tmp_path.glob("*.cubin")) and "isogym_record" in next(tmp_path.glob("*.cu")).read_text()
