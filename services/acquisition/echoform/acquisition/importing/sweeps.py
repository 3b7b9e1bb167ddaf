"""A labelled table of any layout as a list of sweeps: over frequency, or for profiles over range."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from echoform.contracts import Array

from .columns import SETTLE_EDGE, Column, axis_values, find
from .errors import FileError
from .headings import UNITS_OF
from .labelled import LabelledTable, Layout


class Sweeps(NamedTuple):
    values: Array
    """(sweep, channel, point)."""
    axis: Array
    """(point,) in Hz or metres, rising."""
    columns: Sequence[Column]
    """Each (sweep,)."""
    pols: list[str] | None
    """The channels' names, where the file states them."""
    sizes: dict[str, int]
    """The dimensions that were joined into `sweep`, slowest first. One that nothing names goes by its number."""
    scale: str

    @property
    def frames(self) -> int:
        """How many sweeps in a row are repeated looks at one sample."""
        return self.sizes.get("frame", 1)

    def mean_of_frames(self) -> "Sweeps":
        if self.frames == 1:
            return self
        values = self.values.reshape(-1, self.frames, *self.values.shape[1:]).mean(axis=1)
        first = np.arange(0, len(self.values), self.frames)
        columns = same_within(self.columns, first, np.arange(len(values)).repeat(self.frames), "sample")
        return self._replace(values=values, columns=columns, sizes={**self.sizes, "frame": 1})


def as_sweeps(table: LabelledTable, along: str, layout: Layout, channels: int = 1) -> Sweeps:
    """`along` is frequency or range, and `channels` is how many the pipeline names."""
    expected, axes = layout.expected, layout.axes
    table = _with_points(table, along, expected)
    grid = find(table.columns, along)
    if grid is not None and grid.values.size == table.values.size and table.values.squeeze().ndim > 1:
        table, axes = table._replace(values=table.values.ravel()), None  # every value has its own coordinates
    names = _given_names(table, axes) if axes else _found_names(table, along, expected, channels)
    columns = _placed(table, names, along)

    # Every dimension but those of the points and the channels is joined into `sweep`.
    point, pol = names.index(along), [names.index("pol")] if "pol" in names else []
    rest = sorted((n for n in range(len(names)) if n not in (point, *pol)), key=lambda n: names[n] == "frame")
    shape = [table.values.shape[n] for n in rest]
    sizes = {names[n] or str(n): size for n, size in zip(rest, shape, strict=True)}
    values = table.values.transpose(*rest, *pol, point).reshape(math.prod(shape), -1, table.values.shape[point])
    by_sweep = [one.holding(_repeated(one, rest, shape)) for one in columns if one.dimension in (*rest, None)]
    by_point = [one for one in columns if one.dimension == point]
    pols = find([one for one in columns if one.dimension in pol], "pol")
    for one in columns:
        if one.dimension in pol and one is not pols:
            one.leave_out("has a value for each channel")
    _check_dimensions(table, names, rest, columns)

    # The rows of a long table become several sweeps where the axis repeats, and channels where `pol` varies.
    axis = find(by_point, along)
    by_point = [one for one in by_point if one is not axis]
    if axis is not None and len(values) == 1 and not axis.unnamed and _repeats(axis.values):
        spread, axis, keys = _spread(values[0].T, by_point, axis)
        values, sizes = spread.swapaxes(1, 2), {"sample": len(spread)}
        by_sweep = [*(one.holding(one.values.repeat(len(values))) for one in by_sweep), *keys]
    elif by_point:
        constant = same_within(by_point, np.zeros(1, int), np.zeros(values.shape[-1], int), "sweep")
        by_sweep += [one.holding(one.values.repeat(len(values))) for one in constant]
    if values.shape[1] == 1 and (column := find(by_sweep, "pol")) is not None:
        by_sweep = [one for one in by_sweep if one is not column]
        pols = column.holding(np.strings.upper(column.values[:1].astype(str)))
        if (capitals := column.holding(np.strings.upper(column.values.astype(str)))).varies():
            values, pols, by_sweep = _spread(values[:, 0], by_sweep, capitals)
            sizes = {"sample": len(values)}
    values, points = _in_rising_order(values, along, axis, expected)
    pol_names = None if pols is None else [str(name).upper() for name in pols.values.tolist()]
    return Sweeps(values, points, by_sweep, pol_names, sizes, table.scale)


def _repeats(values: Array) -> bool:
    return not (values[1:] > values[:-1]).all() and len(np.unique(values)) < len(values)


