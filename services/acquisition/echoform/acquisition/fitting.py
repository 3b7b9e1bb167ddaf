"""What scans must have in common to be read as one dataset."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from statistics import mode

import numpy as np

from echoform.contracts import Array, Data, InputError

from .importing.table import check_spelling
from .order import BACKGROUND, Plan, ScanName
from .record import ScanRecord
from .rig_file import RigFile, span
from .sheet import Sheet

Shape = dict[str, str]
"""All but a scan's signal and labels, in words and by subject."""
START, RANGE_OFFSET = "start", "range offset"
"""The subjects in which scans may differ, if there is no background scan or the reader is given an offset."""
CHANNELS = {True: "I and Q", False: "I alone"}
"""By whether the signal is complex."""


def shape_of(scan: Data) -> Shape:
    position, steps = scan["position"], np.diff(scan["position"])
    positions = _even_steps(len(position), steps.max(initial=0))
    if not np.allclose(steps, steps[:1]):  # a feedback scan that skipped some
        positions = f"{len(position)} at {', '.join(f'{place * 1000:g}' for place in position)} mm"
    radar = _radar(bool(scan["emulated"][0]), scan["pol"], np.iscomplexobj(scan["signal"]), scan["frequency"])
    return radar | _places(positions, scan["rail_start"][0], scan.attributes["range_offset"])


def planned_shape(plan: Plan, settings: RigFile) -> Shape:
    radar = _radar(settings.emulator is not None, plan.pol, settings.is_complex, settings.sweep.frequencies())
    return radar | _places(_even_steps(plan.positions, plan.step), plan.start, settings.sweep.range_offset)


def _radar(emulated: bool, pols: Collection[str], is_complex: bool, frequency: Array) -> Shape:
    return {
        "origin": "emulated" if emulated else "measured",
        "polarizations": " and ".join(pols),
        "channels": CHANNELS[is_complex],
        "sweep": f"{len(frequency)} points of {span(frequency, digits=11)}",
    }


def _places(positions: str, start: float, range_offset: float) -> Shape:
    return {"positions": positions, START: f"{start * 1000:g} mm", RANGE_OFFSET: f"{range_offset * 1000:g} mm"}


def _even_steps(positions: int, step: float) -> str:
    return f"{positions} in steps of {step * 1000:.9g} mm" if positions > 1 else "1"


def differences(shape: Shape, other: Shape, besides: Collection[str] = ()) -> dict[str, str]:
    """By subject: "this one's, not the other's"."""
    return {
        key: f"{shape[key]}, not {text}" for key, text in other.items() if shape[key] != text and key not in besides
    }


class InUse:
    """Where the scans disagree already, the most common sort counts, so that the rest can be mended one by one."""

    def __init__(
        self, sheet: Sheet, records: Mapping[ScanName, ScanRecord], shape: Callable[[ScanName], Shape]
    ) -> None:
        self._shape, self._starts = shape, {record.plan.start for record in records.values()}
        self._labels = {name: sheet.rows[name].labels for name in records}
        sorts = {name: (r.plan.step, r.plan.positions, r.plan.pol, r.sweeps) for name, r in records.items()}
        usual = mode(sorts.values()) if records else None
        alike = (name for name in reversed(sorts) if sorts[name] == usual)
        self._example = max(alike, key=lambda name: records[name].time, default=None)
        self.plan = records[self._example].plan if self._example else None
        """That of the newest scan, which the next one follows."""

    def differences(self, shape: Shape, besides: Collection[str] = ()) -> dict[str, str]:
        return differences(shape, self._shape(self._example), besides) if self._example else {}

    def check(self, name: ScanName, shape: Shape, labels: tuple[str, ...]) -> None:
        """Refuse a scan that could not be read with these. A new range offset spoils no signal, so it is allowed."""
        has_background = BACKGROUND in (labels, *self._labels.values())  # which serves one stretch of rail
        found = self.differences(shape, [RANGE_OFFSET] if has_background else [RANGE_OFFSET, START])
        if has_background and len(self._starts) > 1:
            found[START] = "with a background scan all must start at one place, and these do not"
        for subject, difference in found.items():
            raise InputError(
                f"'{name}' differs in its {subject} from the scans in use, such as '{self._example}': {difference}. "
                "Scan with their settings, or start another campaign with --campaign"
            )
        labelled = {other: given for other, given in self._labels.items() if given not in ((), BACKGROUND)}
        if not labelled or labels == BACKGROUND:
            return
        slots = mode(map(len, labelled.values()))
        example = next(other for other, given in labelled.items() if len(given) == slots)
        label_columns({example: ("",) * slots, name: labels})  # refuses another number of labels
        counts = Counter(label for given in labelled.values() for label in given)
        spelling = {label.casefold(): label for label, _ in reversed(counts.most_common())}
        check_spelling([*spelling.values(), *labels])


def label_columns(labels: Mapping[ScanName, tuple[str, ...]]) -> dict[str, Array]:
    """The columns `background` and, if any scan has labels, `label`."""
    columns = {"background": np.array([given == BACKGROUND for given in labels.values()])}
    labelled = {name: given for name, given in labels.items() if given and given != BACKGROUND}
    if not labelled:
        return columns
    first, slots = next((name, len(given)) for name, given in labelled.items())
    for name, given in labelled.items():
        if len(given) != slots:
            raise InputError(
                f"'{name}' has {len(given)} label(s) and '{first}' has {slots}. Each label stands for an equal share "
                "of the rail, so give all scans as many; a share may be empty, as in 'metal | | glass'"
            )
    check_spelling(label for given in labelled.values() for label in given)
    table = np.array([labelled.get(name, ("",) * slots) for name in labels])
    return {**columns, "label": table[:, 0] if slots == 1 else table}
