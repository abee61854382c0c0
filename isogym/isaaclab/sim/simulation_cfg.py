"""`SimulationCfg`, and the core's cfg that it stands for."""

import dataclasses
from typing import Any

from isogym import sim as core
from isogym.backends.newton.cfg import NewtonBaseCfg, NewtonBuilderCfg
from isogym.configs import clone, replace
from isogym.errors import ConfigError, UnsupportedError
from isogym.isaaclab import versions
from isogym.isaaclab.app.devices import usable_device
from isogym.isaaclab.notices import say_once
from isogym.isaaclab.physics import PhysicsCfg, PhysxAutoCfg, PhysxCfg
from isogym.isaaclab.physics.newton import NewtonCfg, NewtonShapeCfg
from isogym.isaaclab.settings import LOOKS, NO_KIT, inert, inert_settings, review
from isogym.isaaclab.sim.materials import RigidBodyMaterialBaseCfg, RigidBodyMaterialCfg, UsdPhysicsRigidBodyMaterialCfg
from isogym.isaaclab.sim.properties import core_material, listed, merged
from isogym.isaaclab.utils.configclass import configclass
from isogym.rendering import VisualizerCfg

RenderCfg = inert_settings(
    "RenderCfg",
    LOOKS,
    **dict.fromkeys(
        """enable_translucency enable_reflections enable_global_illumination antialiasing_mode enable_dlssg
        enable_dl_denoiser dlss_mode enable_direct_lighting samples_per_pixel enable_shadows enable_ambient_occlusion
        dome_light_upper_lower_strategy carb_settings rendering_mode""".split()
    ),
)


@configclass
class SimulationCfg:
    """The step, the device, gravity, and the material of colliders that have none."""

    device: str = "cuda:0"
    dt: float = 1 / 60
    gravity: tuple[float, float, float] = (0.0, 0.0, -9.81)
    physics_prim_path: str = "/physicsScene"
    render_interval: int = 1
    use_fabric: bool = True
    """False writes the first env's poses to the stage after each physics step, which is slow."""
    enable_scene_query_support: bool = False
    """Turns on PhysX's own scene queries, on `ovphysx`. Ray casters and cameras need no switch."""
    create_stage_in_memory: bool = inert(False, NO_KIT)
    logging_level: str = inert("WARNING", "use Python's logging")
    save_logs_to_file: bool = inert(True, "use Python's logging")
    log_dir: str | None = inert(None, "use Python's logging")
    if versions.is_2x():
        physx: PhysxCfg = PhysxCfg()
        physics_material: Any = RigidBodyMaterialCfg()
        render: Any = RenderCfg()
        disable_contact_processing: bool = inert(False, NO_KIT)
    else:
        physics_material = RigidBodyMaterialBaseCfg()
        physics: Any = None
        """One of Isaac Lab's cfgs, or one of isogym's own, such as `FusedCfg`. None names PhysX."""
        use_newton_actuators: bool = True
        """With Newton and an explicit actuator, sensors and accelerations then follow env steps, not physics steps."""
        visualizer_cfgs: Any = []
        default_visualizer_cfg: Any = inert(None, LOOKS)


def named_physics(cfg: SimulationCfg) -> Any:
    """The engine that the project was written for."""
    named = cfg.physx if versions.is_2x() else cfg.physics or PhysxCfg()
    if isinstance(named, PhysxAutoCfg):
        return named.isaacsim_physx or named.ovphysx or named
    if not isinstance(named, PhysicsCfg | core.PhysicsCfg):
        raise ConfigError(f"SimulationCfg.physics must be a PhysicsCfg, with its presets resolved; got {named!r:.80}.")
    return named


def names_physx(cfg: SimulationCfg) -> bool:
    """Whether the project expects PhysX's order of joints, and its defaults."""
    return not isinstance(named_physics(cfg), NewtonCfg | core.PhysicsCfg)


