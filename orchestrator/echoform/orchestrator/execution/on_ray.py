"""Tasks on Ray: an instance of our own, or a cluster."""

import contextlib
import logging
import os
import signal
import socket
import sys
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from echoform.contracts import InputError

from ..cache.identity import Work
from ..cache.store import Store
from .capacity import memory_bytes, this_machine
from .embedded import QUIET, embedded_ray, loopback_environment
from .executor import Executor
from .machines import Node, Share, spread
from .node_checks import check_node, versions
from .planned import Ticket
from .tasks import Failure, Outcome, attempt, pack

_NODE_ID = "ray.io/node-id"
_CONNECT_SECONDS = 5
_STRANDED = Failure("the last node that could run it is gone")


class _OnRay(Executor):
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self._functions: dict[Share, Any] = {}
        self._running: dict[Any, Ticket] = {}
        self._members: dict[str, tuple[str, Node]] = {}
        """The address and size of each node that was there at the start, by id. No other has been checked."""

    def at_once(self, share: Share) -> int:
        return sum(node.holds(share) for node in self.nodes)

    def window(self, share: Share) -> int:
        # Twice what fits, so that no worker waits for the next task, and a join never queues behind a whole stage.
        return 2 * self.at_once(share)

    def submit(self, ticket: Ticket, among: int) -> None:
        given = spread(ticket.share, among, self.nodes)
        if given not in self._functions:
            self._functions[given] = self._function_for(given)
        self._running[self._functions[given].remote(*ticket.call)] = ticket

    def cancel(self, ticket: Ticket) -> None:
        import ray

        reference = next(key for key, running in self._running.items() if running is ticket)
        del self._running[reference]
        ray.cancel(reference, force=True)

    def collect(self) -> list[tuple[Ticket, Outcome]]:
        import ray

        ended, others = ray.wait(list(self._running), timeout=1)
        if not ended:
            return self._stranded()
        if others:
            ended += ray.wait(others, num_returns=len(others), timeout=0)[0]
        return [(self._running.pop(reference), _outcome_of(reference)) for reference in ended]

    def _stranded(self) -> list[tuple[Ticket, Outcome]]:
        """Ray would keep a task waiting for ever once the last node that could run it is gone."""
        left = [node for name, (_, node) in _working_nodes().items() if name in self._members]
        lost = [key for key, ticket in self._running.items() if not any(node.holds(ticket.share) for node in left)]
        return [(self._running.pop(key), _STRANDED) for key in lost]

    def _function_for(self, share: Share) -> Any:
        import ray

        options: dict[str, Any] = {"num_cpus": share.cpus, "num_gpus": share.gpus}
        options["label_selector"] = {_NODE_ID: f"in({','.join(self._members)})"}
        # Ray keeps a pool of workers for each environment, so a worker's libraries keep the threads they start with.
        if share != Share():
            options["runtime_env"] = {"env_vars": _thread_limits(share.cpus) | {"ECHOFORM_GPU": str(share.gpus > 0)}}
        # Workers are reused, as imports are costly. But CUDA stays on the first GPU that a process saw.
        options["max_calls"] = int(share.gpus > 0 and any(node.gpus > 1 for node in self.nodes))
        return ray.remote(**options)(attempt)

    def _connect(self, address: str, variables: dict[str, str]) -> None:
        import ray

        if ray.is_initialized():
            raise InputError("this process is connected to Ray already; call ray.shutdown() first")
        on_terminate = signal.getsignal(signal.SIGTERM)
        self._stack.callback(ray.shutdown)
        try:
            with contextlib.chdir("/"):  # Ray puts the working directory, whatever it holds, on its workers' path
                runtime_env = {"env_vars": _thread_limits(1) | variables}
                ray.init(address=address, runtime_env=runtime_env, logging_level=logging.ERROR)
        finally:
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_terminate)
        self._members = _working_nodes()

    def _check_nodes(self, store: Store, works: Sequence[Work]) -> None:
        import ray

        token = f"work/{uuid.uuid4().hex}.probe"
        variants = {work.code: work.variant for work in works}
        stages = {code: (variant.entry.name, pack(variant.stage)) for code, variant in variants.items()}
        call = (check_node, store.location, token, versions(), stages)
        function: Any = ray.remote(num_cpus=0)(attempt)
        store.write(token, b"")
        try:
            asked = {name: function.options(label_selector={_NODE_ID: name}).remote(*call) for name in self._members}
            for name, reference in asked.items():
                address, _ = self._members[name]
                while not ray.wait([reference], timeout=1)[0]:
                    if name not in _working_nodes():
                        raise OSError(f"the node {address} left the cluster while it was being checked")
                if isinstance(outcome := _outcome_of(reference), Failure):
                    raise InputError(f"on the node {address}: {outcome.message}")
        finally:
            store.remove([token])


