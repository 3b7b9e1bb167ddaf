"""Rough times of a simulation on a core and on a GPU. They size tasks and choose the device, and need no numba.

The GPU's figures are those of one H100 beside 16 CPU threads.
"""

import math
import os
from pathlib import Path

from echoform.contracts.stage import Seconds

_SECONDS_PER_TRIANGLE = 1e-5  # for one converged aspect
_SECONDS_PER_RAY = 2e-7
_NEAR_SECONDS_PER_TRIANGLE, _NEAR_SECONDS_PER_ZONE = 2.5e-5, 3e-5  # fitted to two ships and a plate at 150 m to 100 km
_CORES_PER_GPU = {"exact": 46, "grid": 144}  # it took 16.3 s for the threads' 46.7 s, and a ninth on the grid
_CALL_SECONDS = 0.25  # what makes 64 aspects of a ship take as long there as on the threads
_COMPILING_SECONDS = 40.0
_LOADING_SECONDS = 3.0  # of kernels compiled before; an allowance, not a measurement
_KERNELS = Path(__file__).parent / "solver/kernels"


def tracing_seconds(triangles: int, aspects: int, rays: float | None = None) -> Seconds:
    """One call on one core, and on a GPU that has started. `rays` are the grid's for each aspect; None is exact."""
    cpu = aspects * (_SECONDS_PER_TRIANGLE * triangles if rays is None else _SECONDS_PER_RAY * max(1.0, rays))
    return Seconds(cpu, _CALL_SECONDS + cpu / _CORES_PER_GPU["exact" if rays is None else "grid"])


def near_seconds(triangles: int, aspects: int, zones: float) -> Seconds:
    """At a finite distance, which no GPU takes. `zones` is the surface's area over wavelength times distance."""
    return Seconds(aspects * (_NEAR_SECONDS_PER_TRIANGLE * triangles + _NEAR_SECONDS_PER_ZONE * zones), math.inf)


def gpu_start_seconds() -> float:
    """Before a process gets its first result from a GPU: far less once numba has kept the compiled kernels."""
    edited = max(source.stat().st_mtime for source in _KERNELS.rglob("*.py"))
    usual = _KERNELS if os.access(_KERNELS, os.W_OK) else os.path.expanduser("~/.cache/numba")  # noqa: PTH111 (never raises)
    cache = Path(os.environ.get("NUMBA_CACHE_DIR") or usual)
    is_compiled = any(kept.stat().st_mtime > edited for kept in cache.glob("*/cuda*.nbi"))
    return _LOADING_SECONDS if is_compiled else _COMPILING_SECONDS


def gpu_is_faster(seconds: Seconds, cores: int, started: bool = False) -> bool:
    """Whether a GPU alone beats these cores. It has `started` if this process has used it before."""
    saved = seconds.cpu / cores - seconds.gpu
    return saved > 0 and (started or saved > gpu_start_seconds())
