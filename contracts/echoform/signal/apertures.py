"""The choice of an ISAR aperture: which band and aspects to simulate, and which of a cut's to image."""

import math
from collections.abc import Sequence

import numpy as np

from echoform.contracts import Array, InputError
from echoform.contracts.units import SPEED_OF_LIGHT, Band

from .cuts import SYMBOLS, Cut, degrees, spread
from .isar import image_axes, widest_step
from .ranging import range_window

_CELLS, _MOST_CELLS = 200, 256  # in range, along the target's diagonal: by default, and before a band is trimmed
_FEWEST_CELLS = 16  # that the windows in range and across hold, however small the target
_WIDEST_BAND = 0.4  # of the centre frequency
_WINDOW, _CROSS_WINDOW = 2.0, 1.25  # times the diagonal, with space for late bounces; and times the width
_WIDEST_TURN = math.radians(30)
_FEWEST_ASPECTS = 8
_STARTS = 64  # of the intervals that are tried in a run of pulses
_SHORTEST_LOOK = 0.3  # near forward scatter, range loses its meaning
_STEEPEST = 0.1  # sin(theta) below which a turn in phi hardly moves the line of sight


def band_for(center: float, size: Array, bandwidth: float | None = None) -> Band:
    """A band, in Hz, that resolves a target of this size (3,) in metres, with enough points that it does not wrap."""
    diagonal = float(np.linalg.norm(size))
    if bandwidth is None:
        bandwidth = float(f"{min(_WIDEST_BAND * center, _CELLS * SPEED_OF_LIGHT / (2 * diagonal)):.2g}")
    cells = max(_FEWEST_CELLS, 2 * bandwidth * diagonal / SPEED_OF_LIGHT)
    points = 2 * math.ceil(_WINDOW * cells / 2) + 1 if bandwidth else 1  # odd, so that one is the centre
    return Band.model_construct(center=center, bandwidth=bandwidth, points=points)


def azimuths_for(band: Band, size: Array, theta: float, looks: Sequence[float]) -> list[float]:
    """The values of phi that give an image at each look, all in degrees. Empty where none can."""
    if not band.bandwidth or (sine := math.sin(math.radians(theta))) < _STEEPEST:
        return []
    turn = _turn(band.bandwidth, band.center, size)
    width = _CROSS_WINDOW * math.hypot(size[0], size[1]) or float(size[2])
    half = min(math.degrees(turn) / sine, 90) / 2
    step = min(math.degrees(widest_step(band.center + band.bandwidth / 2, width)) / sine, 2 * half / _FEWEST_CELLS)
    step = _rounded_down(step)
    offsets = np.arange(-round(half / step), round(half / step) + 1) * step
    return sorted({round(look + offset, 9) for look in looks for offset in offsets.tolist()})


def _imaged(bandwidth: float, size: Array | None) -> float:
    """The part of a bandwidth, in Hz, that is imaged."""
    return bandwidth if size is None else min(bandwidth, _MOST_CELLS * SPEED_OF_LIGHT / 2 / float(np.linalg.norm(size)))


def _turn(bandwidth: float, center: float, size: Array | None) -> float:
    """In radians. A cell is c / (2 bandwidth) in range and wavelength / (2 turn) across, so this makes it square."""
    return min(_imaged(bandwidth, size) / center, _WIDEST_TURN)


def _rounded_down(value: float) -> float:
    decimals = 1 - math.floor(math.log10(value))
    return float(math.floor(value * 10**decimals) / 10**decimals)


