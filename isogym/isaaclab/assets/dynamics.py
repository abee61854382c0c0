"""What PhysX's views give of a robot's dynamics, from the core's Jacobians and reports."""

import torch

from isogym.assets import BaseArticulation
from isogym.math import matrix_from_quat
from isogym.sim import ProxyArray
from isogym.sim.arrays import as_tensor
from isogym.sim.capture import constant


def mass_matrix(asset: BaseArticulation) -> torch.Tensor:
    """`[N, D, D]`, with the armature."""
    data = asset.data
    linear, angular = data.body_com_jacobian_w.torch.split(3, dim=2)
    in_link = matrix_from_quat(data.body_quat_w.torch).mT @ angular
    inertia, mass = data.body_inertia.torch.unflatten(-1, (3, 3)), data.body_mass.torch[..., None, None]
    armature = torch.nn.functional.pad(data.joint_armature.torch, (linear.shape[-1] - asset.num_joints, 0))
    return (linear.mT @ (mass * linear) + in_link.mT @ inertia @ in_link).sum(1) + torch.diag_embed(armature)


def gravity_compensation(asset: BaseArticulation) -> torch.Tensor:
    """`[N, D]`: the efforts that hold the robot still."""
    data = asset.data
    masses = data.body_mass.torch * constant([float(body.has_gravity) for body in asset.model.bodies], asset.device)
    weights = masses[..., None] * data.gravity.torch[:, None]
    return -(data.body_com_jacobian_w.torch[:, :, :3] * weights[..., None]).sum((1, 2))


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
