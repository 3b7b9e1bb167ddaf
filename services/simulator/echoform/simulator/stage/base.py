"""What `simulate` and `simulate-isar` share: the targets, their aspects and the physics."""

import contextlib
import functools
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, model_validator

from echoform.contracts import Data, InputError, Job, Stage
from echoform.contracts.units import POLARIZATIONS, SPEED_OF_LIGHT, Band, Degrees

from ..limits import MAX_TOLERANCE, check_size, check_tracing_ends, refuse
from ..surfaces import Sea
from ..targets.base import BaseTarget, Name
from ..targets.parameters import Target, files_of
from ..targets.solids import Body, bounds
from .coarseness import coarse_facets, warned
from .identity import as_members, identity, things_of
from .motion import Motion
from .samples import Columns, DistinctAngles, Draw, attitudes, ids
from .subject import Subject
from .tasks import Solve, Task, estimate

_MOST = {"targets": 10_000, "samples": 5_000_000, "GB of output": 200, "triangles": 40_000_000, "core-hours": 10_000}
_SHALLOWEST = 0.01  # of its height; a hull that draws less stands on the water
_OPTIONS = {"bounces", "tolerance", "edges", "method", "rays_per_wavelength", "beyond_limits"}


def checked_theta(name: str, theta: Any, at_sea: bool = False) -> Any:
    if strays := [angle for angle in theta if not 0 <= angle <= 180]:
        raise InputError(f"{name} runs from 0 (overhead) by 90 (the horizon) to 180, found {strays[0]:g}")
    if at_sea and max(theta) >= 90:
        raise InputError(
            f"over a sea {name} must stay below 90, found {max(theta):g}: at the horizon the sea's reflection cancels "
            "the echo, and beyond it the radar is under water"
        )
    return theta


