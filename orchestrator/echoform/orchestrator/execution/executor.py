"""Where tasks run, and the simplest such place: this process."""

import contextlib
import importlib.util
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence

from ..cache.identity import Work
from ..cache.store import Store
from .capacity import this_machine
from .machines import Node, Share
from .planned import Ticket
from .tasks import Failure, Outcome, attempt


class Executor(ABC):
    nodes: Sequence[Node]

    @abstractmethod
    def at_once(self, share: Share) -> int:
        """How many tasks of this size can run at a time."""

    @abstractmethod
    def window(self, share: Share) -> int:
        """How many tasks of this size to hand in at a time."""

    def check(self, store: Store, works: Sequence[Work]) -> None:  # noqa: B027
        """Called before the first task. Refuses what would fail, or differ, on some worker."""

    @abstractmethod
    def submit(self, ticket: Ticket, among: int) -> None:
        """Hand in a task, one among about so many that want the same share."""

    @abstractmethod
    def cancel(self, ticket: Ticket) -> None:
        """Stop a task that has not been collected. It never will be."""

    @abstractmethod
    def collect(self) -> list[tuple[Ticket, Outcome]]:
        """Wait for tasks to end. It may return none."""


class InProcess(Executor):
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self.nodes = [this_machine()]
        self._queue: deque[Ticket] = deque()
        self._limits = stack.enter_context(contextlib.ExitStack())
        self._limited: Work | None = None

    def at_once(self, share: Share) -> int:
        return 1

    def window(self, share: Share) -> int:
        return 0 if self._queue else 1

    def submit(self, ticket: Ticket, among: int) -> None:
        self._queue.append(ticket)

    def cancel(self, ticket: Ticket) -> None:
        self._queue.remove(ticket)

    def collect(self) -> list[tuple[Ticket, Outcome]]:
        ticket = self._queue.popleft()
        work = ticket.planned.work
        if work is not self._limited and importlib.util.find_spec("threadpoolctl"):
            import threadpoolctl

            self._limits.close()
            self._limits.enter_context(threadpoolctl.threadpool_limits(ticket.share.cpus))
            self._limited = work
        try:
            return [(ticket, attempt(*ticket.call))]
        except SystemExit as error:  # a plugin's; in a Ray worker it means a stop, and Ray tries the task again
            return [(ticket, Failure.of(error))]
