"""Frequencies, positions or row numbers that were saved along the edges of a matrix."""

from pathlib import Path

import numpy as np

from echoform.contracts import Array, InputError

_TOLERANCE = 1e-3  # of the whole run, since labels are rounded


def runs_evenly(values: Array) -> bool:
    if len(values) < 4 or not np.isfinite(values).all():
        return False
    first, last = complex(values[0]), complex(values[-1])
    return bool(np.abs(values - np.linspace(first, last, len(values))).max() < _TOLERANCE * abs(last - first))


def without_axis_labels(path: Path, matrix: Array) -> Array:
    """The matrix less up to two first rows and columns that rise evenly, as no echo does. Corners may hold anything."""
    starts = []
    for name, lines in {"row": matrix, "column": matrix.T}.items():
        uneven = (n for n, line in enumerate(lines[:3]) if not (runs_evenly(line) or runs_evenly(line[1:])))
        starts.append(next(uneven, 0))
        if any(line[-1].real < line[1].real for line in lines[: starts[-1]]):
            raise InputError(f"{path}: the first {name} looks like a falling axis. Sort the file so that it rises")
    return matrix[starts[0] :, starts[1] :]
