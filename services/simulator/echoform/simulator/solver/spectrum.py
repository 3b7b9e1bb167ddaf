"""From the kernels' grids of path length to the field at each frequency: the second half of a non-uniform FFT."""

import numpy as np
from numpy.typing import NDArray

from echoform.contracts.units import SPEED_OF_LIGHT

from .buffers import aligned_zeros
from .facets import Floats, Integers
from .kernels.layout import BAND
from .kernels.spreading import ORDERS, TAPS

_OVERSAMPLING = 4
"""With it, the spline's aliases are at most 7^-6, under 1e-5, and that at the band's edge."""
_EVEN = 1e-7
"""Frequencies are evenly spaced if taking them so moves no phase by more turns than this, over ten radii of path."""


class Spectrum:
    """Frequencies in any order, sorted into bands: evenly spaced runs of at most an octave, or single frequencies."""

    def __init__(self, frequency: Floats, radius: float) -> None:
        self.turns, self._restore = np.unique(frequency / SPEED_OF_LIGHT, return_inverse=True)  # per metre
        self.size = len(frequency)
        self._runs = self._find_runs(_EVEN / (10 * radius))
        self.bands = aligned_zeros((len(self._runs),), BAND)
        self.rows = 0
        for band, run in zip(self.bands, self._runs, strict=True):
            turns = self.turns[run]
            bins = 1 if len(run) == 1 else 1 << (_OVERSAMPLING * len(run) - 1).bit_length()
            band["carrier"], band["highest"], band["bins"], band["row"] = (
                turns[len(run) // 2],
                turns[-1],
                bins,
                self.rows,
            )
            band["bins_per_metre"] = bins * (turns[-1] - turns[0]) / max(len(run) - 1, 1)
            self.rows += ORDERS * bins

    def _find_runs(self, slack: float) -> list[Integers]:
        """Over a wider band, the large terms of the lowest frequencies would not cancel as well."""
        runs, start = [], 0
        while start < len(self.turns):
            turns = self.turns[start : np.searchsorted(self.turns, 2 * self.turns[start], side="right")]
            bends = np.flatnonzero(np.abs(np.diff(turns, 2)) > slack)
            turns = turns[: bends[0] + 2] if len(bends) else turns
            even = len(turns) > 2 and np.abs(turns - np.linspace(turns[0], turns[-1], len(turns))).max() <= slack
            runs.append(np.arange(start, start + (len(turns) if even else 1)))
            start += len(runs[-1])
        return runs

    def field(self, grids: Floats, nearer: Floats) -> NDArray[np.complex128]:
        """(aspects, 4, frequencies) in metres, a Jones matrix row by row, from grids (aspects, rows, 8).

        `nearer` (aspects,) is how much shorter the path by the kernels' origin is than by the phase centre.
        """
        terms = grids.view(np.complex128).transpose(0, 2, 1)
        field = np.empty((len(grids), 4, len(self.turns)), np.complex128)
        for band, run in zip(self.bands, self._runs, strict=True):
            bins, offsets = int(band["bins"]), np.arange(len(run)) - len(run) // 2
            orders = terms[:, :, band["row"] : band["row"] + ORDERS * bins].reshape(len(grids), 4, ORDERS, bins)
            sums = np.fft.fft(orders)[..., offsets] if bins > 1 else orders
            factors = (-2j * np.pi * self.turns[run]) ** (1 - np.arange(ORDERS)[:, None])
            field[:, :, run] = (sums * (factors / (2 * np.pi * np.sinc(offsets / bins) ** TAPS))).sum(axis=2)
        field *= np.exp(2j * np.pi * nearer[:, None, None] * self.turns)
        return field[:, :, self._restore]
