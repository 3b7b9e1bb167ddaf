"""What there is to run on, and what a task gets of it."""

import contextlib
import ctypes
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from echoform.contracts import InputError, Resources

_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA")


@dataclass(frozen=True)
class Node:
    cpus: int
    gpus: int


@dataclass(frozen=True)
class Share:
    """What one task gets."""

    cpus: int = 1
    gpus: float = 0.0


def share_for(wanted: Resources, nodes: Sequence[Node]) -> Share:
    """As much of a request as the best node can meet, so that no task waits for ever."""
    with_gpus = [] if wanted.gpu == "no" else [node for node in nodes if node.gpus >= wanted.gpu_share]
    if wanted.gpu == "required" and not with_gpus:
        raise InputError("it needs a GPU, and no machine in this run has one")
    cpus = min(wanted.cpus, max(node.cpus for node in with_gpus or nodes))
    return Share(cpus, wanted.gpu_share if with_gpus else 0.0)


def this_machine() -> Node:
    """Only what this process may use, under SLURM or in a container too."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    with contextlib.suppress(KeyError, ValueError):
        limits.append(int(os.environ["SLURM_CPUS_ON_NODE"]))
    with contextlib.suppress(OSError, ValueError):  # the quota is `max` where there is none
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        limits.append(quota // period)
    return Node(max(1, min(limits)), _count_gpus())


def thread_limits(threads: int) -> dict[str, str]:
    return {f"{library}_NUM_THREADS": str(threads) for library in _THREAD_VARIABLES}


@contextlib.contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _count_gpus() -> int:
    """Asked of the CUDA driver, which honours CUDA_VISIBLE_DEVICES and is far quicker to load than torch."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return count.value if driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 else 0
