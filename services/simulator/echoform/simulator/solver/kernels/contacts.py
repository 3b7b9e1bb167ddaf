"""Which facets touch a line segment, whether or not they share its vertices. CPU only."""

import math

from .compiling import entry_point, inlined
from .lanes import above, first_bit, load, magnitude, maximum, minimum
from .layout import CORNERS, Buffer, Mesh, Record
from .vectors import Vector, absolute, cross, dot, load_vector, moved, scaled, vector


@inlined
def _corner(facet: Record, corner: int) -> Vector:
    return facet.corner[0, corner % CORNERS], facet.corner[1, corner % CORNERS], facet.corner[2, corner % CORNERS]


@inlined
def _boxes_on_segment(node: Record, middle: Vector, reach: Vector, gap: float) -> int:
    """The separating axes of a box and a segment: the box's own, and each of them across the segment."""
    apart = moved(load_vector(node.centre, 0), middle, -1.0)
    half = moved(load_vector(node.half, 0), (gap, gap, gap), 1.0)
    size, across = absolute(reach), cross(apart, reach)
    mask = above(half[0] + size[0], magnitude(apart[0])) & above(half[1] + size[1], magnitude(apart[1]))
    mask &= above(half[2] + size[2], magnitude(apart[2]))
    mask &= ~above(magnitude(across[0]), half[1] * size[2] + half[2] * size[1])
    mask &= ~above(magnitude(across[1]), half[2] * size[0] + half[0] * size[2])
    mask &= ~above(magnitude(across[2]), half[0] * size[1] + half[1] * size[0])
    return int(node.used & mask)


@inlined
def _stretch_over(facet: Record, start: Vector, step: Vector, rim: float) -> tuple[float, float]:
    """The fractions of the segment between which it lies over a facet."""
    low, high = 0.0, 1.0
    for corner in range(CORNERS):
        here = _corner(facet, corner)
        inward = cross(vector(facet.normal), moved(_corner(facet, corner + 1), here, -1.0))
        before, change = dot(inward, moved(start, here, -1.0)), dot(inward, step)
        slack = rim * math.sqrt(dot(inward, inward))
        if min(before, before + change) < -slack:
            if change > 0:
                low = max(low, -(before + slack) / change)
            else:
                high = min(high, (before + slack) / max(-change, 1e-300))
    return low, high


@entry_point
def list_contacts(
    mesh: Mesh, segments: Buffer, first_segment: int, gap: float, rim: float, stack: Buffer, contacts: Buffer
) -> tuple[int, int]:
    """List the facets, widened by `rim`, within `gap` of as many of `segments` (n, 2, 3) as `contacts` has space for.

    Return the segment to go on from, and the number of contacts.

    A row of `contacts` holds the segment, the facet, the fractions of the segment between which it lies over the facet,
    and the greater of its distances from the facet there.
    """
    count, near = 0, gap + mesh.margin
    for segment in range(first_segment, len(segments)):
        start, end = vector(segments[segment, 0]), vector(segments[segment, 1])
        step, top, before = moved(end, start, -1.0), 1, count
        stack[0] = 0
        while top:
            top -= 1
            index = stack[top]
            if index >= 0:
                mask = _boxes_on_segment(mesh.nodes[index], moved(start, step, 0.5), scaled(step, 0.5), near)
                while mask:
                    stack[top] = mesh.nodes[index].child[first_bit(mask)]
                    mask &= mask - 1
                    top += 1
                continue
            leaf = mesh.leaves[~index]
            normals, offsets = load_vector(leaf.normal, 0), load(leaf.offset, 0)
            first, last = dot(normals, start) - offsets, dot(normals, end) - offsets
            mask = leaf.used & above(near, minimum(first, last)) & above(maximum(first, last), -near)
            while mask:
                at = first_bit(mask)
                mask &= mask - 1
                facet = mesh.facets[~index * 8 + at]
                low, high = _stretch_over(facet, start, step, rim)
                height, climb = dot(vector(facet.normal), start) - facet.offset, dot(vector(facet.normal), step)
                entering, leaving = height + climb * low, height + climb * high
                if low < high and min(entering, leaving) < gap and max(entering, leaving) > -gap:
                    if count == len(contacts):
                        return segment, before
                    row = contacts[count]
                    row[0], row[1], row[2], row[3] = segment, ~index * 8 + at, low, high
                    row[4] = max(abs(entering), abs(leaving))
                    count += 1
    return len(segments), count
