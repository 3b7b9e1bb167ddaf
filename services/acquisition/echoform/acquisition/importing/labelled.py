"""A file as a labelled table: its measured values, and the columns that say where each of them belongs."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from echoform.contracts import Array
from echoform.contracts.errors import suggest
from echoform.contracts.tables import ABOUT

from .columns import Column, runs_evenly
from .errors import FileError
from .formats import read_columns
from .headings import ANGLES, PARTS, ROLE_OF_UNIT, UNITS_OF, Heading, Renaming, read_heading, renamed, series_members
from .parts import amplitudes, join_parts, scale_of, struct_of


class Layout(NamedTuple):
    """What the pipeline says of a file's content."""

    variables: Sequence[str] = ()
    renaming: Renaming | None = None
    """None where nothing is said of columns, so that an even first column may be an axis."""
    header: bool | None = None
    scale: str | None = None
    aside: Sequence[str] = ()
    """Columns that describe the samples, whatever their headings."""
    binding: bool = True
    """False for the empty room or the reflector, whose files need not have all that the target's have."""
    axes: Sequence[str] | None = None
    """The names of an array's dimensions."""
    expected: Array | None = None
    """The frequencies of a sweep, or its first and last range."""


class LabelledTable(NamedTuple):
    name: str
    """The heading of the values."""
    values: Array
    """Amplitudes, in the file's own dimensions."""
    scale: str
    """What they were converted from, such as dB. Empty if nothing says."""
    columns: Sequence[Column]
    left_out: Sequence[Column]

    @property
    def has_channels(self) -> bool:
        """Whether the last dimension was made of several columns or arrays, one for each channel."""
        return any(one.role == "pol" and one.dimension for one in self.columns)


@np.errstate(invalid="ignore", over="ignore")  # values that are not finite are refused by name
def read_labelled(path: Path, layout: Layout) -> LabelledTable:
    renaming: dict[str | int, str] = dict.fromkeys(layout.aside, "id")
    renaming.update(layout.renaming or {})
    columns, has_header = read_columns(path, renaming)
    if not columns:
        raise FileError("holds no array of numbers")
    if numbered := columns[0].dimension is None and any(isinstance(key, int) for key in renaming):
        columns = _as_table(columns, layout.variables, renaming)
    if len(columns) > 1 and any(one.heading.text in (ABOUT, f"{ABOUT}.kind") for one in columns):
        raise FileError("is an export of Echoform among other files. Import it in a stage of its own")
    if renaming and layout.binding:
        _check_renaming(columns, renaming)
    variables = () if numbered else layout.variables
    measured, labels, left_out = _sorted_out(columns, variables, layout)

    if measured.values.dtype.kind not in "iufc" or not measured.values.size:
        raise FileError(f"expected numbers, found {measured.values.dtype} with shape {measured.values.shape}")
    if not (finite := np.isfinite(measured.values)).all():
        where = tuple(np.argwhere(~finite)[0].tolist())
        raise FileError(f"expected finite numbers, found {measured.values[where]} at index {where}")
    # First rows and columns of a matrix that run in even steps may be its axes.
    if measured.values.ndim == 2 and measured.role != "polar" and not any(one.dimension == 1 for one in labels):
        top = 0 if has_header else _even_lines(measured.values) if layout.header is None else int(layout.header)
        is_named = layout.renaming is not None or (measured.dimension is not None and measured.heading.text)
        if (left := 0 if is_named else _even_lines(measured.values.T)) or top:
            measured, labels = _without_edges(measured, labels, top, left, doubtful=not layout.header)
    values, scale = amplitudes(measured, layout.scale)
    return LabelledTable(measured.heading.text, values, scale, labels, left_out)


def _as_table(arrays: Sequence[Column], variables: Sequence[str], renaming: Renaming) -> list[Column]:
    """With the matrix whose columns the pipeline names by number taken apart."""
    matrix, *others = _chosen(arrays, _array_candidates(arrays), variables)
    if others or matrix.values.ndim != 2:
        raise FileError(f"`headings` numbers columns, but the values have shape {matrix.values.shape}")
    headings = renamed([""] * matrix.values.shape[1], {n: name for n, name in renaming.items() if isinstance(n, int)})
    own = [Column(heading, values, 0) for heading, values in zip(headings, matrix.values.T, strict=True)]
    real = [one.holding(one.values.real) if one.role and not one.values.imag.any() else one for one in own]
    return [*real, *(one for one in arrays if one is not matrix)]


