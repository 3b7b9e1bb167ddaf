"""Tables of numbers written as text, with their headings and any columns of text."""

import contextlib
import functools
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from echoform.contracts import Array
from echoform.contracts.tables import unguarded

from ..columns import Column, runs_evenly
from ..errors import FileError
from ..files import read_text
from ..headings import NAMES, PARTS, UNITS_OF, Heading, Renaming, read_heading, renamed, series_members
from ..table import clean_cell
from .numbers import QUOTED, WORD, read_numbers, split_cells, with_decimal_points

# But #DIV/0! is a spreadsheet's bad cell, and `can #2` a label.
_COMMENT = re.compile(r"(^|\s(?!#\d))([%!]|#(?![#A-Z/0]{2,}[!?]?([,;\t]|$))).*|^END\s*$")
_NUMBER = re.compile(r"\(?[-+]?([.,]?\d[-+.,\deij]*|nan|inf)\)?", re.IGNORECASE)
_SPACE_BETWEEN_NUMBERS = re.compile(r'[\dij)"]\s+[-+\d.("]')
_TWO_COMMAS = re.compile(r",[-+\d.eE]+,[-\d]")
_SUMMARY = re.compile(r"\s*((grand )?totals?|sum|mean|average):?\s*", re.IGNORECASE)
_MISSING = re.compile(r"#?n/?a|null|none|err(or)?|[-?*]+", re.IGNORECASE)
_RULE = re.compile(r"[-=_]{8,}[-=_ \t,;]*")
_BLANK = ' \t,;"'


def read_text_table(path: Path, renaming: Renaming) -> tuple[list[Column], bool]:
    """Real or complex numbers parted by spaces, tabs, commas or semicolons.

    Decimal commas are read wherever a comma does not part the numbers. Titles and comments are left out. It gives the
    columns, or one matrix if they have no headings, and whether the file has a row of headings.
    """
    # A heading's µ or ° may be in any encoding. Among the numbers, such a byte is reported like any other.
    lines = read_text(path, errors="replace").replace("\N{MINUS SIGN}", "-").split("\n")
    lines[:100] = ["" if _RULE.fullmatch(line) else line for line in lines[:100]]
    first = _first_row(lines)
    delimiter = _delimiter(_bare(lines[first]))
    header, start = _header(lines, first, delimiter)
    rows = _rows_from(lines, start)
    if not rows:
        raise FileError("found no line of numbers under the headings")
    cells = split_cells(next(iter(rows.values())), delimiter)
    headings = renamed(header or [""] * len(cells), renaming) if header or renaming else []
    texts = _text_columns(headings, cells)
    if texts and delimiter:  # text may hold a # or be empty
        rows = {number: _padded(lines[number - 1], delimiter, len(headings)) for number in rows}
    numbers = read_numbers(with_decimal_points(rows, delimiter), delimiter, texts)
    if headings and len(headings) != numbers.shape[1]:
        raise FileError(f"found {numbers.shape[1]} cells under {len(headings)} headings", min(rows))
    if not headings:
        return [Column(Heading(""), numbers)], False
    columns = list(numbers.T)
    if numbers.dtype.kind == "c":  # one complex column makes the parser read all so
        is_value = (one.role in ("", "value") for one in headings)
        columns = [x if value or x.imag.any() else x.real for x, value in zip(columns, is_value, strict=True)]
    if texts:
        if len(numbers) < len(rows):
            number = next(number for number, line in rows.items() if line.count('"') % 2)
            raise FileError("a cell in quotes goes on to the next line. Keep each row on one line", number)
        table = np.loadtxt(rows.values(), object, comments=None, delimiter=delimiter, quotechar='"', usecols=texts)
        for n, written in zip(texts, table.reshape(len(rows), -1).T, strict=True):
            columns[n] = _tidy(path, written.tolist(), as_text=headings[n].role in ("label", "group"))
    return [Column(heading, values, 0) for heading, values in zip(headings, columns, strict=True)], bool(header)


