"""The rules for using GPUs. The GPUs are declared, not real."""

import subprocess
import sys

import pytest

from echoform.contracts import load
from echoform.orchestrator.execution import capacity
from echoform.simulator import costs
from tests.orchestrator.declared import Declared
from tests.orchestrator.project import CHECKOUT, numbers
from tests.waiting import PATIENCE


@pytest.fixture
def run_on(project, monkeypatch):
    def run(settings, cpus, gpus, slowness=1):
        machine = Declared(cpus, gpus, slowness)
        project.write(f"stages: {{n: {{uses: Either, {settings}}}}}")
        machine.variants = machine.run(project, monkeypatch=monkeypatch).stages["n"]
        return machine

    return run


def devices(variant):
    return load(variant.outputs["features"])["device"].tolist()


def warnings(project):
    return [line for line in project.console.file.getvalue().splitlines() if "GPU" in line]


@pytest.mark.parametrize(("cpus", "tasks"), [(1, 20), (1, 21), (2, 40), (2, 42), (4, 80), (4, 84), (4, 200)])
def test_a_gpu_is_reserved_only_where_it_shortens_the_run(run_on, cpus, tasks):
    machine, alone = run_on(f"tasks: {tasks}", cpus, 1), 2 * tasks / cpus
    assert numbers(machine.variants[0]) == list(range(tasks))
    assert bool(machine.on_gpus) == (alone > 40)
    assert machine.now <= alone + (2 if machine.on_gpus else 0)  # a core ends the task that it has begun


def test_a_large_job_keeps_every_gpu_busy_and_the_free_cores(run_on):
    machine = run_on("tasks: 300, seconds: 40, gain: 20", cpus=8, gpus=3)
    assert numbers(machine.variants[0]) == list(range(300))
    ideal = (300 * 40 + 3 * 20 * 40) / (5 + 3 * 20)
    assert machine.now < ideal + 40
    assert machine.busy["gpus"] > 0.9 * 3 * ideal
    assert devices(machine.variants[0]).count("cpu") >= 5 * ideal // 40


def test_a_sweep_of_small_variants_counts_as_one_job(run_on):
    machine = run_on("tasks: 10, plain: 1, sweep: {repeat: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}", cpus=2, gpus=1)
    assert [numbers(variant) for variant in machine.variants] == [list(range(10))] * 10
    assert devices(machine.variants[0]) == ["cpu"] * 10
    assert devices(machine.variants[-1]) == ["cpu"] + ["gpu"] * 9
    assert machine.now < 0.7 * 100


def test_the_cores_never_wait_for_a_gpu_that_is_slower_than_estimated(run_on, project):
    machine = run_on("tasks: 120", cpus=4, gpus=1, slowness=1000)
    assert devices(machine.variants[0]) == ["cpu"] * 120
    assert machine.now == 2 * 120 / 3
    assert len(machine.on_gpus) == 1
    assert not machine.ends


def test_a_gpu_that_fails_leaves_the_work_to_the_cores_and_says_why(run_on, project):
    machine = run_on("tasks: 100, start: 1, on_gpu: fails, sweep: {repeat: [0, 1]}", cpus=4, gpus=2)
    assert [devices(variant) for variant in machine.variants] == [["cpu"] * 100] * 2
    assert warnings(project) == ["n goes on without the GPU: its driver is too old"]
    assert len(machine.on_gpus) == 2
    assert machine.now < 2 * 200 / 4 + 4


@pytest.mark.parametrize("tasks", [1, 20])
def test_so_does_one_that_was_taken_as_available(run_on, project, tasks):
    machine = run_on(f"tasks: {tasks}, gpu: if available, on_gpu: fails, sweep: {{repeat: [0, 1]}}", cpus=2, gpus=1)
    assert [devices(variant) for variant in machine.variants] == [["cpu"] * tasks] * 2
    assert warnings(project) == ["n goes on without the GPU: its driver is too old"]


def test_where_it_is_required_that_is_an_error(run_on):
    (variant,) = run_on("tasks: 3, gpu: required, on_gpu: fails", cpus=2, gpus=1).variants
    assert (variant.failure.message, variant.failure.bad_input) == ("its driver is too old", True)


