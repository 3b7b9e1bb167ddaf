"""Focusing rail scans into images."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from echoform.contracts import Array, Data, InputError, Job, Parameters, Stage
from echoform.contracts.stage import Count
from echoform.contracts.units import SPEED_OF_LIGHT, Metres, inclusive_range
from echoform.signal.rail import alias_sine, range_envelopes, widest_sine

from .background import Background, read_without_background, scene_blocks

Window = Literal["hann", "none"]

MAX_PIXELS = 25_000_000
_BINS_PER_RESOLUTION = 16  # linear interpolation then errs by under 0.5 %


def backproject(
    signal: Array,
    frequency: Array,
    position: Array,
    x: Array,
    y: Array,
    range_offset: float = 0.0,
    window: Window = "hann",
    antialias: bool = True,
    permittivity: float = 1.0,
) -> Array:
    """The weighted mean over sweep and positions of signal x exp(j 4 pi f (R + range_offset) / c), at each pixel.

    This is time-domain backprojection (Gorham and Moore, SAR Image Formation Toolbox for MATLAB, 2010).
    signal (..., sweep, position) is real or I/Q; frequency (sweep,) is in Hz and rises. position, and the pixels' x
    along the rail and y away from it, are in metres; x rises. Nothing need be evenly spaced.
    With `antialias`, a position fades out around the angle whose sine is a quarter wavelength over the step. Beyond it
    the steps are too long to follow the phase, and each strong echo would cast a ghost to either side.
    In a medium of relative `permittivity`, R is the distance times its square root.
    Returns (..., y, x) complex64, in which a point whose echo has amplitude A at every position has magnitude A.
    """
    from .backproject_grid import Grid
    from .backproject_kernel import Focusing

    signal = np.asarray(signal)
    frequency, position, x, y = (np.asarray(axis, dtype=np.float64) for axis in (frequency, position, x, y))
    _check_axes(signal, frequency, position, x, y)
    if not 1 <= permittivity < np.inf:
        raise InputError(f"the relative permittivity must be at least 1, found {permittivity}")
    index = float(np.sqrt(permittivity))
    position, x, y = index * position, index * x, index * y  # the lengths in air that take as long
    _check_reach(float(np.abs(y).max()) + range_offset, frequency, np.iscomplexobj(signal), index)
    # float32 keeps its precision when lengths along the rail are counted from the rail itself.
    grid = Grid(position - position[0], x - position[0], y)
    spacing = SPEED_OF_LIGHT / (2 * np.ptp(frequency) * _BINS_PER_RESOLUTION)
    ranges = grid.nearest + spacing * np.arange(-1, (grid.farthest - grid.nearest) / spacing + 3)

    envelope = range_envelopes(signal.reshape(-1, *signal.shape[-2:]), frequency, ranges, range_offset, window)
    turns_per_metre = float((frequency[0] + frequency[-1]) / SPEED_OF_LIGHT)
    widest = widest_sine(alias_sine(frequency, position) if antialias else np.inf)
    image = grid.accumulate(envelope, Focusing(float(ranges[0]), float(spacing), turns_per_metre, widest))
    return image.reshape(*signal.shape[:-2], len(y), len(x))


def _check_axes(signal: Array, frequency: Array, position: Array, x: Array, y: Array) -> None:
    for name, axis in {"frequency": frequency, "position": position, "x": x, "y": y}.items():
        if axis.ndim != 1 or not axis.size or not np.isfinite(axis).all():
            raise InputError(f"{name} must be a list of finite numbers")
    if signal.shape[-2:] != (len(frequency), len(position)):
        raise InputError(
            f"expected a signal of shape (..., {len(frequency)} frequencies, {len(position)} positions), "
            f"found {signal.shape}"
        )
    if len(frequency) < 2 or (np.diff(frequency) <= 0).any():
        raise InputError("imaging needs at least two frequencies, in rising order")
    if (np.diff(x) < 0).any():
        raise InputError("x must rise")
    if len(x) * len(y) > MAX_PIXELS:
        raise InputError(f"the image would have {len(x):,} x {len(y):,} pixels; the limit is {MAX_PIXELS:,} in all")


def _check_reach(distance: float, frequency: Array, is_complex: bool, index: float) -> None:
    reach = SPEED_OF_LIGHT / (2 if is_complex else 4) / np.diff(frequency).min()
    if distance > reach:
        raise InputError(
            f"this sweep cannot tell ranges beyond {reach / index:.3g} m from nearer ones, "
            f"but the image reaches {distance / index:.3g} m with the range offset. Set a nearer y"
        )


class Span(Parameters):
    start: Metres
    stop: Metres

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.stop <= self.start:
            raise ValueError(f"stop ({self.stop:g} m) must lie beyond start ({self.start:g} m)")
        return self


class Backproject(Stage):
    """Focus each scan into an image of the plane in front of the rail."""

    takes: ClassVar[Mapping[str, Count]] = {"scans": "one"}
    gives: ClassVar[tuple[str, ...]] = ("images",)
    requires: ClassVar[tuple[str, ...]] = ("numba",)

    x: Span | None = None
    """The extent along the rail, from its first position. By default, the rail's."""
    y: Span = Span(start=0.1, stop=1.0)
    """The extent away from the rail."""
    pixel: Metres | None = Field(None, gt=0)
    """A pixel's side. By default a quarter wavelength, rounded."""
    range_offset: Metres | None = None
    """The radar's internal delay, as a distance. By default the scans' own."""
    permittivity: float = Field(1.0, ge=1)
    """Relative, of a medium that fills the way from the antenna."""
    background: Background = "auto"
    """What to subtract first: the `measured` empty scene or the `mean` sweep. `auto` prefers the first."""
    window: Window = "hann"
    """The taper over frequency."""
    antialias: bool = True
    """Leave out angles too wide for the step between positions, which would add ghosts."""
    phase: bool = False
    """Store complex values instead of magnitudes."""

    def plan(self, job: Job) -> Sequence[Array]:
        scans = job.one("scans")
        axes = scans.read(slice(0, 0), ["frequency", "position"])
        x, y = self._grid(axes)
        growth = max(1.0, 2 * len(x) * len(y) / (len(axes["frequency"]) * len(axes["position"])))
        return scene_blocks(scans, growth)

    def run(self, job: Job, task: Array) -> Sequence[Data]:
        scans = read_without_background(job.one("scans"), task, self.background)
        x, y = self._grid(scans)
        offset = scans.attributes["range_offset"] if self.range_offset is None else self.range_offset
        axes = (scans["frequency"], scans["position"], x, y)
        image = backproject(scans["signal"], *axes, offset, self.window, self.antialias, self.permittivity)
        arrays = {"image": image if self.phase else np.abs(image), "pol": scans["pol"], "x": x, "y": y}
        return [Data("images", arrays, scans.columns)]

    def _grid(self, scans: Data) -> tuple[Array, Array]:
        pixel = self.pixel or float(f"{SPEED_OF_LIGHT / scans['frequency'][-1] / self.permittivity**0.5 / 4:.1g}")
        first, last = (self.x.start, self.x.stop) if self.x else scans["position"][[0, -1]].tolist()
        x, y = inclusive_range(first, last, pixel), inclusive_range(self.y.start, self.y.stop, pixel)
        return np.array(x), np.array(y)
