"""Tables for the page, and rows for CSV files."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Value = str | float | int | bool | None
Record = Mapping[str, Value]


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    """Smaller, beneath the text."""
    shade: float | None = None
    """From 0 to 1."""
    strong: bool = False


@dataclass(frozen=True)
class Table:
    header: Sequence[Cell | str]
    rows: Sequence[Sequence[Cell | str]]
    labels: int = 1
    """How many leading columns hold names instead of numbers."""


def percent(share: float | None, signed: bool = False) -> str:
    return "\N{EN DASH}" if share is None else f"{100 * share:{'+' * signed}z.1f}".replace("-", "\N{MINUS SIGN}")


def between(interval: tuple[float, float] | None, signed: bool = False) -> str:
    return " to ".join(percent(end, signed) for end in interval) if interval else ""


def number(value: float | None, style: str = ",.0f") -> str:
    return "\N{EN DASH}" if value is None else f"{value:{style}}"


def as_csv(records: Sequence[Record]) -> bytes:
    """UTF-8 with the mark by which spreadsheets recognise it. Text never starts a formula."""
    header = list(dict.fromkeys(name for record in records for name in record))
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits on semicolons cannot start a cell in the middle of a label.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_inert(value) for value in row] for row in (header, *(map(r.get, header) for r in records)))
    return text.getvalue().encode("utf-8-sig")


def _inert(value: Value) -> Value:
    if isinstance(value, float):
        return float(f"{value:.6g}") if abs(value) < 1e5 else round(value)
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
