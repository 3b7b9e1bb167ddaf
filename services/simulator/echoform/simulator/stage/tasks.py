"""Cutting a simulation into tasks, and putting them together again for a GPU."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from echoform.contracts import Data
from echoform.contracts.stage import Seconds

from ..costs import near_seconds, tracing_seconds
from ..targets.preview import render
from ..targets.solids import area_vectors, bounds, extent
from .samples import Columns
from .subject import Subject

_HULL_TRIANGLES = 2500  # what a hull that is not yet built is taken to have
_SEA_FACTOR = 5
_PREPARING_FACTOR = 8  # a target that rolls on a sea is prepared anew for each sample, on a core

_CORE_TASK_SECONDS, _GPU_TASK_SECONDS = (0.3, 2.0), (5.0, 20.0)  # the shortest and the longest
_FEWEST_TASKS = 16
_MOST_SAMPLES = 4096
_MOST_FIELD_BYTES = 128 * 2**20
_MOST_FULL_PREVIEWS = 16  # a fleet gets smaller ones
_UNKNOWN = Seconds(math.nan, math.nan)


@dataclass(frozen=True)
class Solve:
    """Some samples of one target."""

    subject: Subject
    samples: Columns
    seconds: Seconds = _UNKNOWN
    """On a GPU, its part of the time that the whole target would take."""

    def __len__(self) -> int:
        return len(self.samples["theta"])


Task = Solve | Callable[[], Data]
"""A function gives a piece that has no samples."""


def portrayed(subjects: Mapping[str, Subject]) -> Data:
    """The piece of the echoes that describes the targets themselves."""
    reduction = min(4, math.ceil(math.sqrt(len(subjects) / _MOST_FULL_PREVIEWS)))
    frame = {"width": 640 // reduction, "height": 360 // reduction}
    meshes = (subject.built().triangles for subject in subjects.values())
    facts = [(render(mesh, **frame), extent(mesh), bounds(mesh).mean(axis=0), len(mesh)) for mesh in meshes]
    arrays = zip(("preview", "size", "center", "triangles"), map(np.array, zip(*facts, strict=True)), strict=True)
    return Data("echoes", {"target": np.array(list(subjects)), **dict(arrays)})


def cut(targets: Collection[Solve], values_per_pol: int, gpu: bool) -> list[Solve]:
    """Tasks of a second or two for a core, and about ten times as long for a GPU; shorter if the job is small."""
    costs = [target.seconds.gpu if gpu else target.seconds.cpu for target in targets]
    seconds = np.clip(sum(costs) / _FEWEST_TASKS, *(_GPU_TASK_SECONDS if gpu else _CORE_TASK_SECONDS))
    tasks = []
    for target, cost in zip(targets, costs, strict=True):
        size = max(1, int(min(seconds / cost * len(target), _most_samples(values_per_pol))))
        for rows in np.array_split(np.arange(len(target)), math.ceil(len(target) / size)):
            samples, part = {name: column[rows] for name, column in target.samples.items()}, len(rows) / len(target)
            tasks.append(Solve(target.subject, samples, Seconds(*(part * whole for whole in target.seconds))))
    return tasks


def gather(tasks: Sequence[Solve], values_per_pol: int) -> Iterator[tuple[Solve, list[slice]]]:
    """Neighbouring tasks of a target as one, as large as will fit, with the rows that each of them has in it."""
    for subject, of_target in itertools.groupby(tasks, lambda task: task.subject):
        left = list(of_target)
        count = max(1, _most_samples(values_per_pol) // max(map(len, left)))
        for group in (left[start : start + count] for start in range(0, len(left), count)):
            samples = {name: np.concatenate([task.samples[name] for task in group]) for name in group[0].samples}
            ends = itertools.accumulate(map(len, group), initial=0)
            yield Solve(subject, samples), list(itertools.starmap(slice, itertools.pairwise(ends)))


def _most_samples(values_per_pol: int) -> int:
    return min(_MOST_SAMPLES, _MOST_FIELD_BYTES // (4 * values_per_pol * np.dtype(np.complex128).itemsize))


def estimate(subject: Subject, samples: Columns, wavelength: float, ray_spacing: float | None) -> Seconds:
    """`ray_spacing` is the grid's, in metres; None for exact tubes."""
    triangles, rays = _HULL_TRIANGLES if subject.build else len(subject.triangles), None
    calls, aspects, preparing = 1, len(samples["theta"]), 0.0
    if subject.distance:
        area = np.linalg.norm(area_vectors(subject.triangles), axis=1).sum()
        return near_seconds(triangles, aspects, float(area) / (wavelength * subject.distance))
    if ray_spacing:
        _, middle, longest = np.sort(extent(subject.triangles))
        rays = float(middle * longest / ray_spacing**2)
    if subject.sea and any(np.any(samples.get(name, 0)) for name in ("roll", "pitch")):
        calls, aspects, preparing = aspects, 1, _PREPARING_FACTOR * tracing_seconds(triangles, 1).cpu
    paths = _SEA_FACTOR if subject.sea else 1
    return Seconds(*(calls * (paths * each + preparing) for each in tracing_seconds(triangles, aspects, rays)))