def _check_renaming(columns: Sequence[Column], renaming: Renaming) -> None:
    names, meanings = [one.heading.text for one in columns], {one.heading[1:] for one in columns}
    for key, meaning in renaming.items():
        if meaning == "ignore":  # which only some of the files may need
            continue
        if key not in names and not (isinstance(key, int) and 0 < key <= len(names)):
            raise FileError(f"has no array or column '{key}'. {suggest(str(key), filter(None, names))}")
        if read_heading(meaning)[1:] not in meanings:
            raise FileError(f"`headings` cannot make '{key}' the {meaning}. Leave that out")


def _sorted_out(
    columns: Sequence[Column], variables: Sequence[str], layout: Layout
) -> tuple[Column, list[Column], list[Column]]:
    """The measured values, their labels, and what is left out."""
    if len(columns) == 1 and not (columns[0].heading.text or variables):
        return columns[0], [], []
    left_out = [one for one in columns if one.role == "ignore"]
    whole = join_parts([one for one in columns if one.role != "ignore" and one.values.size])
    across: dict[str, Column] = {}
    if columns[0].dimension is None:
        candidates, parts = _array_candidates(whole), [one for one in columns if one.role in PARTS]
    else:
        whole, across = _with_matrices(whole, variables)
        named = [one for one in whole if one.dimension is not None and (one.role in PARTS or one.heading.channel)]
        matrices, parts = [one for one in named if one.values.ndim > 1], []
        candidates = matrices or [one for one in named if one.values.dtype.kind == "c"] or named
    is_only_one = len(candidates) == 1 and not candidates[0].heading.channel
    chosen = _chosen([*whole, *parts], candidates, () if is_only_one and not layout.binding else variables)
    measured, labels = _as_channels(chosen)
    labels += [across[one.heading.text] for one in chosen[:1] if one.heading.text in across]

    # An axis beside the values comes before one in another struct.
    for one in sorted(whole, key=lambda one: struct_of(one) != struct_of(chosen[0])):
        if any(one is other for other in chosen):
            continue
        if one.dimension is None:
            label = _array_label(one, chosen[0], one.heading.text in (*layout.aside, *(layout.renaming or ())))
        else:
            is_values = one.role in PARTS or one.heading.channel
            label = None if is_values and (variables or _is_magnitude(one, measured)) else one
        (left_out if label is None else labels).append(label or one)
    return measured, labels, left_out


def _array_candidates(arrays: Sequence[Column]) -> list[Column]:
    """The arrays that may be the measured values: matrices before lists, and axes last."""
    numeric = [one for one in arrays if one.values.dtype.kind in "iufc" and one.values.size > 1]
    matrices = [one for one in numeric if one.values.squeeze().ndim > 1]
    no_axes = [one for one in matrices if one.role not in UNITS_OF or one.heading.stem or one.heading.text in "xX"]
    lists = [one for one in numeric if one.role in ("", "value") or one.values.dtype.kind == "c"]
    return no_axes or matrices or lists or numeric


def _array_label(array: Column, measured: Column, is_asked_for: bool) -> Column | None:
    """An array as a label of the values. None if its name or its place in the file says that it is not one."""
    is_axis, heading = array.role in UNITS_OF, array.heading
    is_beside = is_asked_for or is_axis or struct_of(array) in (struct_of(measured), "")
    if not is_beside or array.role in ("", *PARTS) or array.values.dtype.kind not in ("iuf" if is_axis else "biufU"):
        return None
    is_vague = len(heading.word) < 2 or bool(heading.stem) or struct_of(array) not in (struct_of(measured), "")
    return array._replace(loose=is_vague and not is_asked_for)


def _is_magnitude(column: Column, measured: Column) -> bool:
    """Whether it only repeats the magnitude of complex values."""
    if measured.role != "value" or measured.values.dtype.kind != "c" or column.values.shape != measured.values.shape:
        return False
    return np.allclose(np.abs(amplitudes(column, None)[0]), np.abs(measured.values), rtol=0.02)


