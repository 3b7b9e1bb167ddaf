"""The store: outputs, and the records that say which of them are finished.

outputs/STAGE-ID-ATTEMPT/KIND.zarr   written by one attempt only, so two runs never mix their chunks
records/ID.json                      written last: the attempt that counts
work/ID-INPUTS/                      finished tasks and checkpoints of an output that is still being made
pipelines/HASH.json                  the ids in each pipeline file's last run, and the attempts that it named by path
latest/STAGE                         for people
"""

import contextlib
import json
import re
import uuid
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from echoform.contracts import DatasetError
from echoform.contracts.storage import METADATA, STORE_MARK, is_intact, read_mark, read_root

from .identity import digest_of
from .objects import Objects, if_writable, reaching

ATTEMPT = r"[\w-]+-([0-9a-f]{24})-[0-9a-f]{8}"
_IN_A_STORE = re.compile(rf"(.*)/outputs/({ATTEMPT})(/|$)")


class OutputRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    attempt: str = Field(pattern=f"^{ATTEMPT}$")
    digests: dict[str, str]
    """Of the arrays of each kind."""
    inputs: tuple[str, ...]
    """The attempts that it was made from."""
    reusable: bool = True
    """False if a file that its id stands for was edited while it was being made."""

    def key(self, kind: str) -> str:
        return output_key(self.attempt, kind)


def output_key(attempt: str, kind: str) -> str:
    return f"outputs/{attempt}/{kind}.zarr"


def new_attempt(stage: str, work_id: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', stage)}-{work_id}-{uuid.uuid4().hex[:8]}"


class Store(Objects):
    def open_for(self, pipeline: Path, ids: Iterable[str], paths: Iterable[Path] = (), writes: bool = True) -> None:
        """Make the store if it is new, and note what this run uses, so that `clean` keeps it.

        Outputs that it reads by their `paths` are noted in whichever store holds them. Only a run that `writes`
        needs to be allowed to.
        """
        named: dict[str, set[str]] = defaultdict(set)
        for path in paths:
            if match := _IN_A_STORE.match(path.resolve().as_posix()):
                named[match[1]].add(match[2])
        with reaching(self.location, "write to the store"), contextlib.nullcontext() if writes else if_writable():
            self._put(STORE_MARK, b"")
            self._note(str(pipeline), {*ids, *named.pop(self.location, ())})
        for location, attempts in named.items():
            with if_writable():
                if (other := Store(location)).read(STORE_MARK) is not None:
                    other._note(f"{pipeline} into {self.location}", attempts)

    def _note(self, user: str, names: Iterable[str]) -> None:
        self._put(f"pipelines/{digest_of(user)}.json", json.dumps(sorted(names)).encode())

    def _put(self, key: str, content: bytes) -> None:
        if self.read(key) != content:
            self.write(key, content)

    def record(self, work_id: str) -> OutputRecord | None:
        try:
            return OutputRecord.model_validate_json(self.read(f"records/{work_id}.json") or b"")
        except ValidationError:
            return None

    def digest(self, key: str) -> str:
        return digest_of(read_mark(read_root(self.locate(key))))

    def is_whole(self, record: OutputRecord) -> bool:
        return all(self._is_whole(record, kind) for kind in record.digests)

    def rival(self, work_id: str, inputs: tuple[str, ...]) -> OutputRecord | None:
        """A sound output that another run has published for the same work."""
        found = self.record(work_id)
        return found if found and found.reusable and found.inputs == inputs and self.is_whole(found) else None

    def publish(self, work_id: str, record: OutputRecord) -> OutputRecord:
        """Make an attempt the one that counts, unless an earlier one can stay. Returns the one that counts."""
        earlier = self.record(work_id)
        if earlier and earlier.reusable and earlier.inputs == record.inputs:
            if earlier.digests == record.digests:
                self._mend(earlier, record)
            if self.is_whole(earlier):
                self.discard(f"outputs/{record.attempt}")
                return earlier
        self.write(f"records/{work_id}.json", record.model_dump_json().encode())
        return record

    def discard(self, prefix: str) -> None:
        with contextlib.suppress(FileNotFoundError):  # another run is removing the same
            self.remove(list(self.sizes(prefix)))

    def _is_whole(self, record: OutputRecord, kind: str) -> bool:
        try:
            return self.digest(record.key(kind)) == record.digests[kind] and is_intact(self.locate(record.key(kind)))
        except DatasetError:
            return False

    def _mend(self, damaged: OutputRecord, twin: OutputRecord) -> None:
        """Put the same bytes back in the same place, so that what was made from them need not be made again."""
        for kind in damaged.digests:
            if not self._is_whole(damaged, kind):
                for name in (*read_mark(read_root(self.locate(twin.key(kind)))), METADATA):
                    self.write(f"{damaged.key(kind)}/{name}", self.read(f"{twin.key(kind)}/{name}") or b"")
