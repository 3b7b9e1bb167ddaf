"""The user's own objects, stood before the rail. Metres: x along the rail, y away from it, z up from the antenna."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from echoform.contracts import Array, InputError, Parameters
from echoform.contracts.randomness import generator
from echoform.contracts.units import SPEED_OF_LIGHT, Degrees, Metres

from ..limits import check_size
from ..surfaces import Material
from ..targets.base import BaseTarget
from ..targets.solids import Triangles, bounds, rotation, transformed
from .antenna import Antenna

_FACING_THE_RAIL = -90  # degrees of yaw: a target's bow is +x


class Scatter(Parameters):
    """How much an object differs from scene to scene. Each is drawn evenly, up to this much either way."""

    along: Metres = Field(0.025, ge=0)
    """Along the rail."""
    away: Metres = Field(0.03, ge=0)
    """From the rail."""
    yaw: Degrees = Field(5.0, ge=0, le=180)
    size: float = Field(0.0, ge=0, le=0.5)
    """As a share of its size. Walls keep their thickness."""


@dataclass(frozen=True, eq=False)
class Prop:
    """A surface, and what each of its triangles is made of."""

    triangles: Triangles
    materials: Sequence[Material | None]
    shift: tuple[float, ...] = (0.0, 0.0, 0.0)
    """From the place where it would stand."""

    @property
    def middle(self) -> Array:
        return np.asarray(bounds(self.triangles).mean(axis=0))

    def stood(self, x: float, front: float, bottom: float, yaw: float = 0.0, scale: float = 1.0) -> "Prop":
        triangles = transformed(self.triangles, scale * rotation(yaw=_FACING_THE_RAIL + yaw))
        low, high = bounds(triangles)
        step = np.array([x - (low[0] + high[0]) / 2, front - low[1], bottom - low[2]]) + self.shift
        return replace(self, triangles=triangles + step)


def props_of(targets: Mapping[str, BaseTarget], frequency: Array, beyond_limits: bool) -> dict[str, Prop]:
    props = {}
    for name, target in targets.items():
        try:
            body = target.body(SPEED_OF_LIGHT / frequency[-1])
            palette, paint = target.painted(body)
            check_size(body.triangles, SPEED_OF_LIGHT / frequency[0], beyond_limits)
            for material in filter(None, palette):
                material.permittivity_at(frequency)  # refuses a name outside its band
        except InputError as error:
            raise InputError(f"'{name}': {error}") from None
        props[name] = Prop(body.triangles, [palette[colour] for colour in paint.tolist()], target.position)
    return props


@dataclass(frozen=True)
class Stand:
    """Where objects go: each in the middle of its share of the rail."""

    middles: Array
    distance: float
    bottom: float
    scatter: Scatter

    def draw(self, props: Mapping[str, Prop], seed: int, number: int) -> list[tuple[str, Prop]]:
        """Scene 1, 2, ... The slots take all objects in a random order, and then all again."""
        names, random, scatter = list(props), generator(seed, "placement", number), self.scatter
        drawn = []
        for turn, middle in enumerate(self.middles if props else (), (number - 1) * len(self.middles)):
            cycle, place = divmod(turn, len(names))
            name = names[generator(seed, "classes", cycle).permutation(len(names))[place]]
            along, away, yaw, size = random.uniform(-1, 1, 4) * [scatter.along, scatter.away, scatter.yaw, scatter.size]
            drawn.append((name, props[name].stood(middle + along, self.distance + away, self.bottom, yaw, 1 + size)))
        return drawn

    def reach(self, name: str, prop: Prop) -> float:
        """The greatest y of an object in any scene. One that could touch the rail or its neighbour is refused."""
        scatter, yaws = self.scatter, np.linspace(-self.scatter.yaw, self.scatter.yaw, 25)
        boxes = np.array([bounds(prop.stood(0, self.distance, 0, yaw, 1 + scatter.size).triangles) for yaw in yaws])
        if boxes[:, 0, 1].min() <= scatter.away:
            raise InputError(f"'{name}' could touch the rail: distance must be more than the scatter away from it")
        width, share = 2 * (np.abs(boxes[..., 0]).max() + scatter.along), np.diff(self.middles).min(initial=np.inf)
        if width > share:
            raise InputError(
                f"'{name}' takes up {width:.3g} m with its scatter, but each of the {len(self.middles)} slots has "
                f"{share:.3g} m of the rail. Check its units, or give fewer slots or a longer rail"
            )
        return float(boxes[:, 1, 1].max() + scatter.away)


def echoes_of(
    props: Sequence[Prop], antennas: Sequence[Antenna], position: Array, frequency: Array, **options: Any
) -> Array:
    """The field that returns to each antenna, (antenna, frequency, position), in 1/m. `options` are the solver's."""
    from ..near.solver import Antennas, NearSolver

    falloff = np.ones((2, 2))
    for antenna in antennas:
        falloff[int(antenna.pol == "VV")] = antenna.field_falloff
    on_the_rail = Antennas(np.outer(position, [1, 0, 0]), np.array([1.0, 0, 0]), np.array([0, 0, -1.0]), falloff)
    materials = [material for prop in props for material in prop.materials]
    solver = NearSolver(np.concatenate([prop.triangles for prop in props]), materials)
    field = solver.solve(frequency, on_the_rail, **options)[0]
    return np.stack([field[:, 3 if antenna.pol == "VV" else 0].T for antenna in antennas])
