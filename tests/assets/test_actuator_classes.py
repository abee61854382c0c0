import gymnasium as gym
import numpy as np
import pytest
import torch

import isogym
from isogym.assets import (
    ActuatorNetLSTMCfg,
    ActuatorNetMLPCfg,
    DCMotor,
    DCMotorCfg,
    DelayedPDActuator,
    DelayedPDActuatorCfg,
    IdealPDActuator,
    IdealPDActuatorCfg,
    RemotizedPDActuatorCfg,
)
from isogym.backends.fused import FusedCfg
from isogym.errors import ConfigError
from isogym.tasks.robots import CARTPOLE_CFG
from isogym.testing.rig import Contract

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated")
MOTOR = {
    "saturation_effort": 1e4,
    "actuator_effort_limit": 1e4,
    "actuator_velocity_limit": 1e4,
    "joint_effort_limit": 1e4,
}
BOTH = ["cart_to_pole", "slider_to_cart"]


class Fused(Contract):
    physics = FusedCfg()


def rig_with(actuator):
    return Fused().rig(CARTPOLE_CFG.replace(actuators={"both": actuator}))


def wander(rig, steps):
    """Takes steps toward random targets, and yields each one's errors and velocities, and the efforts that they got."""
    for target in np.random.default_rng(0).uniform(-1, 1, (steps, 8, 2)):
        rig.robot.set_joint_position_target_index(target=target)
        inputs = rig.data.joint_pos_target.torch - rig.data.joint_pos.torch, rig.data.joint_vel.torch.clone()
        rig.step()
        yield *inputs, rig.data.applied_effort.numpy()


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.head = torch.nn.LSTM(2, 5, 2, batch_first=True), torch.nn.Linear(5, 1)

    def forward(self, inputs: torch.Tensor, state: tuple[torch.Tensor, torch.Tensor]):
        outputs, after = self.lstm(inputs, state)
        return self.head(outputs).squeeze() * 20, after


def test_an_lstm_runs_each_joints_sequence_since_its_reset(tmp_path):
    torch.manual_seed(0)
    torch.jit.script(network := Recurrent()).save(tmp_path / "lstm.pt")
    with rig_with(ActuatorNetLSTMCfg(BOTH, network_file=tmp_path / "lstm.pt", preserve_order=True, **MOTOR)) as rig:
        list(wander(rig, 5))
        rig.scene.reset(env_ids=[0, 1, 2])
        errors, speeds, efforts = zip(*[(*inputs, effort.copy()) for *inputs, effort in wander(rig, 8)], strict=True)
    sequences = torch.stack([torch.stack(errors, -1), torch.stack(speeds, -1)], -1).flatten(0, 1)
    expected = network(sequences, (torch.zeros(2, 16, 5),) * 2)[0].detach().reshape(8, 2, 8).numpy()
    miss = np.abs(np.stack(efforts, -1) - expected).max((1, 2))
    assert miss[:3].max() < 1e-4 and miss[3:].min() > 1e-2


def test_an_mlp_reads_its_scaled_history_in_order(tmp_path):
    network = torch.nn.Linear(4, 1, bias=False).requires_grad_(False)
    network.weight[:] = torch.tensor([1.0, 2.0, 3.0, 4.0])
    torch.jit.script(network).save(tmp_path / "mlp.pt")
    scales = {"pos_scale": -1.0, "vel_scale": 0.1, "torque_scale": 0.5, "input_order": "vel_pos", "input_idx": [0, 2]}
    with rig_with(ActuatorNetMLPCfg(BOTH, network_file=tmp_path / "mlp.pt", **scales, **MOTOR)) as rig:
        past = [(0.0, 0.0)] * 2
        for error, speed, effort in wander(rig, 8):
            past.append((error.numpy(), speed.numpy()))
            (old_error, old_speed), _, (error, speed) = past[-3:]
            assert effort == pytest.approx(0.5 * (0.1 * (speed + 2 * old_speed) - 3 * error - 4 * old_error), abs=1e-4)


def test_a_remotized_limit_follows_its_table():
    table = np.array([[-0.5, 1, 2.0], [0.0, 1, 6.0], [0.3, 1, 3.0]])
    with rig_with(
        RemotizedPDActuatorCfg(BOTH, 0.0, 0.0, joint_effort_limit=99, joint_parameter_lookup=table.tolist())
    ) as rig:
        positions = np.linspace(-0.8, 0.6, 16).reshape(8, 2)
        rig.robot.write_joint_position_to_sim_index(position=positions)
        rig.robot.set_joint_effort_target_index(target=[50.0, -50.0])
        rig.step()
        assert rig.data.applied_effort.numpy() == pytest.approx(np.interp(positions, *table.T[::2]) * [1, -1], rel=1e-5)
        assert (rig.data.computed_effort.numpy() == [50, -50]).all()


