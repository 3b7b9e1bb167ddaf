"""Running the kernels on the CPU.

They are serial and release the GIL, so plain threads share the work and no threading layer is loaded.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .backend import Backend, Work
from .buffers import aligned_zeros, new_light, new_scratch
from .facets import Floats
from .kernels import cpu
from .kernels.compiling import is_being_compiled
from .kernels.lanes import WIDTH
from .kernels.layout import Batch, Light, Scratch

Result = TypeVar("Result")


class Cpu(Backend):
    def __init__(self, work: Work, threads: int) -> None:
        super().__init__(work)
        self._threads, self._threads_per_aspect = threads, max(1, threads // max(len(work.aspects.transmitters), 1))
        self._memory = threading.local()

    def run(self) -> None:
        count = len(self.work.aspects.transmitters)
        shares = 1 if self._threads == 1 else max(1, min(count, 16 * self._threads), count // 16)
        list(side_by_side(self.trace, np.array_split(np.arange(count), shares), self._threads))

    def batch_size(self, capacity: int) -> int:
        """Few enough for the grids to stay in the processor's cache, and for Ctrl-C or a refusal to come soon."""
        work, rows = self.work, self.work.grids * self.work.aspects.rows
        fitting = min(4 if work.has_walls else 64, 16384 // rows, 4096 // len(work.mesh.leaves))
        return max(1, fitting) if self.parts == 1 else 1

    def launch(self, batch: Batch, capacity: int) -> Floats:
        work, count = self.work, len(batch.transmitters)
        batch = batch._replace(grids=aligned_zeros((count, work.grids * batch.rows, WIDTH), np.float64))
        fields = np.empty((count, work.grids, len(work.plan.rows), WIDTH))
        trace = self._trace_exact if work.kernel == "exact" else self._trace_grid
        if is_being_compiled(cpu.add_edge_waves):  # a call with no aspects compiles the later steps meanwhile
            trace(batch._replace(transmitters=batch.transmitters[:0]), capacity)
        if len(work.wedges):  # first, since they cost little and are the likeliest to run out of space
            self._add_edge_waves(batch, capacity)
        trace(batch, capacity)
        cpu.form_fields(batch, work.plan, fields)
        return fields

    def _add_edge_waves(self, batch: Batch, capacity: int) -> None:
        parts = max(1, self.parts // 4)

        def diffract(share: Batch, part: int) -> None:
            cpu.add_edge_waves(self.work.mesh, self.work.wedges, share, self._scratch(capacity), part, parts)

        self._in_parts(batch, parts, diffract)

    def _trace_exact(self, batch: Batch, capacity: int) -> None:
        light = self._kept("light", capacity, new_light, len(self.work.mesh.facets))
        sight = light if batch.monostatic else self._kept("sight", capacity, new_light, len(self.work.mesh.facets))

        def take(steps: int, share: Batch, part: int) -> None:
            cpu.trace_exact(self.work.mesh, share, self._scratch(capacity), light, sight, steps, part, self.parts)

        if self.parts == 1:
            take(cpu.EVERY_STEP, batch, 0)
            return
        take(cpu.CLEAR, batch, 0)
        self._in_parts(batch._replace(grids=batch.grids[:, :0]), self.parts, partial(take, cpu.LIGHT))
        if not batch.status.any():
            for lit in [light] if batch.monostatic else [light, sight]:
                _sort_by_part(lit)
            take(cpu.INDEX, batch, 0)
            self._in_parts(batch, self.parts, partial(take, cpu.BOUNCE))

    def _trace_grid(self, batch: Batch, capacity: int) -> None:
        def shoot(share: Batch, part: int) -> None:
            cpu.trace_grid(self.work.mesh, share, self._scratch(capacity), part, self._threads_per_aspect)

        self._in_parts(batch, self._threads_per_aspect, shoot)

    def _in_parts(self, batch: Batch, parts: int, trace: Callable[[Batch, int], None]) -> None:
        """Each part fills grids of its own. They are added in order, so that threads do not change the rounding."""
        if parts == 1:
            trace(batch, 0)
            return

        def traced(part: int) -> Batch:
            grids = aligned_zeros(batch.grids.shape, np.float64)
            share = batch._replace(grids=grids, tallies=np.zeros_like(batch.tallies), status=batch.status.copy())
            trace(share, part)
            return share

        for share in side_by_side(traced, range(parts), self._threads_per_aspect):
            batch.grids[:] += share.grids
            batch.tallies[:] += share.tallies
            np.maximum(batch.status, share.status, out=batch.status)

    def _scratch(self, capacity: int) -> Scratch:
        return self._kept("scratch", capacity, new_scratch, self.work.depth)

    def _kept(self, name: str, capacity: int, new: Callable[[int, int], Result], size: int) -> Result:
        """This thread's own working memory, with at least this much capacity."""
        kept: dict[str, tuple[int, Result]] = vars(self._memory)
        if name not in kept or kept[name][0] < capacity:
            kept[name] = capacity, new(size, capacity)
        return kept[name][1]


def _sort_by_part(light: Light) -> None:
    """Undo the order in which threads happened to finish."""
    rows = light.pieces[: light.size[0]].view(np.uint8).reshape(-1, light.pieces.itemsize)
    parts = light.pieces["part"][: len(rows)]
    if (np.diff(parts) < 0).any():
        rows[:] = rows[np.argsort(parts, kind="stable")]


def side_by_side(work: Callable[[Any], Result], items: Sequence[Any], threads: int) -> Iterator[Result]:
    if min(len(items), threads) <= 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)
