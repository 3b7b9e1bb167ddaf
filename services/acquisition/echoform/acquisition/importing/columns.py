"""A file's columns or arrays. One that is an axis is used, or else checked against the pipeline's."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from echoform.contracts import Array, InputError

from .errors import FileError
from .headings import ANGLES, UNITS_OF, Heading

WOBBLE = 0.05
"""Degrees by which two readings of one aspect may differ."""
SETTLE_EDGE = (
    "If it is data, set `header: false` for a row or `headings: []` for a column. "
    "Otherwise set `header: true` for a row, or name the column, as in `headings: [time]`"
)
_LOWEST_HERTZ = 1e6  # a smaller number with no unit may be MHz or GHz
_DECIMALS = {"frequency": 3, "position": 12, "range": 12}
_SHOWN_IN = {"frequency": ("GHz", 1e9), "position": ("m", 1.0), "range": ("m", 1.0)}


class Column(NamedTuple):
    heading: Heading
    values: Array
    dimension: int | None = None
    """The dimension of the measured values that it runs along, where the file shows that."""
    unnamed: bool = False
    """Numbers along a matrix's edge, with nothing to say what they are."""
    doubtful: bool = False
    """Unnamed, and set apart only because they run evenly. They are an axis only if the pipeline bears that out."""
    loose: bool = False
    """An array that may have nothing to do with the values, such as `r` or `freq_step`."""

    @property
    def role(self) -> str:
        return self.heading.role

    def as_role(self, role: str) -> "Column":
        return self._replace(heading=self.heading._replace(role=role))

    def holding(self, values: Array) -> "Column":
        return self._replace(values=values)

    def varies(self) -> bool:
        return bool((self.values != self.values.flat[0]).any())

    def counts(self) -> bool:
        """Whether it only numbers the rows or columns, from 0 or 1."""
        first, count = self.values[0], len(self.values)
        return not self.heading.unit and first in (0, 1) and np.array_equal(self.values, first + np.arange(count))

    def leave_out(self, reason: str) -> None:
        """The one gate for a column that has no place in the dataset. It is an error unless that cannot matter."""
        name = self.heading.text
        if self.doubtful:
            raise FileError(f"{name} has {self}, like an axis. {SETTLE_EDGE}")
        if not (self.loose or self.role in ("index", "time", "id")):
            raise FileError(f"'{name}' {reason}. To do without it, set `headings: {{'{name}': ignore}}`")

    def __str__(self) -> str:
        values = self.values.ravel()
        if values.dtype.kind not in "iuf":
            return f"{len(values)} names, such as '{values[0]}'"
        unit = self.heading.unit.upper().replace("HZ", "Hz") if self.role == "frequency" else self.heading.unit
        return f"{len(values)} values from {values[0]:.9g} to {values[-1]:.9g} {unit}".rstrip()


def find(columns: Sequence[Column], role: str) -> Column | None:
    """Of several with one role, the one whose heading says nothing else."""
    found = [one for one in columns if one.heading.role == role]
    return min(found, key=lambda one: bool(one.heading.stem)) if found else None


def end_to_end(columns: Sequence[Column]) -> Column:
    return columns[0].holding(np.concatenate([one.values for one in columns]))


def runs_evenly(values: Array) -> bool:
    """Whether they rise or fall in equal steps, but for rounding."""
    if len(values) < 4 or (start := values[:8].real.tolist()) not in (sorted(start), sorted(start, reverse=True)):
        return False
    values = np.add(values.real, values.imag, dtype=np.float64)
    run = values[-1] - values[0]
    if not 0 < abs(run) < np.inf or not (np.diff(values) * run >= 0).all():
        return False
    return _unevenness(values) <= max(1e-3 * abs(run), min(_rounding(values), abs(run) / 8))


def _unevenness(values: Array) -> float:
    return float(np.abs(values - np.linspace(values[0], values[-1], len(values))).max())


