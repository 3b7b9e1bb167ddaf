"""A dataset as NumPy's .npz or MATLAB's .mat. Large arrays go a block at a time, so they need not fit in memory."""

import json
import math
import os
import re
import struct
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from echoform.contracts import Array, Dataset, InputError
from echoform.contracts.schema import TEXT
from echoform.contracts.tables import ABOUT
from echoform.contracts.validation import Layout

_MAT_BYTES = 2**31
_MAT_NAME_LENGTH = 63
_MAT_CLASS_AND_TYPE = {4: (7, 7), 8: (6, 9)}  # of single and double precision, by their bytes
_MAT_INT8, _MAT_INT32, _MAT_UINT32, _MAT_MATRIX, _MAT_COMPLEX = 1, 5, 6, 14, 0x800


def write_npz(dataset: Dataset, columns: Mapping[str, Array], out: Path) -> None:
    large, small = _large_and_small(dataset, columns, lambda layout: layout.dtype != TEXT)
    small[ABOUT] = np.array(json.dumps(described(dataset, columns)))
    with zipfile.ZipFile(out, "w") as archive:
        for name in large:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                layout = dataset.layouts[name]
                header = {"descr": np.dtype(layout.dtype).str, "fortran_order": False, "shape": layout.shape}
                np.lib.format.write_array_header_1_0(file, header)
                for rows in dataset.blocks():
                    file.write(dataset.read(rows, [name])[name].tobytes())
        for name, values in small.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, values, allow_pickle=False)


def write_mat(dataset: Dataset, columns: Mapping[str, Array], out: Path) -> None:
    from scipy.io import savemat

    for name, layout in dataset.layouts.items():
        if math.prod(layout.shape) * np.dtype(layout.dtype).itemsize >= _MAT_BYTES:
            raise InputError(f"the array '{name}' is larger than the 2 GiB that a .mat variable can hold; use .npz")
    (large, small), about = _large_and_small(dataset, columns, _is_float_matrix), described(dataset, columns)
    names: dict[str, str] = {}
    for name in (*large, *small):
        plain = re.sub(r"\W", "_", name if name[0].isascii() and name[0].isalpha() else f"x{name}", flags=re.ASCII)
        taken = len(plain) > _MAT_NAME_LENGTH or plain in (ABOUT, *names.values())
        names[name] = f"{plain[: _MAT_NAME_LENGTH - 8]}_{len(names)}" if taken else plain
    about["axes"] = {names[name]: np.array(axes, dtype=object) for name, axes in about["axes"].items()}
    about["units"] = {names[name]: units for name, units in about["units"].items()}
    about["names"] = {variable: name for name, variable in names.items() if variable != name}
    about |= {key: json.dumps(about[key]) for key in ("attributes", "provenance", "names")}
    # Text as cell arrays: MATLAB's character matrices pad with spaces.
    variables = {names[name]: one.astype(object) if one.dtype.kind == "U" else one for name, one in small.items()}
    with out.open("wb") as file:
        savemat(file, {**variables, ABOUT: about}, oned_as="column", long_field_names=True)
        for name in large:
            _append_matrix(file, names[name], dataset, name)


def _large_and_small(
    dataset: Dataset, columns: Mapping[str, Array], streams: Callable[[Layout], bool]
) -> tuple[list[str], dict[str, Array]]:
    """The names of the per-sample arrays that the format streams, and the content of all others."""
    arrays = {name: layout for name, layout in dataset.layouts.items() if name not in columns}
    large = [name for name, layout in arrays.items() if layout.per_sample and streams(layout)]
    return large, {**dataset.read(arrays=[name for name in arrays if name not in large]).arrays, **columns}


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


def _is_float_matrix(layout: Layout) -> bool:
    return len(layout.axes) > 1 and layout.dtype in ("float32", "float64", "complex64", "complex128")


def _append_matrix(file: BinaryIO, variable: str, dataset: Dataset, name: str) -> None:
    """One variable of a level 5 MAT-file, which SciPy can write only from memory.

    All real parts come before all imaginary ones and samples vary fastest, so a block of samples goes to many places.
    """
    shape, dtype = dataset.layouts[name].shape, np.dtype(dataset.layouts[name].dtype)
    parts = (np.real, np.imag) if dtype.kind == "c" else (np.real,)
    width = dtype.itemsize // len(parts)
    matrix_class, value_type = _MAT_CLASS_AND_TYPE[width]
    flags = matrix_class | _MAT_COMPLEX if dtype.kind == "c" else matrix_class
    header = (
        _element(_MAT_UINT32, struct.pack("II", flags, 0))
        + _element(_MAT_INT32, np.array(shape, np.int32).tobytes())
        + _element(_MAT_INT8, variable.encode())
    )
    size = math.prod(shape) * width
    stride = 8 + size + -size % 8  # a tag, the values, and padding to whole words
    file.write(struct.pack("II", _MAT_MATRIX, len(header) + len(parts) * stride) + header)
    starts = [file.tell() + number * stride for number in range(len(parts))]
    file.truncate(starts[-1] + stride)
    for start in starts:
        file.seek(start)
        file.write(struct.pack("II", value_type, size))
    for rows in dataset.blocks() if size else ():
        block = dataset.read(rows, [name])[name]
        for start, part in zip(starts, parts, strict=True):
            for column, values in enumerate(np.ascontiguousarray(part(block).T).reshape(-1, len(block))):
                file.seek(start + 8 + (column * shape[0] + rows.start) * width)
                file.write(values.data)
    file.seek(0, os.SEEK_END)


def _element(data_type: int, content: bytes) -> bytes:
    return struct.pack("II", data_type, len(content)) + content + bytes(-len(content) % 8)
