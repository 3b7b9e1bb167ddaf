"""What the receiver sees of a bounce: its overlap with the pieces of that facet that the receiver would light."""

from .compiling import compiled, inlined
from .imaging import add_polygon
from .jones import times_transpose_of
from .lanes import ALL, WIDTH, first_bit, least, load, most, store
from .layout import Batch, Light, Mesh, Record, Scratch
from .polygons import (
    APART,
    box_around,
    clip,
    cutting,
    evaluate,
    left_of_edges,
    normalised,
    overlapping,
    polygon_of,
    set_box,
    store_lines,
)
from .radiation import patch_of
from .search import EDGE_ON
from .spreading import credit
from .vectors import dot, vector


@compiled
def index_by_facet(light: Light) -> None:
    """Sort the lit pieces' numbers and boxes by facet."""
    first, count = light.first, light.size[0]
    for facet in range(len(first)):
        first[facet] = 0
    for index in range(count):
        first[light.pieces[index].facet] += 1
    for facet in range(1, len(first)):
        first[facet] += first[facet - 1]
    if count:
        for limit in range(4):  # unused lanes get boxes that overlap nothing
            store(light.boxes[(count - 1) >> 3].limits, limit, -1e300 if limit & 1 else 1e300)
    for index in range(count - 1, -1, -1):
        piece = light.pieces[index]
        first[piece.facet] -= 1
        slot, polygon = first[piece.facet], polygon_of(piece)
        light.order[slot] = index
        set_box(light.boxes, slot, box_around(polygon.u, polygon.v))
    for index in range((count + WIDTH - 1) >> 3):
        limits = light.boxes[index].limits
        set_box(
            light.groups,
            index,
            (least(load(limits, 0)), most(load(limits, 1)), least(load(limits, 2)), most(load(limits, 3))),
        )


@inlined
def _between(group: int, start: int, stop: int) -> int:
    """The mask of a group's lanes whose numbers are in range(start, stop)."""
    return (ALL << max(start - group * WIDTH, 0)) & (ALL >> max((group + 1) * WIDTH - stop, 0))


@inlined
def is_behind(tube: Record, receiver: Record) -> bool:
    """Whether the receiver is behind the facet that a tube leaves, or in its plane."""
    return bool(dot(vector(tube.normal), vector(receiver.direction)) >= -EDGE_ON)


@inlined
def casts_shadow(tube: Record, receiver: Record) -> bool:
    """What the transmitter lights radiates whole to a receiver behind it, through all else. That is the shadow.

    Straight behind the target, its currents cancel the incident wave over the silhouette A: RCS = 4 pi A^2 / lambda^2
    (Ufimtsev, Fundamentals of the Physical Theory of Diffraction). Later bounces need none: what they would cancel is
    what the receiver does not see.
    """
    return bool(tube.bounce == 1 and is_behind(tube, receiver))


@inlined
def radiate_what_is_seen(mesh: Mesh, batch: Batch, aspect: int, tube: Record, light: Light, scratch: Scratch) -> None:
    """`light` is what the receiver would light."""
    view, start, stop = batch.receivers[aspect], light.first[tube.facet], light.first[tube.facet + 1]
    whole = ALL if casts_shadow(tube, view) else 0
    if whole:  # one turn of the loops, which cuts nothing: a second call to radiate would swell a GPU's code
        start, stop = 0, 1
    elif start == stop or is_behind(tube, view):
        return
    work, patch, section = scratch.work[0], patch_of(mesh, tube, view), polygon_of(tube)
    credit(work, batch, aspect, tube.first, tube.facet, tube.bounce)
    u, v = patch.seen_u, patch.seen_v
    box = box_around(evaluate(u, section.u, section.v), evaluate(v, section.u, section.v))
    for group in range(start >> 6, ((stop - 1) >> 6) + 1):
        blocks = (overlapping(light.groups[group].limits, box) | whole) & _between(group, start >> 3, (stop + 7) >> 3)
        while blocks:
            block = group * WIDTH + first_bit(blocks)
            blocks &= blocks - 1
            mask = (overlapping(light.boxes[block].limits, box) | whole) & _between(block, start, stop)
            while mask:
                slot, cuts, strength = block * WIDTH + first_bit(mask), 0, patch.strength
                mask &= mask - 1
                if not whole:
                    piece = light.pieces[light.order[slot]]
                    a, b, c = left_of_edges(load(piece.uv, 0), load(piece.uv, 1), 1.0)
                    outline = normalised(a * u[0] + b * v[0], a * u[1] + b * v[1], a * u[2] + b * v[2] + c)
                    cuts = cutting(section, outline, mesh.tolerance)
                    if cuts == APART:
                        continue
                    store_lines(work.lines, 0, outline)
                    strength = strength if piece.direct else times_transpose_of(piece.arriving, strength)
                polygon, spares = section, 0
                while True:
                    polygon, spares = clip(polygon, work.lines, cuts, mesh.tolerance, scratch.spare, spares)
                    if polygon.corners:
                        add_polygon(polygon, patch, strength, batch, aspect, work)
                    if not spares:
                        break
                    spares -= 1
                    polygon = polygon_of(scratch.spare[spares])
