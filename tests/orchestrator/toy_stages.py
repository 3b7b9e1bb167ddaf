"""Small stages that tests copy beside a pipeline. Each task notes itself in `calls.log`, beside this file."""

import math
import os
import signal
import time
from pathlib import Path

import numpy as np

from echoform.contracts import Data, InputError, InputPath, Parameters, Resources, Stage
from echoform.contracts.errors import GpuError
from echoform.contracts.randomness import generator
from echoform.contracts.stage import Seconds

FOLDER = Path(__file__).parent


def note(text):
    with (FOLDER / "calls.log").open("a") as log:
        log.write(text + "\n")


def features(values, ids, width=1):
    arrays = {"feature": np.tile(np.float32(values)[:, None], width), "name": np.arange(width).astype(str)}
    return Data("features", arrays, {"id": np.array(ids)})


class Shape(Parameters):
    name: str = "plain"
    width: int = 1
    merge: str = "HH"


class Count(Stage):
    """The numbers from `first`, one a task."""

    gives = ("features",)
    origin = "simulated"

    tasks: int = 3
    first: float | None = 0
    """The first number."""
    noisy: bool = False
    file: InputPath | None = None
    shape: Shape | str = "plain"
    cpus: int = 1
    gpu: str = "no"
    width: int = 1
    """Copies of the number, to fill a disk."""

    def is_random(self):
        return self.noisy

    def resources(self):
        return Resources(cpus=self.cpus, gpu=self.gpu)

    def preflight(self):
        if self.tasks < 1:
            raise InputError("there is nothing to count")

    def plan(self, job):
        return range(self.tasks)

    def run(self, job, task):
        note(f"count {task}")
        os.write(1, b"counting\n")  # as a compiled library would
        if (FOLDER / f"fail-{task}").exists():
            raise RuntimeError(f"task {task} was told to fail")
        if (FOLDER / f"crash-{task}").exists():
            (FOLDER / f"crash-{task}").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        while (FOLDER / f"hold-{task}").exists():
            time.sleep(0.02)
        value = (self.first or 0) + task + (generator(job.seed, task).random() if self.noisy else 0)
        return [features([value + (float(self.file.read_text()) if self.file else 0)], [f"n{task}"], self.width)]


class Add(Stage):
    """The sum of its inputs, plus a constant."""

    takes = {"features": "some"}
    gives = ("features",)

    plus: float = 0

    def run(self, job, task):
        note(f"add {self.plus:g}")
        if self.plus == 13:
            raise InputError("13 is unlucky")
        inputs = [dataset.read() for dataset in job.all("features")]
        return [features(sum(data["feature"][:, 0] for data in inputs) + self.plus, inputs[0]["id"])]


class Score(Stage):
    """Two kinds, one with metrics. It counts its attempts in its checkpoint."""

    takes = {"features": "one"}
    gives = ("features", "predictions")

    def run(self, job, task):
        attempts = (job.checkpoint.load() or b"") + b"."
        job.checkpoint.save(attempts)
        if (FOLDER / "fail-score").exists():
            raise RuntimeError("told to fail")
        data = job.one("features").read()
        arrays = {"probability": np.ones((len(data), 1), np.float32), "class": np.array(["a"])}
        metrics = {"test": {"accuracy": 0.5, "attempts": len(attempts)}}
        return [data, Data("predictions", arrays, data.columns, {"metrics": metrics})]


class Probe(Stage):
    """Each task's process, and the threads that it may and can use."""

    gives = ("features",)

    cpus: int = 1

    def resources(self):
        return Resources(cpus=self.cpus)

    def plan(self, job):
        return range(12)

    def run(self, job, task):
        import threadpoolctl

        threads = max(library["num_threads"] for library in threadpoolctl.threadpool_info())
        columns = {"id": [str(task)], "pid": [os.getpid()], "may": [job.threads], "can": [threads]}
        columns["home"] = [os.environ["HOME"]]
        return [Data("features", features([0], []).arrays, {name: np.array(one) for name, one in columns.items()})]


class Gpus(Stage):
    """The node and the GPU of each task. Tasks wait for each other, so all must run at once."""

    gives = ("features",)

    tasks: int
    share: float

    def resources(self):
        return Resources(gpu="required", gpu_share=self.share)

    def plan(self, job):
        return range(self.tasks)

    def run(self, job, task):
        import ray

        (FOLDER / f"here-{task}").touch()
        while len(list(FOLDER.glob("here-*"))) < self.tasks:
            time.sleep(0.1)
        gpu = f"{ray.util.get_node_ip_address()}/{os.environ['CUDA_VISIBLE_DEVICES']}"
        return [Data("features", features([job.gpu], []).arrays, {"id": np.array([str(task)]), "gpu": np.array([gpu])})]


class Either(Stage):
    """The numbers from 0, each with the device that gave it. The first `plain` of them have no use for a GPU."""

    takes = {"features": "optional"}
    gives = ("features",)

    tasks: int = 1
    plain: int = 0
    seconds: float = 2
    gpu: str = "if faster"
    share: float = 1
    gain: float = 50
    start: float = 40
    on_gpu: str = "works"
    repeat: int = 0

    def resources(self):
        return Resources(gpu=self.gpu, gpu_share=self.share, gpu_gain=self.gain, gpu_start=self.start)

    def estimate_seconds(self, task):
        return Seconds(self.seconds, math.inf if task < self.plain else self.seconds / self.gain)

    def plan(self, job):
        return range(self.tasks)

    def run(self, job, task):
        note(f"either {task} {'gpu' if job.gpu else 'cpu'}")
        if job.gpu and self.on_gpu == "fails":
            raise GpuError("its driver is too old")
        if job.gpu and self.on_gpu == "hangs":
            (FOLDER / "hanging").touch()
            time.sleep(3600)
        while self.on_gpu == "hangs" and not (FOLDER / "hanging").exists():
            time.sleep(0.02)
        columns = {"id": np.array([str(task)]), "device": np.array(["gpu" if job.gpu else "cpu"])}
        return [Data("features", features([task], []).arrays, columns)]


class Heavy(Stage):
    """Tasks that carry this many bytes, or that kill their worker at every try."""

    gives = ("features",)

    size: int

    def plan(self, job):
        return [(task, bytes(self.size)) for task in range(3)]

    def run(self, job, task):
        if not self.size:
            os.kill(os.getpid(), signal.SIGKILL)
        return [features([len(task[1])], [str(task[0])])]


class Roll(Stage):
    """Another number each time."""

    gives = ("features",)

    def run(self, job, task):
        return [features([np.random.default_rng().random()], ["n0"])]


class Measure(Stage):
    """Profiles from outside the store."""

    gives = ("profiles",)

    def run(self, job, task):
        arrays = {"profile": np.ones((1, 1, 2), np.float32), "pol": np.array(["HH"]), "range": np.arange(2.0)}
        return [Data("profiles", arrays, {"id": np.array(["m"])})]


class Labelled(Stage):
    """Samples that any model can learn."""

    gives = ("profiles", "scans")

    kind: str = "profiles"

    def outputs(self):
        return (self.kind,)

    def run(self, job, task):
        from echoform.models.toy import toy_data

        return [data for data in toy_data() if data.kind == self.kind]


class Page(Stage):
    """A report that lists its inputs."""

    takes = {"*": "some"}
    gives = ("report",)
    gathers = True

    def run(self, job, task):
        note("page")
        text = "\n".join(f"{given.stage} {given.dataset.kind} {given.sweep}" for given in job.inputs)
        return [Data("report", {"files/report.html": np.frombuffer(text.encode(), np.uint8)})]
