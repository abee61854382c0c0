"""Whatever Python a term depends on, a block gives what calling it would."""

import argparse
import collections
import copy
import datetime
import functools
import io
import logging
import operator
import os
import random
import time
import types
import weakref

import numpy as np
import pytest
import torch
import warp as wp
from tensordict import TensorDict

from tests.sim.capture.bench import ENVS, Bench

GAIN = 1.0


class Settings:
    shared = 1.0

    def __init__(self):
        self.weight_a, self.ranges, self.terms = 1.0, [0.0, 1.0], {"a": types.SimpleNamespace(weight=1.0)}
        self.array, self.chained = np.ones(6, np.float32), collections.ChainMap({}, {"std": 1.0})

    @property
    def doubled(self):
        return 2 * self.weight_a

    def term(self, name):
        return self.terms[name]


class Slotted:
    __slots__ = ("gain",)

    def __init__(self):
        self.gain = 1.0


class Term:
    def __call__(self, options={"gain": 1.0}):  # noqa: B006
        return options["gain"]


def imported(s):
    from tests.sim.capture.test_guards import GAIN as gain

    return gain


def or_default(s):
    try:
        return s.cfg.boost
    except AttributeError:
        return 1.0


@functools.cache
def shared_options():
    return {"gain": 1.0}


def total_weight(terms):
    return sum([term.weight for term in terms])


def assign(path):
    return lambda s: exec(f"s.{path}", {"s": s, "torch": torch, "types": types, "TensorDict": TensorDict})


READS = {
    "attribute": (lambda s: s.cfg.weight_a, assign("cfg.weight_a = 3.0")),
    "late branch": (lambda s: 5.0 if s.step > 10_000 else 1.0, assign("step = 10_001")),
    "property": (lambda s: s.cfg.doubled, assign("cfg.weight_a = 3.0")),
    "method's result": (lambda s: s.cfg.term("a").weight, assign("cfg.terms['a'].weight = 3.0")),
    "list item": (lambda s: torch.tensor(s.cfg.ranges, device=s.x.device)[1], assign("cfg.ranges[1] = 3.0")),
    "list length": (lambda s: len(s.cfg.ranges), assign("cfg.ranges.append(0.0)")),
    "dict view": (lambda s: total_weight(s.cfg.terms.values()), assign("cfg.terms['a'].weight = 3.0")),
    "new key": (lambda s: 3.0 if "b" in s.cfg.terms else 1.0, assign("cfg.terms['b'] = None")),
    "built name": (lambda s: getattr(s.cfg, "_".join(["weight", "a"])), assign("cfg.weight_a = 3.0")),
    "new attribute": (lambda s: getattr(s.cfg, "boost", 1.0), assign("cfg.boost = 3.0")),
    "shadowed class attribute": (lambda s: s.cfg.shared, assign("cfg.shared = 3.0")),
    "replaced method": (
        lambda s: s.cfg.term("a").weight,
        assign("cfg.term = lambda _: types.SimpleNamespace(weight=3.0)"),
    ),
    "chain map": (lambda s: s.cfg.chained["std"], assign("cfg.chained['std'] = 3.0")),
    "NumPy array": (lambda s: torch.as_tensor(s.cfg.array, device=s.x.device)[2], assign("cfg.array[2] = 3")),
    "rebound tensor": (lambda s: s.gain, assign("gain = s.gain + 2")),
    "swapped data": (lambda s: s.gain, assign("gain.data = s.gain + 2")),
    "global": (lambda s: GAIN, lambda s: globals().update(GAIN=3.0)),
    "local import": (imported, lambda s: globals().update(GAIN=3.0)),
    "object by built name": (
        lambda s: getattr(s.cfg, "TERMS".lower())["a"].weight,
        assign("cfg.terms['a'].weight = 3"),
    ),
    "dotted path": (lambda s: functools.reduce(getattr, s.path, s), assign("cfg.weight_a = 3.0")),
    "attrgetter": (lambda s: s.fetch(s), assign("cfg.weight_a = 3.0")),
    "vars": (lambda s: vars(s.cfg)["TERMS".lower()]["a"].weight, assign("cfg.terms['a'].weight = 3.0")),
    "__dict__": (lambda s: s.cfg.__dict__["TERMS".lower()]["a"].weight, assign("cfg.terms['a'].weight = 3.0")),
    "copied cfg": (lambda s: total_weight([copy.copy(s.cfg.terms["a"])]), assign("cfg.terms['a'].weight = 3.0")),
    "attribute that was missing": (or_default, assign("cfg.boost = 3.0")),
    "attribute that is None": (lambda s: 1 + hasattr(s.cfg, "boost"), assign("cfg.boost = None")),
    "TensorDict": (lambda s: s.held["gain"], assign("held['gain'] = s.gain + 2")),
    "distribution": (lambda s: s.spread.stddev, assign("spread.scale = s.gain + 2")),
    "slot": (lambda s: s.slotted.gain, assign("slotted.gain = 3.0")),
    "flags": (lambda s: s.flags.gain, assign("flags.gain = 3.0")),
    "set": (lambda s: 1 + ("a" in s.tags), assign("tags.add('a')")),
    "weak proxy": (lambda s: s.proxy.weight_a, assign("cfg.weight_a = 3.0")),
    "cached object": (lambda s: shared_options()["gain"], lambda s: shared_options().update(gain=3.0)),
    "default argument": (lambda s: s.term(), lambda s: Term.__call__.__defaults__[0].update(gain=3.0)),
}


