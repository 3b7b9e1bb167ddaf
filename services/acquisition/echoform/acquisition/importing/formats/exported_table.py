"""The CSV file of `orchestrator export`. Its rows may have been sorted, and a spreadsheet may have saved it again."""

import csv
import itertools
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from echoform.contracts import Array
from echoform.contracts.tables import ABOUT, unguarded

from ..errors import FileError
from .numbers import split_cells

_HEADINGS = re.compile(
    rf'(?=.*\b(?:value|imag)\b)(?=.*\bid\b).*?(?:([,;\t|])[ "]*{ABOUT}\b|\b{ABOUT}[ "]*([,;\t|]))', re.I
)
_MOST_TITLE_LINES = 20


def _opened(path: Path, errors: str = "strict") -> TextIO:
    with path.open("rb") as start:
        return path.open(encoding=json.detect_encoding(start.read(4)), errors=errors, newline="")


def exported_headings(path: Path) -> tuple[int, str, list[str]] | None:
    """Their line, the delimiter and the headings. None if the file is no export."""
    with _opened(path, errors="replace") as file:
        for number, line in enumerate(itertools.islice(file, _MOST_TITLE_LINES), 1):
            if ABOUT in line.lower() and (found := _HEADINGS.match(line)):
                delimiter = found[1] or found[2]
                return number, delimiter, [unguarded(cell) for cell in split_cells(line, delimiter)]
    return None


def read_exported_table(path: Path, values: bool) -> tuple[dict[str, Any], dict[str, Array]]:
    """The description, and with `values` every array and column."""
    top, delimiter, header = exported_headings(path) or (0, ",", [])
    place = [name.lower() for name in header].index(ABOUT)
    with _opened(path) as file:
        rows = csv.reader(itertools.islice(file, top, None), delimiter=delimiter, skipinitialspace=True)
        about = next((json.loads(row[place]) for row in rows if row[place:] and row[place].startswith("{")), None)
    if not about:
        raise FileError(f"the column '{ABOUT}' has lost its cell. Export it again, or remove that column")
    if not values:
        return about, {}
    columns, coordinates, measured, dtypes = (about[key] for key in ("columns", "coordinates", "values", "dtypes"))
    by_sample, parts = [*itertools.chain(*columns.values())], [*itertools.chain(*measured.values())]
    header = _as_exported(header, [ABOUT, *by_sample, *coordinates, *parts])
    distinct, codes, numbers = _read_rows(path, top, header, delimiter, [*by_sample, *coordinates], parts)

    sample, first, named = codes["id"], np.unique(codes["id"], return_index=True)[1], {}
    for name, own in columns.items():
        slots = [_typed(heading, distinct[heading], dtypes[name])[codes[heading][first]] for heading in own]
        named[name] = np.stack(slots, axis=1) if len(about["axes"][name]) > 1 else slots[0]
    index, shape = [sample], [len(first)]
    for heading, name in coordinates.items():
        axis = _typed(heading, distinct[heading], dtypes.get(name, "int64"))
        axis, rank = (axis, np.arange(len(axis))) if axis.dtype.kind == "U" else np.unique(axis, return_inverse=True)
        named |= {name: axis} if name in dtypes else {}
        index.append(rank[codes[heading]])
        shape.append(len(axis))

    # Each sample needs one row at every place, and the same columns in all its rows.
    cell = np.ravel_multi_index(index, shape)
    order = np.argsort(cell, kind="stable")
    at_odds = np.bincount(sample)[sample] != math.prod(shape[1:])
    at_odds[order[1:]] |= np.diff(cell[order]) == 0
    for heading in by_sample:
        at_odds |= codes[heading] != codes[heading][first][sample]
    if at_odds.any():
        odd_one = named["id"][sample[at_odds.argmax()]]
        raise FileError(f"rows are missing, repeated or at odds with each other, as for the id '{odd_one}'")
    for name, own in zip(measured, np.split(numbers[order], len(measured), axis=1), strict=True):
        whole = np.ascontiguousarray(own).view(complex if len(measured[name]) > 1 else float)
        named[name] = whole.astype(dtypes[name]).reshape(shape)
    return about, named


def _as_exported(header: Sequence[str], exported: Sequence[str]) -> list[str]:
    """The headings as they were spelled, which may have changed their order and case."""
    spellings = {name.casefold(): name for name in exported}
    header = [name if name in exported else spellings.get(name.casefold(), name) for name in header]
    known, found = Counter(exported), Counter(filter(None, header))
    if odd := (known - found) + (found - known):
        raise FileError(f"the column '{min(odd)}' has been added, removed or renamed since the export")
    return header


def _read_rows(
    path: Path, top: int, header: list[str], delimiter: str, keys: list[str], values: list[str]
) -> tuple[dict[str, list[str]], dict[str, Array], Array]:
    """For each of the `keys`, its distinct cells and (row,) each row's place among them. Then (row, value) numbers."""
    places: dict[str, dict[str, int]] = {name: defaultdict(itertools.count().__next__) for name in keys}
    converters: Any = {header.index(name): places[name].__getitem__ for name in keys}
    converters |= {header.index(name): lambda cell: float(cell.replace(",", ".")) for name in values}
    is_empty_row = re.compile(rf'(?:"*[{delimiter}]){{{len(keys)},}}"*\s*| \s*').fullmatch
    dtype = [("keys", np.int32, (len(keys),)), ("values", float, (len(values),))]
    with _opened(path) as file:
        counter = itertools.count(top + 1)  # it runs beside the lines, to name the one at fault
        is_spaced = f"{delimiter} " in next(itertools.islice(file, top - 1, None))
        lines: Iterable[str] = itertools.filterfalse(is_empty_row, itertools.compress(file, counter))
        if is_spaced:  # NumPy would keep the space after each delimiter
            lines = (re.sub(rf'("[^"]*")|(?<=[{delimiter}]) +', r"\1", line) for line in lines)
        try:
            rows = np.loadtxt(lines, dtype, None, delimiter, converters, usecols=[*converters], ndmin=1, quotechar='"')
        except UnicodeError:
            raise
        except ValueError:
            raise FileError(f"expected {len(header)} cells that end in numbers", next(counter) - 1) from None
    return {name: list(places[name]) for name in keys}, dict(zip(keys, rows["keys"].T, strict=True)), rows["values"]


def _typed(heading: str, cells: Sequence[str], dtype: str) -> Array:
    if dtype == "str":
        return np.array([unguarded(cell) for cell in cells])
    try:
        if dtype == "bool":
            return np.array([["false", "true"].index(cell.lower()) for cell in cells], bool)
        return np.array([cell.replace(",", ".") for cell in cells], dtype)
    except ValueError as error:
        raise FileError(f"expected {dtype} in the column '{heading}' ({error})") from None
