"""Where a dataset came from."""

import functools
from importlib import metadata
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

_RECORDED_PACKAGES = ("echoform", "numpy", "zarr", "numba", "trimesh", "scipy", "scikit-learn", "torch")


@functools.cache
def _package_versions() -> dict[str, str]:
    return {name: found.version for name in _RECORDED_PACKAGES for found in metadata.distributions(name=name)}


class Provenance(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    stage: str = ""
    """The stage plugin that made the dataset, such as `hrrp`."""
    parameters: dict[str, Any] = {}
    inputs: tuple[str, ...] = ()
    """Locations of the datasets it was made from. They are stored relative to the dataset."""
    seed: int | None = None
    """None where the stage draws no random numbers."""
    packages: dict[str, str] = Field(default_factory=lambda: dict(_package_versions()))
