"""How much power is still bouncing at the cut-off, from a sample of single rays."""

import math

from .compiling import compiled, inlined
from .lanes import load, total
from .layout import ABSORBER, DONE, OUT_OF_ROOM, Batch, Mesh, Record, Scratch
from .polygons import Polygon, evaluate, polygon_of, rectangle
from .search import CROWDED, find_candidates
from .tubes import launch, material_of, reflect
from .vectors import vector

MISSED = -2
_WANTED_HITS, _MOST_RAYS = 512, 16384
_PLASTIC = 1.324717957244746  # its inverse powers step through a square more evenly than random numbers do


@inlined
def _thread(mesh: Mesh, u: float, v: float) -> Polygon:
    """The cross-section of a tube too thin to tell from a ray."""
    radius = 8 * mesh.tolerance
    return rectangle((u - radius, u + radius, v - radius, v + radius))


@compiled
def _first_facet(mesh: Mesh, tube: Record, scratch: Scratch) -> int:
    """The facet that a thin tube meets first, or `MISSED`, or `CROWDED`."""
    count = find_candidates(mesh, tube, scratch, len(scratch.candidates), False)
    facet, nearest = CROWDED if count == CROWDED else MISSED, (math.inf, 0)
    for index in range(count):
        candidate = scratch.candidates[index]
        depth = evaluate(vector(candidate.depth), candidate.uv[0, 0], candidate.uv[1, 0])
        if depth < nearest[0] or (depth == nearest[0] and candidate.layer < nearest[1]):
            facet, nearest = candidate.facet, (depth, candidate.layer)
    return facet


@compiled
def unfinished_power(mesh: Mesh, batch: Batch, aspect: int, scratch: Scratch) -> int:
    """Put first in the aspect's grid the share of the intercepted power that meets the mesh after the last bounce."""
    tube, view = scratch.current[0], batch.senders[aspect]
    limits, intercepted, unfinished = view.limits, 0, 0.0
    for ray in range(_MOST_RAYS):
        u = limits[0] + (limits[1] - limits[0]) * ((0.5 + ray / _PLASTIC) % 1.0)
        v = limits[2] + (limits[3] - limits[2]) * ((0.5 + ray / _PLASTIC**2) % 1.0)
        launch(tube, mesh, view, _thread(mesh, u, v))
        while tube.bounce <= batch.bounces:
            facet = _first_facet(mesh, tube, scratch)
            if facet == CROWDED:
                return OUT_OF_ROOM
            if facet == MISSED or material_of(mesh, facet) == ABSORBER:
                break
            reflect(tube, mesh, tube, facet, polygon_of(tube))
        intercepted += tube.bounce > 0
        if tube.bounce > batch.bounces:
            unfinished += 0.5 * total(load(tube.arriving, 0) * load(tube.arriving, 0))
        if intercepted == _WANTED_HITS:
            break
    batch.grids[aspect, 0, 0] = unfinished / max(intercepted, 1)
    return DONE
