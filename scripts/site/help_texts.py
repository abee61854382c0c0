"""A MkDocs hook: `<!-- isogym train --help -->` in a page becomes what that command prints."""

import contextlib
import io
import os
import re
from unittest import mock

from mkdocs.exceptions import PluginError

from isogym.cli import main


def _help(marker: re.Match[str]) -> str:
    printed = io.StringIO()
    with mock.patch.dict(os.environ, COLUMNS="100"), contextlib.redirect_stdout(printed):
        try:
            main(marker[1].split())
        except SystemExit as exit:
            if exit.code:
                raise PluginError(f"`isogym {marker[1]}` fails.") from None
    return f"```text\n{printed.getvalue()}```"


def on_page_markdown(markdown: str, **_: object) -> str:
    return re.sub(r"^<!-- isogym (.*--help) -->$", _help, markdown, flags=re.MULTILINE)
