"""Where tasks run, and the simplest such place: this process."""

import contextlib
import importlib.util
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from echoform.contracts import InputError
from echoform.contracts.plugins import install_hint

from ..cache.identity import Work
from ..cache.store import Store
from .allowance import this_machine
from .machines import Node, Share
from .tasks import Failure, Outcome, attempt

Call = tuple[Callable[..., Outcome], *tuple[Any, ...]]
"""A function of `tasks`, then its arguments."""


class Executor(ABC):
    nodes: Sequence[Node]

    @abstractmethod
    def window(self, share: Share) -> int:
        """How many tasks of this size to hand in at a time."""

    @abstractmethod
    def check(self, store: Store, works: Sequence[Work]) -> None:
        """Called before the first task. Refuses what would fail, or differ, on some worker."""

    @abstractmethod
    def submit(self, work: Work, call: Call, share: Share, among: int) -> None:
        """Hand in a task, one among about so many that want the same share."""

    @abstractmethod
    def collect(self) -> list[tuple[Work, Share, Outcome]]:
        """Wait for tasks to end. It may return none."""


class InProcess(Executor):
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self.nodes = [this_machine()]
        self._queue: deque[tuple[Work, Call, Share]] = deque()
        self._limits = stack.enter_context(contextlib.ExitStack())
        self._limited: Work | None = None

    def window(self, share: Share) -> int:
        return 0 if self._queue else 1

    def check(self, store: Store, works: Sequence[Work]) -> None:
        """The only worker is this process."""

    def submit(self, work: Work, call: Call, share: Share, among: int) -> None:
        self._queue.append((work, call, share))

    def collect(self) -> list[tuple[Work, Share, Outcome]]:
        work, call, share = self._queue.popleft()
        if work is not self._limited and importlib.util.find_spec("threadpoolctl"):
            import threadpoolctl

            self._limits.close()
            self._limits.enter_context(threadpoolctl.threadpool_limits(share.cpus))
            self._limited = work
        try:
            return [(work, share, attempt(*call))]
        except SystemExit as error:  # a plugin's; in a Ray worker it means a stop, and Ray tries the task again
            return [(work, share, Failure.of(error))]


@contextlib.contextmanager
def open_executor(address: str | None) -> Iterator[Executor]:
    """`none` is this process, no address a Ray instance of our own, and anything else a cluster."""
    with contextlib.ExitStack() as stack:
        if address and address.casefold() == "none":
            yield InProcess(stack)
            return
        if importlib.util.find_spec("ray") is None:
            raise InputError(f"Ray is not installed. {install_hint('all')} Or run with --address none.")
        from .on_ray import OnCluster, OnEmbeddedRay

        yield OnCluster(stack, address) if address and address != "local" else OnEmbeddedRay(stack)
