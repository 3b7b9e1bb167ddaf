"""Finding data files, and opening them."""

import importlib.util
import itertools
import json
import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path

from echoform.contracts import InputError
from echoform.contracts.plugins import install_hint
from echoform.contracts.storage import STORE_MARK

from .errors import FileError

MAX_FILES = 1_000_000
MAX_TEXT_BYTES = 256 * 2**20
MAX_ARRAY_BYTES = 4 * 2**30


def find_files(path: Path, suffixes: Sequence[str], exclude: Sequence[str] = ()) -> list[Path]:
    """The file itself, or every file in or below a folder with one of these suffixes.

    Hidden files and stores are passed over, and those whose name or relative path matches a pattern in `exclude`.
    """
    if not path.is_dir():
        return [path]
    files = list(itertools.islice(_walk(path, ()), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(f"{path} holds more than the limit of {MAX_FILES:,} files")
    found = [
        file
        for file in files
        if file.suffix.lower() in suffixes
        and not any(fnmatch(text, glob) for glob in exclude for text in (file.name, file.relative_to(path).as_posix()))
    ]
    if not found:
        raise InputError(f"{path} holds no file that ends in {', '.join(suffixes)}")
    return sorted(found, key=lambda file: natural_order(file.as_posix()))


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterable[Path]:
    """Follows links, as `Path.rglob` does not, but never in a circle."""
    if (real := folder.resolve()) not in above:
        for entry in list(os.scandir(folder)):  # which knows the folders without a system call for each
            if entry.name.startswith("."):
                continue
            if not entry.is_dir():
                yield folder / entry.name
            elif not (folder / entry.name / STORE_MARK).exists():
                yield from _walk(folder / entry.name, (*above, real))


def natural_order(text: str) -> list[str | int]:
    """A sort key that puts scene 2 before scene 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", text))]


def check_size(path: Path, most: int = MAX_ARRAY_BYTES) -> None:
    try:
        size = path.stat().st_size
    except OSError:
        raise FileError("there is no such file") from None
    if size > most:
        raise FileError(f"the file has {size / 2**20:,.0f} MiB, and the limit is {most / 2**20:,.0f} MiB")


def check_unpacked_size(size: int) -> None:
    """A compressed file can hold far more than its own size."""
    if size > MAX_ARRAY_BYTES:
        raise FileError(f"unpacks to {size / 2**20:,.0f} MiB, and the limit is {MAX_ARRAY_BYTES / 2**20:,.0f} MiB")


def require(module: str) -> None:
    """Some formats need a library beyond the base install."""
    if importlib.util.find_spec(module) is None:
        raise FileError(f"reading this needs {module}. {install_hint('all')}")


def read_text(path: Path, errors: str = "strict") -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark. Every line ends in a line feed."""
    check_size(path, MAX_TEXT_BYTES)
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content), errors)
    except OSError as error:
        raise FileError(str(error.strerror)) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError("this is not UTF-8 text. Save the file as UTF-8", line) from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
