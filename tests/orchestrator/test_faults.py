"""After any fault the next run gives the same results, redoes only unfinished work, and nothing is left running."""

import contextlib
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time

import psutil
import pytest

from echoform.orchestrator.run import run_pipeline
from tests.orchestrator.project import ORCHESTRATOR, finish, numbers, stages_of
from tests.waiting import wait_until

PIPELINE = """
    stages:
      n: {uses: Count, tasks: 12, noisy: true}
      add: {uses: Add, from: n, sweep: {plus: [1, 2]}}
      page: {uses: Page, from: add}
"""
TASKS = 12 + 2 + 1
RUN = ("run", "pipeline.yaml", "--json")
TWO_WORKERS = {"SLURM_CPUS_ON_NODE": "2"}
RAY_WINDOW = 4  # the tasks that two workers may have in hand


@pytest.fixture
def expected(project):
    result = project.write(PIPELINE).run(store=project.folder / "undisturbed")
    assert len(project.calls()) == TASKS
    return list(map(numbers, result.stages["add"]))


def check_next_run(project, expected, redone, store=None):
    result = project.run(store=store)
    assert result.failures == []
    assert list(map(numbers, result.stages["add"])) == expected
    assert len(result.reports) == 1
    assert len(project.calls()) <= TASKS + redone


@pytest.mark.long
def test_kill_9_at_20_random_moments(project, expected):
    processes = multiprocessing.get_context("forkserver")  # so that the moments fall in the run, not in its imports
    processes.set_forkserver_preload(["echoform.orchestrator.run", "echoform.contracts.writer"])

    def start(store):
        run = processes.Process(target=run_pipeline, args=[project.file], kwargs={"store": store, "address": "none"})
        run.start()
        wait_until(store.exists)
        return run, time.monotonic()

    run, began = start(project.folder / "timed")
    run.join()
    seconds, moments, killed = time.monotonic() - began, random.Random(0), 0
    project.calls()
    for attempt in range(100):
        run, _ = start(store := project.folder / f"store-{attempt}")
        time.sleep(seconds * moments.random())
        run.kill()
        run.join()
        check_next_run(project, expected, redone=1, store=store)
        killed += run.exitcode == -signal.SIGKILL
        seconds *= 1 if run.exitcode else 0.7  # it had finished: the machine is quicker now
        if killed == 20:
            break
    assert killed == 20


def ctrl_c(project, run):
    os.killpg(run.pid, signal.SIGINT)


def terminate_the_job(project, run):
    """As SLURM does: every process, at once."""
    for process in project.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            process.terminate()


def terminate_ray_first(project, run):
    """Signals arrive in no fixed order. Here the driver is already waiting for an answer from Ray's dead head."""
    (head,) = (process for process in project.processes() if process.name() == "gcs_server")
    head.terminate()
    time.sleep(3)
    terminate_the_job(project, run)


def terminate_the_driver(project, run):
    run.terminate()


def kill_the_driver(project, run):
    run.kill()


@pytest.mark.parametrize(
    ("stop", "address"),
    [
        (ctrl_c, "none"),
        (terminate_the_job, "none"),
        (kill_the_driver, "local"),
        *(
            pytest.param(stop, "local", marks=pytest.mark.long)
            for stop in (ctrl_c, terminate_the_job, terminate_ray_first, terminate_the_driver)
        ),
    ],
)
def test_a_stopped_run_resumes(project, expected, stop, address):
    (project.folder / "hold-6").touch()
    run = project.start(*RUN, "--address", address, **TWO_WORKERS)
    project.await_call("count 6")
    stop(project, run)
    done = finish(run)
    if stop is not kill_the_driver:
        assert (done.returncode, "Stopped." in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr
    wait_until(lambda: not project.processes(), seconds=30)
    (project.folder / "hold-6").unlink()
    check_next_run(project, expected, redone=1 if address == "none" else RAY_WINDOW)


@pytest.mark.long
def test_a_run_ends_when_its_own_ray_node_is_killed(project, expected):
    (project.folder / "hold-6").touch()
    run = project.start(*RUN, **TWO_WORKERS)
    project.await_call("count 6")
    (node,) = (process for process in project.processes() if process.name() == "raylet")
    node.kill()
    done = finish(run)
    assert (done.returncode, "Error: n: " in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr
    wait_until(lambda: not project.processes(), seconds=30)
    (project.folder / "hold-6").unlink()
    check_next_run(project, expected, redone=RAY_WINDOW)


@pytest.mark.long
def test_kill_9_on_ray_at_20_random_moments(project, expected):
    """Six fall in Ray's start, and the others just after some task has begun."""
    moments, log = random.Random(0), project.folder / "calls.log"
    for attempt in range(20):
        store = project.folder / f"store-{attempt}"
        run = project.start(*RUN, "--store", store, **TWO_WORKERS)
        if attempt < 6:
            wait_until(lambda attempt=attempt: len(project.processes()) >= 2 + attempt * 3 // 2 or log.exists())
        else:
            wait_until(lambda begun=attempt - 5: log.exists() and len(log.read_text().splitlines()) >= begun)
        time.sleep(0.02 * moments.random())
        run.kill()
        finish(run)
        wait_until(lambda: not project.processes(), seconds=60)
        check_next_run(project, expected, redone=RAY_WINDOW, store=store)


@pytest.mark.parametrize("address", ["none", pytest.param("local", marks=pytest.mark.long)])
def test_two_runs_on_one_store(project, expected, address):
    (project.folder / "hold-6").touch()
    runs = [project.start(*RUN, "--address", address, **TWO_WORKERS) for _ in range(2)]
    log = project.folder / "calls.log"
    wait_until(lambda: log.exists() and log.read_text().count("count 6") == 2)
    (project.folder / "hold-6").unlink()
    for run in runs:
        assert list(map(numbers, stages_of(finish(run))["add"])) == expected
    check_next_run(project, expected, redone=TASKS)


def test_a_full_disk(project):
    """The store is a 300 kB disk in a mount namespace. It fills half way through the tasks, and is then enlarged."""
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run(" ".join([*private, "true"]), shell=True, capture_output=True).returncode:
        pytest.skip("mount namespaces are not available")
    project.write(PIPELINE.replace("noisy: true", "width: 2000")).store.mkdir()
    script = """
        mount -t tmpfs -o size=300k disk runs
        "$0" run pipeline.yaml --address none; echo "exit $?"
        mount -o remount,size=30m runs
        "$0" run pipeline.yaml --address none && "$0" validate runs/latest/add/plus=2
    """
    done = subprocess.run(
        [*private, "sh", "-c", script, ORCHESTRATOR], cwd=project.folder, capture_output=True, text=True
    )
    assert (done.returncode, "exit 1" in done.stdout, "12 samples" in done.stdout) == (0, True, True), done.stderr
    assert "Error: n: [Errno 28] No space left on device" in done.stderr
    assert "Traceback" not in done.stderr
    assert len(project.calls()) == TASKS + 1


def test_a_task_with_parameters_in_it_has_one_name_in_every_process():
    program = (
        "from echoform.orchestrator.execution.tasks import pack, unpack; from echoform.contracts.units import Band;"
        "band = Band(center=9, bandwidth=1, points=2); back = unpack(packed := pack(band));"
        "print(packed.hex(), back == band and back.model_fields_set == band.model_fields_set)"
    )
    seeds = [os.environ | {"PYTHONHASHSEED": seed} for seed in "123"]
    (printed,) = {subprocess.check_output([sys.executable, "-c", program], env=seed, text=True) for seed in seeds}
    assert printed.endswith("True\n")
