"""The records and buffers that the kernels work on. Lengths are in metres, about the mesh's centre."""

from typing import NamedTuple

import numpy as np

from ...solver.kernels.lanes import WIDTH
from ...solver.kernels.layout import INTEGER, REAL, Buffer, Rule, Scratch, record

LIGHT, EDGE, HIT, SIGHT, ONWARD = range(5)
"""What is asked of a cone: which parts of a facet the antenna lights, and of an edge; what leaves a facet that a
reflection has hit, and which parts of it the antenna sees; and what a wave that leaves a facet meets next."""

EFFORT = 4
"""The lane of the tally that counts the cones on walls. `RUNG` holds the field that was stopped in a stack of walls,
times its cross-section."""

LONGEST_PATH = 96
"""In reflections and passages through walls."""
MOST_CANDIDATES = 48
"""A cone that holds more facets is halved."""

# The rays from `apex`, the antenna or an image of it, through a convex polygon of the points origin + u along_u +
# v along_v. `normal` points to the side that is searched. `path` holds the `steps` facets met so far: the number of one
# that reflected, and ~number of a wall that was crossed. `bounce`, `finest` and `amplitude` are as in a tube.
CONE = record(
    uv=(2, WIDTH),
    corners=INTEGER,
    apex=(3,),
    origin=(3,),
    along_u=(3,),
    along_v=(3,),
    normal=(3,),
    kind=INTEGER,
    is_ray=INTEGER,
    facet=INTEGER,
    bounce=INTEGER,
    finest=REAL,
    amplitude=REAL,
    steps=INTEGER,
    path=(np.int32, (LONGEST_PATH,)),
)
# `falloff` is (H and V, azimuth and elevation): the field goes as exp(-falloff angle^2). `gate` is as in a view.
ANTENNA = record(position=(3,), horizontal=(3,), vertical=(3,), falloff=(2, 2), gate=REAL)


class Setting(NamedTuple):
    """What all positions of the antenna share."""

    wedges: Buffer  # WEDGE
    rule: Rule
    smallest: float
    """A cone that leaves a smaller polygon is cut no further, and goes where its middle ray goes. On a fine mesh each
    bounce would otherwise multiply the cones."""
    bands: Buffer  # BAND
    rows: int  # of one node's grid
    sag: float
    """How far the path may depart from a linear one within a cell."""
    widest: float
    """The angle in radians that a cell may fill, so that the beam and the materials change little over it."""
    most_effort: float
    most_rung: float
    """Beyond these two in the tally, an antenna is over budget."""
    beyond_limits: bool


class Memory(NamedTuple):
    """One thread's working memory."""

    cones: Buffer  # CONE, still to be followed
    current: Buffer  # CONE, two: the second holds only the path by which the antenna sees a piece
    scratch: Scratch
    waves: Buffer  # float64 (2, nodes, 1, WIDTH): the Jones matrices of the way to a cell, and of the way back
    grid: Buffer  # float64 (nodes x rows, WIDTH)
    tally: Buffer  # float64, as in the far field; but `INTERCEPTED` and `UNFINISHED` are in steradians
