"""The classic method, with a regular grid of rays (Ling, Chou and Lee, IEEE Trans. Antennas Propag. 37, 194, 1989).

Each ray stands for the square around it. Rays that have met the same facets stay parallel and keep their (u, v), so
they travel as one tube, with a bit mask for each row. Neighbours in a row radiate as one parallelogram.
"""
# ruff: noqa: RUF046 (on CUDA, ceil and floor give floats)

import math

from .compiling import compiled, inlined
from .lanes import LANE_NUMBERS, WIDTH, above, bit_count, equal, first_bit, load, store, where
from .layout import ABSORBER, DONE, INTERCEPTED, OUT_OF_SPACE, OUTLINE, TILE, Batch, Buffer, Mesh, Record, Scratch
from .polygons import Polygon, box_around, evaluate, line_at, polygon_of, rectangle
from .radiation import patch_of, radiate
from .receiver import casts_shadow, is_behind
from .search import CROWDED, find_candidates
from .spreading import credit
from .stopping import is_over_the_cap, is_ray_spent, tally, tally_stopped
from .tubes import copy_tube, launch, leave, material_of, set_probe, source_of
from .vectors import vector

_BLOCKS = TILE // WIDTH
_MARGIN = 0.01  # of a step, around the outermost rays of a tube
_NOBODY = 1e18

Tile = tuple[float, float, float]
"""The u and v of a tile's first ray, and the step between rays."""
Span = tuple[int, int, int, int]
"""First column, last column, first row, last row."""


@inlined
def _around(span: Span, tile: Tile, margin: float) -> Polygon:
    u, v, step = tile
    return rectangle(
        (
            u + (span[0] - margin) * step,
            u + (span[1] + margin) * step,
            v + (span[2] - margin) * step,
            v + (span[3] + margin) * step,
        )
    )


@inlined
def _span_of(record: Record, tile: Tile) -> Span:
    """The rays within the box around a tube's or a candidate's polygon."""
    polygon, (u, v, step) = polygon_of(record), tile
    box, scale, slack = box_around(polygon.u, polygon.v), 1.0 / step, 0.5 * _MARGIN
    return (
        int(math.ceil((box[0] - u) * scale - slack)),
        int(math.floor((box[1] - u) * scale + slack)),
        int(math.ceil((box[2] - v) * scale - slack)),
        int(math.floor((box[3] - v) * scale + slack)),
    )


@compiled
def _rasterise(mesh: Mesh, tube: Record, tile: Tile, scratch: Scratch) -> int:
    """Note in `work.owner` the layer that each ray within the tube's box meets first. Count the candidates."""
    count = find_candidates(mesh, tube, scratch, len(scratch.candidates), False, 0)
    if count <= 0:
        return count
    work, span = scratch.work[0], _span_of(tube, tile)
    for row in range(span[2], span[3] + 1):
        for block in range(span[0] >> 3, (span[1] >> 3) + 1):
            store(work.nearest, row * _BLOCKS + block, 1e300)
            store(work.owner, row * _BLOCKS + block, _NOBODY)
    for index in range(count):
        candidate = scratch.candidates[index]
        span = _span_of(candidate, tile)
        for block in range(span[0] >> 3, (span[1] >> 3) + 1):
            u = tile[0] + (load(LANE_NUMBERS, 0) + block * WIDTH) * tile[2]
            for row in range(span[2], span[3] + 1):
                v, at = tile[1] + row * tile[2], row * _BLOCKS + block
                depth = evaluate(vector(candidate.depth), u, v)
                nearest, owner = load(work.nearest, at), load(work.owner, at)
                wins = above(nearest, depth) | (equal(nearest, depth) & above(owner, candidate.layer))
                for line in range(OUTLINE):
                    wins &= above(evaluate(line_at(candidate.lines, line), u, v), -mesh.tolerance)
                store(work.nearest, at, where(wins, depth, nearest))
                store(work.owner, at, where(wins, candidate.layer, owner))
    return count


@inlined
def _owned_by(layer: float, work: Record, row: int, span: Span) -> int:
    mask = 0
    for block in range(span[0] >> 3, (span[1] >> 3) + 1):
        mask |= equal(load(work.owner, row * _BLOCKS + block), layer) << block * WIDTH
    return mask


