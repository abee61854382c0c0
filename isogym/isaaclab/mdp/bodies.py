"""Isaac Lab's randomisation of rigid bodies and of gravity."""

from typing import Any

import torch

from isogym.assets import BaseArticulation, RigidObjectCfg
from isogym.errors import ConfigError, LifecycleError, UnsupportedError
from isogym.isaaclab import notices, versions
from isogym.isaaclab.managers import SceneEntityCfg
from isogym.isaaclab.mdp.draws import SMALLEST_FACTOR, as_index, combine, draw_around, pick, require_bounds, sample
from isogym.isaaclab.mdp.stock import StockClass, chosen_ids, class_since, core_of
from isogym.math import sample_uniform, sample_uniform_from_ranges
from isogym.sim.arrays import as_tensor
from isogym.sim.capture import constant

Range = tuple[float, float]

_LEAST_MASS = 1e-6
_LEAST_MASS_SHARE = 1e-3
"""Of a body's own mass. A lighter link makes a step unstable."""


def _draws_as_newton(env: Any) -> bool:
    """Whether the cfg is written for Newton, whose events draw otherwise than PhysX's. Any engine may then run it."""
    physics = getattr(env.cfg.sim, "physics", None)
    return any(kind.__name__ == "NewtonCfg" for kind in type(physics).__mro__)


class _AssetEvent(StockClass):
    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.asset_cfg = cfg.params["asset_cfg"]
        self.asset = env.scene[self.asset_cfg.name]


