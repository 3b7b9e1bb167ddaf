"""Arrays from text, NumPy and MATLAB files."""

import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from echoform.contracts import Array, InputError
from echoform.contracts.errors import suggest
from echoform.contracts.plugins import install_hint

from .axis_labels import without_axis_labels
from .files import check_size
from .text_matrix import read_text_matrix

TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".dat")
ARRAY_SUFFIXES = (*TEXT_SUFFIXES, ".npy", ".npz", ".mat")
MAX_ARRAY_BYTES = 4 * 2**30


def read_matrix(path: Path, variable: str | None = None) -> Array:
    """A file's matrix of finite numbers, less any axis labels. `variable` picks one among several."""
    matrix = pick_numbers(path, read_arrays(path), variable)
    if matrix.ndim != 2:
        raise InputError(f"{path}: expected a matrix, found an array of shape {matrix.shape}")
    return matrix


def read_arrays(path: Path) -> dict[str, Array]:
    """Every array in a file, by name. The one array of a text or .npy file has an empty name. Nothing is unpickled."""
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".npz", ".mat"):
        return {"": read_text_matrix(path)}
    check_size(path, MAX_ARRAY_BYTES)
    try:
        return _read_matlab(path) if suffix == ".mat" else _read_numpy(path)
    except InputError:
        raise
    except Exception as error:  # these readers raise whatever a damaged file happens to provoke
        raise InputError(f"{path}: cannot be read as a {suffix} file ({error})") from None


def pick_numbers(path: Path, arrays: Mapping[str, Array], variable: str | None) -> Array:
    """The named array, or else the only one that is more than a list of numbers, less any axis labels."""
    if variable is None or "" in arrays:
        tables = [name for name, array in arrays.items() if array.dtype.kind in "iufc" and array.squeeze().ndim > 1]
        if len(arrays) != 1 and len(tables) != 1:
            raise InputError(f"{path}: set `variable` to say which array to read. {suggest('', tables or arrays)}")
        variable = (tables or list(arrays))[0]
    if variable not in arrays:
        raise InputError(f"{path}: has no array '{variable}'. {suggest(variable, arrays)}")
    array = arrays[variable]
    if array.dtype.kind not in "iufc" or not array.size:
        raise InputError(f"{path}: expected numbers, found an array of {array.dtype} with shape {array.shape}")
    array = without_axis_labels(path, array) if array.ndim == 2 else array
    if not (finite := np.isfinite(array)).all():
        where = tuple(np.argwhere(~finite)[0].tolist())
        raise InputError(f"{path}: expected finite numbers, found {array[where]} at index {where}")
    return array


def single_precision(array: Array) -> Array:
    return np.asarray(array, dtype=np.complex64 if np.iscomplexobj(array) else np.float32)


def require(module: str, path: Path) -> None:
    """Some formats need a library beyond the base install."""
    if importlib.util.find_spec(module) is None:
        raise InputError(f"{path}: reading this format needs {module}. {install_hint('all')}")


def _read_numpy(path: Path) -> dict[str, Array]:
    with path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        return {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


def _read_matlab(path: Path) -> dict[str, Array]:
    require("scipy", path)
    import scipy.io

    if scipy.io.matlab.matfile_version(path)[0] < 2:
        variables = {name: value for name, value in scipy.io.loadmat(path).items() if isinstance(value, np.ndarray)}
        return {name: _join_cells(value) if value.dtype == object else value for name, value in variables.items()}
    require("h5py", path)
    import h5py

    with h5py.File(path, "r") as file:
        return {name: _from_hdf5(node) for name, node in file.items() if isinstance(node, h5py.Dataset)}


def _join_cells(cells: Array) -> Array:
    """A cell array of strings, as labels often are, becomes an array of strings."""
    is_text = all(np.asarray(cell).dtype.kind == "U" for cell in cells.flat)
    return np.array(["".join(np.ravel(cell)) for cell in cells.flat]) if is_text else cells


def _from_hdf5(node: Any) -> Array:
    """Version 7.3 stores axes in reverse, complex numbers as records, text as code units and cells as references."""
    array = np.asarray(node[()]).T
    if array.dtype.names == ("real", "imag"):
        return np.asarray(array["real"] + 1j * array["imag"])
    if node.attrs.get("MATLAB_class") == b"char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in np.atleast_2d(array)])
    if node.attrs.get("MATLAB_class") == b"cell" and array.dtype == object:
        cells = np.empty(array.size, dtype=object)
        for index, reference in enumerate(array.flat):
            cell = node.file[reference]
            cells[index] = _from_hdf5(cell) if hasattr(cell, "dtype") else None
        return _join_cells(cells)
    return array
