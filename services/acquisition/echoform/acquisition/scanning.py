"""Stop-and-go scans: into a journal position by position, and from there into the campaign."""

import contextlib
import hashlib
import shutil
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import Any, Self

import numpy as np

from echoform.contracts import Array, Data, InputError

from .campaign import Campaign
from .classify import Recogniser
from .errors import NameTaken, NoSuchScan, RigError
from .fitting import RANGE_OFFSET, Shape, label_columns, planned_shape
from .hardware.carriage import MOST_SLIP
from .hardware.radar import Reading
from .journal import Entry, Journal
from .order import BACKGROUND, Order, Plan, ScanName
from .record import Header, ScanRecord, Verdict
from .rig import Rig
from .rig_file import RigFile

_SPARE_BYTES = 2**20
_REPEATS = 3


class Scan:
    """One scan on its way. `begin` or `resume` refuses it or makes it ready; `run` takes it."""

    def __init__(
        self, rig: Rig, campaign: Campaign, name: ScanName, journal: Journal, recogniser: Recogniser | None
    ) -> None:
        self._rig, self._campaign, self.name, self.journal = rig, campaign, name, journal
        self.plan, self.time = journal.header.plan.checked(rig.settings), journal.header.time
        shape = planned_shape(self.plan, rig.settings)
        self._warnings: list[str] = []
        if offset := campaign.in_use().differences(shape).get(RANGE_OFFSET):
            self._warnings.append(f"Its range offset is {offset} as before: give the campaign stage a range_offset.")
        if self.plan.feedback and (recogniser is None or recogniser.coarse is None or self.plan.labels == BACKGROUND):
            raise InputError("a feedback scan needs --model and --coarse-model, and cannot be a background scan")
        self._classify: Callable[[Callable[[list[int]], Array]], list[Verdict]] | None = None
        if recogniser and self.plan.labels != BACKGROUND:
            try:
                self._classify = partial(recogniser.run, self.plan, self._background_for(recogniser, shape))
            except InputError as error:
                if self.plan.feedback:
                    raise
                self._warnings.append(f"Not classified: {error}.")

    @classmethod
    def begin(
        cls, rig: Rig, campaign: Campaign, name: ScanName, order: Order, recogniser: Recogniser | None = None
    ) -> Self:
        campaign.tidy()
        settings, path = rig.settings, campaign.journal_path(name)
        if name.take in campaign.takes_of(name.scene):
            state = "unfinished: resume it, or take it again" if path.exists() else "in the campaign: take it again"
            raise NameTaken(f"'{name}' is {state} as a new take")
        plan = _fitting_plan(campaign, name, order, settings)
        # The journal and the dataset are both on disk for a moment.
        values = len(plan.pol) * plan.positions * settings.sweep.points
        needed = 2 * values * (8 if settings.is_complex else 4) + _SPARE_BYTES
        if (free := shutil.disk_usage(campaign.folder).free) < needed:
            raise RigError(f"the disk is full: free {(needed - free) / 1e6:.1f} MB more for this scan")
        time = datetime.now().astimezone().isoformat(timespec="seconds")
        header = Header(plan=plan, time=time, rig=_what_shapes_data(settings))
        journal = Journal.create(path, header, settings.sweep.points, settings.is_complex)
        try:
            scan = cls(rig, campaign, name, journal, recogniser)
        except InputError:
            path.unlink()
            raise
        for failed in set(campaign.unfinished()) - {name, *campaign.measured()}:
            campaign.journal_path(failed).unlink()  # it held no sweep, only the reason why not
        return scan

    @classmethod
    def resume(cls, rig: Rig, campaign: Campaign, name: ScanName, recogniser: Recogniser | None = None) -> Self:
        """Go on with an unfinished scan, whose objects must not have moved."""
        campaign.tidy()
        if name not in campaign.unfinished():
            raise NoSuchScan(f"the campaign has no unfinished scan '{name}'")
        journal = Journal(campaign.journal_path(name))
        for setting, value in _what_shapes_data(rig.settings).items():
            if journal.header.rig.get(setting) != value:
                raise InputError(
                    f"the rig's {setting} changed since '{name}' began. Restore the setting, or take the scan again"
                )
        rig.forget()
        return cls(rig, campaign, name, journal, recogniser)

    def run(self, on_sweep: Callable[[], None] = lambda: None) -> ScanRecord:
        """Measure what is missing, and store the scan. However it ends, the rig is parked."""
        rig, journal = self._rig, self.journal

        def measure(positions: list[int]) -> Array:
            for pol, position in self._visits(sorted(positions)):
                reading = self._sweep_at(self.plan.start + position * self.plan.step, pol)
                journal.append(Entry(pol, position, reading))
                on_sweep()
            return journal.signal()

        try:
            if journal.header.stopped:
                journal.amend(stopped=None)
            rig.hands.arrange(self.name.scene, self.plan.objects(), empty=self.plan.labels == BACKGROUND)
            rig.radar.start()
            rig.find_home()
            if journal.entries:  # a scan that stopped never came home to count its steps
                self._repeat([entry for entry in journal.entries if entry.pol == journal.entries[-1].pol])
            if self._classify:
                verdicts = self._classify(measure)
            else:
                verdicts = []
                measure(list(range(self.plan.positions)))
            slip = self._come_home()
            rig.park()
            return self._store(verdicts, slip)
        except BaseException as error:
            rig.forget()
            try:
                rig.park()
            finally:
                with contextlib.suppress(OSError):  # the disk may be what failed
                    journal.amend(stopped=str(error) or type(error).__name__)
            raise

    def _background_for(self, recogniser: Recogniser, shape: Shape) -> Array | None:
        """The day's empty scene, if the models need it. A scan that they cannot classify is refused."""
        recogniser.pieces(self.plan)
        if all(model.background != "measured" for model in recogniser.models):
            return None
        if (empty := self._campaign.mean_background(self.time[:10], shape)) is None:
            raise InputError("the model needs today's background scan, with the same sweep and positions")
        return empty

    def _come_home(self) -> float:
        """Gives the metres by which the home switch found the count of steps off."""
        rig, entries = self._rig, self.journal.entries
        if rig.settings.rail.home is None:
            self._repeat([entry for entry in reversed(entries) if entry.pol == entries[0].pol])
            if self.journal.header.faults:
                rig.forget()  # going by the count could run into the end of the rail
                return 0.0
        rig.radar.park()
        if abs(slip := rig.carriage.go_home()) > MOST_SLIP:
            self._note_fault(f"The carriage came home {abs(slip) * 1000:.1f} mm off its count: the motor lost steps.")
        return slip

    def _repeat(self, entries: list[Entry]) -> None:
        """Measure the first, middle and last of these again, to find lost steps and moved objects with no home switch.

        The limit is measured too: a sweep may differ by twice what half of `MOST_SLIP` does to it, noise included.
        """
        if self.journal.header.faults:
            return
        aside = max(MOST_SLIP / 2, 1e-3 / self._rig.settings.rail.steps_per_mm)
        for index in np.unique(np.linspace(0, len(entries) - 1, _REPEATS).round().astype(int)):
            entry = entries[index]
            place = self.plan.start + entry.position * self.plan.step
            beside = self._sweep_at(place - aside if place >= aside else place + aside, entry.pol).signal
            again = self._sweep_at(place, entry.pol).signal
            if np.linalg.norm(again - entry.reading.signal) > 2 * np.linalg.norm(again - beside):
                self._note_fault(
                    f"The sweep at {place * 1000:g} mm was not the same when it was measured again: "
                    "the motor lost steps, an object moved, or the radar drifted."
                )
                return

    def _note_fault(self, fault: str) -> None:
        self.journal.amend(faults=(*self.journal.header.faults, fault))

    def _sweep_at(self, metres: float, pol: int) -> Reading:
        self._rig.polarize(self.plan.pol[pol])
        self._rig.carriage.move_to(metres)
        return self._rig.radar.sweep(self.plan.pol[pol], self.plan.averages)

    def _visits(self, positions: list[int]) -> Iterator[tuple[int, int]]:
        """The polarization and position of each missing sweep. Each pass is planned from where the last one ended."""
        rig, plan, rows = self._rig, self.plan, range(len(self.plan.pol))
        done = {(entry.pol, entry.position) for entry in self.journal.entries}
        passes = [list(rows)]
        if len(rig.settings.modules) == 1:  # turned by hand: one pass for each polarization, the present one first
            passes = [[row] for row in sorted(rows, key=lambda row: plan.pol[row] != rig.turned_to)]
        for pols in passes:
            visits = [(pol, position) for position in positions for pol in pols if (pol, position) not in done]
            stops = [plan.start + position * plan.step for position in sorted({position for _, position in visits})]
            backwards = stops and rig.carriage.quicker_backwards(stops[0], stops[-1], len(stops))
            yield from reversed(visits) if backwards else visits

    def _store(self, verdicts: list[Verdict], slip: float) -> ScanRecord:
        plan, settings, entries = self.plan, self._rig.settings, self.journal.entries
        record = self.journal.record()
        record.warnings, record.verdicts = self._warnings + record.warnings, verdicts
        visited = sorted({entry.position for entry in entries})
        signal = np.ascontiguousarray(self.journal.signal()[None, ..., visited])
        facts = {
            "id": str(self.name),
            "group": self.name.scene,
            "take": self.name.take,
            "time": record.time,
            "day": record.day,
            "digest": hashlib.sha256(signal.data).hexdigest()[:16],
            "rail_start": plan.start + visited[0] * plan.step,
            "clipped": sum(entry.reading.clipped for entry in entries),
            "retakes": sum(entry.reading.retakes for entry in entries),
            "slip": slip,
            "emulated": settings.emulator is not None,
        }
        arrays = {
            "signal": signal,
            "pol": np.array(plan.pol),
            "frequency": settings.sweep.frequencies(),
            "position": (np.array(visited) - visited[0]) * plan.step,
        }
        columns = {name: np.array([value]) for name, value in facts.items()} | label_columns({self.name: plan.labels})
        data = Data("scans", arrays, columns, {"range_offset": settings.sweep.range_offset})
        self._campaign.store(self.name, data, record, settings.model_dump(mode="json"))
        return record


