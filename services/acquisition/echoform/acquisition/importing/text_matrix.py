"""Matrices of numbers written as text."""

import contextlib
import re
from pathlib import Path

import numpy as np

from echoform.contracts import Array, InputError

from .axis_labels import runs_evenly
from .text import read_text

_COMMENT = re.compile(r"(^|\s)(%|#(?![#A-Z/0]{2,}[!?]?([,;\t]|$))).*")  # but #DIV/0! is a spreadsheet's bad cell
_CELL = re.compile(r'[^\s,;|"()]+')
_NUMBER = re.compile(r"[-+]?(\.?\d[-+.\deij]*|nan|inf)", re.IGNORECASE)
_SPACE_BETWEEN_NUMBERS = re.compile(r'[\dij)"]\s+[-+\d.("]')
_IMAGINARY = re.compile(r"\d[ij]")
_QUOTED = re.compile(r'"[^"]*"')
_CERTAIN_DECIMAL = re.compile(r"\.(?!\d{3}(?![\deE]))|(?<![\d.])0?\.|\d{4}")


def read_text_matrix(path: Path) -> Array:
    """Real or complex numbers parted by spaces, tabs, commas or semicolons, as (line, column).

    Decimal commas are read wherever a comma does not part the numbers. Headings above the numbers and `#` or `%`
    comments are left out.
    """
    # A heading's µ or ° may be in any encoding. Among the numbers, such a byte is reported like any other.
    text = read_text(path, errors="replace").replace("\N{MINUS SIGN}", "-")
    lines = dict(enumerate(text.split("\n"), 1))
    lines = {number: _COMMENT.sub("", line) if "#" in line or "%" in line else line for number, line in lines.items()}
    lines = {number: line.rstrip(" \t,;") for number, line in lines.items() if line.strip(' \t,;"')}
    first = next((number for number, line in lines.items() if _is_mostly_numbers(line)), None)
    if first is None:
        raise InputError(f"{path}: found no line of numbers")
    lines = {number: line for number, line in lines.items() if number >= first}

    delimiter = _delimiter(lines[first])
    if delimiter != ",":
        lines = {number: line.replace(",", ".") for number, line in lines.items()}
    elif '"' in text:
        lines = {number: _QUOTED.sub(lambda cell: cell[0].replace(",", "."), line) for number, line in lines.items()}
    _refuse_thousands_marks(path, lines)
    is_complex = any(_IMAGINARY.search(line) for line in lines.values() if "i" in line or "j" in line)
    dtype = complex if is_complex else float
    if is_complex:
        lines = {number: line.replace("i", "j") for number, line in lines.items()}
    if delimiter and not lines[first].partition(delimiter)[0].strip(' "'):  # the empty corner of a numbered table
        _refuse_unless_labels(path, first, lines[first].partition(delimiter)[2], delimiter)
        lines = {number: line.partition(delimiter)[2] for number, line in lines.items()}
    try:
        return _parse(list(lines.values()), delimiter, dtype)
    except ValueError:
        raise _first_fault(path, lines, delimiter, dtype) from None


def _is_mostly_numbers(line: str) -> bool:
    """A first row with one bad cell must be reported, not taken for a heading."""
    cells = _CELL.findall(line[:500])
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells)


def _delimiter(line: str) -> str | None:
    """None stands for any run of white space."""
    for delimiter in ";|\t":
        if delimiter in line.strip() and f",{delimiter}" not in line:
            return delimiter
    return None if _SPACE_BETWEEN_NUMBERS.search(line) or "," not in line else ","


def _parse(lines: list[str], delimiter: str | None, dtype: type) -> Array:
    return np.loadtxt(lines, dtype=dtype, delimiter=delimiter, quotechar='"', comments=None, ndmin=2)


def _refuse_unless_labels(path: Path, number: int, line: str, delimiter: str) -> None:
    with contextlib.suppress(ValueError):
        if runs_evenly(_parse([line], delimiter, float)[0]):
            return
    raise InputError(f"{path}:{number}: column 1 is empty")


def _refuse_thousands_marks(path: Path, lines: dict[int, str]) -> None:
    """Beside whole numbers below 1000, a mark that is always three digits from the end may well group thousands."""
    if any(_CERTAIN_DECIMAL.search(line) for line in lines.values()):
        return
    marked = [(number, found[0]) for number, line in lines.items() if (found := re.search(r"\d+\.\d+", line))]
    if marked and any("." not in cell for line in lines.values() for cell in _CELL.findall(line)):
        number, value = marked[0]
        raise InputError(
            f"{path}:{number}: cannot tell whether {value} means that or {value.replace('.', '')}. "
            "Save the numbers without thousands separators, or all with decimals"
        )


def _first_fault(path: Path, lines: dict[int, str], delimiter: str | None, dtype: type) -> InputError:
    first = min(lines)
    width = len(lines[first].split(delimiter))
    for number, line in lines.items():
        cells = line.split(delimiter)
        if not _parses(line, delimiter, dtype):
            column, cell = next(((n, c) for n, c in enumerate(cells, 1) if not _parses(c, delimiter, dtype)), (1, line))
            return InputError(f"{path}:{number}: expected a number in column {column}, found '{cell[:30]}'")
        if len(cells) != width:
            return InputError(f"{path}:{number}: found {len(cells)} numbers, but line {first} has {width}")
    return InputError(f"{path}: the numbers are not all written in the same way")


def _parses(text: str, delimiter: str | None, dtype: type) -> bool:
    try:
        return bool(text.strip() and _parse([text], delimiter, dtype).size)
    except ValueError:
        return False
