"""Where the sides of facets touch other facets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .buffers import new_scratch
from .facets import Facets, Floats, Integers
from .kernels.contacts import list_contacts
from .kernels.layout import Mesh

GAP = 1e-6
"""Of the mesh's radius. Facets closer than this are meant to touch, as far as a float32 file can say."""


class Contacts(NamedTuple):
    segment: Integers
    facet: Integers
    stretch: Floats
    """(contacts, 2): the fractions of the segment between which it lies over the facet."""
    distance: Floats
    """The farthest that this stretch is from the facet."""


def sides_of(facets: Facets, chosen: NDArray[np.bool_]) -> tuple[Integers, Integers]:
    """Each side of the chosen facets: its facet, and its two vertex numbers."""
    ends = np.stack([facets.corners, np.roll(facets.corners, -1, axis=1)], axis=2)
    owners, corner = np.nonzero((ends[:, :, 0] != ends[:, :, 1]) & chosen[:, None])
    return owners, ends[owners, corner]


def contacts_of(mesh: Mesh, depth: int, segments: Floats, gap: float, rim: float) -> Contacts:
    """The facets, widened by `rim`, that come within `gap` of each of `segments` (n, 2, 3). All in metres."""
    room, count, stack = 8 * len(segments), -1, new_scratch(depth, 1).stack
    while count < 0:
        rows, room = np.empty((room, 5)), 4 * room
        count = list_contacts(mesh, segments, gap, rim, stack, rows)
    segment, facet = rows[:count, :2].T.astype(np.int64)
    return Contacts(segment, facet, rows[:count, 2:4], rows[:count, 4])
