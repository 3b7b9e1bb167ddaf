"""A campaign as one `scans` dataset, with its sheet applied."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from echoform.contracts import Array, Data, InputError
from echoform.contracts.errors import suggest

from .campaign import Campaign
from .order import BACKGROUND, ScanName
from .rig_file import span
from .sheet import COLUMNS, Sheet

_OVERRIDABLE = ("group", "day")


def read_campaign(folder: Path, range_offset: float | None = None) -> Data:
    """The scans that the sheet marks for use, with the sheet's labels and any columns that were added to it."""
    campaign = Campaign(folder)
    sheet = checked_sheet(campaign)
    names = sorted(name for name, row in sheet.rows.items() if row.use)
    scans = {name: campaign.open(name).read() for name in names}
    labels = {name: sheet.rows[name].labels for name in names}
    first = scans[names[0]]
    for name, scan in scans.items():
        for subject, expected, found in _differences(first, scan, BACKGROUND in labels.values(), range_offset is None):
            raise InputError(
                f"{sheet.path}:{sheet.rows[name].line}: '{name}' differs from '{names[0]}' in its {subject}: "
                f"{found}, not {expected}. Set 'use' to no for the scans of one sort"
                + (", or give the stage a range_offset" if subject == "range offset" else "")
            )
    recorded = [column for column in first.columns if column not in ("label", "background")]
    shared = [column for column in recorded if all(column in scan.columns for scan in scans.values())]
    columns = {column: np.concatenate([scan[column] for scan in scans.values()]) for column in shared}
    columns |= label_columns(labels) | _added_columns(sheet, names, columns)
    arrays = {**first.arrays, "signal": np.concatenate([scan["signal"] for scan in scans.values()])}
    offset = {} if range_offset is None else {"range_offset": range_offset}
    return replace(first, arrays=arrays, columns=columns, attributes={**first.attributes, **offset})


def checked_sheet(campaign: Campaign) -> Sheet:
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
    spellings: dict[str, str] = {}
    for name, label in ((name, label) for name, given in labelled.items() for label in given):
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            raise InputError(f"'{name}' has the label '{label}', and an earlier one is '{other}'. Spell them alike")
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
