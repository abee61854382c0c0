"""Actuators that are learnt networks (Hwangbo and others, Learning agile and dynamic motor skills, 2019).

One network serves every joint, each as a row of its batch.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from isogym.assets.actuator_models import ArticulationActions, DCMotor, rows_of
from isogym.errors import ConfigError
from isogym.sim.selection import Ids


def _load(path: str | Path, device: str) -> Any:
    if not (file := Path(path).expanduser()).is_file():
        raise ConfigError(f"No such network_file: {file}")
    try:
        return torch.jit.load(file, map_location=device).eval()
    except RuntimeError as error:
        raise ConfigError(f"The network_file {file} is not TorchScript: {str(error).splitlines()[0]}") from None


class ActuatorNetMLP(DCMotor):
    """A feed-forward network for an actuator, with a row of its batch for each joint of each env.

    It maps `[rows, 2 * len(input_idx)]` scaled position errors and velocities to `[rows, 1]` efforts.
    """

    def __init__(self, cfg: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(cfg, *arguments, **options)
        self.network, self._ages = _load(cfg.network_file, self._device), list(cfg.input_idx)
        if not self._ages or min(self._ages) < 0 or cfg.input_order not in ("pos_vel", "vel_pos"):
            raise ConfigError("input_idx must list steps of zero or more, and input_order be 'pos_vel' or 'vel_pos'.")
        self._history = torch.zeros(self._num_envs, self.num_joints, 2, max(self._ages) + 1, device=self._device)

    def reset(self, env_ids: Ids = None) -> None:
        self._history[rows_of(env_ids)] = 0.0

    def compute(self, control_action: ArticulationActions, joint_pos: Tensor, joint_vel: Tensor) -> ArticulationActions:
        cfg = self.cfg
        newest = [(control_action.joint_positions - joint_pos) * cfg.pos_scale, joint_vel * cfg.vel_scale]
        ordered = torch.stack(newest if cfg.input_order == "pos_vel" else newest[::-1], dim=-1)
        self._history.copy_(torch.cat([ordered[..., None], self._history[..., :-1]], dim=-1))
        inputs = torch.stack([self._history[..., age] for age in self._ages], dim=-1)
        with torch.no_grad():
            efforts = self.network(inputs.reshape(-1, 2 * len(self._ages)))
        self._joint_vel.copy_(joint_vel)
        return self._exert(efforts.reshape(joint_pos.shape) * cfg.torque_scale, control_action)


class ActuatorNetLSTM(DCMotor):
    """A recurrent network for an actuator, with a row of its batch for each joint of each env.

    It has a module called `lstm`. It maps `[rows, 1, 2]` position errors and velocities, and the pair of hidden and
    cell states, to efforts and the next pair.
    """

    def __init__(self, cfg: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(cfg, *arguments, **options)
        self.network = _load(cfg.network_file, self._device)
        recurrent = [each for name, each in self.network.state_dict().items() if name.startswith("lstm.weight_hh_l")]
        if not recurrent:
            raise ConfigError(f"The network_file {cfg.network_file} has no module called lstm.")
        shape = (self._num_envs, self.num_joints, len(recurrent), recurrent[0].shape[1])
        self._hidden, self._cell = (torch.zeros(shape, device=self._device) for _ in range(2))

    def reset(self, env_ids: Ids = None) -> None:
        self._hidden[rows_of(env_ids)] = 0.0
        self._cell[rows_of(env_ids)] = 0.0

    def compute(self, control_action: ArticulationActions, joint_pos: Tensor, joint_vel: Tensor) -> ArticulationActions:
        inputs = torch.stack([control_action.joint_positions - joint_pos, joint_vel], dim=-1).reshape(-1, 1, 2)
        by_layer = [each.flatten(0, 1).transpose(0, 1) for each in (self._hidden, self._cell)]
        with torch.no_grad():
            efforts, states = self.network(inputs, tuple(each.contiguous() for each in by_layer))
        for kept, state in zip(by_layer, states, strict=True):
            kept.copy_(state)
        self._joint_vel.copy_(joint_vel)
        return self._exert(efforts.reshape(joint_pos.shape), control_action)
