"""The default executor: a private Ray instance, which is gone when the run is."""

import ipaddress
import json
import os
from pathlib import Path

import psutil
import pytest

from echoform.contracts import load
from tests.orchestrator.project import finish, numbers, stages_of
from tests.waiting import wait_until

PIPELINE = """
    stages:
      n: {uses: Count, tasks: 8, noisy: true}
      add: {uses: Add, from: n, sweep: {plus: [1, 2]}}
      probe: {uses: Probe, sweep: {cpus: [1, 64]}}
"""


def addresses_of(processes):
    found = set()
    for process in processes:
        try:
            found |= {end.ip for one in process.net_connections() for end in (one.laddr, one.raddr) if end}
        except psutil.NoSuchProcess:
            continue
    return [getattr(address, "ipv4_mapped", None) or address for address in map(ipaddress.ip_address, found)]


def test_a_run_stays_private_and_within_its_cores_and_outlives_a_killed_worker(project):
    (project.folder / "crash-2").touch()
    (project.folder / "hold-5").touch()
    run = project.write(PIPELINE).start("run", "pipeline.yaml", "--json", SLURM_CPUS_ON_NODE="2", OMP_NUM_THREADS="8")
    project.await_call("count 5")
    addresses = addresses_of(project.processes())
    ray_folder = Path(next(p for p in project.processes() if p.name() == "raylet").environ()["HOME"])
    permissions = ray_folder.stat().st_mode & 0o777
    (project.folder / "hold-5").unlink()
    stages = stages_of(finish(run))

    assert permissions == 0o700
    assert addresses
    assert all(address.is_loopback for address in addresses)
    wait_until(lambda: not project.processes(), seconds=20)
    assert not ray_folder.exists()
    assert project.calls().count("count 2") == 2

    narrow, wide = (load(one["outputs"]["features"]) for one in stages["probe"])
    assert {*narrow["may"], *narrow["can"]} == {1}
    assert {*wide["may"], *wide["can"]} == {min(2, os.cpu_count())}
    assert set(narrow["home"]) == {os.environ["HOME"]}

    alone = project.run(store=project.folder / "alone").stages
    assert list(map(numbers, stages["add"])) == list(map(numbers, alone["add"]))


@pytest.mark.long
def test_tasks_larger_than_rays_memory_pass_and_a_deadly_variant_fails_alone(project):
    project.write(f"stages: {{heavy: {{uses: Heavy, sweep: {{size: [{2**28}, 0]}}}}}}")
    done = project.command("run", "pipeline.yaml", "--json")
    large, deadly = json.loads(done.stdout)["stages"]["heavy"]
    assert (done.returncode, numbers(large)) == (1, [2**28] * 3)
    assert "died" in deadly["error"]