@pytest.mark.parametrize("case", READS)
def test_a_python_value_that_changes_after_the_capture_is_seen_at_once(device, case, monkeypatch):
    monkeypatch.setitem(globals(), "GAIN", 1.0)
    read, change = READS[case]
    monkeypatch.setitem(shared_options(), "gain", 1.0)
    monkeypatch.setitem(Term.__call__.__defaults__[0], "gain", 1.0)
    fields = {"cfg": Settings(), "step": 0, "gain": torch.ones(()), "slotted": Slotted(), "term": Term(), "tags": set()}
    fields |= {"path": ["cfg", "weight_a"], "fetch": operator.attrgetter("cfg.weight_a")}
    bench = Bench(
        device, lambda s: s.out.copy_(s.x[:, 0] * read(s)), fuse=False, flags=argparse.Namespace(gain=1.0), **fields
    )
    bench.change(lambda s: setattr(s, "proxy", weakref.proxy(s.cfg)))
    bench.change(assign("held = TensorDict(gain=s.gain + 0)"))
    bench.change(assign("spread = torch.distributions.Normal(s.gain + 0, s.gain + 0)"))
    assert bench.step(5).obstacle() is None, bench.block.reason
    bench.change(change)
    assert bench.obstacle() is not None
    assert bench.step(5).obstacle() is None, bench.block.reason


def test_a_fused_term_takes_a_new_number_without_compiling(device):
    bench = Bench(device, lambda s: s.out.copy_(torch.exp(-s.x.square().sum(1) / s.std**2)), std=0.5).step(4)
    kernels = bench.sim.dispatcher.kernels(bench.block.issue_captured, None)
    bench.change(assign("std = 1.5"))
    assert bench.step(4).block.state == "fused"
    assert bench.sim.dispatcher.kernels(bench.block.issue_captured, None) == kernels


def count(s):
    s.step += 1
    s.out.fill_(s.step > 8)


def count_in_closure():
    calls = collections.Counter()

    def term(s):
        calls[id(s)] += 1
        s.out.fill_(calls[id(s)] > 8)

    return term


def keep_history(s):
    s.history.append(s.x[:, 0].clone())
    s.out.copy_(s.history[0])


def alias(s):
    s.before = s.out
    s.out = s.x[:, 0] * 2
    s.history.clear()
    s.history.append(s.before)


