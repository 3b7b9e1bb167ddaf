"""The positions of an unfinished scan, each on disk before the carriage moves on.

A journal is one line of JSON, then records of equal length that each end in their CRC-32.
"""

import json
import os
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from echoform.contracts import Array, DatasetError

from .durable import naming_disk_trouble, replace_file
from .errors import RigError
from .hardware.radar import Reading
from .record import Header, ScanRecord

_HEAD, _CHECKSUM = struct.Struct("<4I"), struct.Struct("<I")


@dataclass(frozen=True)
class Entry:
    pol: int
    position: int
    """Indices into the scan's plan."""
    reading: Reading


class Journal:
    def __init__(self, path: Path) -> None:
        """Open one that exists. A torn or damaged record is left out, and so is measured again."""
        self.path = path
        first_line, _, records = path.read_bytes().partition(b"\n")
        try:
            head = json.loads(first_line)
            self.header = Header.read(head["header"], path)
            self._dtype = np.dtype(head["dtype"])
            self._size = _HEAD.size + head["points"] * self._dtype.itemsize + _CHECKSUM.size
        except DatasetError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError):
            raise RigError(f"the journal {path} is damaged. Move it out of the campaign") from None
        whole = len(records) - len(records) % self._size
        self._end = len(first_line) + 1 + whole
        decoded = (self._decode(records[start : start + self._size]) for start in range(0, whole, self._size))
        self.entries = [entry for entry in decoded if entry]

    @classmethod
    def create(cls, path: Path, header: Header, points: int, is_complex: bool) -> Self:
        head = {"header": header.model_dump(mode="json"), "points": points, "dtype": "<c8" if is_complex else "<f4"}
        with naming_disk_trouble(path):
            replace_file(path, json.dumps(head).encode() + b"\n")
        return cls(path)

    def amend(self, **changes: Any) -> None:
        """Change fields of the header. The file is replaced whole, so that a power cut loses nothing."""
        self.header = self.header.model_copy(update=changes)
        with naming_disk_trouble(self.path):
            first_line, _, records = self.path.read_bytes().partition(b"\n")
            amended = json.dumps(json.loads(first_line) | {"header": self.header.model_dump(mode="json")}).encode()
            replace_file(self.path, amended + b"\n" + records)
        self._end += len(amended) - len(first_line)

    def append(self, entry: Entry) -> None:
        reading = entry.reading
        body = _HEAD.pack(entry.pol, entry.position, reading.clipped, reading.retakes)
        body += reading.signal.astype(self._dtype).tobytes()
        with naming_disk_trouble(self.path), self.path.open("r+b") as file:
            file.seek(self._end)  # over a torn record, if there is one
            file.write(body + _CHECKSUM.pack(zlib.crc32(body)))
            file.flush()
            os.fsync(file.fileno())
        self._end += self._size
        self.entries.append(entry)

    def signal(self) -> Array:
        """(pol, sweep, position), with zeros where nothing was measured."""
        plan = self.header.plan
        signal = np.zeros((len(plan.pol), len(self.entries[0].reading.signal), plan.positions), self._dtype)
        for entry in self.entries:
            signal[entry.pol, :, entry.position] = entry.reading.signal
        return signal

    def record(self) -> ScanRecord:
        """Of the scan so far. Its warnings are what has been found wrong with it."""
        header, sweeps, faults = self.header, len(self.entries), list(self.header.faults)
        if counts := [entry.reading.clipped for entry in self.entries if entry.reading.clipped]:
            faults.insert(0, f"{sum(counts)} samples were clipped, in {len(counts)} of {sweeps} sweeps.")
        return ScanRecord(plan=header.plan, time=header.time, sweeps=sweeps, warnings=faults, held=bool(faults))

    def _decode(self, record: bytes) -> Entry | None:
        body = record[: -_CHECKSUM.size]
        if _CHECKSUM.pack(zlib.crc32(body)) != record[-_CHECKSUM.size :]:
            return None
        pol, position, clipped, retakes = _HEAD.unpack_from(body)
        return Entry(pol, position, Reading(np.frombuffer(body, self._dtype, offset=_HEAD.size), clipped, retakes))
