"""Fused kernels against torch itself. A block that disagreed with torch would not stay fused, so both are checked."""

import contextlib
import math
import random

import pytest
import torch
import torch.nn.functional as F

from isogym.math import quat_apply, quat_error_magnitude, quat_from_euler_xyz, yaw_quat
from isogym.sim.capture import constant
from tests.sim.capture.bench import ENVS, Bench


def elementwise(s):
    x, z, n = s.x, s.x.flip(1), (s.x * 5).long()
    holes = torch.where(x > 1, math.nan, torch.where(x < -1, -math.inf, x))
    return [
        *(x + 2 * z, 1 - x, x / z, -x, x.abs(), x.sign(), x**2, x.abs() ** 0.5, x.abs() ** 1.7, 2.0**x, x.square()),
        *(x.exp(), x.abs().log(), x.sin(), x.cos(), x.tanh(), x.sigmoid(), torch.atan2(x, z), x.clamp(-1, 1).acos()),
        *(x % 0.7, x % -0.7, x // 0.7, x.fmod(0.7), n % 3, n // -3, n / 2, x.floor(), x.round(), 1 / x.abs().rsqrt()),
        *(x.clamp(min=z), x.clip(max=0.5), torch.maximum(holes, z), torch.min(x, z), holes.clamp(-0.5, 0.5)),
        *(holes.nan_to_num(0.5, 1.0, -1.0), holes.isnan(), holes.isfinite(), (x > 0) & ~(z < 0), (x > 0) ^ (n == 0)),
        *(torch.logical_or(x > 1, n), n > 0.5, F.elu(x), F.relu(x), F.silu(x), F.leaky_relu(x), torch.lerp(x, z, 0.3)),
        *(torch.addcmul(x, x, z, value=0.5), torch.copysign(x, z), torch.hypot(x, z), x.deg2rad(), x.bool().float()),
        *(x.masked_fill(z > 0, 3.0), torch.full_like(x, 0.25), torch.ones(ENVS, 2, device=x.device), x.new_zeros(ENVS)),
    ]


def reductions(s):
    x, y = s.x, s.y
    return [
        *(x.sum(1), y.mean((1, 2)), y.sum(1, keepdim=True), x.prod(-1), y.amax(1), (x > 1).any(1), (y > -2).all(2)),
        *(*x.max(1), *y.min(dim=1), x.argmax(1), y.argmin(2), x.var(1), y.std(1, correction=0), (x > 0).sum(1)),
        *(torch.norm(y, dim=-1), torch.linalg.norm(x, ord=1, dim=1), x.norm(math.inf, 1), F.normalize(x), x.cumsum(1)),
        torch.count_nonzero(x.relu(), 1),
    ]


def shapes(s):
    x, y, turn = s.x, s.y, F.normalize(s.x[:, :4])
    edited = torch.zeros_like(y)
    edited[:, 1:3, 0] = x[:, :2]
    edited[:, [3, 0], 1:] += y[:, :2, :2]
    edited[y > 1] = 7.0
    edited[:, s.columns[:2], 2] = x[:, 4:]
    chosen = (x[:, 0] > 0).long() + (x[:, 1] > 0)
    return [
        *(
            edited,
            torch.cat([x, y[:, 0]], -1),
            torch.stack([x[:, :3], y[:, 2]], 1),
            y.transpose(1, 2).reshape(ENVS, 12),
        ),
        *(
            x[:, [5, 0, -1]],
            x[:, s.columns],
            y[:, constant([2, 1], x.device)],
            x[:, None].repeat(1, 2, 1),
            x.roll(2, 1),
        ),
        *(s.table[chosen], s.table[chosen, chosen], x[torch.arange(ENVS, device=x.device), chosen], F.pad(x, (1, 2))),
        *(
            x.gather(1, chosen[:, None]),
            x.index_select(1, s.columns),
            s.table[0].repeat(ENVS, 1),
            x[:, :3] @ s.table[:3],
        ),
        *(y.reshape(-1, 3).norm(dim=1).view(ENVS, 4), torch.cross(y[:, 0], y[:, 1], dim=-1), y @ y.transpose(1, 2)),
        *(x[:, :3] * torch.tensor([1.0, 2.0, 3.0], device=x.device), torch.einsum("nij,nj->ni", y, x[:, :3])),
        *(quat_apply(yaw_quat(turn)[:, None], y), quat_error_magnitude(turn, quat_from_euler_xyz(*x[:, :3].unbind(1)))),
    ]


def stored(function):
    def store(s):
        results = torch.cat([each.reshape(ENVS, -1).float() for each in function(s)], 1)
        s.results[:, : results.shape[1]] = results

    return store


def fields():
    return {"results": torch.zeros(ENVS, 400), "table": torch.rand(5, 3), "columns": torch.tensor([3, 1, 4])}


@pytest.mark.parametrize("function", [elementwise, reductions, shapes])
@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode])
def test_operations_fuse_and_agree_with_torch(device, function, mode):
    bench = Bench(device, stored(function), **fields())
    with mode():
        bench.step(4)
    assert (bench.block.state, bench.block.reason) == ("fused", "")
    bench.change(lambda s: s.columns.copy_(torch.tensor([0, 2, 2])))  # in place, which no guard sees
    bench.change(lambda s: s.table.mul_(2))
    bench.step(2)


