"""Compiles each CUDA kernel to PTX, which needs no card, and prints what it holds. test_cuda.py runs this."""

import json
import re
from types import SimpleNamespace

import numba.cuda.dispatcher
import numpy as np
from numba import cuda
from numba.cuda.typing.typeof import typeof

from echoform.simulator.solver.buffers import new_light, new_scratch
from echoform.simulator.solver.kernels import cuda as kernels
from echoform.simulator.solver.kernels.layout import BAND, LEAF, NODE, VIEW, WEDGE, Batch, Mesh

HOPPER = (9, 0)


def one(shape, dtype):
    return np.zeros((1, *shape), dtype)


numba.cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=HOPPER)
mesh = Mesh(one((), NODE), one((), LEAF), one((2, 4), float), 1.0, 1.0)
batch = Batch(one((), VIEW), one((), VIEW), True, 1, one((), BAND), one((1, 8), float), one((), np.int64))
pool, lights = new_scratch(1, 1, one), new_light(8, 1, one)
arguments = {
    "find_light": (mesh, batch, pool, lights),
    "trace_exact": (mesh, batch, pool, lights, 1),
    "trace_grid": (mesh, batch, pool, 1),
    "add_edge_waves": (mesh, one((), WEDGE), batch, pool, 1),
    "sample_unfinished": (mesh, batch, pool),
}
found = {}
for name, kernel in vars(kernels).items():
    if isinstance(kernel, numba.cuda.dispatcher.CUDADispatcher):
        ptx, _ = cuda.compile_ptx(kernel.py_func, tuple(map(typeof, arguments[name])), cc=HOPPER)
        found[name] = {"entry": ".entry" in ptx, "atomic": bool(re.search(r"(atom|red)\S*\.add\.f64", ptx))}
        assert ".extern" not in ptx, f"{name} calls something that a card does not have"
print(json.dumps(found))
