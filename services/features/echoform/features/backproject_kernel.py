"""The inner loop of backprojection. All that it calls is in this file, so that numba's cache is never stale."""

import contextlib
import math

import numba
import numpy as np

from echoform.contracts import Array

_F = np.float32
# Taylor series of sin(pi t) / t and cos(pi t) in t^2, highest power first: within 1e-6 for |t| <= 1/2.
_SIN = tuple(_F((-1) ** n * math.pi ** (2 * n + 1) / math.factorial(2 * n + 1)) for n in range(5, -1, -1))
_COS = tuple(_F((-1) ** n * math.pi ** (2 * n) / math.factorial(2 * n)) for n in range(5, -1, -1))


def _accumulate(
    envelope: Array,
    nearest: float,
    spacing: float,
    turns_per_metre: float,
    widest: float,
    position: Array,
    x: Array,
    y: Array,
) -> Array:
    """Sum over positions of envelope(R) exp(j 2 pi turns_per_metre R), interpolated linearly in R.

    envelope (channel, position, bin) complex64 is sampled at R = nearest + bin x spacing, which must cover every
    pixel with a bin to spare. A position fades out as the sine of its angle to the pixel goes from 0.6 `widest` to
    `widest`. Coordinates are float32 metres, and x rises. Returns (channel, y, x) complex64.
    """
    channels, width = len(envelope), len(x)
    image = np.empty((channels, len(y), width), dtype=np.complex64)
    row = np.empty((channels, 2, width), dtype=np.float32)
    bins, fraction = np.empty(width, dtype=np.uint32), np.empty(width, dtype=np.float32)
    cosine, sine = np.empty(width, dtype=np.float32), np.empty(width, dtype=np.float32)
    # A bin's two floats move as one word. The look-ups then have a loop to themselves, and the rest vectorises.
    words = envelope.view(np.uint64)
    below_words, above_words = np.empty(width, dtype=np.uint64), np.empty(width, dtype=np.uint64)
    below, above = below_words.view(np.float32), above_words.view(np.float32)
    first, per_metre, turns = _F(nearest), _F(1 / spacing), _F(turns_per_metre)
    edge, fade = _F(widest), _F(1 / (0.4 * widest))
    for j in range(len(y)):
        row[:] = 0
        across = y[j] * y[j] + _F(1e-18)
        reach = abs(y[j]) * widest / math.sqrt(1 - widest**2) if widest < 1 else 1e30
        starts, stops = np.searchsorted(x, position - reach), np.searchsorted(x, position + reach, side="right")
        for p in range(len(position)):
            here, seen = position[p], x[starts[p] : stops[p]]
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
            for c in range(channels):
                profile, real, imaginary = words[c, p], row[c, 0, starts[p] :], row[c, 1, starts[p] :]
                for i in range(len(seen)):
                    below_words[i], above_words[i] = profile[bins[i]], profile[bins[i] + np.uint32(1)]
                for i in range(len(seen)):
                    a = below[2 * i] + fraction[i] * (above[2 * i] - below[2 * i])
                    b = below[2 * i + 1] + fraction[i] * (above[2 * i + 1] - below[2 * i + 1])
                    real[i] += a * cosine[i] - b * sine[i]
                    imaginary[i] += a * sine[i] + b * cosine[i]
        for c in range(channels):
            for i in range(width):
                image[c, j, i] = complex(row[c, 0, i], row[c, 1, i])
    return image


accumulate = numba.njit(_accumulate, fastmath=True, nogil=True, error_model="numpy")
with contextlib.suppress(RuntimeError):  # raised where no cache folder can be written: compile on each start
    accumulate.enable_caching()
