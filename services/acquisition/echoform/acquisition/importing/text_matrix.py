"""Matrices of numbers written as text."""

import re
from pathlib import Path

import numpy as np

from echoform.contracts import Array, InputError

from .text import read_text

_COMMENT = re.compile(r"(^|\s)(%|#(?![#A-Z/0]{2,}[!?]?([,;\t]|$))).*")  # but #DIV/0! is a spreadsheet's bad cell
_CELL = re.compile(r'[^\s,;|"()]+')
_NUMBER = re.compile(r"[-+]?(\.?\d[-+.\deij]*|nan|inf)", re.IGNORECASE)
_SPACE_BETWEEN_NUMBERS = re.compile(r'[\dij)"]\s+[-+\d.("]')


def read_text_matrix(path: Path) -> Array:
    """Real or complex numbers parted by spaces, tabs, commas or semicolons, as (line, column).

    Decimal commas are read wherever a comma does not part the numbers. Headings above the numbers, `#` or `%` comments,
    and a first row or column that only counts 0, 1, 2... are left out.
    """
    text = read_text(path).replace("\N{MINUS SIGN}", "-")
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
    is_complex = bool(re.search(r"\d[ij]", lines[first]))
    if is_complex:
        lines = {number: line.replace("i", "j") for number, line in lines.items()}
    if delimiter and not lines[first].partition(delimiter)[0].strip(' "'):  # the empty corner of a numbered table
        lines = {number: line.partition(delimiter)[2] for number, line in lines.items()}
        _refuse_unless_numbering(path, first, lines[first], delimiter)
    try:
        matrix = _parse(list(lines.values()), delimiter, complex if is_complex else float)
    except ValueError:
        raise _first_fault(path, lines, delimiter) from None
    matrix = matrix[1:] if _counts(matrix[0]) else matrix
    return matrix[:, 1:] if _counts(matrix[:, 0]) else matrix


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


def _counts(values: Array) -> bool:
    return len(values) > 3 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _refuse_unless_numbering(path: Path, number: int, line: str, delimiter: str) -> None:
    cells = [cell.strip(' "') for cell in line.split(delimiter)]
    if not (all(cell.isdecimal() for cell in cells) and _counts(np.array(cells, dtype=float))):
        raise InputError(f"{path}:{number}: column 1 is empty")


def _first_fault(path: Path, lines: dict[int, str], delimiter: str | None) -> InputError:
    first = min(lines)
    width = len(lines[first].split(delimiter))
    for number, line in lines.items():
        cells = line.split(delimiter)
        for column, cell in enumerate(cells, 1):
            try:
                complex(cell.strip().strip('"'))
            except ValueError:
                return InputError(f"{path}:{number}: expected a number in column {column}, found '{cell[:30]}'")
        if len(cells) != width:
            return InputError(f"{path}:{number}: found {len(cells)} numbers, but line {first} has {width}")
    return InputError(f"{path}: the numbers are not all written in the same way")
