"""When a GPU is worth its start."""

import os

import pytest

from echoform.simulator import costs
from echoform.simulator.costs import gpu_is_faster, gpu_start_seconds, tracing_seconds

SHIP = 9_000  # as many triangles as cost what the tanker did on that host: 140 thread-seconds for 1,573 aspects


@pytest.fixture(autouse=True)
def kernels(tmp_path, monkeypatch):
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "cuda.py").touch()
    os.utime(tmp_path / "cuda.py", (0, 0))
    monkeypatch.setattr(costs, "_KERNELS", tmp_path)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    return tmp_path


@pytest.mark.parametrize(
    ("aspects", "cores", "started", "wanted"),
    [
        (1, 1, True, False),
        (500, 2, False, False),
        (500, 2, True, True),
        (1573, 2, False, True),
        (1573, 16, False, False),
        (100_000, 16, False, True),
        (100_000, 64, True, False),
    ],
)
def test_a_gpu_is_taken_only_where_it_wins_back_its_start(aspects, cores, started, wanted):
    assert gpu_is_faster(tracing_seconds(SHIP, aspects), cores, started) == wanted


def test_compiling_counts_until_the_present_kernels_are_kept(kernels):
    (kernels / "__pycache__/cpu.trace-1.py311.nbi").touch()
    assert gpu_start_seconds() == 40
    (kept := kernels / "__pycache__/cuda.trace-1.py311.nbi").touch()
    assert gpu_start_seconds() < 10
    os.utime(kernels / "cuda.py", (0, kept.stat().st_mtime + 1))
    assert gpu_start_seconds() == 40


def test_kernels_count_where_numba_is_told_to_keep_them(kernels, tmp_path_factory, monkeypatch):
    (kernels / "__pycache__/cuda.trace-1.py311.nbi").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache := tmp_path_factory.mktemp("numba")))
    assert gpu_start_seconds() == 40
    (cache / "kernels_0a1b").mkdir()
    (cache / "kernels_0a1b/cuda.trace-1.py311.nbi").touch()
    assert gpu_start_seconds() < 10
