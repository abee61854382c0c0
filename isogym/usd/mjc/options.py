"""A file's options and flags, which are kept on its root prim."""

import numpy as np
from pxr import Usd

from isogym.errors import ConfigError
from isogym.model import Fluid, Options
from isogym.usd.attributes import Y_UP, authored, has_schema, unit_of
from isogym.usd.frames import world_pose
from isogym.usd.mjc.values import choice, number, numbers, write

INTEGRATORS = ("euler", "rk4", "implicit", "implicitfast", "discrete")
CONES = ("pyramidal", "elliptic")
GRAVITY = "isogym:gravity"
ON_BY_DEFAULT = (
    "constraint equality frictionloss limit contact spring damper gravity clampctrl filterparent actuation refsafe "
    "eulerdamp warmstart multiccd nativeccd".split()
)
"""The flags that bear on the motion."""


def copy_options(source: Usd.Stage, root: Usd.Prim) -> None:
    """From the physics scene of a USD file that MuJoCo's own tools wrote."""
    scenes = (each for each in source.Traverse() if each.GetTypeName() == "PhysicsScene")
    if (scene := next((each for each in scenes if has_schema(each, "MjcSceneAPI")), None)) is None:
        return
    for each in scene.GetAuthoredAttributes():
        if each.GetName().startswith(("mjc:option:", "mjc:flag:")) and each.HasAuthoredValue():
            root.CreateAttribute(each.GetName(), each.GetTypeName()).Set(each.Get())
    if (magnitude := authored(scene, "physics:gravityMagnitude", default=-1.0)) >= 0:
        direction = np.array(authored(scene, "physics:gravityDirection", default=(0, 0, 0)), float)
        down = world_pose(root)[0][:3, :3] @ direction if authored(root, Y_UP) else direction
        pull = (down if down.any() else np.array([0, 0, -1])) * magnitude * unit_of(root, length=1)
        write(root, GRAVITY, pull.round(5))


def disabled_flags(root: Usd.Prim) -> frozenset[str]:
    return frozenset(each for each in ON_BY_DEFAULT if not authored(root, f"mjc:flag:{each}", default=True))


def parse_options(root: Usd.Prim) -> Options | None:
    """None where the file is not MuJoCo's."""
    if not any(each.GetName().startswith(("mjc:option:", "mjc:flag:")) for each in root.GetAuthoredAttributes()):
        return None
    default, disabled = Options(), disabled_flags(root)
    x, y, z = (0.0, 0.0, 0.0) if "gravity" in disabled else numbers(root, GRAVITY, default.gravity)
    timestep, impratio = (
        number(root, f"mjc:option:{each}", getattr(default, each)) for each in ("timestep", "impratio")
    )
    integrator, cone = choice(root, "mjc:option:integrator", INTEGRATORS), choice(root, "mjc:option:cone", CONES)
    return Options(timestep, (x, y, z), integrator, cone, impratio, disabled)


def parse_fluid(root: Usd.Prim) -> Fluid | None:
    density, viscosity = number(root, "mjc:option:density"), number(root, "mjc:option:viscosity")
    if min(density, viscosity) < 0:
        raise ConfigError(f"{root.GetPath()}: the density and the viscosity of its medium must be zero or more.")
    x, y, z = numbers(root, "mjc:option:wind", (0.0, 0.0, 0.0))
    return Fluid(density, viscosity, (x, y, z)) if density or viscosity else None
