"""The versions of the libraries that can change a stage's result."""

import functools
import importlib.util
from importlib import metadata

PLUMBING = {
    "entrypoints",
    "fsspec",
    "httpx",
    "pydantic",
    "pydantic_core",
    "rich",
    "ruamel",
    "threadpoolctl",
    "typing_extensions",
    "xarray",
    "zarr",
}
"""These only carry data and settings, so upgrading one need not cost a day's simulation."""
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "skrf": "scikit-rf", "PIL": "pillow"}
"""Spares the search through every installed distribution's files, which would double a cached run's time."""
_owners = functools.cache(metadata.packages_distributions)


def versions_of(package: str) -> list[str]:
    """Of what is imported under this name, without such endings as `+cpu`. Empty if it is missing."""
    try:
        found = [metadata.version(_DISTRIBUTIONS.get(package, package))]
    except metadata.PackageNotFoundError:
        owners = _owners().get(package, []) if importlib.util.find_spec(package) else []
        found = sorted(map(metadata.version, set(owners)))
    return [version.partition("+")[0] for version in found]