@pytest.mark.parametrize("class_type", [None, DCMotor])
@pytest.mark.parametrize(("brakes", "efforts"), [(True, [4, 2.5, -2.5, -4]), (False, [4, 2.5, 0, 0])])
def test_a_dc_motor_brakes_above_its_limit_if_asked(class_type, brakes, efforts):
    limits = {"saturation_effort": 5.0, "actuator_effort_limit": 4.0, "actuator_velocity_limit": 2.0}
    motor = DCMotorCfg(BOTH, 0.0, 0.0, **limits, separate_limits=True, brakes_above_limit=brakes, class_type=class_type)
    with rig_with(motor) as rig:
        rig.robot.write_joint_velocity_to_sim_index(velocity=np.array([[0.0], [1.0], [3.0], [5.0]] * 2))
        rig.robot.set_joint_effort_target_index(target=50.0)
        rig.step()
        assert rig.data.applied_effort.numpy()[:4, 0] == pytest.approx(efforts, abs=1e-4)
        assert (rig.data.soft_joint_vel_limits.numpy() == 2).all() and (rig.data.joint_vel_limits.numpy() > 2).all()


def test_gains_can_be_written_on_either_side_after_capture():
    with rig_with(IdealPDActuatorCfg(BOTH, 1.0, 0.0, class_type=IdealPDActuator, preserve_order=True)) as rig:
        list(wander(rig, 5))
        assert [each.is_captured for each in rig.sim.dispatcher.blocks(rig.sim.issue_step)] == [True]
        rig.robot.write_joint_stiffness_to_sim_index(stiffness=3.0, env_ids=[0], joint_ids=[0])
        rig.robot.actuator_models["both"].stiffness[1, 0] = 5.0  # its first joint is the robot's second
        ((error, _, effort),) = wander(rig, 1)
        assert (effort / error.numpy())[:3] == pytest.approx(np.array([[3, 1], [1, 5], [1, 1]]))
        assert rig.data.joint_stiffness.numpy()[:2].tolist() == [[3, 1], [1, 5]]


def test_a_snapshot_holds_a_classes_state_and_wrenches_at_points():
    def make():
        cfg = isogym.load_task_cfg("Cartpole-Direct-v0")
        late = DelayedPDActuatorCfg(["slider.*"], 0.0, 1.0, min_delay=3, max_delay=6, class_type=DelayedPDActuator)
        cfg.scene.robot.actuators["cart"] = late
        return gym.make("Cartpole-Direct-v0", cfg=cfg, num_envs=4, device="cpu").unwrapped

    actions = torch.linspace(-0.3, 0.3, 32).reshape(8, 4, 1)
    with make() as first, make() as second:
        first.reset(seed=0), second.reset(seed=1)
        first.scene["robot"].permanent_wrench_composer.set_forces_and_torques(forces=0.1, positions=0.0, is_global=True)
        for action in actions[:5]:
            first.step(action)
        second.set_state(first.get_state())
        for action in actions[5:]:
            assert torch.equal(first.step(action)[1], second.step(action)[1])


class Forgetful(IdealPDActuator):
    def compute(self, control_action, joint_pos, joint_vel):
        super().compute(control_action, joint_pos, joint_vel)


@pytest.mark.parametrize(
    ("actuator", "message"),
    [
        (IdealPDActuatorCfg(BOTH, class_type=Forgetful), "'both' must return its control_action"),
        (IdealPDActuatorCfg(BOTH, class_type=lambda *_, **__: object()), "'both' has no compute"),
        (IdealPDActuatorCfg(BOTH, class_type=3), "class_type must be a class"),
        (ActuatorNetMLPCfg(BOTH, network_file="absent.pt", **MOTOR), "No such network_file"),
        (ActuatorNetLSTMCfg(BOTH, network_file=__file__, **MOTOR), "is not TorchScript"),
        (RemotizedPDActuatorCfg(BOTH, joint_parameter_lookup=[[1, 1, 1], [0, 1, 1]]), "rising order"),
    ],
)
def test_a_bad_class_is_refused_as_it_is_built(actuator, message):
    with pytest.raises(ConfigError, match=message), rig_with(actuator):
        pass
