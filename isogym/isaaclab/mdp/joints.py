"""Isaac Lab's randomisation of drives and joints."""

from collections.abc import Mapping
from typing import Any

import torch

from isogym.envs import mdp as core
from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.managers import SceneEntityCfg
from isogym.isaaclab.mdp.draws import as_index, draw_around, pick, require_bounds
from isogym.isaaclab.mdp.stock import NEEDED, StockClass, StockTable, as_class, chosen_ids, class_since, selection
from isogym.isaaclab.unsupported import refused
from isogym.sim.arrays import as_tensor

Range = tuple[float, float]

_term = StockTable(__name__)


def _gains_of_actuated_joints(env: Any, params: Mapping[str, Any]) -> Any:
    """Draws the stiffness and damping of the selected joints that have an actuator, around the cfg's."""
    for name in ("stiffness_distribution_params", "damping_distribution_params"):
        require_bounds(name, params[name], params["operation"], params["distribution"], least_factor=0.0)
    chosen = params["asset_cfg"]
    view = env.scene[chosen.name]
    actuated = {name for actuator in view.actuators.values() for name in actuator.joint_names}
    joint_ids = [
        joint for joint in chosen_ids(chosen.joint_ids, view.num_joints) if view.joint_names[joint] in actuated
    ]
    return core.randomize_actuator_gains, {"asset_cfg": selection(chosen.name, joint_ids)}


randomize_actuator_gains = as_class(
    _term(
        _gains_of_actuated_joints,
        "randomize_actuator_gains",
        asset_cfg=NEEDED,
        stiffness_distribution_params=None,
        damping_distribution_params=None,
        operation="abs",
        distribution="uniform",
    ),
    since="2.3",
)


@class_since("2.3")
class randomize_joint_parameters(StockClass):
    """Draws the selected joints' friction, armature and limits, around the cfg's.

    From 2.3 on, the viscous friction is drawn too, with the same parameters as the dry one.
    """

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.asset_cfg = cfg.params["asset_cfg"]
        self.asset = env.scene[self.asset_cfg.name]
        words = self.setting("operation"), self.setting("distribution")
        for name in ("friction_distribution_params", "armature_distribution_params"):
            require_bounds(name, self.setting(name), *words, least_factor=0.0)
        for name in ("lower_limit_distribution_params", "upper_limit_distribution_params"):
            require_bounds(name, self.setting(name), *words)
        self._require_ordered_limits(*words)

    def _require_ordered_limits(self, operation: str, distribution: str) -> None:
        """Checked once, on the ranges, since checking each draw would wait for the device."""
        ends = self._default("joint_pos_limits", [0]).unbind(-1)
        extremes = []
        for end, name in zip(ends, ("lower", "upper"), strict=True):
            bounds = self.setting(f"{name}_limit_distribution_params")
            numbers = () if bounds is None else bounds[:1] if distribution == "gaussian" else bounds
            extremes.append(torch.stack([draw_around(end, (x, x), operation, "uniform") for x in numbers] or [end]))
        if (extremes[0].amax(dim=0) > extremes[1].amin(dim=0)).any():
            raise ConfigError("randomize_joint_parameters could draw a lower limit above an upper one.")

    def _default(self, field: str, env_ids: Any) -> torch.Tensor:
        return pick(as_tensor(getattr(self.asset.data, f"default_{field}")), env_ids, self.asset_cfg.joint_ids)

    def __call__(
        self,
        env: Any,
        env_ids: Any,
        asset_cfg: SceneEntityCfg,
        friction_distribution_params: Range | None = None,
        armature_distribution_params: Range | None = None,
        lower_limit_distribution_params: Range | None = None,
        upper_limit_distribution_params: Range | None = None,
        operation: str = "abs",
        distribution: str = "uniform",
    ) -> None:
        ids = {"env_ids": env_ids, "joint_ids": as_index(self.asset_cfg.joint_ids, env.device)}

        def draw(values: torch.Tensor, bounds: Range | None) -> torch.Tensor:
            return values if bounds is None else draw_around(values, bounds, operation, distribution)

        if (bounds := friction_distribution_params) is not None:
            frictions = {
                "joint_friction_coeff": draw(self._default("joint_friction_coeff", env_ids), bounds).clamp(min=0)
            }
            if versions.at_least("2.3", plain=False):
                viscous = self._default("joint_viscous_friction_coeff", env_ids)
                frictions["joint_viscous_friction_coeff"] = draw(viscous, bounds).clamp(min=0)
            self.asset.write_joint_friction_coefficient_to_sim_index(**frictions, **ids)
        if (bounds := armature_distribution_params) is not None:
            armature = draw(self._default("joint_armature", env_ids), bounds).clamp(min=0)
            self.asset.write_joint_armature_to_sim_index(armature=armature, **ids)
        if lower_limit_distribution_params is not None or upper_limit_distribution_params is not None:
            lower, upper = self._default("joint_pos_limits", env_ids).unbind(-1)
            lower, upper = draw(lower, lower_limit_distribution_params), draw(upper, upper_limit_distribution_params)
            limits = torch.stack([torch.minimum(lower, upper), upper], dim=-1)
            self.asset.write_joint_position_limit_to_sim_index(limits=limits, warn_limit_violation=False, **ids)


randomize_fixed_tendon_parameters = refused(
    "randomize_fixed_tendon_parameters",
    "The gains of tendons are the file's. Remove this event, or draw the joints' own with randomize_actuator_gains.",
)
