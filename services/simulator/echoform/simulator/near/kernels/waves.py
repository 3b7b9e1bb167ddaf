"""The echo of a piece of facet or edge. It is cut into cells, in each of which the spherical waves are all but plane.

As in the far field, a wave is a Jones matrix from the antenna's H and V to two axes that each reflection mirrors. There
is one for each frequency at which the materials are taken. By reciprocity the antenna receives a current as strongly as
its own wave would light it.
"""

import math

from ...solver.kernels.compiling import compiled, inlined
from ...solver.kernels.currents import coupling_of, radiated
from ...solver.kernels.diffraction import is_in_the_air, stretch_of, wave_of
from ...solver.kernels.jones import (
    after_meeting,
    in_frame_of,
    is_wall,
    passing,
    real_matrix,
    times_transpose_of,
    transposed,
)
from ...solver.kernels.lanes import Lanes, load, splat, store, total, where
from ...solver.kernels.layout import Buffer, Mesh, Record
from ...solver.kernels.polygons import Polygon, middle_of, polygon_of, save
from ...solver.kernels.radiation import radiate, radiate_stretch
from ...solver.kernels.tubes import Frame, Plane, material_of, mirrored
from ...solver.kernels.vectors import Vector, cross, dot, length, moved, scaled, unit, vector
from .layout import SIGHT, Memory, Setting
from .search import halve, point_of, span_of

_MOST_SLACK = 3.0
"""The cells of a faint wave are up to this many times as long. Their error in the echo is still no greater."""


@compiled
def _launched(antenna: Record, direction: Vector) -> tuple[Frame, Lanes]:
    """The axes and the matrix of the antenna's wave. The axes are left-handed, as a view's are.

    H and V are turned along the great circle from the antenna's axis (Ludwig, The definition of cross
    polarization, his third).
    """
    horizontal, vertical = vector(antenna.horizontal), vector(antenna.vertical)
    forward = cross(horizontal, vertical)
    ahead, aside, up = dot(direction, forward), dot(direction, horizontal), dot(direction, vertical)
    h, v, falloff = 1.0, 1.0, antenna.falloff
    if falloff[0, 0]:
        azimuth, elevation = math.atan2(aside, ahead) ** 2, math.asin(min(abs(up), 1.0)) ** 2
        h = math.exp(-falloff[0, 0] * azimuth - falloff[0, 1] * elevation)
        v = math.exp(-falloff[1, 0] * azimuth - falloff[1, 1] * elevation)
    turn = scaled(moved(direction, forward, 1.0), -1.0 / max(1.0 + ahead, 1e-12))
    along_u, along_v = moved(horizontal, turn, aside), scaled(moved(vertical, turn, up), -1.0)
    return Frame(vector(antenna.position), along_u, along_v, direction), real_matrix(h, 0.0, 0.0, -v)


@compiled
def _carry(mesh: Mesh, antenna: Record, cone: Record, direction: Vector, waves: Buffer) -> Frame:
    """Fill `waves` with the antenna's wave that ends a cone's path in this direction, and return its axes."""
    for step in range(cone.steps - 1, -1, -1):
        if cone.path[step] >= 0:
            normal = vector(mesh.facets[cone.path[step]].normal)
            direction = moved(direction, normal, -2 * dot(direction, normal))
    frame, sent = _launched(antenna, direction)
    for node in range(len(waves)):
        store(waves, node, sent)
    for step in range(cone.steps):
        facet, passes = max(cone.path[step], ~cone.path[step]), cone.path[step] < 0
        plane, material = Plane(vector(mesh.facets[facet].normal), mesh.facets[facet].offset), material_of(mesh, facet)
        normal, material = in_frame_of(frame, plane.normal), passing(material) if passes else material
        for node in range(len(waves)):
            store(waves, node, after_meeting(mesh.reflectivity[node], material, normal, load(waves, node)))
        frame = frame if passes else mirrored(frame, plane)
    return frame


@inlined
def _cell_size(setting: Setting, there: float, back: float) -> float:
    """Over a width w, the path departs from a linear one by w^2 (1 / there + 1 / back) / 8, which `sag` bounds."""
    return min(math.sqrt(8 * setting.sag * there * back / (there + back)), setting.widest * min(there, back))


@inlined
def _bend(ray: Vector, offsets: Vector, distance: float) -> Lanes:
    """How much longer the way to offsets d is than a plane wave's: (|d|^2 - (d . ray)^2) / 2R (Fresnel)."""
    along = dot(offsets, ray)
    return (dot(offsets, offsets) - along * along) * (0.5 / distance)


