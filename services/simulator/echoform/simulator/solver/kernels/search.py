"""Finding the facets inside a tube, eight boxes or facets at a time."""

from typing import NamedTuple

from .compiling import compiled, inlined
from .lanes import ALL, above, equal, first_bit, least, load, magnitude, maximum, most, store, where
from .layout import OUTLINE, Buffer, Mesh, Record, Scratch
from .polygons import Line, Polygon, area, clip, edges, evaluate, left_of, normalised, polygon_of, save, store_lines
from .tubes import Frame, Plane, depth_of, facing_plane, frame_of, material_of, source_of
from .vectors import Vector, absolute, cross, dot, load_vector, moved, scaled

EDGE_ON = 1e-10
"""A facet whose cosine to the rays is below this is unlit, and casts no shadow."""
CROWDED = -1


class _Shape(NamedTuple):
    """A tube's cross-section, in the forms that the tests below need."""

    polygon: Polygon
    to_u: Vector  # u = to_u . x + start_u
    start_u: float
    to_v: Vector
    start_v: float
    middle: Vector  # the tube's middle and half width along direction x (each axis)
    reach: Vector


@inlined
def _span(axis: Vector, frame: Frame, polygon: Polygon) -> tuple[float, float]:
    along = evaluate(
        (dot(axis, frame.along_u), dot(axis, frame.along_v), dot(axis, frame.origin)), polygon.u, polygon.v
    )
    low, high = least(along), most(along)
    return 0.5 * (low + high), 0.5 * (high - low)


@inlined
def _shape_of(polygon: Polygon, frame: Frame, work: Record) -> _Shape:
    """Also leaves the tube's edges in `work.lines` and its walls in `work.walls`."""
    d = frame.direction
    to_u = cross(frame.along_v, d)
    scale = 1.0 / dot(to_u, frame.along_u)
    to_u, to_v = scaled(to_u, scale), scaled(cross(d, frame.along_u), scale)
    start_u, start_v = -dot(to_u, frame.origin), -dot(to_v, frame.origin)
    lines = edges(polygon)
    store_lines(work.lines, 0, lines)
    normal = moved(scaled(to_u, lines[0]), to_v, lines[1])
    store_lines(work.walls, 0, normal)
    store_lines(work.walls, 3, (magnitude(normal[0]), magnitude(normal[1]), magnitude(normal[2])))
    store(work.walls, 6, evaluate(lines, start_u, start_v))
    x, y, z = (
        _span((0.0, d[2], -d[1]), frame, polygon),
        _span((-d[2], 0.0, d[0]), frame, polygon),
        _span((d[1], -d[0], 0.0), frame, polygon),
    )
    return _Shape(polygon, to_u, start_u, to_v, start_v, (x[0], y[0], z[0]), (x[1], y[1], z[1]))


@inlined
def _reaches_past(centre: Vector, half: Vector, plane: Plane) -> int:
    return above(dot(centre, plane.normal) + dot(half, absolute(plane.normal)), plane.offset)


@inlined
def _boxes_in_tube(node: Record, shape: _Shape, d: Vector, start: Plane, end: Plane, walls: Buffer) -> int:
    centre, half = load_vector(node.centre, 0), load_vector(node.half, 0)
    mask = node.used & _reaches_past(centre, half, start) & _reaches_past(centre, half, end)
    across, size = cross(centre, d), absolute(d)
    # Along an axis, both sides of that axis's test are zero, and that must not count as apart.
    mask &= ~above(magnitude(across[0] - shape.middle[0]), half[1] * size[2] + (half[2] * size[1] + shape.reach[0]))
    mask &= ~above(magnitude(across[1] - shape.middle[1]), half[2] * size[0] + (half[0] * size[2] + shape.reach[1]))
    mask &= ~above(magnitude(across[2] - shape.middle[2]), half[0] * size[1] + (half[1] * size[0] + shape.reach[2]))
    for i in range(shape.polygon.corners):
        inside = dot(centre, (walls[0, i], walls[1, i], walls[2, i])) + dot(
            half, (walls[3, i], walls[4, i], walls[5, i])
        )
        mask &= above(inside, -walls[6, i])
    return int(mask)


@inlined
def _any_past(corners: tuple[Vector, Vector, Vector, Vector], plane: Plane) -> int:
    a, b, c, d = corners
    normal = plane.normal
    return above(
        maximum(maximum(dot(a, normal), dot(b, normal)), maximum(dot(c, normal), dot(d, normal))), plane.offset
    )


