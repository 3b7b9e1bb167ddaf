"""Errors that name the file and the line at fault."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from echoform.contracts import InputError


class FileError(InputError):
    """What is wrong in the file that is being read. If a setting is missing, `inspect` goes on with the `example`."""

    def __init__(self, problem: str, line: int = 0, example: Mapping[str, Any] | None = None) -> None:
        super().__init__(problem)
        self.path: Path | None = None
        self.line, self.example = line, example or {}

    def __str__(self) -> str:
        where = f"{self.path}:{self.line}" if self.line else self.path
        return f"{where}: {self.args[0]}" if self.path else str(self.args[0])


@contextlib.contextmanager
def reading(path: Path, line: int = 0) -> Iterator[None]:
    """Puts this file's name on each `FileError` that has none yet."""
    try:
        yield
    except FileError as error:
        error.path, error.line = error.path or path, error.line or line
        raise


@contextlib.contextmanager
def decoding(what: str) -> Iterator[None]:
    """For the libraries that read binary files. They raise whatever a damaged file happens to provoke."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise FileError(f"cannot be read as {what} ({error})") from None


def listed(items: Sequence[object], most: int = 5) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest
