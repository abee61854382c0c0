"""URDF and MJCF files, as UsdPhysics prims."""

from collections.abc import Collection, Mapping
from pathlib import Path
from xml.etree import ElementTree

from lxml import etree
from pxr import Sdf, Usd

from isogym.errors import ConfigError, IsogymError, UnsupportedError
from isogym.usd.importers.writer import write_robot

MAX_XML_BYTES = 32 * 2**20


def import_robot(
    stage: Usd.Stage, path: Sdf.Path, file: Path, ignored: Collection[str], packages: Mapping[str, str | Path]
) -> Usd.Prim:
    """The root element tells the format, whatever the file is called."""
    try:
        tag = _root_tag(file)
        if tag == "robot":
            from isogym.usd.importers.urdf import read_urdf

            return write_robot(stage, path, read_urdf(_read_xml(file), file, packages))
        if tag == "mujoco":
            from isogym.usd.importers.mjcf import read_mjcf

            return write_robot(stage, path, read_mjcf(file, ignored))
        raise UnsupportedError(f"its root is <{tag}>. Only USD, URDF (<robot>) and MJCF (<mujoco>) can be loaded.")
    except IsogymError as error:
        raise type(error)(f"{file}: {error}") from None


def _root_tag(file: Path) -> str:
    """MuJoCo reads XML that stricter parsers refuse, such as comments that hold "--", so this forgives too."""
    if file.stat().st_size > MAX_XML_BYTES:
        raise UnsupportedError(f"it is larger than the limit of {MAX_XML_BYTES >> 20} MiB.")
    try:
        root = etree.fromstring(file.read_bytes(), etree.XMLParser(recover=True, resolve_entities=False))
    except (etree.XMLSyntaxError, OSError):
        root = None
    return _read_xml(file).tag if root is None else root.tag


def _read_xml(file: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(file.read_bytes().lstrip())
    except (ElementTree.ParseError, ValueError, LookupError, OSError) as error:
        raise ConfigError(f"it is not well-formed XML: {error}.") from None
