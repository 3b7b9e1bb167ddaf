"""What the receiver sees of a bounce: its overlap with the pieces of that facet that the receiver would light."""

from .compiling import compiled, inlined
from .lanes import ALL, WIDTH, first_bit, least, load, most, store
from .layout import Buffer, Light, Mesh, Record, Scratch
from .polygons import box_around, clip, edges, evaluate, normalised, overlapping, polygon_of, set_box, store_lines
from .radiation import patch_of, radiate
from .vectors import dot, load_vector, vector


@compiled
def index_by_facet(light: Light, count: int) -> None:
    """Sort the edges and boxes of the first `count` lit pieces by facet."""
    first = light.first
    for facet in range(len(first)):
        first[facet] = 0
    for index in range(count):
        first[light.tubes[index].facet] += 1
    for facet in range(1, len(first)):
        first[facet] += first[facet - 1]
    if count:
        for limit in range(4):  # unused lanes get boxes that overlap nothing
            store(light.boxes[(count - 1) >> 3].limits, limit, -1e300 if limit & 1 else 1e300)
    for index in range(count - 1, -1, -1):
        tube = light.tubes[index]
        first[tube.facet] -= 1
        slot, polygon = first[tube.facet], polygon_of(tube)
        store_lines(light.lines[slot].lines, 0, edges(polygon))
        light.lines[slot].corners = polygon.corners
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


@compiled
def radiate_what_is_seen(
    mesh: Mesh, view: Record, tube: Record, light: Light, bands: Buffer, grid: Buffer, scratch: Scratch
) -> None:
    start, stop = light.first[tube.facet], light.first[tube.facet + 1]
    if start == stop or dot(vector(tube.normal), vector(view.direction)) >= 0:
        return
    work, patch, section = scratch.work[0], patch_of(mesh, tube, view), polygon_of(tube)
    u, v = patch.seen_u, patch.seen_v
    box = box_around(evaluate(u, section.u, section.v), evaluate(v, section.u, section.v))
    for group in range(start >> 6, ((stop - 1) >> 6) + 1):
        blocks = overlapping(light.groups[group].limits, box) & _between(group, start >> 3, ((stop - 1) >> 3) + 1)
        while blocks:
            block = group * WIDTH + first_bit(blocks)
            blocks &= blocks - 1
            mask = overlapping(light.boxes[block].limits, box) & _between(block, start, stop)
            while mask:
                lit = light.lines[block * WIDTH + first_bit(mask)]
                mask &= mask - 1
                a, b, c = load_vector(lit.lines, 0)
                store_lines(
                    work.lines, 0, normalised(a * u[0] + b * v[0], a * u[1] + b * v[1], a * u[2] + b * v[2] + c)
                )
                polygon, spares = section, 0
                while True:
                    polygon, spares = clip(polygon, work.lines, lit.corners, mesh.tolerance, scratch.spare, spares)
                    if polygon.corners:
                        radiate(polygon, patch.path, patch.strength, bands, grid, work)
                    if not spares:
                        break
                    spares -= 1
                    polygon = polygon_of(scratch.spare[spares])
