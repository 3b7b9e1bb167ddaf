"""The true bandwidth and range offset, from a reflector at known distances.

A reflector at R makes n = 2 B (R + offset) / c beat cycles in a frequency sweep. A line through n against R gives both
the bandwidth B and the offset.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echoform.contracts import Array, InputError
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.signal.ranging import taper

from .errors import RigError
from .rig import Rig
from .rig_file import FrequencySweep, Module

_AVERAGES = 4
_LEAST_EXPLAINED = 0.7  # of a sweep's variance, by one tone
_FEWEST_CYCLES = 0.25
_MOST_RESIDUAL = 0.1  # cycles


@dataclass(frozen=True)
class Calibration:
    bandwidth: float
    """In Hz."""
    range_offset: float
    residual: float
    """The farthest that a distance lies from the fitted line, in metres."""

    def tuning(self, module: Module, sweep: FrequencySweep) -> list[tuple[float, float]]:
        """The module's table, stretched about the sweep's centre. Absolute frequency takes an RF instrument."""
        stretch = self.bandwidth / sweep.bandwidth
        return [(volts, sweep.center + (hertz - sweep.center) * stretch) for volts, hertz in module.tuning]


def calibrate(rig: Rig, distances: Sequence[float], pol: str) -> Calibration:
    """Ask the operator for an empty scene, then for a reflector at each distance in metres."""
    if len(set(distances)) < 3 or min(distances) <= 0:
        raise InputError("calibration needs at least three different distances, all above 0")
    rig.settings.module_for(pol).volts_for(rig.settings.sweep.frequencies())
    try:
        rig.polarize(pol)
        rig.request("Clear the space in front of the antenna.")
        rig.hands.arrange("", empty=True)
        empty, sweeps = rig.radar.sweep(pol, _AVERAGES).signal, []
        for distance in distances:
            rig.request(f"Stand the reflector {distance:g} m in front of the antenna.")
            rig.hands.place_reflector(distance)
            reading = rig.radar.sweep(pol, _AVERAGES)
            if reading.clipped:
                raise RigError(f"the echo from {distance:g} m is clipped. Use a smaller reflector, or more distance")
            sweeps.append(reading.signal - empty)
    finally:
        rig.park()
    return fit_calibration(np.array(sweeps), np.array(distances))


def fit_calibration(sweeps: Array, distances: Array) -> Calibration:
    """From (distance, sweep) echoes of a lone reflector, less the empty scene, and its distances in metres."""
    fits = [_fit_tone(sweep) for sweep in sweeps]
    for distance, (_, explained) in zip(distances, fits, strict=True):
        if explained < _LEAST_EXPLAINED:
            raise RigError(f"no single echo stands out at {distance:g} m. Use a larger reflector, and stand clear")
    cycles = np.array([found for found, _ in fits])
    if (cycles < 0).all():
        raise RigError("the echoes turn the wrong way: exchange 'i' and 'q' in the rig file")
    slope, intercept = np.polyfit(distances, cycles, 1)
    residual = np.abs(cycles - slope * distances - intercept).max()
    if slope * np.ptp(distances) < _FEWEST_CYCLES or residual > _MOST_RESIDUAL:
        found = ", ".join(f"{count:.2f} at {distance:g} m" for count, distance in zip(cycles, distances, strict=True))
        raise RigError(
            f"the beat frequency does not rise in proportion to the distance ({found}). "
            "Check the distances, or space them more widely"
        )
    return Calibration(float(slope * SPEED_OF_LIGHT / 2), float(intercept / slope), float(residual / slope))


def _fit_tone(sweep: Array) -> tuple[float, float]:
    """The cycles of the tone that fits best, and the share of the variance that it explains.

    Least squares, since with only a cycle or two the FFT's peak is pulled by its mirror image and by any offset.
    """
    points, centred = len(sweep), (sweep - sweep.mean()).astype(np.result_type(sweep, np.float64))
    along, is_complex = np.linspace(-0.5, 0.5, points), np.iscomplexobj(sweep)

    def unexplained(cycles: float) -> float:
        tone = np.exp(-2j * np.pi * cycles * along)
        basis = np.stack([np.ones(points), *([tone] if is_complex else [tone.real, tone.imag])], axis=1)
        return float(np.sum(np.abs(centred - basis @ np.linalg.lstsq(basis, centred)[0]) ** 2))

    peak = np.abs(np.fft.ifft(centred * taper("hann", points))).argmax()
    best = float(np.fft.fftfreq(points, 1 / points)[peak])
    for reach in (1.5, 0.1, 0.007, 0.0005):
        best = float(min(np.linspace(best - reach, best + reach, 31), key=unexplained))
    explained = 1 - unexplained(best) / max(float(np.sum(np.abs(centred) ** 2)), 1e-30)
    return best if is_complex else abs(best), explained
