"""The choice between the CPU and a CUDA GPU, and what happens when the GPU fails."""

import importlib.util
import warnings
from dataclasses import dataclass

from echoform.contracts.errors import GpuError, InputError

from ..costs import gpu_is_faster, tracing_seconds
from .backend import Work
from .cores import Cpu
from .request import Request
from .views import rays_in


@dataclass
class _GpuSoFar:
    has_started: bool = False
    has_failed: bool = False


_gpu = _GpuSoFar()


def run_on_a_device(work: Work, request: Request) -> None:
    if request.device == "cuda":
        _run_on_the_gpu(work)
        return
    if request.device == "auto" and _is_worth_a_gpu(work, request.threads):
        try:
            _run_on_the_gpu(work)
            return
        except GpuError as error:
            _gpu.has_failed = True
            if not isinstance(error, _NoGpu):
                warnings.warn(f"The CPU does the work, because {error}", stacklevel=2)
    Cpu(work, request.threads).run()


class _NoGpu(GpuError):
    """It is no news to a user who did not ask for one."""


def _is_worth_a_gpu(work: Work, threads: int) -> bool:
    views = work.aspects.transmitters
    if _gpu.has_failed or not len(views):
        return False
    rays = float(rays_in(views, views["step"]).mean()) if work.kernel == "grid" else None
    return gpu_is_faster(tracing_seconds(len(work.mesh.facets), len(views), rays), threads, _gpu.has_started)


def _run_on_the_gpu(work: Work) -> None:
    if importlib.util.find_spec("numba_cuda") is None:
        raise _NoGpu("the libraries for a CUDA GPU are not installed. Install echoform[cuda], or use device cpu")
    try:
        if not importlib.import_module("numba.cuda").is_available():
            raise _NoGpu("no CUDA GPU was found. Use device auto or cpu")
        importlib.import_module(".gpu", __package__).Gpu(work).run()
    except InputError:
        raise
    except Exception as error:  # the driver, the compiler and the linker have no base class in common
        reason = (str(error).strip() or "no reason given").splitlines()[0]
        raise GpuError(f"the CUDA libraries failed with {type(error).__name__}: {reason}") from error
    _gpu.has_started = True
