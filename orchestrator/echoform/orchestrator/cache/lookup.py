"""What the store already holds of a run's work."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from .identity import Work
from .objects import reaching
from .store import OutputRecord, Store


def sources_of(work: Work, records: Mapping[Work, OutputRecord]) -> tuple[str, ...]:
    return tuple(records[parent].attempt for parent, _ in work.inputs)


class Lookup:
    """Reads every record, and checks every byte that it vouches for. Works must come after their inputs."""

    def __init__(self, store: Store, works: Sequence[Work]) -> None:
        self.store = store
        self._sound: dict[Work, OutputRecord] = {}
        # A damaged output is expected to come out the same again, which leaves what was made from it valid.
        expected: dict[Work, OutputRecord] = {}
        with reaching(store.location, "read the store"), ThreadPoolExecutor() as pool:
            found = list(pool.map(self._find, works))
        for work, (record, whole) in zip(works, found, strict=True):
            if record and whole:
                self._sound[work] = record
            known = all(parent in expected for parent, _ in work.inputs)
            if record and known and record.inputs == sources_of(work, expected):
                expected[work] = record
        self.cached = {work: record for work, record in expected.items() if work in self._sound}
        """The work that is not expected to run."""
        self.to_do = [work for work in works if work not in self.cached]

    def reusable(self, work: Work, records: Mapping[Work, OutputRecord]) -> OutputRecord | None:
        """The work's stored output, if it was made from these very inputs."""
        record = self._sound.get(work)
        return record if record and record.inputs == sources_of(work, records) else None

    def _find(self, work: Work) -> tuple[OutputRecord | None, bool]:
        record = self.store.record(work.id)
        return (record, self.store.is_whole(record)) if record and record.reusable else (None, False)