class _AroundBaseline(_AssetEvent):
    """In 3.0 it draws around what its first call finds, so such events build on each other.

    In 2.x it draws around the asset's `default_mass` and `default_inertia`, so the last event alone counts.
    """

    _baselines: dict[str, str] = {}
    """Its own attributes, with the fields of the asset's data that they copy."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._has_baselines = False
        for name, field in self._baselines.items():
            setattr(self, name, self._present(field).clone())

    def _present(self, field: str) -> torch.Tensor:
        return as_tensor(getattr(self.asset.data, field))

    def _ids(self, env_ids: Any) -> dict[str, Any]:
        return {"env_ids": env_ids, "body_ids": as_index(self.asset_cfg.body_ids, self.device)}

    def _selected(self, name: str, env_ids: Any) -> torch.Tensor:
        if not self._has_baselines:
            for own, field in self._baselines.items():
                baseline = getattr(self, own)  # a copy, also because 2.x keeps its defaults on the host
                baseline.copy_(self._present(own if versions.is_2x() else field).view_as(baseline))
            self._has_baselines = True
        return pick(getattr(self, name), env_ids, self.asset_cfg.body_ids)


class randomize_rigid_body_material(_AssetEvent):
    """Draws the friction and restitution of each collider of the selected bodies.

    A collider here has one coefficient of friction. For a Newton cfg it comes from the static range, as on Newton.
    Otherwise each collider takes one of `num_buckets` materials, drawn at the start, and its dynamic friction.
    """

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        robot = self.asset.core
        if not isinstance(robot, BaseArticulation):
            raise ConfigError(f"asset_cfg must name a robot or a rigid object, and {self.asset_cfg.name!r} is none.")
        chosen = set(chosen_ids(self.asset_cfg.body_ids, robot.num_bodies))
        self._shape_ids = [index for index, shape in enumerate(robot.model.shapes) if shape.body in chosen]
        defaults = {"static_friction_range": (1, 1), "dynamic_friction_range": (1, 1), "restitution_range": (0, 0)}
        ranges = [cfg.params.get(name, default) for name, default in defaults.items()]
        for name, bounds in zip(defaults, ranges, strict=True):
            require_bounds(name, bounds, "abs", "uniform")
        self._lower, self._upper = torch.tensor(ranges, dtype=torch.float32, device=env.device).T
        self._uses_buckets, count = not _draws_as_newton(env), int(cfg.params.get("num_buckets", 1))
        if self._uses_buckets and count < 1:
            raise ConfigError(f"num_buckets must be 1 or more, got {count}.")
        self.material_buckets = sample_uniform(self._lower, self._upper, (max(count, 1), 3), env.device)
        """`[num_buckets, 3]`: static friction, dynamic friction and restitution."""
        if cfg.params.get("make_consistent"):
            self.material_buckets[:, 1] = self.material_buckets[:, :2].amin(dim=1)
        if self._uses_buckets and tuple(ranges[0]) != tuple(ranges[1]):
            notices.accept("randomize_rigid_body_material's static_friction_range", "the dynamic friction serves both")

    def __call__(
        self,
        env: Any,
        env_ids: Any,
        static_friction_range: Range,
        dynamic_friction_range: Range,
        restitution_range: Range,
        num_buckets: int,
        asset_cfg: SceneEntityCfg,
        make_consistent: bool = False,
    ) -> None:
        robot, shape_ids = self.asset.core, constant(self._shape_ids, env.device)
        size = pick(robot.data.shape_friction.torch, env_ids, shape_ids).shape
        if self._uses_buckets:
            buckets = self.material_buckets.to(env.device)  # a curriculum may have put new ones on the host
            materials = buckets[torch.randint(len(buckets), size, device=env.device)]
        else:
            materials = sample_uniform(self._lower, self._upper, (*size, 3), env.device)
        friction = materials[..., 1 if self._uses_buckets else 0].clamp(min=0)
        robot.set_frictions_index(frictions=friction, env_ids=env_ids, shape_ids=shape_ids)
        robot.set_restitutions_index(restitutions=materials[..., 2].clamp(0, 1), env_ids=env_ids, shape_ids=shape_ids)


@class_since("2.3")
class randomize_rigid_body_mass(_AroundBaseline):
    """Draws each selected body's mass, kg, and scales its inertia alike. A body keeps a thousandth of its mass."""

    _baselines = {"default_mass": "body_mass", "default_inertia": "body_inertia"}

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        name, words = "mass_distribution_params", (self.setting("operation"), self.setting("distribution"))
        require_bounds(name, self.setting(name), *words, least_factor=SMALLEST_FACTOR)
        if (self.setting("min_mass") or _LEAST_MASS) < _LEAST_MASS:
            raise ConfigError(f"min_mass must be {_LEAST_MASS} kg or more, got {self.setting('min_mass')}.")

    def __call__(
        self,
        env: Any,
        env_ids: Any,
        asset_cfg: SceneEntityCfg,
        mass_distribution_params: Range,
        operation: str,
        distribution: str = "uniform",
        recompute_inertia: bool = True,
        min_mass: float = _LEAST_MASS,
    ) -> None:
        own = self._selected("default_mass", env_ids)
        masses = draw_around(own, mass_distribution_params, operation, distribution).clamp(min=min_mass or _LEAST_MASS)
        masses = torch.maximum(masses, _LEAST_MASS_SHARE * own)
        self.asset.set_masses_index(masses=masses, **self._ids(env_ids))
        if recompute_inertia:
            inertias = self._selected("default_inertia", env_ids) * torch.where(own > 0, masses / own, 1.0)[..., None]
            self.asset.set_inertias_index(inertias=inertias, **self._ids(env_ids))


@class_since("3.0")
class randomize_rigid_body_com(_AroundBaseline):
    """Moves the centres of mass of all selected bodies by one drawn offset, m. In 2.x the offsets add up."""

    _baselines = {} if versions.is_2x() else {"default_com": "body_com_pos_b"}

    def __call__(self, env: Any, env_ids: Any, com_range: dict[str, Range], asset_cfg: SceneEntityCfg) -> None:
        if versions.is_2x():
            centres = pick(self._present("body_com_pos_b"), env_ids, self.asset_cfg.body_ids)
        else:
            centres = self._selected("default_com", env_ids)
        offsets = sample_uniform_from_ranges(com_range, ("x", "y", "z"), (len(centres), 1), env.device)
        self.asset.set_coms_index(coms=centres + offsets, **self._ids(env_ids))


