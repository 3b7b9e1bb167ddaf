"""Files that outlive a power cut, and folders that one process owns."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from echoform.contracts.storage import sync

from .errors import Busy, RigError


@contextlib.contextmanager
def naming_disk_trouble(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RigError(f"cannot write to {path}: {error.strerror}") from None


def replace_file(path: Path, content: bytes) -> None:
    """Afterwards the file holds the old content or the new, whatever happens."""
    staged = path.with_name(f".{path.name}.partial")
    try:
        staged.write_bytes(content)
        sync(staged)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
    sync(path.parent)


@contextlib.contextmanager
def sole_use(path: Path, what: str) -> Iterator[None]:
    """The kernel drops the lock when its process ends, however it ends."""
    import fcntl  # campaigns are also read on Windows

    descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Busy(f"{what} {path} is in use by another process, such as `acquisition serve`") from None
        yield
    finally:
        os.close(descriptor)
