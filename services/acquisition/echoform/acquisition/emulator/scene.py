"""What stands in front of the emulated radar."""

import cmath
import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from echoform.contracts import Dataset, InputError
from echoform.contracts.data import rows_of
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.signal.beam import MODULE_BEAMWIDTH, falloff

from ..rig_file import Emulator, Reflector, RigFile, span

Echo = Callable[[float], complex]
"""I + jQ in volts, for a frequency in Hz."""

_LEAKAGE = 0.1, 0.02  # volts, and metres of range


def along_line(x: float, xs: Sequence[float], ys: Sequence[complex]) -> complex:
    """Linear between the rising `xs`, and beyond them. For one value it is quicker than NumPy."""
    above = bisect_left(xs, x, 1, len(xs) - 1)
    return ys[above] + (ys[above] - ys[above - 1]) * (x - xs[above]) / (xs[above] - xs[above - 1])


class PointScene:
    """Point reflectors in a Gaussian beam, and leakage from transmitter to receiver."""

    def __init__(self, reflectors: Sequence[Reflector], range_offset: float) -> None:
        self._reflectors, self._range_offset = reflectors, range_offset

    def echo(self, pol: str, position: float) -> Echo:
        paths = [_LEAKAGE]
        for point in self._reflectors:
            distance, angle = math.hypot(point.x - position, point.y), math.atan2(point.x - position, point.y)
            gain = math.exp(-falloff(MODULE_BEAMWIDTH[pol]) * angle**2)
            paths.append((point.amplitude * gain / distance**2, distance + self._range_offset))
        terms = [(volts, -4 * math.pi * distance / SPEED_OF_LIGHT) for volts, distance in paths]
        return lambda frequency: sum([cmath.rect(volts, slope * frequency) for volts, slope in terms], 0j)


def open_scans(path: Path) -> Dataset:
    dataset = Dataset(path)
    if dataset.kind != "scans" or not len(dataset):
        raise InputError(f"the emulator replays scans, and {dataset.location} holds none")
    return dataset


class ReplayedScene:
    """One stored scan, interpolated linearly between its positions and its frequencies."""

    def __init__(self, settings: RigFile, world: Emulator, scene: str, empty: bool) -> None:
        dataset = open_scans(world.replay or Path())
        ids = dataset.columns["id"]
        alike = ids[dataset.columns.get("background", np.zeros(len(ids), bool)) == empty]
        if not len(alike):
            raise InputError(f"the replayed scans have no scan of {'the empty scene' if empty else 'any object'}")
        sample = scene if scene in alike else alike[0]
        if world.sample and not empty:
            sample = world.sample
        scan = dataset.read(rows_of(np.array([sample]), ids, "replayed scans"))
        self._frequency: list[float] = scan["frequency"].tolist()
        self._position = scan["position"] - scan["position"][0]
        self._signal = dict(zip(scan["pol"].tolist(), scan["signal"][0], strict=True))
        swept = settings.sweep.frequencies()
        if swept[0] < self._frequency[0] - 1 or swept[-1] > self._frequency[-1] + 1:
            raise InputError(f"the sweep covers {span(swept)}, but the replayed scans only {span(scan['frequency'])}")
        for pol in settings.polarizations:
            if pol not in self._signal and "unknown" not in self._signal:
                raise InputError(f"the rig measures {pol}, but the replayed scans hold {', '.join(self._signal)}")
        if settings.is_complex and not np.iscomplexobj(scan["signal"]):
            raise InputError("the rig measures I and Q, but the replayed scans have one real channel")

    def echo(self, pol: str, position: float) -> Echo:
        signal = self._signal[pol if pol in self._signal else "unknown"]
        place = float(np.interp(position, self._position, np.arange(len(self._position))))
        before, after, share = math.floor(place), math.ceil(place), place % 1
        sweep: list[complex] = ((1 - share) * signal[:, before] + share * signal[:, after]).tolist()
        grid = self._frequency
        return lambda frequency: along_line(min(max(frequency, grid[0]), grid[-1]), grid, sweep)
