"""A file of any format as its columns or arrays, each under its heading."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from ..columns import Column
from ..headings import Renaming, meaning, read_heading
from . import arrays, touchstone
from .feko import read_feko
from .solvers import in_plain_headings, read_hfss
from .text_table import read_text_table

ARRAY_SUFFIXES = (".txt", ".csv", ".tsv", ".dat", *arrays.SUFFIXES)
SUFFIXES = (*ARRAY_SUFFIXES, *touchstone.SUFFIXES, ".ffe", ".h5")

Content = tuple[list[Column], bool]
"""With whether the file has a row of headings. A table's columns have a `dimension`, and arrays have none."""

_already_read: ContextVar[dict[tuple[Path, str], Content]] = ContextVar("already_read")


@contextlib.contextmanager
def reading_once() -> Iterator[None]:
    """Keeps what is read meanwhile, for one who tries several importers on the same files."""
    token = _already_read.set({})
    try:
        yield
    finally:
        _already_read.reset(token)


def read_columns(path: Path, renaming: Renaming) -> Content:
    kept, key = _already_read.get({}), (path, repr(renaming))
    if key not in kept:
        kept[key] = _read(path, renaming)
    return kept[key]


def _read(path: Path, renaming: Renaming) -> Content:
    suffix = path.suffix.lower()
    if suffix in arrays.SUFFIXES:
        named = arrays.read_arrays(path).items()
        return [Column(meaning(name, renaming.get(name, name.rpartition(".")[2])), x) for name, x in named], False
    if touchstone.is_touchstone(path):
        return [Column(read_heading(name), x, 0) for name, x in touchstone.read_touchstone(path).items()], True
    if suffix == ".ffe":
        return read_feko(path), True
    if suffix == ".h5":
        return read_hfss(path, renaming), True
    columns, has_header = read_text_table(path, renaming)
    return in_plain_headings(columns) if has_header else columns, has_header
