"""What can be shown of the CUDA path with no GPU: that it links, and that its logic equals the CPU's."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from echoform.contracts import InputError
from echoform.simulator import scatter
from echoform.simulator.solver import devices
from echoform.simulator.solver.cores import Cpu
from echoform.simulator.solver.kernels.lanes import accumulate
from echoform.simulator.targets import builtin, shapes
from tests.simulator.cuda_simulated import CASES, arrays

pytest.importorskip("numba_cuda")

BUDGETS = {
    "find_light": (185, 450),
    "index_light": (40, 0),
    "start_wave": (35, 0),
    "settle_wave": (100, 300),
    "search_wave": (110, 450),
    "reflect_wave": (75, 100),
    "follow_wave": (260, 700),
    "add_edge_waves": (175, 600),
    "form_fields": (25, 0),
}
"""Kilobytes of code, and bytes spilled. A GPU waits for its instructions, so a kernel that grows gets slower."""


def run(script, *arguments, **environment):
    command = [sys.executable, Path(__file__).with_name(script), *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def printed(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def linked():
    return printed(run("cuda_linked.py"))


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """The arrays of each case, and the name and the number of aspects of each of its launches."""
    file = tmp_path_factory.mktemp("simulated") / "echoes.npz"
    launches = printed(run("cuda_simulated.py", file, NUMBA_ENABLE_CUDASIM="1", NUMBA_DISABLE_JIT="1"))
    return np.load(file), launches


def aspects_of(launches, kernel):
    return [aspects for name, aspects in launches if name == kernel]


def test_every_kernel_links_for_both_generations(linked):
    sources = Path(devices.__file__).parent.glob("kernels/cuda*.py")
    assert len(linked) == sum(source.read_text().count("@cuda_entry_point") for source in sources)
    assert all(kernel[capability]["code"] > 0 for kernel in linked.values() for capability in ("8.0", "9.0"))


def test_the_link_fails_with_a_table_that_is_not_packed():
    result = run("cuda_linked.py", "--unpacked")
    assert result.returncode != 0
    assert "too much global constant data" in result.stderr


@pytest.mark.parametrize("kernel", BUDGETS)
def test_the_exact_methods_kernels_stay_small(linked, kernel):
    kilobytes, spills = BUDGETS[kernel]
    for figures in linked[kernel].values():
        assert figures["code"] <= 1000 * kilobytes
        assert figures["spills"] <= spills
        assert figures["registers"] <= 128


def test_shared_grids_are_added_to_atomically(linked):
    atomic = {name for name, kernel in linked.items() if kernel["8.0"]["atomic"]}
    assert atomic == {"start_wave", "settle_wave", "follow_wave", "trace_grid", "add_edge_waves"}


def test_the_simulators_threads_lose_no_addition():
    table = np.zeros((1, 8))
    threads = [
        threading.Thread(target=lambda: [accumulate(table, 0, np.ones(8)) for _ in range(20000)]) for _ in "abcd"
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert (table == 80000).all()


@pytest.mark.parametrize("case", CASES)
def test_the_cuda_simulator_agrees_with_the_cpu(simulated, case):
    expected = arrays(CASES[case][0]("cpu"))
    assert np.abs(expected["field"]).max() > 0.01
    for name, value in expected.items():
        np.testing.assert_allclose(simulated[0][f"{case}/{name}"], value, atol=1e-8, err_msg=name)


def test_a_long_thin_tail_does_not_cost_a_launch_for_each_wave(simulated):
    waves, tail = simulated[1]["long waves"], simulated[1]["tail"]
    assert len(aspects_of(waves, "search_wave")) >= 30
    assert 1 < len(aspects_of(tail, "follow_wave")) <= len(aspects_of(waves, "search_wave")) / 4


def test_the_waves_of_a_long_tail_are_launched_before_their_size_is_known(simulated):
    waited_for, ahead = (aspects_of(simulated[1][case], "search_wave") for case in ("long waves", "ahead"))
    assert len(waited_for) < len(ahead)
    assert len(ahead) % 40 == 8


def test_the_tankers_pipes_fit_in_the_first_scratch_memory(monkeypatch):
    """A GPU would trace over a third of its aspects twice."""
    capacities, launch = set(), Cpu.launch
    monkeypatch.setattr(Cpu, "launch", lambda *arguments: capacities.add(arguments[2]) or launch(*arguments))
    scatter(builtin("tanker"), 18e9, [30, 45, 60, 75], [-50, -20, 15, 40], bounces=1, device="cpu")
    assert capacities == {1}


def test_only_the_aspect_that_overflows_a_queue_is_traced_again(simulated):
    first, *again = aspects_of(simulated[1]["overflow"], "find_light")
    assert (first, set(again)) == (2, {1})


def test_an_aspect_too_large_for_the_gpu_is_launched_in_turns(simulated):
    launches = simulated[1]["small GPU"]
    assert len(aspects_of(launches, "start_wave")) > 2 * len(aspects_of(launches, "find_light"))


@pytest.mark.parametrize("case", ["race in waves", "race in the tail"])
def test_auto_chooses_between_the_methods_on_a_gpu(simulated, case):
    assert list(simulated[0][f"{case}/rays_per_wavelength"]) == [0, 2]


def test_asking_for_a_gpu_that_is_not_there_is_an_error(monkeypatch):
    monkeypatch.setattr("numba.cuda.is_available", lambda: False)
    with pytest.raises(InputError, match="no CUDA GPU"):
        scatter(shapes.plate(1, 1), 1e9, 90, 0, device="cuda")


def test_a_gpu_whose_libraries_fail_leaves_the_work_to_the_cpu_and_says_why(monkeypatch):
    def broken():
        raise AttributeError("module 'numpy' has no attribute 'row_stack'")

    monkeypatch.setattr("numba.cuda.is_available", broken)
    monkeypatch.setattr(devices, "gpu_is_faster", lambda *arguments: True)
    monkeypatch.setattr(devices, "_gpu", devices._GpuSoFar())
    with pytest.warns(UserWarning, match=r"The CPU does the work.*row_stack"):
        field = scatter(shapes.plate(1, 1), 1e9, 90, 0)
    np.testing.assert_array_equal(field, scatter(shapes.plate(1, 1), 1e9, 90, 0, device="cpu"))
    with pytest.raises(InputError, match=r"libraries failed.*row_stack"):
        scatter(shapes.plate(1, 1), 1e9, 90, 0, device="cuda")
