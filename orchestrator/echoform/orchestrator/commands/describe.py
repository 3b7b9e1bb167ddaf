"""`inspect`: what a dataset, a measurement or a mesh holds."""

import json
import tempfile
import textwrap
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from echoform.contracts import Array, Dataset, DatasetError, InputError
from echoform.contracts.plugins import install_hint, installed
from echoform.contracts.storage import METADATA, is_url

from ..cache.objects import reaching
from .tables import print_table

_MOST_VALUES = 12
_MOST_UNZIPPED = 2**30  # bytes


def open_dataset(location: str) -> Dataset:
    """With directions for one who stopped a level short, as at `runs/latest/train`."""
    folder = Path(location)
    if not is_url(location) and not (folder / METADATA).exists():
        if not folder.exists():
            raise DatasetError(f"{location}: there is no such dataset or file")
        if inside := _datasets_below(folder):
            raise DatasetError(f"{location}: expected a dataset, found no {METADATA}. Did you mean {inside[0]}?")
    with reaching(location):
        return Dataset(location)


def _datasets_below(folder: Path) -> list[Path]:
    """One level down, or else two."""
    found = sorted(folder.glob(f"*/{METADATA}")) or sorted(folder.glob(f"*/*/{METADATA}"))
    return [metadata.parent for metadata in found]


def describe(location: str, picture: Path | None = None) -> None:
    path = Path(location)
    has_datasets = (path / METADATA).exists() or _datasets_below(path)
    if not picture and (inside := _zipped_dataset(path)):
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_UNZIPPED:
                raise InputError(f"{location} holds more than the limit of {_MOST_UNZIPPED:,} bytes. Unzip it first.")
            archive.extractall(folder)
            _describe_dataset(Dataset(Path(folder, inside)), f"{inside} in {location}. Unzip it to use it")
    elif path.exists() and not has_datasets and (facts := _inspected(path.absolute(), picture)):
        print_table(facts.items())
    elif picture:
        raise InputError(f"--picture draws mesh files, and {location} is not one")
    elif path.is_file():
        raise InputError(f"{location}: expected a dataset, a measurement or a mesh, found '{path.suffix or path.name}'")
    else:
        _describe_dataset(open_dataset(location))


def _zipped_dataset(path: Path) -> str | None:
    """The folder of the dataset in a zip file, such as the rail radar's page gives."""
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        return next((folder.name for folder in zipfile.Path(archive).iterdir() if (folder / METADATA).exists()), None)


def _inspected(path: Path, picture: Path | None) -> dict[str, str] | None:
    """What the first inspector that knows the path says of it."""
    try:
        found = (inspector.load()(path, picture=picture) for inspector in installed("inspectors").values())
        return next(filter(None, found), None)
    except ModuleNotFoundError as error:
        raise InputError(f"reading {path.name} needs {error.name}. {install_hint('all')}") from None


def _describe_dataset(dataset: Dataset, location: str = "") -> None:
    made = dataset.provenance
    facts = {"kind": f"{dataset.kind}, version {dataset.schema.version}", "location": location or dataset.location}
    facts |= {"samples": f"{len(dataset):,}"} if len(dataset) else {}
    facts |= {name: _brief(value) for name, value in dataset.attributes.items()}
    facts |= {"made by": made.stage, "seed": "" if made.seed is None else str(made.seed)}
    facts |= {f"  {name}": _brief(value) for name, value in made.parameters.items()}
    facts |= {"from": "\n".join(made.inputs), "packages": ", ".join(map(" ".join, made.packages.items()))}
    print_table((name, text) for name, text in facts.items() if text)

    # Coordinates and columns are small, and say most about a dataset.
    small = [name for name, layout in dataset.layouts.items() if len(layout.shape) == 1 and "/" not in name]
    data = dataset.read(arrays=[name for name in small if name not in dataset.columns])
    rows = []
    for name, layout in dataset.layouts.items():
        axes = ", ".join(f"{axis}: {length:,}" for axis, length in zip(layout.axes, layout.shape, strict=True))
        rows.append((name, axes, layout.dtype, layout.units or "", _values(data[name]) if name in data else ""))
    print()
    print_table(rows, ("array", "axes", "dtype", "units", "values"))


def _brief(value: Any) -> str:
    return textwrap.shorten(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), 400)


def _values(values: Array) -> str:
    if not values.size or values.dtype.kind == "c":
        return ""
    distinct, first, counts = np.unique(values, return_index=True, return_counts=True)
    if values.dtype.kind in "iuf":
        least = f"{distinct[0]:.6g}"
        return least if len(distinct) == 1 else f"{least} to {distinct[-1]:.6g}, {len(distinct):,} distinct"
    shown = np.argsort(first)[: _MOST_VALUES if len(distinct) <= _MOST_VALUES else 2]
    texts = [f"{distinct[n]} ({counts[n]:,})" if counts.max() > 1 else str(distinct[n]) for n in shown]
    return ", ".join(texts) + (f", ... {len(distinct):,} distinct" if len(distinct) > len(shown) else "")
