"""Takes each piece of work from its finished inputs, through its tasks, to a published record."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from graphlib import TopologicalSorter

from ..cache.files import FileHashes
from ..cache.identity import Work
from ..cache.lookup import Lookup, sources_of
from ..cache.store import OutputRecord
from .executor import Executor
from .gpu_batches import GpuBatches
from .machines import Share, share_for
from .planned import Planned, Ticket, assign
from .progress import Progress
from .tasks import Failure, Outcome


class Scheduler:
    def __init__(self, executor: Executor, lookup: Lookup, hashes: FileHashes, progress: Progress) -> None:
        self.records: dict[Work, OutputRecord] = {}
        self.failures: dict[Work, Failure] = {}
        self.cached: set[Work] = set()
        self._executor, self._hashes, self._progress = executor, hashes, progress
        self._lookup, self._store = lookup, lookup.store
        self._order: TopologicalSorter[Work | str] = TopologicalSorter()
        self._batches = GpuBatches(executor, self._plan)
        self._queues: dict[Share, deque[Work]] = defaultdict(deque)
        self._shares: dict[Work, Share] = {}
        self._planned: dict[Work, Planned] = {}
        self._in_flight: Counter[Share] = Counter()
        self._wanting = Counter(share_for(work.variant.stage.resources(), executor.nodes) for work in lookup.to_do)

    def run(self, stages: Mapping[str, Sequence[Work]]) -> Iterator[str]:
        """Does the work of these stages, and yields each one's name as soon as all its work has ended."""
        for name, works in stages.items():
            for work in works:
                self._order.add(work, *(parent for parent, _ in work.inputs))
            self._order.add(name, *works)
        self._order.prepare()
        while self._order.is_active() or self._in_flight.total():
            while ready := self._order.get_ready():
                for work_or_name in ready:
                    if isinstance(work_or_name, Work):
                        self._admit(work_or_name)
                    else:
                        self._order.done(work_or_name)
                        yield work_or_name
            for ticket in self._batches.next_batches():
                self._submit(ticket)
            for share, queue in self._queues.items():
                while queue and self._in_flight[share] < self._window(share):
                    self._hand_in_next(queue)
            if self._in_flight.total():
                self._collect()

    def _admit(self, work: Work) -> None:
        if broken := next((parent for parent, _ in work.inputs if parent in self.failures), None):
            self._settle(work, Failure(f"its input {broken.variant} was not made", follows=True))
        elif record := self._lookup.reusable(work, self.records):
            self.cached.add(work)
            self._settle(work, record)
        else:
            self._enqueue(work, self._quickest_share(work))
            self._batches.offer(work)

    def _quickest_share(self, work: Work) -> Share:
        """Free cores now can beat a turn on a GPU later."""
        wanted = work.variant.stage.resources()
        gpu = share_for(wanted, self._executor.nodes)
        if wanted.gpu != "if available" or not gpu.gpus:
            return gpu
        cores, on_gpus = Share(gpu.cpus), self._executor.at_once(gpu)
        beside = self._executor.at_once(cores) - on_gpus

        def turns(share: Share, at_once: int) -> int:
            return 1 + (len(self._queues[share]) + self._in_flight[share]) // at_once

        return cores if beside and turns(cores, beside) < turns(gpu, on_gpus) / wanted.gpu_gain else gpu

    def _enqueue(self, work: Work, share: Share) -> None:
        self._shares[work] = share
        self._queues[share].append(work)

    def _window(self, share: Share) -> int:
        """While batches run, no task is handed in to wait: it would take the core that the next batch needs."""
        batches = len(self._batches.running)
        return self._executor.at_once(share) - batches if batches else self._executor.window(share)

    def _hand_in_next(self, queue: deque[Work]) -> None:
        work, ticket = queue[0], None
        try:
            if planned := self._plan(work):
                ticket = planned.next_task(self._shares[work])
        except Exception as error:
            self._conclude(work, Failure.of(error))
        if ticket:
            self._submit(ticket)
        if not ticket or ticket.planned.handed == len(ticket.planned.plan):
            queue.popleft()

    def _plan(self, work: Work) -> Planned | None:
        """None once the work has ended."""
        if work not in self._planned and work not in self.records and work not in self.failures:
            self._progress.begin(work)
            try:
                self._planned[work] = Planned(work, assign(work, self._shares[work], self._store, self.records))
            except Exception as error:
                self._conclude(work, Failure.of(error))
        return self._planned.get(work)

    def _submit(self, ticket: Ticket) -> None:
        self._in_flight[ticket.share] += 1
        self._executor.submit(ticket, len(ticket.planned.plan) * max(1, self._wanting[ticket.share]))

    def _collect(self) -> None:
        ended = dict(self._executor.collect())
        self._in_flight.subtract(ticket.share for ticket in ended)
        batches = self._batches.running.intersection(ended)
        self._batches.running -= batches
        for ticket, outcome in ended.items():
            if self._planned.get(ticket.planned.work) is ticket.planned:
                (self._take_batch if ticket in batches else self._take)(ticket, outcome)
        self._progress.tick()

    def _take(self, ticket: Ticket, outcome: Outcome) -> None:
        work, share = ticket.planned.work, ticket.share
        may_leave_its_gpu = share.gpus and work.variant.stage.resources().gpu != "required"
        if isinstance(outcome, Failure) and outcome.of_gpu and may_leave_its_gpu:
            self._warn_of_gpu(work, outcome)
            del self._planned[work]
            self._progress.restart(work)
            if work in self._queues[share]:
                self._queues[share].remove(work)
            self._enqueue(work, Share(share.cpus))
        elif isinstance(outcome, OutputRecord | Failure):
            self._conclude(work, outcome)
        else:
            ticket.planned.running -= 1
            self._count(ticket, outcome)

    def _take_batch(self, ticket: Ticket, outcome: Outcome) -> None:
        work = ticket.planned.work
        if isinstance(outcome, Failure):
            self._warn_of_gpu(work, outcome)
            self._batches.has_failed = True
            return
        self._count(ticket, outcome)
        if not (ticket.planned.for_gpus or self._batches_of(work)):
            # The CPUs do its other tasks next, so that what follows it can start.
            self._queues[self._shares[work]].appendleft(work)

    def _warn_of_gpu(self, work: Work, failure: Failure) -> None:
        self._progress.warn(f"{work.variant.entry.name} goes on without the GPU: {failure.message}")

    def _count(self, ticket: Ticket, outcome: Outcome) -> None:
        planned = ticket.planned
        if new := set(ticket.places) - planned.done:
            planned.done |= new
            self._progress.advance(planned.work, len(new) / len(planned.plan), reused=outcome == "reused")
        if join := planned.join():
            self._cancel_batches(planned.work)
            self._submit(join)

    def _batches_of(self, work: Work) -> list[Ticket]:
        return [ticket for ticket in self._batches.running if ticket.planned.work is work]

    def _cancel_batches(self, work: Work) -> None:
        for ticket in self._batches_of(work):
            self._batches.running.remove(ticket)
            self._executor.cancel(ticket)
            self._in_flight[ticket.share] -= 1

    def _conclude(self, work: Work, outcome: OutputRecord | Failure) -> None:
        self._cancel_batches(work)
        planned, edited = self._planned.pop(work, None), self._hashes.edited(work.files)
        try:
            if isinstance(outcome, OutputRecord):
                outcome = self._store.publish(work.id, outcome.model_copy(update={"reusable": edited is None}))
            else:  # a run that finished the same work first has removed the pieces
                outcome = self._store.rival(work.id, sources_of(work, self.records)) or outcome
            if planned and (edited or isinstance(outcome, OutputRecord)):
                self._store.discard(planned.assignment.scratch)
        except OSError as error:
            outcome = Failure.of(error)
        if edited and isinstance(outcome, OutputRecord):
            self._progress.warn(f"{edited} changed after this process read it, so {work.variant} will not be reused.")
        self._settle(work, outcome)

    def _settle(self, work: Work, outcome: OutputRecord | Failure) -> None:
        if isinstance(outcome, OutputRecord):
            self.records[work] = outcome
        else:
            self.failures[work] = outcome
        self._progress.end(work, outcome, work in self.cached)
        self._order.done(work)
