"""One rig and one campaign, shared by many clients: one scan at a time, in a thread of its own."""

import contextlib
import logging
import shutil
import tempfile
import threading
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import Body, Depends, Query, Response

from echoform.contracts import InputError, write

from ..campaign import Campaign
from ..classify import Recogniser
from ..errors import Busy, NameTaken, NoSuchScan
from ..fitting import shape_of
from ..journal import Journal
from ..order import BACKGROUND, Order, ScanName
from ..reading import CampaignReader
from ..record import ScanRecord
from ..rig import Rig
from ..rig_file import ScanDefaults, span
from ..scanning import Scan
from ..sheet import Sheet
from .image import image_of
from .messages import Edit, Image, NextTake, RigSummary, Status, View
from .view import view_of

ZIP = "application/zip"
_SWEEPS_IN_A_VIEW = 200
_log = logging.getLogger(__name__)


def _name_in_path(scene: str, take: int) -> ScanName:
    return ScanName(scene, take)


Name = Annotated[ScanName, Depends(_name_in_path)]


class Station:
    """Its public methods answer the requests, and their docstrings go into /openapi.json."""

    def __init__(self, rig: Rig, campaign: Campaign, recogniser: Recogniser | None = None) -> None:
        self._rig, self._campaign, self._recogniser = rig, campaign, recogniser
        self._lock = threading.RLock()
        self._running: Scan | None = None
        self._thread: threading.Thread | None = None
        self._stopped: dict[ScanName, Status] = {}
        self._request: str | None = None
        self._answered = threading.Event()
        rig.ask = self._ask

    def rig(self) -> RigSummary:
        settings, recogniser, today = self._rig.settings, self._recogniser, date.today().isoformat()
        with self._lock:
            usual = self._campaign.in_use().plan or settings.scan
            has_background = bool(self._campaign.backgrounds(today))
        return RigSummary(
            emulated=settings.emulator is not None,
            band=span(settings.sweep.frequencies()),
            defaults=usual.model_dump(include=set(ScanDefaults.model_fields)),
            pol=settings.polarizations,
            classes=recogniser.full.about.classes if recogniser else (),
            feedback=bool(recogniser and recogniser.coarse),
            background_today=has_background,
            today=today,
        )

    def next_take(self, scene: str) -> NextTake:
        """The first free take of a scene."""
        with self._lock:
            in_use = [name.take for name, row in self._campaign.sheet().takes_of(scene).items() if row.use]
            labels: tuple[str, ...] = ()
            with contextlib.suppress(InputError):  # an order with no labels is then told why
                labels = self._campaign.labels_of(scene)
            return NextTake(take=self._campaign.next_take(scene).take, replaces=in_use, labels=labels)

    def revision(self) -> str:
        """Changes when a scan is begun, stored, edited or discarded. It costs far less than the list of scans."""
        return self._campaign.revision()

    def start(self, name: Name, order: Order, response: Response) -> Status:
        """Start a scan. Repeating the request is safe: it gives 200 and the scan that has this name.

        409 means that the rig is busy, or that the name belongs to a different scan.
        """
        with self._lock:
            if self._running_as(name) or self._campaign.scan_path(name).exists() or name in self._campaign.measured():
                status = self.watch(name)
                if difference := order.difference_from(status.plan, status.labels):
                    raise NameTaken(f"'{name}' names another scan: {difference}. Use a new name, or a new take")
                return status
            self._refuse_if_busy()
            response.status_code = 202
            return self._launch(Scan.begin(self._rig, self._campaign, name, order, self._recogniser))

    def resume(self, name: Name) -> Status:
        """Go on with a stopped scan. Its objects must not have moved."""
        with self._lock:
            if (status := self.watch(name)).state != "stopped":
                return status
            self._refuse_if_busy()
            return self._launch(Scan.resume(self._rig, self._campaign, name, self._recogniser))

    def cancel(self, name: Name) -> Status:
        """Stop, and park the rig. Finished positions are kept."""
        with self._lock:
            thread = self._thread if self._running_as(name) else None
            if thread:
                self._rig.stop.set()
                self._answered.set()
        if thread:
            thread.join()
        return self.watch(name)

    def confirm(self, name: Name, request: Annotated[str, Body(embed=True)]) -> Status:
        """Say that the operator has carried out the status's `request`."""
        with self._lock:
            if self.watch(name).request == request:  # so that a repeated click cannot answer the next one
                self._request = None
                self._answered.set()
            return self.watch(name)

    def edit(self, name: Name, changes: Edit) -> Status:
        """Relabel a finished scan, or put it in or out of use. The change is made in the campaign's sheet."""
        with self._lock:
            self._campaign.edit(name, changes.labels, changes.use)
            return self.watch(name)

    def discard(self, name: Name) -> None:
        """Move a scan to the campaign's folder `discarded`. Its name stays taken."""
        with self._lock:
            if self._running_as(name):
                raise Busy(f"'{name}' is being scanned: cancel it first")
            self._campaign.discard(name)
            self._stopped.pop(name, None)

    def scans(self) -> list[Status]:
        """Every scan of the campaign, newest first."""
        with self._lock:
            self._campaign.tidy()  # a scan may have ended while the sheet could not be read
            sheet = self._campaign.sheet()
            found = [self._status(name, sheet) for name in {*self._campaign.unfinished(), *self._campaign.finished()}]
        return sorted(found, key=lambda status: (status.time, status.scene, status.take), reverse=True)

    def watch(self, name: Name) -> Status:
        with self._lock:
            return self._status(name)

    def view(self, name: Name, since: Annotated[int, Query(ge=0)] = 0) -> View:
        """Up to 200 sweeps after the first `since`, thinned for drawing."""
        with self._lock:
            journal = self._journal(name)
        wanted = slice(since, since + _SWEEPS_IN_A_VIEW)
        if journal:
            pols = journal.header.plan.pol
            sweeps = [(pols[entry.pol], entry.position, entry.reading.signal) for entry in journal.entries[wanted]]
            center, bandwidth, points = journal.header.rig["sweep"]  # the rig file may have changed since
            return view_of(sweeps, center + bandwidth * np.linspace(-0.5, 0.5, points))
        scan, plan = self._campaign.open(name).read(), self._campaign.record(name).plan
        indices = ((scan["position"] + scan["rail_start"][0] - plan.start) / plan.step).round().astype(int).tolist()
        sweeps = [
            (pol, index, scan["signal"][0, row, :, column])
            for column, index in enumerate(indices)
            for row, pol in enumerate(plan.pol)
        ]
        return view_of(sweeps[wanted], scan["frequency"])

    def image(self, name: Name, pol: str | None = None) -> Image:
        """A finished scan, focused."""
        scan, status = self._campaign.open(name).read(), self.watch(name)
        if pol not in (None, *status.plan.pol):
            raise InputError(f"'{name}' holds {' and '.join(status.plan.pol)}, not {pol}")
        is_empty = status.labels == BACKGROUND
        empty = None if is_empty else self._campaign.mean_background(status.time[:10], shape_of(scan))
        return image_of(scan, empty, pol or status.plan.pol[0])

    def download(self, name: Name) -> Response:
        """A finished scan's `scans` dataset, zipped, with the labels that it has now."""
        scan = CampaignReader(self._campaign.folder, only=name).read()
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, f"{name}.zarr"), scan, self._campaign.open(name).provenance)
            content = Path(shutil.make_archive(f"{folder}/scan", "zip", folder, f"{name}.zarr")).read_bytes()
        return Response(content, headers={"Content-Disposition": f'attachment; filename="{name}.zip"'}, media_type=ZIP)

    def close(self) -> None:
        if running := self._running:
            self.cancel(running.name)

    def _status(self, name: ScanName, sheet: Sheet | None = None) -> Status:
        if scan := self._running_as(name):
            state = "waiting" if self._request else "scanning"
            return _status_of(name, scan.journal.record(), state=state, request=self._request)
        if name in self._stopped and name in self._campaign.unfinished():
            return self._stopped[name]
        if journal := self._journal(name):
            return self._note_stopped(name, journal)
        record, now = self._campaign.record(name), {}
        if row := (sheet or self._campaign.sheet()).rows.get(name):
            # The sheet's note ends with the warnings, which the status has already.
            note = row.cells.get("note", "").replace(" ".join(record.warnings), "").strip()
            now = {"labels": row.labels, "note": note, "use": row.use}
        return _status_of(name, record, state="done", **now)

    def _note_stopped(self, name: ScanName, journal: Journal) -> Status:
        error = journal.header.stopped or "it was interrupted"
        self._stopped[name] = _status_of(name, journal.record(), state="stopped", error=error)
        return self._stopped[name]

    def _running_as(self, name: ScanName) -> Scan | None:
        return self._running if self._running and self._running.name == name else None

    def _journal(self, name: ScanName) -> Journal | None:
        """None for a finished scan."""
        if running := self._running_as(name):
            return running.journal
        if self._campaign.scan_path(name).exists():
            return None
        if not self._campaign.journal_path(name).exists():
            raise NoSuchScan(f"the campaign has no scan '{name}'. Choose one of those that it lists")
        return Journal(self._campaign.journal_path(name))

    def _refuse_if_busy(self) -> None:
        if self._running:
            raise Busy(f"'{self._running.name}' is being scanned. Wait until it ends, or cancel it")

    def _launch(self, scan: Scan) -> Status:
        self._rig.stop.clear()
        self._stopped.pop(scan.name, None)
        self._running, self._thread = scan, threading.Thread(target=self._run, args=[scan], name=str(scan.name))
        self._thread.start()
        return self._status(scan.name)

    def _run(self, scan: Scan) -> None:
        try:
            scan.run()
        except Exception as error:
            _log.error("%s stopped: %s", scan.name, error, exc_info=not isinstance(error, OSError | InputError))
        with self._lock:
            if scan.journal.header.stopped:  # the journal on disk lacks the reason if the disk is what failed
                self._note_stopped(scan.name, scan.journal)
            self._running = self._request = None

    def _ask(self, request: str) -> None:
        with self._lock:
            self._rig.checkpoint()
            self._answered.clear()
            self._request = request
        self._answered.wait()


def _status_of(name: ScanName, record: ScanRecord, **now: Any) -> Status:
    plan = record.plan
    planned = {"labels": plan.labels, "note": plan.note, "total": plan.positions * len(plan.pol)}
    return Status(scene=name.scene, take=name.take, **record.model_dump(exclude={"version"}), **planned | now)
