"""CSV tables that people edit, such as a manifest."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import FileError, reading
from .files import read_text

_DELIMITERS = ",;\t|"
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """By column name, with no surrounding spaces."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    """In lower case, with `_` for spaces."""
    rows: list[Row]
    delimiter: str
    above: str
    """The lines above the header, such as a title."""


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The rows under the first line that names all the required columns. Titles above it and blank rows are passed."""
    with reading(path):
        return _table(io.StringIO(read_text(path)).readlines(), required)


def _table(lines: list[str], required: Sequence[str]) -> Table:
    start, delimiter, header = _find_header(lines, required)
    names = [name for name in header if name]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise FileError(f"the column '{repeated[0]}' appears twice", start + 1)
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for fields in reader:
            line, cells = start + 1 + reader.line_num, [clean_cell(field) for field in fields]
            if strays := [cell for index, cell in enumerate(cells) if cell and not any(header[index : index + 1])]:
                raise FileError(f"'{strays[0]}' stands in a column that has no name", line)
            if any(cells):
                by_name = dict(zip(header, cells, strict=False))
                rows.append(Row(line, {name: by_name.get(name, "") for name in names}))
    except csv.Error as error:
        raise FileError(str(error), start + 1 + reader.line_num) from None
    return Table(names, rows, delimiter, "".join(lines[:start]))


def yes_or_no(text: str, default: bool = False) -> bool:
    """A cell that says yes or no. An empty one means the default."""
    if text and text.casefold() not in (*_YES, *_NO):
        raise FileError(f"expected yes or no, found '{text}'")
    return text.casefold() in _YES if text else default


def check_spelling(labels: Iterable[str]) -> None:
    """`Glass` and `glass` would otherwise be two classes."""
    spelling: dict[str, str] = {}
    for label in labels:
        if (other := spelling.setdefault(label.casefold(), label)) != label:
            raise FileError(f"the labels '{other}' and '{label}' differ only in case. Spell them alike")


def _find_header(lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            fields = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])
            header = [re.sub(r"[\s-]+", "_", clean_cell(field).casefold()) for field in fields]
            if set(required) <= set(header):
                return number, delimiter, header
    raise FileError(f"found no header line with the column(s) {', '.join(required)}")


def clean_cell(field: str) -> str:
    return unicodedata.normalize("NFC", field).replace("\N{NO-BREAK SPACE}", " ").strip()
