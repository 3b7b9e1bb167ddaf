"""The second half of a non-uniform FFT: from a grid of path length to the field at each frequency.

It is a kernel so that a GPU need not send its grids back, which are twelve times as large as their fields.
"""

from typing import NamedTuple

from .compiling import compiled, inlined
from .jones import times
from .lanes import ALL, equal, load, splat, store
from .layout import Buffer
from .spreading import ORDERS


class Plan(NamedTuple):
    """How to read the field from a grid."""

    turns: Buffer  # float64 (most bins / 2, 2): exp(-2 pi j n / most bins), real and imaginary
    rows: Buffer  # int64 (frequencies, ORDERS): where the transform leaves each frequency
    factors: Buffer  # float64 (frequencies, ORDERS, 2): what to multiply each by


@inlined
def _is_empty(grid: Buffer, start: int, bins: int) -> bool:
    row = start
    while row < start + bins and equal(load(grid, row), 0.0) == ALL:
        row += 1
    return row == start + bins


@inlined
def _fourier(grid: Buffer, start: int, bins: int, turns: Buffer) -> None:
    """In place, by decimation in frequency, which leaves the bits of each bin's number reversed."""
    span = bins >> 1
    while span:
        stride = len(turns) // span
        for block in range(start, start + bins, 2 * span):
            for step in range(span):
                one, other = load(grid, block + step), load(grid, block + span + step)
                store(grid, block + step, one + other)
                store(grid, block + span + step, times(one - other, turns[step * stride, 0], turns[step * stride, 1]))
        span >>= 1


@compiled
def transform(grid: Buffer, start: int, bands: Buffer, plan: Plan, field: Buffer) -> None:
    """Fill `field` (frequencies, WIDTH) from the grid that begins at the row `start`, which is used up."""
    for index in range(len(bands)):
        for order in range(ORDERS):
            row, bins = start + bands[index].row + order * bands[index].bins, bands[index].bins
            if not _is_empty(grid, row, bins):
                _fourier(grid, row, bins, plan.turns)
    for frequency in range(len(field)):
        rows, factors, value = plan.rows[frequency], plan.factors[frequency], splat(0.0)
        for order in range(ORDERS):
            value = value + times(load(grid, start + rows[order]), factors[order, 0], factors[order, 1])
        store(field, frequency, value)
