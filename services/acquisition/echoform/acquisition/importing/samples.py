"""What a file states of each sample, as columns of a dataset. Its aspects must agree with the pipeline's."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from echoform.contracts import Array
from echoform.contracts.fingerprints import as_text

from .columns import WOBBLE, Column, axis_values, find
from .errors import FileError
from .headings import ANGLES
from .sweeps import Sweeps
from .table import check_spelling

# Names of arrays and axes in the kinds that these columns travel to.
_TAKEN = {
    *("id", "sample", "slot", "pol", "part", "profile", "range", "field", "frequency", "position", "signal", "sweep"),
    *("method", "span", "edge", "target", "preview", "row", "column", "size", "center", "feature", "name", "window"),
    *("label", "group", "class", "image", "x", "y", *ANGLES),
}


def sample_columns(stated: Sequence[Column]) -> dict[str, Array]:
    """Labels and groups as text, angles in degrees, and all else as it stands, under its own heading."""
    columns = {}
    for one in stated:
        is_first, kind = one is find(stated, one.role), one.values.dtype.kind
        name = "heading" if one.unnamed else re.sub(r"\W+", "_", one.heading.text.casefold()).strip("_")
        name = name if name.isidentifier() and name not in _TAKEN else f"file_{name}"
        is_finite = kind != "f" or one.role in ANGLES or np.isfinite(one.values).all()
        if one.doubtful or kind == "c" or not is_finite:
            one.leave_out("holds numbers that are not real and finite")
        elif is_first and one.role in ("label", "group"):
            columns[one.role] = as_text(one.values)
        elif is_first and one.role == "elevation" and find(stated, "theta") is None:
            columns["theta"] = np.round(90 - axis_values(one), 9)
        elif is_first and one.role in ANGLES and one.role != "elevation":
            columns[one.role] = axis_values(one)
        elif name in columns:
            one.leave_out("has the name of another column")
        else:
            columns[name] = one.values
    check_spelling(np.unique(columns["label"]).tolist() if "label" in columns else ())
    return columns


def with_aspects(sweeps: Sweeps, theta: Sequence[float] | None, phi: Sequence[float] | None) -> dict[str, Array]:
    """The columns of the sweeps. One sweep, such as a reflector's, takes no angle from a list of many."""
    has_phi = find(sweeps.columns, "phi") is not None
    stated = [one.as_role("phi") if one.unnamed and not (one.role or has_phi) else one for one in sweeps.columns]
    given = {"phi": phi, "theta": theta, "elevation": theta and [90 - one for one in theta]}
    columns = sample_columns([_checked(one, given.get(one.role)) for one in stated])
    for role, angles in (("theta", theta or (90.0,)), ("phi", phi)):
        if role not in columns and angles and (len(angles) == 1 or len(sweeps.values) > sweeps.frames):
            columns[role] = _laid_out(sweeps, role, np.array(angles), columns)
    return columns


def _checked(column: Column, given: Sequence[float] | None) -> Column:
    if not given or column.heading.stem or (len(given) > 1 and not column.varies()):
        return column
    distinct, rows = np.unique(column.values, return_inverse=True)
    setting = "`phi`" if column.role == "phi" else "`theta`"
    agreed = axis_values(column.holding(distinct), np.unique(given), setting)
    return Column(column.heading._replace(unit="deg"), agreed[rows])


def _laid_out(sweeps: Sweeps, role: str, given: Array, columns: Mapping[str, Array]) -> Array:
    """The pipeline's angles for each sweep: along their dimension, or in order for each value of the other angle."""
    count, sizes = len(sweeps.values), sweeps.sizes
    if len(given) == 1:
        return given.repeat(count)
    if sizes.get(role) == len(given):
        return np.resize(given.repeat(math.prod(list(sizes.values())[list(sizes).index(role) + 1 :])), count)
    other = columns.get("theta" if role == "phi" else "phi", np.zeros(count))[:: sweeps.frames]
    order = np.argsort(other, kind="stable")
    cuts = np.split(order, np.flatnonzero(np.diff(other[order]) > WOBBLE) + 1)
    angles = np.empty(len(other))
    for cut in cuts:
        if len(cut) != len(given):
            raise FileError(
                f"has {len(cut)} sweeps in a cut, but `{role}` has {len(given)} angles. "
                "If both angles vary, name the array's dimensions in `axes`"
            )
        angles[np.sort(cut)] = given
    return angles.repeat(sweeps.frames)