def _with_matrices(columns: Sequence[Column], variables: Sequence[str]) -> tuple[list[Column], dict[str, Column]]:
    """A table with each run of numbered columns as one matrix, and by its name the axis that its headings give.

    If no heading names the values, they are the columns of numbers whose headings mean nothing.
    """
    series: dict[tuple[str, ...], list[Column]] = defaultdict(list)
    rest: list[Column] = []
    across = {}
    for one, is_member in zip(columns, series_members(tuple(one.heading for one in columns)), strict=True):
        (series[one.heading.series] if is_member and one.dimension is not None else rest).append(one)
    for members in series.values():
        members.sort(key=lambda one: one.heading.number or 0)
        first, numbers = members[0].heading, np.array([one.heading.number for one in members])
        name, role = first.stem or first.word or "value", first.role if first.role in ANGLES else ""
        role = role or (first.role if first.role in UNITS_OF and first.unit else ROLE_OF_UNIT.get(first.unit, ""))
        if role not in ("", "value") or not (first.role or first.stem):
            across[name] = Column(first._replace(text="the row of headings", role=role), numbers, 1, unnamed=not role)
        heading = Heading(name, "polar" if first.role == "polar" else "value", first.word, first.unit, first.stem)
        matrix = np.stack([one.values for one in members], axis=1)
        rest.append(Column(heading._replace(unit="") if name in across else heading, matrix, 0))
    if any(one.role in PARTS or one.heading.channel for one in rest if one.dimension is not None):
        return rest, across

    unknown = [one for one in rest if not one.role and one.dimension is not None]
    for one in unknown:
        if one.values.dtype.kind == "U" and any(cell.lstrip("+-")[:1].isdecimal() for cell in one.values[1:2]):
            raise FileError(f"expected a number in column '{one.heading.text}', found '{one.values[0]}'")
    if not (numeric := [one for one in unknown if one.values.dtype.kind != "U"]):
        raise FileError("no column holds the measured values. Name one `value` in `headings`")
    rest = [one for one in rest if one.role or one.dimension is None or one.values.dtype.kind == "U"]
    if variables and any(one.heading.text in variables for one in numeric):
        return [*rest, *(one.as_role("value") for one in numeric)], across
    return [*rest, Column(Heading("", "value"), np.stack([one.values for one in numeric], axis=1), 0)], across


def _chosen(columns: Sequence[Column], candidates: Sequence[Column], variables: Sequence[str]) -> list[Column]:
    """The values that are asked for; or else the only candidate, or one for each polarization."""
    by_name = {name: one for one in reversed(columns) for name in (one.heading.channel, one.heading.text) if name}
    for name in variables:
        if name not in by_name:
            raise FileError(f"has no '{name}'. {suggest(name, by_name)}")
    if variables or len(candidates) == 1 or _are_pols(candidates):
        return [by_name[name] for name in variables] or list(candidates)
    if candidates and all(one.heading.channel.startswith("S") for one in candidates):
        advice = "Set parameter: S11 for one antenna, or S21 for two"
        raise FileError(f"has several ports. {advice}", example={"parameter": "S21"})
    names = [one.heading.text for one in candidates or columns]
    raise FileError(f"set `variable` to say which array to read. {suggest('', names)}")


def _are_pols(columns: Sequence[Column]) -> bool:
    channels = {one.heading.channel for one in columns}
    return len(channels) == len(columns) > 0 and all(len(channel) == 2 for channel in channels)


def _as_channels(chosen: Sequence[Column]) -> tuple[Column, list[Column]]:
    """Several values, or those of a named polarization, gain a last dimension and its column."""
    if len(chosen) == 1 and not _are_pols(chosen):
        return chosen[0], []
    forms = {(x.values.shape, np.iscomplexobj(x.values), x.role == "polar", scale_of(x.heading)) for x in chosen}
    if len(forms) > 1:
        raise FileError(f"{' and '.join(one.heading.text for one in chosen)} differ in shape or unit")
    values = np.stack([one.values for one in chosen], axis=-1)
    names = [one.heading.channel for one in chosen] if _are_pols(chosen) else ["unknown"] * len(chosen)
    return chosen[0].holding(values), [Column(read_heading("pol"), np.array(names), values.ndim - 1)]


def _even_lines(lines: Array) -> int:
    """How many of the first two run evenly, as an axis does and no echo. A corner may hold anything."""
    start = lines[0, 1:8].real.tolist()
    if start not in (sorted(start), sorted(start, reverse=True)):  # the quick answer for nearly every file
        return 0
    return next((n for n, line in enumerate(lines[:3]) if not (runs_evenly(line) or runs_evenly(line[1:]))), 0)


def _without_edges(
    measured: Column, labels: Sequence[Column], top: int, left: int, doubtful: bool
) -> tuple[Column, list[Column]]:
    """With so many first rows and columns of the matrix as labels that have no name."""
    if top == len(matrix := measured.values):
        raise FileError("found no line of numbers under the headings")
    labels = [one.holding(one.values[top:]) if one.dimension == 0 else one for one in labels]
    for number, place in enumerate(("first", "second")[:top]):
        labels.append(Column(Heading(f"the {place} row"), matrix[number, left:].real, 1, True, doubtful))
    for number, place in enumerate(("first", "second")[:left]):
        labels.append(Column(Heading(f"the {place} column"), matrix[top:, number].real, 0, True, True))
    return measured.holding(matrix[top:, left:]), labels
