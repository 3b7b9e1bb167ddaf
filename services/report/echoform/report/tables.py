"""Tables for the page, and rows for CSV files."""

import csv
import io
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from echoform.contracts import Array
from echoform.contracts.tables import guarded
from echoform.signal.cuts import dbsm
from echoform.signal.intervals import Tally

_COLUMNS_ON_A4 = 9

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Value = str | float | int | bool | None
CsvRow = Mapping[str, Value]
Rows = Sequence[CsvRow] | Mapping[str, Array]
"""A CSV table: its records, or for a long one its columns, whose numbers are written as they are."""


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    """Smaller, beneath the text."""
    shade: float | None = None
    """From 0 to 1."""
    strong: bool = False


Row = Sequence[Cell | str]


@dataclass(frozen=True)
class Table:
    header: Row
    rows: Sequence[Row]
    labels: int = 1
    """How many leading columns hold names instead of numbers."""

    @property
    def pages(self) -> list[list[int]]:
        """Its columns in runs that fit on A4, each after those that hold the names."""
        values = range(self.labels, len(self.header))
        pages = math.ceil(len(values) / _COLUMNS_ON_A4)
        size = math.ceil(len(values) / pages) if values else 1
        return [[*range(self.labels), *values[start : start + size]] for start in range(0, len(values) or 1, size)]


@dataclass(frozen=True)
class Scale:
    """How levels are given. Only calibrated echoes have an RCS: the others are in their instrument's own unit."""

    quantity: str
    unit: str
    column: str
    """The end of a CSV column's name."""
    gain: float = 1.0

    @staticmethod
    def of(attributes: Mapping[str, Any]) -> "Scale":
        return RCS if attributes.get("calibrated", True) else RELATIVE

    @property
    def label(self) -> str:
        return f"{self.quantity} ({self.unit})"

    def level(self, field: Array) -> Array:
        return dbsm(field * self.gain)


RCS = Scale("RCS", "dBsm", "dbsm")
RELATIVE = Scale("Uncalibrated level", "dB", "db", (4 * math.pi) ** -0.5)  # 20 log |field|, as the instrument showed it


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def joined(*words: str) -> str:
    return " · ".join(filter(None, words))


def gigahertz(frequency: float) -> str:
    return f"{frequency / 1e9:.5g} GHz"


def percent(share: float | None, signed: bool = False) -> str:
    text = number(None if share is None else 100 * share, ".1f")
    return f"+{text}" if signed and text[0].isdigit() else text


def between(interval: tuple[float, float] | None, signed: bool = False) -> str:
    return " to ".join(percent(end, signed) for end in interval) if interval else ""


def score(tally: Tally, strong: bool = False) -> Cell:
    """In per cent, with its 95 % interval."""
    return Cell(percent(tally.accuracy), between(tally.interval()), strong=strong)


def ends_of(interval: tuple[float, float] | None, prefix: str = "") -> dict[str, Value]:
    """The CSV columns `low` and `high`."""
    low, high = interval or (None, None)
    return {f"{prefix}low": low, f"{prefix}high": high}


def number(value: float | None, style: str = ",.0f") -> str:
    return "\N{EN DASH}" if value is None else f"{value:z{style}}".replace("-", "\N{MINUS SIGN}")


def counted(count: int, noun: str, plural: str = "s") -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}{plural}"


def csv_name(stem: str, number: int) -> str:
    """For one of several files, counted from 1."""
    return f"{stem}-{number}.csv" if number > 1 else f"{stem}.csv"


def as_csv(table: Rows) -> bytes:
    """UTF-8 with the mark by which spreadsheets recognise it. Text never starts a formula."""
    if isinstance(table, Mapping):
        header = list(table)
        columns = [list(map(guarded, x.tolist())) if x.dtype.kind == "U" else x.tolist() for x in table.values()]
    else:
        header = list(dict.fromkeys(name for record in table for name in record))
        columns = [[_written(record.get(name)) for record in table] for name in header]
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits on semicolons cannot start a cell in the middle of a label.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(guarded, header))
    writer.writerows(zip(*columns, strict=True))
    return text.getvalue().encode("utf-8-sig")


def _written(value: Value) -> Value:
    if isinstance(value, float):
        return float(f"{value:.6g}") if abs(value) < 1e5 else round(value)
    return guarded(value) if isinstance(value, str) else value
