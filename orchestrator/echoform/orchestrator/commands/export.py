"""`export`: a dataset as one file."""

import contextlib
import json
import math
import re
import uuid
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from echoform.contracts import Array, Dataset, DatasetError, InputError
from echoform.contracts.errors import suggest
from echoform.contracts.plugins import install_hint, installed
from echoform.contracts.schema import TEXT

from ..cache.files import STORE_MARK
from ..cache.latest import indexes
from ..cache.store import Store
from .describe import open_dataset

_ABOUT = "echoform"
_MAT_BYTES = 2**31
_MAT_NAME_LENGTH = 63


def export_dataset(
    location: str, out: Path, split: str | None = None, force: bool = False, plugin_files: Sequence[Path] = ()
) -> str:
    """Write the file whole or not at all, and say what it holds."""
    dataset, suffix = open_dataset(location), out.suffix.lower().removeprefix(".")
    writers = {"npz": _write_npz, "mat": _write_mat}
    if suffix not in (known := [*writers, *installed("exporters")]):
        raise InputError(f"{out}: unknown format '{suffix}'. {suggest(suffix, known)}")
    if out.exists() and not force:
        raise InputError(f"{out} exists already. Give another name, or --force to replace it.")
    if not out.parent.is_dir():
        raise InputError(f"{out}: the folder {out.parent} does not exist")
    staged, remark = out.with_name(f".{uuid.uuid4().hex}{out.suffix}"), ""
    try:
        if suffix in writers:
            parts, remark = _parts(dataset, split)
            writers[suffix](dataset, dataset.columns | parts, staged)
        else:
            options = {"plugin_files": plugin_files} if plugin_files else {}
            said = installed("exporters")[suffix].load()(dataset, staged, **options)
            remark = "" if said is None else f". {str(said).rstrip('.')}"
        staged.replace(out)
    except ModuleNotFoundError as error:
        raise InputError(f"writing .{suffix} needs {error.name}. {install_hint('all')}") from None
    finally:
        staged.unlink(missing_ok=True)
    return f"Wrote {out}{remark}."


def _parts(dataset: Dataset, split: str | None) -> tuple[dict[str, Array], str]:
    """The column `part`, and a remark on where it is from."""
    if split is None and (not len(dataset) or "part" in dataset.layouts):
        return {}, ""
    found = [open_dataset(split)] if split else _splits_of(dataset)
    if len(found) != 1:
        return {}, f" with no split, as {len(found)} could be meant; --split names one" if found else ""
    if found[0].kind != "split":
        raise InputError(f"--split {split}: expected a split, found {found[0].kind}")
    if not len(dataset):
        raise InputError(f"a {dataset.kind} dataset has no samples to split")
    return {"part": found[0].select(dataset.columns["id"])["part"]}, f" with the split {found[0].location}"


def _splits_of(dataset: Dataset) -> list[Dataset]:
    """Those that it was made with; or else the store's newest splits of the same samples."""
    root = dataset.location.rpartition("/outputs/")[0]
    if not root or (store := Store(root)).read(STORE_MARK) is None:
        return []
    found: list[Dataset] = []
    with contextlib.suppress(DatasetError):  # an ancestor may have been removed
        if not (found := dataset.ancestors("split")):
            keys = {one.outputs.get("split") for index in indexes(store).values() for one in index.variants}
            newest = [Dataset(store.locate(key)) for key in keys if key]
            found = [split for split in newest if _lineage(split) & _lineage(dataset)]
    return [split for split in found if np.isin(dataset.columns["id"], split.columns["id"]).all()]


def _lineage(dataset: Dataset) -> set[str]:
    return {one.location for one in (dataset, *dataset.ancestors())}


def _about(dataset: Dataset, columns: Mapping[str, Array]) -> dict[str, Any]:
    axes = dict.fromkeys(columns, ("sample",)) | {name: layout.axes for name, layout in dataset.layouts.items()}
    return {
        "kind": dataset.kind,
        "version": dataset.schema.version,
        "axes": axes,
        "units": {name: layout.units for name, layout in dataset.layouts.items() if layout.units},
        "attributes": dataset.attributes,
        "provenance": dataset.provenance.model_dump(mode="json"),
    }


def _write_npz(dataset: Dataset, columns: Mapping[str, Array], out: Path) -> None:
    """Large arrays go a block at a time, so that a dataset need not fit in memory."""
    arrays = {name: layout for name, layout in dataset.layouts.items() if name not in columns}
    large = {name: one for name, one in arrays.items() if one.axes[:1] == ("sample",) and one.dtype != TEXT}
    small = {**dataset.read(arrays=[name for name in arrays if name not in large]).arrays, **columns}
    small[_ABOUT] = np.array(json.dumps(_about(dataset, columns)))
    with zipfile.ZipFile(out, "w") as archive:
        for name, layout in large.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                header = {"descr": np.dtype(layout.dtype).str, "fortran_order": False, "shape": layout.shape}
                np.lib.format.write_array_header_1_0(file, header)
                for rows in dataset.blocks():
                    file.write(dataset.read(rows, [name])[name].tobytes())
        for name, values in small.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, values, allow_pickle=False)


def _write_mat(dataset: Dataset, columns: Mapping[str, Array], out: Path) -> None:
    from scipy.io import savemat

    for name, layout in dataset.layouts.items():
        if math.prod(layout.shape) * np.dtype(layout.dtype).itemsize >= _MAT_BYTES:
            raise InputError(f"the array '{name}' is larger than the 2 GiB that a .mat variable can hold; use .npz")
    arrays, about = {**dataset.read().arrays, **columns}, _about(dataset, columns)
    names: dict[str, str] = {}
    for name in arrays:
        plain = re.sub(r"\W", "_", name if name[0].isascii() and name[0].isalpha() else f"x{name}", flags=re.ASCII)
        taken = len(plain) > _MAT_NAME_LENGTH or plain in (_ABOUT, *names.values())
        names[name] = f"{plain[: _MAT_NAME_LENGTH - 8]}_{len(names)}" if taken else plain
    about["axes"] = {names[name]: np.array(axes, dtype=object) for name, axes in about["axes"].items()}
    about["units"] = {names[name]: units for name, units in about["units"].items()}
    about |= {key: json.dumps(about[key]) for key in ("attributes", "provenance")}
    # Text as cell arrays: MATLAB's character matrices pad with spaces.
    variables = {names[name]: one.astype(object) if one.dtype.kind == "U" else one for name, one in arrays.items()}
    savemat(str(out), {**variables, _ABOUT: about}, appendmat=False, oned_as="column", long_field_names=True)
