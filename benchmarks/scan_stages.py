"""Times the stages for rail scans through the command line, at the paper's size and ten times it.

    OMP_NUM_THREADS=1 python benchmarks/scan_stages.py [SCENES ...]

Each stage runs in a process of its own, with those before it cached. Its CPU seconds and peak memory include the
start-up, which the row `all cached` shows alone. Then the same stages are timed through Python at the first size.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import measure_run, timed

from echoform.acquisition.importing.scans import ImportScans
from echoform.contracts.testing import run_stage
from echoform.features.backproject import Backproject
from echoform.features.segment import Segment
from echoform.simulator.lab.stage import Lab

IMPORT = {"frequency": {"center": 24e9, "bandwidth": 1.3e9, "points": 1024}, "step": 0.01}


def save_files(folder, scenes):
    """Each scene as six text matrices in the authors' form, as two whole scans, and as 200 profiles."""
    random = np.random.default_rng(0)
    np.savetxt(folder / "matrix", random.normal(-1, 0.3, (20, 1024)))
    np.save(folder / "whole.npy", random.normal(-1, 0.3, (60, 1024)))
    for name in ("text", "whole", "profiles"):
        (folder / name).mkdir()
    for scene in range(scenes):
        for pol in ("hh", "vv"):
            (folder / "whole" / f"{scene}_{pol}.npy").hardlink_to(folder / "whole.npy")
            for slot in (1, 2, 3):
                (folder / "text" / f"Mc_{slot}_{pol}_{scene}.txt").hardlink_to(folder / "matrix")
        np.save(folder / "profiles" / f"{scene}.npy", random.random((200, 256), dtype=np.float32))


def through_the_command_line(folder, scenes):
    scans = {"uses": "import-scans", "path": "whole", **IMPORT}
    pipelines = {
        "import text": {"text": {**scans, "path": "text"}},
        "import .npy": {"scans": scans},
        "all cached": {"scans": scans},
        "segment": {"scans": scans, "pieces": {"uses": "segment", "from": "scans", "width": 20}},
        "backproject": {"scans": scans, "images": {"uses": "backproject", "from": "scans"}},
        "import profiles": {"all": {"uses": "import-profiles", "path": "profiles", "range": {"start": 0, "stop": 1}}},
        "lab": {"scans": {"uses": "lab", "scenes": scenes}},
    }
    for name, stages in pipelines.items():
        yield name, measure_run(folder, stages)


def through_python(folder, scenes):
    def shown(name, function):
        result, seconds = timed(function)
        print(f"{name:16}{seconds:8.2f} s")
        return result

    shown("numpy.loadtxt", lambda: [np.loadtxt(file).shape for file in (folder / "text").iterdir()])
    shown("import text", ImportScans(path=folder / "text", **IMPORT).read)
    scans = shown("lab", lambda: run_stage(Lab(scenes=scenes), folder / "lab"))["scans"]
    shown("segment", lambda: run_stage(Segment(), folder / "pieces", scans))
    shown("backproject", lambda: run_stage(Backproject(), folder / "images", scans))


def main(sizes):
    with tempfile.TemporaryDirectory() as scratch:
        for scenes in sizes:
            (folder := Path(scratch, str(scenes))).mkdir()
            save_files(folder, scenes)
            print(f"{scenes} scenes, command line")
            for name, cost in through_the_command_line(folder, scenes):
                print(f"{name:16}{cost.cpu_seconds:8.2f} s {cost.peak_mebibytes:6.0f} MB", flush=True)
        print(f"{sizes[0]} scenes, Python")
        through_python(Path(scratch, str(sizes[0])), sizes[0])


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [50, 500])
