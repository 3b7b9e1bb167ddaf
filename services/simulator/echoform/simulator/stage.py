"""The `simulate` stage: targets to echoes."""

import functools
import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, TypeAdapter, field_validator, model_validator

from echoform.contracts import Data, InputError, Job, Resources, Stage
from echoform.contracts.units import POLARIZATIONS, SPEED_OF_LIGHT, Angles, Band, Hertz
from echoform.signal.aspects import toward_radar
from echoform.signal.ranging import range_window

from .targets.extent import deepest_aspect, range_span
from .targets.parameters import Name, Target
from .targets.preview import render
from .targets.solids import Triangles

if TYPE_CHECKING:
    from . import Solver

MAX_SAMPLES = 5_000_000
_SMALLEST_SIZE = 0.01  # wavelengths; anything less is a slip of units

# A task on one core lasts a second or two: so many triangles times aspects by exact tubes, or so many rays of a grid.
_TRIANGLE_ASPECTS_PER_TASK = 400_000
_RAYS_PER_TASK = 10_000_000
_GPU_TASK_FACTOR = 64
_FEWEST_ASPECTS = 4  # or sending a large mesh would take as long as solving it
_MOST_ASPECTS = 4096
_MOST_FIELD_BYTES = 128 * 2**20

_Spots = Annotated[tuple[Annotated[Hertz, Field(gt=0)], ...], Field(min_length=1)]


def _band_or_spots(given: Any) -> Any:
    if isinstance(given, Band | Mapping):
        return Band.model_validate(given)
    spots = TypeAdapter(_Spots).validate_python(given if isinstance(given, list | tuple | np.ndarray) else [given])
    return tuple(sorted(_without_repeats(spots)))


def _without_repeats(values: tuple[float, ...]) -> tuple[float, ...]:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < len(values):
        raise InputError(f"{distinct[counts.argmax()]:g} is given {counts.max()} times")
    return values


@dataclass(frozen=True)
class _Body:
    """A target's triangles, known by their digest, so that a worker prepares them once for all its tasks."""

    digest: bytes
    triangles: Triangles = field(compare=False)


@dataclass(frozen=True)
class _Aspects:
    """A task: some aspects of one target."""

    name: str
    body: _Body
    theta: NDArray[np.float64]
    phi: NDArray[np.float64]


