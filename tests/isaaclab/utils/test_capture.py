"""What a project's terms call in every step can be fused."""

import torch

from tests.sim.capture.bench import ENVS, Bench


def test_math_is_fused(lab2, device):
    from isaaclab.utils import math as m

    def term(state):
        v, q = state.x[:, :3], m.normalize(state.x[:, 2:])
        turn = m.quat_from_euler_xyz(*m.euler_xyz_from_quat(m.quat_box_plus(q, v)))
        turn = m.quat_from_matrix(m.matrix_from_quat(m.quat_mul(m.yaw_quat(q), turn)))
        position, turn = m.subtract_frame_transforms(v, q, *m.apply_delta_pose(v, turn, state.x))
        feet = m.quat_apply_inverse(m.quat_from_angle_axis(v[:, 0], position).repeat(1, 4), state.y)
        state.out.copy_(m.quat_error_magnitude(q, turn) + m.wrap_to_pi(feet).cos().sum((1, 2)))

    block = Bench(device, term).step(6).block
    assert block.state == "fused", block.reason


def test_a_delay_buffer_is_fused(lab2, device):
    from isaaclab.utils import DelayBuffer

    def delay(state):
        state.out.copy_(state.buffer.compute(state.x)[:, 0])

    def reset(state, env_ids):
        state.buffer.set_time_lag(state.lags[env_ids], env_ids)
        state.buffer.reset(env_ids)

    for function in (delay, reset):
        buffer, lags = DelayBuffer(2, ENVS, device), torch.arange(ENVS) % 3
        buffer.set_time_lag(lags.flip(0))
        bench = Bench(device, function, masked=function is reset, buffer=buffer, lags=lags).step(8)
        assert bench.block.state == "fused", bench.block.reason
        assert torch.equal(bench.state.buffer.time_lags, bench.twin.buffer.time_lags)


def test_damped_least_squares_is_captured(lab3, device):
    from isaaclab.controllers import DifferentialIKController, DifferentialIKControllerCfg

    def solve(state):
        position, jacobian = state.x[:, :3], torch.cat([state.y.mT, state.y.mT.cos()], dim=1)
        state.ik.set_command(state.x, position, state.upright)
        state.out.copy_(state.ik.compute(position, state.upright, jacobian, state.x[:, :4]).sum(1))

    cfg = DifferentialIKControllerCfg(command_type="pose", use_relative_mode=True, ik_method="dls")
    ik, upright = DifferentialIKController(cfg, ENVS, device), torch.tensor([0.0, 0, 0, 1]).repeat(ENVS, 1)
    block = Bench(device, solve, fuse=False, ik=ik, upright=upright).step(6).block
    assert block.is_captured, block.reason
