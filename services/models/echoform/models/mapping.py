"""Arrays larger than memory, which a model still indexes like any other."""

import tempfile
from dataclasses import replace

import numpy as np

from echoform.contracts import Array, Data, Dataset


def mapped(dataset: Dataset, rows: Array, name: str) -> Data:
    """These rows, with the named array in a temporary file, of which the system keeps in memory what fits.

    The file has no name, so not even a kill leaves it behind.
    """
    layout = dataset.layouts[name]
    others = dataset.read(rows, [other for other in dataset.layouts if other != name and other not in dataset.columns])
    try:
        with tempfile.TemporaryFile() as file:
            # Written, not assigned through the map, where a full disk would end the process with no message.
            for block in dataset.blocks():
                places = np.flatnonzero((block.start <= rows) & (rows < block.stop))
                for place, sample in zip(places.tolist(), dataset.read(rows[places], [name])[name], strict=True):
                    file.seek(place * sample.nbytes)
                    file.write(sample.tobytes())
            file.flush()
            values = np.memmap(file, layout.dtype, "r+", shape=(len(rows), *layout.shape[1:]))
    except OSError as error:
        raise OSError(f"could not copy the training data to {tempfile.gettempdir()} (set by TMPDIR): {error}") from None
    axes = {**others.axes, name: tuple(map(str, layout.axes))}
    return replace(others, arrays={name: np.asarray(values), **others.arrays}, axes=axes)