def _rows_from(lines: Sequence[str], start: int) -> dict[int, str]:
    """The lines that hold anything but a comment, by their number from 1."""
    body = lines[start:]
    text = "".join(body)
    is_plain = not any(mark in text for mark in ('"', "#", "%", "!", "END"))
    tidied = [line.rstrip(" \t,;") for line in body] if is_plain else map(_bare, body)
    return {number: line for number, line in enumerate(tidied, start + 1) if line}


def _tidy(path: Path, cells: list[str], as_text: bool) -> Array:
    """A column that may hold text: as numbers if they all are, and not too long to keep their digits."""
    numbers = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
    if any("\ufffd" in cell for cell in numbers):
        read_text(path)  # which names the line that is not UTF-8
    if _SUMMARY.fullmatch(cells[-1]) and len(cells) > 1 and cells.count(cells[-1]) == 1:
        raise FileError(f"the last row, named '{cells[-1].strip()}', seems to sum up the others. Remove or rename it")
    distinct = np.array([unguarded(clean_cell(cell)) for cell in numbers])
    with contextlib.suppress(ValueError):
        if not as_text and np.abs(values := np.strings.replace(distinct, ",", ".").astype(float)).max() < 2**53:
            distinct = values
    return distinct[np.fromiter(map(numbers.get, cells), np.intp, len(cells))]


def _bare(line: str) -> str:
    """Without comments and trailing empty cells."""
    if "#" in line or "%" in line or "!" in line or line.startswith("END"):
        line = _COMMENT.sub("", line)
    return line.rstrip(" \t,;") if line.strip(_BLANK) else ""


def _padded(line: str, delimiter: str, width: int) -> str:
    line = line.rstrip(" \t,;")
    return line + delimiter * (width - 1 - (QUOTED.sub("", line) if '"' in line else line).count(delimiter))


@functools.lru_cache(maxsize=2**12)
def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _first_row(lines: Sequence[str]) -> int:
    """The first line that is mostly numbers, or that has one under a line of known headings."""
    above: list[str] = []
    for index, line in enumerate(lines):
        if not (bare := _bare(line[:500])):
            continue
        words, cells = WORD.findall(bare), split_cells(bare, _delimiter(bare))
        if 2 * sum(map(_is_number, words)) > len(words):
            return index
        headed = len(above) >= len(cells) > 1 and 2 * sum(read_heading(c).is_known for c in above) > len(above)
        if headed and any(map(_is_number, cells)) and not any(map(_is_number, above)):
            return index
        above = cells
    raise FileError("found no line of numbers")


def _delimiter(line: str) -> str | None:
    """None stands for any run of white space."""
    line = QUOTED.sub('""', line[:2000])
    candidates = () if _TWO_COMMAS.search(line) else (";", "|", "\t")
    for delimiter in candidates:
        if delimiter in line.rstrip() and f",{delimiter}" not in line and (delimiter != "\t" or "\t" in line.strip()):
            return delimiter
    decimal_commas = _SPACE_BETWEEN_NUMBERS.search(line) and all(word.count(",") < 2 for word in line.split())
    return None if decimal_commas or "," not in line else ","


