"""Running the kernels on batches of aspects, with more working memory for those that run out."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from .facets import Floats, Integers
from .kernels.layout import OUT_OF_SPACE, Batch, Buffer, Mesh
from .kernels.transform import Plan

Kernel = Literal["exact", "grid"]

_FACETS_PER_PART = 2048
_MOST_PARTS = 64


class Work(NamedTuple):
    kernel: Kernel
    mesh: Mesh
    depth: int
    wedges: Buffer
    """They add their edge waves to what either method finds."""
    aspects: Batch
    """It has no grids: those exist for a few aspects at a time. Its tallies and status are filled in."""
    grids: int
    """For each aspect."""
    plan: Plan
    has_walls: bool
    use: Callable[[Integers, Floats], None]
    """Gets some aspects' numbers, and their fields (aspects, grids, frequencies, 8)."""


class Backend(ABC):
    def __init__(self, work: Work) -> None:
        self.work = work
        self.parts = int(np.clip(len(work.mesh.facets) // _FACETS_PER_PART, 1, _MOST_PARTS))
        """How many threads can share one aspect. It follows from the mesh alone, so that all machines agree."""

    def trace(self, numbers: Integers) -> None:
        aspects, capacity = self.work.aspects, 1
        while len(numbers):
            size = self.batch_size(capacity)
            for some in np.split(numbers, range(size, len(numbers), size)):
                batch = aspects._replace(
                    transmitters=aspects.transmitters[some],
                    receivers=aspects.receivers[some],
                    tallies=np.zeros_like(aspects.tallies[some]),
                    efforts=np.zeros(len(some), np.int64),
                    status=np.zeros(len(some), np.int64),
                )
                fields = self.launch(batch, capacity)
                aspects.status[some], aspects.tallies[some] = batch.status, batch.tallies
                self.work.use(some, fields)
            numbers, capacity = numbers[aspects.status[numbers] == OUT_OF_SPACE], 4 * capacity

    @abstractmethod
    def batch_size(self, capacity: int) -> int: ...

    @abstractmethod
    def launch(self, batch: Batch, capacity: int) -> Floats:
        """Fill in the batch's tallies and status, and return its fields. Those of unfinished aspects mean nothing."""
