"""Finding the offsets of angle, range and level between two records of one cut."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.optimize import minimize, minimize_scalar

from echoform.contracts import Array
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.signal.cuts import dbsm, spread
from echoform.signal.ranging import range_window

_ORDER = 5  # of the splines
_ON_GRID = 0.02  # of a step
_LEAST_LIKENESS = 0.3  # of neighbouring echoes; that of a target which fills three quarters of what they resolve
_FEWEST_ASPECTS, _SEARCHED_ASPECTS, _SEARCHED_FREQUENCIES, _MOST_OFFSETS = 8, 256, 8, 3600
_SEARCHED_DEPTH_DB = 40
_CLEAR_MATCH, _SURER = 0.5, 0.75  # a correlation; and the share of the misfit that a larger offset must get under
_PADDING = 8


@dataclass(frozen=True)
class Record:
    """Echoes along one cut."""

    angle: Array
    """(aspect,) in degrees, rising."""
    frequency: Array
    field: Array
    """(aspect, pol, frequency), complex; or real, where only magnitudes are known."""

    @cached_property
    def step(self) -> float:
        return usual_step(self.angle)

    @cached_property
    def is_closed(self) -> bool:
        """Whether it goes all the way round."""
        return len(self.angle) > 2 and 360 - np.ptp(self.angle) < 1.5 * self.step

    def turned(self, offset: float, mirrored: bool) -> "Record":
        if mirrored:
            return replace(self, angle=offset - self.angle[::-1], field=self.field[::-1])
        return replace(self, angle=offset + self.angle)

    def own(self, angle: Array) -> Array:
        """The same directions, within the turn that starts at its first aspect."""
        start = self.angle[0] - _ON_GRID * min(self.step, 1)
        return np.asarray(start + (angle - start) % 360)

    def covers(self, angle: Array) -> Array:
        return np.asarray(self.is_closed | (self.own(angle) <= self.angle[-1] + _ON_GRID * min(self.step, 1)))

    def at_angles(self, angle: Array) -> "Record":
        known, field = self.angle, self.field
        if self.is_closed:  # its ends are neighbours
            rows = np.arange(-_ORDER, (count := int(np.sum(known < known[0] + 359.999))) + _ORDER)
            known, field = known[rows % count] + 360 * (rows // count), field[rows % count]
        return Record(angle, self.frequency, _resampled(field, known, self.own(angle), 0))

    def at_frequencies(self, frequency: Array) -> "Record":
        return Record(self.angle, frequency, _resampled(self.field, self.frequency, frequency, 2))


def usual_step(grid: Array) -> float:
    return float(np.median(np.diff(grid))) if len(grid) > 1 else np.inf


def _resampled(field: Array, known: Array, wanted: Array, axis: int) -> Array:
    """Along one axis. Where the phase changes too fast to follow, only the magnitudes are returned."""
    nearest = np.rint(np.interp(wanted, known, np.arange(len(known)))).astype(np.intp)
    if np.abs(known[nearest] - wanted).max() <= _ON_GRID * usual_step(known):
        return field.take(nearest, axis)
    field = np.moveaxis(field, axis, -1)
    likeness = np.vdot(field[..., :-1], field[..., 1:]) / (np.vdot(field, field).real or 1)
    if np.iscomplexobj(field) and abs(likeness) > _LEAST_LIKENESS:
        rate = np.angle(likeness) / usual_step(known)  # a cable, or a place off the axis, turns all phases alike
        spline = make_interp_spline(known, field * np.exp(-1j * rate * known), min(_ORDER, len(known) - 1), axis=-1)
        found = spline(wanted) * np.exp(1j * rate * wanted)
    else:
        power = make_interp_spline(known, np.abs(field) ** 2, 1, axis=-1)(wanted.clip(known[0], known[-1]))
        found = np.sqrt(power.clip(0))
    return np.asarray(np.moveaxis(found, -1, axis))


def on_one_grid(first: Record, second: Record) -> tuple[Record, Record] | None:
    """Both at the coarser one's aspects, so that only the finer is interpolated. None if they share no aspect."""
    coarse, fine = (first, second) if first.step >= 0.99 * second.step else (second, first)
    if not len(angle := np.sort(first.own(coarse.angle[fine.covers(coarse.angle)]))):
        return None
    return first.at_angles(angle), second.at_angles(angle)


def angle_offset(first: Record, second: Record) -> tuple[float, bool]:
    """What to add to the second's angles, and whether to mirror them first, so that the two RCS patterns agree.

    Range does not enter. Of offsets that fit about equally, as on a symmetric target, the smallest is taken.
    """
    if min(len(first.angle), len(second.angle)) < _FEWEST_ASPECTS:
        return 0.0, False
    some = spread(len(first.frequency), _SEARCHED_FREQUENCIES)
    first, second = (Record(one.angle, one.frequency[some], one.field[..., some]) for one in (first, second))
    stride = max(min(first.step, second.step) / 2, min(np.ptp(first.angle), 360) / _MOST_OFFSETS)
    found = []
    for mirrored in (False, True):
        misfit = _misfit(first, turned := second.turned(0, mirrored))
        # Their middles are then so near that half of the shorter cut is compared.
        reach = min(180, max(np.ptp(first.angle), np.ptp(turned.angle)) / 2)
        middle = first.angle[[0, -1]].mean() - turned.angle[[0, -1]].mean()
        offsets = stride * np.arange(np.floor((middle - reach) / stride), (middle + reach) / stride + 1)
        misfits = np.array(list(map(misfit, offsets)))
        is_dip = misfits <= np.minimum(np.append(misfits[1:], 2), np.insert(misfits[:-1], 0, 2))
        for start in offsets[is_dip][np.argsort(misfits[is_dip])[:8]]:
            best = minimize_scalar(misfit, bounds=(start - stride, start + stride), options={"xatol": stride / 100})
            least, offset = min((best.fun, best.x), (misfit(start), start))
            found.append((least, (float(offset) + 180) % 360 - 180, mirrored))
    least = min(misfit for misfit, *_ in found)
    if least > 1 - _CLEAR_MATCH:
        return 0.0, False
    as_good = [(mirrored, abs(offset), offset) for misfit, offset, mirrored in found if _SURER * misfit <= least + 1e-3]
    mirrored, _, offset = min(as_good)
    return offset, mirrored


