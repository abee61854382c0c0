"""Spawners of robots from files."""

import dataclasses
import json
from pathlib import Path
from typing import Any, Literal

from pxr import Gf, Sdf, Tf, Usd, UsdGeom, UsdPhysics

from isogym.configs.base import MISSING, configclass
from isogym.configs.checks import require_non_negative, require_positive, require_vector
from isogym.configs.names import resolve_matching_names
from isogym.errors import ConfigError, UnsupportedError, unknown_name
from isogym.usd import adjusting
from isogym.usd.account import Account
from isogym.usd.attributes import LENGTH_UNIT, MASS_UNIT, RADIANS, Y_UP, authored, prims_under
from isogym.usd.contacts import forget_contacts
from isogym.usd.foreign import restate
from isogym.usd.ignoring import IGNORABLE
from isogym.usd.limits import MAX_USD_BYTES, require_shallow
from isogym.usd.mjc.account import account_for_mjc
from isogym.usd.mjc.bodies import SEPARATE
from isogym.usd.mjc.conventions import apply_conventions, report_options
from isogym.usd.mjc.options import copy_options
from isogym.usd.parser import naming_file
from isogym.usd.roots import gathered, root_of
from isogym.usd.scenery import keep_robot
from isogym.usd.schemas import DONT_COLLAPSE, IGNORED, KEPT, MERGE_FIXED, JointDriveCfg, name_of, set_attribute
from isogym.usd.spawners import BodySpawnerCfg
from isogym.usd.stage_account import account_for_meshes, account_for_stage

USD_SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")
LOOKS = "isogym:looks"
"""On the root of a robot that wears another file's looks: what is needed to read that file, as JSON."""


