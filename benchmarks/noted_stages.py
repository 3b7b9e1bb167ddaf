"""The stages `simulate` and `train` for simulator_gpu.py. Each task notes its device in the file DEVICE_NOTES."""

import os
import time
from pathlib import Path

from echoform.models.train import Train
from echoform.simulator.stage import Simulate


def noted(stage, run, job, task):
    start = time.perf_counter()
    made = run(job, task)
    samples = max(map(len, made))
    with Path(os.environ["DEVICE_NOTES"]).open("a") as notes:
        notes.write(f"{stage} {'GPU' if job.gpu else 'CPU'} {samples} {time.perf_counter() - start}\n")
    return made


class NotedSimulate(Simulate):
    def run(self, job, task):
        return noted("simulate", super().run, job, task)


class NotedTrain(Train):
    def run(self, job, task):
        return noted("train", super().run, job, task)
