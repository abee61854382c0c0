"""A table of numbers from text, as a script or a spreadsheet saves it."""

import csv
import itertools
import re
import statistics
from dataclasses import dataclass

import numpy as np

from isogym.errors import ConfigError

_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
"""A spreadsheet's errors, such as #NUM!, begin alike."""
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf|#?n/a)", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    header: list[str] | None
    values: np.ndarray
    """`[rows, columns]`, all finite."""
    lines: list[int]
    """Each row's number in the file, from 1."""
    hollow_lines: list[int]
    """Those between the rows whose cells are all empty, as pandas writes a row of NaNs."""
    unread: list[str]
    """The names of the columns that hold no number at all, which are left out."""


def read_sheet(contents: bytes) -> Sheet:
    """Titles, blank lines, comments after `#` and empty columns at the end are passed over."""
    every = dict(enumerate((line.strip(" ") for line in _decoded(contents).splitlines()), start=1))
    comments = [line[1:].strip() for line in every.values() if _COMMENT.match(line)]
    every = {number: line for number, line in every.items() if not (_COMMENT.match(line) or line.startswith("sep="))}
    if not (lines := [number for number, line in every.items() if line.strip(',;\t "')]):
        raise ConfigError("It is empty.")
    delimiter = next((each for each in ";\t," if each in every[lines[len(lines) // 2]]), " ")
    rows = [_cells(every[number], delimiter) for number in lines]
    above = list(itertools.takewhile(_is_words, rows))
    rows, lines = rows[len(above) :], lines[len(above) :]
    if len(rows) < 2:
        raise ConfigError(f"It has {len(rows)} row(s) of numbers, and a clip needs two or more.")
    width = statistics.mode(map(len, rows))
    # NumPy writes its header as a comment. A title is far narrower than the table.
    commented = [cells for each in comments if len(cells := _cells(each, delimiter)) == width and _is_words(cells)]
    header = next((cells for cells in above + commented if 2 * len(cells) > width), None)
    for line, row in zip(lines, rows, strict=True):
        if len(row) > len(header) if header else len(row) != width:
            other = f"the header {len(header)}" if header else f"others {width}"
            raise ConfigError(f"Line {line} has {len(row)} values, and {other}.")
        row += [""] * (len(header or row) - len(row))
    values = np.array([list(map(_number, row)) for row in rows])
    is_read = np.isfinite(values).any(axis=0) | (header is None)
    _require_numbers(~np.isfinite(values) & is_read, rows, lines, header)
    hollow = [number for number in sorted(every.keys() - set(lines)) if lines[0] < number < lines[-1] and every[number]]
    names, unread = (list(itertools.compress(header or (), chosen)) for chosen in (is_read, ~is_read))
    return Sheet(names or None, values[:, is_read], lines, hollow, unread)


def _decoded(contents: bytes) -> str:
    text = contents.decode("utf-8-sig", errors="replace")  # of another encoding, only remarks would be lost
    if "\0" in text:
        raise ConfigError("It is not text in UTF-8. Save a workbook, or text in UTF-16, as CSV in UTF-8.")
    return text.replace("\N{MINUS SIGN}", "-")


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line.rstrip(f"{delimiter} \t")], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise ConfigError(f"It is no table: {error}.") from None


def _is_words(cells: list[str]) -> bool:
    """Or 0, 1, 2 and so on, which pandas writes for columns that have no names."""
    names = [each.strip() for each in cells if each.strip()]
    return names == list(map(str, range(len(names)))) or 2 * sum(not _NUMBER.fullmatch(x) for x in names) >= len(names)


def _number(cell: str) -> float:
    """A comma that is left within a cell is a decimal one."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def _require_numbers(is_bad: np.ndarray, rows: list[list[str]], lines: list[int], header: list[str] | None) -> None:
    if is_bad.any():
        row, column = np.argwhere(is_bad)[0]
        name, found = f" ({header[column]})" if header else "", rows[row][column].strip()[:40]
        raise ConfigError(
            f"Line {lines[row]}, column {column + 1}{name} has {repr(found) if found else 'nothing'} in place of a "
            f"number. It has {is_bad.sum()} such cell(s): fill them in, or cut those frames off."
        )
