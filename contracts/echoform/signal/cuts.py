"""Finding the cuts in a set of echoes: runs of one target's samples along which one angle, or time, moves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from echoform.contracts import Array, Data, Dataset, InputError

from .aspects import midway, seen_from_target
from .ranging import frequency_step

SYMBOLS = {"theta": "θ", "phi": "φ", "receiver_theta": "receiver θ", "receiver_phi": "receiver φ"}
FLOOR_DBSM = -200.0
_GAP, _SHORTEST_STRETCH = 20, 8  # in steps, and in aspects
_MOST_SPOTS = 16  # frequencies; more are a band
_WOBBLE = 0.1  # degrees: the most that a turntable's fixed angle wanders from one aspect to the next
FEWEST_POINTS = 8  # that resolve range


def dbsm(field: Array) -> Array:
    """The RCS 4 pi |field|^2 of echoes in metres, in decibels over a square metre. No echo at all is -200."""
    return np.asarray(10 * np.log10(np.maximum(4 * np.pi * np.abs(field) ** 2, 10 ** (FLOOR_DBSM / 10))))


def spots(points: int) -> list[int]:
    """Which of so many frequencies an RCS is stated at: each of a few, or the middle of a band."""
    return [points // 2] if points > _MOST_SPOTS else list(range(points))


def degrees(angle: float) -> str:
    return f"{angle:z.6g}°".replace("-", "\N{MINUS SIGN}")


def spread(count: int, most: int) -> Array:
    """The places of at most so many of `count` items, from the middles of equal shares."""
    chosen = min(most, count)
    return ((np.arange(chosen) + 0.5) * count / max(1, chosen)).astype(np.intp)


class EchoSet:
    """Echoes, stored or in memory. Stored arrays are read only as they are asked for."""

    def __init__(self, source: Dataset | Data) -> None:
        if source.kind != "echoes":
            raise InputError(f"expected echoes, found {source.kind}")
        self.source, self.columns = source, source.columns
        self._whole: dict[str, Array] = {}
        self.frequency: Array = self["frequency"]
        self.pols: list[str] = self["pol"].tolist()
        self.angles = {name: self[name].astype(np.float64) for name in SYMBOLS if name in self}
        names = (self[name] for name in ("object", "label") if name in self)
        self.targets: Array = next((x.astype(str) for x in names if x.ndim == 1), np.full(len(source), "target"))

    def __contains__(self, name: str) -> bool:
        return name in (self.source.layouts if isinstance(self.source, Dataset) else self.source)

    def __getitem__(self, name: str) -> Array:
        if name not in self._whole:
            self._whole[name] = self.columns[name] if name in self.columns else self.read(slice(None), name)
        return self._whole[name]

    def read(self, rows: slice | Array, name: str = "field") -> Array:
        return self.source.read(rows, [name])[name] if isinstance(self.source, Dataset) else self.source[name][rows]

    def gated(self, rows: slice | Array) -> Array:
        """The field for profiles and images: without the late bounces that would wrap round the range window."""
        return self.read(rows) - self.read(rows, "late_field") if "late_field" in self else self.read(rows)

    def blocks(self) -> list[slice]:
        return self.source.blocks() if isinstance(self.source, Dataset) else [slice(None)]

    def about(self, target: str, name: str) -> Array | None:
        """What the echoes record of a target under this name, such as its `size`, or its rows of `mesh`."""
        known = self["target"].tolist() if "target" in self and name in self else []
        if target not in known:
            return None
        if name.startswith("mesh"):
            return np.split(self[name], self["triangles"].cumsum())[known.index(target)]
        return np.asarray(self[name][known.index(target)])

    @cached_property
    def has_range(self) -> bool:
        """Whether the frequencies are many and even enough to resolve range."""
        try:
            return frequency_step(self.frequency) > 0 and len(self.frequency) >= FEWEST_POINTS
        except InputError:
            return False

    @property
    def has_time(self) -> bool:
        """Whether the samples are pulses, with a `time` in seconds."""
        return "time" in self.columns and self["time"].dtype.kind in "fiu" and self["time"].ndim == 1

    @cached_property
    def by_target(self) -> list[Array]:
        """Each target's rows, in the order in which the targets first appear."""
        return sorted(rows_that_agree([self.targets], np.arange(len(self.targets))), key=lambda rows: rows[0])

    def pulses_among(self, rows: Array) -> list[Array]:
        """One target's rows as runs of pulses, each in the order of `time`. A run is seen from one direction."""
        runs = []
        for view in rows_that_agree([self.targets[rows], *(angle[rows] for angle in self.angles.values())], rows):
            is_one = len(np.unique(self["time"][view])) == len(view)  # or else recordings that each have their clock
            names = [self[name][view] for name in ("group", "scene", "file") if name in self and not is_one]
            runs += rows_that_agree(names, view) if names else [view]
        return [run[np.argsort(self["time"][run], kind="stable")] for run in runs]

    @cached_property
    def runs(self) -> list["Cut"]:
        """The runs of pulses, as cuts along `time`."""
        targets = self.by_target if self.has_time and len(self.targets) else []
        return [Cut(self, "time", run) for rows in targets for run in self.pulses_among(rows)]

    @cached_property
    def cuts(self) -> list["Cut"]:
        """Every sample is in one. For each target, the angle moves that gives the longest."""
        if not {"theta", "phi"} <= set(self.angles) or not len(self.targets):
            return []
        found: list[Cut] = []
        for rows in self.by_target:
            ways = _ways({name: values[rows] for name, values in self.angles.items()})
            moving, groups = min(
                ((name, rows_that_agree(fixed, rows)) for name, fixed in ways), key=lambda way: len(way[1])
            )
            ordered = (group[np.argsort(self.angles[moving][group], kind="stable")] for group in groups)
            found += [part for group in ordered for part in Cut(self, moving, group).between_gaps()]
        return found


