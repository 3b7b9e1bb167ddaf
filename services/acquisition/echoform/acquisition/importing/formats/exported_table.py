"""The CSV file of `orchestrator export`. Its rows may have been sorted, and a spreadsheet may have saved it again."""

import csv
import itertools
import json
import math
import operator
import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from echoform.contracts import Array
from echoform.contracts.tables import ABOUT, unguarded

from ..errors import FileError

_HEADINGS = re.compile(
    rf'(?=.*\b(?:value|imag)\b)(?=.*\bid\b).*?(?:([,;\t|])[ "]*{ABOUT}\b|\b{ABOUT}[ "]*([,;\t|]))', re.I
)
_MOST_TITLE_LINES = 20

_Cells = tuple[str, ...]


def rows_of(path: Path, errors: str = "strict") -> Iterator[tuple[int, list[str]]]:
    """The headings and then each row, with its line number. Nothing if the file is no export."""
    with path.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))
    with path.open(encoding=encoding, errors=errors, newline="") as file:
        for above, line in enumerate(itertools.islice(file, _MOST_TITLE_LINES)):
            if ABOUT in line.lower() and (found := _HEADINGS.match(line)):
                reader = csv.reader(
                    itertools.chain([line], file), delimiter=found[1] or found[2], skipinitialspace=True
                )
                yield from ((above + reader.line_num, row) for row in reader if any(map(str.strip, row)))


def read_exported_table(path: Path, values: bool) -> tuple[dict[str, Any], dict[str, Array]]:
    header = [unguarded(cell.strip()) for cell in next(rows_of(path))[1]]
    place = [name.lower() for name in header].index(ABOUT)
    cells = (row[place] for _, row in rows_of(path))
    if not (about := next((json.loads(cell) for cell in cells if cell.startswith("{")), None)):
        raise FileError(f"the column '{ABOUT}' has lost its cell. Export it again, or remove that column")
    if not values:
        return about, {}
    columns, measured, dtypes = about["columns"], about["values"], about["dtypes"]
    groups = [[*itertools.chain(*columns.values())], list(about["coordinates"]), [*itertools.chain(*measured.values())]]
    known = Counter([ABOUT, *itertools.chain(*groups)])
    spellings = {name.casefold(): name for name in known}
    header = [name if name in known else spellings.get(name.casefold(), name) for name in header]
    found = Counter(filter(None, header))
    if odd := (known - found) + (found - known):
        raise FileError(f"the column '{min(odd)}' has been added, removed or renamed since the export")
    samples, places, (sample, at), numbers = _read_rows(path, header, *groups)

    written = dict(zip(groups[0], zip(*samples, strict=True), strict=True))
    named = {}
    for name, own in columns.items():
        slots = [_typed(heading, written[heading], dtypes[name]) for heading in own]
        named[name] = np.stack(slots, axis=1) if len(about["axes"][name]) > 1 else slots[0]
    index, shape = [sample], [len(samples)]
    for name, along in zip(about["coordinates"].values(), zip(*places, strict=True), strict=True):
        typed = _typed(name, along, dtypes.get(name, "int64"))
        distinct, first, codes = np.unique(typed, return_index=True, return_inverse=True)
        order = np.argsort(first if distinct.dtype.kind == "U" else distinct)
        named |= {name: distinct[order]} if name in dtypes else {}
        index.append(np.argsort(order)[codes][at])
        shape.append(len(distinct))
    if math.prod(shape) != len(sample) or np.bincount(cell := np.ravel_multi_index(index, shape)).max() > 1:
        odd_one = named["id"][np.abs(np.bincount(sample) - len(places)).argmax()]
        raise FileError(f"rows are missing, repeated or at odds with each other, as for the id '{odd_one}'")
    for name, parts in zip(measured, np.split(numbers[np.argsort(cell)], len(measured), axis=1), strict=True):
        whole = np.ascontiguousarray(parts).view(complex if len(measured[name]) > 1 else float)
        named[name] = whole.astype(dtypes[name]).reshape(shape)
    return about, named


def _read_rows(
    path: Path, header: list[str], columns: list[str], coordinates: list[str], values: list[str]
) -> tuple[list[_Cells], list[_Cells], Array, Array]:
    """The distinct samples and places as written, (2, row) the number of each row's, and (row, value) its values."""
    pick = operator.itemgetter(*map(header.index, [*columns, *coordinates, *values]))
    first, last = len(columns), len(columns) + len(coordinates)
    samples: dict[_Cells, int] = {}
    places: dict[_Cells, int] = {}
    codes, numbers = array("q"), array("d")
    for line, row in itertools.islice(rows_of(path), 1, None):
        try:
            cells = pick(row)
            numbers.extend([float(cell.replace(",", ".")) for cell in cells[last:]])
        except (ValueError, IndexError):
            raise FileError(f"expected {len(header)} cells that end in numbers", line) from None
        codes.append(samples.setdefault(cells[:first], len(samples)))
        codes.append(places.setdefault(cells[first:last], len(places)))
    return list(samples), list(places), np.reshape(codes, (-1, 2)).T, np.reshape(numbers, (-1, len(values)))


def _typed(heading: str, cells: Sequence[str], dtype: str) -> Array:
    if dtype == "str":
        return np.array([unguarded(cell) for cell in cells])
    try:
        if dtype == "bool":
            return np.array([["false", "true"].index(cell.lower()) for cell in cells], bool)
        return np.strings.replace(cells, ",", ".").astype(dtype)
    except ValueError as error:
        raise FileError(f"expected {dtype} in the column '{heading}' ({error})") from None
