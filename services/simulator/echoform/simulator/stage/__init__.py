"""The `simulate` stage: targets to echoes."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from echoform.contracts import Array, Data, InputError, Job, Resources
from echoform.contracts.kinds.echoes import BOUNCES
from echoform.contracts.kinds.profiles import MAIN_LOBE_CELLS, STRICT_SHARE_OF_WINDOW
from echoform.contracts.stage import Seconds
from echoform.contracts.units import POLARIZATIONS, SPEED_OF_LIGHT, Band, Hertz, Metres
from echoform.signal.aspects import midway
from echoform.signal.cuts import SYMBOLS, spots
from echoform.signal.ranging import delay, range_cell, range_window

from ..costs import gpu_start_seconds
from ..limits import RAYS_PER_WAVELENGTH
from ..targets.base import BaseTarget
from ..targets.solids import Body
from .attribution import attributed, kept_meshes, numbered_parts, with_equal_part_counts
from .base import TargetStage, checked_theta
from .motion import Time
from .samples import Columns, Receiver, without_repeats
from .subject import Subject
from .tasks import Solve, Task, cut, gather, portrayed

_NEGLIGIBLE = 1e-3  # of the field; weaker late bounces are not kept apart
_FARTHEST = 1e7  # radii; beyond it, rounding moves the shadows

_Spots = Annotated[tuple[Annotated[Hertz, Field(gt=0)], ...], Field(min_length=1)]


def _band_or_spots(given: Any) -> Any:
    if isinstance(given, Band | Mapping):
        return Band.model_validate(given)
    spots = TypeAdapter(_Spots).validate_python(given if isinstance(given, list | tuple | np.ndarray) else [given])
    return tuple(sorted(without_repeats(spots)))


def _check_distance(distance: float, reach: float) -> None:
    if distance <= reach:
        raise InputError(f"it reaches {reach:.3g} m from the origin, so a radar at {distance:g} m could be inside it")
    if distance > _FARTHEST * reach:
        raise InputError(
            f"{distance:g} m is over {_FARTHEST:,.0f} times its size. For the far field, leave distance out"
        )


class Simulate(TargetStage):
    """The echo of each target at every pair of theta and phi, in four polarizations, by SBR-PO."""

    gives: ClassVar[tuple[str, ...]] = ("echoes",)

    frequency: Annotated[
        Band | _Spots, BeforeValidator(_band_or_spots, json_schema_input_type=Band | list[float | str] | float | str)
    ]
    """`{center, bandwidth, points}` for range profiles; or one frequency or a list, for RCS."""
    receiver: Receiver | None = None
    """A receiver apart from the transmitter. With none, monostatic."""
    time: Time | None = None
    """A run of pulses at each aspect, such as `{rate: 400 Hz, duration: 0.5 s}`. Each is a sample with a `time`."""
    distance: Metres | None = Field(None, gt=0)
    """From the origin to a radar nearby, whose waves are spherical. With none, the far field. On the CPU only."""
    attribution: bool = False
    """Also store the mesh, and the field by part and by number of bounces, for `hotspots` and the report."""
    method: Literal["auto", "exact", "grid"] = "auto"
    """Exact tubes, or the classic ray grid. `auto` is exact, unless a grid that has converged costs less."""
    rays_per_wavelength: float | None = Field(None, gt=0)
    """The grid's density at the highest frequency, 10 unless given. For `auto`, the least that it may use."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` adds the GPUs to the CPUs for a large job."""

    @model_validator(mode="after")
    def _is_feasible(self) -> Self:
        if self.method == "exact" and self.rays_per_wavelength is not None:
            raise InputError("rays_per_wavelength is for method: grid; exact tubes have no rays")
        if self.motion and not self.time:
            raise InputError("motion needs pulses: give time, such as {rate: 400 Hz, duration: 0.5 s}")
        far_only = {
            "speed": self.motion and self.motion.speed,
            "receiver": self.receiver,
            "sea": self.sea,
            "attribution": self.attribution,
            "a ray grid": self.method == "grid" or self.rays_per_wavelength,
            "device: cuda": self.device == "cuda",
        }
        if self.distance and (given := [name for name, value in far_only.items() if value]):
            raise InputError(f"distance cannot go with {given[0]}, which is for the far field only")
        if self.receiver:
            angles = self.receiver.paired_with({"theta": np.array(self.theta), "phi": np.zeros(len(self.theta))})
            checked_theta("receiver theta", angles["receiver_theta"], at_sea=self.sea is not None)
        return self

    def resources(self) -> Resources:
        if self.device == "auto" and not self.distance:
            return Resources(gpu="if faster", gpu_start=gpu_start_seconds())
        return Resources(gpu="required" if self.device == "cuda" else "no")

    def estimate_seconds(self, task: Task) -> Seconds:
        return task.seconds if isinstance(task, Solve) else Seconds(1.0, math.inf)

    def plan(self, job: Job) -> list[Task]:
        if self.device == "cuda" and not job.gpu:
            raise InputError("device: cuda needs a GPU, and this run has none. Use device: auto or cpu.")
        targets = self._planned(job.seed)
        subjects = with_equal_part_counts({name: target.subject for name, target in targets.items()})
        wholes = [replace(target, subject=subjects[name]) for name, target in targets.items()]
        tasks = cut(wholes, self._values_per_pol(subjects.values()), job.gpu)
        meshes = [partial(kept_meshes, subjects, self._options())] if self.attribution else []
        return [*tasks, *self._warning_tasks(job, targets), partial(portrayed, subjects), *meshes]

    def run_together(self, job: Job, tasks: Sequence[Solve]) -> Iterator[list[Data]]:
        for whole, parts in gather(tasks, self._values_per_pol(task.subject for task in tasks)):
            (made,) = self.run(job, whole)
            yield from ([made.take(rows)] for rows in parts)

    def _solved(self, job: Job, subject: Subject, samples: Columns) -> Data:
        frequency = self._frequencies()
        # Pulses that differ only in how far the target has come need one trace.
        poses = np.column_stack([samples[name] for name in (*SYMBOLS, "roll", "pitch", "yaw") if name in samples])
        _, distinct, rows = np.unique(poses, axis=0, return_index=True, return_inverse=True)
        traced = self._traced(job, subject, {name: column[distinct] for name, column in samples.items()})
        arrays = {name: values[rows] for name, values in traced.items()}
        if "travel" in samples:
            walk = -samples["travel"] * midway(samples)[:, 0]
            later, arrays["span"] = delay(frequency, walk), arrays["span"] + walk[:, None]
            for name, field in ((name, values) for name, values in arrays.items() if values.dtype.kind == "c"):
                kept = later if field.shape[-1] == len(frequency) else later[:, spots(len(frequency))]
                arrays[name] = np.einsum("s...f,sf->s...f", field, kept)
        arrays |= {"pol": np.array(POLARIZATIONS), "frequency": frequency}
        return Data("echoes", arrays, samples, {"at_sea": self.sea is not None})

    def _traced(self, job: Job, subject: Subject, samples: Columns) -> dict[str, Array]:
        """The arrays of some samples, with the target at the origin."""
        frequency, span = self._frequencies(), subject.span(samples)
        options = self._options() | subject.placing(samples)
        options |= {"gate": self._gate(span), "attribution": self.attribution}
        options |= {"device": "cuda" if job.gpu else "cpu", "threads": job.threads}
        echo = (subject.near_echo if self.distance else subject.solver().solve)(frequency, **options)
        arrays: dict[str, Array] = {
            "field": (echo.field if echo.late is None else echo.field + echo.late).astype(np.complex64),
            "span": span,
            "unfinished_power": echo.unfinished_power.astype(np.float32),
            "method": np.asarray(echo.method, dtype=str),
            "rays_per_wavelength": echo.rays_per_wavelength.astype(np.float32),
        }
        if echo.late is not None:
            late, field = np.linalg.norm([echo.late, echo.field], axis=3, keepdims=True)
            arrays["late_field"] = np.where(late > _NEGLIGIBLE * field, echo.late, 0).astype(np.complex64)
        return arrays | (attributed(echo, len(subject.part_names)) if self.attribution else {})

    def _window(self) -> float | None:
        """In metres, if the frequencies are a band."""
        is_band = isinstance(self.frequency, Band) and self.frequency.points > 1
        return range_window(self._frequencies()) if is_band else None

    def _gate(self, span: Array) -> Array | None:
        """(sample,): the range beyond which an echo could wrap round a profile, but never within the target."""
        if not (window := self._window()):
            return None
        cell = range_cell(self._frequencies())
        reach = (0.5 - STRICT_SHARE_OF_WINDOW) * window - (MAIN_LOBE_CELLS + 1) * cell
        return np.asarray(np.maximum(span.mean(axis=1) + reach, span[:, 1] + cell / 2))

    def _ray_spacing(self) -> float | None:
        return self._wavelength() / (self.rays_per_wavelength or RAYS_PER_WAVELENGTH) if self.method == "grid" else None

    def _values_per_pol(self, subjects: Iterable[Subject]) -> int:
        """In the solver's answer for one sample, the late bounces included."""
        parts = max(len(subject.part_names) for subject in subjects)
        return 2 * len(self._frequencies()) * (1 + (parts + len(BOUNCES)) * self.attribution)

    def _samples_per_aspect(self) -> int:
        return (self.receiver.count() if self.receiver else 1) * (self.time.count() if self.time else 1)

    def _aspects(self, name: str, seed: int) -> Columns:
        angles = super()._aspects(name, seed)
        return self.receiver.paired_with(angles) if self.receiver else angles

    def _samples(self, name: str, target: BaseTarget, seed: int) -> Columns:
        samples = super()._samples(name, target, seed)
        samples = self.time.pulses(samples) if self.time else samples
        if not self.motion:
            return samples
        time = samples["time"]
        return {**samples, **self.motion.pose(samples, time, seed), "travel": self.motion.speed * time}

    def _outlined(self, name: str, target: BaseTarget, samples: Columns) -> Subject | None:
        """Attribution sizes its arrays by the parts of all targets."""
        return None if self.attribution else super()._outlined(name, target, samples)

    def _completed(self, subject: Subject, body: Body, to_solve: bool) -> Subject:
        if self.distance:
            _check_distance(self.distance, float(np.linalg.norm(body.triangles, axis=2).max()))
        names, parts = numbered_parts(body) if to_solve and self.attribution else ((), None)
        return replace(subject, part_names=names, parts=parts, distance=self.distance)

    def _check_range_window(self, targets: Mapping[str, Solve]) -> None:
        if not (window := self._window()):
            return
        too_long = {name: found for name, t in targets.items() if (found := t.subject.deepest(t.samples, window))}
        if too_long:
            name, (row, depth) = max(too_long.items(), key=lambda item: item[1][1])
            theta, phi = (targets[name].samples[angle][row] for angle in ("theta", "phi"))
            count, bandwidth = len(self._frequencies()), np.ptp(self._frequencies())
            points = math.floor(depth * 2 * bandwidth / SPEED_OF_LIGHT) + 2
            raise InputError(
                f"'{name}' is {depth:.4g} m long in range at theta {theta:g}, phi {phi:g}, but "
                f"{count} points over {bandwidth / 1e6:g} MHz give a range window of "
                f"{window:.4g} m, so its profile would wrap. It takes at least {points} points; "
                f"{2 ** math.ceil(math.log2(1.25 * points + 8))} leave space for late bounces and a range offset."
            )
