"""Writing, loading and validating echoes, against plain zarr, which checks nothing: python benchmarks/datasets.py"""

import shutil
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import zarr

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


def measure(function, *arguments):
    """CPU seconds, and the most MiB held at once."""
    tracemalloc.start()
    start = time.process_time()
    function(*arguments)
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 2**20


def main(sizes):
    print("| samples | step | CPU seconds | peak MiB | plain zarr's time over ours |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        load(write(Path(folder, "warm"), pieces(1)))
        for samples in sizes:
            ours, plain = Path(folder, "ours"), Path(folder, "plain")
            writing = measure(write, ours, pieces(samples)), measure(write_plain, plain, samples)
            reading = measure(lambda path: zarr.open_array(path)[...], plain)
            steps = {
                "write": writing,
                "load": (measure(load, ours), reading),
                "validate": (measure(Dataset(ours).validate), reading),
            }
            for name, ((seconds, peak), (plain_seconds, _)) in steps.items():
                print(f"| {samples:,} | {name} | {seconds:.2f} | {peak:.0f} | {plain_seconds / seconds:.1f} |")
            shutil.rmtree(ours)
            shutil.rmtree(plain)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10_000, 100_000])