class Apertures:
    """What a cut can resolve across the line of sight. Without a size, the target is taken as 16 range cells wide.

    `turn` is the most radians in one aperture. By default it resolves as finely across as the band does in range.
    """

    def __init__(self, cut: Cut, diameter: float | None = None, turn: float | None = None) -> None:
        cut = cut.part(np.flatnonzero(np.diff(cut.angle, prepend=np.inf)))  # where two arcs meet, an angle repeats
        self._cut, self._look, self._angle = cut, cut.look, np.unwrap(cut.angle, period=360)
        self.size, frequency = cut.echoes.about(cut.target, "size"), cut.echoes.frequency
        length = np.maximum(np.linalg.norm(self._look, axis=1), 1e-9)
        strides = np.diff(self._look / length[:, None], axis=0)
        steps = np.linalg.norm(strides, axis=1)  # radians from each aspect to the next
        self._turned, self._given_turn = np.append(0, steps.cumsum()), turn
        self._usable = (steps > 1e-12) & (length[1:] > _SHORTEST_LOOK)
        self._usable[1:] &= np.vecdot(strides[1:], strides[:-1]) >= 0  # a ship that rocks turns back
        # How many times too wide each step is.
        self._excess = steps * (_FEWEST_ASPECTS - 1) / _WIDEST_TURN
        if self.size is not None:
            self._excess = np.abs(strides) @ self.size * length[1:] / widest_step(frequency[-1], 1.0)
        elif diameter:
            self._excess, self.size = steps * length[1:] / widest_step(frequency[-1], diameter), np.full(3, diameter)
        elif cut.echoes.has_range:
            least = range_window(frequency) * min(1, _FEWEST_CELLS / len(frequency))
            self._excess = np.maximum(self._excess, steps * length[1:] / widest_step(frequency[-1], least))

    @property
    def _turn(self) -> float:
        frequency = self._cut.echoes.frequency
        return self._given_turn or _turn(np.ptp(frequency), frequency.mean(), self.size)

    def finest_step(self) -> float | None:
        """The step in degrees that a coarse cut would need throughout; None if it is mostly fine enough."""
        coarse = self._usable & (self._excess > 1)
        if not coarse.any() or np.median(self._excess) <= 1:
            return None
        return _rounded_down((np.diff(self._angle)[coarse] / self._excess[coarse]).min())

    @property
    def band(self) -> slice:
        """The frequencies to image."""
        frequency = self._cut.echoes.frequency
        unused = 1 - _imaged(np.ptp(frequency), self.size) / np.ptp(frequency)
        trimmed = min(int(unused * len(frequency) / 2), (len(frequency) - 8) // 2)
        return slice(trimmed, len(frequency) - trimmed)

    def choose(self, most: int, at: float | None = None) -> list[Cut]:
        """Up to `most` apertures, or the one round the angle `at`. Raises if there is none."""
        turn, turned, middles = self._turn, self._turned, []
        for run in self._runs():
            angle, (first, last) = self._angle[run], turned[run[[0, -1]]]
            if at is None:
                count = int(np.clip((last - first) / turn, 1, most))
                middles += [(run, first + (n + 0.5) / count * (last - first)) for n in range(count)]
            elif (look := angle[0] + (at - angle[0]) % 360) <= angle[-1]:
                middles.append((run, np.interp(look, angle, turned[run])))
        if not middles:
            raise InputError(f"it has no close aspects round {degrees(at or 0)}")
        chosen = []
        for run, middle in middles:
            distance = np.abs(turned[run] - middle)
            count = max(_FEWEST_ASPECTS, int(np.count_nonzero(distance <= 0.505 * turn)))
            chosen.append(self._cut.part(self._trimmed(np.sort(run[np.argsort(distance)[:count]]))))
        return chosen

    def whole(self) -> Cut:
        """All the pulses, if they make one aperture."""
        if len(self._trimmed(self._runs()[0])) < len(self._look):
            raise InputError("the target turns back, too fast or about a changing axis: give a shorter interval")
        return self._cut

    def sharpest(self) -> Cut:
        """The pulses that turn farthest, up to one aperture, in the least time."""
        turn, turned, found = self._turn, self._turned, []
        for run in self._runs():
            for first in spread(len(run) - _FEWEST_ASPECTS + 1, _STARTS).tolist() + [0]:
                count = np.searchsorted(turned[run[first:]], turned[run[first]] + turn) + 1
                found.append(self._trimmed(run[first : first + max(count, _FEWEST_ASPECTS)]))
        return self._cut.part(max(found, key=lambda places: (min(np.ptp(turned[places]), turn), -len(places))))

    def _runs(self) -> list[Array]:
        """Places in the cut that follow one another closely enough."""
        cut, echoes = self._cut, self._cut.echoes
        if cut.moving != "time" and any(x in echoes and np.ptp(echoes[x][cut.rows]) for x in ("roll", "pitch")):
            raise InputError("the target rolls or pitches from one aspect to the next")
        runs = np.split(np.arange(len(self._look)), np.flatnonzero(~self._usable | (self._excess > 1)) + 1)
        if runs := [run for run in runs if len(run) >= _FEWEST_ASPECTS]:
            return runs
        if (step := self.finest_step()) and cut.moving == "time":
            raise InputError(f"the pulses are too far apart. A rate of {math.ceil(1 / step)} Hz would do")
        if step:
            unless = ", unless the target is very small: then give its `size`" if self.size is None else ""
            symbol = SYMBOLS[cut.moving]
            raise InputError(f"the steps in {symbol} are too wide. Steps of {degrees(step)} would do{unless}")
        raise InputError(f"an image needs {_FEWEST_ASPECTS} or more close aspects over which the line of sight turns")

    def _trimmed(self, places: Array) -> Array:
        """A cut round a cone leaves the image's plane, which blurs what is far from that plane. Shorten it so."""
        if self.size is None:
            return places
        normal = np.cross(*image_axes(self._look[places]))
        bulge = np.ptp(self._look[places] @ normal) * (np.abs(normal) @ self.size) / 2  # metres of path
        excess = bulge / (SPEED_OF_LIGHT / self._cut.echoes.frequency[-1] / 8)
        cut = min(int(len(places) * (1 - max(1, excess) ** -0.5) / 2), (len(places) - _FEWEST_ASPECTS) // 2)
        return places[cut : len(places) - cut]
