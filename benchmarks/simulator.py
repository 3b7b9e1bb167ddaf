"""The converged simulator against an Embree ray grid, in CPU time on one core: 18 GHz, 256 frequencies, fresh aspects.

    ECHOFORM_REFERENCE_DATA=DATA python benchmarks/simulator.py

The baseline has one ray per wavelength and 30 bounces. Edge waves are off, as it has none. The two take each aspect in
turn, so a change in the machine's speed meets both. The baseline shoots one in `--every` of its strips of rays, and its
time is multiplied by that. `--every 1` takes an hour of CPU time, and also gives the baseline's error.
"""

import argparse
import functools
import multiprocessing

import numpy as np
from measuring import timed
from raygrid import RayGrid
from ships import FREQUENCY, difference, random_aspects, ships

from echoform.simulator import Solver
from echoform.simulator.targets import VESSELS

COLUMNS = "Echoform (ms)", "baseline (s)", "ratio", "baseline's error (%)"
REPEATS = 2  # of our short runs


def compare(triangles, aspects, every):
    solver, baseline, ours, theirs, errors = Solver(triangles), RayGrid(triangles), 0.0, 0.0, []
    solver.solve(FREQUENCY, 60, 0, threads=1)  # prepares the mesh, and loads the kernels
    for number, (theta, phi) in enumerate(zip(*random_aspects(aspects), strict=True)):
        for _ in range(REPEATS):
            echo, seconds = timed(solver.solve, FREQUENCY, theta, phi, edges=False, threads=1)
            ours += seconds / REPEATS
        field, seconds = timed(baseline.field, FREQUENCY, theta, phi, 30, 1, slice(number % every, None, every))
        theirs += seconds * every
        errors.append(difference(field, echo.field[0]))
    figures = 1e3 * ours / aspects, theirs / aspects, theirs / ours, 100 * np.median(errors)
    return figures if every == 1 else figures[:-1]


def cells(values):
    return " | ".join(f"{value:,.0f}" if value >= 10 else f"{value:.2g}" for value in values)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--aspects", type=int, default=8, help="for each ship")
    parser.add_argument("--every", type=int, default=8, help="strips of the baseline, of which one is shot")
    parser.add_argument("--processes", type=int, default=2, help="ships measured side by side")
    arguments, meshes, ratios = parser.parse_args(), ships(), {}
    columns = COLUMNS if arguments.every == 1 else COLUMNS[:-1]
    print(f"| ship | triangles | {' | '.join(columns)} |\n{'|---' * (len(columns) + 2)}|")
    with multiprocessing.get_context("spawn").Pool(arguments.processes) as pool:
        rows = pool.imap(functools.partial(compare, aspects=arguments.aspects, every=arguments.every), meshes.values())
        for (name, triangles), row in zip(meshes.items(), rows, strict=True):
            print(f"| {name} | {len(triangles):,} | {cells(row)} |", flush=True)
            ratios.setdefault("built-in" if name in VESSELS else "drawn by others", []).append(row[2])
    print("\n| ships | count | median ratio | lowest | highest |\n|---|---|---|---|---|")
    for group, values in ratios.items():
        print(f"| {group} | {len(values)} | {cells([np.median(values), min(values), max(values)])} |")


if __name__ == "__main__":
    main()
