"""Whole objects in a folder or under a URL."""

import contextlib
import errno
import os
import uuid
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import fsspec

from echoform.contracts import InputError
from echoform.contracts.plugins import install_hint
from echoform.contracts.storage import Location, absolute, is_url


@contextlib.contextmanager
def reaching(location: str, verb: str = "read") -> Iterator[None]:
    """Around the first use of a location. Each storage library has its own errors for a wrong address or key."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if not (is_url(location) or isinstance(error, OSError)):
            raise
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(f"cannot {verb} {location} ({getattr(error, 'strerror', None) or error})") from None


@contextlib.contextmanager
def if_writable() -> Iterator[None]:
    """Around writing that a run can do without, on a store that may be read-only."""
    try:
        yield
    except OSError as error:
        if not isinstance(error, PermissionError) and error.errno != errno.EROFS:
            raise


class Objects:
    """Keys are paths below the root. A write replaces an object whole or not at all."""

    def __init__(self, location: Location) -> None:
        self.location = absolute(os.fspath(location).removeprefix("file://"))
        self.is_folder = not is_url(self.location)
        try:
            # A listing must never be remembered: other processes write here too.
            url = "/" if self.is_folder else self.location  # a folder's name is never parsed as a URL
            self._filesystem, root = fsspec.url_to_fs(url, use_listings_cache=False)
            self._root: str = self.location if self.is_folder else root
        except (ValueError, ImportError) as error:
            hint = f". {install_hint('s3')}" if self.location.startswith("s3://") else ""
            raise InputError(f"cannot use the store {self.location}: {error}{hint}") from None

    def __reduce__(self) -> tuple[type["Objects"], tuple[str]]:
        return type(self), (self.location,)

    def locate(self, key: str) -> str:
        return f"{self.location}/{key}"

    def read(self, key: str) -> bytes | None:
        try:
            return bytes(self._filesystem.cat_file(f"{self._root}/{key}"))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, key: str, content: bytes) -> None:
        if not self.is_folder:
            self._filesystem.pipe_file(f"{self._root}/{key}", content)
            return
        path = Path(self.location, key)
        try:
            _replace(path, content)
        except FileNotFoundError:  # another run has just removed the folder, which was empty
            _replace(path, content)

    def keys_in(self, prefix: str) -> list[str]:
        """What lies directly below a prefix."""
        try:
            names = self._filesystem.ls(f"{self._root}/{prefix}", detail=False)
        except FileNotFoundError:
            return []
        return [name.removeprefix(f"{self._root}/") for name in names]

    def sizes(self, prefix: str) -> dict[str, int]:
        """The size of every object below a prefix, by key."""
        found = self._filesystem.find(f"{self._root}/{prefix}", detail=True)
        return {name.removeprefix(f"{self._root}/"): int(details["size"]) for name, details in found.items()}

    def remove(self, keys: list[str]) -> None:
        """Remove objects, and the folders that this leaves empty."""
        for key in keys:
            with contextlib.suppress(FileNotFoundError):
                self._filesystem.rm_file(f"{self._root}/{key}")
        if self.is_folder:
            folders = {parent for key in keys for parent in Path(key).parents if len(parent.parts) > 1}
            for folder in sorted(folders, reverse=True):
                with contextlib.suppress(OSError):
                    Path(self.location, folder).rmdir()


@dataclass(frozen=True)
class Sealed:
    """One object with a checksum. If it is damaged, it counts as missing."""

    objects: Objects
    key: str

    def load(self) -> bytes | None:
        stored = self.objects.read(self.key) or b""
        return content if stored[:4] == zlib.crc32(content := stored[4:]).to_bytes(4) else None

    def save(self, state: bytes) -> None:
        self.objects.write(self.key, zlib.crc32(state).to_bytes(4) + state)


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        staged.write_bytes(content)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
