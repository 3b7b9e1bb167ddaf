"""How a rail scan loses its background, is cut into pieces and is focused, in a pipeline and on the Pi alike."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import Array
from echoform.contracts.units import SPEED_OF_LIGHT

from .ranging import Window, delay, taper

Removal = Literal["measured", "mean", "none"]

_RANGES_AT_ONCE = 512


def without_background(signal: Array, removal: Removal, empty: Array | None = None) -> Array:
    """Scans (..., sweep, position), less what does not belong to their objects.

    `measured` subtracts `empty`, the signal of the empty scene. `mean` subtracts each scan's mean sweep, and so all
    that is the same at every position.
    """
    if removal == "none":
        return signal
    return np.asarray(signal - (empty if removal == "measured" else signal.mean(axis=-1, keepdims=True)))


def piece_positions(positions: int, count: int, width: int) -> NDArray[np.intp]:
    """(piece, width) indices: `width` positions from the middle of each of `count` equal shares of the rail."""
    starts = ((2 * np.arange(count) + 1) * positions - count * width) // (2 * count)
    return np.asarray(starts[:, None] + np.arange(width))


def range_envelopes(signal: Array, frequency: Array, ranges: Array, range_offset: float, window: Window) -> Array:
    """(..., position, range) complex64, from scans (..., sweep, position), at these ranges in metres.

    E(R) = sum_f w(f) s(f) exp(j 4 pi ((f - f0) R + f range_offset) / c), with f0 the middle of the band. The weights
    sum to 1 over frequencies and positions, so a pixel is the sum over positions of E(R) exp(j 4 pi f0 R / c).
    An image needs few ranges, finely spaced: a matrix product costs less than a padded FFT, and takes any frequencies.
    """
    is_complex, sweeps = np.iscomplexobj(signal), signal.swapaxes(-1, -2)
    weight = taper(window, len(frequency)) * np.exp(4j * np.pi * frequency * range_offset / SPEED_OF_LIGHT)
    # One real channel has half of its amplitude at negative ranges.
    weight *= (1 if is_complex else 2) / (len(frequency) * signal.shape[-1])
    rows = np.ascontiguousarray(sweeps, np.complex64 if is_complex else np.float32).reshape(-1, len(frequency))
    envelopes = np.empty((len(rows), len(ranges)), dtype=np.complex64)
    for start in range(0, len(ranges), _RANGES_AT_ONCE):
        block = slice(start, start + _RANGES_AT_ONCE)
        steering = np.ascontiguousarray(delay(frequency - frequency[[0, -1]].mean(), -ranges[block]).T)
        steering *= weight.astype(np.complex64)[:, None]
        envelopes[:, block] = (rows @ steering.view(rows.dtype)).view(np.complex64)
    return envelopes.reshape(*sweeps.shape[:-1], len(ranges))


def alias_sine(frequency: Array, position: Array) -> float:
    """Positions a step d apart cannot tell two directions apart whose sines differ by this: wavelength / (2 d)."""
    step = np.median(np.abs(np.diff(position))) if len(position) > 1 else 0
    return float(SPEED_OF_LIGHT / frequency[[0, -1]].sum() / step) if step else np.inf


def widest_sine(alias: float) -> float:
    """The sine from which a position is left out of a pixel. Its weight begins to fall at 0.6 times this."""
    return 0.6 * min(alias, 4)
