"""An OBJ file's materials, restated so that trimesh reads them all. It would drop a whole file for one odd line."""

import math
import re
from collections.abc import Callable
from pathlib import Path

from trimesh.util import decode_text

_MAPS = re.compile(r"map_\w+|bump|norm|disp|decal|refl")


def restated_materials(obj: Path, find: Callable[[str], Path], note: Callable[[str, Path], None]) -> str:
    """One MTL text for all the libraries that it names. `note` takes what is not drawn, and the file that has it."""
    lines: list[str] = []
    stated = re.findall(r"(mtllib|usemtl)[ \t]+([^\r\n]*\S)", decode_text(obj.read_bytes()))
    for names in dict.fromkeys(rest for key, rest in stated if key == "mtllib"):
        for path in map(find, re.split(r"(?i)(?<=\.mtl)\s+", names)):
            if path.is_file():
                lines += _restated(path, note)
            else:
                note("the materials of a missing file", path)
    defined = {each.removeprefix("newmtl ") for each in lines if each.startswith("newmtl ")}
    if defined and {" ".join(rest.split()) for key, rest in stated if key == "usemtl"} - defined:
        note("a material that no MTL file defines", obj)
    return "\n".join(lines)


def _restated(path: Path, note: Callable[[str, Path], None]) -> list[str]:
    lines = []
    for line in decode_text(path.read_bytes()).removeprefix("\ufeff").splitlines():
        key, *words = line.split() or [""]
        if (key := key.lower()) in ("newmtl", "map_kd"):
            lines.append(" ".join([key, *words]) if key == "newmtl" else line)
        elif key in ("kd", "d", "tr"):
            numbers = _numbers(line.partition("#")[0].split()[1:])
            if len(numbers) == 1 or (key == "kd" and len(numbers) >= 3):
                lines.append(" ".join([key, *(numbers * 3)[:3]]))
            else:
                note(f"an MTL file's {line.strip()!r}, which is no colour or opacity", path)
        elif _MAPS.fullmatch(key):
            note(f"an MTL file's {key}", path)
    return lines


def _numbers(words: list[str]) -> list[str]:
    """The same words if all are finite numbers, and else none."""
    try:
        return words if all(math.isfinite(float(each)) for each in words) else []
    except ValueError:
        return []
