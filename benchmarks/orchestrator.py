"""Times the `orchestrator` command: its start, its cost per task and per variant, large datasets, and the demo.

    python benchmarks/orchestrator.py [start] [tasks] [variants] [datasets] [demo]

CPU seconds count every process that the command starts, Ray's included. Memory is the peak of the largest. Linux only.
"""

import contextlib
import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ORCHESTRATOR = Path(sys.executable).with_name("orchestrator")
PR_SET_CHILD_SUBREAPER = 36
STAGES = """
import numpy as np
from echoform.contracts import Data, Stage

class Empty(Stage):
    gives = ("features",)
    tasks: int = 1
    number: int = 0

    def plan(self, job):
        return range(self.tasks)

    def run(self, job, task):
        arrays = {"feature": np.zeros((1, 1), np.float32), "name": np.array(["x"])}
        return [Data("features", arrays, {"id": np.array([str(task)])})]

class Noise(Stage):
    gives = ("profiles",)
    samples: int

    def plan(self, job):
        return [range(start, start + 500) for start in range(0, self.samples, 500)]

    def run(self, job, rows):
        profile = np.random.default_rng(rows.start).random((len(rows), 4, 512), np.float32).view(np.complex64)
        arrays = {"profile": profile, "pol": np.array(["HH", "HV", "VH", "VV"]), "range": np.arange(256.0)}
        return [Data("profiles", arrays, {"id": np.array(rows).astype(str), "label": (np.array(rows) % 6).astype(str)})]
"""


def timed(title, line, **variables):
    """Prints the cost of one command, and returns its CPU and wall seconds."""
    started = time.perf_counter()
    with Path("log").open("w") as log:
        process = subprocess.Popen([ORCHESTRATOR, *line.split()], stdout=log, stderr=log, env=os.environ | variables)
    _, status, usage = os.wait4(process.pid, 0)
    wall, usages = time.perf_counter() - started, [usage]
    with contextlib.suppress(ChildProcessError):
        while True:
            usages.append(os.wait3(0)[2])
    if status:
        sys.exit(Path("log").read_text())
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    print(
        f"{title:48} {cpu:7.2f} s CPU {wall:7.2f} s wall {max(u.ru_maxrss for u in usages) / 1024:6.0f} MB", flush=True
    )
    return cpu, wall


def fresh(stage):
    shutil.rmtree("runs", ignore_errors=True)
    Path("stages.py").write_text(STAGES)
    Path("p.yaml").write_text(f"stages: {{a: {{uses: ./stages.py:{stage}}}}}")


def start():
    for _ in range(3):
        timed("--help", "--help")


def tasks():
    for address in ("none", "local"):
        costs = {}
        for count in (4, 1_004, 10_004):
            fresh(f"Empty, tasks: {count}")
            costs[count] = timed(f"{count:,} empty tasks, --address {address}", f"run p.yaml --address {address}")
        for count in (1_000, 10_000):
            cpu, wall = (1000 * (many - few) / count for many, few in zip(costs[count + 4], costs[4], strict=True))
            print(f"  a task among {count:,}: {cpu:.2f} ms CPU, {wall:.2f} ms wall")


def variants():
    for count in (100, 1_000):
        fresh(f"Empty, sweep: {{number: {{start: 1, stop: {count}}}}}")
        timed(f"{count:,} variants, --address none", "run p.yaml --address none")
        timed(f"{count:,} variants, cached", "run p.yaml")


def datasets():
    for samples in (10_000, 100_000):
        fresh(f"Noise, samples: {samples}")
        timed(f"{samples:,} profiles: run --address none", "run p.yaml --address none")
        timed(f"{samples:,} profiles: run, cached", "run p.yaml")
        for line in ("validate {}", "inspect {}", "export {} out.npz --force", "export {} out.mat --force"):
            timed(
                f"{samples:,} profiles: {line.replace(' {}', '').removesuffix(' --force')}",
                line.format("runs/latest/a"),
            )


def demo():
    shutil.rmtree("runs", ignore_errors=True)
    subprocess.run([ORCHESTRATOR, "init"], check=True, stdout=subprocess.DEVNULL)
    timed("demo, compiling the kernels", "run pipeline.yaml", NUMBA_CACHE_DIR=str(Path("numba").absolute()))
    timed("demo, cached", "run pipeline.yaml")


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Ray's processes end as orphans, and are counted here
    parts = {part.__name__: part for part in (start, tasks, variants, datasets, demo)}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in sys.argv[1:] or parts:
            parts[name]()
