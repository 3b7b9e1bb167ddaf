"""scenes.csv: the one file of a campaign that people edit."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from echoform.contracts import InputError
from echoform.contracts.errors import suggest

from .durable import replace_file
from .importing.table import read_table, yes_or_no
from .order import ScanName, split_labels

COLUMNS = ("scene", "take", "labels", "use", "note")
_FORMULA_START = r"'*[=+\-@]"


@dataclass
class SheetRow:
    cells: dict[str, str]
    line: int = 0

    @property
    def name(self) -> ScanName:
        take = re.fullmatch(r"(\d{1,9})(?:[.,]0+)?", self.cells["take"] or "1", re.ASCII)
        if not take:
            raise InputError(f"expected a whole number as the take, found '{self.cells['take']}'")
        return ScanName(self.cells["scene"], int(take[1]))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(split_labels(self.cells["labels"]))

    @property
    def use(self) -> bool:
        return yes_or_no(self.cells["use"], default=True)


class Sheet:
    """Saving keeps what its editor added: titles, further columns, their order, and the delimiter."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.header, self._delimiter, self._above = list(COLUMNS), ",", ""
        self.rows: dict[ScanName, SheetRow] = {}
        if not path.exists():
            return
        table = read_table(path, required=("scene",))
        self.header, self._delimiter, self._above = table.header, table.delimiter, table.above
        for column in COLUMNS[:-1]:
            if column not in table.header:
                raise InputError(f"{path}: the column '{column}' is missing. {suggest(column, table.header)}")
        for found in table.rows:
            row = SheetRow({column: _unguarded(text) for column, text in found.cells.items()}, found.line)
            try:
                name, _ = row.name, row.use
                if name in self.rows:
                    raise InputError(f"take {name.take} of '{name.scene}' is on line {self.rows[name].line} too")
            except InputError as error:
                raise InputError(f"{path}:{row.line}: {error}") from None
            self.rows[name] = row

    def add(self, name: ScanName, labels: tuple[str, ...], use: bool, note: str) -> None:
        """A take that is used replaces the earlier takes of its scene."""
        for other, row in self.rows.items():
            if use and other.scene == name.scene and other.take < name.take:
                row.cells["use"] = "no"
        if "note" not in self.header:
            self.header.append("note")
        cells = (name.scene, str(name.take), " | ".join(labels).strip(), "yes" if use else "no", note)
        self.rows[name] = SheetRow(dict(zip(COLUMNS, cells, strict=True)))

    def save(self) -> None:
        text = io.StringIO()
        text.write(self._above.replace("\n", "\r\n"))
        writer = csv.DictWriter(text, self.header, delimiter=self._delimiter)
        writer.writeheader()
        writer.writerows({column: _guarded(cell) for column, cell in row.cells.items()} for row in self.rows.values())
        # Without the byte-order mark, Excel would garble accented labels.
        replace_file(self.path, text.getvalue().encode("utf-8-sig"))


def _guarded(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula. Numbers need none."""
    return f"'{cell}" if re.match(_FORMULA_START, cell) and not re.fullmatch(r"[-+]\d+([.,]\d+)?", cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if re.match(f"'{_FORMULA_START}", cell) else cell