if not versions.is_2x():

    class randomize_rigid_body_inertia(_AroundBaseline):
        """One draw for each selected body, applied to the diagonal of its inertia, kg m², or to all nine entries."""

        _baselines = {"default_inertia": "body_inertia"}

        def __init__(self, cfg: Any, env: Any) -> None:
            super().__init__(cfg, env)
            name, words = "inertia_distribution_params", (self.setting("operation"), self.setting("distribution"))
            require_bounds(name, self.setting(name), *words, least_factor=SMALLEST_FACTOR)

        def __call__(
            self,
            env: Any,
            env_ids: Any,
            asset_cfg: SceneEntityCfg,
            inertia_distribution_params: Range,
            operation: str = "add",
            distribution: str = "uniform",
            diagonal_only: bool = True,
        ) -> None:
            own = self._selected("default_inertia", env_ids)
            draws = sample(inertia_distribution_params, distribution, (*own.shape[:2], 1), env.device)
            is_drawn = constant([entry % 4 == 0 or not diagonal_only for entry in range(9)], env.device)
            inertias = torch.where(is_drawn, combine(own, draws, operation), own)
            self.asset.set_inertias_index(inertias=inertias, **self._ids(env_ids))


@class_since("3.0")
class randomize_physics_scene_gravity(StockClass):
    """Draws gravity, m/s², between two vectors.

    For a Newton cfg, each of these envs draws around its present gravity. Otherwise one draw, around the cfg's,
    serves every env.
    """

    def __call__(
        self, env: Any, env_ids: Any, gravity_distribution_params: Any, operation: str, distribution: str = "uniform"
    ) -> None:
        sim, bounds = core_of(env).sim, constant(gravity_distribution_params, env.device, torch.float32)
        if _draws_as_newton(env):
            present = as_tensor(sim.gravity)[as_index(env_ids, env.device)]
            sim.set_gravity(draw_around(present, bounds, operation, distribution), env_ids)
        else:
            nominal = constant(env.cfg.sim.gravity, env.device, torch.float32)
            sim.set_gravity(draw_around(nominal, bounds, operation, distribution))


@class_since("3.0")
class randomize_rigid_body_collider_offsets(_AssetEvent):
    """Contacts here begin at the surface itself. So a contact offset has no meaning, and a rest offset is refused."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        if any(self.setting("rest_offset_distribution_params") or ()):
            raise UnsupportedError(
                "isogym does not support rest_offset_distribution_params: colliders rest on their own surfaces. "
                "Vary an object's size with randomize_rigid_body_scale instead."
            )
        notices.accept("randomize_rigid_body_collider_offsets", "contacts are found at the surface")

    def __call__(
        self,
        env: Any,
        env_ids: Any,
        asset_cfg: SceneEntityCfg,
        rest_offset_distribution_params: Range | None = None,
        contact_offset_distribution_params: Range | None = None,
        distribution: str = "uniform",
    ) -> None:
        """There is nothing to write."""


def randomize_rigid_body_scale(
    env: Any,
    env_ids: Any,
    scale_range: Range | dict[str, Range],
    asset_cfg: SceneEntityCfg,
    relative_child_path: str | None = None,
) -> None:
    """Draws a rigid object's size in each env, as one factor for all axes. Its mode must be "prestartup"."""
    asset, sim = env.scene[asset_cfg.name].core, core_of(env).sim
    if not isinstance(cfg := getattr(asset, "cfg", None), RigidObjectCfg):
        raise ConfigError(f"randomize_rigid_body_scale sizes a rigid object, and {asset_cfg.name!r} is none.")
    if isinstance(scale_range, dict) or relative_child_path:
        raise UnsupportedError(
            "isogym scales a whole object by one factor. Give randomize_rigid_body_scale a scale_range of "
            "(lower, upper), and no relative_child_path."
        )
    try:
        sim.require_editable()
    except LifecycleError:
        raise LifecycleError('Sizes are fixed once the scene is built. Give this event mode="prestartup".') from None
    require_bounds("scale_range", scale_range, "scale", "uniform", least_factor=SMALLEST_FACTOR)
    scales, rows = torch.ones(env.num_envs), as_index(env_ids, "cpu")
    scales[rows] = draw_around(scales[rows], scale_range, "abs", "uniform")
    cfg.scales = tuple(scales.tolist())
    cfg.check()
