"""Edge waves from the stretches of each wedge that both antennas can see. Both methods add them."""

from .compiling import compiled, inlined
from .fringe import edge_wave
from .imaging import add_edge
from .jones import after_meeting, in_frame_of, is_wall, passing, surface_of, transposed
from .lanes import Lanes, least, most
from .layout import CONDUCTOR, DONE, OUT_OF_SPACE, Batch, Buffer, Mesh, Record, Scratch
from .polygons import Polygon, area, middle_of, polygon_of, rectangle
from .rims import cosine_at, rim_wave
from .search import CROWDED, EDGE_ON, find_candidates
from .shadows import FULL, find_seen_pieces, next_wall
from .spreading import credit
from .tubes import Frame, Plane, material_of, set_probe
from .vectors import cross, dot, moved, scaled, unit, vector

_END_ON = 1e-5  # the sine of the angle under which an edge is seen as a point
_STRIP = 64.0  # tolerances


@inlined
def is_in_the_air(wedge: Record, view: Record) -> bool:
    """Whether an antenna is in front of either face, and off the edge's line."""
    across = cross(vector(wedge.tangent), vector(view.direction))
    facing = max(dot(across, vector(wedge.inward[0])), -dot(across, vector(wedge.inward[1])))
    return bool(facing > -EDGE_ON and dot(across, across) > _END_ON**2)


@inlined
def strip_along(mesh: Mesh, wedge: Record) -> Polygon:
    """What stands for an edge among shadows: u runs along it, and v across the line of sight."""
    return rectangle((0.0, wedge.length, -0.5 * _STRIP * mesh.tolerance, 0.5 * _STRIP * mesh.tolerance))


@inlined
def stretch_of(mesh: Mesh, piece: Polygon) -> tuple[float, float, float]:
    """Where a piece of such a strip starts and stops, and its share of the width."""
    start, stop = least(piece.u), most(piece.u)
    return start, stop, area(piece) / (_STRIP * mesh.tolerance * (stop - start))


@inlined
def _add_obstacles(mesh: Mesh, wedge: Record, view: Record, scratch: Scratch, count: int) -> int:
    """Add the facets between a wedge and an antenna to the candidates. Return their new count, or `CROWDED`."""
    tangent, toward, tube = vector(wedge.tangent), scaled(vector(view.direction), -1.0), scratch.current[0]
    across = unit(cross(toward, tangent))
    origin, normal = moved(vector(wedge.start), vector(wedge.clear), 1.0), cross(tangent, across)
    frame, source = Frame(origin, tangent, across, toward), Plane(normal, dot(normal, origin))
    set_probe(tube, frame, source, strip_along(mesh, wedge), CONDUCTOR)
    return find_candidates(mesh, tube, scratch, len(scratch.candidates), True, count)


@compiled
def _through_walls(
    mesh: Mesh, batch: Batch, aspect: int, scratch: Scratch, ends: tuple[int, int], piece: Polygon, wave: Lanes
) -> Lanes:
    """`ends` are those of each antenna's candidates. Facets at one distance coincide, and are one wall."""
    middle = middle_of(piece)
    for antenna in range(2 if ends[1] else 0):
        view = batch.receivers[aspect] if antenna else batch.transmitters[aspect]
        first, stop = ends if antenna and not batch.monostatic else (0, ends[0])
        # A wall's matrix is symmetric, so the transmitter's side is the receiver's side of the transpose.
        wave, distance = transposed(wave), -1e300
        while True:
            facet, distance = next_wall(scratch, first, stop, middle, distance + 4 * mesh.margin)
            if facet < 0:
                break
            normal = in_frame_of(view, vector(mesh.facets[facet].normal))
            wave = after_meeting(mesh.reflectivity[0], passing(material_of(mesh, facet)), normal, wave)
    return wave


@inlined
def wave_of(mesh: Mesh, node: int, wedge: Record, transmitter: Record, receiver: Record) -> Lanes:
    """The Jones matrix of a metre of edge, with the materials as they are at one node of `mesh.reflectivity`."""
    material, table = material_of(mesh, wedge.facet), mesh.reflectivity[node]
    if is_wall(material):
        return rim_wave(wedge, transmitter, receiver, surface_of(table, material, cosine_at(wedge, transmitter)))
    return edge_wave(wedge, transmitter, receiver)


@compiled
def diffract(mesh: Mesh, wedges: Buffer, batch: Batch, aspect: int, scratch: Scratch, part: int, parts: int) -> int:
    """Add the edge wave of every `parts`-th wedge."""
    transmitter, receiver = batch.transmitters[aspect], batch.receivers[aspect]
    gradient = moved(vector(transmitter.direction), vector(receiver.direction), 1.0)
    for index in range(part, len(wedges), parts):
        wedge = wedges[index]
        if not is_in_the_air(wedge, transmitter):
            continue
        count = of_transmitter = 0
        # To a receiver behind both faces, the lit face radiates whole, as the shadow. So must the rest of its current.
        for antenna in range(2 if not batch.monostatic and is_in_the_air(wedge, receiver) else 1):
            count = _add_obstacles(mesh, wedge, receiver if antenna else transmitter, scratch, count)
            if count == CROWDED:
                return OUT_OF_SPACE
            of_transmitter = of_transmitter if antenna else count
        pieces = find_seen_pieces(mesh, scratch, count, strip_along(mesh, wedge))
        if pieces == FULL:
            return OUT_OF_SPACE
        if not pieces:
            continue
        wave, slope = wave_of(mesh, 0, wedge, transmitter, receiver), dot(gradient, vector(wedge.tangent))
        credit(scratch.work[0], batch, aspect, wedge.facet, wedge.second, 0)
        for number in range(pieces):
            piece = polygon_of(scratch.lit[number])
            start, stop, share = stretch_of(mesh, piece)
            seen = _through_walls(mesh, batch, aspect, scratch, (of_transmitter, count), piece, wave * share)
            path = dot(gradient, vector(wedge.start)) + slope * start
            add_edge(wedge, start, stop - start, path, slope, seen, batch, aspect, scratch.work[0])
    return DONE
