"""Reading prims' attributes, and the units that they are in."""

from collections.abc import Iterator
from typing import Any

from pxr import Sdf, Usd

LENGTH_UNIT, MASS_UNIT, Y_UP, RADIANS = (
    f"isogym:{each}" for each in ("metersPerUnit", "kilogramsPerUnit", "yUp", "mjcRadians")
)
"""What a referenced file's own stage says, kept on its root."""
AS_MUJOCO = "isogym:mujocoConventions"
"""On the root of a file that is spawned with `conventions="mujoco"`."""


def prims_under(root: Usd.Prim) -> Iterator[Usd.Prim]:
    """A prim and its descendants in file order, through instances."""
    return iter(Usd.PrimRange(root, Usd.TraverseInstanceProxies()))


def authored(prim: Usd.Prim, *names: str, default: Any = None) -> Any:
    """The value of the first of these attributes that the file sets."""
    attributes = (prim.GetAttribute(name) for name in names)
    return next((each.Get() for each in attributes if each and each.HasAuthoredValue()), default)


def inherited(prim: Usd.Prim, name: str, default: Any) -> Any:
    """The value on this prim or its nearest ancestor that has one."""
    while prim and (value := authored(prim, name)) is None:
        prim = prim.GetParent()
    return value if prim else default


def unit_of(prim: Usd.Prim, mass: int = 0, length: int = 0) -> float:
    """The SI value of one of the file's units, for a quantity with these powers."""
    return inherited(prim, MASS_UNIT, 1.0) ** mass * inherited(prim, LENGTH_UNIT, 1.0) ** length


def is_as_mujoco(prim: Usd.Prim) -> bool:
    return bool(inherited(prim, AS_MUJOCO, False))


def has_schema(prim: Usd.Prim, name: str) -> bool:
    """USD's own `HasAPI` knows only the schemas that are installed."""
    return name in prim.GetPrimTypeInfo().GetAppliedAPISchemas()


def target_paths(prim: Usd.Prim, name: str) -> list[Sdf.Path]:
    return list(relationship.GetTargets()) if (relationship := prim.GetRelationship(name)) else []
