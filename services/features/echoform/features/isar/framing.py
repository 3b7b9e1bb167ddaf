"""How much of the plane an ISAR image shows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from echoform.contracts import Array, InputError
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.signal.apertures import Apertures
from echoform.signal.aspects import midway, toward_radar
from echoform.signal.cuts import Cut
from echoform.signal.isar import IsarImage, image_axes, image_shape, isar_image, widest_step
from echoform.signal.ranging import Window, delay, range_cell, range_window

from .autofocus import Focus

_MOST_PIXELS = 2**24
_UNKNOWN_TURN = 1e-6  # radians. So small a turn has no curve, and its cross-range is Doppler on another scale
_REPEATS = -2, -1, 1, 2  # of the image across, in which a target of unknown size is looked for
_BRIGHTER = 1.12  # by 1 dB


@dataclass(frozen=True)
class Aperture:
    """The echoes of one image. It holds rows and not a cut, so that a task does not carry the dataset."""

    moving: str
    rows: Array
    noisy_rows: Array
    """Those whose noise is drawn together: all that autofocus chose from."""
    band: slice
    frequency: Array
    look: Array
    """(echo, 3), as `isar_image` takes it."""
    center: Array
    reach: tuple[float, float]
    """In metres, in range and across."""
    focus: Focus | None = None
    """Where the target's motion is unknown. `look` then only stands for a steady turn."""

    @property
    def resolution(self) -> Array:
        return _cells(self.frequency, self.look)

    def still(self, cut: Cut, field: Array) -> Array:
        """The echoes (echo, pol, frequency) of `rows` and `band`, as if the target only turned."""
        return self.focus.corrected(field) if self.focus else field * delay(self.frequency, -_walk(cut))[:, None]

    def image(self, field: Array, window: Window, shape: tuple[int, int]) -> IsarImage:
        frequency, look = self.frequency, self.look
        return isar_image(field, frequency, look, center=self.center, size=self.reach, window=window, shape=shape)

    def hertz_per_metre(self, cut: Cut) -> float:
        """The Doppler of a point at one metre of cross-range: 2 x the rate of turn / wavelength."""
        return float(2 * np.ptp(self.look[:, 1]) / np.ptp(cut.angle) * self.frequency.mean() / SPEED_OF_LIGHT)


def framed(cut: Cut, apertures: Apertures, pixels: int | None) -> Aperture:
    """With a margin round the target for the window's main lobe and for late bounces."""
    band, look, reach = slice(None) if pixels else apertures.band, cut.look, (math.inf, math.inf)
    frequency, extent = cut.echoes.frequency[band], None
    if apertures.size is not None:
        extents, depth = np.abs(image_axes(look)) @ apertures.size, _depth(cut)
        along, across = _with_margin(extents, _cells(frequency, look))
        reach, extent = (max(along, 1.05 * depth), across), min(max(*extents, depth), range_window(frequency))
    _check_fits(frequency, extent, pixels)
    return Aperture(cut.moving, cut.rows, cut.rows, band, frequency, look, cut.center, reach)


def self_focused(
    run: Cut, pulses: Array, focus: Focus, turn_rate: float | None, size: float | None, pixels: int | None
) -> Aperture:
    """For some pulses of a target that turns at this rate, in radians a second, or at one that is not known."""
    frequency, time, reach = run.echoes.frequency, run.angle[pulses], (math.inf, math.inf)
    _check_fits(frequency, size, pixels)
    look = toward_radar(90, np.degrees((time - time.mean()) * (turn_rate or _UNKNOWN_TURN / np.ptp(time))))
    if size:  # twice, as the middle of the echo may be at one end of the target
        along, across = _with_margin(np.full(2, 2 * size), _cells(frequency, look))
        reach = along, across if turn_rate else math.inf
    return Aperture("time", run.rows[pulses], run.rows, slice(None), frequency, look, np.zeros(3), reach, focus)


def common_shape(apertures: Iterable[Aperture]) -> tuple[int, int]:
    """The fewest rows and columns that serve them all."""
    rows, columns = np.max([image_shape(one.frequency, one.look, one.reach) for one in apertures], axis=0).tolist()
    if rows * columns > _MOST_PIXELS:
        raise InputError(f"an image of {rows:,} by {columns:,} pixels is too large: give the target's `size`")
    return rows, columns


def _check_fits(frequency: Array, known: float | None, pixels: int | None) -> None:
    """Refuse a square image that would cut the target off. One of unknown extent may fill the range window."""
    extent, pixel = known or range_window(frequency), range_cell(frequency)
    if pixels and (needed := math.ceil(extent / pixel - 1e-6)) > pixels:
        subject, way_on = ("it spans", "") if known else ("the range window is", ", or the target's `size`")
        raise InputError(
            f"{subject} {extent:.3g} m, and {pixels} pixels only {pixels * pixel:.3g} m. Give {needed} or more{way_on}"
        )


def check_not_aliased(cut: Cut, aperture: Aperture) -> None:
    """For a target of unknown size. Over a band, a point is sharper where it stands than where its repeats fall."""
    frequency, look = aperture.frequency, aperture.look
    across = image_axes(look)[1]
    width = widest_step(frequency[-1], np.diff(look @ across).max())
    if width >= range_window(frequency):
        return
    field = cut.echoes.gated(cut.rows)[:, :, aperture.band]
    own, *others = (
        np.abs(isar_image(field, frequency, look, center=n * width * across).image).max() for n in (0, *_REPEATS)
    )
    if max(others) > _BRIGHTER * own:
        raise InputError(f"the steps are too wide: they image {width:.3g} m across, and the echo comes from beyond")


def _cells(frequency: Array, look: Array) -> Array:
    """The resolution in metres: c / (2 bandwidth) in range and wavelength / (2 turn) across, each over |look|."""
    across = widest_step(frequency.mean(), np.ptp(look @ image_axes(look)[1]))
    return np.array([range_cell(frequency) / np.linalg.norm(look, axis=1).mean(), across])


def _with_margin(extents: Array, cells: Array) -> Array:
    longest = extents.max()
    return np.asarray(1.25 * np.maximum(extents, longest / 2) + np.minimum(12 * cells, 2 * longest + 4 * cells))


def _walk(cut: Cut) -> Array:
    """(echo,): the range in metres to which the target's origin has travelled."""
    echoes = cut.echoes
    if cut.moving != "time":
        return np.zeros(len(cut.rows))
    return np.asarray(-echoes["travel"][cut.rows] * midway({x: y[cut.rows] for x, y in echoes.angles.items()})[:, 0])


def _depth(cut: Cut) -> float:
    """Twice the farthest range from the image's middle that the echoes record. It holds the paths by way of a sea."""
    if "span" not in cut.echoes:
        return 0.0
    span = (cut.echoes["span"][cut.rows] - _walk(cut)[:, None]) / np.linalg.norm(cut.look, axis=1).mean()
    return float(2 * np.abs(span - cut.center @ image_axes(cut.look)[0]).max())
