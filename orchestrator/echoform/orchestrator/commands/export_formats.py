"""A dataset as NumPy's .npz or MATLAB's .mat."""

import json
import math
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from echoform.contracts import Array, Dataset, InputError
from echoform.contracts.schema import TEXT
from echoform.contracts.tables import ABOUT

_MAT_BYTES = 2**31
_MAT_NAME_LENGTH = 63


def write_npz(dataset: Dataset, columns: Mapping[str, Array], out: Path) -> None:
    """The samples' numbers go a block at a time, so they need not fit in memory."""
    arrays = {name: layout for name, layout in dataset.layouts.items() if name not in columns}
    large = [name for name, layout in arrays.items() if layout.per_sample and layout.dtype != TEXT]
    small = dataset.read(arrays=[name for name in arrays if name not in large]).arrays
    with zipfile.ZipFile(out, "w") as archive:
        for name in large:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                layout = dataset.layouts[name]
                header = {"descr": np.dtype(layout.dtype).str, "fortran_order": False, "shape": layout.shape}
                np.lib.format.write_array_header_1_0(file, header)
                for rows in dataset.blocks():
                    file.write(dataset.read(rows, [name])[name].tobytes())
        for name, values in {**small, **columns, ABOUT: np.array(json.dumps(described(dataset, columns)))}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, values, allow_pickle=False)


def write_mat(dataset: Dataset, columns: Mapping[str, Array], out: Path) -> None:
    from scipy.io import savemat

    for name, layout in dataset.layouts.items():
        if math.prod(layout.shape) * np.dtype(layout.dtype).itemsize >= _MAT_BYTES:
            raise InputError(f"the array '{name}' is larger than the 2 GiB that a .mat variable can hold; use .npz")
    about = described(dataset, columns)
    variables: dict[str, str] = {}
    for name in sorted(about["axes"], key=columns.__contains__):  # an array keeps its name before a column does
        plain = re.sub(r"\W", "_", name if name[0].isascii() and name[0].isalpha() else f"x{name}", flags=re.ASCII)
        taken = len(plain) > _MAT_NAME_LENGTH or plain in (ABOUT, *variables.values())
        variables[name] = f"{plain[: _MAT_NAME_LENGTH - 8]}_{len(variables)}" if taken else plain
    about["axes"] = {variables[name]: np.array(axes, dtype=object) for name, axes in about["axes"].items()}
    about["units"] = {variables[name]: units for name, units in about["units"].items()}
    about["names"] = {variable: name for name, variable in variables.items() if variable != name}
    about |= {key: json.dumps(about[key]) for key in ("attributes", "provenance", "names")}
    with out.open("wb") as file:
        savemat(file, {ABOUT: about}, oned_as="column", long_field_names=True)
        for name, variable in variables.items():  # each is appended, so that only one is in memory
            values = columns[name] if name in columns else dataset.read(arrays=[name])[name]
            # Text as cell arrays: MATLAB's character matrices pad with spaces.
            savemat(file, {variable: values.astype(object) if values.dtype.kind == "U" else values}, oned_as="column")


def described(dataset: Dataset, columns: Mapping[str, Array]) -> dict[str, Any]:
    axes = dict.fromkeys(columns, ("sample",)) | {name: layout.axes for name, layout in dataset.layouts.items()}
    return {
        "kind": dataset.kind,
        "version": dataset.schema.version,
        "axes": axes,
        "units": {name: layout.units for name, layout in dataset.layouts.items() if layout.units},
        "attributes": dataset.attributes,
        "provenance": dataset.provenance.model_dump(mode="json"),
    }
