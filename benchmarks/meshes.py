"""Reading mesh files, against `trimesh.load_mesh`: python benchmarks/meshes.py"""

import sys
import tempfile
from pathlib import Path

import trimesh
from measuring import timed

from echoform.simulator.targets import read_mesh

FORMATS = {"stl": "stl", "ascii.stl": "stl_ascii", "obj": "obj", "ply": "ply", "glb": "glb", "dae": "dae"}


def main(subdivisions):
    print("| triangles | format | CPU seconds | trimesh's time over ours |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for level in [0, *subdivisions]:
            mesh = trimesh.creation.icosphere(level)
            for suffix, file_type in FORMATS.items():
                mesh.export(path := Path(folder, f"sphere.{suffix}"), file_type)
                ours, theirs = timed(read_mesh, path, units="m")[1], timed(trimesh.load_mesh, path)[1]
                if level:  # the first round only imports
                    print(f"| {len(mesh.faces):,} | {suffix} | {ours:.3f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main([int(level) for level in sys.argv[1:]] or [5, 7])
