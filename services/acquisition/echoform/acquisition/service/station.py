"""One rig and one campaign, shared by many clients: one scan at a time, in a thread of its own."""

import io
import logging
import threading
import zipfile
from datetime import date

from echoform.contracts import InputError

from ..campaign import Campaign
from ..classify import Recogniser
from ..errors import Busy, NameTaken, NoSuchScan
from ..journal import Journal
from ..order import Order, Plan, ScanName
from ..record import Record
from ..rig import Rig
from ..rig_file import span
from ..scanning import Scan
from ..sheet import Sheet
from .messages import RigSummary, Status, View
from .view import view_of

_SWEEPS_IN_A_VIEW = 200
_log = logging.getLogger(__name__)


class Station:
    def __init__(self, rig: Rig, campaign: Campaign, recogniser: Recogniser | None = None) -> None:
        self._rig, self._campaign, self._recogniser = rig, campaign, recogniser
        self._lock = threading.RLock()
        self._running: Scan | None = None
        self._thread: threading.Thread | None = None
        self._stopped: dict[ScanName, Status] = {}
        self._request: str | None = None
        self._answered = threading.Event()
        rig.ask = self._ask

    def summary(self) -> RigSummary:
        settings, recogniser, today = self._rig.settings, self._recogniser, date.today().isoformat()
        return RigSummary(
            emulated=settings.emulator is not None,
            band=span(settings.sweep.frequencies()),
            defaults=settings.scan.model_dump(),
            pol=settings.polarizations,
            classes=recogniser.full.about.classes if recogniser else (),
            feedback=bool(recogniser and recogniser.coarse),
            background_today=bool(self._campaign.backgrounds(today)),
            today=today,
        )

    def order(self, name: ScanName, order: Order) -> tuple[Status, bool]:
        """The scan's status, and whether this call started it. A name that has any data never starts again."""
        with self._lock:
            if self._has_data(name) or (self._running and self._running.name == name):
                status = self.status(name)
                if difference := order.difference_from(status.plan, status.labels):
                    raise NameTaken(f"'{name}' names another scan: {difference}. Use a new name, or a new take")
                return status, False
            self._refuse_if_busy()
            return self._start(Scan.begin(self._rig, self._campaign, name, order, self._recogniser)), True

    def resume(self, name: ScanName) -> Status:
        with self._lock:
            if self.status(name).state != "stopped":
                return self.status(name)
            self._refuse_if_busy()
            return self._start(Scan.resume(self._rig, self._campaign, name, self._recogniser))

    def cancel(self, name: ScanName) -> Status:
        """Returns once the rig is parked."""
        with self._lock:
            thread = self._thread if self._running and self._running.name == name else None
            if thread:
                self._rig.stop.set()
                self._answered.set()
        if thread:
            thread.join()
        return self.status(name)

    def confirm(self, name: ScanName, request: str) -> Status:
        """The request is quoted, so that a repeated click cannot answer the next one."""
        with self._lock:
            if self.status(name).request == request:
                self._request = None
                self._answered.set()
            return self.status(name)

    def close(self) -> None:
        if running := self._running:
            self.cancel(running.name)

    def statuses(self) -> list[Status]:
        """Newest first."""
        with self._lock:
            sheet = self._campaign.sheet()
            names = {*self._campaign.finished(), *self._campaign.unfinished(), *self._stopped}
            names |= {self._running.name} if self._running else set()
            found = [self.status(name, sheet) for name in names]
        return sorted(found, key=lambda status: (status.time, status.scene, status.take), reverse=True)

    def status(self, name: ScanName, sheet: Sheet | None = None) -> Status:
        with self._lock:
            if (scan := self._running) and scan.name == name:
                status = _status_of(name, Record(plan=scan.plan, time=scan.time, sweeps=len(scan.journal.entries)))
                return status.model_copy(
                    update={"state": "waiting" if self._request else "scanning", "request": self._request}
                )
            if self._campaign.scan_path(name).exists():
                status, row = (
                    _status_of(name, self._campaign.record(name)),
                    (sheet or self._campaign.sheet()).rows.get(name),
                )
                return status.model_copy(update={"labels": row.labels}) if row else status
            if name not in self._stopped:
                journal = self._journal(name)
                record = Record(plan=journal.header["plan"], time=journal.header["time"], sweeps=len(journal.entries))
                self._stopped[name] = _status_of(name, record, error="it was interrupted")
            return self._stopped[name]

    def view(self, name: ScanName, since: int) -> View:
        with self._lock:
            running = self._running if self._running and self._running.name == name else None
            stored = not running and self._campaign.scan_path(name).exists()
            journal = None if stored else running.journal if running else self._journal(name)
        wanted = slice(since, since + _SWEEPS_IN_A_VIEW)
        if journal:
            pols = Plan.model_validate(journal.header["plan"]).pol
            sweeps = [(pols[entry.pol], entry.position, entry.reading.signal) for entry in journal.entries[wanted]]
            return view_of(sweeps, self._rig.settings.sweep.frequencies())
        scan, plan = self._campaign.open(name).read(), self._campaign.record(name).plan
        indices = ((scan["position"] + scan["rail_start"][0] - plan.start) / plan.step).round().astype(int).tolist()
        sweeps = [
            (pol, index, scan["signal"][0, row, :, column])
            for column, index in enumerate(indices)
            for row, pol in enumerate(plan.pol)
        ]
        return view_of(sweeps[wanted], scan["frequency"])

    def archive(self, name: ScanName) -> bytes:
        """The scan's dataset folder, zipped."""
        self._campaign.open(name)
        folder, content = self._campaign.scan_path(name), io.BytesIO()
        with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
            for path in sorted(folder.rglob("*")):
                archive.write(path, path.relative_to(folder.parent))
        return content.getvalue()

    def _has_data(self, name: ScanName) -> bool:
        journal = self._campaign.journal_path(name)
        return self._campaign.scan_path(name).exists() or (journal.exists() and bool(Journal(journal).entries))

    def _journal(self, name: ScanName) -> Journal:
        if not self._campaign.journal_path(name).exists():
            raise NoSuchScan(f"the campaign has no scan '{name}'")
        return Journal(self._campaign.journal_path(name))

    def _refuse_if_busy(self) -> None:
        if self._running:
            raise Busy(f"the rig is busy with '{self._running.name}'")

    def _start(self, scan: Scan) -> Status:
        self._rig.stop.clear()
        self._stopped.pop(scan.name, None)
        self._running, self._thread = scan, threading.Thread(target=self._run, args=[scan], name=str(scan.name))
        self._thread.start()
        return self.status(scan.name)

    def _run(self, scan: Scan) -> None:
        error = None
        try:
            scan.run()
        except Exception as failure:
            expected = isinstance(failure, OSError | InputError)
            error = str(failure) if expected else f"{type(failure).__name__}: {failure}"
            _log.error("%s stopped: %s", scan.name, error, exc_info=not expected)
        with self._lock:
            if error:
                record = Record(plan=scan.plan, time=scan.time, sweeps=len(scan.journal.entries))
                self._stopped[scan.name] = _status_of(scan.name, record, error)
            self._running = self._request = None

    def _ask(self, request: str) -> None:
        with self._lock:
            self._rig.checkpoint()
            self._answered.clear()
            self._request = request
        self._answered.wait()


def _status_of(name: ScanName, record: Record, error: str | None = None) -> Status:
    return Status(
        scene=name.scene,
        take=name.take,
        state="stopped" if error else "done",
        labels=record.plan.labels,
        total=record.plan.positions * len(record.plan.pol),
        error=error,
        **dict(record),
    )
