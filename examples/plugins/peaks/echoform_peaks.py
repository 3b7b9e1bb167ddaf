"""A stage plugin with a dataset kind of its own: `{uses: find-peaks, from: profiles, count: 3}`."""

import numpy as np
from pydantic import Field

from echoform.contracts import ArraySpec, Data, Schema, Stage


class Peaks(Schema):
    """The strongest scatterers of each range profile, the strongest first."""

    kind = "peaks"
    version = 1
    arrays = {
        "distance": ArraySpec(axes=("sample", "peak"), dtypes=("float64",), units="m"),
        "power": ArraySpec(axes=("sample", "peak"), dtypes=("float32",), description="Zero where there is no peak."),
    }


class FindPeaks(Stage):
    """The highest local maxima of each profile's power, summed over polarizations."""

    takes = {"profiles": "one"}
    gives = ("peaks",)

    count: int = Field(5, ge=1)
    """How many peaks of each profile."""

    def plan(self, job):
        return job.one("profiles").blocks()

    def run(self, job, rows):
        profiles = job.one("profiles").read(rows)
        power = np.sum(np.abs(profiles["profile"]) ** 2, axis=1)  # (sample, range)
        padded = np.pad(power, ((0, 0), (1, 1)))
        peaks = np.where((power > padded[:, :-2]) & (power >= padded[:, 2:]), power, 0)
        cells = np.argsort(-peaks, axis=1, kind="stable")[:, : self.count]
        arrays = {"distance": profiles["range"][cells], "power": np.take_along_axis(peaks, cells, axis=1)}
        return [Data("peaks", arrays, profiles.columns)]
