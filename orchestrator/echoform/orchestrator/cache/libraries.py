"""The versions of the libraries that can change a stage's result."""

import importlib.util
from collections.abc import Iterable
from functools import cached_property
from importlib import metadata

_PLUMBING = frozenset(
    [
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
    ]
)
"""These only carry data and settings, so upgrading one need not cost a day's simulation."""
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "skrf": "scikit-rf", "PIL": "pillow"}
"""Spares the search through every installed distribution's files, which would double a cached run's time."""


class Libraries:
    def __init__(self) -> None:
        self._versions: dict[str, list[str]] = {}

    def versions(self, packages: Iterable[str]) -> dict[str, list[str]]:
        """By the name that each is imported under, without such endings as `+cpu`. Empty for one that is missing."""
        names = sorted(set(packages) - _PLUMBING)
        self._versions |= {name: self._look_up(name) for name in names if name not in self._versions}
        return {name: self._versions[name] for name in names}

    def _look_up(self, package: str) -> list[str]:
        try:
            found = [metadata.version(_DISTRIBUTIONS.get(package, package))]
        except metadata.PackageNotFoundError:
            owners = self._owners.get(package, ()) if importlib.util.find_spec(package) else ()
            found = sorted(map(metadata.version, set(owners)))
        return [version.partition("+")[0] for version in found]

    @cached_property
    def _owners(self) -> dict[str, list[str]]:
        return dict(metadata.packages_distributions())
