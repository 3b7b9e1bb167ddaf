"""Following the antenna's wave from facet to facet. What a flat facet reflects comes from an image of the antenna."""

import math

from ...solver.kernels.compiling import compiled, entry_point, inlined
from ...solver.kernels.diffraction import strip_along
from ...solver.kernels.jones import is_wall, only_passes, passing, share_left
from ...solver.kernels.lanes import WIDTH, following, lane, least, where
from ...solver.kernels.layout import (
    BEHIND_WALLS,
    DONE,
    INTERCEPTED,
    OUT_OF_SPACE,
    OVER_BUDGET,
    PARALLEL,
    RUNG,
    UNFINISHED,
    Buffer,
    Mesh,
    Record,
)
from ...solver.kernels.polygons import Polygon, area, middle_of, polygon_of, rectangle, save
from ...solver.kernels.search import CROWDED, EDGE_ON, corners_of
from ...solver.kernels.shadows import FULL, find_lit_pieces, find_seen_pieces, next_wall
from ...solver.kernels.stopping import is_over_the_cap, is_ray_spent, is_tube_spent
from ...solver.kernels.transform import Plan, transform
from ...solver.kernels.tubes import material_of
from ...solver.kernels.vectors import Vector, cross, dot, length, moved, put, scaled, unit, vector
from .layout import EDGE, EFFORT, HIT, LIGHT, LONGEST_PATH, MOST_CANDIDATES, ONWARD, SIGHT, Memory, Setting
from .search import THICKET, find_candidates, halve, point_of, span_of
from .waves import radiate_edge, radiate_piece

_FAINTEST = 1 / 30  # tolerances: an amplitude
_MOST_WALLS = 6
"""Facets of walls that a thin cone is cut by. Where two sets of slivers cross, the pieces would be their product."""
_LONGEST_RAY = 4  # times `smallest`, for one that is that much narrower


@compiled
def _lay(cone: Record, mesh: Mesh, number: int, points: Vector, corners: int) -> None:
    """Put a cone's polygon on a facet, on the side of its apex."""
    facet = mesh.facets[number]
    x, y, z = corners_of(facet)
    origin, normal = (lane(x, 0), lane(y, 0), lane(z, 0)), vector(facet.normal)
    x, y, z = following(x) - x, following(y) - y, following(z) - z
    first, second = (lane(x, 0), lane(y, 0), lane(z, 0)), (lane(x, 1), lane(y, 1), lane(z, 1))
    along_u = unit(first if dot(first, first) > dot(second, second) else second)
    along_v, points = cross(normal, along_u), moved(points, origin, -1.0)
    u, v = dot(points, along_u), dot(points, along_v)
    sense = math.copysign(1.0, area(Polygon(u, v, corners)))
    save(cone, Polygon(u, v * sense, corners))
    put(cone.origin, origin)
    put(cone.along_u, along_u)
    put(cone.along_v, scaled(along_v, sense))
    put(cone.normal, scaled(normal, math.copysign(1.0, dot(normal, vector(cone.apex)) - facet.offset)))
    cone.facet, cone.bounce = number, cone.bounce + 1
    cone.finest = min(cone.finest, float(mesh.leaves[number >> 3].area[number & 7]))


@inlined
def _height(cone: Record, point: Vector) -> float:
    return float(dot(vector(cone.normal), moved(point, vector(cone.origin), -1.0)))


@inlined
def _is_thin(setting: Setting, polygon: Polygon) -> bool:
    return bool(area(polygon) < setting.smallest * span_of(polygon))


@inlined
def _may_be_a_ray(setting: Setting, polygon: Polygon) -> bool:
    is_slender = span_of(polygon) < _LONGEST_RAY * setting.smallest and area(polygon) < setting.smallest**2 / 2
    return bool(is_slender or span_of(polygon) < setting.smallest)


@inlined
def _is_in_a_stack(mesh: Mesh, cone: Record) -> bool:
    """Whether a reflection has come to its facet through a parallel wall. Such paths multiply, and add in phase."""
    if cone.kind == LIGHT or cone.path[cone.steps - 1] >= 0:
        return False
    return bool(abs(dot(vector(mesh.facets[~cone.path[cone.steps - 1]].normal), vector(cone.normal))) > PARALLEL)


