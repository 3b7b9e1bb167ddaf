"""Finding what repeats in the layout of positions and pixels, and the quicker kernel for it."""

import math
from fractions import Fraction

import numpy as np

from echoform.contracts import Array

from .backproject_kernel import LANES, Focusing, accumulate_lanes, accumulate_pixels

_TOLERANCE = 1e-8  # m
_FEWEST_LANES = 12  # below this, vectorising over pixels is quicker
_MOST_LANES = 512  # which keeps the envelopes in the processor's cache


class Grid:
    """Positions and pixels, in metres. The position `period` steps on sees the same row, `shift` pixels on."""

    def __init__(self, position: Array, x: Array, y: Array) -> None:
        self.position, self.x, self.y = position, x, y
        self.period, self.shift = _repetition(position, x) or (len(position), 1)
        self.copies = math.ceil(len(position) / self.period)
        early = np.arange(-self.shift * (self.copies - 1), 0) * np.ptp(x) / max(1, len(x) - 1)
        self.extended_x = np.concatenate([x[0] + early, x])
        first = position[: self.period]
        self.nearest = float(np.abs(y).min())
        self.farthest = math.hypot(max(x[-1] - first.min(), first.max() - self.extended_x[0]), np.abs(y).max())

    def accumulate(self, envelope: Array, focusing: Focusing) -> Array:
        """Range profiles without their carrier, (channel, position, bin), to images (channel, y, x)."""
        position, x, extended_x, y = (a.astype(np.float32) for a in (self.position, self.x, self.extended_x, self.y))
        if self.copies * len(envelope) < _FEWEST_LANES:
            return accumulate_pixels(envelope, focusing, position, x, y)
        image = np.empty((len(envelope), len(y), len(x)), dtype=np.complex64)
        at_once = max(1, _MOST_LANES // self.copies)
        for block in (slice(start, start + at_once) for start in range(0, len(envelope), at_once)):
            lanes = self._as_lanes(envelope[block])
            accumulate_lanes(lanes, focusing, position[: self.period], extended_x, y, self.shift, image[block])
        return image

    def _as_lanes(self, envelope: Array) -> Array:
        channels, _, bins = envelope.shape
        lanes = np.zeros((self.period, bins, 2, self.copies * channels + LANES), dtype=np.float32)
        for first in range(self.period):
            copies = envelope[:, first :: self.period].T.reshape(bins, -1)
            lanes[first, :, 0, : copies.shape[1]], lanes[first, :, 1, : copies.shape[1]] = copies.real, copies.imag
        return lanes


def _repetition(position: Array, x: Array) -> tuple[int, int] | None:
    """The fewest steps that span a whole number of pixels, and that number. None unless both are evenly spaced."""
    steps = []
    for axis in (position, x):
        even, step = np.linspace(axis[0], axis[-1], len(axis), retstep=True)
        if not step > _TOLERANCE or np.abs(axis - even).max() > _TOLERANCE:
            return None
        steps.append(float(step))
    ratio = Fraction(steps[0] / steps[1]).limit_denominator(len(position))
    drift = abs(steps[0] - ratio * steps[1]) * len(position)
    # An image much narrower than the rail would leave most lanes idle.
    is_worth_it = ratio.denominator < len(position) and ratio * len(position) < 4 * len(x)
    return (ratio.denominator, ratio.numerator) if drift < _TOLERANCE and is_worth_it else None