EAGER = {
    "item": (lambda s: s.out.fill_(s.x.mean().item()), "on the host"),
    "if": (lambda s: s.out.fill_(1.0 if s.x.max() > 100 else 0.0), "on the host"),
    "tolist": (lambda s: s.out.fill_(s.x[0].tolist()[0] > 100), "tolist"),
    "list of tensors": (lambda s: s.out.fill_(torch.tensor([s.x[0, 0]])[0] > 100), "list of tensors"),
    "nonzero": (lambda s: s.out.index_fill_(0, torch.where(s.x[:, 0] > 0)[0], 1.0), "nonzero"),
    "mask": (lambda s: s.out.copy_(s.x[s.x > 0].mean().expand(ENVS)), "mask"),
    "counter": (count, "`state.step`"),
    "counter in a closure": (count_in_closure(), "calls"),
    "iterator": (lambda s: s.out.fill_(next(s.ticks) > 8), "`state.ticks`"),
    "history": (keep_history, "state.history"),
    "alias": (alias, "also held elsewhere"),
    "print": (lambda s: print(end=""), "print"),
    "log": (lambda s: logging.getLogger("user").debug("hello"), "logging"),
    "clock": (lambda s: s.out.fill_(time.time() < 0), "time"),
    "random": (lambda s: s.out.fill_(random.random() > 1), "random"),
    "NumPy's random": (lambda s: s.out.fill_(np.random.rand() > 1), "NumPy"),
    "date": (lambda s: s.out.fill_(datetime.datetime.now().year < 2000), "datetime"),
    "environment": (lambda s: s.out.fill_(os.environ.get("NO_SUCH_SWITCH") == "1"), "os.get"),
    "seed": (lambda s: (torch.manual_seed(0), s.out.uniform_()), "manual_seed"),
    "save": (lambda s: torch.save(s.x, io.BytesIO()), "save"),
    "Warp": (lambda s: wp.from_torch(s.out).fill_(1.0), "Warp"),
}


@pytest.mark.parametrize("case", EAGER)
def test_what_no_replay_can_do_runs_in_python_and_is_named(device, case, caplog):
    function, cause = EAGER[case]
    caplog.set_level(logging.INFO, "isogym")
    history = collections.deque(maxlen=8)
    bench = Bench(device, function, fuse=False, step=0, ticks=iter(range(100)), history=history).step(12)
    assert bench.block.state == "eager" and cause in bench.block.reason
    assert caplog.text.count(f"rewards.mine runs in Python, because {bench.block.reason}") == 1


def test_a_value_that_changes_at_every_step_ends_in_python(device):
    bench = Bench(device, lambda s: s.out.fill_(s.step % 7 == 6), fuse=False, step=0)
    for _ in range(15):
        bench.step().change(assign("step += 1"))
    assert bench.block.reason == "it reads `state.step`, which keeps changing"


def test_a_value_that_settles_is_captured_again(device, monkeypatch):
    monkeypatch.setattr("isogym.sim.capture.block._FIRST_RETRY", 16)
    bench = Bench(device, lambda s: s.out.copy_(s.x[:, 0] * s.step), fuse=False, step=0)
    for _ in range(12):
        bench.step().change(assign("step += 1"))
    assert bench.block.state == "eager"
    assert bench.step(20).obstacle() is None


def test_a_counter_beside_a_look_up_by_name_is_not_guarded(device):
    bench = Bench(device, lambda s: s.out.copy_(s.x[:, 0] * getattr(s, "gain", 2.0)), fuse=False, step=0).step(4)
    bench.change(assign("step += 1"))
    assert bench.obstacle() is None


def test_a_value_that_changes_now_and_then_stays_captured(device):
    bench = Bench(device, lambda s: s.out.copy_(s.x[:, 0] * s.step), fuse=False, step=0)
    for _ in range(6):
        bench.step(70).change(assign("step += 1"))
    assert bench.step(4).obstacle() is None


