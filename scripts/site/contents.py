"""A MkDocs hook that takes the site's navigation from index.md: a section for each heading, and its table's pages."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig


def on_config(config: MkDocsConfig) -> None:
    index = Path(config.docs_dir, "index.md").read_text(encoding="utf-8")
    config.nav = [{"Home": "index.md"}]
    for heading, body in re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", index, re.MULTILINE | re.DOTALL):
        rows = re.findall(r"^\| \[(.*?)\]\(([\w-]+\.md)\)", body, re.MULTILINE)
        config.nav.append({heading: [{title: page} for title, page in rows]})
