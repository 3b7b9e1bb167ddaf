"""Writing, loading and validating echoes, against plain zarr, which checks nothing: python benchmarks/datasets.py"""

import shutil
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import zarr
from measuring import timed

from echoform.contracts import Data, Dataset, load, write
from echoform.contracts.units import POLARIZATIONS

PIECE = np.random.default_rng(0).standard_normal((500, 4, 512), np.float32).view(np.complex64)


def pieces(samples):
    arrays = {"field": PIECE, "pol": np.array(POLARIZATIONS), "frequency": np.linspace(1e9, 2e9, 256)}
    for start in range(0, samples, len(PIECE)):
        rows = np.arange(start, start + len(PIECE))
        yield Data("echoes", arrays, {"id": rows.astype(str), "label": (rows % 6).astype(str), "phi": rows / 10})


def write_plain(path, samples):
    shape = (samples, *PIECE.shape[1:])
    array = zarr.create_array(path, shape=shape, chunks=PIECE.shape, dtype=PIECE.dtype)
    for start in range(0, samples, len(PIECE)):
        array[start : start + len(PIECE)] = PIECE


def peak_mebibytes(step):
    tracemalloc.start()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def compare(samples, ours, plain):
    def write_ours():
        shutil.rmtree(ours, ignore_errors=True)
        write(ours, pieces(samples))

    steps = {
        "write": (write_ours, lambda: write_plain(plain, samples)),
        "load": (lambda: load(ours), lambda: zarr.open_array(plain)[...]),
        "validate": (lambda: Dataset(ours).validate(), lambda: zarr.open_array(plain)[...]),
    }
    for name, (step, plain_step) in steps.items():
        peak, taken, plain_taken = peak_mebibytes(step), timed(step)[1], timed(plain_step)[1]
        print(f"| {samples:,} | {name} | {taken:.2f} | {peak:.0f} | {plain_taken / taken:.1f} |")


if __name__ == "__main__":
    print("| samples | step | CPU seconds | peak MiB | plain zarr's time over ours |\n|---|---|---|---|---|")
    for size in sys.argv[1:] or [10_000, 100_000]:
        with tempfile.TemporaryDirectory() as folder:
            compare(int(size), Path(folder, "ours"), Path(folder, "plain"))
