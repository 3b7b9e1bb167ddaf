"""Batches for the GPUs, from work that wants one `if faster`.

The CPUs go through such work from the front, as if there were no GPU, while the GPUs take batches from the back.
The CPUs skip what a GPU has finished, and never wait for one. So a GPU that is slow, or fails, delays nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from echoform.contracts.stage import Seconds

from ..cache.identity import Work
from .executor import Executor
from .machines import Share, share_for
from .planned import Planned, Ticket

# A batch may start a process of its own, which the shortest must be worth. Progress shows only when one ends.
_SHORTEST_SECONDS, _LONGEST_SECONDS = 5.0, 30.0


class GpuBatches:
    def __init__(self, executor: Executor, plan: Callable[[Work], Planned | None]) -> None:
        """`plan` gives None for work that has ended."""
        self.running: set[Ticket] = set()
        self.has_failed = self._has_started = False
        self._executor, self._plan = executor, plan
        self._works: list[Work] = []

    def offer(self, work: Work) -> None:
        if work.variant.stage.resources().gpu == "if faster" and self._gpu_share(work).gpus:
            self._works.append(work)

    def next_batches(self) -> Iterator[Ticket]:
        """One for each idle GPU."""
        self._has_started = self._has_started or self._is_worth_starting()
        if self.has_failed or not self._has_started:
            self._works.clear()
        while self._works:
            share = self._gpu_share(work := self._works[-1])
            if len(self.running) >= (gpus := self._executor.at_once(share)):
                return
            if (planned := self._plan(work)) and (places := _claim(planned.for_gpus, gpus)):
                self.running.add(ticket := planned.batch(places, share))
                yield ticket
            else:
                self._works.pop()

    def _is_worth_starting(self) -> bool:
        """A GPU takes a core's place, and wins that back if it saves more than all cores do while it starts."""
        saved = 0.0
        for planned in filter(None, map(self._plan, reversed(self._works))):
            wanted = planned.assignment.stage.resources()
            cores = self._executor.at_once(share_for(wanted, self._executor.nodes))
            saved += sum(seconds.cpu - seconds.gpu for seconds in planned.for_gpus.values())
            if saved > cores * wanted.gpu_start:
                return True
        return False

    def _gpu_share(self, work: Work) -> Share:
        return share_for(replace(work.variant.stage.resources(), gpu="if available"), self._executor.nodes)


def _claim(unclaimed: dict[int, Seconds], gpus: int) -> list[int]:
    """Takes one GPU's part out of these tasks, the last first."""
    part = sum(seconds.gpu for seconds in unclaimed.values()) / gpus
    seconds_left, places = min(max(part, _SHORTEST_SECONDS), _LONGEST_SECONDS), []
    while unclaimed and seconds_left > 0:
        place, seconds = unclaimed.popitem()
        places.append(place)
        seconds_left -= seconds.gpu
    return places