def test_the_rows_of_a_long_clip_are_looked_up_without_its_columns_being_copied(device):
    def track(s):
        frames = (s.x[:, 0].abs() * 100).long() % 300
        s.out.copy_(s.clip[:, s.columns][frames].flatten(1)[:, 2:7].sum(1) + s.clip[:, [4, 0]][frames, 1][:, 2])

    bench = Bench(device, track, clip=torch.rand(300, 5, 3), **fields()).step(4)
    bench.change(lambda s: s.columns.copy_(torch.tensor([0, -1, 2])))
    assert bench.step().block.state == "fused", bench.block.reason


def random_program(seed):
    """A chain of views, in-place edits and arithmetic on `[N, 4, 3]`, of which some steps mix the envs by no sum."""
    rng = random.Random(seed)
    own = [
        lambda a, b: a * b[:, :1] + 0.5,
        lambda a, b: torch.cat([a[:, 2:], b[:, :2]], 1),
        lambda a, b: a.reshape(-1, 3).flip(1).view(ENVS, 4, 3),
        lambda a, b: a.permute(2, 0, 1).contiguous().permute(1, 2, 0).tanh_(),
        lambda a, b: a.clone().index_add_(1, torch.tensor([0, 0], device=a.device), b[:, 1:3]),
        lambda a, b: a - a.mean(1, keepdim=True),
        lambda a, b: (b[:, 1].copy_(a[:, 3].clone()), b)[1],
        lambda a, b: torch.where(a > b, a, b.amin(2, keepdim=True)),
        lambda a, b: a - b.mean(0),
    ]
    mixing = [lambda a, b: a.roll(1, 0), lambda a, b: a - b[0], lambda a, b: a - a.amax(0), lambda a, b: a.cumsum(0)]
    steps = [(rng.choice(own), rng.random(), rng.random()) for _ in range(8)]
    if seed % 2:
        steps.insert(rng.randrange(2, 8), (rng.choice(mixing), 0.99, 0.99))

    def program(s):
        values = [s.y, s.x.view(ENVS, 2, 3).repeat(1, 2, 1)]
        for step, first, second in steps:
            values.append(step(values[int(first * len(values))], values[int(second * len(values))]))
        s.out.copy_(sum(values).sum((1, 2)))

    return program


@pytest.mark.parametrize("seed", range(8))
def test_random_programs_fuse_unless_they_mix_the_envs(device, seed):
    bench = Bench(device, random_program(seed)).step(5)
    assert bench.block.state == ("captured" if seed % 2 else "fused"), bench.block.reason
    assert "other numbers" not in bench.block.reason


def test_an_index_that_goes_out_of_range_is_an_error_that_names_the_term(device):
    bench = Bench(device, lambda s: s.out.copy_(s.x[:, s.columns].sum(1)), **fields()).step(4)
    bench.state.columns[0] = 6
    with pytest.raises(IndexError, match="rewards.mine"):
        bench.step(compare=False).state.out.cpu()
        bench.step(compare=False)
