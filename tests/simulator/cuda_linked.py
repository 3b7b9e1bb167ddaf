"""Links each CUDA kernel to a cubin as a launch does, with no GPU, and prints its figures. test_cuda.py runs this.

The kernels' arguments are those that the real host code passes, here to a GPU that runs nothing.
"""

import json
import re
import sys
from types import SimpleNamespace

import numpy as np
from numba import cuda
from numba.cuda import codegen, dispatcher
from numba.cuda.cudadrv import driver
from numba.cuda.typing.typeof import typeof

from echoform.simulator import scatter
from echoform.simulator.solver import gpu
from echoform.simulator.solver.kernels import polygons
from echoform.simulator.targets import shapes

CAPABILITIES = {"8.0": (8, 0, ""), "9.0": (9, 0, "a")}  # as numba names them at a launch
UNPACKED = polygons._SOURCES.view(np.uint8).reshape(-1, 8).astype(np.int64)


def cut_by_unpacked_table(cases):
    """Cutting a polygon takes four permutations. Here each reads a table with an int64 for each lane."""
    lane = cuda.threadIdx.x
    cases[0], cases[1] = UNPACKED[cases[0], lane], UNPACKED[cases[1], lane]
    cases[2], cases[3] = UNPACKED[cases[2], lane], UNPACKED[cases[3], lane]


class OnNoGpu(np.ndarray):
    def copy_to_host(self, target=None):
        return np.array(self)

    def copy_to_device(self, values):
        self[:] = values


def launches():
    """The types of each kernel's arguments."""
    found, next_wave = {}, {"start_wave": (3, 10**6), "reflect_wave": (-1, 1)}

    def start(self, kernel, *arguments):
        found[kernel] = tuple(map(typeof, arguments))
        if kernel.__name__ in next_wave:  # a wide wave, and then a thin one
            position, size = next_wave[kernel.__name__]
            arguments[position].size[0] = size

    cuda.is_available = lambda: True
    gpu.resources, gpu.Gpu._start = lambda: gpu.Resources(teams=2, free_bytes=2**28), start
    gpu.cuda = SimpleNamespace(
        to_device=lambda array: np.array(array).view(OnNoGpu),
        device_array=lambda shape, dtype: np.zeros(shape, dtype).view(OnNoGpu),
    )
    for method in ("exact", "grid"):
        scatter(shapes.box(1, 1, 1), 1e9, 60, 0, method=method, device="cuda")
    return found


def figures(kernel, types):
    options = {name: value for name, value in kernel.targetoptions.items() if name != "nopython"}
    assert options["lto"]
    library = dispatcher._Kernel(kernel.py_func, types, **options)._codelibrary
    found = {}
    for name, capability in CAPABILITIES.items():
        cubin, log = bytes(library.get_cubin(capability).code), library.get_linkerinfo(capability)
        found[name] = {
            "code": code_bytes(cubin),
            "spills": sum(map(int, re.findall(r"(\d+) bytes spill stores", log))),
            "registers": int(re.search(r"[Uu]sed (\d+) registers", log)[1]),
            "atomic": bool(re.search(r"(atom|red)\S*\.add\.f64", library.get_asm_str())),
        }
    return found


def code_bytes(cubin):
    """The size of the ELF sections that hold instructions."""
    start, count = int.from_bytes(cubin[40:48], "little"), int.from_bytes(cubin[60:62], "little")
    sections = np.frombuffer(cubin, "<u8", 8 * count, start).reshape(count, 8)
    return int(sections[sections[:, 1] & 4 > 0, 4].sum())


def with_figures(plain):
    def options(self, ptx):
        chosen = plain(self, ptx)
        return type(chosen)(**{**{n: getattr(chosen, n) for n in chosen.__dataclass_fields__}, "ptxas_options": ["-v"]})

    return options


if __name__ == "__main__":
    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(8, 0))
    codegen.CUDACodeLibrary._ensure_cc = lambda self, capability: capability or CAPABILITIES["8.0"]
    driver._Linker._get_linker_options = with_figures(driver._Linker._get_linker_options)
    kernels = launches()
    if "--unpacked" in sys.argv:
        kernels = {cuda.jit(cut_by_unpacked_table): (typeof(np.zeros(4, np.int64)),)}
    elif len(sys.argv) > 1:
        kernels = {kernel: types for kernel, types in kernels.items() if kernel.__name__ in sys.argv}
    print(json.dumps({kernel.__name__: figures(kernel, types) for kernel, types in kernels.items()}))