class OnEmbeddedRay(_OnRay):
    def __init__(self, stack: contextlib.ExitStack) -> None:
        super().__init__(stack)
        if getattr(sys.modules.get("ray._private.ray_constants"), "ENABLE_RAY_CLUSTER", False):
            raise InputError(
                "Ray was imported before this run and would listen on every interface; import it afterwards"
            )
        self.nodes = [machine := this_machine()]
        self._wait_for_address = stack.enter_context(embedded_ray(machine.cpus, machine.gpus, memory_bytes()))

    def check(self, store: Store, works: Sequence[Work]) -> None:
        self._stack.enter_context(_environment(loopback_environment()))
        import ray  # noqa: F401  (while the instance is still starting)

        self._connect(self._wait_for_address(), {"HOME": os.environ.get("HOME") or str(Path.home())})
        if not store.is_folder:
            self._check_nodes(store, ())


class OnCluster(_OnRay):
    def __init__(self, stack: contextlib.ExitStack, address: str) -> None:
        super().__init__(stack)
        stack.enter_context(_environment(QUIET))
        try:
            if address != "auto":
                _knock(address)
            self._connect(address, {})
        except (OSError, ValueError) as error:
            raise InputError(f"cannot use the Ray cluster at '{address}': {error}") from None
        self.nodes = [node for _, node in self._members.values()]
        if not self.nodes:
            raise InputError(f"no node of the Ray cluster at '{address}' offers a CPU")

    def check(self, store: Store, works: Sequence[Work]) -> None:
        self._check_nodes(store, works)


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def _thread_limits(threads: int) -> dict[str, str]:
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


def _knock(address: str) -> None:
    """Ray itself goes on trying a wrong address for minutes."""
    parts = urlsplit(f"//{address}")
    if "/" in address or not (parts.hostname and parts.port):
        raise ValueError("expected the head's HOST:PORT, auto or none")
    socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()


def _working_nodes() -> dict[str, tuple[str, Node]]:
    import ray

    # Ray waits a minute for a dead head and takes no signal meanwhile, so another thread does the waiting.
    with ThreadPool(1) as thread:
        nodes = thread.apply(ray.nodes)
    found = {}
    for node in nodes:
        if node["Alive"] and (cpus := int(node["Resources"].get("CPU", 0))):
            found[node["NodeID"]] = node["NodeManagerAddress"], Node(cpus, int(node["Resources"].get("GPU", 0)))
    return found


def _outcome_of(reference: Any) -> Outcome:
    import ray

    try:
        outcome: Outcome = ray.get(reference)
    except ray.exceptions.RayTaskError as error:  # tasks catch their own errors, so this one never began
        return Failure(f"the worker cannot run Echoform: {str(error).strip().splitlines()[-1]}")
    except ray.exceptions.TaskUnschedulableError:  # Ray noticed before `_stranded` did
        return _STRANDED
    except ray.exceptions.RayError as error:  # the worker died at each try
        return Failure(str(error))
    return outcome
