"""Reading XML as robots' files are saved, which is as loosely as TinyXML, their usual parser, lets them be."""

import codecs
import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from lxml import etree

from isogym.errors import ConfigError

_DECLARED = re.compile(rb"\s*<\?xml[^>]{0,200}?encoding\s*=\s*[\"']([\w.-]+)")
_UNREAD = re.compile(r"<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)", re.DOTALL)
_BARE_AMPERSAND = re.compile(r"&(?!#?\w{1,64};)")


def _text(file: Path) -> str:
    """Without comments, which may hold anything. Lines keep their numbers."""
    try:
        data = file.read_bytes()
    except OSError as error:
        raise ConfigError(f"it cannot be read: {error.strerror}.") from None
    # Editors change a file's encoding and leave its declaration, so that counts only for what is not UTF-8.
    declared = match[1].decode() if (match := _DECLARED.match(data)) else "utf-8"
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    if encoding != "utf-16" and data.decode(errors="ignore").encode() != data:
        encoding = "cp1252" if declared.lower().startswith("utf") else declared
    try:
        text = data.decode(encoding, errors="replace")
    except LookupError:
        raise ConfigError(f"its encoding, {encoding!r}, is unknown. Save it as UTF-8.") from None
    text = _UNREAD.sub(lambda found: "\n" * found[0].count("\n"), text.rstrip("\0\x1a \r\n"))
    return _BARE_AMPERSAND.sub("&amp;", text)


def root_tag(file: Path) -> str | None:
    return match[1] if (match := re.search(r"<([^\W\d][\w:.-]*)", _text(file))) else None


def forgiving_root(file: Path) -> Any:
    """As much as can be made of a file whose real reader will name its faults. None if that is nothing."""
    try:
        return etree.fromstring(_text(file).encode(), etree.XMLParser(recover=True, resolve_entities=False))
    except (etree.XMLSyntaxError, ConfigError):
        return None


def strict_root(file: Path) -> Element:
    """Names stay as they are written, so a prefix need not be declared."""
    parser, tree = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = tree.start, tree.end, tree.data
    try:
        parser.Parse(_text(file), True)
    except expat.ExpatError as error:
        raise ConfigError(f"it is not well-formed XML: {error}.") from None
    return tree.close()