def _with_points(table: LabelledTable, along: str, expected: Array | None) -> LabelledTable:
    """A table at one frequency needs no dimension for it."""
    axis, shape = find(table.columns, along), table.values.shape
    points = axis.values if expected is None and axis is not None and not axis.loose else expected
    if along != "frequency" or points is None or points.size > 1 or 1 in (shape[:-1] if table.has_channels else shape):
        return table
    columns = [one if one.dimension is None else one._replace(dimension=one.dimension + 1) for one in table.columns]
    return table._replace(values=table.values[None], columns=columns)


def _given_names(table: LabelledTable, axes: Sequence[str]) -> list[str]:
    """Dimensions of length one need no name."""
    shape, stacked = table.values.shape, table.has_channels
    names = [*axes, "pol"] if stacked and "pol" not in axes else list(axes)
    if len(shape) < len(names) and "frequency" in names:  # one sweep, such as the empty room's, among arrays of many
        names = [name for name in names if name in ("frequency", "pol")]
    spare = [dimension for dimension, size in enumerate(shape[:-1] if stacked else shape) if size == 1]
    for dimension in spare[: max(0, len(shape) - len(names))]:
        names.insert(dimension, "")
    if len(names) != len(shape):
        raise FileError(f"the array has shape {shape}, but `axes` is [{', '.join(axes)}]")
    return names


def _found_names(table: LabelledTable, along: str, expected: Array | None, channels: int) -> list[str]:
    """By where the file's own axes lie, or else by which dimension has the right length."""
    shape, names = table.values.shape, [""] * table.values.ndim
    axis, pols = find(table.columns, along), find(table.columns, "pol")
    if pols is not None and pols.dimension:
        names[pols.dimension] = "pol"
    taken = {one.dimension for one in table.columns if one.role in UNITS_OF and one is not axis and one.varies()}
    free = [n for n in range(len(shape)) if not names[n] and n not in taken]
    if axis is not None and axis.values.size in shape:
        points = axis.values.size
    elif expected is not None:
        points = len(expected)
    else:
        raise _unstated(along, max((shape[n] for n in free), default=1))
    fitting = [n for n in free if shape[n] == points] if axis is None or axis.dimension is None else [axis.dimension]
    if len(fitting) != 1 and not (fitting and points == 1):
        has = f"{shape[0]} rows of {shape[1]} numbers" if len(shape) == 2 else f"an array of shape {shape}"
        edges = "".join(f" without {one.heading.text}" for one in table.columns if one.doubtful)
        problem = f", but a sweep has {points} points" + (f". {SETTLE_EDGE}" if edges else "")
        ambiguity = f". Say which dimension is which, as in `axes: [{along}, ...]`"
        raise FileError(f"has {has}{edges}{ambiguity if fitting else problem}")
    names[fitting[0]] = along
    channels = pols.values.size if pols is not None and pols.dimension is None else channels
    fitting = [n for n in free if shape[n] == channels > 1 and not names[n]]
    if "pol" not in names and len(fitting) == 1 and (pols is None or sum(size > 1 for size in shape) > 2):
        names[fitting[0]] = "pol"
    return names


def _unstated(along: str, points: int) -> FileError:
    band = {"center": "24 GHz", "bandwidth": "1.3 GHz" if points > 1 else 0, "points": points}
    example: dict[str, Any] = band if along == "frequency" else {"start": "10 cm", "stop": "24 cm"}
    return FileError(
        f"does not state its {along} axis. Set it, as in {along}: {str(example).replace(chr(39), '')}, "
        f"or name the column or array that holds it, as in `headings: [{along}]`",
        example={along: example},
    )


def _placed(table: LabelledTable, names: Sequence[str], along: str) -> list[Column]:
    """Each column as a list with its dimension, or with None if it is one value for all."""
    placed, shape = [], table.values.shape
    for one in table.columns:
        is_list = one.values.squeeze().ndim < 2 or len(shape) == 1
        one = one.holding(one.values.ravel())
        if one.dimension is None and (len(one.values) > 1 or one.role == along):
            fitting = [dimension for dimension, size in enumerate(shape) if is_list and size == len(one.values)]
            own = [n for n in fitting if names[n] == one.role]
            if len(one.values) > 1:
                own = own or [n for n in fitting if names[n] == "sample"]
                own = own or [n for n in fitting if names[n] not in (along, "pol")] or fitting
            if len(own) == 1 or len(one.values) == 1:
                placed.append(one._replace(dimension=own[0]) if own else one)
            else:
                advice = "Say which dimension is which, with `axes`" if own else "They do not fit"
                one.leave_out(f"has {one}, and the values have shape {shape}. {advice}")
        elif not (one.unnamed and one.counts()):
            role = names[one.dimension] if one.unnamed and one.dimension is not None else ""
            is_axis = role in UNITS_OF
            placed.append(one.as_role(role)._replace(unnamed=one.doubtful or role == along) if is_axis else one)
    return placed


