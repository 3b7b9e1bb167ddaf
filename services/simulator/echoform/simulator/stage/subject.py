"""One target as the solver gets it, and the range that it takes up in each sample."""

import hashlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import Array
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.signal.aspects import attitude, midway

from ..surfaces import Material, Sea
from ..targets import solids
from ..targets.solids import Triangles
from .samples import Columns

if TYPE_CHECKING:
    from .. import Echo, Solver

_PRODUCTS_AT_ONCE = 2**21
_SAMPLES_AT_ONCE = 64
_Kind = TypeVar("_Kind")


@dataclass(frozen=True, eq=False)
class Subject:
    triangles: Triangles
    palette: tuple[Material | None, ...]
    """None is a conductor."""
    paint: NDArray[np.uint16]
    """(triangle,): each one's place in the palette."""
    sea: Sea | None
    part_names: tuple[str, ...] = ()
    parts: NDArray[np.int32] | None = None
    """(triangle,): each one's place among the names, where the echo is to be attributed."""
    coarse: NDArray[np.int32] | None = None
    """(triangle,): 1 for coarse facets of a seeming curve. With no other parts, the solver has these as its parts."""
    distance: float | None = None
    """From the origin to the radar. None for the far field."""
    build: Callable[[], "Subject"] | None = None
    """Where `triangles` are only the outline of a fleet's hull: what a worker calls to get the hull itself."""

    def built(self) -> "Subject":
        return self.build() if self.build else self

    def solver(self) -> "Solver":
        from .. import Solver

        return self._prepared(Solver, parts=self.coarse if self.parts is None else self.parts)

    def near_echo(self, frequency: Array, theta: Array, phi: Array, gate: Array | None, **options: Any) -> "Echo":
        """With the spreading and the delay of `distance` taken out, so that it tends to the far field."""
        from .. import Echo
        from ..near.solver import Antennas, NearSolver

        assert self.distance
        antennas = Antennas.around(self.distance, theta, phi, options["roll"], options["pitch"])
        taken = {name: options[name] for name in ("bounces", "tolerance", "edges", "threads", "beyond_limits")}
        gate = None if gate is None else gate + self.distance
        fields, unfinished = self._prepared(NearSolver).solve(frequency, antennas, gate=gate, **taken)
        fields *= self.distance**2 * np.exp(4j * np.pi * frequency * self.distance / SPEED_OF_LIGHT)
        return Echo(fields[:, :4], unfinished, np.zeros(len(fields)), late=None if gate is None else fields[:, 4:])

    def _prepared(self, kind: Callable[..., _Kind], **arguments: Any) -> _Kind:
        """A worker prepares a mesh once for all its tasks, which come target by target."""
        arrays = (
            array.tobytes() for array in (self.triangles, self.paint, arguments.get("parts")) if array is not None
        )
        key = hashlib.sha256(b"".join(arrays) + repr((self.palette, kind)).encode()).digest()
        if key not in _latest_solver:
            _latest_solver.clear()
            materials = [self.palette[colour] for colour in self.paint.tolist()] if any(self.palette) else None
            _latest_solver[key] = kind(self.triangles, materials, **arguments)
        return cast(_Kind, _latest_solver[key])

    def placing(self, samples: Columns) -> dict[str, Any]:
        """The solver's arguments that place the antennas, the sea and the target. A yaw turns the antennas back."""
        yaw = samples.get("yaw", 0.0)
        receiver = (samples["receiver_theta"], samples["receiver_phi"] - yaw) if "receiver_phi" in samples else None
        tilts = {name: samples.get(name, 0.0) for name in ("roll", "pitch")}
        return {"theta": samples["theta"], "phi": samples["phi"] - yaw, "receiver": receiver, "sea": self.sea, **tilts}

    def span(self, samples: Columns) -> NDArray[np.float64]:
        """(sample, 2) in metres: the least and the greatest range of one bounce off the target, and any off the sea.

        Range is half the path from transmitter to receiver, less that of a path through the origin.
        """
        pivot = midway(samples)[:, 2:] * self.waterline
        return _span(self._corners(), self._directions(samples), self.distance) - pivot

    def deepest(self, samples: Columns, beyond: float) -> tuple[int, float] | None:
        """The sample with the longest span, and that length; None if it never exceeds `beyond`."""
        corners, directions = self._corners(), self._directions(samples)
        box = np.array(list(itertools.product(*solids.bounds(corners).T)))
        at_most = np.ptp(_span(box, directions, self.distance), axis=1)  # the bounding box spares most of the work
        order, deepest = np.argsort(-at_most, kind="stable"), None
        for start in range(0, len(order), _SAMPLES_AT_ONCE):
            rows = order[start : start + _SAMPLES_AT_ONCE]
            if at_most[rows[0]] <= beyond:
                break
            depths = np.ptp(_span(corners, directions[rows], self.distance), axis=1)
            if depths.max() > beyond:
                beyond = float(depths.max())
                deepest = int(rows[depths.argmax()]), beyond
        return deepest

    def diameter(self) -> float:
        """Of the sphere about the middle of its bounding box that holds it, and its mirror image in a sea."""
        corners = self.triangles.reshape(-1, 3)
        if self.sea:
            corners = np.concatenate([corners, corners * [1, 1, -1] + [0, 0, 2 * self.waterline]])
        return float(2 * np.linalg.norm(corners - solids.bounds(self.triangles).mean(axis=0), axis=1).max())

    @property
    def waterline(self) -> float:
        return self.sea.waterline if self.sea else 0.0

    def _corners(self) -> Triangles:
        """About the point that the target rolls around. What lies under water is lifted to the surface."""
        corners = solids.moved(self.triangles, z=-self.waterline)
        return np.maximum(corners, [-np.inf, -np.inf, 0]) if self.sea else corners

    def _directions(self, samples: Columns) -> NDArray[np.float64]:
        """(sample, path, 3) in the target's own axes. The second path is mirrored in the sea, both ways."""
        directions = midway(samples)[:, None] * np.array([[1, 1, 1], [1, 1, -1]][: 2 if self.sea else 1])
        return np.asarray(directions @ attitude(samples))


_latest_solver: dict[bytes, object] = {}


def _span(points: NDArray[np.float64], directions: NDArray[np.float64], distance: float | None) -> NDArray[np.float64]:
    """Near by, the least is still the far field's: the nearest point need not be a corner, but is no nearer."""
    corners, spans = points.reshape(-1, 3).T, []
    at_once = max(1, _PRODUCTS_AT_ONCE // corners.size)
    for block in np.split(directions, range(at_once, len(directions), at_once)):
        ranges = (-block.reshape(-1, 3) @ corners).reshape(len(block), -1)
        least = ranges.min(axis=1)
        if distance:
            ranges = np.sqrt(distance**2 + 2 * distance * ranges + (corners**2).sum(axis=0)) - distance
        spans.append(np.column_stack([least, ranges.max(axis=1)]))
    return np.concatenate(spans)