class TargetStage(Stage):
    origin = "simulated"
    requires: ClassVar[tuple[str, ...]] = ("numba", "trimesh")
    libraries: ClassVar[tuple[str, ...]] = ("cascadio", "DracoPy")

    targets: dict[Name, Target] = Field(min_length=1)
    """By name: `{builtin: ferry}`, `{builtin: sphere, radius: 5 cm}` or `{mesh: ship.glb, length: 130 m}`."""
    theta: Annotated[DistinctAngles, AfterValidator(lambda theta: checked_theta("theta", theta))]
    """Degrees from +z, 0 to 180: 90 is the horizon. `{start, stop, step}` with stop included, a list, or one number."""
    phi: DistinctAngles
    """Degrees from the bow (+x) toward port (+y), given like theta."""
    draw: Draw | None = None
    """Give each target only a few random runs of these aspects, such as `{runs: 3, length: 8}`. For large fleets."""
    bounces: int | None = Field(None, ge=1, le=1000)
    """A cap on the surface hits along a path, the first included. With none, the echo is converged."""
    tolerance: float | None = Field(None, ge=0, le=MAX_TOLERANCE)
    """Smaller values follow ray tubes further. With none, it is chosen for each echo: usually 3e-5."""
    edges: bool = True
    """Add edge diffraction to physical optics."""
    sea: Sea | None = None
    """Such as `{wave_height: 0.5 m}`. With none, the target is in free space."""
    max_roll: Degrees = Field(0.0, ge=0, le=90)
    """Each sample's target is rolled by a random angle of at most this, either way."""
    max_pitch: Degrees = Field(0.0, ge=0, le=90)
    """Likewise pitched."""
    motion: Motion | None = None
    """How each target swings and travels, such as `{pitch: {amplitude: 2, period: 8 s}, speed: 6 m/s}`."""
    beyond_limits: bool = False
    """Go on where the method is known to fail or the job is very large. The output then carries a warning."""
    frequency: Band | tuple[float, ...]

    @model_validator(mode="after")
    def _can_be_traced(self) -> Self:
        check_tracing_ends(self.bounces, self.tolerance)
        checked_theta("theta", self.theta, at_sea=self.sea is not None)
        if self.motion and (self.max_roll or self.max_pitch):
            raise InputError("give motion, or max_roll and max_pitch, but not both")
        if self.draw:
            self.draw.check_fits(len(self.theta), len(self.phi))
        objects = sum((getattr(one, "hulls", 1) or 1) * (len(one.scales) or 1) for one in self.targets.values())
        each = self.draw.runs * self.draw.length if self.draw else len(self.theta) * len(self.phi)
        samples = objects * each * self._samples_per_aspect()
        self._check_amount("targets", objects)
        self._check_amount("samples", samples)
        self._check_amount("GB of output", samples * len(POLARIZATIONS) * self._values() * np.complex64().nbytes / 1e9)
        self._objects()
        return self

    def is_random(self) -> bool:
        phases = [swing.phase for swing in self.motion.swings()] if self.motion else []
        return bool(self.max_roll or self.max_pitch or self.draw or None in phases)

    def files(self) -> list[Path]:
        return files_of(self)

    def preflight(self) -> None:
        self._planned(None)

    def run(self, job: Job, task: Task) -> list[Data]:
        return [self._solved(job, task.subject.built(), task.samples) if isinstance(task, Solve) else task()]

    @abstractmethod
    def _solved(self, job: Job, subject: Subject, samples: Columns) -> Data: ...

    @abstractmethod
    def _check_range_window(self, targets: Mapping[str, Solve]) -> None: ...

    def _frequencies(self) -> NDArray[np.float64]:
        """In Hz, rising."""
        return self.frequency.frequencies() if isinstance(self.frequency, Band) else np.array(self.frequency)

    def _values(self) -> int:
        """That are stored for one sample and polarization."""
        return len(self._frequencies())

    def _samples_per_aspect(self) -> int:
        return 1

    def _ray_spacing(self) -> float | None:
        """The grid's, in metres. None for exact tubes."""
        return None

    def _completed(self, subject: Subject, body: Body, to_solve: bool) -> Subject:
        """With the stage's own checks and settings."""
        return subject

    def _options(self) -> dict[str, Any]:
        """The solver's, as JSON values."""
        return self.model_dump(include=_OPTIONS)

    def _check_amount(self, what: str, amount: float) -> None:
        if amount > _MOST[what]:
            reason = f"the job has {amount:,.0f} {what}; the limit is {_MOST[what]:,}."
            refuse(f"{reason} Give fewer targets or angles, or draw some of the angles.", self.beyond_limits)

    def _planned(self, seed: int | None) -> dict[str, Solve]:
        """Each object with its samples. With no seed, only what the checks need."""
        targets, triangles = {}, 0
        lists_members = seed is not None and any(len(things_of(target)) > 1 for target in self.targets.values())
        for name, target in self._objects().items():
            samples = self._aspects(name, 0) if seed is None else self._samples(name, target, seed)
            samples = {**samples, **as_members(target, samples)} if lists_members else samples
            subject = self._outlined(name, target, samples) or self._subject(name, target, to_solve=seed is not None)
            targets[name] = Solve(subject, samples, estimate(subject, samples, self._wavelength(), self._ray_spacing()))
            self._check_amount("triangles", triangles := triangles + len(subject.triangles))
        self._check_amount("core-hours", sum(target.seconds.cpu for target in targets.values()) / 3600)
        self._check_range_window(targets)
        return targets

    def _outlined(self, name: str, target: BaseTarget, samples: Columns) -> Subject | None:
        """A hull is left for the workers to build, if even its outline passes the checks."""
        with contextlib.suppress(InputError):
            if outline := target.outline():
                subject = self._subject(name, target, to_solve=False, outline=outline)
                self._check_range_window({name: Solve(subject, samples)})
                return replace(subject, build=functools.partial(self._subject, name, target, to_solve=True))
        return None

    def _warning_tasks(self, job: Job, targets: Mapping[str, Solve]) -> list[Task]:
        doubted = {name: target for name, target in targets.items() if target.subject.coarse is not None}
        options = self._options() | {"device": "cpu", "threads": job.threads}
        task = functools.partial(warned, self.gives[0], doubted, float(self._frequencies()[-1]), options)
        return [task] if doubted or self.beyond_limits else []

    def _wavelength(self) -> float:
        """The shortest, in metres."""
        return SPEED_OF_LIGHT / float(self._frequencies()[-1])

    def _objects(self) -> dict[str, BaseTarget]:
        """The targets, with each hull of a fleet and each scale apart."""
        objects: dict[str, BaseTarget] = {}
        for given_name, target in self.targets.items():
            for name, one in target.objects(given_name):
                if objects.setdefault(name, one) is not one:
                    raise InputError(f"two targets are named '{name}', as hulls and scales add to a name: rename one")
        return objects

    def _aspects(self, name: str, seed: int) -> Columns:
        shape = len(self.theta), len(self.phi)
        theta, phi = self.draw.among(*shape, seed, name) if self.draw else np.indices(shape).reshape(2, -1)
        return {"theta": np.array(self.theta)[theta], "phi": np.array(self.phi)[phi]}

    def _samples(self, name: str, target: BaseTarget, seed: int) -> Columns:
        angles = self._aspects(name, seed)
        names = ids(name, angles)
        labels = {"label": np.full(len(names), target.label or name), "object": np.full(len(names), name)}
        attitude = attitudes(seed, names, self.max_roll, self.max_pitch) if self.max_roll or self.max_pitch else {}
        return {"id": names, **labels, **angles, **attitude, **identity(target, angles)}

    def _subject(self, name: str, target: BaseTarget, to_solve: bool, outline: Body | None = None) -> Subject:
        wavelength, sea = self._wavelength(), self.sea
        if sea:
            waterline = sea.waterline if target.waterline is None else target.waterline
            sea = sea.model_copy(update={"waterline": waterline * target.scale})
        try:
            body = outline or target.body(wavelength)
            check_size(body.triangles, SPEED_OF_LIGHT / self._frequencies()[0], self.beyond_limits)
            if sea:
                self._check_afloat(target, *bounds(body.triangles)[:, 2] - sea.waterline)
            palette, paint = target.painted(body)
            for material in filter(None, (*palette, sea.water if sea else None)):
                material.permittivity_at(self._frequencies())  # refuses a name outside its band
            coarse = coarse_facets(target, body, wavelength) if to_solve else None
            return self._completed(Subject(body.triangles, palette, paint, sea, coarse=coarse), body, to_solve)
        except InputError as error:
            raise InputError(f"target '{name}': {error}") from None

    def _check_afloat(self, target: BaseTarget, keel: float, top: float) -> None:
        """Its lowest and highest point are in metres above the water."""
        if top <= 0:
            raise InputError(f"it is under water: its top lies {-top:.4g} m below the waterline")
        is_stated = target.waterline is not None or "waterline" in getattr(self.sea, "model_fields_set", ())
        if not is_stated and keel > -_SHALLOWEST * (top - keel) and target.has_unplaced_mesh():
            refuse(
                f"it reaches from z = {keel:z.3g} to {top:.3g} m, so it would stand on the sea or float in the air. "
                "Give its waterline, the z at which the sea meets it: 0 if it is drawn above the water only.",
                self.beyond_limits,
            )