def _rounding(values: Array) -> float:
    """The last decimal place that they use."""
    largest = np.abs(values).max()
    for place in 10.0 ** (np.floor(np.log10(largest)) - np.arange(6)) if largest else ():
        if np.abs(values - place * np.rint(values / place)).max() < 2e-7 * largest:
            return float(place)
    return 0.0


def axis_values(column: Column, expected: Array | None = None, setting: str = "") -> Array:
    """In Hz, metres or degrees. If the pipeline gives the axis too, as `setting`, the two must agree."""
    role, unit, name = column.role, column.heading.unit, column.heading.text
    units = UNITS_OF[role]
    if column.values.dtype.kind not in "iuf" or not np.isfinite(column.values).all():
        raise FileError(f"'{name}' should hold a number for each {role}")
    if unit and unit not in units:
        raise FileError(f"'{name}' is in {unit}, which is not a unit of {role}")
    values = column.values.astype(np.float64)
    if expected is not None:
        for scale in [units[unit]] if unit else units.values():
            if role in ANGLES and (angles := _wobbling(values * scale, expected)) is not None:
                return angles
            if _agrees(values, expected / scale, role):
                return expected
        advice = f"Correct {setting}, or leave it out"
        if column.doubtful:
            advice = f"If that is the {role} axis, correct {setting}. {SETTLE_EDGE}"
        raise FileError(f"{name} has {column}, but {setting} gives {describe_axis(role, expected)}. {advice}")
    if column.unnamed:
        raise FileError(f"{name} has {column}, and no name. If they are the {role}s, set {setting} to agree")
    if unit:
        return values if units[unit] == 1 else np.round(values * units[unit], _DECIMALS.get(role, 9))
    in_radians = not _rounding(values) >= 1e-3 and _rounding(np.degrees(values)) >= 1e-2 and abs(values).max() < 6.3
    if (role in ANGLES and not in_radians) or (role == "frequency" and values.max() >= _LOWEST_HERTZ):
        return values
    example = "rad" if role in ANGLES else _SHOWN_IN[role][0]
    advice = f"State it, as in `headings: {{{name}: {role} {example}}}`" + (f", or set {setting}" if setting else "")
    raise FileError(f"{name} has {column}, in no stated unit. {advice}")


def _agrees(values: Array, expected: Array, role: str) -> bool:
    if len(values) != len(expected):
        return False
    slack = 1e-6 * np.abs(values).max() + 0.01 * np.ptp(expected) / len(expected)
    rounding = _rounding(values) if _unevenness(values) > slack else 0.0
    error = values - expected
    # A rail's zero is anywhere.
    worst = np.ptp(error) / 2 if role == "position" else np.abs(error).max()
    return bool(worst <= slack + rounding / 2)


def _wobbling(angles: Array, expected: Array) -> Array | None:
    """The angles as they were read, if they wobble about the expected ones. Both rise. None if they equal them."""
    if _agrees(angles, expected, "phi"):
        return None
    for some, others in ((angles, expected), (expected, angles)):
        if np.abs(some - others[np.searchsorted((others[1:] + others[:-1]) / 2, some)]).max() > WOBBLE:
            return None
    return np.round(angles, 9)


def describe_axis(role: str, values: Array) -> str:
    unit, scale = _SHOWN_IN.get(role, ("deg", 1.0))
    first, last = values.min() / scale, values.max() / scale
    return f"{len(values)} values from {first:.9g} to {last:.9g} {unit}" if last > first else f"{first:.9g} {unit}"


def check_same_axis(role: str, path: Path, found: Array, other: Path, expected: Array) -> None:
    if found is expected:
        return
    slack = WOBBLE if role in ANGLES else 2e-7 * np.abs(expected).max()
    if found.shape != expected.shape or np.abs(found - expected).max() > slack:
        axes = f"{describe_axis(role, found)}, against {describe_axis(role, expected)}"
        raise InputError(f"{path} has another {role} axis than {other}: {axes}")