class Simulate(Stage):
    """The monostatic echo of each target at every pair of theta and phi, in four polarizations, by SBR-PO."""

    gives: ClassVar[tuple[str, ...]] = ("echoes",)
    requires: ClassVar[tuple[str, ...]] = ("numba", "trimesh")

    targets: dict[Name, Target] = Field(min_length=1)
    """By name: `{builtin: ferry}`, `{builtin: sphere, radius: 5 cm}` or `{mesh: ship.glb, length: 130 m}`."""
    frequency: Annotated[
        Band | _Spots, BeforeValidator(_band_or_spots, json_schema_input_type=Band | list[float | str] | float | str)
    ]
    """`{center, bandwidth, points}` for range profiles; or one frequency or a list, for RCS."""
    theta: Angles
    """Degrees from +z, 0 to 180: 90 is the horizon. `{start, stop, step}` with stop included, a list, or one number."""
    phi: Angles
    """Degrees from the bow (+x) toward port (+y), given like theta."""
    bounces: int = Field(10, ge=1, le=1000)
    """The most surface hits along a path, the first included."""
    method: Literal["auto", "exact", "grid"] = "auto"
    """Exact tubes, or the classic ray grid. `auto` is exact, unless a grid that has converged costs less."""
    rays_per_wavelength: float | None = Field(None, gt=0)
    """The grid's density at the highest frequency, 10 unless given. For `auto`, the least that it may use."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU where there is one."""

    @field_validator("theta", "phi")
    @classmethod
    def _each_once(cls, angles: tuple[float, ...]) -> tuple[float, ...]:
        return _without_repeats(angles)

    @field_validator("theta")
    @classmethod
    def _from_the_zenith(cls, theta: tuple[float, ...]) -> tuple[float, ...]:
        if strays := [angle for angle in theta if not 0 <= angle <= 180]:
            raise InputError(f"theta runs from 0 (overhead) by 90 (the horizon) to 180, found {strays[0]:g}")
        return theta

    @model_validator(mode="after")
    def _is_feasible(self) -> Self:
        if self.method == "exact" and self.rays_per_wavelength is not None:
            raise InputError("rays_per_wavelength is for method: grid; exact tubes have no rays")
        if (samples := len(self.targets) * len(self.theta) * len(self.phi)) > MAX_SAMPLES:
            raise InputError(f"targets x theta x phi makes {samples:,} samples; the limit is {MAX_SAMPLES:,}")
        return self

    def files(self) -> list[Path]:
        return [file for target in self.targets.values() for file in target.files()]

    def resources(self) -> Resources:
        if self.device == "cuda":
            return Resources(gpu="required")
        # Tasks that cannot use a card must not queue for one.
        return Resources(gpu="if available" if self.device == "auto" and find_spec("numba_cuda") else "no")

    def preflight(self) -> None:
        meshes = self._meshes()
        if not isinstance(self.frequency, Band) or self.frequency.points == 1:
            return
        theta, phi = self._aspects()
        window, directions = range_window(self._frequencies()), toward_radar(theta, phi)
        too_long = {name: found for name in meshes if (found := deepest_aspect(meshes[name], directions, window))}
        if too_long:
            name, (aspect, depth) = max(too_long.items(), key=lambda item: item[1][1])
            points = math.floor(depth * 2 * self.frequency.bandwidth / SPEED_OF_LIGHT) + 2
            raise InputError(
                f"'{name}' is {depth:.4g} m long in range at theta {theta[aspect]:g}, phi {phi[aspect]:g}, but "
                f"{self.frequency.points} points over {self.frequency.bandwidth / 1e6:g} MHz give a range window of "
                f"{window:.4g} m, so its profile would wrap. It takes at least {points} points; "
                f"{2 ** math.ceil(math.log2(1.25 * points + 8))} leave room for late bounces and a range offset."
            )

    def plan(self, job: Job) -> list[_Aspects | dict[str, Triangles]]:
        if self.device == "cuda" and not job.gpu:
            raise InputError("device: cuda needs a GPU, and this run has none. Use device: auto or cpu.")
        meshes, (theta, phi) = self._meshes(), self._aspects()
        tasks: list[_Aspects | dict[str, Triangles]] = []
        for name, triangles in meshes.items():
            body = _Body(hashlib.blake2b(triangles.tobytes()).digest(), triangles)
            count = math.ceil(len(theta) / self._aspects_per_task(triangles, job.gpu))
            shares = zip(np.array_split(theta, count), np.array_split(phi, count), strict=True)
            tasks += [_Aspects(name, body, *share) for share in shares]
        return [*tasks, meshes]

    def run(self, job: Job, task: _Aspects | dict[str, Triangles]) -> list[Data]:
        if not isinstance(task, _Aspects):
            return [_portraits(task)]
        frequency, count = self._frequencies(), len(task.theta)
        echo = _solver_for(task.body).solve(
            frequency,
            task.theta,
            task.phi,
            bounces=self.bounces,
            method=self.method,
            rays_per_wavelength=self.rays_per_wavelength,
            device=self.device if job.gpu else "cpu",
            threads=job.threads,
        )
        arrays = {
            "field": echo.field.astype(np.complex64),
            "pol": np.array(POLARIZATIONS),
            "frequency": frequency,
            "span": range_span(task.body.triangles, toward_radar(task.theta, task.phi)),
            "unfinished_power": echo.unfinished_power.astype(np.float32),
            "method": np.asarray(echo.method, dtype=str),
            "rays_per_wavelength": echo.rays_per_wavelength.astype(np.float32),
        }
        ids = [f"{task.name}:{_digits(t)}:{_digits(p)}" for t, p in zip(task.theta, task.phi, strict=True)]
        columns = {
            "id": np.array(ids),
            "label": np.full(count, self.targets[task.name].label or task.name),
            "object": np.full(count, task.name),
            "theta": task.theta,
            "phi": task.phi,
        }
        return [Data("echoes", arrays, columns)]

    def _frequencies(self) -> NDArray[np.float64]:
        return self.frequency.frequencies() if isinstance(self.frequency, Band) else np.array(self.frequency)

    def _wavelength(self) -> float:
        """The shortest, in metres."""
        return SPEED_OF_LIGHT / float(self._frequencies()[-1])

    def _aspects(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Paired theta and phi; phi runs fastest."""
        return np.repeat(self.theta, len(self.phi)), np.tile(self.phi, len(self.theta))

    def _meshes(self) -> dict[str, Triangles]:
        meshes, wavelength = {}, self._wavelength()
        for name, target in self.targets.items():
            try:
                meshes[name] = target.body(wavelength).triangles
                if (size := np.ptp(meshes[name], axis=(0, 1)).max()) < _SMALLEST_SIZE * wavelength:
                    raise InputError(
                        f"it measures {size:.3g} m, and the wavelength {wavelength:.3g} m: physical optics does not "
                        "hold. Check the units of both; a bare frequency is in Hz."
                    )
            except InputError as error:
                raise InputError(f"target '{name}': {error}") from None
        return meshes

    def _aspects_per_task(self, triangles: Triangles, gpu: bool) -> int:
        aspects = max(_FEWEST_ASPECTS, _TRIANGLE_ASPECTS_PER_TASK / len(triangles))
        if self.method == "grid":
            _, middle, longest = np.sort(np.ptp(triangles, axis=(0, 1)))
            rays = middle * longest * ((self.rays_per_wavelength or 10.0) / self._wavelength()) ** 2
            aspects = _RAYS_PER_TASK / max(1.0, rays)
        fitting = _MOST_FIELD_BYTES // (len(POLARIZATIONS) * len(self._frequencies()) * 16)
        return max(1, int(min(aspects * (_GPU_TASK_FACTOR if gpu else 1), _MOST_ASPECTS, fitting)))


@functools.lru_cache(maxsize=1)  # tasks come target by target
def _solver_for(body: _Body) -> "Solver":
    from . import Solver

    return Solver(body.triangles)


def _portraits(meshes: Mapping[str, Triangles]) -> Data:
    """The piece of the echoes that describes the targets themselves."""
    arrays = {
        "target": np.array(list(meshes)),
        "preview": np.stack([render(triangles) for triangles in meshes.values()]),
        "size": np.array([np.ptp(triangles, axis=(0, 1)) for triangles in meshes.values()]),
        "center": np.array([(t.min(axis=(0, 1)) + t.max(axis=(0, 1))) / 2 for t in meshes.values()]),
        "triangles": np.array([len(triangles) for triangles in meshes.values()], dtype=np.int64),
    }
    return Data("echoes", arrays)


def _digits(angle: float) -> str:
    """The shortest text that tells an angle from every other, with one spelling of zero."""
    return np.format_float_positional(angle + 0.0, trim="-")
