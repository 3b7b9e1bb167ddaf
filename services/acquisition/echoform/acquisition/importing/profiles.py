"""Importing measured range profiles."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from echoform.contracts import Array, Data, Parameters
from echoform.contracts.fingerprints import as_text
from echoform.contracts.units import Metres

from .columns import find
from .errors import FileError
from .formats import ARRAY_SUFFIXES
from .importer import Importer, Source, single_precision
from .labelled import LabelledTable, Layout, read_labelled
from .parts import refuse_negative
from .samples import sample_columns
from .sweeps import Sweeps, as_sweeps


class RangeBins(Parameters):
    start: Metres
    """The range of the first bin."""
    stop: Metres
    """The range of the last bin."""


class ImportProfiles(Importer):
    """Read labelled range profiles from text, NumPy or MATLAB files."""

    gives: ClassVar[tuple[str, ...]] = ("profiles",)
    suffixes: ClassVar[tuple[str, ...]] = ARRAY_SUFFIXES
    own_axes: ClassVar[tuple[str, ...]] = ("range",)
    other_axes: ClassVar[tuple[str, ...]] = ("frequency",)

    range: RangeBins | None = None
    """Unless the files state their ranges, with a unit."""
    axes: tuple[Literal["sample", "frame", "pol", "range"], ...] | None = None
    """An array's dimensions, in order: by default `[sample, range]`. With no `sample`, a file is one sample."""
    scale: Literal["amplitude", "dB", "power", "signed"] | None = None
    """What real values are, unless their heading says so. dB and power are stored as amplitudes."""
    columns: dict[str, str] = {}
    """Per-sample columns, and the arrays or columns that hold them."""
    label: Literal["auto", "file", "folder"] | None = "auto"
    """The name to use as the label, unless `columns` gives one. `auto` prefers the file's own labels. Null for none."""
    frames: Literal["mean", "separate"] = "mean"
    """Average the magnitudes of a sample's repeated looks, or make each a sample. They then share a `group`."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.axes is not None and ("range" not in self.axes or len(set(self.axes)) < len(self.axes)):
            raise ValueError("axes must include range, and name no axis twice")
        if self.range and self.range.stop <= self.range.start:
            raise ValueError("range must stop beyond its start")
        return self

    def _sources(self, files: Sequence[Path]) -> Sequence[Source]:
        expected = np.array([self.range.start, self.range.stop]) if self.range else None
        layout = self._layout(scale=self.scale, aside=tuple(self.columns.values()), expected=expected)
        return [Source(file, [file], functools.partial(self._read_file, file, layout)) for file in files]

    def _read_file(self, file: Path, layout: Layout) -> Data:
        self._check_kind(table := read_labelled(file, layout))
        axes = self.axes or _usual_axes(table)
        sweeps = as_sweeps(table, "range", layout._replace(axes=axes), len(self.pol or "1"))
        if sum(size > 1 for name, size in sweeps.sizes.items() if name != "frame") > 1:
            raise FileError(f"the array has shape {table.values.shape}. Name its dimensions in `axes`")
        if not sweeps.scale and np.isrealobj(sweeps.values):
            refuse_negative(sweeps.values, "amplitude")
        sweeps = sweeps._replace(values=single_precision(sweeps.values))
        count = len(sweeps.values) // sweeps.frames
        if sweeps.frames > 1 and self.frames == "mean":  # of magnitudes, because phase drifts between frames
            sweeps = sweeps._replace(values=np.abs(sweeps.values)).mean_of_frames()

        name = "/".join([*file.parts[len(self.path.parts) : -1], file.stem])
        ids = [f"{name}/{row}" for row in range(count)] if count > 1 or "sample" in (axes or ()) else [name]
        columns = {"id": np.array(ids).repeat(sweeps.frames), **self._columns(file, sweeps)}
        if sweeps.frames > 1:
            columns = {"group": columns["id"], "scene": columns["id"], **columns}
            columns["id"] = np.array([f"{one}/{row % sweeps.frames}" for row, one in enumerate(columns["id"])])
        arrays = {"profile": sweeps.values, "pol": np.array(self._channels(sweeps)), "range": sweeps.axis}
        return Data("profiles", arrays, columns)

    def _columns(self, file: Path, sweeps: Sweeps) -> dict[str, Array]:
        named = {one.heading.text: one for one in sweeps.columns}
        columns = sample_columns([one for one in sweeps.columns if one.heading.text not in self.columns.values()])
        if self.label is None:
            columns.pop("label", None)
        elif self.label != "auto" or "label" not in columns:
            columns["label"] = np.full(len(sweeps.values), file.parent.name if self.label == "folder" else file.stem)
        for column, variable in self.columns.items():
            if variable not in named:
                raise FileError(f"'{variable}' should hold a name or number for each sample")
            values = named[variable].values
            columns[column] = as_text(values) if column in ("id", "label", "group") else values
        return columns


def _usual_axes(table: LabelledTable) -> tuple[str, ...] | None:
    """None where the file's own ranges show which dimension is theirs."""
    stacked = table.has_channels
    shape = [size for size in table.values.shape[: table.values.ndim - stacked] if size > 1]
    ranges = find(table.columns, "range")
    if ranges is not None and ranges.dimension == 0 and len(shape) > 1:
        # Otherwise it is the distance of each sample's object.
        is_axis = table.name != "bin" and (np.diff(ranges.values) > 0).all()
        return None if is_axis else ("sample", "range")
    if ranges is not None and ranges.values.size in shape and (len(shape) == 1 or ranges.values.size != shape[-1]):
        return None
    is_row = table.values.ndim - stacked == 2 and table.values.shape[0] == 1
    return ("range",) if len(shape) == 1 and not is_row else ("sample", "range")
