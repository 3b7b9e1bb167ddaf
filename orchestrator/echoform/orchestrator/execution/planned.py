"""Work that has been planned: its tasks, and which of them have been handed in or have ended."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from echoform.contracts import Dataset, Input, Job
from echoform.contracts.stage import Seconds

from ..cache.identity import Work
from ..cache.lookup import sources_of
from ..cache.store import OutputRecord, Store
from . import tasks
from .machines import Share
from .tasks import Assignment, Outcome

Call = tuple[Callable[..., Outcome], *tuple[Any, ...]]
"""A function of `tasks`, then its arguments."""


@dataclass(frozen=True, eq=False)
class Ticket:
    """What an executor is handed, and hands back with the outcome."""

    planned: "Planned"
    share: Share
    call: Call
    places: Sequence[int] = ()
    """Of its tasks in the plan. A join has none."""


def assign(work: Work, share: Share, store: Store, records: Mapping[Work, OutputRecord]) -> Assignment:
    """`records` holds those of its inputs."""
    variant = work.variant
    locations = [store.locate(records[parent].key(kind)) for parent, kind in work.inputs]
    inputs = [
        Input(Dataset(location), upstream.entry.name, upstream.sweep)
        for location, (upstream, _) in zip(locations, variant.inputs, strict=True)
    ]
    job = Job(inputs, work.seed or 0, share.cpus, share.gpus > 0)
    provenance: dict[str, Any] = {"stage": variant.entry.uses, "origin": variant.stage.origin, "inputs": locations}
    provenance |= {"parameters": work.parameters, "seed": work.seed}
    return Assignment(work.id, variant.entry.name, variant.stage, job, provenance, sources_of(work, records), store)


class Planned:
    def __init__(self, work: Work, assignment: Assignment) -> None:
        plan = assignment.stage.plan(assignment.job)
        plan = plan if isinstance(plan, Sequence) else list(plan)  # a sequence may make its tasks on demand
        if not plan:
            raise ValueError("the stage planned no tasks")
        self.work, self.assignment, self.plan = work, assignment, plan
        self.handed = 0
        """The tasks before this place have been handed in, or are done."""
        self.running = 0
        """Tasks handed in singly that have not ended."""
        self.done: set[int] = set()
        self.for_gpus: dict[int, Seconds] = {}
        """By place: the tasks that are faster in a batch, and that neither a GPU nor a CPU has been given."""
        self._packed = {(assignment.job.threads, assignment.job.gpu): tasks.pack(assignment)}
        # Tasks are named by content, so that a plan that comes out differently is never given an earlier plan's
        # results. Those that go in batches are named by the whole plan's: a mesh that they share is then hashed once.
        self._names: dict[int, str] = {}
        if assignment.stage.resources().gpu == "if faster":
            digest = _digest(tasks.pack(plan))
            self._names = {place: f"{place}-{digest}" for place in range(len(plan))}
            estimates = enumerate(map(assignment.stage.estimate_seconds, plan))
            self.for_gpus = {place: seconds for place, seconds in estimates if seconds.gpu < seconds.cpu}
        self._has_pieces, self._is_joining = len(plan) > 1 or bool(self._names), False

    def next_task(self, share: Share) -> Ticket | None:
        while self.handed in self.done:
            self.handed += 1
        if (place := self.handed) == len(self.plan):
            return None
        task = self.plan[place]
        if share.gpus and self.assignment.stage.estimate_seconds(task).gpu == math.inf:
            share = Share(share.cpus)
        packed = tasks.pack(task)
        name = self._names[place] = self._names.get(place) or f"{place}-{_digest(packed)}"
        self.handed, self.running = place + 1, self.running + 1
        self.for_gpus.pop(place, None)
        function = tasks.run_task if self._has_pieces else tasks.run_only_task
        return Ticket(self, share, (function, self._assignment_for(share), name, packed), [place])

    def batch(self, places: Sequence[int], share: Share) -> Ticket:
        names, batch = [self._names[place] for place in places], tasks.pack([self.plan[place] for place in places])
        return Ticket(self, share, (tasks.run_batch, self._assignment_for(share), names, batch), places)

    def join(self) -> Ticket | None:
        """Given once, when every task is done."""
        if self._is_joining or self.running or len(self.done) < len(self.plan):
            return None
        self._is_joining = True
        names = [self._names[place] for place in range(len(self.plan))]
        return Ticket(self, Share(), (tasks.join, self._assignment_for(Share()), names))

    def _assignment_for(self, share: Share) -> bytes:
        key = threads, gpu = share.cpus, share.gpus > 0
        if key not in self._packed:
            job = replace(self.assignment.job, threads=threads, gpu=gpu)
            self._packed[key] = tasks.pack(replace(self.assignment, job=job))
        return self._packed[key]


def _digest(packed: bytes) -> str:
    return hashlib.sha256(packed).hexdigest()[:16]
