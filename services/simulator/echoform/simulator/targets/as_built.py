"""What makes a drawing echo like a real ship: parts that lean a little, and small fittings at random angles."""

import numpy as np
from pydantic import Field

from echoform.contracts import InputError, Parameters
from echoform.contracts.randomness import generator
from echoform.contracts.units import Degrees, Metres

from ..grouping import Floats, cluster, components
from .crossings import Rows, boxes, cutting, overlapping, piercing
from .solids import Body, Triangles, area_vectors, bounds, box, extent, fan, join, rotation

FITTINGS = "fittings"
"""The name of their part."""
MAX_FITTINGS = 20_000

_SAME = 1e-6  # of the target's size: what a file in single precision may have moved
_NEAR = 3e-4  # likewise: walls this near each other, 4 cm on a ship, belong together
_TRIES = 4  # places for each fitting
_LEVEL_ENOUGH = np.cos(np.radians(25))
_SQUARE = fan(np.array([(-0.5, 0, -0.5), (0.5, 0, -0.5), (0.5, 0, 0.5), (-0.5, 0, 0.5)]))
_CROSSED_PLATES = join(*(np.roll(_SQUARE, turn, axis=2) for turn in range(3)))


class AsBuilt(Parameters):
    """The sizes of a target's imperfections. The defaults are fitted to ships that Sentinel-1 measured."""

    lean: Degrees = Field(2.0, ge=0, le=10)
    """Each part leans by this angle, and each fitting is as far out of square."""
    fittings: float = Field(1.7, ge=0, le=10_000)
    """How many stand on 100 square metres, as seen from above."""
    fitting_size: Metres = Field(1.25, gt=0)
    """A fitting is three crossed square plates with this side."""
    variant: int = Field(0, ge=0, strict=True)
    """Another number gives other directions and places."""

    def applied_to(self, drawn: Body) -> Body:
        """The same triangles moved, and then the fittings. Neither depends on how the surface is cut into triangles."""
        sizes = np.rint(np.pi * extent(drawn.triangles)).astype(int)  # no round figure lies between two steps
        random = generator(self.variant, "as built", *sizes.tolist())
        most, slope = self._most(drawn.triangles), np.tan(np.radians(self.lean))
        triangles = _leaning(drawn.triangles, slope, random)
        # Square corners would grow with the square of the frequency, and drown the ship above X band.
        fitting = self.fitting_size * _CROSSED_PLATES @ np.array([[1, slope, 0], [0, 1, 0], [0, 0, 1]])
        fittings = _fittings(triangles, fitting, most, random)
        rows = np.append(drawn.parts.get(FITTINGS, []), len(triangles) + np.arange(len(fittings))).astype(np.intp)
        return Body(join(triangles, fittings), {**drawn.parts, FITTINGS: rows})

    def outline(self, drawn: Triangles) -> Triangles:
        """A box that holds whatever lies in the box `drawn`, once it is built."""
        self._most(drawn)
        low, high = bounds(drawn)
        spare = np.tan(np.radians(self.lean)) * (high[2] - low[2]) * np.array([1, 1, 0])
        return box(*zip(low - spare, high + spare + [0, 0, 2 * self.fitting_size], strict=True))

    def _most(self, drawn: Triangles) -> float:
        if (most := self.fittings * float(np.prod(extent(drawn)[:2])) / 100) > MAX_FITTINGS:
            raise InputError(
                f"as_built would add up to {most:,.0f} fittings; the limit is {MAX_FITTINGS:,}. Check the target's "
                "units, or give fewer fittings"
            )
        return most


