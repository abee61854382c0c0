"""URDF and MJCF files, as UsdPhysics prims."""

from collections.abc import Collection, Mapping
from pathlib import Path

from pxr import Sdf, Usd

from isogym.errors import IsogymError, UnsupportedError
from isogym.usd.importers.writer import write_robot
from isogym.usd.importers.xml import root_tag, strict_root
from isogym.usd.limits import MAX_XML_BYTES, require_small


def import_robot(
    stage: Usd.Stage, path: Sdf.Path, file: Path, ignored: Collection[str], packages: Mapping[str, str | Path]
) -> Usd.Prim:
    """The root element tells the format, whatever the file is called."""
    try:
        require_small(file, MAX_XML_BYTES)
        tag = root_tag(file) or strict_root(file).tag
        if tag == "robot":
            from isogym.usd.importers.urdf import read_urdf

            return write_robot(stage, path, read_urdf(strict_root(file), file, packages))
        if tag == "mujoco":
            from isogym.usd.importers.mjcf import read_mjcf

            return write_robot(stage, path, read_mjcf(file, ignored))
        raise UnsupportedError(f"its root is <{tag}>. Only USD, URDF (<robot>) and MJCF (<mujoco>) can be loaded.")
    except IsogymError as error:
        raise type(error)(f"{file}: {error}") from None
