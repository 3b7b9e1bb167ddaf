"""Where the sides of facets touch other facets."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .buffers import new_scratch
from .facets import Floats, Integers
from .kernels.contacts import list_contacts
from .kernels.layout import Mesh

_BLOCK = 2**17  # contacts at a time, which bounds the memory


class Contacts(NamedTuple):
    segment: Integers
    facet: Integers
    stretch: Floats
    """(contacts, 2): the fractions of the segment between which it lies over the facet."""
    distance: Floats
    """The farthest that this stretch is from the facet."""


def sides_of(corners: Integers) -> tuple[Integers, Integers, Integers]:
    """Each side of some facets (n, 4): its row, and the numbers of the vertices where it starts and ends."""
    start, end = corners.ravel(), corners[:, [1, 2, 3, 0]].ravel()
    sides = np.flatnonzero(start != end)
    return sides // 4, start[sides], end[sides]


def contacts_of(mesh: Mesh, depth: int, segments: Floats, gap: float, rim: float) -> Iterator[Contacts]:
    """The facets, widened by `rim`, that come within `gap` of each of `segments` (n, 2, 3). All in metres.

    They come in blocks, each with all the contacts of some segments.
    """
    rows, stack, done = np.empty((max(_BLOCK, len(mesh.facets)), 5)), new_scratch(depth, 1).stack, 0
    while done < len(segments):
        done, count = list_contacts(mesh, segments, done, gap, rim, stack, rows)
        segment, facet = rows[:count, :2].T.astype(np.int64)
        yield Contacts(segment, facet, rows[:count, 2:4].copy(), rows[:count, 4].copy())
