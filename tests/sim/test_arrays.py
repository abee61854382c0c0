import numpy as np
import pytest
import torch
import warp as wp

from isogym.sim import ProxyArray
from isogym.sim.dispatch.cache import start_warp

USES = """x == 0; x != 4; x < t; 2 >= x; x[:, 0]; x[mask]; x[ids, 1]; t[mask]; t[ids]; t[ids, 0]; 2 * x - x; t / (x + 1)
-x; abs(x); x ** 2; 2 ** x; x % 5; x // 2; x @ t.T; t @ x.T; ~mask; mask & mask; np.float32(2) * x; torch.sum(x, dim=1)
torch.cat([x, t], dim=-1); torch.stack(tensors=(x, x)); torch.where(mask[:, None], x, 0); torch.clamp(t, max=x)
x.norm(dim=1); x.clone(); mask.float(); torch.zeros_like(x); torch.as_tensor(x); torch.stack(list(x))
torch.nn.functional.normalize(x); torch.ones(x.size()); t.clone().copy_(x)"""


def tensors():
    start_warp()
    mask, ids = torch.tensor([True, False, True, False]), torch.tensor([2, 0])
    return {"x": torch.arange(12.0).reshape(4, 3), "mask": mask, "ids": ids}


def proxies():
    return {name: ProxyArray.from_torch(each, wp.vec3 if name == "x" else None) for name, each in tensors().items()}


def names(arrays):
    return {"torch": torch, "np": np, "t": torch.linspace(0, 5, 12).reshape(4, 3), **arrays}


@pytest.mark.parametrize("use", [each.strip() for each in USES.replace("\n", ";").split(";")])
def test_a_proxy_gives_what_its_tensor_gives(use):
    result = eval(use, names(proxies()))
    assert type(result) is torch.Tensor and torch.equal(result, eval(use, names(tensors())))


@pytest.mark.parametrize(
    "write", ["x[mask] = 7", "x[ids] = x[:2] * 2", "x += t", "x.zero_()", "t[mask] = 9", "t[:] = x"]
)
def test_a_write_through_a_proxy_reaches_the_warp_array(write):
    ours, plain = names(proxies()), names(tensors())
    exec(write, ours), exec(write, plain)
    assert np.array_equal(ours["x"].warp.numpy(), plain["x"].numpy()) and torch.equal(ours["t"], plain["t"])


def test_a_proxy_describes_its_warp_array_before_it_has_one():
    proxy = proxies()["x"]
    described = (proxy.shape, proxy.dtype, proxy.device, len(proxy))
    assert "warp" not in vars(proxy)
    assert described == (proxy.warp.shape, proxy.warp.dtype, proxy.warp.device, 4) == ((4,), wp.vec3, "cpu", 4)


def test_equal_proxies_are_separate_keys():
    first, second = proxies()["x"], proxies()["x"]
    assert first and {first: 1, second: 2}[first] == 1
    with pytest.raises(AttributeError, match="'nrom'"):
        first.nrom()
