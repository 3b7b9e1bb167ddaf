"""Exact visibility in a tube: each candidate's lit part is what no other candidate hides."""

from .compiling import compiled, inlined
from .lanes import ALL, WIDTH, above, first_bit, least, load, most, store
from .layout import ABSORBER, OUTLINE, Buffer, Mesh, Record, Scratch
from .polygons import (
    Line,
    Polygon,
    box_around,
    evaluate,
    half,
    line_at,
    overlapping,
    part_where_positive,
    polygon_of,
    save,
    set_box,
)
from .tubes import material_of, reflect
from .vectors import vector

FULL = -1
_UNTOUCHED = -1
_NEVER = 1e300


@inlined
def _in_front(occluder: Record, candidate: Record) -> Line:
    """Where the occluder's plane is the nearer. In one plane the lower layer wins, in every tube alike."""
    a, b = candidate.depth[0] - occluder.depth[0], candidate.depth[1] - occluder.depth[1]
    c, size = candidate.depth[2] - occluder.depth[2], abs(a) + abs(b)
    if size > 0:
        scale = 1.0 / size
        return a * scale, b * scale, c * scale
    return 0.0, 0.0, _NEVER if c > 0 or (c == 0 and occluder.layer < candidate.layer) else -_NEVER


@inlined
def _push(pieces: Buffer, top: int, polygon: Polygon, resume: int) -> int:
    save(pieces[top], polygon)
    pieces[top].resume = resume
    return top + 1


@inlined
def _subtract(
    piece: Polygon, candidate: Record, occluder: Record, rank: int, tolerance: float, pieces: Buffer, top: int
) -> int:
    """Push the parts of a piece that the occluder leaves lit, and return the new top; `_UNTOUCHED` if it hides none."""
    for index in range(OUTLINE):
        if not above(evaluate(line_at(occluder.lines, index), piece.u, piece.v), tolerance):
            return _UNTOUCHED
    line, index, halved = _in_front(occluder, candidate), 0, False
    while True:
        distance = evaluate(line, piece.u, piece.v)
        if not above(distance, tolerance):
            # Forgetting what was pushed undoes the cuts, which would only have multiplied the pieces.
            return _push(pieces, top, piece, rank + 1) if halved else _UNTOUCHED
        if above(-tolerance, distance):
            if piece.corners == WIDTH:
                top, piece, halved = _push(pieces, top, half(piece, 1), rank), half(piece, 0), True
                continue
            top = _push(pieces, top, part_where_positive(piece, 0.0 - distance, tolerance), rank + 1)
            piece = part_where_positive(piece, distance, tolerance)
        if index == OUTLINE:
            return top
        line = line_at(occluder.lines, index)
        index += 1


@inlined
def _rank_by_area(scratch: Scratch, count: int) -> None:
    """Large occluders go first: they leave fewer pieces, and often none."""
    candidates, order = scratch.candidates, scratch.order
    for index in range(count):
        slot = index
        while slot and candidates[order[slot - 1]].area < candidates[index].area:
            order[slot] = order[slot - 1]
            slot -= 1
        order[slot] = index
    store(scratch.boxes[(count - 1) >> 3].limits, 4, _NEVER)
    for rank in range(count):
        candidate = candidates[order[rank]]
        polygon = polygon_of(candidate)
        set_box(scratch.boxes, rank, box_around(polygon.u, polygon.v))
        scratch.boxes[rank >> 3].limits[4, rank & 7] = least(evaluate(vector(candidate.depth), polygon.u, polygon.v))


@compiled
def reflect_lit_parts(mesh: Mesh, tube: Record, scratch: Scratch, count: int, reflected: Buffer, length: int) -> int:
    """Append to `reflected` a tube for each lit piece of the candidates. Return its length, or `FULL`."""
    candidates, boxes, pieces, tolerance = scratch.candidates, scratch.boxes, scratch.pieces, mesh.tolerance
    if count > 1:
        _rank_by_area(scratch, count)
    else:
        scratch.order[0] = 0
    for rank in range(count):
        candidate, before = candidates[scratch.order[rank]], length
        if material_of(mesh, candidate.facet) == ABSORBER:
            continue
        top = _push(pieces, 0, polygon_of(candidate), 0 if count > 1 else 1)
        while top:
            top -= 1
            piece, resume = polygon_of(pieces[top]), pieces[top].resume
            if top + 2 * OUTLINE + 2 > len(pieces) or length == len(reflected):
                return FULL
            after = _UNTOUCHED
            if resume < count:
                low_u, high_u, low_v, high_v = box_around(piece.u, piece.v)
                box = low_u + tolerance, high_u - tolerance, low_v + tolerance, high_v - tolerance
                farthest = most(evaluate(vector(candidate.depth), piece.u, piece.v)) + tolerance
                group, wanted = resume >> 3, ALL << (resume & 7)
                while after == _UNTOUCHED and group * WIDTH < count:
                    mask = (
                        wanted & overlapping(boxes[group].limits, box) & above(farthest, load(boxes[group].limits, 4))
                    )
                    if group == rank >> 3:
                        mask &= ~(1 << (rank & 7))
                    while mask and after == _UNTOUCHED:
                        other = group * WIDTH + first_bit(mask)
                        mask &= mask - 1
                        after = _subtract(
                            piece, candidate, candidates[scratch.order[other]], other, tolerance, pieces, top
                        )
                    group, wanted = group + 1, ALL
            if after == _UNTOUCHED:
                reflect(reflected[length], mesh, tube, candidate.facet, piece)
                length += 1
            else:
                top = after
        if length == before:  # whatever hides this candidate also hides all that it would
            boxes[rank >> 3].limits[4, rank & 7] = _NEVER
    return length