def names_newton(cfg: SimulationCfg) -> bool:
    """Whether the project expects Newton, which passes over PhysX's settings."""
    return isinstance(named_physics(cfg), NewtonCfg)


def default_material(cfg: SimulationCfg) -> Any:
    """Of colliders that have none. Newton has a friction of its own for them, which holds unless only this is set."""
    material = cfg.physics_material or RigidBodyMaterialBaseCfg()
    if names_newton(cfg):
        friction = named_physics(cfg).default_shape_cfg.mu
        if friction != NewtonShapeCfg().mu or merged(material) == merged(RigidBodyMaterialBaseCfg()):
            return [
                *listed(material),
                UsdPhysicsRigidBodyMaterialCfg(static_friction=friction, dynamic_friction=friction),
            ]
    return material


def _backend(named: Any) -> core.PhysicsCfg:
    chosen = versions.physics or (named if isinstance(named, core.PhysicsCfg) else "fused")
    if isinstance(chosen, core.PhysicsCfg):
        return clone(chosen)
    backend, wanted = core.physics_cfg(chosen), type(named).__name__
    say_once(f"The cfg names {wanted}, and isogym runs it on {backend.name}. To choose, pass --physics or physics=.")
    own = {field.name for field in dataclasses.fields(backend)}
    if "ignore_restitution" in own:  # projects draw it in their events, and have no field to turn that off
        backend = dataclasses.replace(backend, ignore_restitution=True)  # type: ignore[call-arg]
        say_once(f"{backend.name} has no restitution: nothing bounces, whatever the materials say.")
    for name, neutral in {"num_substeps": 1, "bounce_threshold_velocity": 0.5}.items():
        if (value := getattr(named, name, neutral)) != neutral and name in own:
            setattr(backend, name, value)
        elif value != neutral:
            say_once(f"{backend.name} has no {name}, so {wanted}'s {value} does not hold.")
    return backend


def core_simulation_cfg(cfg: SimulationCfg) -> core.SimulationCfg:
    """With `fused`, or the backend given to `install`. The named engine's substeps and bounce threshold carry over."""
    review(cfg)
    named, visualizers = named_physics(cfg), getattr(cfg, "visualizer_cfgs", None) or []
    if names_newton(cfg):
        say_once("Friction combines as the cfg's materials say, where Isaac Lab on Newton takes the larger.")
    if not cfg.use_fabric:
        say_once("use_fabric=False writes the first env's poses to the stage after each physics step, which is slow.")
    queries = cfg.enable_scene_query_support or getattr(named, "enable_scene_query_support", False)
    return core.SimulationCfg(
        dt=cfg.dt,
        device=usable_device(cfg.device),
        gravity=tuple(cfg.gravity),  # type: ignore[arg-type]
        physics=_backend(named),
        physics_prim_path=cfg.physics_prim_path,
        physics_material=core_material(default_material(cfg)),
        deterministic=getattr(named, "deterministic", False),
        render_interval=cfg.render_interval,
        visualizer_cfgs=[each for each in listed(visualizers) if isinstance(each, VisualizerCfg)],
        contiguous_data=True,
        use_fabric=cfg.use_fabric,
        enable_scene_query_support=queries,
    )


def core_builder_cfg(cfg: NewtonBuilderCfg, named: Any, running: core.PhysicsCfg) -> NewtonBuilderCfg:
    """A project names its builder by the physics in its own cfg, `named`, and `running` is what isogym runs for it."""
    if not isinstance(cfg.physics_cfg, PhysicsCfg):
        return cfg
    if cfg.physics_cfg != named:
        raise ConfigError("NewtonBuilderCfg.physics_cfg must be this simulation's, sim.cfg.physics.")
    if isinstance(named, NewtonCfg) and not isinstance(running, NewtonBaseCfg):
        raise UnsupportedError(
            f"The project asks for Newton's builder, which {running.name} does not read. Pass --physics newton_mjwarp."
        )
    return replace(cfg, physics_cfg=clone(running))
