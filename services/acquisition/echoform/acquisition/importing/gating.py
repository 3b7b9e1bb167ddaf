"""Keeping some ranges of frequency sweeps, and dropping the rest."""

from collections.abc import Callable
from typing import Self

import numpy as np
from pydantic import model_validator

from echoform.contracts import Array, InputError, Parameters
from echoform.contracts.units import Metres
from echoform.signal.ranging import delay, frequency_step, range_window

_KAISER_BETA = 6.0
_FEWEST_CELLS = 4
_BLOCK_VALUES = 2**16


class Gate(Parameters):
    start: Metres
    """The nearest range to keep."""
    stop: Metres
    """The farthest range to keep."""

    @model_validator(mode="after")
    def _is_a_span(self) -> Self:
        if self.stop <= self.start:
            raise ValueError("the gate must stop beyond its start")
        return self

    def applied(self, field: Array, frequency: Array) -> tuple[Array, Array]:
        """The echoes (sample, ..., frequency) from inside it, and their frequencies.

        With w a Kaiser taper and g the gate's transform, that is (w S * g) / (w * g) about the gate's middle
        (Dunsmore, Handbook of Microwave Component Measurements). No gate can separate two ranges at the very ends of
        a band, so a tenth goes at each end.
        """
        points, window, width = len(frequency), range_window(frequency), self.stop - self.start
        if not _FEWEST_CELLS * window / points <= width < window:
            raise InputError(
                f"at these frequencies a gate can be {_FEWEST_CELLS * window / points:.3g} to {window:.3g} m long, "
                f"and not {width:g} m"
            )
        kept = slice(points // 10, points - points // 10)
        response = np.fft.fft(np.sinc(np.fft.fftfreq(2 * points) * 2 * points * width / window))

        def filtered(values: Array) -> Array:
            return np.fft.ifft(np.fft.fft(values, 2 * points) * response)[..., kept]

        taper, middle = np.kaiser(points, _KAISER_BETA), delay(frequency, np.array((self.start + self.stop) / 2))
        before, after = taper / middle, middle[kept] / filtered(taper)
        return _in_blocks(lambda block: filtered(block * before) * after, field), frequency[kept]


def with_positive_ranges(signal: Array, frequency: Array) -> Array:
    """The complex sweeps (sample, ..., frequency) whose real part this is, less its constant level.

    That is the analytic signal FFT(2 u IFFT(s)), where u is 1 at positive ranges and else 0 (Marple, Computing the
    discrete-time analytic signal via FFT, 1999).
    """
    frequency_step(frequency)
    doubled = 2 * (np.fft.fftfreq(len(frequency)) > 0)
    return _in_blocks(lambda block: np.fft.fft(np.fft.ifft(block) * doubled), signal)


def _in_blocks(transform: Callable[[Array], Array], sweeps: Array) -> Array:
    """A few samples at a time, because an FFT's steps take many times the memory of its input."""
    step = 1 + _BLOCK_VALUES // sweeps[0].size
    return np.concatenate([transform(sweeps[start : start + step]) for start in range(0, len(sweeps), step)])
