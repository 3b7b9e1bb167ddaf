"""The CPU's entry points. Each takes a batch of aspects, and leaves how each one ended in its status."""

from .compiling import entry_point
from .diffraction import diffract
from .exact import bounce, illuminate
from .grid import shoot
from .layout import DONE, Batch, Buffer, Light, Mesh, Scratch
from .rays import unfinished_power


@entry_point
def trace_exact(mesh: Mesh, batch: Batch, scratch: Scratch, light: Light, sight: Light) -> None:
    """For a monostatic batch, `sight` is `light`."""
    for aspect in range(len(batch.senders)):
        status = illuminate(mesh, batch.senders[aspect], light, scratch)
        if status == DONE and not batch.monostatic:
            status = illuminate(mesh, batch.receivers[aspect], sight, scratch)
        batch.status[aspect] = bounce(mesh, batch, aspect, light, sight, scratch, 0, 1) if status == DONE else status


@entry_point
def trace_grid(mesh: Mesh, batch: Batch, scratch: Scratch, part: int, parts: int) -> None:
    for aspect in range(len(batch.senders)):
        batch.status[aspect] = shoot(mesh, batch, aspect, scratch, part, parts)


@entry_point
def add_edge_waves(mesh: Mesh, wedges: Buffer, batch: Batch, scratch: Scratch) -> None:
    for aspect in range(len(batch.senders)):
        if batch.status[aspect] == DONE:
            batch.status[aspect] = diffract(mesh, wedges, batch, aspect, scratch, 0, 1)


@entry_point
def sample_unfinished(mesh: Mesh, batch: Batch, scratch: Scratch) -> None:
    for aspect in range(len(batch.senders)):
        batch.status[aspect] = unfinished_power(mesh, batch, aspect, scratch)
