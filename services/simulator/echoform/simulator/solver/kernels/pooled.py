"""How a team of a GPU's threads finds its share of the work, and of the memory.

A `pool` is a `Scratch` with a leading axis of teams. `lights` is a `Light` with a leading axis of antennas: the
transmitters, and then the receivers unless the batch is monostatic.
"""

from numba import config

from .compiling import inlined
from .lanes import WIDTH, raise_to, reserve
from .layout import DONE, Batch, Buffer, Light, Scratch

if not config.ENABLE_CUDASIM:
    from .lowering import teams  # noqa: F401 (it tells numba how a GPU holds lanes)

TEAM = 1 if config.ENABLE_CUDASIM else WIDTH
"""The threads in a block. One of the simulator's holds all the lanes."""


@inlined
def scratch_of(pool: Scratch, team: int) -> Scratch:
    return scratch_with(pool, team, pool.candidates[team])


@inlined
def scratch_with(pool: Scratch, team: int, candidates: Buffer) -> Scratch:
    return Scratch(
        pool.work[team],
        pool.stack[team],
        pool.stack_depth[team],
        pool.spare[team],
        pool.current[team],
        pool.tubes[team],
        pool.rays[team],
        candidates,
        pool.order[team],
        pool.boxes[team],
        pool.pieces[team],
        pool.lit[team],
        pool.slots[team],
    )


@inlined
def light_of(lights: Light, at: int) -> Light:
    return Light(
        lights.pieces[at], lights.size[at], lights.order[at], lights.boxes[at], lights.groups[at], lights.first[at]
    )


@inlined
def sight_of(lights: Light, batch: Batch, aspect: int) -> Light:
    return light_of(lights, aspect if batch.monostatic else len(batch.transmitters) + aspect)


@inlined
def is_going(batch: Batch, aspect: int) -> bool:
    """Other teams may change the status at any time, so one thread reads it for all."""
    return reserve(batch.status, aspect, 0) == DONE


@inlined
def report(batch: Batch, aspect: int, status: int) -> None:
    if status != DONE:
        raise_to(batch.status, aspect, status)
