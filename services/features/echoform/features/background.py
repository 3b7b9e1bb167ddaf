"""Removing what does not belong to the objects: antenna leakage, and echoes of the laboratory."""

from dataclasses import replace
from typing import Literal

import numpy as np

from echoform.contracts import Array, Data, Dataset, InputError
from echoform.contracts.identity import identified
from echoform.signal.rail import Removal, without_background

Background = Literal["auto", Removal]

_BLOCK_BYTES = 32 * 2**20


def _without_empty_scene(scenes: Data, scans: Dataset) -> Array:
    """The signal of `scenes`, less the mean of the background scans of their day (of all, if days are not recorded)."""
    signal, days = np.empty_like(scenes["signal"]), _days(scenes)
    for day in np.unique(days):
        if not (empty := _is_background(scans) & (_days(scans) == day)).any():
            raise InputError(
                f"no background scan was taken on day '{day}', that of scan '{scenes['id'][days == day][0]}'. "
                "Add one, or set background: mean"
            )
        mean = scans.read(empty, ["signal"])["signal"].mean(axis=0)
        signal[days == day] = without_background(scenes["signal"][days == day], "measured", mean)
    return signal


def _days(scans: Data | Dataset) -> Array:
    return scans.columns.get("day", np.zeros(len(scans)))


def scene_blocks(scans: Dataset, growth: float = 1.0) -> list[Array]:
    """The rows that are not background scans, in blocks that stay small though their results grow so many times."""
    empty = _is_background(scans)
    if empty.all():
        raise InputError("there are only background scans, and no scan of a scene")
    blocks = (np.arange(block.start, block.stop)[~empty[block]] for block in scans.blocks(int(_BLOCK_BYTES / growth)))
    return [rows for rows in blocks if len(rows)]


def read_without_background(scans: Dataset, rows: Array, background: Background) -> Data:
    """These scans, with the background removed as asked. `auto` prefers a measured one, and never removes twice."""
    data, empty, removed = scans.read(rows), _is_background(scans), scans.attributes["background_removed"]
    data = replace(data, columns={name: x[rows] for name, x in identified(scans).items() if name != "background"})
    if background == "none" or (background == "auto" and removed != "none"):
        return data
    if background == "mean" or (background == "auto" and not empty.any()):
        if len(data["position"]) < 2:
            raise InputError("removing the mean sweep would erase a scan of one position. Set background: none")
        signal, removed = without_background(data["signal"], "mean"), "mean"
    elif empty.any():
        signal, removed = _without_empty_scene(data, scans), "measured"
    else:
        raise InputError("background: measured needs a scan of the empty scene, marked in the column 'background'")
    attributes = {**data.attributes, "background_removed": removed}
    return replace(data, arrays={**data.arrays, "signal": signal}, attributes=attributes)


def _is_background(scans: Dataset) -> Array:
    marks = scans.columns.get("background", np.zeros(len(scans), dtype=bool))
    if marks.dtype != bool:
        raise InputError(f"the column 'background' must be true or false, found '{marks[0]}'")
    return marks
