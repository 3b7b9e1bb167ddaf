"""Cutting a simulation into tasks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from echoform.contracts import Data

from ..targets.preview import render
from ..targets.solids import Triangles, bounds, extent
from .samples import Columns
from .scene import Scene

# Rough costs in seconds of one core. They size the tasks, and never change a result.
_SECONDS_PER_TRIANGLE = 5e-6
_SECONDS_PER_RAY = 2e-7
_SEA_FACTOR = 5
_PREPARING_FACTOR = 8  # a target that rolls is prepared anew for each sample

_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.3, 2.0
_FEWEST_TASKS = 16
_GPU_SECONDS = 1000.0
_MOST_SAMPLES = 4096
_MOST_FIELD_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Solve:
    """Some samples of one target."""

    scene: Scene
    samples: Columns


@dataclass(frozen=True)
class Portray:
    """The piece of the echoes that describes the targets themselves."""

    meshes: Mapping[str, Triangles]

    def run(self) -> Data:
        meshes = self.meshes.values()
        arrays = {
            "target": np.array(list(self.meshes)),
            "preview": np.stack([render(triangles) for triangles in meshes]),
            "size": np.array([extent(triangles) for triangles in meshes]),
            "center": np.array([bounds(triangles).mean(axis=0) for triangles in meshes]),
            "triangles": np.array([len(triangles) for triangles in meshes], dtype=np.int64),
        }
        return Data("echoes", arrays)


def cut(targets: list[Solve], ray_spacing: float | None, frequencies: int, gpu: bool) -> list[Solve]:
    """Tasks of a second or two for a core, fewer seconds if the job is small, and as large as will fit for a GPU.

    `ray_spacing` is the grid's, in metres; None for exact tubes.
    """
    counts = [len(target.samples["id"]) for target in targets]
    costs = [_seconds_per_sample(target, ray_spacing) for target in targets]
    seconds = np.clip(np.dot(counts, costs) / _FEWEST_TASKS, _SHORTEST_SECONDS, _LONGEST_SECONDS)
    most = min(_MOST_SAMPLES, _MOST_FIELD_BYTES // (4 * frequencies * np.dtype(np.complex128).itemsize))
    tasks = []
    for target, count, cost in zip(targets, counts, costs, strict=True):
        size = max(1, int(min((_GPU_SECONDS if gpu else seconds) / cost, most)))
        for rows in np.array_split(np.arange(count), math.ceil(count / size)):
            tasks.append(Solve(target.scene, {name: column[rows] for name, column in target.samples.items()}))
    return tasks


def _seconds_per_sample(target: Solve, ray_spacing: float | None) -> float:
    seconds = tracing = _SECONDS_PER_TRIANGLE * len(target.scene.triangles)
    if ray_spacing:
        _, middle, longest = np.sort(extent(target.scene.triangles))
        seconds = _SECONDS_PER_RAY * max(1.0, middle * longest / ray_spacing**2)
    preparing = _PREPARING_FACTOR * tracing if "roll" in target.samples else 0.0
    return seconds * (_SEA_FACTOR if target.scene.sea else 1) + preparing