def test_a_task_with_no_use_for_a_gpu_reserves_none(run_on):
    machine = run_on("tasks: 3, plain: 1, gpu: required", cpus=2, gpus=1)
    assert devices(machine.variants[0]) == ["cpu", "gpu", "gpu"]
    assert len(machine.on_gpus) == 2


@pytest.mark.parametrize(("gain", "on_gpus", "seconds"), [(1.5, 4, 60), (50, 16, 4.8)])
def test_trainings_take_free_cores_where_waiting_for_a_gpu_would_be_slower(run_on, gain, on_gpus, seconds):
    settings = f"gpu: if available, share: 0.25, seconds: 60, gain: {gain}, start: 0"
    machine = run_on(f"{settings}, sweep: {{repeat: {list(range(16))}}}", cpus=16, gpus=1)
    assert (len(machine.on_gpus), machine.now) == (on_gpus, pytest.approx(seconds))


def test_a_stopped_run_goes_on_from_what_either_device_finished(project, monkeypatch):
    class Stopping(Declared):
        def collect(self):
            if self.now > 80:
                raise KeyboardInterrupt
            return super().collect()

    with pytest.raises(KeyboardInterrupt):
        Stopping(2, 1).run(project.write("stages: {n: {uses: Either, tasks: 150, gain: 5}}"), monkeypatch=monkeypatch)
    before = project.calls()
    assert {call.split()[2] for call in before} == {"cpu", "gpu"}
    monkeypatch.undo()
    assert numbers(project.run(store=project.folder / "store-0").stages["n"][0]) == list(range(150))
    assert len(before) + len(project.calls()) == 150


class Planning(Declared):
    """Stops before any task runs."""

    def collect(self):
        raise KeyboardInterrupt


@pytest.mark.parametrize(("start", "step", "gpus"), [(40, 3, 0), (40, 1, 0), (3, 1, 1), (40, 0.1, 2)])
def test_the_demos_ships_take_the_gpus_that_win_back_their_start(project, monkeypatch, start, step, gpus):
    monkeypatch.setattr(costs, "_COMPILING_SECONDS", start)
    monkeypatch.setattr(costs, "_LOADING_SECONDS", start)
    project.file.write_text((CHECKOUT / "pipeline.yaml").read_text())
    machine = Planning(8, 2)
    with pytest.raises(KeyboardInterrupt):
        machine.run(project, f"stages.echoes.phi.step={step}", monkeypatch=monkeypatch)
    assert len(machine.on_gpus) == gpus
    assert len(machine.submitted) >= 8


def test_a_simulation_says_why_its_gpu_failed(project, monkeypatch):
    monkeypatch.setattr(capacity, "_count_gpus", lambda: 1)
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    monkeypatch.setattr(costs, "_SECONDS_PER_TRIANGLE", 10)
    targets = "{plate: {builtin: plate, width: 1, height: 1}}"
    project.write(f"stages: {{n: {{uses: simulate, targets: {targets}, frequency: 1e9, theta: 90, phi: [0, 1, 2]}}}}")
    assert len(load(project.run().stages["n"][0].outputs["echoes"])) == 3
    (warning,) = warnings(project)
    assert warning.startswith("n goes on without the GPU") and "not installed" in warning

    failure = project.run("stages.n.device=cuda").stages["n"][0].failure
    assert failure.bad_input and "not installed" in failure.message


@pytest.mark.long
def test_on_ray_a_gpu_that_hangs_is_overtaken_and_set_free(project):
    project.write("""
        stages:
          n: {uses: Either, tasks: 50, start: 0, on_gpu: hangs}
          next: {uses: Either, from: n, gpu: required}
    """)
    program = (
        "from echoform.orchestrator.execution import machines, on_ray;"
        "from echoform.orchestrator.run import run_pipeline;"
        "on_ray.this_machine = lambda: machines.Node(2, 1);"
        "assert not run_pipeline('pipeline.yaml').failures"
    )
    subprocess.run([sys.executable, "-c", program], cwd=project.folder, check=True, timeout=PATIENCE)
    on_cpus = [f"either {task} cpu" for task in range(50)]
    assert sorted(project.calls()) == sorted([*on_cpus, "either 49 gpu", "either 0 gpu"])
