"""A stage as a plain function, from data in memory to data in memory."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .data import Data
from .dataset import Dataset
from .stage import Stage
from .storage import Location
from .testing import run_stage
from .writer import write
from .yaml_file import plain, validated

Source = Data | Dataset | Location
"""Data in memory, or stored."""


def call(plugin: type[Stage], parameters: Mapping[str, Any], *inputs: Source, seed: int = 0) -> Data:
    """The stage's first output. All passes through a temporary store, so it is joined and checked as in a pipeline."""
    stage = validated(plugin, plain(parameters))
    with tempfile.TemporaryDirectory() as folder:
        places = (write(Path(folder, str(n)), x) if isinstance(x, Data) else x for n, x in enumerate(inputs))
        stored = [place if isinstance(place, Dataset) else Dataset(place) for place in places]
        outputs = run_stage(stage, Path(folder), *stored, seed=seed, threads=os.cpu_count() or 1)
        return outputs[stage.outputs()[0]].read()
