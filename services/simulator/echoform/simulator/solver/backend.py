"""Running the kernels on batches of aspects, with more working memory for those that run out."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np

from .buffers import aligned_zeros, new_light, new_scratch
from .kernels import cpu
from .kernels.lanes import WIDTH
from .kernels.layout import OUT_OF_ROOM, Buffer, Light, Scratch
from .model import Model

Kernel = Literal["exact", "grid", "unfinished"]


class Backend(ABC):
    def __init__(self, model: Model) -> None:
        self.model = model

    def run(
        self,
        kernel: Kernel,
        views: Buffer,
        bounces: int,
        bands: Buffer,
        rows: int,
        use: Callable[[Buffer, Buffer], None],
    ) -> Buffer:
        """Trace all views, and return how each ended.

        `use` gets a batch's view numbers and its grids (batch, rows, 8), so that few grids exist at any time.
        """
        status = np.full(len(views), OUT_OF_ROOM, np.int64)

        def trace(batch: Buffer) -> None:
            room = 1
            while len(batch):
                grids, status[batch] = self.launch(kernel, views[batch], bounces, bands, rows, room)
                full = status[batch] == OUT_OF_ROOM
                use(batch[~full], grids[~full] if full.any() else grids)
                batch, room = batch[full], 4 * room

        self.for_each(trace, len(views), rows)
        return status

    @abstractmethod
    def for_each(self, trace: Callable[[Buffer], None], aspects: int, rows: int) -> None:
        """Call `trace` on batches of view numbers that suit the device."""

    @abstractmethod
    def launch(
        self, kernel: Kernel, views: Buffer, bounces: int, bands: Buffer, rows: int, room: int
    ) -> tuple[Buffer, Buffer]:
        """One batch's grids and status."""


def batches(count: int, size: int) -> Iterator[Buffer]:
    return (np.arange(start, min(start + size, count)) for start in range(0, count, size))


class Cpu(Backend):
    """Kernels are serial and release the GIL, so plain threads share the aspects and no threading layer is loaded."""

    def __init__(self, model: Model, threads: int) -> None:
        super().__init__(model)
        self._threads = threads
        self._memory: dict[int, tuple[int, Scratch, Light]] = {}

    def for_each(self, trace: Callable[[Buffer], None], aspects: int, rows: int) -> None:
        if min(self._threads, aspects) == 1:
            for batch in batches(aspects, 4):
                trace(batch)
            return
        pool = ThreadPoolExecutor(self._threads)
        try:
            list(pool.map(trace, batches(aspects, 1 + min(3, aspects // (16 * self._threads)))))
        finally:
            pool.shutdown(cancel_futures=True)

    def launch(
        self, kernel: Kernel, views: Buffer, bounces: int, bands: Buffer, rows: int, room: int
    ) -> tuple[Buffer, Buffer]:
        mesh, thread = self.model.mesh, threading.get_ident()
        if thread not in self._memory or self._memory[thread][0] < room:
            self._memory[thread] = room, new_scratch(self.model.depth, room), new_light(len(mesh.leaves) * WIDTH, room)
        _, scratch, light = self._memory[thread]
        grids, status = aligned_zeros((len(views), rows, WIDTH), np.float64), np.zeros(len(views), np.int64)
        if kernel == "exact":
            cpu.trace_exact(mesh, views, bounces, bands, grids, status, scratch, light)
        elif kernel == "grid":
            cpu.trace_grid(mesh, views, bounces, bands, grids, status, scratch)
        else:
            cpu.sample_unfinished(mesh, views, bounces, grids, status, scratch)
        return grids, status