@compiled
def _push_reflections(
    mesh: Mesh, tube: Record, rays: Buffer, tile: Tile, scratch: Scratch, count: int, top: int
) -> int:
    """Push one tube for the rays that each candidate reflects, and return the new top."""
    for index in range(count):
        candidate, taken = scratch.candidates[index], scratch.rays[top]
        span = _span_of(candidate, tile)
        columns, first_row, last_row = 0, TILE, -1
        for row in range(span[2], span[3] + 1):
            taken[row] = rays[row] & _owned_by(candidate.layer, scratch.work[0], row, span)
            if taken[row]:
                rays[row] &= ~taken[row]
                columns, first_row, last_row = columns | taken[row], min(first_row, row), row
        if columns and material_of(mesh, candidate.facet) != ABSORBER:
            last_column = first_bit(columns)
            while columns >> last_column + 1:
                last_column += 1
            section = _around((first_bit(columns), last_column, first_row, last_row), tile, _MARGIN)
            leave(scratch.tubes[top], mesh, tube, candidate.facet, material_of(mesh, candidate.facet), section)
            top += 1
    return top


@compiled
def _radiate_rays(
    mesh: Mesh, batch: Batch, aspect: int, tube: Record, rays: Buffer, tile: Tile, scratch: Scratch
) -> int:
    """Add the field of the tube's rays whose way to the receiver is free."""
    view, grid = batch.receivers[aspect], batch.grids[aspect]
    is_whole = casts_shadow(tube, view)
    if is_behind(tube, view) and not is_whole:
        return DONE
    work, patch, span, obstacles = scratch.work[0], patch_of(mesh, tube, view), _span_of(tube, tile), 0
    if not is_whole and (tube.bounce > 1 or not batch.monostatic):
        set_probe(scratch.current[1], patch.surface, source_of(tube), polygon_of(tube), tube.material)
        obstacles = _rasterise(mesh, scratch.current[1], tile, scratch)
        if obstacles == CROWDED:
            return OUT_OF_SPACE
    credit(work, batch, aspect, tube.first, tube.facet, tube.bounce)
    pattern, since = 0, span[2]  # equal rows radiate together too
    for row in range(span[2], span[3] + 2):
        seen = rays[row] if row <= span[3] else 0
        if seen and obstacles:
            seen &= _owned_by(_NOBODY, work, row, span)
        if seen == pattern:
            continue
        while pattern:
            first = first_bit(pattern)
            stop = first_bit(pattern + (1 << first))
            pattern &= -1 << stop
            footprint = _around((first, stop - 1, since, row - 1), tile, 0.5)
            radiate(footprint, patch.path, patch.strength, batch.bands, grid, work)
        pattern, since = seen, row
    return DONE


@inlined
def _cross_section(tube: Record, rays: Buffer, tile: Tile) -> float:
    span, count = _span_of(tube, tile), 0
    for row in range(span[2], span[3] + 1):
        count += bit_count(rays[row])
    return count * tile[2] * tile[2]


@compiled
def shoot(mesh: Mesh, batch: Batch, aspect: int, scratch: Scratch, part: int, parts: int) -> int:
    """Trace every `parts`-th tile of the ray grid, and add up what its rays radiate."""
    view = batch.transmitters[aspect]
    limits, side, tube, rays = view.limits, TILE * view.step, scratch.current[0], scratch.rays[len(scratch.rays) - 1]
    columns, rows = int((limits[1] - limits[0]) / side) + 1, int((limits[3] - limits[2]) / side) + 1
    for index in range(part, columns * rows, parts):
        tile = (
            limits[0] + 0.37 * view.step + index % columns * side,
            limits[2] + 0.37 * view.step + index // columns * side,
            view.step,
        )
        launch(scratch.tubes[0], mesh, view, _around((0, TILE - 1, 0, TILE - 1), tile, _MARGIN))
        for row in range(TILE):
            scratch.rays[0, row] = (1 << TILE) - 1
        top = 1
        while top:
            top -= 1
            last = scratch.tubes[top]
            if last.bounce:
                capped, spent = is_over_the_cap(batch.rule, last), is_ray_spent(batch.rule, last.amplitude, last.bounce)
                if not capped and _radiate_rays(mesh, batch, aspect, last, scratch.rays[top], tile, scratch) != DONE:
                    return OUT_OF_SPACE
                if last.bounce == 1:
                    tally(batch, aspect, INTERCEPTED, _cross_section(last, scratch.rays[top], tile))
                if capped or spent:
                    tally_stopped(mesh, batch, aspect, last, _cross_section(last, scratch.rays[top], tile))
                    continue
            copy_tube(tube, last, polygon_of(last), 0)
            count = _rasterise(mesh, tube, tile, scratch)
            if count == CROWDED or top + count >= len(scratch.tubes):
                return OUT_OF_SPACE
            if count:
                for row in range(TILE):
                    rays[row] = scratch.rays[top, row]
                top = _push_reflections(mesh, tube, rays, tile, scratch, count, top)
    return DONE