def _misfit(first: Record, second: Record) -> Callable[[float], float]:
    """For an offset: one less the correlation of their levels in dB."""
    coarse, fine, sign = (first, second, -1) if first.step >= second.step else (second, first, 1)
    # The search looks levels up in a fine table, since interpolating echoes for each offset would be slow.
    turn = 360 if fine.is_closed else np.ptp(fine.angle)
    table = np.linspace(fine.angle[0], fine.angle[0] + turn, _PADDING * round(turn / fine.step) + 1)
    fine_levels, coarse_levels = (
        np.maximum(levels, levels.max() - _SEARCHED_DEPTH_DB).reshape(len(levels), -1)
        for levels in (dbsm(fine.at_angles(table).field), dbsm(coarse.field))
    )
    looked_up = make_interp_spline(table, fine_levels, 1)

    def misfit(offset: float) -> float:
        rows = np.flatnonzero(fine.covers(coarse.angle + sign * offset))
        if len(rows := rows[spread(len(rows), _SEARCHED_ASPECTS)]) < _FEWEST_ASPECTS // 2:
            return 1.0
        one, other = (
            x - x.mean(axis=0) for x in (coarse_levels[rows], looked_up(fine.own(coarse.angle[rows] + sign * offset)))
        )
        return float(1 - np.vdot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-6))

    return misfit


def range_offsets(first: Record, second: Record) -> Array:
    """(aspect,) in metres: how much further the first lies than the second, on their one grid.

    A cable adds a constant, and another centre of rotation a sinusoid of the angle. The product of one echo with the
    other's conjugate is the echo of a single point at that range, so this is the search for its peak.
    """
    product = (first.field * second.field.conj()).sum(axis=1)
    wave = 4 * np.pi * first.frequency / SPEED_OF_LIGHT  # radians for each metre of range
    turn = np.radians(first.angle - first.angle.mean())
    shapes = np.stack([np.sin(turn), np.cos(turn)], axis=1)
    basis, sizes, _ = np.linalg.svd(shapes - shapes.mean(axis=0), full_matrices=False)
    basis = basis[:, sizes > 1e-9] * np.sqrt(len(turn))  # (aspect, 2): each has a mean of 0 and a mean square of 1
    window, cells = range_window(first.frequency), _PADDING * len(wave)

    def moved(offsets: Array) -> Array:
        return np.asarray(product * np.exp(1j * np.multiply.outer(offsets, wave)))

    def peak(echoes: Array) -> Array:
        return np.asarray((np.abs(np.fft.ifft(echoes, cells)).argmax(axis=-1) / cells + 0.5) % 1 * window - window / 2)

    def fitted(shapes: Array, values: Array, weights: Array) -> Array:
        """Least squares, with less weight in each round for what does not fit."""
        trust = np.ones(len(values))
        for _ in range(5):
            root = np.sqrt(weights * trust)
            found = np.linalg.lstsq(shapes * root[:, None], values * root)[0]
            errors = np.abs(values - shapes @ found)
            trust = 1 / (1 + (errors / (2 * np.median(errors) + 1e-12)) ** 2)
        return np.asarray(basis @ found)

    def refined(offsets: Array) -> Array:
        """By the phase from each aspect to the next, then by the peak of their sum, and then by all at once."""
        if basis.size:
            echoes = moved(offsets)
            steps = np.sum(echoes[1:] * echoes[:-1].conj(), axis=1)
            offsets = offsets + fitted(np.diff(basis, axis=0), -np.angle(steps) / wave.mean(), np.abs(steps))
        offsets = offsets + peak(moved(offsets).sum(axis=0))
        units = np.column_stack([np.full(len(turn), 1 / np.ptp(wave)), basis / wave.mean()])
        total = np.abs(product).sum() or 1
        best = minimize(lambda x: -np.abs(moved(offsets + units @ x).sum()) / total, np.zeros(units.shape[1]))
        return np.asarray(offsets + units @ best.x)

    starts = [np.zeros(len(turn))]
    if basis.size:  # where aspects are too far apart for the phase to be followed, the peaks still show the way
        peaks = np.unwrap(peak(product), period=window)
        starts.append(fitted(basis, peaks - peaks.mean(), np.ones(len(turn))))
    return max(map(refined, starts), key=lambda offsets: abs(moved(offsets).sum()))


def level_offset(first: Array, second: Array) -> float:
    """The median difference of two sets of levels in dB, over their stronger half, where noise counts least."""
    return float(np.median((first - second)[first + second >= np.median(first + second)]))


def coherence(first: Array, second: Array) -> Array:
    """(pol,): |sum a b*| / sqrt(sum |a|^2 sum |b|^2) of two fields (aspect, pol, frequency)."""
    norms = np.linalg.norm(first, axis=(0, 2)) * np.linalg.norm(second, axis=(0, 2))
    return np.asarray(np.abs(np.sum(first * second.conj(), axis=(0, 2))) / np.where(norms, norms, 1))
