"""The ships that the simulator's benchmarks run on, and the paper's radar."""

import os
from pathlib import Path

import numpy as np

from echoform.simulator.targets import VESSELS, builtin, read_mesh

FREQUENCY = np.linspace(18e9 - 75e6, 18e9 + 75e6, 256)
LENGTH = 130  # metres

_SCALED = {
    "kenney_ship-cargo-a": ("kenney_ship-cargo-a.glb", {"forward": "z"}),
    "laker_freighter": ("laker_freighter.obj", {"up": "y"}),
    "sketchfab_cargo": ("sketchfab_cargo/scene.gltf", {"forward": "x"}),
    "vesseljs_fpso": ("vesseljs_fpso.stl", {}),
    "vesseljs_ship": ("vesseljs_ship.stl", {}),
    "vorc_cora_boat": ("vorc_cora_boat.dae", {}),
}
_IN_METRES = (
    "bc-jim-bickhoff",
    "fg-binnenschiff",
    "fg-container-carrier",
    "fg-containership1",
    "fg-cruise-ship",
    "fg-ferryboat1",
    "fg-hamburg-express",
    "fg-research-vessel",
    "fg-simple-freighter",
    "st-aframax",
)
FILES = {name: (f"meshes/{file}", {"length": LENGTH, **axes}) for name, (file, axes) in _SCALED.items()}
FILES |= {name: (f"ships/{name}.ply", {"units": "m", "up": "z", "forward": "x"}) for name in _IN_METRES}
"""The ships that others drew: each one's path in ECHOFORM_REFERENCE_DATA, and how to read it."""


def ship(name):
    if name in VESSELS:
        return builtin(name)
    file, options = FILES[name]
    return read_mesh(Path(os.environ["ECHOFORM_REFERENCE_DATA"], file), **options).triangles


def ships():
    """Triangles by name: the built-in vessels, and the reference meshes if ECHOFORM_REFERENCE_DATA is set."""
    return {name: ship(name) for name in [*VESSELS, *(FILES if os.environ.get("ECHOFORM_REFERENCE_DATA") else [])]}


def random_aspects(count, seed=None):
    """Theta and phi within the paper's grid, fresh unless seeded."""
    random = np.random.default_rng(seed)
    return random.uniform(30, 90, count), random.uniform(-60, 60, count)


def difference(field, exact):
    """For each aspect, the norm of the complex difference over the exact field's."""
    return np.linalg.norm(field - exact, axis=(-2, -1)) / np.linalg.norm(exact, axis=(-2, -1))
