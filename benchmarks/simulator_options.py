"""On each ship: the time that edge waves and attribution add, and how far the default is from a far tighter run.

    ECHOFORM_REFERENCE_DATA=DATA python benchmarks/simulator_options.py

CPU time on one core, over fresh aspects taken in turns. Half of them are within 3 degrees of the horizon, where echoes
converge most slowly. For attribution a ship is cut into ten parts along its length.
"""

import numpy as np
from measuring import timed
from ships import FREQUENCY, difference, random_aspects, ships

from echoform.simulator import Solver

RUNS = {"bare": {"edges": False}, "default": {}, "attributed": {"attribution": True}}
TIGHT = {"bc-jim-bickhoff": 2e-6, "fg-hamburg-express": 2e-6}
"""The tolerance of the ships that would take hours at 3e-7."""


def row(triangles, tolerance):
    along = triangles[:, :, 0].mean(axis=1)
    solver = Solver(triangles, parts=np.digitize(along, np.linspace(along.min(), along.max(), 11)[1:-1]))
    solver.solve(FREQUENCY, 60, 0)  # prepares the mesh, and loads the kernels
    runs = RUNS | {"tight": {"tolerance": tolerance}}
    seconds, fields = dict.fromkeys(runs, 0.0), {name: [] for name in runs}
    thetas, phis = random_aspects(32)
    thetas[::2] = np.random.default_rng().uniform(87, 90, 16)
    for theta, phi in zip(thetas.reshape(-1, 4), phis.reshape(-1, 4), strict=True):
        for name, options in runs.items():
            echo, taken = timed(solver.solve, FREQUENCY, theta, phi, threads=1, **options)
            seconds[name] += taken
            fields[name].extend(echo.field)
    default, tight = np.array(fields["default"]), np.array(fields["tight"])
    decibels = 20 * np.log10(np.linalg.norm(default[:, [0, 3]], axis=2) / np.linalg.norm(tight[:, [0, 3]], axis=2))
    added = seconds["default"] / seconds["bare"] - 1, seconds["attributed"] / seconds["default"] - 1
    return (
        f"{added[0]:.0%} | {added[1]:.0%} | {np.abs(decibels).max():.3f} | {np.median(difference(default, tight)):.2%}"
    )


if __name__ == "__main__":
    print("| ship | edge waves | attribution | worst error (dB) | median field error |\n|---|---|---|---|---|")
    for name, triangles in ships().items():
        print(f"| {name} | {row(triangles, TIGHT.get(name, 3e-7))} |", flush=True)
