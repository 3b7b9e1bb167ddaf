"""Scores the solver on the Austin RCS Benchmark Suite, and can plot it with the full-wave and the measured curves.

    python benchmarks/austin.py DATA/austin [--picture austin.png]

The data is the University of Texas at Austin's (github.com/UTAustinCEMGroup/AustinCEMBenchmarks): a folder for each
case, named as in CASES, holding the suite's own files.
"""

import argparse
from pathlib import Path

import numpy as np

from echoform.contracts import Data
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.features import compare_echoes
from echoform.simulator import Material, scatter
from echoform.simulator.targets import read_mesh, shapes, solids

POLARIZATIONS = {"V": 3, "H": 0}


def almond(wavelength):
    """The NASA almond, 9.936 inches long. Rings crowd toward both ends, where the surface turns fastest."""
    steps = round(20 * np.sqrt(0.25 / wavelength))
    turn = np.linspace(0, np.pi / 2, steps + 1)
    blunt, sharp = -0.416667 * np.cos(turn), np.linspace(0, 0.583333, steps + 1)[1:]
    radius = np.concatenate([0.193333 * np.sin(turn), 4.83333 * (np.sqrt(1 - (sharp / 2.08333) ** 2) - 0.96)])
    radius[-1], around = 0, np.arange(2 * steps) * np.pi / steps
    x, y, z = (
        np.concatenate([blunt, sharp])[:, None],
        np.outer(radius, np.cos(around)),
        np.outer(radius, np.sin(around)),
    )
    rings = 0.2523744 * np.stack(np.broadcast_arrays(x, y, z / 3), axis=2)
    beside = np.roll(rings, -1, axis=1)
    halves = [rings[:-1], beside[:-1], beside[1:]], [rings[:-1], beside[1:], rings[1:]]
    return np.concatenate([np.stack(half, axis=2).reshape(-1, 3, 3) for half in halves])


def closed_box():
    outline = np.array([(0, 0.052), (-0.108, 0.16), (-0.4, 0.16), (-0.4, -0.16), (-0.108, -0.16), (0, -0.052)])
    near, far = (np.insert(outline, 1, y, axis=1) for y in (0.065, -0.065))
    walls = [solids.fan(np.array([near[i - 1], near[i], far[i], far[i - 1]])) for i in range(len(outline))]
    return np.concatenate([solids.fan(near), solids.fan(far), *walls])


def cobra_duct(folder):
    return read_mesh(folder / "Cobra-Duct_Camera_Box_s6.stl", units="m").triangles * [-1, -1, 1] / 32


CASES = {
    "plate_thin": lambda folder, wavelength: shapes.box(1.6256e-3, 0.2667, 0.1524),
    "plate_zero_thickness": lambda folder, wavelength: shapes.plate(0.2667, 0.1524),
    "plate_dielectric": lambda folder, wavelength: shapes.plate(0.2667, 0.1524),
    "box_closed": lambda folder, wavelength: closed_box(),
    "box_cobra_duct": lambda folder, wavelength: cobra_duct(folder),
    "almond": lambda folder, wavelength: almond(wavelength),
    "sphere": lambda folder, wavelength: shapes.sphere(9.6, wavelength),
}
MATERIALS = {"plate_dielectric": Material(permittivity=2.61, loss_tangent=0.0321 / 2.61, wall="1.5 mm")}


def curve(folder, source, polarization):
    """Rows of frequency, theta, phi and dBsm; None where the suite has no such curve. The sphere's is bistatic."""
    files = sorted(folder.glob(f"{source}*.{polarization}.txt"))
    rows = np.loadtxt(files[0]) if files else None
    return rows[rows[:, 2] <= 180][::5] if files and folder.name == "sphere" else rows


def compared(folder, every=1, **options):
    """The solver's echoes laid over the full-wave curves, at every so many of their angles.

    With no offset in angle, `compare` gives the suite's own measure of the error.
    """
    curves = [curve(folder, "ref", name)[::every] for name in POLARIZATIONS]
    frequency, theta, phi, _ = curves[0].T
    triangles = CASES[folder.name](folder, SPEED_OF_LIGHT / frequency[0])
    if folder.name == "sphere":
        angles = {"theta": theta, "phi": 0 * phi, "receiver_theta": theta, "receiver_phi": phi}
        field = scatter(triangles, frequency[0], 90, 0, receiver=(theta, phi), **options)
    else:
        angles = {"theta": theta, "phi": phi}
        field = scatter(triangles, frequency[0], theta, phi, materials=MATERIALS.get(folder.name), **options)

    def echoes(field, **attributes):
        arrays = {"field": field.astype(np.complex64), "pol": np.array(["VV", "HH"]), "frequency": frequency[:1]}
        return Data("echoes", arrays, {"id": phi.astype(str), **angles}, attributes)

    magnitudes = np.stack([np.sqrt(10 ** (rows[:, 3:] / 10) / (4 * np.pi)) for rows in curves], axis=1)
    reference, ours = echoes(magnitudes, has_phase=False), echoes(field[:, list(POLARIZATIONS.values())])
    return compare_echoes(reference, ours, angle_offset=0)


def errors(comparison):
    """In dB, for V and H."""
    return list(comparison.attributes["pairs"][0]["error_db"].values())


def plot(results, picture):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 2.3 * len(results)), layout="constrained")
    for row, (folder, comparison) in zip(figure.subplots(len(results), 2, squeeze=False), results.items(), strict=True):
        for axes, name, levels in zip(row, POLARIZATIONS, comparison["rcs"][:, 1, :, 0].T, strict=True):
            reference, measured = curve(folder, "ref", name), curve(folder, "meas", name)
            if measured is not None:
                axes.plot(*measured[:, 2:].T, color="0.7", linewidth=2, label="measured")
            axes.plot(*reference[:, 2:].T, color="black", linewidth=0.8, label="full wave")
            axes.plot(comparison["angle"], levels, color="tab:red", linewidth=0.8, label="Echoform")
            axes.set(title=f"{folder.name}, {name}{name}", xlabel="phi (degrees)", ylabel="RCS (dBsm)")
            low, high = reference[:, 3].min(), reference[:, 3].max()
            axes.set(xlim=reference[[0, -1], 2], ylim=(max(low, high - 80) - 5, high + 5))
    figure.axes[0].legend()
    figure.supxlabel("Full-wave and measured curves: Austin RCS Benchmark Suite, University of Texas at Austin", size=9)
    figure.savefig(picture, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--picture", type=Path, help="it shows the suite's curves, so never commit it")
    parser.add_argument("--bounces", type=int)
    arguments = parser.parse_args()
    print("| case | V | H | mean | mean without edges |\n|---|---|---|---|---|")
    results = {}
    for folder in (arguments.data / name for name in CASES):
        results[folder] = compared(folder, bounces=arguments.bounces)
        v, h = errors(results[folder])
        without = np.mean(errors(compared(folder, bounces=arguments.bounces, edges=False)))
        print(f"| {folder.name} | {v:.2f} | {h:.2f} | {(v + h) / 2:.2f} | {without:.2f} |", flush=True)
    if arguments.picture:
        plot(results, arguments.picture)


if __name__ == "__main__":
    main()
