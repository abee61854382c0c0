"""From the cfg of a file, and its entry in the asset map, to the core's spawner."""

from pathlib import Path
from typing import Any

from pxr import Sdf, Usd, UsdPhysics

from isogym import usd
from isogym.configs import configclass
from isogym.errors import UnsupportedError, unknown_name
from isogym.isaaclab.asset_map import AssetSource, resolve_asset
from isogym.isaaclab.notices import say_once
from isogym.isaaclab.sim.context import current
from isogym.isaaclab.sim.properties import first_of, of_whole_robot
from isogym.usd.attributes import prims_under
from isogym.usd.files import USD_SUFFIXES
from isogym.usd.schemas import NAME, name_of, set_attribute


@configclass
class MappedFileCfg(usd.FileCfg):
    rename: dict[str, str] = {}
    renamed_drive: usd.JointDriveCfg | None = None
    """`joint_drive`, by the joints' new names."""
    asset_options: dict[str, Any] = {}
    """What the map says of the asset that is made of this: its orders and its armature."""

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        root = super().define(stage, path)
        named = [
            (prim, name_of(prim))
            for prim in prims_under(root)
            if prim.HasAPI(UsdPhysics.RigidBodyAPI) or prim.IsA(UsdPhysics.Joint)
        ]
        names = [name for _, name in named]
        for name in self.rename:
            if name not in names:
                raise unknown_name(f"body or joint of {self.file().name} to rename,", name, names)
        for prim, name in named:
            set_attribute(prim, NAME, self.rename.get(name))
        if self.renamed_drive is not None:
            self.renamed_drive.apply(root)
        return root


def file_spawner(cfg: Any) -> MappedFileCfg | None:
    """None if the map leaves the file out."""
    original = cfg.usd_path if hasattr(cfg, "usd_path") else cfg.asset_path
    source = resolve_asset(original)
    if not source.path:
        return None
    root = of_whole_robot(cfg.articulation_props)
    flags = ("enabled_self_collisions", "self_collision_enabled")
    self_collision = first_of(root, *(flags if current().names_physx else flags[::-1]))
    self_collision = _first(self_collision, getattr(cfg, "self_collision", None))
    if source.self_collision not in (None, self_collision):
        say_once(f"The asset map gives {source.path} self_collision={source.self_collision}.")
    packages = {each["name"]: each["path"] for each in getattr(cfg, "ros_package_paths", [])}
    mimics = ["mimic_joints"] * getattr(cfg, "convert_mimic_joints_to_normal_joints", False)
    of_asset = ("joint_order", "body_order", "armature")
    by_name = _first(source.sort_siblings, any(str(each).lower().endswith(".urdf") for each in (original, source.path)))
    return MappedFileCfg(
        path=source.path,
        ignore=[*source.ignore, *mimics],
        packages=packages | source.packages,
        merge_fixed_joints=_first(source.merge_fixed_joints, getattr(cfg, "merge_fixed_joints", False)),
        keep_links=source.keep_links,
        respect_dont_collapse=True,
        fix_base=_first(source.fix_base, cfg.fix_root_link, root.get("fix_root_link"), getattr(cfg, "fix_base", None)),
        self_collision=_first(source.self_collision, self_collision),
        scale=None if cfg.scale is None else tuple(cfg.scale),
        variants=_variants(cfg, source),
        cylinders_as_capsules=getattr(cfg, "replace_cylinders_with_capsules", False),
        link_density=getattr(cfg, "link_density", 0.0),
        renamed_drive=_joint_drive(cfg, source),
        rename=source.rename,
        looks=source.looks,
        looks_links=source.looks_links,
        asset_options={"sort_siblings": by_name} | {name: getattr(source, name) for name in of_asset},
    )


def _first(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def _variants(cfg: Any, source: AssetSource) -> dict[str, str]:
    """Those whose sets the file has. Isaac Lab passes over the others too."""
    variants = getattr(cfg, "variants", None) or {}
    variants, sets = variants if isinstance(variants, dict) else variants.to_dict(), list[str]()
    if variants and Path(source.path).suffix.lower() in USD_SUFFIXES:
        stage = Usd.Stage.Open(source.path)
        sets = stage.GetDefaultPrim().GetVariantSets().GetNames() if stage.GetDefaultPrim() else []
    for name in variants.keys() - set(sets):
        say_once(f"{Path(source.path).name} has no variants of {name}, so it is as it is, and not {variants[name]!r}.")
    return {name: choice for name, choice in variants.items() if name in sets}


def _joint_drive(cfg: Any, source: AssetSource) -> Any:
    """The gains and limits that the file is taken to have. The actuators' own come on top."""
    gains: dict[str, Any] = {"stiffness": source.stiffness, "damping": source.damping}
    if converter := getattr(cfg, "joint_drive", None):
        kinds = converter.target_type
        if isinstance(kinds, dict) or hasattr(converter.gains, "natural_frequency"):
            raise UnsupportedError("joint_drive takes one target_type, and PDGainsCfg. Set the rest in the actuators.")
        gains["stiffness"] = _first(converter.gains.stiffness, source.stiffness) if kinds == "position" else 0.0
        gains["damping"] = 0.0 if kinds == "none" else _first(converter.gains.damping, source.damping)
    if isinstance(cfg.joint_drive_props, dict) and cfg.joint_drive_props.keys() - {"", "/.*", ".*", "(/.*)?"}:
        raise UnsupportedError("joint_drive_props apply to every joint here. To choose joints, use the actuators.")
    values = gains | of_whole_robot(cfg.joint_drive_props)
    drive = {
        "stiffness": values["stiffness"],
        "damping": values["damping"],
        "max_effort": first_of(values, "max_force", "max_effort"),
        "max_velocity": first_of(values, "max_joint_velocity", "max_velocity"),
    }
    return usd.JointDriveCfg(**drive) if any(each is not None for each in drive.values()) else None
