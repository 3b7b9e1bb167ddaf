"""A stage that gives random data of the six-ship study's shape, at no cost, for timing the stages that follow."""

import numpy as np

from echoform.contracts import Data, Stage
from echoform.contracts.units import POLARIZATIONS

CLASSES = np.array(list("abcdef"))


class Echoes(Stage):
    gives = ("echoes",)
    samples: int

    def plan(self, job):
        return [range(start, min(start + 4096, self.samples)) for start in range(0, self.samples, 4096)]

    def run(self, job, task):
        rows, each = np.array(task), -(-self.samples // (6 * 13))
        field = np.random.default_rng(task.start).random((len(rows), 4, 512), np.float32).view(np.complex64)
        arrays = {"field": field, "pol": np.array(POLARIZATIONS), "frequency": np.linspace(17.925e9, 18.075e9, 256)}
        arrays["span"] = np.tile([-70.0, 70.0], (len(rows), 1))
        label, theta, phi = CLASSES[rows // (13 * each)], 30.0 + rows // each % 13 * 5, rows % each / each * 120 - 60
        ids = np.array([f"{name}:{t:g}:{p:g}" for name, t, p in zip(label, theta, phi, strict=True)])
        return [Data("echoes", arrays, {"id": ids, "label": label, "object": label, "theta": theta, "phi": phi})]
