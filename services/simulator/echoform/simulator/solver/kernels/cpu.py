"""The CPU's entry points. Each goes on with the aspects whose status is `DONE`, and leaves there how they ended.

An aspect's work is cut into `parts`, of which a call does one.
"""

import math

from .compiling import entry_point
from .diffraction import diffract
from .exact import first_bounce, follow, illuminate
from .grid import shoot
from .layout import DONE, Batch, Buffer, Light, Mesh, Scratch
from .receiver import index_by_facet
from .transform import Plan, transform

CLEAR, LIGHT, INDEX, BOUNCE = 1, 2, 4, 8
"""The exact method's steps. Threads that share an aspect must all end one before any begins the next."""
EVERY_STEP = CLEAR | LIGHT | INDEX | BOUNCE


@entry_point
def trace_exact(
    mesh: Mesh, batch: Batch, scratch: Scratch, light: Light, sight: Light, steps: int, part: int, parts: int
) -> None:
    """For a monostatic batch, `sight` is `light`."""
    for aspect in range(len(batch.transmitters)):
        transmitter, status = batch.transmitters[aspect], batch.status[aspect]
        if steps & CLEAR:
            light.size[0] = sight.size[0] = 0
        if steps & LIGHT and status == DONE:
            status = illuminate(mesh, transmitter, light, scratch, part, parts)
            if status == DONE and not batch.monostatic:
                status = illuminate(mesh, batch.receivers[aspect], sight, scratch, part, parts)
        if steps & INDEX and status == DONE:
            index_by_facet(sight)
        if steps & BOUNCE:
            for index in range(part, light.size[0], parts):
                if status == DONE:
                    first_bounce(scratch.tubes[0], mesh, batch, aspect, light.pieces[index])
                    status = follow(mesh, batch, aspect, sight, scratch, math.inf)[0]
        batch.status[aspect] = status


@entry_point
def trace_grid(mesh: Mesh, batch: Batch, scratch: Scratch, part: int, parts: int) -> None:
    for aspect in range(len(batch.transmitters)):
        if batch.status[aspect] == DONE:
            batch.status[aspect] = shoot(mesh, batch, aspect, scratch, part, parts)


@entry_point
def add_edge_waves(mesh: Mesh, wedges: Buffer, batch: Batch, scratch: Scratch, part: int, parts: int) -> None:
    for aspect in range(len(batch.transmitters)):
        if batch.status[aspect] == DONE:
            batch.status[aspect] = diffract(mesh, wedges, batch, aspect, scratch, part, parts)


@entry_point
def form_fields(batch: Batch, plan: Plan, fields: Buffer) -> None:
    """`fields` is (aspects, grids, frequencies, WIDTH)."""
    for aspect in range(len(fields)):
        for grid in range(fields.shape[1]):
            transform(batch.grids[aspect], grid * batch.rows, batch.bands, plan, fields[aspect, grid])
