"""Importing measured rail scans."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from echoform.contracts import Array, Data
from echoform.contracts.units import Metres

from .catalogue import Entry, catalogue, scan_columns
from .columns import Column, axis_values, find
from .errors import FileError
from .headings import ANGLES
from .importer import Source, single_precision
from .labelled import LabelledTable, Layout, read_labelled
from .recordings import SweepImporter
from .samples import sample_columns
from .sweeps import Sweeps, same_within

_AXES_OF_ROWS = {"positions": ("position", "frequency"), "frequencies": ("frequency", "position")}


class ImportScans(SweepImporter):
    """Read rail scans from text, NumPy, MATLAB or Touchstone files: one for each scan, or one for each position."""

    gives: ClassVar[tuple[str, ...]] = ("scans",)
    own_axes: ClassVar[tuple[str, ...]] = ("position",)
    other_axes: ClassVar[tuple[str, ...]] = (*ANGLES, "range")

    step: Metres | None = Field(None, gt=0)
    """The distance between positions, unless the files state them."""
    axes: tuple[Literal["frequency", "position", "pol", "frame"], ...] | None = None
    """An array's dimensions, in order. Frames are repeated sweeps, and are averaged."""
    rows: Literal["positions", "frequencies"] | None = None
    """What a matrix's rows are: a short form of `axes`."""
    reverse: bool = False
    """Reverse the order of positions, for a carriage that moved towards lower x."""
    range_offset: Metres = 0.0
    """The radar's internal delay, as a distance."""

    @model_validator(mode="after")
    def _has_its_axes(self) -> Self:
        if self.axes and (self.rows or "frequency" not in self.axes or len(set(self.axes)) < len(self.axes)):
            raise ValueError("axes must include frequency, name no axis twice, and cannot go with rows")
        return self

    def _sources(self, files: Sequence[Path]) -> Sequence[Source]:
        layout = self._layout(axes=_AXES_OF_ROWS[self.rows] if self.rows else self.axes)

        def is_one_sweep(file: Path) -> bool:
            sweeps = self._file(file, layout)
            return len(sweeps.values) == sweeps.frames

        def read(row: int, entry: Entry) -> Data:
            scan = self._entry(entry, layout)
            own = {**scan.columns, **{name: column[row : row + 1] for name, column in columns.items()}}
            if "group" in scan.columns and not entry.fields.get("group"):
                own["group"] = scan.columns["group"]
            return Data("scans", scan.arrays, own, {"range_offset": self.range_offset})

        entries = catalogue(self.path, files, self.pattern, self.manifest, ("position",), is_one_sweep)
        columns = scan_columns(entries)
        return [Source(one.path, one.files, functools.partial(read, row, one)) for row, one in enumerate(entries)]

    def _table(self, file: Path, layout: Layout) -> LabelledTable:
        """With a distance taken as one along the rail. A table of two such coordinates is refused."""
        table = read_labelled(file, layout)
        if find(table.columns, "position") is None:
            columns = [one.as_role("position") if _is_distance(one) else one for one in table.columns]
            table = table._replace(columns=columns)
        across = [one for one in (*table.columns, *table.left_out) if one.heading.stem in ("y", "z") and one.varies()]
        if across and any(one.role == "position" and one.varies() for one in table.columns):
            across[0].leave_out("is a second axis of positions. Planar scans are not read")
        return table

    def _as_data(self, sweeps: Sweeps, pol: str) -> Data:
        sweeps = sweeps.mean_of_frames()
        count, is_real = len(sweeps.values), np.isrealobj(sweeps.values)
        if sum(size > 1 for size in sweeps.sizes.values()) > 1:
            raise FileError("has two dimensions of sweeps. Planar scans are not read. Name others in `axes`")
        if sweeps.scale and is_real:
            raise FileError(f"holds {sweeps.scale} with no phase, but a scan needs the mixer's output, or I and Q")
        if count == 1:
            raise FileError("holds one sweep, but a scan needs one at each of several positions")
        if count == 2 and 2 in sweeps.sizes.values() and is_real and not (sweeps.columns or self.axes or self.rows):
            advice = "Name them, as in `headings: [frequency, I, Q]`, or set `rows`"
            raise FileError(f"two columns may be I and Q, or two positions. {advice}")
        axis = find(sweeps.columns, "position") or next((one for one in sweeps.columns if one.unnamed), None)
        if others := [one for one in sweeps.columns if one is not axis]:
            others = same_within(others, np.zeros(1, int), np.zeros(count, int), "scan")
        order, position = self._positions(sweeps, axis)
        if self.reverse:
            order, position = order[::-1], position[-1] - position[::-1]
        values = sweeps.values if (np.diff(order) > 0).all() else sweeps.values[order]
        arrays = {
            "signal": single_precision(values.transpose(1, 2, 0)[None]),
            "pol": np.array(self._channels(sweeps, pol)),
            "frequency": sweeps.axis,
            "position": np.round(position - position[0], 12),
        }
        return Data("scans", arrays, sample_columns(others))

    def _positions(self, sweeps: Sweeps, axis: Column | None) -> tuple[Array, Array]:
        """The order of the sweeps along the rail, and their positions in that order."""
        order = np.arange(len(sweeps.values))
        position = None if self.step is None else self.step * order
        if axis is not None and not axis.counts() and axis.varies():
            order = np.argsort(axis.values, kind="stable")
            position = axis_values(axis.as_role("position").holding(axis.values[order]), position, "`step`")
            if not np.diff(position).all():
                raise FileError(f"{axis.heading.text} has {position[np.diff(position).argmin()]} m twice")
        if position is None:
            advice = "Set the distance between them, as in step: 1 cm"
            raise FileError(f"does not state its positions. {advice}", example={"step": "1 cm"})
        return order, position


def _is_distance(column: Column) -> bool:
    return column.role == "range" and not column.heading.word.startswith("r") and column.varies()
