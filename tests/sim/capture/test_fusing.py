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


def random_program(seed):
    """A chain of views, in-place edits and arithmetic on `[N, 4, 3]`, of which some steps mix the envs."""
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
    ]
    mixing = [lambda a, b: a.roll(1, 0), lambda a, b: a - b[0], lambda a, b: a - a.mean(0), lambda a, b: a.cumsum(0)]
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


def test_code_that_takes_env_ids_becomes_a_masked_kernel(device):
    def reset(s, env_ids):
        pose = s.y[env_ids].clone()
        pose[:, :, 2] += s.x[env_ids, :1] * torch.ones(len(env_ids), 4, device=pose.device)
        s.y[env_ids] = pose
        s.x[env_ids[:, None], s.columns] = s.table[s.levels[env_ids] % 5]
        s.levels[env_ids] += 1
        s.out[env_ids] = s.x[env_ids][torch.arange(len(env_ids), device=pose.device), s.levels[env_ids] % 6]
        s.log = s.out[env_ids].mean() + pose.sum()

    bench = Bench(
        device, reset, masked=True, levels=torch.zeros(ENVS, dtype=torch.long), log=torch.zeros(()), **fields()
    )
    assert bench.step(4).block.state == "fused", bench.block.reason
    for share in (0.0, 0.03, 1.0, 0.5):
        bench.step(share=share)


def write_all(s, env_ids):
    s.out += 1


def scale_by_count(s, env_ids):
    s.out[env_ids] = 1 / len(env_ids)


def branch_on_all(s, env_ids):
    s.out[env_ids] += 1
    if len(env_ids) == ENVS:
        s.out[env_ids] = 0


def number_them(s, env_ids):
    s.out[env_ids] = torch.arange(len(env_ids), device=s.out.device).float()


def center_them(s, env_ids):
    s.out[env_ids] = s.x[env_ids, 0] - s.x[env_ids, 0].mean()


def count_whole_resets(s, env_ids):
    s.out[env_ids] += 1
    if len(env_ids) == ENVS:
        s.whole_resets += 1


@pytest.mark.parametrize(
    "function", [count_whole_resets, write_all, scale_by_count, branch_on_all, number_them, center_them]
)
def test_code_that_no_mask_can_stand_for_stays_eager(device, function):
    bench = Bench(device, function, masked=True, whole_resets=0).step(4).step(share=1.0).step(share=0.0)
    assert bench.block.state == "eager" and "env_ids" in bench.block.reason


def draw(s, env_ids):
    s.x[env_ids, :2] = torch.empty(len(env_ids), 2, device=s.x.device).uniform_(2.0, 5.0)
    s.x[env_ids, 2:4] = 1 + 3 * torch.randn_like(s.x[env_ids, 2:4])
    s.x[env_ids, 4:] = torch.randint(3, 7, (len(env_ids), 2), device=s.x.device).float()


def test_fused_draws_have_their_distributions_and_follow_the_seed_from_the_first_call(device):
    bench, runs = Bench(device, draw, masked=True), []
    for _ in range(2):
        bench.sim.seed(3)
        runs.append(torch.cat([bench.step(compare=False, share=1.0).state.x.clone() for _ in range(60)]))
    assert bench.block.state == "fused" and torch.equal(*runs)
    uniform, normal, whole = runs[0].view(-1, 3, 2).unbind(1)
    assert 2 <= uniform.min() < 2.01 and 4.99 < uniform.max() < 5
    assert (float(normal.mean()), float(normal.std())) == pytest.approx((1, 3), abs=0.15)
    assert whole.flatten().long().bincount()[3:].tolist() == pytest.approx([whole.numel() / 4] * 4, rel=0.1)
    assert torch.corrcoef(runs[0].T).fill_diagonal_(0).abs().max() < 0.08


def test_an_index_that_goes_out_of_range_is_an_error_that_names_the_term(device):
    bench = Bench(device, lambda s: s.out.copy_(s.x[:, s.columns].sum(1)), **fields()).step(4)
    bench.state.columns[0] = 6
    with pytest.raises(IndexError, match="rewards.mine"):
        bench.step(compare=False).state.out.cpu()
        bench.step(compare=False)
