"""Sweeps, made small enough for a page to draw."""

from collections.abc import Iterable

import numpy as np

from echoform.contracts import Array
from echoform.signal.ranging import range_transform, range_window

from .messages import SweepView, View

_MOST_POINTS = 256
_CELLS, _OVERSAMPLING = 32, 8


def view_of(sweeps: Iterable[tuple[str, int, Array]], frequency: Array) -> View:
    """From the polarization, position index and (sweep,) signal of each."""
    points = len(frequency)
    stride, cells = -(-points // _MOST_POINTS), min(_CELLS, points // 2)
    views = []
    for pol, position, signal in sweeps:
        profile = range_transform(signal - signal.mean(), "hann", _OVERSAMPLING)[points * _OVERSAMPLING // 2 :]
        # A real channel shares each echo with its mirror image.
        volts = np.abs(profile[: cells * _OVERSAMPLING]).astype(float) * (1 if np.iscomplexobj(signal) else 2)
        decibels = np.round(20 * np.log10(np.maximum(volts, 1e-9)), 1)
        thinned = np.round(signal.real[::stride].astype(float), 6)
        views.append(SweepView(pol=pol, position=position, signal=thinned.tolist(), profile=decibels.tolist()))
    return View(range_step=range_window(frequency) / (points * _OVERSAMPLING), sweeps=views)
