"""The arrays in NumPy and MATLAB files. The fields of a struct are named `struct.field`. Nothing is unpickled."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from echoform.contracts import Array

from ..errors import decoding
from ..files import check_size, check_unpacked_size, require

SUFFIXES = (".npy", ".npz", ".mat")


def read_arrays(path: Path) -> dict[str, Array]:
    """Every array in a file, by name. The one array of a .npy file has an empty name."""
    suffix = path.suffix.lower()
    check_size(path)
    with decoding(f"a {suffix} file"):
        return dict(_flattened("", _read_matlab(path) if suffix == ".mat" else read_numpy(path)))


def _flattened(name: str, node: Mapping[str, Any] | Array) -> Iterator[tuple[str, Array]]:
    if not isinstance(node, Mapping) and node.dtype.names:
        node = {field: node[field] for field in node.dtype.names}
    if isinstance(node, Mapping):
        for key, child in node.items():
            yield from _flattened(f"{name}.{key}" if name else key, child)
    elif node.dtype == object:
        cells = [np.asarray(cell) for cell in node.flat]
        if len(cells) == 1:
            yield from _flattened(name, cells[0])
        elif all(cell.dtype.kind == "U" for cell in cells):
            yield name, np.array(["".join(cell.ravel()) for cell in cells])
        elif len({cell.shape for cell in cells}) == 1 and all(cell.dtype.kind in "biufc" for cell in cells):
            yield name, np.stack([cell.squeeze() for cell in cells])  # one field of a struct array
    elif node.dtype.kind in "SU":  # MATLAB pads rows of text with spaces
        text = np.strings.decode(node, "utf-8", "replace") if node.dtype.kind == "S" else node
        yield name, np.asarray(np.strings.strip(text))
    else:
        yield name, node


def read_numpy(path: Path, names: Sequence[str] = ()) -> dict[str, Array]:
    with path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"": loaded}
        check_unpacked_size(sum(member.file_size for member in loaded.zip.infolist()))
        return {name: loaded[name] for name in names or loaded}


def _read_matlab(path: Path) -> dict[str, Any]:
    require("scipy")
    import scipy.io

    if scipy.io.matlab.matfile_version(path)[0] < 2:
        variables = scipy.io.loadmat(path).items()
        return {name: value for name, value in variables if type(value) is np.ndarray and not name.startswith("__")}
    require("h5py")
    import h5py

    with h5py.File(path, "r") as file:
        return dict(_from_hdf5(file))


def _from_hdf5(node: Any) -> Any:
    """Version 7.3 stores axes in reverse, complex numbers as records, text as code units and cells as references."""
    if isinstance(node, Mapping):
        return {name: _from_hdf5(child) for name, child in node.items() if not name.startswith("#")}
    check_unpacked_size(node.nbytes)
    array = np.asarray(node[()]).T
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    if array.dtype.names == ("real", "imag"):
        return np.asarray(array["real"] + 1j * array["imag"])
    if node.attrs.get("MATLAB_class") == b"char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in np.atleast_2d(array)])
    if array.dtype == object:
        cells = np.empty(array.size, dtype=object)
        for index, reference in enumerate(array.flat):
            cell = node.file[reference]
            cells[index] = _from_hdf5(cell) if hasattr(cell, "dtype") else None
        return cells
    return array