def _fitting_plan(campaign: Campaign, name: ScanName, order: Order, settings: RigFile) -> Plan:
    """The order, filled in from the campaign. It is refused if the campaign could not be read with its scan in use."""
    sheet = campaign.sheet()
    if name in sheet.rows:
        raise NameTaken(f"'{name}' already has a row in {campaign.sheet_path}: take it again as a new take")
    order = order.model_copy(update={"labels": order.labels or campaign.labels_of(name.scene)})
    plan = order.filled_in(settings, campaign.in_use(sheet).plan)
    sheet.add(name, plan.labels)
    sheet.choose(name)  # on trial: this sheet is not saved
    # Before the rail's own limits, whose advice would only lead to this refusal.
    campaign.in_use(sheet).check(name, planned_shape(plan, settings), plan.labels)
    return plan.checked(settings)


def _what_shapes_data(settings: RigFile) -> dict[str, Any]:
    """The settings that both halves of a resumed scan must share. Pins, speeds and rates may be mended in between."""
    values = settings.model_dump(mode="json")
    return {
        "sweep": [values["sweep"][name] for name in ("center", "bandwidth", "points")],
        "modules section": [[m["pol"], m["tuning"], m["offset"], m["gain"], m["q"] is None] for m in values["modules"]],
        "reference voltage": [values["converter"][name] for name in ("dac_reference", "adc_reference")],
        "rail": [values["rail"][name] for name in ("steps_per_mm", "backlash", "reverse")],
        "being emulated or real": settings.emulator is not None,
    }
