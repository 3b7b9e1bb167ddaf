"""Tasks on Ray: an instance of our own, or a cluster."""

import contextlib
import logging
import os
import signal
import sys
import threading
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from echoform.contracts import InputError

from ..cache.identity import Work
from ..cache.store import Store
from .embedded import QUIET, embedded_ray, loopback_environment
from .executor import Call, Executor
from .machines import Node, Share, environment, this_machine, thread_limits
from .node_checks import check_code, check_store
from .tasks import Failure, Outcome, attempt, pack


class _OnRay(Executor):
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self._functions: dict[Share, Any] = {}
        self._running: dict[Any, tuple[Work, Share]] = {}

    def window(self, share: Share) -> int:
        # Twice what fits, so that no worker waits for the next task, and a join never queues behind a whole stage.
        return 2 * sum(node.cpus // share.cpus for node in self.nodes)

    def submit(self, work: Work, call: Call, share: Share) -> None:
        if share not in self._functions:
            self._functions[share] = self._function_for(share)
        self._running[self._functions[share].remote(*call)] = work, share

    def collect(self) -> list[tuple[Work, Share, Outcome]]:
        import ray

        ended, others = ray.wait(list(self._running), timeout=1)
        if ended and others:
            ended += ray.wait(others, num_returns=len(others), timeout=0)[0]
        return [(*self._running.pop(reference), _outcome_of(reference)) for reference in ended]

    def _function_for(self, share: Share) -> Any:
        import ray

        # Ray keeps a pool of workers for each environment, so a worker's libraries keep the threads they start with.
        options: dict[str, Any] = {"num_cpus": share.cpus, "num_gpus": share.gpus}
        if share != Share():
            options["runtime_env"] = {"env_vars": thread_limits(share.cpus) | {"ECHOFORM_GPU": str(share.gpus > 0)}}
        # Workers are reused, as imports are costly. But CUDA stays on the first card that a process saw.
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
                runtime_env = {"env_vars": thread_limits(1) | variables}
                ray.init(address=address, runtime_env=runtime_env, logging_level=logging.ERROR)
        finally:
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_terminate)

    def _check_nodes(self, store: Store, works: Sequence[Work]) -> None:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        token = f"work/{uuid.uuid4().hex}.probe"
        stages = {work.code: work.variant for work in works}
        calls: list[Call] = [(check_store, store.location, token)]
        calls += [(check_code, pack(variant.stage), code, variant.entry.name) for code, variant in stages.items()]
        function: Any = ray.remote(num_cpus=0)(attempt)
        store.write(token, b"")
        try:
            asked = []
            for node in _working_nodes():
                there = function.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False))
                asked += [(node["NodeManagerAddress"], there.remote(*call)) for call in calls]
            for address, reference in asked:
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
        self._wait_for_address = stack.enter_context(embedded_ray(machine.cpus, machine.gpus))
        self._connected = False

    def check(self, store: Store, works: Sequence[Work]) -> None:
        if not store.is_folder:
            self._join()
            self._check_nodes(store, ())

    def submit(self, work: Work, call: Call, share: Share) -> None:
        self._join()
        super().submit(work, call, share)

    def _join(self) -> None:
        if not self._connected:
            self._stack.enter_context(environment(loopback_environment()))
            import ray  # noqa: F401  (while the instance is still starting)

            self._connect(self._wait_for_address(), {"HOME": os.environ.get("HOME") or str(Path.home())})
            self._connected = True


class OnCluster(_OnRay):
    def __init__(self, stack: contextlib.ExitStack, address: str) -> None:
        super().__init__(stack)
        stack.enter_context(environment(QUIET))
        try:
            self._connect(address, {})
        except (ConnectionError, ValueError) as error:
            raise InputError(f"cannot use the Ray cluster at '{address}': {error}") from None
        found = [node["Resources"] for node in _working_nodes()]
        self.nodes = [Node(int(resources["CPU"]), int(resources.get("GPU", 0))) for resources in found]
        if not self.nodes:
            raise InputError(f"no node of the Ray cluster at '{address}' offers a CPU")

    def check(self, store: Store, works: Sequence[Work]) -> None:
        self._check_nodes(store, works)


def _working_nodes() -> list[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]


def _outcome_of(reference: Any) -> Outcome:
    import ray

    try:
        outcome: Outcome = ray.get(reference)
    except ray.exceptions.RayError as error:  # the worker died each time, or cannot import Echoform
        return Failure(str(error))
    return outcome
