"""zarr stores that record and check the checksums of the completion mark."""

import zlib
from collections.abc import Mapping

from zarr.abc.store import ByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from .errors import DatasetError
from .storage import METADATA, damage_in, is_url


def _open(location: str, read_only: bool) -> Store:
    if is_url(location):
        return FsspecStore.from_url(location, read_only=read_only)
    return LocalStore(location, read_only=read_only)


class RecordingStore(WrapperStore[Store]):
    """Notes the checksum of everything written below the root."""

    def __init__(self, location: str) -> None:
        super().__init__(_open(location, read_only=False))
        self.checksums: dict[str, int] = {}

    async def set(self, key: str, value: Buffer) -> None:
        if key != METADATA:
            self.checksums[key] = zlib.crc32(value.as_buffer_like())
        await self._store.set(key, value)

    async def set_if_not_exists(self, key: str, value: Buffer) -> None:
        if key != METADATA and key not in self.checksums:
            await self.set(key, value)


class CheckingStore(WrapperStore[Store]):
    """Notes everything read that is missing or differs from the mark. The reader raises it."""

    def __init__(self, location: str, checksums: Mapping[str, int]) -> None:
        super().__init__(_open(location, read_only=True))
        self._checksums = checksums
        self.damage: list[DatasetError] = []

    async def get(self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None) -> Buffer | None:
        value = await self._store.get(key, prototype, byte_range)
        if damage := damage_in(key, None if value is None else value.as_numpy_array().data, self._checksums):
            self.damage.append(damage)
        return value
