"""How often a 95 % interval holds chance when labels are drawn at random: python -m benchmarks.chance [TRIALS]"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.models.test_chance import trials

count = int(sys.argv[1]) if len(sys.argv) > 1 else 400
for protocol in ("sector", "object", "group", "random"):
    with tempfile.TemporaryDirectory() as folder:
        for name, tallies in trials(protocol, Path(folder), count).items():
            held = [interval[0] <= 0.5 <= interval[1] for tally in tallies if (interval := tally.interval())]
            accuracy = np.mean([tally.accuracy for tally in tallies])
            print(f"{protocol}, {name}: accuracy {accuracy:.1%}; {sum(held)} of {len(held)} intervals hold 50 %")
