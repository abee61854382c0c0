"""Reading XML."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from lxml import etree

from isogym.errors import ConfigError


def forgiving_root(file: Path) -> Any:
    """MuJoCo reads XML that stricter parsers refuse, such as comments that hold "--". None if even this cannot."""
    try:
        return etree.fromstring(file.read_bytes(), etree.XMLParser(recover=True, resolve_entities=False))
    except (etree.XMLSyntaxError, OSError):
        return None


def strict_root(file: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(file.read_bytes().lstrip())
    except (ElementTree.ParseError, ValueError, LookupError, OSError) as error:
        raise ConfigError(f"it is not well-formed XML: {error}.") from None
