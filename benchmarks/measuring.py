"""What a call or an `orchestrator run` costs."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

COMMAND = [Path(sys.executable).with_name("orchestrator"), "run", "pipeline.yaml", "--address", "none", "--json"]
# A child's peak memory starts from its parent's, so a small process stands between the benchmark and the command.
MEASURING = """import psutil, resource, sys, time
child, private = psutil.Popen(sys.argv[1:]), 0
while child.poll() is None:
    private = max(private, (now := child.memory_info()).rss - now.shared)
    time.sleep(0.01)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, private / 2**20)
sys.exit(child.returncode)"""


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mebibytes: float
    private_mebibytes: float  # the peak without mapped files, which the system can drop; sampled
    stages: dict  # as `--json` gives them


def timed(function, *arguments, **options):
    """Its result, and its CPU seconds."""
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def measure_run(folder, stages):
    """Start-up included. The memory figure needs Linux."""
    (folder / "pipeline.yaml").write_text(json.dumps({"stages": stages}))
    done = subprocess.run([sys.executable, "-c", MEASURING, *COMMAND], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    printed, used = done.stdout.splitlines()
    return Cost(*map(float, used.split()), json.loads(printed)["stages"])
