"""Values that a file holds in parts or on another scale: I and Q, magnitude and phase, dB, power."""

from collections.abc import Sequence

import numpy as np

from echoform.contracts import Array

from .columns import Column
from .errors import FileError
from .headings import Heading

ROOT_RCS = "the root of m2"
RCS_SCALES = ("dBsm", "m2", ROOT_RCS)
"""Those whose amplitude, squared, is the RCS in square metres."""

_SCALE_OF_UNIT = {"db": "dB", "dbm": "dB", "dbsm": "dBsm", "sqm": "m2", "m": "m", "rootsqm": ROOT_RCS}
_SCALE_OF_WORD = {"logmag": "dB", "power": "power"}
_WITHOUT_UNIT = {"dBsm": "dB", "m2": "power", "m": "amplitude", ROOT_RCS: "power"}


def struct_of(column: Column) -> str:
    return column.heading.text.rpartition(".")[0] if column.dimension is None else ""


def join_parts(columns: Sequence[Column]) -> list[Column]:
    """With each pair of parts as one complex column.

    Magnitude and phase get the role `polar`, and stay as magnitude + j radians until `amplitudes` knows their scale.
    """
    roles = {one.heading.role for one in columns}
    if roles.isdisjoint(("real", "imag", "phase", "phi")):
        return list(columns)
    joined: list[Column] = []
    firsts: dict[tuple[object, ...], int] = {}
    for one in sorted(columns, key=lambda one: one.role in ("imag", "phase")):
        heading, is_real = one.heading, one.values.dtype.kind in "iuf"
        key = (struct_of(one), heading.stem, heading.number, one.values.shape)
        # `deg` or `angle` is a phase only right after its magnitude.
        is_angle = heading.role == "phi" and heading.word in ("", "ang", "angle") and "phase" not in roles
        is_phase = heading.role == "phase" or (is_angle and firsts.get((*key, "value")) == len(joined) - 1)
        partner = (*key, "value" if is_phase else "real")
        if is_real and (is_phase or heading.role == "imag") and partner in firsts:
            first = joined[place := firsts.pop(partner)]
            name = ".".join(filter(None, (struct_of(one), heading.channel or heading.stem or "value")))
            role, word = ("polar", first.heading.word) if is_phase else ("value", "")
            whole = first.values + 1j * (_radians(one) if is_phase else one.values)
            joined[place] = Column(first.heading._replace(text=name, role=role, word=word), whole, one.dimension)
        else:
            if is_real and heading.role in ("real", "value"):
                firsts[(*key, heading.role)] = len(joined)
            joined.append(one)
    for one in joined:
        if one.role in ("imag", "phase") and one.dimension is not None:
            raise FileError(f"the column '{one.heading.text}' has no real part or magnitude of the same name")
    return [one.as_role("index") if _counts_rows(one) else one for one in joined]


def _counts_rows(column: Column) -> bool:
    """An `i` with no `q` does."""
    return column.heading.word == "i" and column.heading.number is None and column.values.squeeze().ndim == 1


def _radians(phase: Column) -> Array:
    name, unit = phase.heading.text, phase.heading.unit
    if unit not in ("deg", "rad") and 0 < np.abs(phase.values).max() < 6.3:
        raise FileError(f"'{name}' has no unit. State it, as in `headings: {{{name}: phase rad}}`")
    return phase.values if unit == "rad" else np.radians(phase.values)


def scale_of(heading: Heading) -> str:
    return _SCALE_OF_UNIT.get(heading.unit) or _SCALE_OF_WORD.get(heading.word, "")


def amplitudes(column: Column, given: str | None) -> tuple[Array, str]:
    """The values as amplitudes, and the scale that they were on: by the heading and the setting `given`, if any."""
    scale, values, is_polar = _agreed_scale(column.heading, given), column.values, column.role == "polar"
    if values.dtype.kind == "c" and not is_polar:
        if scale in ("dB", "dBsm", "power"):
            raise FileError(f"holds complex values, which cannot be {scale}. For an RCS, set scale: m2")
        return values, scale
    if column.role == "real" and scale in RCS_SCALES:
        raise FileError(f"'{column.heading.text}' has no imaginary part of the same name")
    if not (scale or is_polar):
        return values, scale
    level = values.real
    if scale not in ("dB", "dBsm", "signed"):
        refuse_negative(level, scale or "magnitudes")
    if scale.startswith("dB"):
        level = 10 ** (level / 20)
    elif scale in ("power", "m2"):
        level = np.sqrt(level)
    return (level * np.exp(1j * values.imag) if is_polar else level), scale


def refuse_negative(values: Array, scale: str) -> None:
    if (lowest := values.min()) < 0:
        advice = "Say what they are, with scale: dB or scale: signed"
        raise FileError(f"holds negative values, down to {lowest:.3g}, which cannot be {scale}. {advice}")


def _agreed_scale(heading: Heading, given: str | None) -> str:
    """One of the two may add a unit to the other, as dBsm does to dB."""
    stated = _SCALE_OF_UNIT.get(heading.unit)
    if not (stated and given):
        return given or scale_of(heading)
    if given == _WITHOUT_UNIT.get(stated) or given == stated or (stated, given) == (ROOT_RCS, "m2"):
        return stated
    if stated != _WITHOUT_UNIT.get(given):
        raise FileError(f"the heading '{heading.text}' says {stated}, but `scale` is {given}")
    return given
