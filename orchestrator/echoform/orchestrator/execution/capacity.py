"""What this process may use of its machine, under SLURM or in a container too."""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from pathlib import Path

from .machines import Node

_MIB = 2**20
_RAY_BYTES = 768 * _MIB  # its own processes, its object store and the run
_WORKER_BYTES = 512 * _MIB  # a worker that has imported torch


def this_machine(root: Path = Path("/")) -> Node:
    """One worker for each CPU that the job was given, and no more than its memory holds."""
    workers = min(*_cpu_limits(root), (memory_bytes(root) - _RAY_BYTES) // _WORKER_BYTES)
    return Node(max(1, workers), _count_gpus())


def memory_bytes(root: Path = Path("/")) -> int:
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [_slurm("MEM_PER_NODE") * _MIB, _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE") * _MIB]
    for group in _control_groups(root, "memory"):
        limits += _numbers_in(group / "memory.max") + _numbers_in(group / "memory.limit_in_bytes")
    return min(limit for limit in limits if limit > 0)


def _cpu_limits(root: Path) -> Iterator[int]:
    yield len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    yield from filter(None, (_slurm("CPUS_ON_NODE"), _slurm("CPUS_PER_TASK")))
    for group in _control_groups(root, "cpu"):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        match [number for name in files for number in _numbers_in(group / name)]:
            case [quota, period] if quota > 0:
                yield quota // period


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """This process's groups of version 1 and 2, and those above them, whose limits hold as well."""
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                yield from (root / "sys/fs/cgroup" / controllers / level for level in (group, *group.parents))


def _numbers_in(file: Path) -> list[int]:
    try:
        return [int(word) for word in file.read_text().split()]
    except (OSError, ValueError):  # no such limit, or `max`
        return []


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def _count_gpus() -> int:
    """Asked of the CUDA driver, which honours CUDA_VISIBLE_DEVICES and is far quicker to load than torch."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return count.value if driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 else 0
