"""An ISAR image from one trace, after Bhalla and Ling (Radio Science 30, 1435, 1995).

A small turn of the radar shortens a ray's path by the turn times the sum of where it enters and leaves, measured across
the line of sight. So the ray appears midway between those two places. An aspect has one grid for each column of the
image, and every term goes to the columns round its place. The tubes themselves are held still during the turn.

Places across are in columns here. An image has two of them for each cell of resolution.
"""

import math

from .compiling import compiled, inlined
from .lanes import WIDTH, Lanes, following, lane, least, most, splat
from .layout import Batch, Buffer, Record
from .polygons import Line, Polygon, evaluate, half, part_where_positive
from .radiation import Patch, edge_fluxes, radiate, radiate_stretch
from .spreading import spread
from .vectors import Vector, dot, moved, scaled, vector

_NARROW = 0.5
"""What is narrower than this many columns counts as being at one place."""
_STRIP = 0.125
"""A wider flash is cut into strips of at most this many columns."""
_FLASH = 1.6
"""In turns of phase for each column. What has less comes near its flash during the turn, so all of it shows in the
image. Of anything else, only the ends show."""


@inlined
def _strips(width: float) -> int:
    return int(width / _STRIP) + 1 if width > _NARROW else 1


@inlined
def _aim(work: Record, batch: Batch, grid: Buffer, place: float) -> None:
    """Choose the grids of three columns, with the shares of a quadratic B-spline."""
    columns, nearest = len(grid) // batch.rows, math.floor(place + 0.5)
    offset = place - nearest
    work.entries = 3
    work.shares[0], work.shares[1], work.shares[2] = (
        0.5 * (0.5 - offset) ** 2,
        0.75 - offset**2,
        0.5 * (0.5 + offset) ** 2,
    )
    for entry in range(3):
        work.rows[entry] = (int(nearest) + entry - 1) % columns * batch.rows


@compiled
def _image_stretch(
    path: float, rise: float, place: float, run: float, wave: Lanes, batch: Batch, grid: Buffer, work: Record
) -> None:
    """Add a straight stretch, along which the path grows by `rise` and the place by `run`. `wave` is for all of it."""
    bands = batch.bands
    if abs(run) <= _NARROW or abs(rise) * bands[0].highest < _FLASH * abs(run):
        pieces = _strips(abs(run))
        for piece in range(pieces):
            _aim(work, batch, grid, place + run * (piece + 0.5) / pieces)
            radiate_stretch(path + rise * piece / pieces, rise, 1 / pieces, wave, bands, grid, work)
        return
    for end in range(2):
        _aim(work, batch, grid, place + run * end)
        for index in range(len(bands)):
            spread(grid, bands[index], 2, splat(path + rise * end), splat((2 * end - 1) / rise), 1, wave, work)


@inlined
def _between(polygon: Polygon, across: Line, low: float, high: float) -> Polygon:
    """The strip of a polygon of at most six corners. It must reach between the two places."""
    for side in range(2):
        places = evaluate(across, polygon.u, polygon.v)
        inside = high - places if side else places - low
        if least(inside) < 0:
            polygon = part_where_positive(polygon, inside, 0.0)
    return polygon


@compiled
def _image_polygon(
    polygon: Polygon, line: Line, across: Line, strength: Lanes, batch: Batch, grid: Buffer, work: Record
) -> None:
    """As `radiate`, for a polygon whose place in the image is `across`."""
    places = evaluate(across, polygon.u, polygon.v)
    slope, sweep = line[0] ** 2 + line[1] ** 2, across[0] ** 2 + across[1] ** 2
    if most(places) - least(places) > _NARROW and slope * batch.bands[0].highest ** 2 > _FLASH**2 * sweep:
        path, flux = evaluate(line, polygon.u, polygon.v), edge_fluxes(polygon, line)
        rise, run = following(path) - path, following(places) - places
        for edge in range(polygon.corners):
            wave = strength * lane(flux, edge)
            _image_stretch(
                lane(path, edge), lane(rise, edge), lane(places, edge), lane(run, edge), wave, batch, grid, work
            )
        return
    halved = polygon.corners > WIDTH - 2 and most(places) - least(places) > _NARROW  # a strip adds two corners
    for which in range(2 if halved else 1):
        part = half(polygon, which) if halved else polygon
        places = evaluate(across, part.u, part.v)
        low, strips = least(places), _strips(most(places) - least(places))
        width = (most(places) - low) / strips
        for strip in range(strips):
            piece = _between(part, across, low + strip * width, low + (strip + 1) * width) if strips > 1 else part
            _aim(work, batch, grid, low + (strip + 0.5) * width)
            radiate(piece, line, strength, batch.bands, grid, work)


@inlined
def add_polygon(polygon: Polygon, patch: Patch, strength: Lanes, batch: Batch, aspect: int, work: Record) -> None:
    """To the image, if the batch is for images. The compiler keeps only the branch that applies."""
    if isinstance(batch.columns_per_metre, float):
        entering, leaving = vector(batch.transmitters[aspect].across), vector(batch.receivers[aspect].across)
        both = moved(moved(entering, patch.seen_u, leaving[0]), patch.seen_v, leaving[1])
        across = scaled((both[0], both[1], both[2] + leaving[2]), 0.5 * batch.columns_per_metre)
        _image_polygon(polygon, patch.path, across, strength, batch, batch.grids[aspect], work)
    else:
        radiate(polygon, patch.path, strength, batch.bands, batch.grids[aspect], work)


@inlined
def _sweep(view: Record) -> Vector:
    return moved(scaled(vector(view.along_u), view.across[0]), vector(view.along_v), view.across[1])


@inlined
def add_edge(
    wedge: Record,
    start: float,
    length: float,
    path: float,
    slope: float,
    wave: Lanes,
    batch: Batch,
    aspect: int,
    work: Record,
) -> None:
    """As `add_polygon`, for a stretch of a wedge. Its path is as in `radiate_stretch`."""
    grid = batch.grids[aspect]
    if isinstance(batch.columns_per_metre, float):
        transmitter, receiver, scale = (
            batch.transmitters[aspect],
            batch.receivers[aspect],
            0.5 * batch.columns_per_metre,
        )
        across, tangent = scaled(moved(_sweep(transmitter), _sweep(receiver), 1.0), scale), vector(wedge.tangent)
        place = (transmitter.across[2] + receiver.across[2]) * scale + dot(
            across, moved(vector(wedge.start), tangent, start)
        )
        _image_stretch(path, slope * length, place, dot(across, tangent) * length, wave * length, batch, grid, work)
    else:
        radiate_stretch(path, slope, length, wave, batch.bands, grid, work)