def shift(s):
    if not hasattr(s, "gains"):
        s.gains = torch.ones(6, device=s.x.device) + s.out.max().item()
    s.before, s.now = s.now, (s.x * s.gains).view(ENVS, 2, 3).sum(1)
    s.first = s.x[:, 0]
    s.out.copy_((s.now - s.before).sum(1) + s.first)


@pytest.mark.parametrize("fuse", [False, True])
def test_caches_and_rebound_tensors_are_captured_until_someone_keeps_one(device, fuse):
    bench = Bench(device, shift, fuse=fuse, before=torch.zeros(ENVS, 3), now=torch.zeros(ENVS, 3))
    assert bench.step(6).obstacle() is None, bench.block.reason
    for keep in (lambda now: now, lambda now: now[:, 0]):
        kept, expected = keep(bench.state.now), keep(bench.twin.now)
        bench.step(3)
        torch.testing.assert_close(kept, expected)
        del kept
        assert bench.step(70).obstacle() is None, bench.block.reason


def test_a_history_of_fixed_length_is_captured(device):
    def remember(s):
        s.history.append(s.x[:, 0].clone())
        s.out.copy_(s.history[0])

    bench = Bench(device, remember, fuse=False, history=collections.deque(maxlen=3))
    assert bench.step(10).obstacle() is None, bench.block.reason


def log_anew(s):
    s.extras["log"] = {"mean": s.x.mean(), "kind": "walk"}
    s.extras["log"]["most"] = s.x[:, 0].sum()


@pytest.mark.parametrize("fuse", [False, True])
def test_a_dict_that_is_made_anew_is_captured_until_someone_keeps_one(device, fuse):
    def require_equal(log, expected):
        assert list(log) == list(expected) and log["kind"] == "walk"
        torch.testing.assert_close([log["mean"], log["most"]], [expected["mean"], expected["most"]])

    bench = Bench(device, log_anew, fuse=fuse, extras={})
    assert bench.step(6).obstacle() is None, bench.block.reason
    require_equal(bench.step().state.extras["log"], bench.twin.extras["log"])
    with bench.sim.dispatcher.torch_eagerly():  # as in `env.reset()`
        bench.step()
    assert bench.obstacle() is None
    kept, expected = bench.state.extras["log"], bench.twin.extras["log"]
    bench.step(3)
    require_equal(kept, expected)
    assert bench.step(4).obstacle() is None, bench.block.reason


def test_a_tensor_that_becomes_a_view_of_warps_memory_stays_one(device):
    bench = Bench(device, lambda s: setattr(s, "out", wp.to_torch(live)), fuse=False)
    live = wp.zeros(ENVS, device=bench.device)
    bench.step(1, compare=False)
    live.fill_(2.0)
    assert bench.state.out.eq(2).all()


def test_code_that_was_checked_in_inference_mode_replays_outside_it(device):
    bench = Bench(device, lambda s: s.out.add_(s.x[:, 0]), fuse=False)
    with torch.inference_mode():
        bench.step(4)
    assert bench.step(2).block.state == "captured"


def test_a_network_and_its_draws_replay_bit_for_bit(device):
    def term(s):
        with torch.no_grad():
            s.out.copy_((s.net(s.x + torch.randn_like(s.x)) - s.x.mean()).sum(1))

    net = torch.nn.Sequential(torch.nn.Linear(6, 128), torch.nn.ELU(), torch.nn.Dropout(), torch.nn.Linear(128, 2))
    bench = Bench(device, term, fuse=False, net=net.to(device)).step(5)
    assert bench.block.state == "captured" and torch.equal(bench.state.out, bench.twin.out)
    bench.change(lambda s: s.net.eval())
    assert torch.equal(bench.step().state.out, bench.twin.out)


def test_an_error_names_the_term(device):
    with pytest.raises(RuntimeError, match="rewards.mine"):
        Bench(device, lambda s: s.x + s.y).step()
