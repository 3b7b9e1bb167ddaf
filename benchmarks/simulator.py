"""The simulator against an Embree ray grid, in CPU time on one core: 18 GHz, 256 frequencies, fresh random aspects.

    ECHOFORM_REFERENCE_DATA=DATA python benchmarks/simulator.py

Edge waves are off, as the baseline has none. An error is a field's difference from the exact one. The coarsest grid
that stays within 1 % on nine aspects of ten is found with our own grid, which has the same rays and is far faster. The
baseline's time there is its time at one ray per wavelength, scaled by the rays.
"""

import argparse

import numpy as np
from measuring import timed
from raygrid import RayGrid
from ships import FREQUENCY, difference, random_aspects, ships

from echoform.simulator import Solver

DENSITIES = 2.0 ** np.arange(-4, 2.1, 0.5)
"""Rays per wavelength."""
ASPECTS = 10


def coarsest_grid(solve, exact):
    """None if even the densest misses."""
    for density in DENSITIES:
        misses = 0
        for aspect in range(ASPECTS):
            misses += difference(solve([aspect], method="grid", rays_per_wavelength=density), exact[aspect])[0] > 0.01
            if misses > 1:
                break
        else:
            return density
    return None


def compare(triangles, bounces, baseline_aspects):
    solver, baseline, (theta, phi) = Solver(triangles), RayGrid(triangles), random_aspects(ASPECTS)

    def solve(aspects, **options):
        return solver.solve(FREQUENCY, theta[aspects], phi[aspects], bounces, edges=False, threads=1, **options).field

    few = np.arange(baseline_aspects)
    solve([0], method="grid", rays_per_wavelength=0.01)  # prepares the mesh, and loads the kernels
    exact = solve(np.arange(ASPECTS), method="exact")
    _, ours = timed(solve, np.tile(few, 5), method="exact")
    gridded, our_grid = timed(solve, few, method="grid", rays_per_wavelength=1)
    theirs, slow = timed(lambda: np.array([baseline.field(FREQUENCY, theta[i], phi[i], bounces, 1) for i in few]))
    ratio, density = 5 * slow / ours, coarsest_grid(solve, exact)
    return {
        "exact (ms)": 1e3 * ours / (5 * len(few)),
        "baseline (s)": slow / len(few),
        "ratio": ratio,
        "baseline's error (%)": 100 * np.median(difference(theirs, exact[few])),
        "rays for 1 %": density or DENSITIES[-1],
        "ratio at 1 %": ratio * (density or DENSITIES[-1]) ** 2,
        "our grid's ratio": slow / our_grid,
        "its error (%)": 100 * np.median(difference(gridded, exact[few])),
    }, density is None


def cells(values, bounded=False):
    texts = {name: f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}" for name, value in values.items()}
    return " | ".join("over " + text if bounded and name.endswith(" 1 %") else text for name, text in texts.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bounces", type=int, nargs="+", default=[3, 10])
    parser.add_argument("--baseline-aspects", type=int, default=1, choices=range(1, ASPECTS + 1))
    arguments, meshes = parser.parse_args(), ships()
    for bounces in arguments.bounces:
        rows, lower_bounds = [], 0
        for name, triangles in meshes.items():
            row, bounded = compare(triangles, bounces, arguments.baseline_aspects)
            if not rows:
                print(f"\n| {bounces} bounces | triangles | {' | '.join(row)} |\n{'|---' * (len(row) + 2)}|")
            print(f"| {name} | {len(triangles):,} | {cells(row, bounded)} |", flush=True)
            rows.append(row)
            lower_bounds += bounded
        medians = {key: np.median([row[key] for row in rows]) for key in rows[0]}
        print(f"| median | | {cells(medians, 2 * lower_bounds >= len(rows))} |")


if __name__ == "__main__":
    main()