@dataclass(frozen=True, eq=False)
class Cut:
    echoes: EchoSet
    moving: str
    rows: Array
    """In the order of the moving angle."""

    @property
    def target(self) -> str:
        return str(self.echoes.targets[self.rows[0]])

    @property
    def angle(self) -> Array:
        return np.asarray(self.echoes[self.moving][self.rows], np.float64)

    @property
    def look(self) -> Array:
        """(aspect, 3): the mean of the unit vectors to transmitter and receiver. Of pulses, as the target sees it."""
        if self.moving == "time":
            return seen_from_target({name: values[self.rows] for name, values in self.echoes.columns.items()})
        return midway({name: values[self.rows] for name, values in self.echoes.angles.items()})

    @property
    def center(self) -> Array:
        """(3,) in metres, where range is zero: the middle of the target's bounding box, or else the phase centre."""
        center = self.echoes.about(self.target, "center")
        return np.zeros(3) if center is None else center

    @property
    def aspects(self) -> str:
        """Such as `θ 90°, φ 0° to 359°`. A receiver's angle is left out where it is the transmitter's."""
        ends = {SYMBOLS[name]: values[self.rows[[0, -1]]] for name, values in self.echoes.angles.items()}
        ends = {name: x for name, x in ends.items() if len(name) == 1 or (x != ends.get(name[-1])).any()}
        words = [f"{name} {' to '.join(dict.fromkeys(map(degrees, x.round(3))))}" for name, x in ends.items()]
        if self.moving == "time":
            words.append("time " + " to ".join(dict.fromkeys(f"{x:.15g} s" for x in self.angle[[0, -1]].round(5))))
        return ", ".join(words)

    def part(self, places: slice | Sequence[int] | Array) -> "Cut":
        return Cut(self.echoes, self.moving, self.rows[places])

    def around(self, angle: float) -> "Cut":
        """If it goes all the way round, the same with this angle in its middle."""
        if len(self.rows) < _SHORTEST_STRETCH or 360 - np.ptp(self.angle) > 1.01 * np.median(np.diff(self.angle)):
            return self
        return self.part(np.unique(((self.angle - angle + 180) % 360).round(6), return_index=True)[1])

    def between_gaps(self) -> list["Cut"]:
        """Its stretches, if it is a few dense ones far apart; or else itself."""
        if len(steps := np.diff(self.angle)) < _SHORTEST_STRETCH:
            return [self]
        gaps = np.flatnonzero(steps > _GAP * np.median(steps)) + 1
        stretches = [Cut(self.echoes, self.moving, rows) for rows in np.split(self.rows, gaps)]
        return stretches if all(len(one.rows) >= _SHORTEST_STRETCH for one in stretches) else [self]


def _ways(angles: Mapping[str, Array]) -> Iterator[tuple[str, list[Array]]]:
    """Each angle that may move, with what must then stand still. A receiver may also follow the transmitter."""
    for moving in (name for name in ("phi", "theta", "receiver_phi", "receiver_theta") if name in angles):
        others = {name: values for name, values in angles.items() if name != moving}
        yield moving, list(others.values())
        steadied = list(map(_steadied, others.values()))
        if len(rows_that_agree([angles[moving], *steadied], np.arange(len(steadied[0])))) > 0.9 * len(steadied[0]):
            yield moving, steadied  # and not a fine grid, whose lines would fall on one another
        if (follower := f"receiver_{moving}") in others:
            yield moving, list((others | {follower: (others[follower] - angles[moving]).round(6) % 360}).values())


def _steadied(angle: Array) -> Array:
    """With one value for all that only wobble about it."""
    values, places = np.unique(angle, return_inverse=True)
    is_first = np.diff(values, prepend=-np.inf) > _WOBBLE
    steady = values[is_first][is_first.cumsum() - 1]
    return steady[places] if (values - steady).max() <= 2 * _WOBBLE else angle


def rows_that_agree(keys: Sequence[Array], rows: Array) -> list[Array]:
    """The rows, split into those that agree in every key."""
    order = np.lexsort(keys[::-1])
    changes = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    return np.split(rows[order], np.flatnonzero(changes) + 1)
