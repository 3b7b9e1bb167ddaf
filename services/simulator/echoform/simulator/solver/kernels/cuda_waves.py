"""The exact method on a GPU: one kernel for each step of `exact.follow`, over a wave of all aspects' tubes.

In one large kernel, a GPU spends most of its time fetching instructions. So keep these small. An aspect whose tubes or
candidates do not fit is out of space, and is traced again from its start.
"""

from numba import cuda

from .compiling import cuda_entry_point, inlined
from .exact import first_bounce, follow, search_or_split, settle, spend
from .lanes import reserve
from .layout import DONE, OUT_OF_SPACE, Batch, Buffer, Light, Mesh, Record, Scratch, Wave
from .polygons import area, polygon_of, save, store_lines
from .pooled import is_going, light_of, report, scratch_of, scratch_with, sight_of
from .shadows import FULL, find_lit_pieces
from .tubes import copy_tube, leave
from .vectors import load_vector, put, vector

_TUBES, _CANDIDATES = 0, 1  # the counters in a wave's size
_STOPPED = -1  # in place of a number of candidates


@inlined
def _length(wave: Wave) -> int:
    return min(int(wave.size[_TUBES]), len(wave.tubes))


@inlined
def _places(wave: Wave, batch: Batch, aspect: int, count: int) -> tuple[int, int]:
    """Take places for some tubes of an aspect: the first, and how many there are. The caller must fill them all."""
    start = reserve(wave.size, _TUBES, count)
    fitting = max(0, min(count, len(wave.tubes) - start))
    for index in range(fitting):
        wave.aspects[start + index] = aspect
    report(batch, aspect, DONE if fitting == count else OUT_OF_SPACE)
    return start, fitting


@inlined
def _append(wave: Wave, batch: Batch, aspect: int, tubes: Buffer, count: int) -> None:
    start, fitting = _places(wave, batch, aspect, count)
    for index in range(fitting):
        copy_tube(wave.tubes[start + index], tubes[index], polygon_of(tubes[index]), tubes[index].splits)


@inlined
def _copy_candidate(target: Record, candidate: Record) -> None:
    save(target, polygon_of(candidate))
    store_lines(target.lines, 0, load_vector(candidate.lines, 0))
    put(target.depth, vector(candidate.depth))
    target.facet, target.layer, target.area = candidate.facet, candidate.layer, candidate.area


@cuda_entry_point
def start_wave(mesh: Mesh, batch: Batch, lights: Light, wave: Wave, parts: int, turn: int, turns: int) -> None:
    """Launch every `turns`-th piece that the transmitters light."""
    for share in range(cuda.blockIdx.x, len(batch.transmitters) * parts, cuda.gridDim.x):
        aspect = share // parts
        light = light_of(lights, aspect)
        if is_going(batch, aspect):
            for index in range(share % parts * turns + turn, light.size[0], parts * turns):
                place, fitting = _places(wave, batch, aspect, 1)
                if fitting:
                    first_bounce(wave.tubes[place], mesh, batch, aspect, light.pieces[index])


@cuda_entry_point
def settle_wave(mesh: Mesh, batch: Batch, pool: Scratch, lights: Light, wave: Wave, next_size: Buffer) -> None:
    """It also empties the next wave, which saves the host a copy and a wait."""
    next_size[_TUBES] = next_size[_CANDIDATES] = 0
    scratch = scratch_of(pool, cuda.blockIdx.x)
    for index in range(cuda.blockIdx.x, _length(wave), cuda.gridDim.x):
        aspect, tube, goes_on = int(wave.aspects[index]), wave.tubes[index], False
        if batch.status[aspect] == DONE:  # this kernel changes no status
            sight = sight_of(lights, batch, aspect)
            goes_on = settle(mesh, batch, aspect, tube, area(polygon_of(tube)), sight, scratch)
        wave.found[index, 1] = 0 if goes_on else _STOPPED


@cuda_entry_point
def search_wave(mesh: Mesh, batch: Batch, pool: Scratch, wave: Wave, candidates: Buffer, after: Wave) -> None:
    scratch = scratch_of(pool, cuda.blockIdx.x)
    for index in range(cuda.blockIdx.x, _length(wave), cuda.gridDim.x):
        if wave.found[index, 1] == _STOPPED:
            continue
        aspect = int(wave.aspects[index])
        count, halves = search_or_split(mesh, wave.tubes[index], scratch, 0)
        start = reserve(wave.size, _CANDIDATES, count) if count else 0
        if halves == FULL or start + count > len(candidates):
            report(batch, aspect, OUT_OF_SPACE)
            continue
        if halves:
            _append(after, batch, aspect, scratch.tubes, halves)
        for at in range(count):
            _copy_candidate(candidates[start + at], scratch.candidates[at])
        wave.found[index, 0], wave.found[index, 1] = start, count


@cuda_entry_point
def reflect_wave(mesh: Mesh, batch: Batch, pool: Scratch, wave: Wave, candidates: Buffer, after: Wave) -> None:
    for index in range(cuda.blockIdx.x, _length(wave), cuda.gridDim.x):
        aspect, first, count = int(wave.aspects[index]), wave.found[index, 0], wave.found[index, 1]
        if count <= 0:
            continue
        scratch = scratch_with(pool, cuda.blockIdx.x, candidates[first : first + count])
        lit = find_lit_pieces(mesh, scratch, count)
        report(batch, aspect, OUT_OF_SPACE if lit == FULL else spend(batch, aspect, lit))
        start, fitting = _places(after, batch, aspect, max(lit, 0))
        for at in range(fitting):
            piece = scratch.lit[at]
            leave(after.tubes[start + at], mesh, wave.tubes[index], piece.facet, piece.material, polygon_of(piece))


@cuda_entry_point
def follow_wave(mesh: Mesh, batch: Batch, pool: Scratch, lights: Light, wave: Wave, most: float, after: Wave) -> None:
    """For a thin wave: each team follows a tube as the CPU does, and after `most` new ones hands on what is left."""
    scratch = scratch_of(pool, cuda.blockIdx.x)
    for index in range(cuda.blockIdx.x, _length(wave), cuda.gridDim.x):
        aspect, tube = int(wave.aspects[index]), wave.tubes[index]
        if is_going(batch, aspect):
            copy_tube(scratch.tubes[0], tube, polygon_of(tube), tube.splits)
            status, left = follow(mesh, batch, aspect, sight_of(lights, batch, aspect), scratch, most)
            report(batch, aspect, status)
            _append(after, batch, aspect, scratch.tubes, left)
