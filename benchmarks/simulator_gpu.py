"""On a machine with a CUDA card: checks every kernel against the CPU, and times the paper's full dataset on the card.

python benchmarks/simulator_gpu.py
"""

import sys
import time

import numpy as np
from ships import FREQUENCY, difference, random_aspects

from echoform.contracts import InputError
from echoform.simulator import Material, Sea, Solver
from echoform.simulator.targets import VESSELS, builtin

TOLERANCE = 1e-3
CASES = {
    "exact": (None, {"method": "exact"}),
    "grid": (None, {"method": "grid", "rays_per_wavelength": 0.3}),
    "sea": (None, {"method": "exact", "sea": Sea()}),
    "dielectric": (Material(permittivity=6, loss_tangent=0.1), {"method": "exact"}),
}


def agrees():
    worst = 0
    for name, (material, options) in CASES.items():
        solver, angles = Solver(builtin("ferry"), material), random_aspects(16)
        card, cpu = (solver.solve(FREQUENCY, *angles, device=device, **options) for device in ("cuda", "cpu"))
        apart = max(difference(card.field, cpu.field).max(), np.abs(card.unfinished_power - cpu.unfinished_power).max())
        print(f"{name}: the card differs from the CPU by {apart:.1e}")
        worst = np.maximum(worst, apart)
    return worst < TOLERANCE


def dataset_seconds():
    theta, phi = (axis.ravel() for axis in np.meshgrid(np.arange(30, 91, 5), np.arange(-60, 61)))
    start = time.perf_counter()
    for name in VESSELS:
        Solver(builtin(name)).solve(FREQUENCY, theta, phi, 3, edges=False, device="cuda")
    return time.perf_counter() - start


if __name__ == "__main__":
    try:
        if not agrees():
            sys.exit(f"The card and the CPU differ by over {TOLERANCE:.1%}.")
    except InputError as error:
        sys.exit(str(error))
    print(f"6 ships x 1,573 aspects x 256 frequencies at 3 bounces: {dataset_seconds():.1f} s")
