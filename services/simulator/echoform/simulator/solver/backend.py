"""Running the kernels on batches of aspects, with more working memory for those that run out."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np

from .buffers import aligned_zeros, new_light, new_scratch
from .kernels import cpu
from .kernels.lanes import WIDTH
from .kernels.layout import OUT_OF_ROOM, Batch, Buffer, Light, Mesh, Scratch

Kernel = Literal["exact", "grid", "unfinished"]


class Backend(ABC):
    def __init__(self, mesh: Mesh, depth: int, wedges: Buffer) -> None:
        """`wedges` add their edge waves to what either method finds."""
        self.mesh, self.depth, self.wedges = mesh, depth, wedges

    def run(self, kernel: Kernel, aspects: Batch, rows: int, use: Callable[[Buffer, Buffer], None]) -> None:
        """Trace all aspects, and leave how each ended in their status.

        `use` gets some aspects' numbers and their grids (aspects, rows, 8), so that few grids exist at any time.
        """

        def trace(numbers: Buffer, room: int = 1) -> None:
            size = self.batch_size(rows, room)
            for some in np.split(numbers, range(size, len(numbers), size)):
                batch = aspects._replace(
                    senders=aspects.senders[some],
                    receivers=aspects.receivers[some],
                    grids=aligned_zeros((len(some), rows, WIDTH), np.float64),
                    status=np.zeros(len(some), np.int64),
                )
                self.launch(kernel, batch, room)
                aspects.status[some], full = batch.status, batch.status == OUT_OF_ROOM
                use(some[~full], batch.grids[~full] if full.any() else batch.grids)
                if full.any():
                    trace(some[full], 4 * room)

        if len(aspects.senders):
            self.share_out(trace, np.arange(len(aspects.senders)))

    def share_out(self, trace: Callable[[Buffer], None], numbers: Buffer) -> None:
        trace(numbers)

    @abstractmethod
    def batch_size(self, rows: int, room: int) -> int: ...

    @abstractmethod
    def launch(self, kernel: Kernel, batch: Batch, room: int) -> None:
        """Fill in the batch's grids and status."""


class Cpu(Backend):
    """Kernels are serial and release the GIL, so plain threads share the aspects and no threading layer is loaded."""

    def __init__(self, mesh: Mesh, depth: int, wedges: Buffer, threads: int) -> None:
        super().__init__(mesh, depth, wedges)
        self._threads = threads
        self._memory: dict[int, tuple[int, Scratch, Light, Light]] = {}

    def batch_size(self, rows: int, room: int) -> int:
        return max(1, min(64, 16384 // rows))  # the grids stay in the processor's cache

    def share_out(self, trace: Callable[[Buffer], None], numbers: Buffer) -> None:
        if min(self._threads, len(numbers)) == 1:
            trace(numbers)
            return
        pool = ThreadPoolExecutor(self._threads)
        try:
            shares = max(min(len(numbers), 16 * self._threads), len(numbers) // 16)
            list(pool.map(trace, np.array_split(numbers, shares)))
        finally:
            pool.shutdown(cancel_futures=True)

    def launch(self, kernel: Kernel, batch: Batch, room: int) -> None:
        mesh, thread = self.mesh, threading.get_ident()
        if thread not in self._memory or self._memory[thread][0] < room:
            light, sight = (new_light(len(mesh.leaves) * WIDTH, room) for _ in range(2))  # untouched pages are free
            self._memory[thread] = room, new_scratch(self.depth, room), light, sight
        _, scratch, light, sight = self._memory[thread]
        if kernel == "unfinished":
            cpu.sample_unfinished(mesh, batch, scratch)
            return
        if kernel == "exact":
            cpu.trace_exact(mesh, batch, scratch, light, light if batch.monostatic else sight)
        else:
            cpu.trace_grid(mesh, batch, scratch)
        if len(self.wedges):
            cpu.add_edge_waves(mesh, self.wedges, batch, scratch)