def _check_dimensions(
    table: LabelledTable, names: Sequence[str], rest: Sequence[int], columns: Sequence[Column]
) -> None:
    """Of several dimensions of sweeps, one that nothing describes could as well hold channels."""
    several = [n for n in rest if table.values.shape[n] > 1]
    if len(several) > 1 and any(not names[n] and all(one.dimension != n for one in columns) for n in several):
        raise FileError(
            f"the array has shape {table.values.shape}. Name its dimensions in `axes`: "
            "`pol` for receivers or polarizations, and `frame` for repeated sweeps. Planar scans are not read"
        )


def _repeated(one: Column, dimensions: Sequence[int], shape: Sequence[int]) -> Array:
    along = [-1 if dimension == one.dimension else 1 for dimension in dimensions]
    return np.broadcast_to(one.values.reshape(along), shape).ravel()


def same_within(columns: Sequence[Column], first: Array, owner: Array, what: str) -> list[Column]:
    """The columns with one value for each sweep or sample. `first` is its first row, and `owner` that of each row."""
    kept = []
    for one in columns:
        if np.array_equal(one.values, one.values[first][owner], equal_nan=one.values.dtype.kind == "f"):
            kept.append(one.holding(one.values[first]))
        else:
            one.leave_out(f"changes within one {what}")
    return kept


def _spread(rows: Array, columns: Sequence[Column], across: Column) -> tuple[Array, Column, list[Column]]:
    """A long table's rows (row, ...) as (sweep, across, ...), the values across, and the columns of each sweep.

    Axes and labels tell the sweeps apart. Names and times do so too, as long as rows are left over.
    """
    first_across, place = _in_order_of_appearance(across.values)
    keys, sweep, width = [], np.zeros(len(rows), np.intp), len(first_across)
    certain = [one for one in columns if one.role in ("label", "group", "pol", *UNITS_OF)]
    for number, one in enumerate([*certain, *(one for one in columns if one.role in ("id", "time"))]):
        if number >= len(certain) and (sweep.max() + 1) * width >= len(rows):
            break
        first, codes = _in_order_of_appearance(one.values)
        if len(first) > 1 and (number < len(certain) or len(first) * width <= len(rows) + width):
            keys.append(one)
            sweep = _in_order_of_appearance(sweep * len(first) + codes)[1]
    first, cell = _in_order_of_appearance(sweep)[0], sweep * width + place

    def fault(problem: str, row: int, value: object) -> FileError:
        where = "".join(f", {one.heading.text} {one.values[row]}" for one in keys)
        return FileError(f"{problem} for {across.heading.text} {value}{where}")

    cells, starts, counts = np.unique(cell, return_index=True, return_counts=True)
    if len(cells) < len(rows):
        row = starts[counts.argmax()]
        raise fault("add a column such as `take` to tell apart the several rows", row, across.values[row])
    if len(cells) < len(first) * width:
        number, gap = divmod(int(np.append(cells != np.arange(len(cells)), True).argmax()), width)
        raise fault("there is no row", first[number], across.values[first_across[gap]])
    return (
        rows[starts].reshape(len(first), -1, *rows.shape[1:]),
        across.holding(across.values[first_across]),
        same_within(columns, first, sweep, "sweep"),
    )


def _in_order_of_appearance(values: Array) -> tuple[Array, Array]:
    """Where each distinct value first stands, and each value's number among those."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))  # long tables repeat themselves in runs
    _, first, codes = np.unique(values[starts], return_index=True, return_inverse=True)
    return starts[np.sort(first)], np.argsort(np.argsort(first))[codes].repeat(np.diff(starts, append=len(values)))


def _in_rising_order(values: Array, along: str, axis: Column | None, expected: Array | None) -> tuple[Array, Array]:
    count = values.shape[-1]
    if expected is not None and along == "range":  # the pipeline gives only the first and the last
        expected = _bins(*expected, count)
    if axis is None or (axis.counts() and expected is not None):
        if expected is None:
            raise _unstated(along, count)
        if len(expected) != count:
            raise FileError(f"has {count} values in a sweep, but `frequency` has {len(expected)} points")
        return values, expected
    if axis.values.dtype.kind in "iuf" and (axis.values[1:] < axis.values[:-1]).any():
        order = np.argsort(axis.values, kind="stable")
        values, axis = values[..., order], axis.holding(axis.values[order])
    points = axis_values(axis, expected, f"`{along}`")
    if not np.diff(points).all():
        raise FileError(f"{axis.heading.text} has {axis.values[np.diff(points).argmin()]} twice")
    return values, points


@functools.lru_cache(maxsize=4)
def _bins(first: float, last: float, count: int) -> Array:
    bins = np.linspace(first, last, count)
    bins.flags.writeable = False
    return bins
