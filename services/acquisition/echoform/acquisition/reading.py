"""A campaign as one `scans` dataset, with its sheet applied."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from echoform.contracts import Array, Data, InputError
from echoform.contracts.errors import suggest
from echoform.contracts.fingerprints import fingerprinted

from .campaign import Campaign
from .fitting import RANGE_OFFSET, START, differences, label_columns, shape_of
from .order import ScanName
from .sheet import COLUMNS, Sheet

_OVERRIDABLE = ("group", "day")


class CampaignReader:
    """Reads the scans in use. It checks the sheet at once, and each scan against the first as it is read."""

    def __init__(self, folder: Path, range_offset: float | None = None, only: ScanName | None = None) -> None:
        """`only` reads that one scan, in use or not."""
        self._campaign, self._range_offset = Campaign(folder), range_offset
        self._sheet = self._campaign.sheet_with(only) if only else _checked_sheet(self._campaign)
        self.names = [only] if only else sorted(name for name, row in self._sheet.rows.items() if row.use)
        self._labels = label_columns({name: self._sheet.rows[name].labels for name in self.names})
        self.first = self._campaign.open(self.names[0]).read()

    def read(self, rows: slice = slice(None)) -> Data:
        names, first = self.names[rows], self.first
        scans = [self._read_one(name) for name in names]
        recorded = [column for column in first.columns if column not in ("label", "background")]
        columns = {column: np.concatenate([scan[column] for scan in scans]) for column in recorded}
        columns |= {"scene": columns["group"], **_added_columns(self._sheet, names, columns)}
        columns |= {column: values[rows] for column, values in self._labels.items()}
        arrays = {**first.arrays, "signal": np.concatenate([scan["signal"] for scan in scans])}
        offset = {} if self._range_offset is None else {"range_offset": self._range_offset}
        return fingerprinted(replace(first, arrays=arrays, columns=columns, attributes={**first.attributes, **offset}))

    def _read_one(self, name: ScanName) -> Data:
        scan, sheet = self._campaign.open(name).read(), self._sheet
        allowed = [] if self._labels["background"].any() else [START]  # a background serves one stretch of rail
        allowed += [] if self._range_offset is None else [RANGE_OFFSET]
        for subject, difference in differences(shape_of(scan), shape_of(self.first), allowed).items():
            raise InputError(
                f"{sheet.path}:{sheet.rows[name].line}: '{name}' differs from '{self.names[0]}' in its {subject}: "
                f"{difference}. Set 'use' to no for the scans of one sort"
                + (", or give the stage a range_offset" if subject == RANGE_OFFSET else "")
            )
        return scan


def _checked_sheet(campaign: Campaign) -> Sheet:
    """The sheet, if it has a row for every scan and a scan for every row in use."""
    stored = campaign.finished()
    if not stored:
        raise InputError(f"{campaign.folder} is not a campaign with a finished scan: it has none in 'scans'")
    sheet = campaign.sheet()
    for name, row in sheet.rows.items():
        if row.use and name not in stored:
            hint = suggest(str(name), map(str, stored))
            raise InputError(f"{sheet.path}:{row.line}: the campaign has no scan '{name}' (scene.take). {hint}")
    for name in stored:
        if name not in sheet.rows:
            raise InputError(
                f"{sheet.path}: the scan '{name}' has no row. Add one with scene {name.scene} and take {name.take}; "
                "to leave the scan out, set its 'use' to no"
            )
    if not any(row.use for row in sheet.rows.values()):
        raise InputError(f"{sheet.path}: 'use' is no for every scan")
    return sheet


def _added_columns(sheet: Sheet, names: Sequence[ScanName], recorded: Mapping[str, Array]) -> dict[str, Array]:
    added = {}
    for column in (column for column in sheet.header if column not in COLUMNS):
        cells = np.array([sheet.rows[name].cells.get(column, "") for name in names])
        if column in _OVERRIDABLE:
            cells = np.where(cells == "", recorded[column], cells)
        elif column in (*recorded, "label", "background") or not column.isidentifier():
            raise InputError(f"{sheet.path}: '{column}' cannot name a column of your own. Use another word")
        added[column] = cells
    return added
