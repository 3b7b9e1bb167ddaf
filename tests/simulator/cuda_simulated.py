"""Small cases for either device. As a script it solves them in numba's CUDA simulator, for test_cuda.py."""

import json
import sys
from unittest import mock

import numpy as np

from echoform.simulator import Material, Sea, Solver
from echoform.simulator.solver import methods
from echoform.simulator.targets import shapes

FREQUENCY = np.linspace(1e9, 1.2e9, 4)
CORNER = np.concatenate([shapes.dihedral(1, 1.2, roll=20), shapes.box(0.3, 0.4, 0.5) + [1, 0.3, 0.1]])
MATERIALS = [Material(permittivity=5, loss_tangent=0.2)] * 2 + [None] * (len(CORNER) - 2)
SLOT = np.concatenate([shapes.plate(3, 1), shapes.plate(3, 1) + [0.1, 0, 0]])


def corner(device, **options):
    solver = Solver(CORNER, MATERIALS, parts=np.arange(len(CORNER)) // 4)
    return solver.solve(FREQUENCY, [80, 85], [10, -15], device=device, **options)


def housed(device):
    walls = [shapes.plate(0.5, 2) + [1.5, 0.2, 0], shapes.plate(2, 0.6) + [1.8, 0, 0.2]]
    solver = Solver(np.concatenate([CORNER[:4], *walls]), [None] * 4 + [Material(permittivity=3, wall=0.01)] * 4)
    return solver.solve(FREQUENCY[0], 85, 10, 3, device=device)


def panes(device):
    walls = np.concatenate([shapes.plate(1, 1) + [x, 0, 0] for x in (0, 0.1, 0.2)])
    solver = Solver(walls, Material(permittivity=4, wall=0.02))
    return solver.solve(FREQUENCY[0], 90, 0, receiver=(90, 175), device=device, edges=False, tolerance=0.03)


def slot(device, phi=(25, 45)):
    """At 45 degrees a tube rings between two plates for 30 bounces. At 0 none gets in."""
    return Solver(SLOT).solve(FREQUENCY, 90, phi, device=device, edges=False, tolerance=1e-3)


def race(device):
    """One aspect needs more tubes than `auto` grants, and goes to the grid."""
    with mock.patch.multiple(methods, _LEAST_BUDGET=10, _RAYS_PER_TUBE=1e12, _GRID_AGREEMENT=10.0):
        return Solver(SLOT).solve(FREQUENCY, 90, [0, 45], device=device, edges=False, rays_per_wavelength=2)


WAVES, TAIL = {"_THIN_WAVE": 0.001, "_MOST_WAVES_AHEAD": 1}, {"_THIN_WAVE": 10**6, "_TAIL_TUBES": 16.0}
CASES = {
    "waves": (corner, WAVES),
    "mixed": (lambda device: corner(device, attribution=True), {"_THIN_WAVE": 2}),
    "capped and bistatic": (lambda device: corner(device, bounces=2, receiver=([70, 100], [-20, 5])), WAVES),
    "sea": (lambda device: corner(device, sea=Sea(waterline=-0.3), edges=False, gate=-0.5), WAVES),
    "grid": (lambda device: corner(device, bounces=3, method="grid", rays_per_wavelength=3), {}),
    "walls": (housed, WAVES),
    "ringing and the shadow": (panes, WAVES),
    "long waves": (slot, WAVES),
    "ahead": (slot, {**WAVES, "_MOST_WAVES_AHEAD": 40}),
    "tail": (slot, TAIL),
    "overflow": (lambda device: slot(device, (0, 45)), {**WAVES, "_TUBES_PER_FACET": 0.1}),
    "small GPU": (corner, {**WAVES, "_BYTES_PER_TUBE": 2**23}),
    "race in waves": (race, WAVES),
    "race in the tail": (race, TAIL),
}


def arrays(echo):
    return {name: value for name, value in vars(echo).items() if value is not None}


if __name__ == "__main__":
    from echoform.simulator.solver import gpu

    gpu.resources = lambda: gpu.Resources(teams=3, free_bytes=2**28)  # the simulator has no such properties
    start, found, launches = gpu.Gpu._start, {}, {}
    for case, (solve, settings) in CASES.items():

        def noted(self, kernel, *arguments, noting=launches.setdefault(case, [])):  # noqa: B008
            batch = next(argument for argument in arguments if hasattr(argument, "transmitters"))
            noting.append((kernel.fn.__name__, len(batch.transmitters)))
            start(self, kernel, *arguments)

        with mock.patch.multiple(gpu, resources=gpu.resources, **settings), mock.patch.object(gpu.Gpu, "_start", noted):
            found |= {f"{case}/{name}": value for name, value in arrays(solve("cuda")).items()}
    np.savez(sys.argv[1], **found)
    print(json.dumps(launches))
