import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from echoform.contracts import InputError
from echoform.simulator import scatter
from echoform.simulator.targets import shapes
from tests.simulator.cuda_simulated import solved


def run(script, *arguments, **environment):
    command = [sys.executable, Path(__file__).with_name(script), *arguments]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_every_kernel_compiles_to_ptx_and_shared_grids_are_added_to_atomically():
    found = json.loads(run("cuda_compiled.py"))
    assert len(found) == 5
    assert all(kernel["entry"] for kernel in found.values())
    assert {name for name in found if found[name]["atomic"]} == {"trace_exact", "trace_grid", "add_edge_waves"}


def test_the_cuda_simulator_agrees_with_the_cpu(tmp_path):
    run("cuda_simulated.py", tmp_path / "fields.npz", NUMBA_ENABLE_CUDASIM="1", NUMBA_DISABLE_JIT="1")
    simulated = np.load(tmp_path / "fields.npz")
    for name, expected in solved("cpu").items():
        assert np.abs(expected).max() > 0.1
        np.testing.assert_allclose(simulated[name], expected, atol=1e-8, err_msg=name)


def test_asking_for_a_card_that_is_not_there_is_an_error(monkeypatch):
    monkeypatch.setattr("numba.cuda.is_available", lambda: False)
    with pytest.raises(InputError, match="no CUDA card"):
        scatter(shapes.plate(1, 1), 1e9, 90, 0, device="cuda")