@compiled
def _leave(
    mesh: Mesh, setting: Setting, antenna: Record, cone: Record, polygon: Polygon, memory: Memory, top: int
) -> int:
    """Stack the cones that leave a lit polygon, unless they are spent. Return the stack's new height.

    The antenna's own wave needs none through a wall: each facet behind it is asked for its light in turn.
    """
    apex, normal, material = vector(cone.apex), vector(cone.normal), material_of(mesh, cone.facet)
    u, v = middle_of(polygon)
    point, height = point_of(cone, u, v), _height(cone, apex)
    distance = length(moved(point, apex, -1.0))
    cosine = min(height / distance, 1.0)
    cross_section = area(polygon) * cosine
    if cone.kind == LIGHT and not cone.steps:
        memory.tally[INTERCEPTED] += cross_section / distance**2
    elif cone.kind == LIGHT and not is_wall(material):
        memory.tally[BEHIND_WALLS] += cross_section
    for through in range(2 if is_wall(material) and cone.kind != LIGHT else 1):
        memory.cones[top] = cone
        leaving = memory.cones[top]
        leaving.amplitude = cone.amplitude * share_left(mesh, passing(material) if through else material, cosine)
        leaving.is_ray = 1 if span_of(polygon) < setting.smallest else cone.is_ray
        is_thin = leaving.is_ray > 0 or _is_thin(setting, polygon)
        is_faint = leaving.amplitude <= _FAINTEST * setting.rule.tolerance or cosine <= EDGE_ON
        is_spent = is_faint or is_tube_spent(setting.rule, leaving, cross_section)
        # A ray that grazes a curved wall would creep round it with little loss. It is as narrow as it is flat, though.
        strength = leaving.amplitude * cosine if is_wall(material) and not through else leaving.amplitude
        if is_spent or cone.steps >= LONGEST_PATH or (is_thin and is_ray_spent(setting.rule, strength, cone.bounce)):
            memory.tally[UNFINISHED] += cross_section * (leaving.amplitude / distance) ** 2
            if _is_in_a_stack(mesh, cone):
                spreading = length(moved(point, vector(antenna.position), -1.0)) / distance
                memory.tally[RUNG] += cross_section * math.sqrt(leaving.amplitude) * spreading
            continue
        save(leaving, polygon)
        if through:
            put(leaving.normal, scaled(normal, -1.0))
        else:
            put(leaving.apex, moved(apex, normal, -2 * height))
        leaving.path[cone.steps] = ~cone.facet if through else cone.facet
        leaving.kind, leaving.steps, leaving.bounce = ONWARD, cone.steps + 1, cone.bounce - through
        top += 1
    return top


@compiled
def _land(mesh: Mesh, cone: Record, whole: Polygon, found: int, memory: Memory, top: int) -> int:
    """Stack a `HIT` for each piece of a candidate that no other hides. Return the stack's new height, or `CROWDED`."""
    count = find_lit_pieces(mesh, memory.scratch, found)
    for index in range(min(count, 1) if cone.is_ray else count):
        lit = memory.scratch.lit[index]
        if only_passes(lit.material):  # one hit serves both ways from a wall
            continue
        piece, facet = whole if cone.is_ray else polygon_of(lit), mesh.facets[lit.facet]
        points = point_of(cone, piece.u, piece.v)
        rays = moved(points, vector(cone.apex), -1.0)
        approach = dot(rays, vector(facet.normal))
        if cone.is_ray and least(approach / lane(approach, 0)) < 0.5:  # it grazes: a corner may miss the plane
            continue
        further = (facet.offset - dot(points, vector(facet.normal))) / approach
        memory.cones[top] = cone
        _lay(memory.cones[top], mesh, lit.facet, moved(points, rays, further), piece.corners)
        memory.cones[top].kind = HIT
        top += area(polygon_of(memory.cones[top])) > mesh.tolerance * mesh.radius * 1e-3
    return CROWDED if count == FULL else top


@inlined
def _list_walls(mesh: Mesh, way: Record, piece: Polygon, distance: float, found: int, memory: Memory) -> None:
    """Make the walls before a seen piece the path of `way`, from the antenna on. Those that coincide are one."""
    middle, way.steps = middle_of(piece), 0
    facet, depth = next_wall(memory.scratch, 0, found, middle, -1e300)
    while facet >= 0:
        way.path[way.steps], way.steps = ~facet, way.steps + 1
        facet, depth = next_wall(memory.scratch, 0, found, middle, depth + 4 * mesh.margin / distance)


@compiled
def _show(
    mesh: Mesh, setting: Setting, antenna: Record, whole: Polygon, wedge: int, found: int, memory: Memory, top: int
) -> int:
    """Radiate what the antenna sees of the current cone's polygon. Return the stack's new height, or `CROWDED`."""
    cone = memory.current[0]
    way_back = memory.current[1] if cone.kind == SIGHT else cone
    count = find_seen_pieces(mesh, memory.scratch, found, polygon_of(cone))
    distance = length(moved(vector(cone.origin), vector(antenna.position), -1.0))
    for index in range(min(count, 1) if cone.is_ray else count):
        seen = polygon_of(memory.scratch.lit[index])
        piece = whole if cone.is_ray else seen
        _list_walls(mesh, way_back, seen, distance, found, memory)
        if cone.kind == EDGE:
            radiate_edge(mesh, setting, antenna, setting.wedges[wedge], cone, piece, memory)
        else:
            radiate_piece(mesh, setting, antenna, cone, way_back, piece, memory)
        if cone.kind == LIGHT:
            top = _leave(mesh, setting, antenna, cone, piece, memory, top)
    return CROWDED if count == FULL else top


