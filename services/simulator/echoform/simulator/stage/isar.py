"""The `simulate-isar` stage: targets to ISAR images, each from one trace."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from echoform.contracts import Array, Data, InputError, Job
from echoform.contracts.units import POLARIZATIONS, SPEED_OF_LIGHT, Band, Seconds
from echoform.signal.aspects import attitude, midway, rotation, toward_radar
from echoform.signal.cuts import degrees
from echoform.signal.imaging import Imaging
from echoform.signal.ranging import delay, frequency_step, range_axis, range_transform, range_window, taper

from ..targets.base import BaseTarget
from ..targets.solids import bounds, extent
from .base import TargetStage
from .samples import Columns
from .subject import Subject
from .tasks import Solve, Task, cut

_FEWEST_PIXELS, _MOST_PIXELS = 8, 512
_WIDEST_BAND = 0.05
"""Of the centre frequency, and so the turn in radians. Over a wider one, what is lit changes too much to hold still."""
_MAIN_LOBE = 4  # pixels between the range gate and the image's far edge
_STILL = 1e-12  # radians


class _Turn(NamedTuple):
    """How the line of sight turns in each sample."""

    axis: Array | None
    """(sample, xyz), as `Solver.turn` takes it."""
    across: Array
    """(sample, xyz): the unit vector along which the radar moves, as the target sees it."""
    pace: Array
    """(sample,): how far it turns in a step, in the solver's steps."""
    steps: Array
    """(sample,): how many of them the image has."""


