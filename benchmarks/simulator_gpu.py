"""On a machine with a CUDA GPU: python benchmarks/simulator_gpu.py

It checks every path against the CPU, and times the GPU against all the cores. Then it times a pipeline, warm and cold,
and says which device did the work.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from measuring import ORCHESTRATOR, measure_command, timed
from ships import FREQUENCY, difference, random_aspects

from echoform.contracts import InputError
from echoform.simulator import Material, Sea, Solver
from echoform.simulator.targets import VESSELS, builtin, shapes

AGREEMENT = 1e-3
"""Rounding can change which of the smallest fragments are followed. With a cap alone, the two agree far better."""
NOTED_STAGES = Path(__file__).with_name("noted_stages.py").resolve()
FERRY = builtin("ferry")
SCREEN = shapes.plate(30, 30) + [80, 0, 15]
WALL = Material(permittivity=4.4, wall="4 mm")
CASES = {
    "exact": (FERRY, None, {}),
    "exact, with a cap alone": (FERRY, None, {"bounces": 6, "tolerance": 0}),
    "grid": (FERRY, None, {"method": "grid", "rays_per_wavelength": 0.3}),
    "bistatic": (FERRY, None, {"receiver": (70, 25)}),
    "sea": (FERRY, None, {"sea": Sea()}),
    "dielectric": (FERRY, Material(permittivity=6, loss_tangent=0.1), {}),
    "coating": (FERRY, Material(permittivity=6, loss_tangent=0.1, thickness="1 mm"), {}),
    "wall": (np.concatenate([FERRY, SCREEN]), [None] * len(FERRY) + [WALL] * len(SCREEN), {}),
    "attribution": (FERRY, None, {"attribution": True}),
}


def agrees():
    worst = 0.0
    for name, (triangles, materials, options) in CASES.items():
        solver, angles = Solver(triangles, materials), random_aspects(64)
        gpu, cpu = (solver.solve(FREQUENCY, *angles, device=device, **options) for device in ("cuda", "cpu"))
        field, power = (
            difference(gpu.field, cpu.field).max(),
            np.abs(gpu.unfinished_power - cpu.unfinished_power).max(),
        )
        print(f"{name}: the field differs by {field:.1e}, and the unfinished power by {power:.1e}", flush=True)
        worst = np.max([worst, field, power, (gpu.method != cpu.method).any()])
    return worst < AGREEMENT


def dataset(device):
    """The fields of the paper's full dataset with default physics."""
    theta, phi = (axis.ravel() for axis in np.meshgrid(np.arange(30, 91, 5), np.arange(-60, 61)))
    return np.concatenate([Solver(builtin(name)).solve(FREQUENCY, theta, phi, device=device).field for name in VESSELS])


def time_the_solver():
    (on_gpu, gpu), (on_cores, cores) = (timed(dataset, one, clock=time.perf_counter) for one in ("cuda", "cpu"))
    print(f"6 ships x 1,573 aspects x 256 frequencies: the GPU {gpu:.1f} s, the cores {cores:.1f} s")
    differing = difference(on_gpu, on_cores).max()
    print(f"The GPU is {cores / gpu:.1f} times as fast. The fields differ by {differing:.1e}.", flush=True)


def stages(step):
    """The same dataset, with only every `step`-th angle, and five epochs of a network on its range profiles."""
    echoes = {
        "uses": f"{NOTED_STAGES}:NotedSimulate",
        "targets": {name: {"builtin": name} for name in VESSELS},
        "frequency": {"center": "18 GHz", "bandwidth": "150 MHz", "points": len(FREQUENCY)},
        "theta": list(range(30, 91, 5 * step)),
        "phi": list(range(-60, 61, step)),
    }
    model = {"name": "profile-net", "epochs": 5}
    return {
        "echoes": echoes,
        "profiles": {"uses": "hrrp", "from": "echoes", "snr_db": 20},
        "split": {"uses": "split", "from": "echoes", "folds": 5, "fold": 1},
        "train": {"uses": f"{NOTED_STAGES}:NotedTrain", "from": ["profiles", "split"], "model": model},
    }


def time_the_pipeline(name, step, address, **variables):
    """In an empty store, with the devices that the run chooses for itself."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pipeline.yaml").write_text(json.dumps({"stages": stages(step)}))
        notes = Path(folder, "notes.txt")
        command = ORCHESTRATOR, "run", "pipeline.yaml", *(["--address", address] if address else [])
        cost = measure_command(*command, folder=folder, DEVICE_NOTES=str(notes), **variables)
        print(f"{cost.printed}\norchestrator run, {name}: {cost.wall_seconds:.0f} s")
        work = defaultdict(list)
        for stage, device, samples, seconds in map(str.split, notes.read_text().splitlines()):
            work[stage, device].append((int(samples), float(seconds)))
    for (stage, device), tasks in sorted(work.items()):
        samples, seconds = np.sum(tasks, axis=0)
        print(f"  {stage} on the {device}: {samples:,.0f} samples, in tasks of {seconds:.1f} s in all", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only-pipeline", action="store_true", help="this part also runs without a GPU")
    parser.add_argument("--step", type=int, default=1, help="give the pipeline only every STEP-th angle")
    parser.add_argument("--address", help="as for orchestrator run")
    options = parser.parse_args()
    try:
        if not options.only_pipeline:
            if not agrees():
                sys.exit(f"The GPU and the CPU differ by over {AGREEMENT:.1%}.")
            time_the_solver()
    except InputError as error:
        sys.exit(str(error))
    time_the_pipeline("with the kernels compiled before", options.step, options.address)
    with tempfile.TemporaryDirectory() as empty:
        time_the_pipeline("with no kernels compiled", options.step, options.address, NUMBA_CACHE_DIR=empty)