@configclass
class FileCfg(BodySpawnerCfg):
    """A robot from a USD, URDF or MJCF file."""

    path: str | Path = MISSING
    """The file. Its suffix tells USD apart, and its root element URDF from MJCF."""
    ignore: list[str] = []
    """What to leave out, where the file has physics that the backend lacks. The error names it.

    "contact_properties" leaves out its colliders' softness, margins, priorities, and frictions other than sliding.
    """
    merge_fixed_joints: bool = False
    """Whether each welded link becomes part of its parent."""
    packages: dict[str, str | Path] = {}
    """The folder of each `package://` name that is neither around the URDF nor in ROS's search paths."""
    keep_links: list[str] = dataclasses.field(default_factory=list, kw_only=True)
    """Regexes of the welded links that `merge_fixed_joints` leaves alone, such as feet that a sensor names."""
    respect_dont_collapse: bool = dataclasses.field(default=False, kw_only=True)
    """Whether it also leaves alone a link whose joint in a URDF has `dont_collapse="true"`."""
    scale: tuple[float, float, float] | None = dataclasses.field(default=None, kw_only=True)
    """Of its lengths, along the file's own axes. Masses and inertias that the file states stay as they are."""
    variants: dict[str, str] = dataclasses.field(default_factory=dict, kw_only=True)
    """The choice in each variant set of a USD file's root prim."""
    cylinders_as_capsules: bool = dataclasses.field(default=False, kw_only=True)
    """Whether a cylinder collider gets a round cap on each end, which makes it longer by its diameter."""
    link_density: float = dataclasses.field(default=0.0, kw_only=True)
    """Of the colliders of a link that has no mass in its URDF or MJCF file, kg/m³."""
    joint_drive: JointDriveCfg | None = dataclasses.field(default=None, kw_only=True)
    """Gains and limits, in place of the file's."""
    conventions: Literal["isogym", "mujoco"] = dataclasses.field(default="isogym", kw_only=True)
    """How MuJoCo's parts are taken. "isogym" makes drives of motors and servos, if the file has no other actuators, and
    mimic joints of linear couplings. "mujoco" keeps each as it is, with the file's flags, and turns self-collision on.
    """
    looks: str | Path | None = dataclasses.field(default=None, kw_only=True)
    """Another USD, URDF or MJCF file of the same robot, such as its maker's, whose visual meshes it wears.

    Links are paired by name, or else by their joints' places. That file is read only when something is drawn, and
    changes nothing in the physics.
    """
    looks_links: dict[str, str] = dataclasses.field(default_factory=dict, kw_only=True)
    """From the name of a link in `looks` to the robot's own name for it. An empty name leaves that link out."""

    def check(self) -> None:
        if self.looks_links and not self.looks:
            raise ConfigError("looks_links pairs the links of the file that `looks` names, and that is not set.")
        if self.conventions not in ("isogym", "mujoco"):
            raise unknown_name("conventions", self.conventions, ("isogym", "mujoco"))
        require_vector(3, scale=self.scale)
        require_positive(scale=1.0 if self.scale is None else min(self.scale))
        require_non_negative(link_density=self.link_density)
        for name in self.ignore:
            if name not in IGNORABLE:
                raise unknown_name("thing to ignore", name, IGNORABLE)

    def file(self) -> Path:
        """Its absolute path."""
        return Path(self.path).expanduser().absolute()

    def define(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        return self.adapt(self.read(stage, path))

    def read(self, stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
        """All that the file has, before this cfg's changes."""
        file = self.file()
        if not file.is_file():
            raise ConfigError(f"No such robot file: {file}")
        if file.suffix.lower() in USD_SUFFIXES:
            prim = _reference(stage, path, file.resolve(), self.variants)
        elif self.variants:
            raise ConfigError(f"{file}: only a USD file has variants.")
        else:
            from isogym.usd.importers import import_robot  # its readers are slow to import

            prim = import_robot(stage, path, file, self.ignore, self.packages)
        set_attribute(prim, IGNORED, list(self.ignore) or None)
        set_attribute(prim, MERGE_FIXED, self.merge_fixed_joints or None)
        prim.SetAssetInfoByKey("name", file.name)
        return prim

    def adapt(self, prim: Usd.Prim) -> Usd.Prim:
        """Make this cfg's changes to what `read` gave, and warn of what is left out."""
        account, ignored = Account(), list(authored(prim, IGNORED, default=[]))
        with naming_file(prim):
            self._choose_bodies(prim, ignored, account)
            apply_conventions(prim, self.conventions == "mujoco", ignored, account)
        self._keep_links(prim)
        if "contact_properties" in self.ignore:
            forget_contacts(prim)
        if self.scale is not None:
            adjusting.scale(prim, self.scale)
        if self.cylinders_as_capsules:
            adjusting.cap_cylinders(prim)
        if self.link_density:
            adjusting.fill_massless_links(prim, self.link_density)
        if self.joint_drive is not None:
            self.joint_drive.apply(prim)
        self.apply_properties(prim)
        if self.looks:
            self._name_looks(prim, Path(self.looks).expanduser().absolute())
        with naming_file(prim):
            account_for_meshes(prim, account)
        account.save(prim)
        Account.load(prim).warn(self.file().name)
        return prim

    def _name_looks(self, root: Usd.Prim, file: Path) -> None:
        if not file.is_file():
            raise ConfigError(f"No such file for the robot's looks: {file}")
        material = self.visual_material and dataclasses.asdict(self.visual_material)
        stated = {"path": file, "links": self.looks_links, "packages": self.packages, "scale": self.scale}
        set_attribute(root, LOOKS, json.dumps(stated | {"material": material}, default=str))

    def _choose_bodies(self, root: Usd.Prim, ignored: list[str], account: Account) -> None:
        keep_robot(root, ignored, account)
        report_options(root, account)

    def _keep_links(self, root: Usd.Prim) -> None:
        links = [prim for prim in prims_under(root) if prim.HasAPI(UsdPhysics.RigidBodyAPI)]
        names = [name_of(link) for link in links]
        chosen = resolve_matching_names(self.keep_links, names, kind="link")[0]
        for index, link in enumerate(links):
            if index in chosen or (self.respect_dont_collapse and authored(link, DONT_COLLAPSE)):
                set_attribute(link, KEPT, True)


@configclass
class UsdFileCfg(FileCfg):
    """`FileCfg` under Isaac Lab's names."""

    path = ""
    usd_path: str | Path = ""
    """The file, in place of `path`."""
    activate_contact_sensors: bool = False
    """Accepted for ported tasks. A `ContactSensor` turns its own reports on."""

    def file(self) -> Path:
        return Path(self.usd_path or self.path).expanduser().absolute()


def _reference(stage: Usd.Stage, path: Sdf.Path, file: Path, variants: dict[str, str]) -> Usd.Prim:
    opened = []  # so that no layer is read twice

    def includes(each: Path) -> list[Path]:
        opened.append(layer := Sdf.Layer.FindOrOpen(str(each)))
        return [each.parent / name for name in (layer.GetCompositionAssetDependencies() if layer else ())]

    try:
        require_shallow(file, MAX_USD_BYTES, includes)
        source = Usd.Stage.Open(str(file))
        source.Reload()  # USD keeps open layers, so an edited file would read as it was
    except UnsupportedError as error:
        raise UnsupportedError(f"{file}: {error}") from None
    except Tf.ErrorException as error:
        rule = "USD's text form is UTF-8 with no byte-order mark, and begins with '#usda 1.0'."
        raise ConfigError(f"{file} is not valid USD: {error.args[0].commentary.strip()}\n{rule}") from None
    if errors := source.GetCompositionErrors():
        raise ConfigError(f"{file}: {errors[0]}")
    if root := root_of(source):
        prim = stage.DefinePrim(path, root.GetTypeName() if root.IsA(UsdGeom.Xformable) else "Xform")
        prim.GetReferences().AddReference(str(file), root.GetPath())
    else:
        layer, top = gathered(source)
        (prim := stage.DefinePrim(path, "Xform")).GetReferences().AddReference(layer.identifier, top)
    _select_variants(prim, variants, file)
    # Overrides cannot be written inside instances, and the stage holds only one env anyway.
    while instances := [each for each in Usd.PrimRange(prim) if each.IsInstance()]:
        for instance in instances:
            instance.SetInstanceable(False)
    if root:
        _graft_materials(root, prim, file)
    _convert_units(source, prim, file)
    copy_options(source, prim)
    prim.SetAssetInfoByKey("name", file.name)
    if not authored(prim, SEPARATE):  # a converted MJCF file has its source's account
        settings = (each for each in source.Traverse() if each.GetTypeName() == "PhysicsScene")
        account = account_for_mjc([*prims_under(prim), *settings])
        with naming_file(prim):
            account_for_stage(source, root, prim, account)
            restate(prim, account)
        account.save(prim)
    return prim


def _graft_materials(source_root: Usd.Prim, root: Usd.Prim, file: Path) -> None:
    """A reference loses the bindings to materials that lie outside its prim, so each is referenced too."""
    source, stage, top = source_root.GetStage(), root.GetStage(), source_root.GetPath()
    if len(source.GetPseudoRoot().GetChildren()) == 1:
        return
    grafts: dict[Sdf.Path, Usd.Prim] = {}
    for prim in prims_under(source_root):
        targets = binding.GetTargets() if (binding := prim.GetRelationship("material:binding")) else []
        own = stage.GetPrimAtPath(prim.GetPath().ReplacePrefix(top, root.GetPath()))
        if own and targets and not targets[0].HasPrefix(top) and (material := source.GetPrimAtPath(targets[0])):
            if material.HasAPI(UsdPhysics.MaterialAPI):
                continue
            if targets[0] not in grafts:
                grafts[targets[0]] = stage.DefinePrim(root.GetPath().AppendChild(f"isogym_look_{len(grafts)}"))
                grafts[targets[0]].GetReferences().AddReference(str(file), targets[0])
            own.GetRelationship("material:binding").SetTargets([grafts[targets[0]].GetPath()])


def _select_variants(prim: Usd.Prim, variants: dict[str, str], file: Path) -> None:
    for name, choice in variants.items():
        if name not in (sets := prim.GetVariantSets().GetNames()):
            raise unknown_name(f"variant set of {file.name},", name, sets)
        if choice not in (choices := prim.GetVariantSet(name).GetVariantNames()):
            raise unknown_name(f"variant of {name!r} in {file.name},", choice, choices)
        prim.GetVariantSet(name).SetVariantSelection(choice)
    if variants and (errors := prim.GetStage().GetCompositionErrors()):
        raise ConfigError(f"{file}: {errors[0]}")


def _convert_units(source: Usd.Stage, prim: Usd.Prim, file: Path) -> None:
    """A file that states no units is taken to be in metres and kilograms, with Z up."""
    defaults: dict[str, Any] = {"metersPerUnit": 1.0, "kilogramsPerUnit": 1.0, "upAxis": "Z"}
    length, mass, up = (
        source.GetMetadata(key) if source.HasAuthoredMetadata(key) else each for key, each in defaults.items()
    )
    if not (length > 0 and mass > 0 and up in ("Y", "Z")):
        raise UnsupportedError(f"{file}: its units must be positive, and its upAxis Y or Z.")
    angles = (
        authored(each, "mjc:compiler:angle") for each in source.Traverse() if each.GetTypeName() == "PhysicsScene"
    )
    set_attribute(prim, RADIANS, "radian" in angles or None)
    if (length, mass, up) != tuple(defaults.values()):
        for name, value in ((LENGTH_UNIT, length), (MASS_UNIT, mass), (Y_UP, up == "Y")):
            set_attribute(prim, name, value)
        to_stage = Gf.Matrix4d().SetScale(length) * Gf.Matrix4d().SetRotate(Gf.Rotation((1, 0, 0), 90 * (up == "Y")))
        pose = UsdGeom.Xformable(prim).GetLocalTransformation() * to_stage
        UsdGeom.Xformable(prim).MakeMatrixXform().Set(pose)
