"""Importing frequency sweeps of a target, as from a turntable and a network analyser, or from another solver."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from echoform.contracts import Array, Data, InputPath
from echoform.contracts.fingerprints import as_text
from echoform.contracts.units import Angles, Metres
from echoform.signal.ranging import delay

from .calibration import calibrated
from .catalogue import Entry, catalogue, with_arcs_joined
from .columns import find
from .errors import FileError
from .files import find_files
from .gating import Gate, with_positive_ranges
from .headings import ANGLES, SECONDS_PER
from .importer import POL_NAMES, Source, single_precision
from .parts import RCS_SCALES
from .recordings import SweepImporter
from .reflectors import Reflector
from .samples import with_aspects
from .sweeps import Sweeps

_ANGLES = ("phi", "theta", "elevation")


class ImportEchoes(SweepImporter):
    """Read a target's frequency sweeps at many aspects, as measured or from another solver."""

    gives: ClassVar[tuple[str, ...]] = ("echoes",)
    own_axes: ClassVar[tuple[str, ...]] = (*ANGLES, "time")
    other_axes: ClassVar[tuple[str, ...]] = ("position", "range")

    theta: Angles | None = None
    """As for `simulate`. By default what the files state, or else 90."""
    phi: Angles | None = None
    """As for `simulate`, in the order of the sweeps, unless the files state it."""
    reverse: bool = False
    """Negate phi, for a turntable that turns anticlockwise, seen from above."""
    axes: tuple[Literal["frequency", "theta", "phi", "pol", "sample", "frame"], ...] | None = None
    """An array's dimensions, in order. Receivers are `pol`, and repeated sweeps are `frame`."""
    frames: Literal["mean", "separate"] = "separate"
    """Make each frame a sample, or average them with their phase."""
    scale: Literal["amplitude", "dB", "power", "dBsm", "m2", "m", "signed"] | None = None
    """What the values are, unless their heading says so. `m` is the echo in metres, and `signed` a real beat signal."""
    background: InputPath | None = None
    """The empty room, to subtract: one sweep for each polarization, or one at every aspect."""
    reflector: Reflector | None = None
    """A known reflector, to calibrate against."""
    range_offset: Metres = 0.0
    """How far the turntable's axis lies beyond the analyser's reference plane, or beyond the reflector."""
    gate: Gate | None = None
    """The ranges to keep, from the turntable's axis."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.axes and ("frequency" not in self.axes or len(set(self.axes)) < len(self.axes)):
            raise ValueError("axes must include frequency, and name no axis twice")
        if self.frames == "mean" and "frame" not in (self.axes or ()):
            raise ValueError("frames: mean needs `frame` among the axes")
        if self.reflector:
            self.reflector.spreading(self.range_offset)
        if self.gate and self.reflector and not self.background:
            raise ValueError("the gate does not cut the room out of the reflector's measurement. Give a background too")
        return self

    def _sources(self, files: Sequence[Path]) -> Sequence[Source]:
        aside = [path for path in (self.background, self.reflector and self.reflector.path) if path]
        entries = self._entries(self.path, files, self.pattern, self.manifest, aside)
        # An object goes by the shortest name that tells it from the others.
        spellings = ([entry.fields.get(key, "") for entry in entries] for key in ("scene", "label"))
        names = next((one for one in spellings if len({*one} - {""}) == len(entries)), [e.name for e in entries])
        read = functools.partial(self._target, alone=len(entries) == 1, standards=functools.cache(self._standard))
        named = zip(entries, names, strict=True)
        return [Source(entry.path, entry.files, functools.partial(read, entry, name)) for entry, name in named]

    def _entries(
        self, path: Path, files: Sequence[Path], pattern: str | None, manifest: Path | None, aside: Sequence[Path]
    ) -> Sequence[Entry]:
        layout = self._layout(scale=self.scale, axes=self.axes, binding=False)

        def is_one_sweep(file: Path) -> bool:
            sweeps = self._file(file, layout)
            return len(sweeps.values) == sweeps.frames and (sweeps.frames == 1 or len(self.phi or ()) > 1)

        def arc(entry: Entry) -> Array:
            phi = find(self._file(entry.files[0], layout).columns, "phi")
            return np.zeros(1) if phi is None else np.unique(phi.values)

        return with_arcs_joined(catalogue(path, files, pattern, manifest, _ANGLES, is_one_sweep, aside), arc)

    def _target(self, entry: Entry, name: str, alone: bool, standards: Callable[[Path], Data]) -> Data:
        measured = self._measured(entry, binding=True)
        is_run = ("time" in measured or "frame" in measured) and not (self.phi or self.reverse)
        if "theta" not in measured or not (is_run or "phi" in measured):
            raise FileError(
                "does not state its angles. Set them, as in phi: {start: 0, stop: 359, step: 1}, "
                "or show where they are with `headings`, or with {phi} in `pattern`"
            )
        field = calibrated(entry.path, measured, self.background, self.reflector, standards)
        frequency = measured["frequency"]
        if self.range_offset:
            spreading = self.reflector.spreading(self.range_offset) if self.reflector else 1
            field = field * (spreading * delay(frequency, np.array([-self.range_offset])))
        if self.gate:
            field, frequency = self.gate.applied(field, frequency)

        columns, count = dict(measured.columns), len(field)
        columns |= {"phi": 0.0 - columns["phi"]} if self.reverse else {}
        columns |= {key: np.full(count, value) for key, value in entry.fields.items() if key != "scene"}
        stated = next((as_text(measured[key]) for key in ("object", "file_target", "label") if key in measured), None)
        columns.setdefault("label", np.full(count, name) if stated is None else stated)
        if stated is None or (not alone and len(set(stated)) == 1):
            columns["object"] = np.full(count, name)
        else:
            columns["object"] = stated if alone else f"{name}/" + stated
        arrays = {"field": single_precision(field), "pol": measured["pol"], "frequency": frequency}
        attributes = {**measured.attributes, **({"calibrated": True} if self.reflector else {})}
        return Data("echoes", arrays, {"id": _sample_ids(columns), **columns}, attributes)

    def _standard(self, path: Path) -> Data:
        """The empty room or the reflector."""
        entry, *others = self._entries(path, find_files(path, self.suffixes, self.exclude), None, None, ())
        if others:
            raise FileError(f"holds several measurements: {entry.path} and {others[0].path}")
        return self._measured(entry, binding=False)

    def _measured(self, entry: Entry, binding: bool) -> Data:
        """As it was recorded, with all its polarizations in their usual order."""
        data = self._entry(entry, self._layout(scale=self.scale, axes=self.axes, binding=binding))
        if strays := set(data["pol"]) - set(POL_NAMES):
            raise FileError(f"echoes cannot hold the channel {strays.pop()}")
        order = np.argsort([POL_NAMES.index(name) for name in data["pol"]])
        return replace(data, arrays={**data.arrays, "field": data["field"][:, order], "pol": data["pol"][order]})

    def _as_data(self, sweeps: Sweeps, pol: str) -> Data:
        sweeps = self._with_transmitter(sweeps.mean_of_frames() if self.frames == "mean" else sweeps, pol)
        has_phase = np.iscomplexobj(sweeps.values) or sweeps.scale == "signed"
        field = sweeps.values if np.iscomplexobj(sweeps.values) else self._complex(sweeps, has_phase)
        field = field / np.sqrt(4 * np.pi) if sweeps.scale in RCS_SCALES else field
        arrays = {"field": field, "pol": np.array(self._channels(sweeps, pol)), "frequency": sweeps.axis}
        attributes = {"calibrated": sweeps.scale in (*RCS_SCALES, "m"), "has_phase": has_phase}
        return Data("echoes", arrays, self._columns(sweeps), attributes)

    def _with_transmitter(self, sweeps: Sweeps, named: str) -> Sweeps:
        """A solver's file says only what was received. Its name or `pol` says the rest, and picks the components."""
        received = [name[0] for name in sweeps.pols or () if name.endswith("?")]
        if not received:
            return sweeps
        lit = [one * 2 for n, one in enumerate(received) if len(received) > 1 and sweeps.values[:, n].any()]
        pols = [named] if named != "unknown" else list(self.pol or (lit if len(lit) == 1 else ()))
        if len({pol[1:] for pol in pols}) != 1 or any(pol[0] not in received for pol in pols):
            raise FileError(
                f"holds what was received in {' and '.join(received)}, of one transmitted wave. "
                f"Say which, as in pol: {received[0] * 2}. The first letter is the received one",
                example={"pol": received[0] * 2},
            )
        return sweeps._replace(values=sweeps.values[:, [received.index(pol[0]) for pol in pols]], pols=pols)

    def _complex(self, sweeps: Sweeps, has_phase: bool) -> Array:
        if has_phase:
            return with_positive_ranges(sweeps.values, sweeps.axis)
        if not sweeps.scale:
            raise FileError(
                "has real values. Say what they are, as in scale: dBsm, or scale: signed for a mixer's "
                "output. If it has I and Q, or magnitude and phase, name them, as in `headings: [frequency, phi, I, Q]`"
            )
        needs = ["background", "reflector", "range_offset", "gate", *(["frames"] if self.frames == "mean" else [])]
        if given := [name for name in needs if getattr(self, name)]:
            raise FileError(f"has no phase, which `{given[0]}` needs")
        return sweeps.values.astype(complex)

    def _columns(self, sweeps: Sweeps) -> dict[str, Array]:
        columns = with_aspects(sweeps, self.theta, self.phi)
        if sweeps.frames > 1:
            columns.setdefault("frame", np.arange(len(sweeps.values)) % sweeps.frames)
        if (time := find(sweeps.columns, "time")) and time.values.dtype.kind in "iuf" and time.heading.word != "date":
            columns["time"] = time.values * SECONDS_PER.get(time.heading.unit, 1.0)
        return columns


def _sample_ids(columns: Mapping[str, Array]) -> Array:
    """As `simulate` gives them, such as `ferry:90:-12.5`. A repeated sweep gains `/2`."""
    angles = [(columns[name] + 0.0).tolist() for name in ANGLES if name in columns]
    seen: Counter[str] = Counter()
    ids = []
    for name, *values in zip(columns["object"].tolist(), *angles, strict=True):
        plain = ":".join([name, *(np.format_float_positional(value, trim="-") for value in values)])
        seen[plain] += 1
        ids.append(plain if seen[plain] == 1 else f"{plain}/{seen[plain]}")
    return np.array(ids)
