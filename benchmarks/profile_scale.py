"""CPU time and peak private memory of `train` and `predict` at 10,000 to 300,000 profiles, through the command line.

python benchmarks/profile_scale.py [MODEL ...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import measure_run

from echoform.contracts import Data, write
from echoform.contracts.units import POLARIZATIONS

SIZES, PIECE = (10_000, 100_000, 300_000), 2_000
MODELS = {"profile-net": {"name": "profile-net", "epochs": 1}, "svm": {"name": "svm"}}
STORED = f"{Path(__file__).absolute().with_name('profile_stored.py')}:Stored"


def profiles(samples):
    """Noise under a target whose length tells its class, 4 x 256 complex values a sample."""
    random, cells = np.random.default_rng(0), np.arange(256.0)
    for start in range(0, samples, PIECE):
        rows = np.arange(start, start + PIECE)
        gain = np.where(np.abs(cells - 128) < 20 + 8 * (rows[:, None, None] % 6), np.float32(3), np.float32(1))
        profile = gain * random.standard_normal((PIECE, 4, 512), np.float32).view(np.complex64)
        arrays = {"profile": profile, "pol": np.array(POLARIZATIONS), "range": cells}
        yield Data("profiles", arrays, {"id": rows.astype(str), "label": (rows % 6).astype(str)})


def figures(cost):
    return f"{cost.cpu_seconds:.1f} | {cost.private_mebibytes:,.0f}"


def main(names):
    print("| model | samples | train, s | train, MB | predict, s | predict, MB |\n|---|---|---|---|---|---|")
    for samples in SIZES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            stages = {
                "profiles": {"uses": STORED, "path": write(folder / "profiles.zarr", profiles(samples))},
                "split": {"uses": "split", "from": "profiles", "by": "random"},
            }
            measure_run(folder, stages)
            for model in names:
                train = {"train": {"uses": "train", "from": ["profiles", "split"], "model": MODELS[model]}}
                predict = {"predict": {"uses": "predict", "from": ["train", "profiles"]}}
                costs = measure_run(folder, stages | train), measure_run(folder, stages | train | predict)
                print(f"| `{model}` | {samples:,} | {' | '.join(map(figures, costs))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or MODELS)
