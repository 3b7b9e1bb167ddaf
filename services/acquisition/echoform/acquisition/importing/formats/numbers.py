"""Lines of text as rows of numbers. What is not a number is named with its line and column."""

import contextlib
import csv
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic_core import from_json

from echoform.contracts import Array

from ..errors import FileError

QUOTED = re.compile(r'"[^"]*"')
WORD = re.compile(r'[^\s,;|"()]+')

_WORD_AND_UNIT = re.compile(r'"[^"]*"|(?:\[[^\]]*\]|\([^)]*\)|\S)+(?:\s+(?:\[[^\]]*\]|\([^)]*(?<!\d[ij])\)))?')
_IMAGINARY = re.compile(r"\d[ij]")
_CERTAIN_DECIMAL = re.compile(r"\.(?!\d{3}(?![\deE]))|(?<![\d.])0?\.|\d{4}")
_MANY_DIGITS = re.compile(r"\d{15}")
_BLOCK_CHARACTERS = 2**16

Lines = Mapping[int, str]
"""By their number in the file, from 1."""


def split_cells(line: str, delimiter: str | None) -> list[str]:
    """A `delimiter` of None stands for any run of white space. A unit in brackets then stays with its heading."""
    if delimiter is None:
        is_plain = not any(mark in line for mark in '"([')
        return line.split() if is_plain else [cell.strip('"') for cell in _WORD_AND_UNIT.findall(line)]
    if '"' in line:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    return [cell.strip() for cell in line.split(delimiter)]


def with_decimal_points(lines: Lines, delimiter: str | None) -> Lines:
    """Every comma that does not part two cells is a decimal comma. A mark that may group thousands is refused."""
    if delimiter != ",":
        with_commas = {number: line for number, line in lines.items() if "," in line}
        changed = {number: line.replace(",", ".") for number, line in with_commas.items()}
    elif quoted := {number: line for number, line in lines.items() if '"' in line}:
        with_commas = {number: " ".join(QUOTED.findall(line)) for number, line in quoted.items()}
        changed = {number: QUOTED.sub(lambda cell: cell[0].replace(",", "."), line) for number, line in quoted.items()}
    else:
        return lines
    if (comma := _first_decimal(with_commas, ",")) and (point := _first_decimal(lines, ".")):
        raise FileError(
            f"found both {comma[1]} on line {comma[0]} and {point[1]} on line {point[0]}. "
            "Save the numbers without thousands separators"
        )
    lines = {**lines, **changed}
    # Beside whole numbers below 1000, a mark that is always three digits from the end may well group thousands.
    doubtful = None if any(map(_CERTAIN_DECIMAL.search, lines.values())) else _first_decimal(lines, ".")
    if doubtful and any(word.lstrip("+-").isdecimal() for line in lines.values() for word in WORD.findall(line)):
        number, value = doubtful
        advice = "Save the numbers without thousands separators, or all with decimals"
        raise FileError(f"cannot tell whether {value} means that or {value.replace('.', '')}. {advice}", number)
    return lines


def _first_decimal(lines: Lines, mark: str) -> tuple[int, str] | None:
    """The line's number, and the first number with this mark between its digits."""
    decimal = re.compile(rf"(?<![\w.:])\d+[{mark}]\d+(?![\d.:])")
    return next(((number, found[0]) for number, line in lines.items() if (found := decimal.search(line))), None)


def read_numbers(lines: Lines, delimiter: str | None, texts: Sequence[int]) -> Array:
    """(row, column), real or complex. The columns of `texts` are not parsed, and hold nothing of meaning."""
    rows = list(lines.values())
    with contextlib.suppress(ValueError):
        return _parsed(rows, float, delimiter, texts)
    if any(map(_IMAGINARY.search, rows)):  # or a bookkeeper's (2) would pass for a complex number
        with contextlib.suppress(ValueError):
            return _parsed([row.replace("i", "j") for row in rows], complex, delimiter, texts)
    raise _first_fault(lines, delimiter, texts)


def read_rows(lines: Lines, width: int) -> Array:
    """(row, `width`) real numbers between white space, for a format that fixes how many there are."""
    with contextlib.suppress(ValueError):
        if (numbers := _parsed(list(lines.values()), float, None, ())).shape[1] == width:
            return numbers
    raise _first_fault(lines, None, (), width)


def _parsed(rows: Sequence[str], dtype: type, delimiter: str | None, texts: Sequence[int]) -> Array:
    if not texts and _MANY_DIGITS.search(f"{rows[0]} {rows[-1]}"):
        with contextlib.suppress(ValueError, OverflowError):
            return _as_json(rows, delimiter)
    skipped: Any = dict.fromkeys(texts, bool)
    return np.loadtxt(rows, dtype, comments=None, delimiter=delimiter, converters=skipped, quotechar='"', ndmin=2)


def _as_json(rows: Sequence[str], delimiter: str | None) -> Array:
    """For numbers with all the digits of double precision, pydantic's parser is twice as fast as NumPy's."""
    if delimiter is None and rows[0].split() != rows[0].split(" "):
        rows = [" ".join(row.split()) for row in rows]
    separator, step = delimiter or " ", 1 + _BLOCK_CHARACTERS // len(rows[0])
    blocks = []
    for start in range(0, len(rows), step):
        text = "\n".join(rows[start : start + step]).replace(separator, ",")
        if any(mark in text for mark in '"[{lu'):  # what JSON has besides numbers
            raise ValueError("not plain numbers")
        blocks.append(np.array(from_json("[[" + text.replace("\n", "],[") + "]]"), float))
    return np.concatenate(blocks)


def _first_fault(lines: Lines, delimiter: str | None, texts: Sequence[int], width: int = 0) -> FileError:
    first = min(lines)
    usual = width or len(split_cells(lines[first], delimiter))
    for number, line in lines.items():
        cells = split_cells(line, delimiter) if delimiter else line.split()
        for column, cell in enumerate(cells, 1):
            if column - 1 not in texts and not _parses(cell.strip('"'), may_be_complex=not width):
                may_be_text = number == first and not (texts or width) and cell and not re.search(r"\d", cell)
                hint = f". If it is a column of text, name it, as in `headings: {{{column}: label}}`"
                problem = f"expected a number in column {column}, found '{cell[:30]}'"
                return FileError(problem + hint if may_be_text else problem, number)
        if len(cells) != usual:
            rule = f"expected {width}" if width else f"line {first} has {usual}"
            return FileError(f"found {len(cells)} numbers, but {rule}", number)
    return FileError("the numbers are not all written in the same way")


def _parses(cell: str, may_be_complex: bool) -> bool:
    try:
        complex(cell.replace("i", "j")) if may_be_complex and _IMAGINARY.search(cell) else float(cell)
    except ValueError:
        return False
    return True