@compiled
def radiate_piece(
    mesh: Mesh, setting: Setting, antenna: Record, cone: Record, way_back: Record, piece: Polygon, memory: Memory
) -> None:
    """Add the physical-optics field of a piece that the antenna sees along the path of `way_back`.

    Each cell radiates as in the far field, times exp(-jk (R1 + R2)) / (R1 R2). R1 is its distance from the apex, and
    R2 from the antenna.
    """
    cells, work, material = memory.scratch.pieces, memory.scratch.work[0], material_of(mesh, cone.facet)
    position, apex, normal = vector(antenna.position), vector(cone.apex), vector(cone.normal)
    along_u, along_v, is_direct = vector(cone.along_u), vector(cone.along_v), cone.kind != SIGHT
    there_waves, back_waves = memory.waves[0], memory.waves[0 if is_direct else 1]
    slack = min(1 / math.sqrt(math.sqrt(cone.amplitude)), _MOST_SLACK)
    save(cells[0], piece)
    count = 1
    while count:
        count -= 1
        cell = polygon_of(cells[count])
        u, v = middle_of(cell)
        point = point_of(cone, u, v)
        arriving, looking = moved(point, apex, -1.0), moved(point, position, -1.0)
        there, back = length(arriving), length(looking)
        if span_of(cell) > max(slack * _cell_size(setting, there, back), mesh.lift) and count + 2 <= len(cells):
            halve(cell, cells[count], cells[count + 1])
            count += 2
            continue
        arriving, looking = scaled(arriving, 1 / there), scaled(looking, 1 / back)
        cell = Polygon(cell.u - u, cell.v - v, cell.corners)
        offsets = moved(scaled(along_u, cell.u), along_v, cell.v)
        bends = where((1 << cell.corners) - 1, _bend(arriving, offsets, there) + _bend(looking, offsets, back), 0.0)
        # Over a parallelogram, the mean bend is a third of that at the corners.
        path = there + back - 2 * length(position) + total(bends) / (3 * cell.corners)
        gradient = moved(arriving, looking, 1.0)
        line = dot(gradient, along_u), dot(gradient, along_v), path
        frame = _carry(mesh, antenna, cone, arriving, there_waves)
        receiver = frame if is_direct else _carry(mesh, antenna, way_back, looking, back_waves)
        coupling = coupling_of(mirrored(frame, Plane(normal, 0.0)), normal, receiver)
        for node in range(len(there_waves)):
            strength = radiated(mesh.reflectivity[node], material, coupling, load(there_waves, node))
            strength = times_transpose_of(back_waves[node], strength) * (coupling.normal[2] / (there * back))
            work.rows[0] = node * setting.rows
            radiate(cell, line, strength, setting.bands, memory.grid, work)


@compiled
def radiate_edge(
    mesh: Mesh, setting: Setting, antenna: Record, wedge: Record, cone: Record, piece: Polygon, memory: Memory
) -> None:
    """Add the edge wave of a piece of the strip along a wedge: each stretch's far field, times exp(-2jkR) / R^2."""
    work, position, wave = memory.scratch.work[0], vector(antenna.position), splat(0.0)
    tangent, waves, material = vector(wedge.tangent), memory.waves[0], material_of(mesh, wedge.facet)
    start, stop, share = stretch_of(mesh, piece)
    while start < stop:
        ray = moved(moved(vector(wedge.start), tangent, start), position, -1.0)
        end = min(start + max(_cell_size(setting, length(ray), length(ray)), mesh.lift), stop)
        step, start = end - start, end
        ray = moved(ray, tangent, 0.5 * step)
        distance, direction = length(ray), unit(ray)
        view = _carry(mesh, antenna, cone, direction, waves)
        if not is_in_the_air(wedge, view):
            continue
        slope = 2 * dot(direction, tangent)
        path = 2 * (distance - length(position)) - 0.5 * slope * step + (1 - slope**2 / 4) * step**2 / (12 * distance)
        for node in range(len(waves)):
            if not node or is_wall(material):
                wave = wave_of(mesh, node, wedge, view, view)
            strength = times_transpose_of(waves[node], transposed(times_transpose_of(waves[node], transposed(wave))))
            work.rows[0] = node * setting.rows
            radiate_stretch(path, slope, step, strength * (share / distance**2), setting.bands, memory.grid, work)
