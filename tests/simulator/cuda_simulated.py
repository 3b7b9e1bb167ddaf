"""Small cases for either device. As a script it solves them in numba's CUDA simulator, for test_cuda.py."""

import sys

import numpy as np

from echoform.simulator import Material, Solver, scatter
from echoform.simulator.targets import shapes

TRIANGLES = np.concatenate([shapes.dihedral(1, 1.2, roll=20), shapes.box(0.3, 0.4, 0.5) + [1, 0.3, 0.1]])
MATERIALS = [Material(permittivity=5, loss_tangent=0.2)] * 2 + [None] * (len(TRIANGLES) - 2)
CASES = {
    "exact": {"method": "exact"},
    "bistatic": {"method": "exact", "receiver": ([70, 100], [-20, 5])},
    "grid": {"method": "grid", "rays_per_wavelength": 3},
}


def solved(device):
    frequency = np.linspace(1e9, 1.2e9, 4)
    found = {
        name: scatter(TRIANGLES, frequency, [80, 95], [10, -15], 2, materials=MATERIALS, device=device, **options)
        for name, options in CASES.items()
    }
    unfinished = Solver(shapes.dihedral(1, 1)).solve(frequency, 90, 10, 1, device=device).unfinished_power
    return {**found, "unfinished": unfinished}


if __name__ == "__main__":
    from echoform.simulator.solver import gpu

    gpu.card = lambda: gpu.Card(threads=3, free_bytes=2**28)  # the simulator has no such properties
    np.savez(sys.argv[1], **solved("cuda"))
