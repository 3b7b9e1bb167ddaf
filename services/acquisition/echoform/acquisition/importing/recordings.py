"""What rail scans and turntable measurements share: frequency sweeps, in files that their names put together."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from echoform.contracts import Array, Data, InputError, InputPath
from echoform.contracts.kinds import schema_for
from echoform.contracts.units import Band

from .catalogue import Entry
from .columns import WOBBLE, Column, axis_values, check_same_axis, end_to_end, find
from .errors import FileError, reading
from .formats import SUFFIXES
from .formats.touchstone import is_touchstone
from .headings import ANGLES, Heading
from .importer import Importer, check_alike, one_or_more
from .labelled import LabelledTable, Layout, read_labelled
from .series import Place, Recording
from .sweeps import Sweeps, as_sweeps

_ROUNDED_NAME = 0.5  # degrees

Ports = Annotated[
    tuple[Annotated[str, StringConstraints(pattern="^[Ss][1-9]{2}$", to_upper=True)], ...],
    Field(min_length=1),
    BeforeValidator(one_or_more, json_schema_input_type=str | list[str]),
]


class SweepImporter(Importer):
    suffixes: ClassVar[tuple[str, ...]] = SUFFIXES

    frequency: Band | None = None
    """The frequency sweep, unless the files state it."""
    parameter: Ports | None = None
    """The S-parameter to read, such as S21, or one for each of `pol`."""
    pattern: str | None = None
    """How files are named, such as `{label}/{scene}_{pol}`. `*` matches anything."""
    manifest: InputPath | None = None
    """In place of a pattern, a CSV table with the column `file` and one for each field."""
    conjugate: bool = False
    """Negate Q, for an I/Q mixer whose phase rises with range."""

    @model_validator(mode="after")
    def _one_source_of_names(self) -> Self:
        if self.pattern and self.manifest:
            raise ValueError("give a pattern or a manifest, not both")
        return self

    @abstractmethod
    def _as_data(self, sweeps: Sweeps, pol: str) -> Data:
        """One recording, whose name gives this polarization."""

    def _layout(self, **more: Any) -> Layout:
        return super()._layout(expected=self.frequency and self.frequency.frequencies(), **more)

    def _table(self, file: Path, layout: Layout) -> LabelledTable:
        return read_labelled(file, layout)

    def _file(self, file: Path, layout: Layout) -> Sweeps:
        if self.parameter and (is_touchstone(file) or not self.variable):
            layout = layout._replace(variables=self.parameter)
        layout = layout._replace(axes=None) if is_touchstone(file) else layout
        with reading(file):
            self._check_kind(table := self._table(file, layout))
            sweeps = as_sweeps(table, "frequency", layout, len(self.pol or "1"))
            if self.conjugate and np.isrealobj(sweeps.values):
                raise FileError("has real values, which `conjugate` cannot change. Leave it out")
        return sweeps._replace(values=sweeps.values.conj()) if self.conjugate else sweeps

    def _recording(self, recording: Recording, layout: Layout) -> Sweeps:
        """The sweeps of all its files, with what their names state."""
        pieces = {file: self._file(file, layout) for file in recording.files}
        (path, first), *others = pieces.items()
        for file, piece in others:
            check_same_axis("frequency", file, piece.axis, path, first.axis)
            if _form(piece) != _form(first):
                raise InputError(f"{file} has {_form(piece)}, but {path} has {_form(first)}")
        stated = []
        for file, place in recording.files.items():
            with reading(file):
                stated.append({one.heading.text: one for one in (*pieces[file].columns, *_named(pieces[file], place))})
        columns = [end_to_end([own[name] for own in stated]) for name in stated[0] if all(name in x for x in stated)]
        values = np.concatenate([piece.values for piece in pieces.values()]) if others else first.values
        return first._replace(values=values, columns=columns)

    def _entry(self, entry: Entry, layout: Layout) -> Data:
        """The recordings of all its polarizations, as the channels of one dataset."""
        pieces: list[Data] = []
        for pol, recording in entry.recordings.items():
            with reading(recording.path):
                pieces.append(self._as_data(self._recording(recording, layout), pol))
        first, *others = pieces
        if not others:
            return first
        for recording, piece in zip(entry.recordings.values(), pieces, strict=True):
            check_alike(recording.path, piece, entry.path, first, same_pols=False)
            for role in ANGLES:
                check_same_axis(role, recording.path, angles_of(piece, role), entry.path, angles_of(first, role))
        main = schema_for(first.kind).main_array()
        values = np.concatenate([piece[main] for piece in pieces], axis=1)
        return replace(first, arrays={**first.arrays, main: values, "pol": np.concatenate([x["pol"] for x in pieces])})


def angles_of(data: Data, role: str) -> Array:
    """(sample,) in degrees. Zeros if the files do not state them."""
    return data[role] if role in data else np.zeros(len(data[schema_for(data.kind).main_array()]))


def _named(sweeps: Sweeps, place: Place) -> list[Column]:
    """What a file's name adds to its content. Where the file holds many angles, the name only numbers it."""
    columns = []
    for role, (value, unit) in place.items():
        named = Column(Heading(f"the {role} in the name", role, role, unit), np.full(len(sweeps.values), value))
        other = {"theta": "elevation", "elevation": "theta"}.get(role, role)
        if (inside := find(sweeps.columns, role) or find(sweeps.columns, other) if role else None) is None:
            columns += [named] if role and (unit or role != "position") else []
        elif role != "position" and np.ptp(angles := axis_values(inside)) <= WOBBLE:
            error = (angles[0] if inside.role == role else 90 - angles[0]) - axis_values(named)[0]
            if abs((error + 180) % 360 - 180) > _ROUNDED_NAME:
                raise FileError(f"{inside.heading.text} is {angles[0]:g}, but its name says {value:g}")
    return columns


def _form(sweeps: Sweeps) -> str:
    kind = f"{'complex' if np.iscomplexobj(sweeps.values) else 'real'} {sweeps.scale or 'values'}"
    roles = sorted({one.role for one in sweeps.columns} & {"position", "theta", "phi", "elevation", "label", "group"})
    channels = ", ".join(sweeps.pols or [f"{sweeps.values.shape[1]} channel(s)"])
    frames = [f"{sweeps.frames} frames"] if sweeps.frames > 1 else []
    return ", ".join([f"{kind} in {channels}", *frames, *(f"a {role}" for role in roles)])
