"""How the default's time and memory grow with the triangle count, each size in a process of its own.

python benchmarks/simulator_scaling.py
"""

import multiprocessing
import resource
import time

import numpy as np
from measuring import timed
from ships import FREQUENCY, random_aspects

from echoform.simulator import Solver, scatter
from echoform.simulator.targets import builtin, shapes

SIZES = (5_000, 50_000, 500_000)


def dented(count):
    """One ferry in ever finer triangles. Its plating is slightly wavy, so that none of them merge again."""
    triangles = builtin("ferry")
    while len(triangles) < count:
        sides = np.linalg.norm(triangles - np.roll(triangles, -1, axis=1), axis=2)
        split = np.zeros(len(triangles), bool)
        split[np.argsort(-sides.max(axis=1))[: min(count - len(triangles), len(triangles) // 4)]] = True
        turns = (sides[split].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[split], turns[:, :, None], axis=1).transpose(1, 0, 2)
        halves = np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)
        triangles = np.concatenate([triangles[~split], *halves])
    return triangles + 0.01 * np.sin(triangles @ [[0.3, 0.5, 0.7], [0.9, 0.2, 0.4], [0.6, 0.8, 0.1]])


def harbour(count):
    """Ever more ferries, moored 10 m apart."""
    ferry = builtin("ferry")
    berths = [np.array([150 * (i // 25), 33 * (i % 25), 0]) for i in range(-(-count // len(ferry)))]
    return np.concatenate([ferry + berth for berth in berths])[:count]


def prepared(triangles):
    solver = Solver(triangles)
    solver.solve(FREQUENCY, [0], [0], 1, threads=1)  # the preparation counts with one bounce from overhead
    return solver


def measure(scene, count, theta, phi):
    triangles = scene(count)
    scatter(shapes.box(1, 1, 1), 1e9, 60, 0)
    solver, preparation = timed(prepared, triangles)
    each = timed(solver.solve, FREQUENCY, theta, phi, threads=1)[1] / len(theta)
    on_one, on_all = (
        timed(solver.solve, FREQUENCY, theta[0], phi[0], threads=threads, clock=time.perf_counter)[1]
        for threads in (1, None)
    )
    return preparation, each, on_one / on_all, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    print("| scene | triangles | preparation (s) | an aspect (s) | gain from all cores | peak memory (MB) |")
    print("|---|---|---|---|---|---|")
    angles = random_aspects(4)
    for scene in (dented, harbour):
        for count in SIZES:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                preparation, each, gain, memory = pool.apply(measure, (scene, count, *angles))
            cells = f"{preparation:.2f} | {each:.3f} | {gain:.1f} | {memory:.0f}"
            print(f"| {scene.__name__} | {count:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
