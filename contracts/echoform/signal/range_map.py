"""A cut's range profiles side by side, over the ranges that its target covers."""

import math

import numpy as np

from echoform.contracts import Array

from .cuts import Cut
from .ranging import delay, range_transform, range_window

_MOST_ROWS = 300
_VALUES_AT_ONCE = 2**22


def range_map(cut: Cut) -> tuple[Array, Array]:
    """Ranges (row,) in metres from the cut's centre, and the largest |field| (row, aspect) of any polarization.

    The profiles have a Blackman window and are zero padded. A row holds the peak of the cells that it covers.
    """
    echoes, frequency = cut.echoes, cut.echoes.frequency
    window, points = range_window(frequency), len(frequency)
    zero = -cut.look @ cut.center if cut.center.any() else np.zeros(len(cut.rows))  # measured pulses have no azimuth
    span = echoes["span"][cut.rows] - zero[:, None] if "span" in echoes else np.array([-0.5, 0.5]) * window
    margin = max(0, min(window - np.ptp(span), 0.3 * np.ptp(span) + 12 * window / points))
    near, far = span.min() - margin / 3, span.max() + 2 * margin / 3  # late bounces trail behind a target
    finer = int(np.clip(_MOST_ROWS * window / points / (far - near), 2, 8))
    length = finer * points
    pooled = math.ceil((far - near) * length / window / _MOST_ROWS)
    rows = round((far - near) * length / window / pooled)
    cells = round(near * length / window) + np.arange(rows * pooled).reshape(rows, pooled)
    columns, block = [], max(1, _VALUES_AT_ONCE // (length * len(echoes.pols)))
    for start in range(0, len(cut.rows), block):
        part = slice(start, start + block)
        field = echoes.gated(cut.rows[part]) * delay(frequency, -zero[part])[:, None]
        profiles = range_transform(field, "blackman", finer)
        columns.append(np.abs(profiles[:, :, (cells + length // 2) % length]).max(axis=(1, 3)))
    return cells.mean(axis=1) * window / length, np.concatenate(columns).T
