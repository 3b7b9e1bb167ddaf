"""The inner loops of backprojection. All that they call is in this file, so that numba's cache is never stale.

Both kernels sum envelope(R) exp(j 2 pi turns_per_metre R) over positions, interpolating the envelope linearly in R.
Coordinates are float32 metres, and x rises.
"""

import contextlib
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np

from echoform.contracts import Array

LANES = 16
"""`accumulate_lanes` works in whole vectors of this many, and its arrays have as many zeros to spare."""

_F, _U = np.float32, np.uint64
# Taylor series of sin(pi t) / t and cos(pi t) in t^2, highest power first: within 1e-6 for |t| <= 1/2.
_SIN = tuple(_F((-1) ** n * math.pi ** (2 * n + 1) / math.factorial(2 * n + 1)) for n in range(5, -1, -1))
_COS = tuple(_F((-1) ** n * math.pi ** (2 * n) / math.factorial(2 * n)) for n in range(5, -1, -1))

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Focusing(NamedTuple):
    nearest: float
    spacing: float
    """The envelope is sampled at R = nearest + bin x spacing, which must cover every pixel with a bin to spare."""
    turns_per_metre: float
    widest: float
    """A position fades out as the sine of its angle to the pixel goes from 0.6 times this to this."""


def _compiled(function: _Function) -> _Function:
    compiled = numba.njit(function, fastmath=True, nogil=True, error_model="numpy")
    with contextlib.suppress(RuntimeError):  # raised where no cache folder can be written: compile on each start
        compiled.enable_caching()
    return cast(_Function, compiled)


@_compiled
def _aim(focusing: Focusing, here: float, x: Array, y: float, bins: Array, terms: Array) -> tuple[int, int]:
    """The run of pixels in a row that a position sees: its start and length.

    From index 0 on, fills in their `bins`, and `terms`: the fraction of a bin, and the faded carrier's cosine and sine.
    """
    nearest, spacing, turns_per_metre, widest = focusing
    reach = abs(y) * widest / math.sqrt(1 - widest**2) if widest < 1 else 1e30
    start = np.searchsorted(x, here - reach)
    seen = x[start : np.searchsorted(x, here + reach, side="right")]
    first, per_metre, turns = _F(nearest), _F(1 / spacing), _F(turns_per_metre)
    edge, fade, across = _F(widest), _F(1 / (0.4 * widest)), y * y + _F(1e-18)
    fraction, cosine, sine = terms[0], terms[1], terms[2]
    for i in range(len(seen)):
        aside = abs(seen[i] - here)
        distance = np.sqrt(aside * aside + across)
        weight = min(_F(1), (edge - aside / distance) * fade)
        weight *= weight * (_F(3) - _F(2) * weight)
        place = (distance - first) * per_metre
        whole = np.floor(place)
        bins[i], fraction[i] = np.uint32(whole), place - whole
        turn = distance * turns
        turn -= np.floor(turn + _F(0.5))
        square, half_sine, half_cosine = turn * turn, _F(0), _F(0)
        for n in range(len(_SIN)):
            half_sine, half_cosine = half_sine * square + _SIN[n], half_cosine * square + _COS[n]
        half_sine *= turn
        cosine[i] = weight * (_F(1) - _F(2) * half_sine * half_sine)
        sine[i] = weight * _F(2) * half_sine * half_cosine
    return int(start), len(seen)


@_compiled
def accumulate_pixels(envelope: Array, focusing: Focusing, position: Array, x: Array, y: Array) -> Array:
    """(channel, position, bin) to (channel, y, x), both complex64, on any grid. Vectorised over a row's pixels."""
    channels, width = len(envelope), len(x)
    image = np.empty((channels, len(y), width), dtype=np.complex64)
    row = np.empty((channels, 2, width), dtype=np.float32)
    bins, terms = np.empty(width, dtype=np.uint32), np.empty((3, width), dtype=np.float32)
    fraction, cosine, sine = terms[0], terms[1], terms[2]
    # A bin's two floats move as one word. The look-ups then have a loop to themselves, and the rest vectorises.
    words = envelope.view(np.uint64)
    below_words, above_words = np.empty(width, dtype=np.uint64), np.empty(width, dtype=np.uint64)
    below, above = below_words.view(np.float32), above_words.view(np.float32)
    for j in range(len(y)):
        row[:] = 0
        for p in range(len(position)):
            start, count = _aim(focusing, position[p], x, y[j], bins, terms)
            for c in range(channels):
                profile, real, imaginary = words[c, p], row[c, 0, start:], row[c, 1, start:]
                for i in range(count):
                    below_words[i], above_words[i] = profile[bins[i]], profile[bins[i] + np.uint32(1)]
                for i in range(count):
                    a = below[2 * i] + fraction[i] * (above[2 * i] - below[2 * i])
                    b = below[2 * i + 1] + fraction[i] * (above[2 * i + 1] - below[2 * i + 1])
                    real[i] += a * cosine[i] - b * sine[i]
                    imaginary[i] += a * sine[i] + b * cosine[i]
        for c in range(channels):
            for i in range(width):
                image[c, j, i] = complex(row[c, 0, i], row[c, 1, i])
    return image


@_compiled
def accumulate_lanes(
    envelope: Array, focusing: Focusing, position: Array, x: Array, y: Array, shift: int, image: Array
) -> None:
    """Fills `image` (channel, y, x), where each position has copies along the rail at every `shift` pixels.

    Copies and channels share their geometry, so the sum is vectorised over them and looks nothing up. `envelope` is
    float32 (position, bin, real or imaginary, copy x channel + LANES). x begins `shift` pixels early for each copy but
    the first. A row is held as (pixel % shift, pixel // shift x channel), which puts the copies' pixels side by side.
    """
    channels, width = len(image), image.shape[2]
    lanes, early, columns = envelope.shape[3] - LANES, len(x) - width, -(-width // shift) * channels
    real, imaginary = np.empty((shift, columns + LANES), np.float32), np.empty((shift, columns + LANES), np.float32)
    bins, terms = np.empty(len(x), dtype=np.uint32), np.empty((3, len(x)), dtype=np.float32)
    pixels = np.arange(-early, width)
    phases, offsets = (pixels % shift).astype(np.uint64), pixels // shift * channels
    for j in range(len(y)):
        real[:], imaginary[:] = 0, 0
        for p in range(len(position)):
            start, count = _aim(focusing, position[p], x, y[j], bins, terms)
            for i in range(count):
                phase, offset, low, high = phases[start + i], offsets[start + i], bins[i], bins[i] + np.uint32(1)
                fraction, cosine, sine = terms[0, i], terms[1, i], terms[2, i]
                source, target = _U(max(0, -offset)), _U(max(0, offset))
                length = min(lanes + min(0, offset), columns - max(0, offset))
                for k in range(_U((length + LANES - 1) // LANES * LANES)):
                    a, b = envelope[p, low, 0, source + k], envelope[p, low, 1, source + k]
                    a += fraction * (envelope[p, high, 0, source + k] - a)
                    b += fraction * (envelope[p, high, 1, source + k] - b)
                    real[phase, target + k] += a * cosine - b * sine
                    imaginary[phase, target + k] += a * sine + b * cosine
        for c in range(channels):
            for i in range(width):
                phase, column = phases[early + i], _U(offsets[early + i] + c)
                image[c, j, i] = complex(real[phase, column], imaginary[phase, column])
