"""Reading XML as robots' files are saved, which is as loosely as TinyXML, their usual parser, lets them be."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lxml import etree

from isogym.errors import ConfigError

_UNREAD = re.compile(rb"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<\?.*?(?:\?>|\Z)", re.DOTALL)
_DECLARED = re.compile(
    rb"""[^<\xef]*+(?:<!--.*?-->\s*+)*+<\?xml[^>]*(encoding\s*=\s*["'](?!(?i:utf))[\w.-]+["'])""", re.DOTALL
)
"""Editors change a file's encoding and leave its declaration, so a byte-order mark wins, and "UTF" means UTF-8."""
_BARE_AMPERSAND = re.compile(rb"&(?!#?\w{1,64};)")
_FORGIVEN = (etree.ErrorTypes.NS_ERR_UNDEFINED_NAMESPACE, etree.ErrorTypes.WAR_NS_URI)


@dataclass(frozen=True)
class Document:
    root: Any
    """As much as could be made of the file, or None."""
    fault: str
    """Its first, if it has any."""

    def sound_root(self) -> Any:
        if self.fault or self.root is None:
            raise ConfigError(self.fault or "it is not well-formed XML: it has no element.")
        return self.root


def read_xml(file: Path) -> Document:
    try:
        data = file.read_bytes()
    except OSError as error:
        return Document(None, f"it cannot be read: {error.strerror}.")
    parser = etree.XMLParser(recover=True, resolve_entities="internal", remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(data if b"\0" in data[:4] else _tidied(data), parser)
    except etree.XMLSyntaxError as error:
        return Document(None, f"it is not well-formed XML: {error.msg}.")
    for element in root.iter("*") if root is not None else ():
        if element.prefix is None and element.tag.startswith("{"):  # a default namespace
            element.tag = element.tag.rpartition("}")[2]
    faults = (_described(each) for each in parser.error_log.filter_from_errors() if each.type not in _FORGIVEN)
    return Document(root, next(faults, ""))


def forgiving_root(file: Path) -> Any:
    """For a file whose real reader will name its faults. None if nothing can be made of it."""
    return read_xml(file).root


def strict_root(file: Path) -> Any:
    """Raises at its first fault."""
    return read_xml(file).sound_root()


def _tidied(data: bytes) -> bytes:
    """Without comments, which may hold anything, or padding. Lines keep their numbers."""
    # The rest of a declaration is often invalid, as Bullet's version "0.0" is.
    declaration = b'<?xml version="1.0" %b?>' % found[1] if (found := _DECLARED.match(data)) else b""
    rest = _UNREAD.sub(lambda each: b"\n" * each[0].count(b"\n"), data.rstrip(b"\0\x1a \r\n"))
    return declaration + _BARE_AMPERSAND.sub(b"&amp;", rest)


def _described(error: Any) -> str:
    if "ENCODING" in error.type_name:
        return (
            f"line {error.line} is not in the encoding that it declares, or in UTF-8 if it declares none "
            f"({error.message.strip()}). Save it as UTF-8."
        )
    return f"it is not well-formed XML: {error.message.strip()}, at line {error.line}, column {error.column}."
