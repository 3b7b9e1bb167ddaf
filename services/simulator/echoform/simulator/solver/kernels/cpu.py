"""The CPU's entry points. Each takes a batch of aspects, and says how each one ended."""

from .compiling import entry_point
from .exact import bounce, illuminate
from .grid import shoot
from .layout import DONE, Buffer, Light, Mesh, Scratch
from .rays import escapes, unfinished_power
from .vectors import vector


@entry_point
def trace_exact(
    mesh: Mesh,
    views: Buffer,
    bounces: int,
    bands: Buffer,
    grids: Buffer,
    status: Buffer,
    scratch: Scratch,
    light: Light,
) -> None:
    for aspect in range(len(views)):
        status[aspect] = illuminate(mesh, views[aspect], light, scratch)
        if status[aspect] == DONE:
            status[aspect] = bounce(mesh, views[aspect], light, bounces, bands, grids[aspect], scratch, 0, 1)


@entry_point
def trace_grid(
    mesh: Mesh, views: Buffer, bounces: int, bands: Buffer, grids: Buffer, status: Buffer, scratch: Scratch
) -> None:
    for aspect in range(len(views)):
        status[aspect] = shoot(mesh, views[aspect], bounces, bands, grids[aspect], scratch, 0, 1)


@entry_point
def sample_unfinished(
    mesh: Mesh, views: Buffer, bounces: int, shares: Buffer, status: Buffer, scratch: Scratch
) -> None:
    for aspect in range(len(views)):
        status[aspect] = unfinished_power(mesh, views[aspect], bounces, scratch, shares[aspect, 0])


@entry_point
def find_escapes(mesh: Mesh, points: Buffer, normals: Buffer, escaped: Buffer, scratch: Scratch) -> None:
    for index in range(len(points)):
        escaped[index] = escapes(mesh, vector(points[index]), vector(normals[index]), scratch)
