"""A campaign on disk: immutable scans, journals of unfinished ones, and the sheet that people edit."""

import contextlib
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from echoform.contracts import Array, Data, Dataset, DatasetError, InputError, Provenance
from echoform.contracts.errors import suggest
from echoform.contracts.storage import sync

from .durable import naming_disk_trouble, sole_use
from .errors import NameTaken, NoSuchScan
from .fitting import RANGE_OFFSET, InUse, Shape, differences, shape_of
from .journal import Journal
from .order import BACKGROUND, ScanName
from .record import ScanRecord
from .sheet import Sheet


class Campaign:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sheet_path, self.scans_folder = folder / "scenes.csv", folder / "scans"
        self._journals_folder, self._discarded_folder = folder / "unfinished", folder / "discarded"
        self._records: dict[ScanName, ScanRecord] = {}
        self._shapes: dict[ScanName, Shape] = {}
        self._editing = threading.RLock()

    def scan_path(self, name: ScanName) -> Path:
        return self.scans_folder / f"{name}.zarr"

    def journal_path(self, name: ScanName) -> Path:
        return self._journals_folder / f"{name}.journal"

    def finished(self) -> list[ScanName]:
        return _names_in(self.scans_folder, ".zarr")

    def unfinished(self) -> list[ScanName]:
        return [name for name in _names_in(self._journals_folder, ".journal") if not self.scan_path(name).exists()]

    def revision(self) -> str:
        """Differs after any change to the sheet, or to which scans there are."""
        paths = (self.sheet_path, self.scans_folder, self._journals_folder)
        return " ".join(str(path.stat().st_mtime_ns) for path in paths if path.exists())

    def open(self, name: ScanName) -> Dataset:
        if not self.scan_path(name).exists():
            known = map(str, self.finished())
            raise NoSuchScan(f"the campaign has no finished scan '{name}'. {suggest(str(name), known)}")
        return Dataset(self.scan_path(name))

    def record(self, name: ScanName) -> ScanRecord:
        if name not in self._records:
            scan = self.open(name)
            if "record" not in scan.provenance.parameters:
                raise DatasetError(f"{scan.location} was not written by `acquisition`. Move it out of the campaign")
            self._records[name] = ScanRecord.read(scan.provenance.parameters["record"], self.scan_path(name))
        return self._records[name]

    def shape(self, name: ScanName) -> Shape:
        if name not in self._shapes:
            self._shapes[name] = shape_of(self.open(name).read())
        return self._shapes[name]

    def sheet(self) -> Sheet:
        return Sheet(self.sheet_path)

    def sheet_with(self, name: ScanName) -> Sheet:
        """The sheet, with a row for this finished scan even if someone has deleted it."""
        sheet, plan = self.sheet(), self.record(name).plan
        if name not in sheet.rows:
            sheet.add(name, plan.labels, plan.note)
        return sheet

    def in_use(self, sheet: Sheet | None = None, besides: ScanName | None = None) -> InUse:
        """By the sheet on disk, or by one that is being edited."""
        sheet, stored = sheet or self.sheet(), set(self.finished()) - {besides}
        records = {name: self.record(name) for name, row in sheet.rows.items() if row.use and name in stored}
        return InUse(sheet, records, self.shape)

    def measured(self) -> list[ScanName]:
        """Finished, or unfinished with some sweeps."""
        return self.finished() + [name for name in self.unfinished() if Journal(self.journal_path(name)).entries]

    def taken(self) -> list[ScanName]:
        """The names that no new scan may have. A discarded one stays taken, since a pipeline may have cached it."""
        return self.measured() + self._discarded()

    def _discarded(self) -> list[ScanName]:
        return [name for suffix in (".zarr", ".journal") for name in _names_in(self._discarded_folder, suffix)]

    def takes_of(self, scene: str) -> list[int]:
        """Those that are taken. Names that differ only in case would collide on a Windows or macOS disk."""
        names = [name for name in self.taken() if name.scene.casefold() == scene.casefold()]
        if other := next((name.scene for name in names if name.scene != scene), None):
            raise NameTaken(
                f"'{scene}' differs from the scene '{other}' only in case. Write it so, or use another name"
            )
        return sorted(name.take for name in names)

    def next_take(self, scene: str) -> ScanName:
        return ScanName(scene, max(self.takes_of(scene), default=0) + 1)

    def labels_of(self, scene: str) -> tuple[str, ...]:
        """Those that a new take keeps: of the last take that has any, if the takes in use agree.

        A discarded take passes nothing on.
        """
        discarded = self._discarded()
        rows = {name: row for name, row in self.sheet().takes_of(scene).items() if name not in discarded}
        journals = {name: Journal(self.journal_path(name)) for name in self.unfinished() if name.scene == scene}
        given = {name: journal.header.plan.labels for name, journal in journals.items()}
        given |= {name: row.labels for name, row in rows.items()}
        last = max((name for name in given if given[name]), default=None)
        for name, row in rows.items():
            if last and row.use and row.labels not in ((), given[last]):
                said = [f"'{' | '.join(given[take])}' in take {take.take}" for take in (name, last)]
                raise InputError(f"'{scene}' has the labels {' and '.join(said)}. Give those of the new take")
        return given[last] if last else ()

    def backgrounds(self, day: str) -> list[ScanName]:
        """The scans of the empty scene that serve this day."""
        rows = {name: row for name, row in self.sheet().rows.items() if row.use and row.labels == BACKGROUND}
        stored = (name for name in rows if self.scan_path(name).exists())
        return [name for name in stored if (rows[name].cells.get("day") or self.record(name).day) == day]

    def mean_background(self, day: str, shape: Shape) -> Array | None:
        """(pol, sweep, position): the mean of this day's scans of the empty scene, if any has this shape."""
        alike = [name for name in self.backgrounds(day) if not differences(shape, self.shape(name), [RANGE_OFFSET])]
        return np.asarray(np.mean([self.open(name).read()["signal"][0] for name in alike], axis=0)) if alike else None

    @contextlib.contextmanager
    def writing(self) -> Iterator["Campaign"]:
        """Create the campaign if need be, as the only process that adds to it."""
        try:
            for folder in (self.scans_folder, self._journals_folder):
                folder.mkdir(parents=True, exist_ok=True)
            for folder in (self.folder, self.folder.absolute().parent):
                sync(folder)
        except OSError as error:
            raise InputError(f"cannot keep a campaign in {self.folder}: {error.strerror}") from None
        with sole_use(self.folder, "the campaign"):
            for torn in self.scans_folder.glob(".*.partial"):
                shutil.rmtree(torn, ignore_errors=True)
            self.tidy()
            yield self

    def store(self, name: ScanName, scan: Data, record: ScanRecord, rig: dict[str, object]) -> None:
        """The journal goes last, so that a power cut in between leaves work for `tidy` and loses nothing."""
        from echoform.contracts import write  # it loads zarr, which a cached pipeline does not need

        provenance = Provenance(
            stage="acquisition", origin="measured", parameters={"record": record.model_dump(mode="json"), "rig": rig}
        )
        # Locked, or another thread's `tidy` could drop the journal before the scan is safe.
        with self._editing, naming_disk_trouble(self.folder):
            write(self.scan_path(name), scan, provenance, durable=True)
            self._records[name], self._shapes[name] = record, shape_of(scan)
            self.tidy()

    def tidy(self) -> None:
        """Enter stored scans in the sheet, and drop their journals. An unreadable sheet is reported."""
        with self._editing:
            for name in _names_in(self._journals_folder, ".journal"):
                if self.scan_path(name).exists():
                    if name not in self.sheet().rows:
                        self._enter(name)
                    self.journal_path(name).unlink()

    def edit(self, name: ScanName, labels: tuple[str, ...] | None = None, use: bool | None = None) -> None:
        """Change a finished scan's row. A change that would make the campaign unreadable is refused."""
        with self._editing:
            sheet = self.sheet_with(name)
            row = sheet.rows[name]
            row.labels = row.labels if labels is None else labels
            if use:
                sheet.choose(name)
            elif use is not None:
                row.cells["use"] = "no"
            if row.use:
                self._check_fit(name, sheet)
            sheet.save()

    def discard(self, name: ScanName) -> None:
        """Move a scan, finished or not, out of the way. Nothing is deleted."""
        with self._editing:
            self.tidy()
            path = self.journal_path(name)
            if not path.exists():
                self.edit(name, use=False)
                path = self.scan_path(name)
            self._discarded_folder.mkdir(exist_ok=True)
            path.rename(self._discarded_folder / path.name)
            self._records.pop(name, None)

    def _enter(self, name: ScanName) -> None:
        """A scan goes into use only if it is sound, whole, the last take of its scene, and fits the others."""
        record, sheet = self.record(name), self.sheet_with(name)
        reasons = [] if record.is_whole else ["A feedback scan that stopped early."]
        if any(row.use and other.take > name.take for other, row in sheet.takes_of(name.scene).items()):
            reasons.append("A later take was in use.")
        if not (reasons or record.held):
            try:
                sheet.choose(name)
                self._check_fit(name, sheet)
            except InputError as misfit:
                reasons, sheet = [f"{misfit}."], self.sheet_with(name)
        sheet.rows[name].cells["note"] = " ".join([record.plan.note, *reasons, *record.warnings]).strip()
        sheet.save()

    def _check_fit(self, name: ScanName, sheet: Sheet) -> None:
        self.in_use(sheet, besides=name).check(name, self.shape(name), sheet.rows[name].labels)


def _names_in(folder: Path, suffix: str) -> list[ScanName]:
    names = []
    for path in folder.glob(f"[!.]*{suffix}"):
        scene, _, take = path.stem.rpartition(".")
        try:
            names.append(ScanName(scene, int(take)))
        except ValueError:
            raise InputError(f"{path} is not named SCENE.TAKE{suffix}. Move it out of the campaign") from None
    return sorted(names)