def _header(lines: Sequence[str], first: int, delimiter: str | None) -> tuple[list[str], int]:
    """The headings, if there are any, and the index of the line at which the rows under them start."""
    row = split_cells(_bare(lines[first]), delimiter)
    below = next(filter(None, map(_bare, lines[first + 1 : first + 100])), "")
    if _is_axis_with_names(row, split_cells(below, delimiter)):
        return [row[0] or "index", *row[1:]], first + 1
    above = [index for index in range(first - 1, -1, -1) if lines[index].strip(_BLANK + "#%!=")]
    cells_of = {index: split_cells(lines[index].lstrip("#%! ").rstrip(" \t,;"), delimiter) for index in above}
    units = cells_of[last := above.pop(0)] if len(above) > 1 and _are_units(cells_of[above[0]]) else []

    def is_heading(index: int) -> bool:
        cells = cells_of[index]
        known = sum(read_heading(cell).is_known and not _is_number(cell) for cell in cells)
        if not (delimiter and _bare(lines[index])):  # among words or in a comment, a title could fit by chance
            return known == len(cells) == len(row)
        return (
            2 * known > len(cells) > 1 and 2 * len(cells) > len(row) and (index == above[0] or len(cells) >= len(row))
        )

    def is_row(index: int) -> bool:
        """With too few numbers to have passed for one. Between words, a number could be a title's."""
        cells = cells_of[index]
        if not _bare(lines[index]) or len(cells) != len(row):
            return False
        return any(map(_is_number, cells if delimiter else cells[:1])) or (
            any(map(_MISSING.fullmatch, cells)) and any(map(_is_number, cells))
        )

    index = next(filter(is_heading, above), -1)
    if index < 0:  # the line next to the numbers, if it is as wide
        if spoilt := list(itertools.takewhile(is_row, above)):
            return [], spoilt[-1]
        if not above or not _bare(lines[index := above[0]]) or len(cells_of[index]) != len(row):
            return [], first
    cells = cells_of[index]
    if len(cells) > 1 and len(set(cells)) == 1:
        raise FileError(f"expected numbers or headings, found '{cells[0]}' in every column", index + 1)
    if len(cells) == len(row) - 1 and lines[index].startswith('"'):  # R leaves out the corner
        cells = ["", *cells]
    for column, unit in enumerate(units[: len(cells)]):
        if not re.search(rf"(?<![^\W_]){re.escape(unit.strip('[]()-'))}\W*$", cells[column]) and unit.strip("[]()-"):
            cells[column] = f"{cells[column]} {unit}".strip()
    return [cells[0] or "index", *cells[1:]], (last if units else index) + 1


def _are_units(cells: Sequence[str]) -> bool:
    headings = [read_heading(cell) for cell in cells]
    is_marked = any(one.unit or one.text.strip("[]()") in ("-", "s") for one in headings)
    return is_marked and not any(one.word or len(one.stem) > 1 for one in headings)


def _is_axis_with_names(row: Sequence[str], below: Sequence[str]) -> bool:
    """Such as `label,10.0,10.1,10.3`, or `,0,1,2,3` with its empty corner."""
    words = [column for column, cell in enumerate(row) if not cell[-1:].isdigit() or cell[0].isalpha()]
    try:
        numbers = np.array([cell.replace(",", ".") for cell in row if _is_number(cell)], float) if words else np.ones(0)
    except ValueError:
        return False
    if len(numbers) < 2 or not (np.diff(numbers) * np.sign(numbers[-1] - numbers[0]) > 0).all():
        return False
    if all(len(read_heading(row[column]).word) > 1 or read_heading(row[column]).unit for column in words):
        return not any(re.search(r"\d", row[column]) for column in words)  # `run 1` names a row
    is_count = np.array_equal(numbers, np.arange(len(numbers)))
    return words == [0] and (is_count or runs_evenly(numbers)) and (not row[0] or all(map(_is_number, below)))


def _text_columns(headings: Sequence[Heading], cells: Sequence[str]) -> list[int]:
    """Those that may hold text. Where the values have headings of their own, that is all but they and the axes."""
    members = series_members(tuple(headings))
    values = [member or one.role in PARTS or bool(one.channel) for one, member in zip(headings, members, strict=True)]
    named_values = any(values)
    return [
        column
        for column, one in enumerate(headings)
        if one.text and not values[column] and one.role not in UNITS_OF
        if named_values or one.role in (*NAMES, "ignore") or not _is_number([*cells, *[""] * len(headings)][column])
    ]
