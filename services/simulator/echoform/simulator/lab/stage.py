"""The `lab` stage."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from echoform.contracts import Array, Data, InputError, Job, Parameters, Stage
from echoform.contracts.fingerprints import digest
from echoform.contracts.randomness import generator
from echoform.contracts.units import Band, Metres
from echoform.signal.ranging import range_window

from ..targets.base import Name
from ..targets.parameters import Target, files_of
from ..targets.solids import bounds
from .antenna import Antenna, Beam, Pol
from .cylinder import Cylinder, cylinder_echo
from .props import Prop, Scatter, Stand, echoes_of, props_of
from .radar import RANGE_OFFSET, drifted, mixed, room_echo
from .scenes import NARROWEST_SLOT, SLOTS, draw_scene

_SCENES_PER_TASK, _FEWEST_TASKS = 10, 16
_MOST_POINTS, _MOST_VALUES = 16_384, 2**22  # in a sweep, and in one polarization of a scan


class Rail(Parameters):
    step: Metres = Field(0.01, gt=0)
    positions: int = Field(60, ge=1)


class _Props(NamedTuple):
    objects: Mapping[str, Prop]
    surroundings: Mapping[str, Prop]


class Lab(Stage):
    """Simulate rail scans of your own objects, or of three plastic, glass or metal ones."""

    gives: ClassVar[tuple[str, ...]] = ("scans",)
    origin = "simulated"
    requires: ClassVar[tuple[str, ...]] = ("scipy", "numba", "trimesh")
    libraries: ClassVar[tuple[str, ...]] = ("cascadio", "DracoPy")

    scenes: int = Field(50, ge=1, le=100_000)
    first: int = Field(1, ge=1)
    """The first scene's number. Later numbers give other scenes in the same room."""
    objects: dict[Name, Target] | None = None
    """By name, as the targets of `simulate`. Each stands with its +x toward the rail, and `position` shifts it from
    its place. With none, the built-in cylinders and cuboids."""
    surroundings: dict[Name, Target] = {}
    """What is in every scene with `objects`, such as a table: x along the rail, y away, z up from the antenna."""
    slots: int = Field(SLOTS, ge=1)
    """How many of `objects` stand in a scene, each in its share of the rail."""
    distance: Metres = Field(0.3, gt=0)
    """From the rail to the objects' fronts, before their scatter."""
    height: Metres = 0.06
    """Of the antenna above the bottoms of `objects`."""
    scatter: Scatter = Scatter()
    """Of `objects`: `{along, away, yaw, size}`."""
    rail: Rail = Rail()
    """`{step, positions}`."""
    frequency: Band = Band(center=24e9, bandwidth=1.3e9, points=1024)
    """The frequency sweep. For the built-in objects, within 5 to 100 GHz."""
    beam: Beam = Beam()
    """`{horizontal, vertical}`: degrees between the half-power points in HH. The default is an InnoSenT IVS-362."""
    pol: Annotated[
        tuple[Pol, ...],
        BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
        Field(min_length=1),
    ] = ("HH", "VV")
    bounces: int | None = Field(None, ge=1, le=1000)
    """For `objects`, a cap on the surface hits along a path. With none, the echo is converged."""
    beyond_limits: bool = False
    """Also scan `objects` on which the method fails or takes too long. It is recorded."""
    noise: float = Field(0.02, ge=0)
    """The standard deviation of the receiver's noise. A metal cuboid at 30 cm gives an echo of about 1."""
    clutter: bool = True
    """Add 12 weak points, 1 to 4.5 m away, for the rest of the room."""
    background: bool = False
    """Also scan the empty room."""

    @model_validator(mode="after")
    def _is_within_the_model(self) -> Self:
        if self.frequency.points > _MOST_POINTS or self.frequency.points * self.rail.positions > _MOST_VALUES:
            raise InputError(f"a sweep has at most {_MOST_POINTS:,} points, and a scan {_MOST_VALUES:,}")
        if len(set(self.pol)) < len(self.pol):
            raise InputError("pol names a polarization twice")
        if self.objects is None:
            self._check_built_in_objects()
        elif not self.objects and not self.surroundings:
            raise InputError("objects is empty, and there are no surroundings: there is nothing to scan")
        elif self.objects and self.slots > self.rail.positions:
            raise InputError(f"{self.slots} slots do not fit on a rail of {self.rail.positions} position(s)")
        return self

    def _check_built_in_objects(self) -> None:
        for name in ("surroundings", "slots", "height", "scatter", "bounces", "beyond_limits"):
            if getattr(self, name) != type(self).model_fields[name].default:
                raise InputError(f"{name} goes with objects of your own; the built-in ones have theirs fixed")
        low, high = self.frequency.frequencies()[[0, -1]]
        if low < 5e9 or high > 100e9:
            raise InputError("for the built-in objects the sweep must lie within 5 to 100 GHz")
        if not 0.2 <= self.distance <= 3:
            raise InputError(f"for the built-in objects distance runs from 0.2 to 3 m, found {self.distance:g}")
        if self.rail.step * self.rail.positions < SLOTS * NARROWEST_SLOT:
            raise InputError(f"the built-in objects need a rail of {SLOTS * NARROWEST_SLOT:.2f} m")

    def is_random(self) -> bool:
        return True

    def files(self) -> list[Path]:
        return files_of(self)

    def preflight(self) -> None:
        props, stand = self._props(), self._stand()
        reaches = {name: stand.reach(name, prop) for name, prop in props.objects.items()}
        reaches |= {name: bounds(prop.triangles)[0, 1] for name, prop in props.surroundings.items()}
        if reaches and self.frequency.points > 1:
            name = max(reaches, key=lambda name: reaches[name])
            farthest = range_window(self.frequency.frequencies()) / 2 - RANGE_OFFSET  # of one real channel
            if reaches[name] > farthest:
                raise InputError(
                    f"'{name}' is {reaches[name]:.3g} m from the rail, but this sweep tells ranges apart only up to "
                    f"{farthest:.3g} m. Check its units, or give the sweep more points"
                )

    def plan(self, job: Job) -> Sequence[list[int]]:
        empty_room = [0] if self.background else []
        numbers = [*empty_room, *range(self.first, self.first + self.scenes)]
        size = min(_SCENES_PER_TASK, math.ceil(len(numbers) / (1 if self.objects is None else _FEWEST_TASKS)))
        return [numbers[start : start + size] for start in range(0, len(numbers), size)]

    def run(self, job: Job, task: list[int]) -> Sequence[Data]:
        props = self._props()
        return [self.scan(number, job.seed, props, job.threads) for number in task]

    def scan(self, number: int, seed: int = 0, props: _Props | None = None, threads: int | None = None) -> Data:
        """One scene's scan. Scene 0 is the empty room. `object_x` and `object_y` give each object's axis."""
        props = props or self._props()
        drawn: Sequence[tuple[str, Cylinder | Prop]] = []
        if number and self.objects is None:
            drawn = draw_scene(seed, number, self._stand().middles, self.distance)
        elif number:
            drawn = self._stand().draw(props.objects, seed, number)
        bodies = [*(body for _, body in drawn), *props.surroundings.values()]
        arrays = {
            "signal": np.array([self._recorded(bodies, number, seed, threads)]),
            "pol": np.array([antenna.pol for antenna in self._antennas()]),
            "frequency": self.frequency.frequencies(),
            "position": self._position(),
        }
        thing, slots = f"lab scene {number}, seed {seed}", self._slot_columns(drawn)
        values = {**dict.fromkeys(("id", "group", "scene"), str(number)), **slots, "thing": thing}
        values["fingerprint"] = digest(thing, repr(list(map(str, slots.get("label", ())))))
        columns = {column: np.array([value]) for column, value in values.items()}
        if self.background:
            columns["background"] = np.array([not number])
        return Data("scans", arrays, columns, {"range_offset": RANGE_OFFSET})

    def _recorded(self, bodies: Sequence[Cylinder | Prop], number: int, seed: int, threads: int | None) -> list[Array]:
        """The mixer's output for each antenna. One trace serves both polarizations, so they share their drift."""
        random, antennas = generator(seed, "recording", str(number)), self._antennas()
        position, frequency = drifted(random, self._position(), self.frequency.frequencies())
        meshes = [body for body in bodies if isinstance(body, Prop)]
        fields = np.zeros((len(antennas), len(frequency), len(position)), np.complex128)
        options = {"bounces": self.bounces, "threads": threads, "beyond_limits": self.beyond_limits}
        # Built-in objects neither shadow nor light each other, whatever their shape.
        for together in [[mesh] for mesh in meshes] if self.objects is None else filter(None, [meshes]):
            fields += echoes_of(together, antennas, position, frequency, **options)
        for antenna, field in zip(antennas, fields, strict=True):
            field += sum(cylinder_echo(c, antenna, position, frequency) for c in bodies if isinstance(c, Cylinder))
            if self.clutter:
                field += room_echo(generator(seed, "room"), antenna, position, frequency)
        return [mixed(random, field, frequency, self.noise) for field in fields]

    def _slot_columns(self, drawn: Sequence[tuple[str, Cylinder | Prop]]) -> Mapping[str, Sequence[str | float]]:
        """Each has a value for each slot. In the empty room they are blank."""
        if self.objects == {}:
            return {}
        names = [name for name, _ in drawn] or [""] * self.slots
        places = {
            f"object_{axis}": [body.middle[at] for _, body in drawn] or [0.0] * self.slots
            for at, axis in enumerate("xy")
        }
        if self.objects is None:
            return {"label": names, **places}
        return {"label": [name and (self.objects[name].label or name) for name in names], "object": names, **places}

    def _props(self) -> _Props:
        limits = self.frequency.frequencies(), self.beyond_limits
        return _Props(props_of(self.objects or {}, *limits), props_of(self.surroundings, *limits))

    def _antennas(self) -> list[Antenna]:
        return [self.beam.antenna(pol) for pol in sorted(self.pol)]

    def _position(self) -> Array:
        return np.round(self.rail.step * np.arange(self.rail.positions), 12)

    def _stand(self) -> Stand:
        middles = self.rail.step * ((np.arange(self.slots) + 0.5) * self.rail.positions / self.slots - 0.5)
        return Stand(middles, self.distance, -self.height, self.scatter)
