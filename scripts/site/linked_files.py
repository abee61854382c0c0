"""A MkDocs hook that gives the site a page for each file outside docs/ that the manual links to.

So one link serves a reader of the plain Markdown and a reader of the site. A module that reference.md links to becomes
its API reference. Any other file, or a folder's files, is shown as it is.
"""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
_OUTWARD_LINK = re.compile(r"\]\(\.\./([^)#]+)\)")
_SHOWN_IN_A_FOLDER = (".py", ".toml")

_pages: dict[str, str] = {}
"""The page that stands for each linked path."""


def _linked(markdown: str) -> list[str]:
    """A link to nothing is left out, and so stays a broken link, which fails the build."""
    return [path for path in dict.fromkeys(_OUTWARD_LINK.findall(markdown)) if (ROOT / path).exists()]


def _modules() -> dict[str, str]:
    """Their names, by their files."""
    paths = _linked((ROOT / "docs/reference.md").read_text(encoding="utf-8"))
    return {path: path.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for path in paths}


def _listing(path: str) -> str:
    def code(file: Path) -> str:
        return f"````{file.suffix.removeprefix('.')}\n{file.read_text(encoding='utf-8')}````\n"

    if (ROOT / path).is_file():
        return f"# {path}\n\n{code(ROOT / path)}"
    files = sorted(each for each in (ROOT / path).rglob("*") if each.suffix in _SHOWN_IN_A_FOLDER)
    return "\n".join([f"# {path}\n", *(f"## `{each.relative_to(ROOT / path)}`\n\n{code(each)}" for each in files)])


def on_config(config: MkDocsConfig) -> None:
    config.nav = [*config.nav, {"API": [{name: f"api/{name}.md"} for name in _modules().values()]}]


def on_files(files: Files, config: MkDocsConfig) -> None:
    linked = [path for page in files.documentation_pages() for path in _linked(page.content_string)]
    _pages.clear()
    for path, name in _modules().items():
        _pages[path] = f"api/{name}.md"
        files.append(File.generated(config, _pages[path], content=f"::: {name}\n"))
    for path in linked:
        if path not in _pages:
            _pages[path] = f"source/{path}.md"
            unlisted = InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, _pages[path], content=_listing(path), inclusion=unlisted))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.generated_by:
        return markdown
    return _OUTWARD_LINK.sub(lambda link: f"]({_pages[link[1]]})" if link[1] in _pages else link[0], markdown)