@compiled
def _follow(mesh: Mesh, setting: Setting, antenna: Record, wedge: int, memory: Memory) -> int:
    """Work off the first cone of the stack, and all that come of it."""
    cones, cone, position, top = memory.cones, memory.current[0], vector(antenna.position), 1
    while top:
        if top + len(memory.scratch.lit) + 2 > len(cones):
            return OUT_OF_SPACE
        top -= 1
        memory.current[0] = cones[top]
        memory.tally[EFFORT] += is_wall(material_of(mesh, cone.facet))
        if memory.tally[EFFORT] > setting.most_effort or memory.tally[RUNG] > setting.most_rung:
            return OVER_BUDGET
        if cone.kind == HIT:
            if is_over_the_cap(setting.rule, cone):
                ray = moved(point_of(cone, cone.uv[0, 0], cone.uv[1, 0]), vector(cone.apex), -1.0)
                solid_angle = area(polygon_of(cone)) * _height(cone, vector(cone.apex)) / length(ray) ** 3
                memory.tally[UNFINISHED] += solid_angle * cone.amplitude**2
                continue
            top, cone.kind = _leave(mesh, setting, antenna, cone, polygon_of(cone), memory, top), SIGHT
            if _height(cone, position) <= EDGE_ON * length(position):
                continue
        whole = polygon_of(cone)
        if cone.is_ray:
            (u, v), reach = middle_of(whole), mesh.lift / 8
            save(cone, rectangle((u - reach, u + reach, v - reach, v + reach)))
        is_sliver = not cone.is_ray and cone.kind != EDGE and _is_thin(setting, whole)
        eye = vector(cone.apex) if cone.kind == ONWARD else position
        found = find_candidates(mesh, cone, eye, _MOST_WALLS if is_sliver else MOST_CANDIDATES + 1, memory.scratch)
        if found >= 0:
            if cone.kind == ONWARD:
                found = _land(mesh, cone, whole, found, memory, top)
            else:
                found = _show(mesh, setting, antenna, whole, wedge, found, memory, top)
            top = max(top, found)
        if found == THICKET and _may_be_a_ray(setting, whole):
            cones[top] = cone
            cones[top].is_ray = 1
            top += 1
        elif found in (CROWDED, THICKET) and span_of(polygon_of(cone)) > mesh.lift:
            cones[top] = cone
            cones[top + 1] = cone
            halve(polygon_of(cone), cones[top], cones[top + 1])
            top += 2
    return DONE


@inlined
def _start(cone: Record, kind: int, position: Vector) -> None:
    put(cone.apex, position)
    cone.kind, cone.is_ray, cone.bounce, cone.steps, cone.finest, cone.amplitude = kind, 0, 0, 0, 1e300, 1.0


@entry_point
def trace(mesh: Mesh, setting: Setting, antennas: Buffer, memory: Memory, plan: Plan, fields: Buffer) -> int:
    """Fill `fields` (grids, frequencies, WIDTH) for the first antenna. Phase is referred to the mesh's centre.

    There is a grid for each node of the materials. With twice as many, the others take what is beyond the gate.
    """
    antenna, cone, work, nodes = antennas[0], memory.cones[0], memory.scratch.work[0], len(mesh.reflectivity)
    position, facets = vector(antenna.position), len(mesh.facets)
    work.entries, work.shares[0], work.gate, work.late = 1, 1.0, antenna.gate, (len(fields) - nodes) * setting.rows
    for number in range(facets + len(setting.wedges)):
        if number < facets:
            facet, leaf = mesh.facets[number], mesh.leaves[number // WIDTH]
            clearance = dot(vector(facet.normal), position) - facet.offset
            exposed = (leaf.front if clearance > 0 else leaf.back) >> number % WIDTH & 1
            if not exposed or abs(clearance) <= EDGE_ON * length(position):
                continue
            _start(cone, LIGHT, position)
            x, y, z = corners_of(facet)
            closed = 0b11110000  # unused lanes repeat the first corner
            points = where(closed, lane(x, 0), x), where(closed, lane(y, 0), y), where(closed, lane(z, 0), z)
            is_triangle = lane(x, 3) == lane(x, 0) and lane(y, 3) == lane(y, 0) and lane(z, 3) == lane(z, 0)
            _lay(cone, mesh, number, points, 3 if is_triangle else 4)
            if is_wall(material_of(mesh, number)) and span_of(polygon_of(cone)) < setting.smallest:
                cone.is_ray = 1  # or the near side of a fine shell would cut its far side to bits
        else:
            wedge = setting.wedges[number - facets]
            origin, tangent = moved(vector(wedge.start), vector(wedge.clear), 1.0), vector(wedge.tangent)
            across = cross(moved(position, origin, -1.0), tangent)
            if length(across) <= mesh.lift:
                continue
            _start(cone, EDGE, position)
            save(cone, strip_along(mesh, wedge))
            put(cone.origin, origin)
            put(cone.along_u, tangent)
            put(cone.along_v, unit(across))
            put(cone.normal, cross(tangent, unit(across)))
            cone.facet = wedge.facet
        status = _follow(mesh, setting, antenna, number - facets, memory)
        if status != DONE:
            return status
    for grid in range(len(fields)):
        transform(memory.grid, grid * setting.rows, setting.bands, plan, fields[grid])
    return DONE
