"""What there is to run on, and what a task gets of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from echoform.contracts import InputError, Resources

_GPU_STEPS = 10_000  # the finest part of a GPU that Ray assigns


@dataclass(frozen=True)
class Share:
    """What one task gets."""

    cpus: int = 1
    gpus: float = 0.0


@dataclass(frozen=True)
class Node:
    cpus: int
    gpus: int

    def holds(self, share: Share) -> int:
        """How many such tasks at a time."""
        return int(min(self.cpus // share.cpus, self.gpus / share.gpus if share.gpus else math.inf))


def share_for(wanted: Resources, nodes: Sequence[Node]) -> Share:
    """As much of a request as the best node can meet, so that no task waits for ever. `if faster` gets CPUs here."""
    with_gpus = [] if wanted.gpu in ("no", "if faster") else [node for node in nodes if node.gpus >= wanted.gpu_share]
    if wanted.gpu == "required" and not with_gpus:
        gpus = "a GPU" if wanted.gpu_share <= 1 else f"{wanted.gpu_share:g} GPUs"
        raise InputError(f"it needs {gpus}, which no machine in this run has")
    cpus = min(wanted.cpus, max(node.cpus for node in with_gpus or nodes))
    return Share(cpus, wanted.gpu_share if with_gpus else 0.0)


def spread(share: Share, tasks: int, nodes: Sequence[Node]) -> Share:
    """A larger part of a GPU where the tasks are few. Ray fills one GPU before it uses the next."""
    able = [node for node in nodes if node.holds(share)]
    gpus = sum(node.gpus for node in able)
    if not 0 < share.gpus < 1 or gpus < 2:
        return share
    at_once = min(tasks, sum(node.cpus // share.cpus for node in able))
    return Share(share.cpus, max(share.gpus, _GPU_STEPS // math.ceil(at_once / gpus) / _GPU_STEPS))
