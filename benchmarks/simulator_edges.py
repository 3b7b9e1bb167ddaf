"""The time that edge waves add on each ship, in CPU time on one core, over 60 fresh aspects taken in turns.

ECHOFORM_REFERENCE_DATA=DATA python benchmarks/simulator_edges.py
"""

import numpy as np
from measuring import timed
from ships import FREQUENCY, random_aspects, ships

from echoform.simulator import Solver


def added_share(solver, bounces):
    """The median over twelve batches, so that one pause of the process cannot decide it."""
    seconds = []
    for theta, phi in zip(*np.reshape(random_aspects(60), (2, -1, 5)), strict=True):
        for edges in (False, True):
            seconds.append(timed(solver.solve, FREQUENCY, theta, phi, bounces, edges=edges, threads=1)[1])
    return np.median(np.divide(seconds[1::2], seconds[::2])) - 1


if __name__ == "__main__":
    print("| ship | 3 bounces | 10 bounces |\n|---|---|---|")
    for name, triangles in ships().items():
        solver = Solver(triangles)
        solver.solve(FREQUENCY, 60, 0)  # prepares the mesh, and loads the kernels
        print(f"| {name} | {added_share(solver, 3):.0%} | {added_share(solver, 10):.0%} |", flush=True)