def _leaning(triangles: Triangles, slope: float, random: np.random.Generator) -> Triangles:
    """Each block is sheared about its foot, which moves with the block that carries it.

    No height changes, and blocks meet only on level faces. So flat faces stay flat, and no gap opens.
    """
    points, size = triangles.reshape(-1, 3), float(extent(triangles).max())
    block = _blocks(triangles, size)
    low, high = _boxes_of(points, block).swapaxes(0, 1)
    middle, foot = (low + high) / 2, low[:, 2]
    # A direction follows from the block's place, and is unrelated to that of a block a hundredth of the size away.
    direction = (middle - points.min(axis=0)) @ random.normal(0, 500 / size, 3) + random.uniform(0, 2 * np.pi)
    slopes = slope * np.column_stack([np.cos(direction), np.sin(direction), 0 * direction])
    feet = np.column_stack([middle[:, :2], foot])[:, None] + _NEAR * size * np.array([[-1], [1]])
    carried, carrier = overlapping(feet, np.stack([low, high], axis=1))
    is_lower = foot[carrier] < foot[carried] - _SAME * size
    pairs = sorted(zip(carried[is_lower], carrier[is_lower], strict=True), key=lambda pair: tuple(foot[list(pair)]))
    shifts = np.zeros_like(slopes)
    for upper, lower in pairs:  # from the bottom up, so the highest carrier has the last word
        shifts[upper] = shifts[lower] + slopes[lower] * (foot[upper] - foot[lower])
    return np.reshape(points + shifts[block] + slopes[block] * (points[:, 2] - foot[block])[:, None], triangles.shape)


def _blocks(triangles: Triangles, size: float) -> Rows:
    """(corner,): a number that walls have in common if they are joined or touch. A wall is any face that is not level.

    So a deckhouse is one block with its windows, and another than the hull, even if the mesh welds it to the deck.
    """
    points, is_wall = triangles.reshape(-1, 3), np.ptp(triangles[..., 2], axis=1) > _SAME * size
    vertex = cluster(points, _SAME * size).reshape(-1, 3)
    start, end = vertex, np.roll(vertex, 1, axis=1)
    in_a_floor = ~np.isin(vertex, vertex[is_wall])
    joins = is_wall[:, None] | (in_a_floor & np.roll(in_a_floor, 1, axis=1))
    piece = np.unique(components(start[joins], end[joins], vertex.size)[vertex.ravel()], return_inverse=True)[1]
    reach = _boxes_of(points, piece) + _NEAR * size * np.array([[-1], [1]])
    one, wall = overlapping(reach, boxes(triangles[is_wall]))
    other = piece[::3][is_wall][wall]
    # A hull's box holds all that stands on its deck, so each must reach a wall of the other.
    touch = np.isin(one * len(reach) + other, other * len(reach) + one)
    return np.unique(components(one[touch], other[touch], len(reach))[piece], return_inverse=True)[1]


def _boxes_of(points: Floats, groups: Rows) -> Floats:
    order = np.argsort(groups)
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return np.stack([end.reduceat(points[order], starts) for end in (np.minimum, np.maximum)], axis=1)


def _fittings(triangles: Triangles, fitting: Triangles, most: float, random: np.random.Generator) -> Triangles:
    """Each is dropped from above, and stands on one corner. None cuts through anything.

    There would be `most` if the target filled its bounding box as seen from above.
    """
    low, high = bounds(triangles)
    x, y, roll, pitch, yaw = random.random((round(_TRIES * most), 5)).T
    ends = np.column_stack([low[0] + x * (high[0] - low[0]), low[1] + y * (high[1] - low[1]), 0 * x])
    drop, floor, feet = piercing(ends[:, None] + [[0, 0, high[2] + 1], [0, 0, low[2] - 1]], triangles)
    from_the_top = np.argsort(-feet[:, 2])
    drop, first = np.unique(drop[from_the_top], return_index=True)
    normals, feet = area_vectors(triangles[floor[from_the_top[first]]]), feet[from_the_top[first]]

    turns = rotation(360 * roll, np.degrees(np.arcsin(2 * pitch - 1)), 360 * yaw)[drop]  # uniform over all attitudes
    corners = fitting.reshape(-1, 3) @ turns.swapaxes(1, 2)
    centres = feet - corners[np.arange(len(drop)), corners[..., 2].argmin(axis=1)]
    corners += centres[:, None]
    is_free = np.abs(normals[:, 2]) > _LEVEL_ENOUGH * np.linalg.norm(normals, axis=1)
    is_free &= ((corners >= low) & (corners <= high))[..., :2].all(axis=(1, 2))
    is_free[cutting(corners.reshape(-1, 3, 3), triangles)[0] // len(fitting)] = False
    space = boxes(corners)
    for later, earlier in sorted(zip(*overlapping(space, space), strict=True)):
        is_free[later] &= earlier >= later or not is_free[earlier]
    return np.reshape(corners[is_free][: round(len(drop) / _TRIES)], (-1, 3, 3))