class SimulateIsar(Imaging, TargetStage):
    """An ISAR image at each aspect, for the cost of a few echoes. The radar turns in azimuth, or the target moves."""

    gives: ClassVar[tuple[str, ...]] = ("isar",)

    frequency: Band
    """`{center, bandwidth, points}`. An image is `points` pixels square, and a pixel is one range cell."""
    duration: Seconds | None = Field(None, gt=0)
    """With `motion`: how long the radar looks, from time 0. By default an eighth of the shortest period. If the target
    turns too little in that time, its image is blurred across."""

    @model_validator(mode="after")
    def _gives_an_image(self) -> Self:
        band = self.frequency
        if not _FEWEST_PIXELS <= band.points <= _MOST_PIXELS:
            raise InputError(
                f"frequency: an image needs {_FEWEST_PIXELS} to {_MOST_PIXELS} points, found {band.points}"
            )
        if band.bandwidth > _WIDEST_BAND * band.center:
            raise InputError(
                f"frequency: an image from one trace needs a bandwidth of at most {_WIDEST_BAND:.0%} of the centre. "
                "For a wider band, use the stages simulate and isar"
            )
        swings = self.motion.swings() if self.motion else []
        if (self.motion or self.duration) and not swings:
            raise InputError("an image of a moving target needs a motion with a roll, a pitch or a yaw")
        if self.duration and self.duration > 2 * self._eighth():
            raise InputError(
                f"duration: a target turns one way for only about {2 * self._eighth():g} s, a quarter period"
            )
        return self

    def is_random(self) -> bool:
        return super().is_random() or self.snr_db is not None

    def plan(self, job: Job) -> list[Task]:
        targets = self._planned(job.seed)
        values_per_pol = 2 * self._values()  # the solver has two columns to a pixel
        return [*cut(targets.values(), values_per_pol, gpu=False), *self._warning_tasks(job, targets)]

    def _solved(self, job: Job, subject: Subject, samples: Columns) -> Data:
        frequency, options = self._frequencies(), self._options()
        width, places = range_window(frequency), range_axis(frequency)
        pixel, count = float(places[1] - places[0]), len(samples["id"])
        turn = self._turn(samples, job.seed, subject.sea is not None)
        axes = np.stack([-midway(samples), turn.across], axis=1)
        own_axes, pivot = axes @ attitude(samples), np.array([0, 0, subject.waterline])
        middle = own_axes @ (bounds(subject.triangles).mean(axis=0) - pivot) + axes @ pivot
        gate = middle[:, 0] + max(width / 2 - _MAIN_LOBE * pixel, subject.diameter() / 2)
        options |= {"width": width, "steps": len(frequency), "axis": turn.axis, "gate": gate}
        options |= subject.placing(samples)
        echoes = subject.solver().turn(frequency, threads=job.threads, **options).astype(np.complex64)
        echoes = self.noisy(echoes, job.seed, samples["id"].tolist())
        arrays = {
            "image": self._images(echoes, middle, turn),
            "pol": np.array(POLARIZATIONS),
            "range": np.tile(places, (count, 1)),
            "cross_range": np.tile(places, (count, 1)),
            "direction": own_axes,
            "resolution": np.column_stack([np.full(count, pixel), width / np.maximum(turn.steps * turn.pace, 1)]),
            "band": np.tile(frequency[[0, -1]], (count, 1)),
            "silhouette": np.array([_box(own * extent(subject.triangles) / 2, places) for own in own_axes]),
        }
        named = [
            f"θ {degrees(theta)}, φ {degrees(phi)}" for theta, phi in zip(samples["theta"], samples["phi"], strict=True)
        ]
        columns: Mapping[str, Array] = {**samples, "aspects": np.array(named), "bounds": np.full(count, "box")}
        attributes = {"window": self.window, "snr_db": self.snr_db, "pixel": pixel, "band": frequency[[0, -1]].tolist()}
        return Data("isar", arrays, columns, attributes)

    def _values(self) -> int:
        return self.frequency.points**2

    def _eighth(self) -> float:
        assert self.motion
        return min(swing.period for swing in self.motion.swings()) / 8

    def _samples(self, name: str, target: BaseTarget, seed: int) -> Columns:
        samples = super()._samples(name, target, seed)
        if not self.motion:
            return samples
        return {**samples, **self.motion.pose(samples, (self.duration or self._eighth()) / 2, seed)}

    def _turn(self, samples: Columns, seed: int, at_sea: bool) -> _Turn:
        count, points = len(samples["phi"]), self.frequency.points
        along_phi = toward_radar(90.0, samples["phi"] + 90)
        if not self.motion:
            return _Turn(None, along_phi, np.ones(count), np.full(count, points))
        start, end = (attitude(self.motion.pose(samples, t, seed)) for t in (0.0, self.duration or self._eighth()))
        change = end @ start.swapaxes(1, 2)
        turned = (change - change.swapaxes(1, 2))[:, [2, 0, 1], [1, 2, 0]] / 2  # the axis, times the sine of the angle
        direct, mirrored = (np.cross(midway(samples) * [1, 1, side], turned) for side in (1, -1 if at_sea else 1))
        own, by_sea = np.maximum(np.linalg.norm([direct, mirrored], axis=2), _STILL)
        fastest = np.maximum(own, by_sea)  # the steps follow this, so that the sea's ghost does not wrap
        step = SPEED_OF_LIGHT / self.frequency.center / 2 / range_window(self._frequencies())
        axis = (turned[:, None] @ rotation(yaw=samples["yaw"]))[:, 0] / fastest[:, None]
        across = np.where(own[:, None] > _STILL, direct / own[:, None], along_phi)
        return _Turn(axis, across, own / fastest, np.clip(np.rint(fastest / step), 1, points).astype(int))

    def _images(self, echoes: Array, middle: Array, turn: _Turn) -> Array:
        """(sample, pol, range, cross_range) about `middle` (sample, 2), from echoes (sample, step, pol, frequency)."""
        frequency, images = self._frequencies(), []
        profiles = range_transform(echoes * delay(frequency, -middle[:, 0])[:, None, None], self.window)
        for steps, centre, pace, count in zip(profiles, middle[:, 1], turn.pace, turn.steps, strict=True):
            # A step of the turn does to cross-range what a step down in frequency does to range.
            kept = np.arange(count) - count // 2
            matched = delay(kept * frequency_step(frequency), pace * (centre + range_axis(frequency)))
            matched *= taper(self.window, count) / count
            images.append(np.tensordot(steps[len(steps) // 2 + kept], matched, (0, 1)))
        return np.array(images)

    def _check_range_window(self, targets: Mapping[str, Solve]) -> None:
        name, across = max(((name, one.subject.diameter()) for name, one in targets.items()), key=lambda x: x[1])
        if across > (frame := range_window(self._frequencies())):
            points = int(across * 2 * self.frequency.bandwidth / SPEED_OF_LIGHT) + 2
            raise InputError(
                f"'{name}' measures {across:.4g} m, but the image is {frame:.4g} m across, so it would wrap. "
                f"This bandwidth needs at least {points} points"
            )


def _box(half_sides: Array, places: Array) -> Array:
    """(row, column): the pixels under a box whose three half sides, as the image shows them, are (2, 3)."""
    normals = np.concatenate([half_sides.T[:, ::-1] * [1, -1], np.eye(2)])
    reach = np.abs(normals @ half_sides).sum(axis=1) + np.abs(normals).sum(axis=1) * (places[1] - places[0]) / 2
    along_normals = normals[:, 0, None, None] * places[:, None] + normals[:, 1, None, None] * places
    return np.asarray((np.abs(along_normals) <= reach[:, None, None]).all(axis=0))
