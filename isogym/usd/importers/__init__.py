"""URDF and MJCF files, as UsdPhysics prims."""

from collections.abc import Collection, Mapping
from pathlib import Path

from pxr import Sdf, Usd

from isogym.errors import IsogymError, UnsupportedError
from isogym.usd.importers.writer import write_robot
from isogym.usd.importers.xml import read_xml
from isogym.usd.limits import MAX_XML_BYTES, require_small


def import_robot(
    stage: Usd.Stage, path: Sdf.Path, file: Path, ignored: Collection[str], packages: Mapping[str, str | Path]
) -> Usd.Prim:
    """The root element tells the format, whatever the file is called."""
    try:
        require_small(file, MAX_XML_BYTES)
        document = read_xml(file)
        tag = None if document.root is None else document.root.tag
        if tag == "mujoco":  # whose own reader names its faults
            from isogym.usd.importers.mjcf import read_mjcf

            return write_robot(stage, path, read_mjcf(file, ignored, document.root))
        if document.sound_root().tag == "robot":
            from isogym.usd.importers.urdf import read_urdf

            return write_robot(stage, path, read_urdf(document.root, file, packages))
        raise UnsupportedError(f"its root is <{tag}>. Only USD, URDF (<robot>) and MJCF (<mujoco>) can be loaded.")
    except IsogymError as error:
        raise type(error)(f"{file}: {error}") from None
