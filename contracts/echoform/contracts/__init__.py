"""What services and plugins agree on: dataset schemas, their store, units and the plugin interfaces."""

import importlib
from typing import TYPE_CHECKING, Any

from .data import Array, Data
from .dataset import Dataset, load
from .errors import DatasetError, InputError
from .parameters import InputPath, Parameters
from .provenance import Provenance
from .schema import ArraySpec, Schema
from .stage import Input, Job, Resources, Stage

if TYPE_CHECKING:
    from .writer import write

__all__ = [
    "Array",
    "ArraySpec",
    "Data",
    "Dataset",
    "DatasetError",
    "Input",
    "InputError",
    "InputPath",
    "Job",
    "Parameters",
    "Provenance",
    "Resources",
    "Schema",
    "Stage",
    "load",
    "write",
]


def __getattr__(name: str) -> Any:
    """The writer imports zarr, which a cached run or a direct simulation never needs."""
    if name == "write":
        return importlib.import_module(".writer", __name__).write
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