@inlined
def _facets_in_tube(
    leaf: Record,
    tube: Record,
    shape: _Shape,
    frame: Frame,
    start: Plane,
    end: Plane,
    floor: Line,
    tolerance: float,
    work: Record,
    backward: bool,
) -> int:
    """The mask of a leaf's facets that overlap the tube. Their half-planes and depths go to `work.outlines`."""
    normal = load_vector(leaf.normal, 0)
    cosine = dot(normal, frame.direction)
    against, along = (leaf.back, leaf.front) if backward else (leaf.front, leaf.back)
    mask = (above(-EDGE_ON, cosine) & against) | (above(cosine, EDGE_ON) & along)
    a, b, c, d = (
        load_vector(leaf.corner, 0),
        load_vector(leaf.corner, 3),
        load_vector(leaf.corner, 6),
        load_vector(leaf.corner, 9),
    )
    mask &= _any_past((a, b, c, d), start) & _any_past((a, b, c, d), end)
    if not mask:
        return 0
    ua, va = dot(a, shape.to_u) + shape.start_u, dot(a, shape.to_v) + shape.start_v
    ub, vb = dot(b, shape.to_u) + shape.start_u, dot(b, shape.to_v) + shape.start_v
    uc, vc = dot(c, shape.to_u) + shape.start_u, dot(c, shape.to_v) + shape.start_v
    ud, vd = dot(d, shape.to_u) + shape.start_u, dot(d, shape.to_v) + shape.start_v
    for i in range(shape.polygon.corners):
        wall = work.lines[0, i], work.lines[1, i], work.lines[2, i]
        inside = maximum(
            maximum(evaluate(wall, ua, va), evaluate(wall, ub, vb)),
            maximum(evaluate(wall, uc, vc), evaluate(wall, ud, vd)),
        )
        mask &= above(inside, tolerance)
    if not mask:
        return 0
    sense = where(above(cosine * dot(cross(shape.to_u, shape.to_v), frame.direction), 0.0), 1.0, -1.0)
    ab, bc = left_of(ua, va, ub, vb, sense), left_of(ub, vb, uc, vc, sense)
    cd, da = left_of(uc, vc, ud, vd, sense), left_of(ud, vd, ua, va, sense)
    depth = depth_of(Plane(normal, load(leaf.offset, 0)), frame)
    emerged = normalised(depth[0] - floor[0], depth[1] - floor[1], depth[2] - floor[2])
    in_ab = in_bc = in_cd = in_da = in_emerged = 0
    for i in range(shape.polygon.corners):
        u, v = tube.uv[0, i], tube.uv[1, i]
        in_ab |= above(evaluate(ab, u, v), tolerance)
        in_bc |= above(evaluate(bc, u, v), tolerance)
        in_cd |= above(evaluate(cd, u, v), tolerance)
        in_da |= above(evaluate(da, u, v), tolerance)
        in_emerged |= above(evaluate(emerged, u, v), tolerance)
    store_lines(work.outlines, 0, ab)
    store_lines(work.outlines, 3, bc)
    store_lines(work.outlines, 6, cd)
    store_lines(work.outlines, 9, da)
    store_lines(work.outlines, 12, emerged)
    store_lines(work.outlines, 15, depth)
    return int(mask & in_ab & in_bc & in_cd & in_da & in_emerged)


@compiled
def find_candidates(mesh: Mesh, tube: Record, scratch: Scratch, limit: int, backward: bool) -> int:
    """Fill `scratch.candidates` with each facet's part inside the tube, and count them: `CROWDED` if over `limit`.

    Near boxes are opened first, and nothing is looked for behind a facet that blocks the whole tube. A `backward`
    tube runs against the wave, to learn whether it gets through, and such a facet ends the search.
    """
    work, tolerance = scratch.work[0], mesh.tolerance
    frame, source, section = frame_of(tube), source_of(tube), polygon_of(tube)
    shape, floor = _shape_of(section, frame, work), depth_of(source, frame)
    start = Plane(source.normal, source.offset + tolerance)
    end, end_depth = Plane((0.0, 0.0, 0.0), -1.0), 1e300
    stack, stack_depth = scratch.stack, scratch.stack_depth
    stack[0] = 0
    top, count = 1, 0
    while top:
        top -= 1
        index = stack[top]
        if index >= 0:
            node, bottom = mesh.nodes[index], top
            mask = _boxes_in_tube(node, shape, frame.direction, start, end, work.walls)
            while mask:
                at = first_bit(mask)
                mask &= mask - 1
                away = dot((node.centre[0, at], node.centre[1, at], node.centre[2, at]), frame.direction)
                slot = top
                while slot > bottom and stack_depth[slot - 1] < away:
                    stack[slot], stack_depth[slot] = stack[slot - 1], stack_depth[slot - 1]
                    slot -= 1
                stack[slot], stack_depth[slot] = node.child[at], away
                top += 1
            continue
        mask = _facets_in_tube(mesh.leaves[~index], tube, shape, frame, start, end, floor, tolerance, work, backward)
        while mask:
            at = first_bit(mask)
            mask &= mask - 1
            facet, polygon, spares = ~index * 8 + at, section, 0
            depth = work.outlines[15, at], work.outlines[16, at], work.outlines[17, at]
            while True:
                if count == limit:
                    return CROWDED
                candidate = scratch.candidates[count]
                for line in range(OUTLINE):
                    for term in range(3):
                        candidate.lines[term, line] = work.outlines[3 * line + term, at]
                polygon, spares = clip(polygon, candidate.lines, OUTLINE, tolerance, scratch.spare, spares)
                if polygon.corners:
                    save(candidate, polygon)
                    candidate.depth[0], candidate.depth[1], candidate.depth[2] = depth
                    candidate.facet, candidate.area = facet, area(polygon)
                    candidate.layer = facet - (material_of(mesh, facet) << 32)
                    count += 1
                    if equal(polygon.u, section.u) & equal(polygon.v, section.v) == ALL:
                        if backward:
                            return count
                        farthest = most(evaluate(depth, polygon.u, polygon.v))
                        if farthest < end_depth:
                            plane = facing_plane(mesh, facet, frame.direction)
                            end, end_depth = Plane(plane.normal, plane.offset - tolerance), farthest
                if not spares:
                    break
                spares -= 1
                polygon = polygon_of(scratch.spare[spares])
    return count
