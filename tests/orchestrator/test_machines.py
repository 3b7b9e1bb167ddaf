"""What a run takes of a machine, and what a task gets of it."""

import os

import pytest

from echoform.contracts import InputError, Resources
from echoform.orchestrator.execution.capacity import memory_bytes, this_machine
from echoform.orchestrator.execution.machines import Node, Share, share_for, spread
from echoform.orchestrator.execution.node_checks import check_node, versions

GIB = 2**30


@pytest.fixture
def large_machine(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "sysconf", {"SC_PAGE_SIZE": 4096, "SC_PHYS_PAGES": 256 * GIB // 4096}.get)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("groups", "files", "slurm", "workers", "gib"),
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, {}, 64, 256),
        ("0::/", {"cpu.max": "250000 100000", "memory.max": 8 * GIB}, {}, 2, 8),
        ("0::/", {"cpu.max": "50000 100000"}, {}, 1, 256),
        ("0::/slurm/job/step", {"slurm/job/memory.max": 2 * GIB, "slurm/job/step/memory.max": "max"}, {}, 2, 2),
        (
            "4:memory:/docker/x\n2:cpu,cpuacct:/docker/x",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": 300000,
                "cpu,cpuacct/cpu.cfs_period_us": 100000,
                "memory/memory.limit_in_bytes": 4 * GIB,
            },
            {},
            3,
            4,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, {}, 64, 256),
        ("0::/", {}, {"CPUS_ON_NODE": 8, "CPUS_PER_TASK": 4, "MEM_PER_NODE": 16384}, 4, 16),
        ("0::/", {}, {"CPUS_ON_NODE": 8, "MEM_PER_CPU": 2048}, 8, 16),
    ],
)
def test_a_job_takes_only_its_own_cpus_and_memory(
    large_machine, monkeypatch, tmp_path, groups, files, slurm, workers, gib
):
    for name, content in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    for name, value in slurm.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert (this_machine(tmp_path).cpus, memory_bytes(tmp_path)) == (workers, gib * GIB)


def test_a_node_with_another_version_of_a_library_is_refused(tmp_path):
    (tmp_path / "probe").touch()
    assert check_node(str(tmp_path), "probe", versions(), {}) == "done"
    with pytest.raises(InputError, match=r"numpy is at version [\d.]+, and at 1.0 on this machine"):
        check_node(str(tmp_path), "probe", versions() | {"numpy": "1.0"}, {})


def test_a_task_gets_what_the_best_node_can_give():
    nodes = [Node(16, 0), Node(4, 1)]
    assert share_for(Resources(cpus=32), nodes) == Share(16, 0)
    assert share_for(Resources(cpus=8, gpu="if available", gpu_share=0.25), nodes) == Share(4, 0.25)
    assert share_for(Resources(gpu="if available"), nodes[:1]) == Share(1, 0)
    with pytest.raises(InputError, match="needs a GPU"):
        share_for(Resources(gpu="required"), nodes[:1])


@pytest.mark.parametrize(
    ("tasks", "node", "gpus"),
    [
        (2, Node(16, 2), 1),
        (4, Node(16, 2), 0.5),
        (5, Node(16, 2), 0.3333),
        (99, Node(16, 2), 0.25),
        (99, Node(4, 4), 1),
    ],
)
def test_small_tasks_are_spread_over_all_gpus(tasks, node, gpus):
    assert spread(Share(1, 0.25), tasks, [node]) == Share(1, gpus)
