"""A campaign as one `scans` dataset, with its sheet applied."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from echoform.contracts import Array, Data, InputError
from echoform.contracts.errors import suggest

from .campaign import Campaign
from .importing.table import check_spelling
from .order import BACKGROUND, ScanName
from .rig_file import span
from .sheet import COLUMNS, Sheet

_OVERRIDABLE = ("group", "day")


def read_campaign(folder: Path, range_offset: float | None = None) -> Data:
    """The scans that the sheet marks for use, with the sheet's labels and any columns that were added to it."""
    return CampaignReader(folder, range_offset).read(slice(None))


class CampaignReader:
    """Checks the sheet at once, and each scan against the first as it is read."""

    def __init__(self, folder: Path, range_offset: float | None = None) -> None:
        self._campaign, self._range_offset = Campaign(folder), range_offset
        self._sheet = _checked_sheet(self._campaign)
        self.names = sorted(name for name, row in self._sheet.rows.items() if row.use)
        self._labels = label_columns({name: self._sheet.rows[name].labels for name in self.names})
        self.first = self._campaign.open(self.names[0]).read()

    def read(self, rows: slice) -> Data:
        names, first = self.names[rows], self.first
        scans = [self._read_one(name) for name in names]
        recorded = [column for column in first.columns if column not in ("label", "background")]
        columns = {column: np.concatenate([scan[column] for scan in scans]) for column in recorded}
        columns |= _added_columns(self._sheet, names, columns)
        columns |= {column: values[rows] for column, values in self._labels.items()}
        arrays = {**first.arrays, "signal": np.concatenate([scan["signal"] for scan in scans])}
        offset = {} if self._range_offset is None else {"range_offset": self._range_offset}
        return replace(first, arrays=arrays, columns=columns, attributes={**first.attributes, **offset})

    def _read_one(self, name: ScanName) -> Data:
        scan, sheet = self._campaign.open(name).read(), self._sheet
        same_start, same_offset = bool(self._labels["background"].any()), self._range_offset is None
        for subject, expected, found in _differences(self.first, scan, same_start, same_offset):
            raise InputError(
                f"{sheet.path}:{sheet.rows[name].line}: '{name}' differs from '{self.names[0]}' in its {subject}: "
                f"{found}, not {expected}. Set 'use' to no for the scans of one sort"
                + (", or give the stage a range_offset" if subject == "range offset" else "")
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


def label_columns(labels: Mapping[ScanName, tuple[str, ...]]) -> dict[str, Array]:
    """The columns `background` and, if any scan has labels, `label`."""
    columns = {"background": np.array([given == BACKGROUND for given in labels.values()])}
    labelled = {name: given for name, given in labels.items() if given and given != BACKGROUND}
    if not labelled:
        return columns
    first, slots = next((name, len(given)) for name, given in labelled.items())
    for name, given in labelled.items():
        if len(given) != slots:
            raise InputError(
                f"'{name}' has {len(given)} label(s) and '{first}' has {slots}. Each label stands for an equal share "
                "of the rail, so give all scans as many; a share may be empty, as in 'metal | | glass'"
            )
    check_spelling(label for given in labelled.values() for label in given)
    table = np.array([labelled.get(name, ("",) * slots) for name in labels])
    return {**columns, "label": table[:, 0] if slots == 1 else table}


def _added_columns(sheet: Sheet, names: Sequence[ScanName], recorded: Mapping[str, Array]) -> dict[str, Array]:
    added = {}
    for column in (column for column in sheet.header if column not in COLUMNS):
        cells = np.array([sheet.rows[name].cells[column] for name in names])
        if column in _OVERRIDABLE:
            cells = np.where(cells == "", recorded[column], cells)
        elif column in (*recorded, "label", "background") or not column.isidentifier():
            raise InputError(f"{sheet.path}: '{column}' cannot name a column of your own. Use another word")
        added[column] = cells
    return added


def _differences(first: Data, scan: Data, same_start: bool, same_offset: bool) -> Iterator[tuple[str, object, object]]:
    def traits(data: Data) -> dict[str, object]:
        return {
            "origin": "emulated" if data["emulated"][0] else "measured",
            "polarizations": " and ".join(data["pol"]),
            "channels": "I and Q" if np.iscomplexobj(data["signal"]) else "I alone",
            "sweep": f"{len(data['frequency'])} points of {span(data['frequency'])}",
            "positions": f"{len(data['position'])} over {data['position'][-1]:g} m",
            "start": f"{data['rail_start'][0]:g} m" if same_start else None,  # a background serves one stretch of rail
            "range offset": f"{data.attributes['range_offset']:g} m" if same_offset else None,
        }

    expected, found = traits(first), traits(scan)
    yield from (
        (subject, expected[subject], found[subject]) for subject in found if found[subject] != expected[subject]
    )
    for axis in ("frequency", "position"):
        if not np.allclose(first[axis], scan[axis], rtol=1e-9, atol=0):
            yield f"{axis} values", "the same", "others"
