"""Running the kernels on batches of aspects, with more working memory for those that run out."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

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
        self._threads, self._threads_per_aspect = threads, 1
        self._memory = threading.local()

    def batch_size(self, rows: int, room: int) -> int:
        """Few enough for the grids to stay in the processor's cache, and for Ctrl-C to be heard soon."""
        return max(1, min(64, 16384 // rows, 4096 // len(self.mesh.leaves)))

    def share_out(self, trace: Callable[[Buffer], None], numbers: Buffer) -> None:
        self._threads_per_aspect = max(1, self._threads // len(numbers))
        shares = 1 if self._threads == 1 else max(min(len(numbers), 16 * self._threads), len(numbers) // 16)
        _side_by_side(trace, np.array_split(numbers, shares), self._threads)

    def launch(self, kernel: Kernel, batch: Batch, room: int) -> None:
        scratch, light, sight = self._own_memory(room)
        if kernel == "unfinished":
            cpu.sample_unfinished(self.mesh, batch, scratch)
            return
        if kernel == "exact":
            cpu.trace_exact(self.mesh, batch, scratch, light, light if batch.monostatic else sight)
        else:
            self._shoot(batch, room)
        if len(self.wedges):
            cpu.add_edge_waves(self.mesh, self.wedges, batch, scratch)

    def _shoot(self, batch: Batch, room: int) -> None:
        """One aspect's grid can take minutes, so threads that have no aspect of their own share it."""
        parts = self._threads_per_aspect
        shares = [
            batch,
            *(batch._replace(grids=batch.grids.copy(), status=batch.status.copy()) for _ in range(1, parts)),
        ]

        def trace(part: int) -> None:
            cpu.trace_grid(self.mesh, shares[part], self._own_memory(room)[0], part, parts)

        _side_by_side(trace, range(parts), parts)
        for share in shares[1:]:
            batch.grids[:] += share.grids
            np.maximum(batch.status, share.status, out=batch.status)

    def _own_memory(self, room: int) -> tuple[Scratch, Light, Light]:
        memory = self._memory
        if getattr(memory, "room", 0) < room:
            memory.room, memory.scratch = room, new_scratch(self.depth, room)
            memory.light, memory.sight = (new_light(len(self.mesh.leaves) * WIDTH, room) for _ in range(2))
        return memory.scratch, memory.light, memory.sight


def _side_by_side(work: Callable[[Any], None], items: Sequence[Any], threads: int) -> None:
    if len(items) == 1:
        work(items[0])
        return
    pool = ThreadPoolExecutor(threads)
    try:
        list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
