"""Code that takes `env_ids` gives what calling it would, for any set of envs, and nothing for none."""

import collections
import gc
import time

import pytest
import torch
import warp as wp

from isogym.sim.capture import TorchBlock
from tests.sim.capture.bench import ENVS, Bench

SHARES = (0.0, 0.03, 1.0, 0.0, 0.5)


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
        device,
        reset,
        masked=True,
        levels=torch.zeros(ENVS, dtype=torch.long),
        log=torch.zeros(()),
        table=torch.rand(5, 3),
        columns=torch.tensor([3, 1, 4]),
    )
    assert bench.step(4).block.state == "fused", bench.block.reason
    for share in (0.0, 0.03, 1.0, 0.5):
        bench.step(share=share)


def touch_all(s, env_ids):
    s.x[env_ids] = s.table[s.rows[env_ids]].repeat(1, 2)
    s.before = s.out
    s.out = s.before + s.x.sum(1)


def use_means(s, env_ids):
    s.rows[env_ids] += 1
    s.out[env_ids] += s.x[env_ids, 0] - s.x[env_ids, 0].mean() + s.rows.float().mean()
    s.total += s.rows[env_ids].sum() * 2**22 + (s.rows[env_ids] + 2**24).sum()


def branch_on_all(s, env_ids):
    s.out[env_ids] += 1
    if len(env_ids) == ENVS:
        s.out[:] = s.x[:, 0] * s.gain


def log_and_mark(s, env_ids):
    s.extras["log"] = {"count": torch.count_nonzero(s.x[env_ids, 0] > 0)}
    is_chosen = torch.zeros_like(s.out, dtype=torch.bool)
    is_chosen[env_ids] = True
    s.total += s.extras["log"]["count"]
    s.out += is_chosen * s.total


def take_a_slice_for_all(s, env_ids):
    rows = slice(None) if len(env_ids) == ENVS else env_ids
    s.out[rows] += s.x[rows, 0]


def state():
    counts = {"rows": torch.zeros(ENVS, dtype=torch.long), "total": torch.tensor(0)}
    return counts | {"table": torch.rand(5, 3), "before": torch.zeros(ENVS), "gain": 2.0, "extras": {}}


@pytest.mark.parametrize("function", [touch_all, use_means, branch_on_all, log_and_mark, take_a_slice_for_all])
def test_code_that_looks_past_its_envs_fuses(device, function):
    bench = Bench(device, function, masked=True, **state())
    assert bench.step(6).block.state == "fused", bench.block.reason
    for share in SHARES:
        assert bench.step(share=share).state.total == bench.twin.total
    bench.change(lambda s: setattr(s, "gain", 3.0))
    assert bench.step(share=1.0).step(3, share=0.0).block.state == "fused"


def test_the_indices_of_other_envs_may_be_out_of_range(device):
    bench = Bench(device, touch_all, masked=True, **state()).step(4)
    bench.change(lambda s: s.rows[0].fill_(99))
    assert bench.step(3, share=torch.arange(ENVS) > 0).block.state == "fused"


def test_code_that_no_env_has_needed_yet_is_checked_without_a_trace(device):
    bench = Bench(device, use_means, masked=True, **state()).step(3, share=0.0)
    assert bench.obstacle() is None
    bench.step(2)


def scale_by_count(s, env_ids):
    s.out[env_ids] = 1 / len(env_ids)


def number_them(s, env_ids):
    s.out[env_ids] = torch.arange(len(env_ids), device=s.out.device).float()


def branch_on_many(s, env_ids):
    s.out[env_ids] += 1 if len(env_ids) < 30 else 2


def branch_on_a_span(s, env_ids):
    s.out[env_ids] += 2 if 27 < len(env_ids) < 30 else 1


def note_whole_resets(s, env_ids):
    s.out[env_ids] += 1
    if len(env_ids) == ENVS:
        s.resets += 1
        s.history.append(s.resets)
        s.notes[s.resets] = "all"
        s.last = s.resets


def read_at_whole_resets(s, env_ids):
    if len(env_ids) == ENVS:
        s.before += s.x.max().item()
        s.resets += 1


def announce_whole_resets(s, env_ids):
    if len(env_ids) == ENVS:
        print("all")


@pytest.mark.parametrize(
    "function",
    [
        scale_by_count,
        number_them,
        branch_on_many,
        branch_on_a_span,
        note_whole_resets,
        read_at_whole_resets,
        announce_whole_resets,
    ],
)
def test_code_that_no_mask_can_stand_for_stays_eager_and_its_rehearsals_leave_no_mark(device, function, capsys):
    bench = Bench(device, function, masked=True, resets=0, history=collections.deque([7, 8], 2), notes={}, **state())
    bench.step(2, share=0.0).step(4)
    assert bench.block.state == "eager" and "env_ids" in bench.block.reason and "all" not in capsys.readouterr().out
    assert (bench.state.history, bench.state.notes) == (bench.twin.history, {}) and not hasattr(bench.state, "last")
    bench.step(share=1.0)


@wp.func
def count(env: int, counts: wp.array[float]) -> None:
    counts[env] += 1.0


def test_warp_code_and_other_blocks_within_it_run_only_when_it_does(device):
    bench = Bench(device, lambda s, env_ids: sim.dispatcher.replay(issue, sim.select_envs(env_ids)), masked=True)
    sim, out = bench.sim, bench.state.out
    own, everyones, odd = sim.zeros(), sim.zeros(), sim.zeros()
    is_odd = sim.zeros(dtype=wp.bool)
    is_odd.torch[1::2] = True

    def inner(env_ids):
        out[env_ids] += own.torch[env_ids]
        sim.dispatcher.run(count, odd, where=is_odd)

    def issue(envs):
        sim.dispatcher.run(count, own, where=envs)
        block.issue(where=envs)
        sim.dispatcher.run(count, everyones)

    block, times, calls = TorchBlock(sim.dispatcher, "inner", inner), torch.zeros_like(out), 0
    for share in (0.4, 0.4, 0.4, *SHARES):
        bench.step(compare=False, share=share)
        times, calls = times + bench.mask.torch, calls + int(bench.mask.torch.any())
    assert bench.block.state == "fused", bench.block.reason
    assert torch.equal(own.torch, times) and torch.equal(out, times * (times + 1) / 2)
    assert everyones.torch.eq(calls).all() and torch.equal(odd.torch, calls * is_odd.torch.float())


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


def test_draws_are_checked_with_a_single_env(device):
    bench = Bench(device, draw, masked=True).step(3, compare=False, share=torch.arange(ENVS) == 5)
    assert bench.block.state == "fused", bench.block.reason


def test_what_the_collector_finalises_meanwhile_is_not_taken_for_the_code(device):
    class Litter:
        def __init__(self):
            self.itself = self

        def __del__(self):
            if littering:
                time.time()
                Litter()

    bench, thresholds, littering = Bench(device, branch_on_all, masked=True, **state()), gc.get_threshold(), True
    Litter()
    gc.set_threshold(20, 1000, 1000)
    try:
        assert bench.step(6).block.state == "fused", bench.block.reason
    finally:
        littering = False
        gc.set_threshold(*thresholds)
