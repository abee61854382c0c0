"""The joint wrenches that PhysX's views give at any time, from the core's reports."""

import torch

from isogym.assets import BaseArticulation
from isogym.sim import ProxyArray
from isogym.sim.arrays import as_tensor


def joint_wrenches(asset: BaseArticulation) -> ProxyArray:
    """Of every body. An engine reports them only if asked, so one that is already built is built again."""
    sim, is_reported = asset.sim, len(asset.wrench_bodies) == asset.num_bodies
    asset.wrench_bodies.update(range(asset.num_bodies))
    wrenches = asset.data.allocate("joint_wrench")
    if not is_reported and not sim.is_stopped():
        with torch.inference_mode(False):
            saved = {name: as_tensor(each) for name, each in sim.saved_arrays().items() if "solver/" not in name}
            before = [(values, values.clone()) for values in saved.values()]
            sim.reset()
            for values, old in before:
                values.copy_(old)
            sim.forward()
    return wrenches
