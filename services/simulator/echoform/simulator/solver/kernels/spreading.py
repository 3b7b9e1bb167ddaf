"""The first half of a non-uniform FFT: point terms, each a weight and a path length, spread on a periodic grid.

A term of order n stands for weight exp(-jk path) (-jk)^(1 - n) / (2 pi). The weights do not depend on frequency, so one
FFT for each order gives the field at all frequencies (Beylkin, On the fast Fourier transform of functions with
singularities, 1995).
"""

import math

from .compiling import inlined
from .jones import times
from .lanes import Lanes, above, accumulate, first_bit, floor, minimum, splat, store, total, where
from .layout import BOUNCE_ACCOUNTS, Batch, Buffer, Record

ORDERS = 3
TAPS = 6
"""Terms are spread with a quintic B-spline. Being smooth, it keeps its accuracy where large terms cancel."""
FLAT_LINE = 1e-3 / (2 * math.pi)
"""The phase spread along a line, in turns, under which one term at its middle is closer than one at each end."""
_FADING = 2.0
"""Wavelengths of path over which the gate closes. A sharp one would part the large terms that cancel in a flash."""
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(7, -1, -1))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(7, -1, -1))


@inlined
def _polynomial(c: tuple[float, ...], y: Lanes) -> Lanes:
    """Of eight coefficients, the highest power's first."""
    return ((((((c[0] * y + c[1]) * y + c[2]) * y + c[3]) * y + c[4]) * y + c[5]) * y + c[6]) * y + c[7]


@inlined
def _phasor(turns: Lanes) -> tuple[Lanes, Lanes]:
    """The real and imaginary parts of exp(-2 pi j turns): Taylor series at a quarter of the angle, doubled twice."""
    x = (floor(turns + 0.5) - turns) * (math.pi / 2)
    cosine, sine = _polynomial(_COSINE, x * x), x * _polynomial(_SINE, x * x)
    cosine, sine = cosine * cosine - sine * sine, 2.0 * sine * cosine
    return cosine * cosine - sine * sine, 2.0 * sine * cosine


@inlined
def _spline_half(t: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The quintic B-spline at t - 3, t - 2 and t - 1, for t between 0 and 1."""
    square = t * t
    outer = square * square * t * (1 / 120)
    middle = 1 / 120 + t * (5 / 120 + t * (10 / 120 + t * (10 / 120 + t * (5 / 120 - t * (5 / 120)))))
    inner = 26 / 120 + t * (50 / 120 + t * (20 / 120 + t * (-20 / 120 + t * (-20 / 120 + t * (10 / 120)))))
    return outer, middle, inner


@inlined
def spread(
    grid: Buffer, band: Record, order: int, path: Lanes, weight: Lanes, mask: int, strength: Lanes, work: Record
) -> None:
    """Add the terms in the lanes of `mask` to one band and order, in each grid that `credit` has chosen."""
    real, imaginary = _phasor(path * band.carrier)
    real, imaginary = where(mask, real * weight, 0.0), where(mask, imaginary * weight, 0.0)
    start, wrap, taps = band.row + order * band.bins, band.bins - 1, work.taps
    late, closed = mask & above(path, work.gate) if work.late else 0, splat(0.0)
    if late:
        closed = where(late, minimum((path - work.gate) * band.carrier * (1 / _FADING), 1.0), 0.0)
        closed = closed * closed * (3.0 - 2.0 * closed)
    if wrap:
        position = path * band.bins_per_metre
        whole = floor(position)
        before, after = _spline_half(1.0 - (position - whole)), _spline_half(position - whole)
        for tap in range(3):
            store(taps, tap, before[tap])
            store(taps, TAPS - 1 - tap, after[tap])
        store(taps, 6, whole)
    for slot in range(work.entries * (2 if late and work.late > 0 else 1)):
        is_late = slot >= work.entries
        entry, left = (slot - work.entries, late) if is_late else (slot, mask)
        row = work.rows[entry] + start + is_late * work.late
        part = (closed if is_late else 1.0 - closed) * work.shares[entry]
        if not wrap:
            accumulate(grid, row, times(strength, total(real * part), total(imaginary * part)))
            continue
        store(taps, 7, real * part)
        store(taps, 8, imaginary * part)
        while left:
            at = first_bit(left)
            left &= left - 1
            term, first = times(strength, taps[7, at], taps[8, at]), int(taps[6, at]) - 2
            for tap in range(TAPS):
                accumulate(grid, row + ((first + tap) & wrap), term * taps[tap, at])


@inlined
def credit(work: Record, batch: Batch, aspect: int, first: int, last: int, bounces: int) -> None:
    """Choose the grids for a path between these facets. An edge wave has no bounces.

    With attribution it goes whole to its number of bounces, and by halves to the accounts of its two ends.
    """
    work.entries, work.rows[0], work.shares[0] = 1, 0, 1.0
    work.gate, work.late = batch.transmitters[aspect].gate, batch.transmitters[aspect].late
    if len(batch.accounts):
        one, other = batch.accounts[first], batch.accounts[last]
        work.entries, work.shares[1], work.shares[2] = (2, 1.0, 0.0) if one == other else (3, 0.5, 0.5)
        work.rows[0] = min(bounces, BOUNCE_ACCOUNTS - 1) * batch.rows
        work.rows[1], work.rows[2] = (BOUNCE_ACCOUNTS + one) * batch.rows, (BOUNCE_ACCOUNTS + other) * batch.rows
