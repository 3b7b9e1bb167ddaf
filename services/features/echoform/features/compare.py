"""The `compare` stage: one set of echoes laid over another."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field

from echoform.contracts import Array, Data, InputError, Job, Stage
from echoform.contracts.kinds.comparison import Pair
from echoform.contracts.stage import Count
from echoform.contracts.units import Decibels, Degrees
from echoform.signal.aspects import midway
from echoform.signal.cuts import FEWEST_POINTS, Cut, EchoSet, dbsm
from echoform.signal.ranging import delay, range_axis, range_transform

from .isar import Isar

if TYPE_CHECKING:
    from .alignment import Record

_SAME_ANGLE = 1.0  # degrees, for the angles that stand still
_SAME_FREQUENCY = 1e-3
_MOST_PAIRS, _MOST_IMAGES = 200, 8


@dataclass(frozen=True)
class _Aligned:
    pair: Pair
    angle: Array
    field: Array
    """(aspect, side, pol, frequency)"""
    cut: Cut
    """Both sides as the polarizations of one cut, in the frame of the side that gives range its zero."""


class Compare(Stage):
    """Lays the second set of echoes over the first, the reference, cut by cut."""

    takes: ClassVar[Mapping[str, Count]] = {"echoes": "some"}
    gives: ClassVar[tuple[str, ...]] = ("comparison",)
    requires: ClassVar[tuple[str, ...]] = ("scipy",)

    angle_offset: Degrees | None = None
    """What to add to the second set's moving angle. By default it is found."""
    floor_db: Annotated[Decibels, Field(gt=0, le=200)] = 80.0
    """For the error, levels are raised to this far below the reference's peak."""

    def run(self, job: Job, task: None) -> list[Data]:
        if len(job.inputs) != 2:
            raise InputError(
                f"expected two sets of echoes, as in `from: [measured, simulated]`, found {len(job.inputs)}"
            )
        sets = EchoSet(job.inputs[0].dataset), EchoSet(job.inputs[1].dataset)
        sides = [given.stage or name for given, name in zip(job.inputs, ("reference", "other"), strict=True)]
        pols, frequency, aligned = _common_pols(*sets), _common_frequencies(*sets), []
        warnings: list[str] = []
        has_phase = all(one.source.attributes["has_phase"] for one in sets)
        for cuts in _partners(*sets, warnings):
            if found := self._aligned(cuts, pols, frequency):
                aligned.append(found)
            else:
                warnings.append(
                    f"Nothing was compared with {cuts[0].target} at {cuts[0].aspects}: no aspect is in both."
                )
        if not aligned:
            listed = (
                "; ".join(f"{cut.target} at {cut.aspects}" for cut in one.cuts[:3]) or "no angles" for one in sets
            )
            raise InputError(
                "the two sets share no cut. The reference has {}. The other has {}. Targets are matched by name, "
                "unless a set has only one".format(*listed)
            )
        if has_phase and not all(one.pair.coherence for one in aligned):
            warnings.append(
                "Only magnitudes were compared, as the steps in angle or frequency are too wide to interpolate the "
                "phase. Simulate in finer steps, or at the reference's own aspects and frequencies."
            )
        field, pairs = np.concatenate([one.field for one in aligned]), [one.pair for one in aligned]
        arrays = {"rcs": dbsm(field).astype(np.float32), "angle": np.concatenate([one.angle for one in aligned])}
        arrays |= {"pol": np.array(pols), "frequency": frequency}
        if all(pair.range_offset for pair in pairs):
            arrays |= {
                "profile": dbsm(range_transform(field, "blackman")).astype(np.float32),
                "range": range_axis(frequency),
            }
            images, places = _images(aligned[:_MOST_IMAGES], warnings)
            arrays |= images
            pairs = [pair.model_copy(update={"image": places.get(number)}) for number, pair in enumerate(pairs)]
        attributes = {
            "sides": sides,
            "calibrated": [one.source.attributes["calibrated"] for one in sets],
            "centered": any("center" in one for one in sets),
            "floor_db": self.floor_db,
            "pairs": [pair.model_dump() for pair in pairs],
            "metrics": _means(pairs),
            "warnings": warnings,
        }
        return [Data("comparison", arrays, attributes=attributes)]

    def _aligned(self, cuts: tuple[Cut, Cut], pols: list[str], frequency: Array) -> _Aligned | None:
        from . import alignment

        first, second = (_record(cut, pols).at_frequencies(frequency) for cut in cuts)
        turn = alignment.angle_offset(first, second) if self.angle_offset is None else (self.angle_offset, False)
        if (both := alignment.on_one_grid(first, second.turned(*turn))) is None:
            return None
        angle, fields = both[0].angle, [one.field for one in both]
        zero = int("center" in cuts[1].echoes and "center" not in cuts[0].echoes)  # the side that knows its target
        angles = {name: np.full(len(angle), value) for name, value in _standing(cuts[zero]).items()}
        angles |= _moving(cuts[zero], (angle - turn[0]) * (-1 if turn[1] else 1) if zero else angle)
        offsets, has_phase = None, all(map(np.iscomplexobj, fields))
        if has_phase and len(frequency) >= FEWEST_POINTS and all(cut.echoes.has_range for cut in cuts):
            offsets, ahead = alignment.range_offsets(*both), midway(angles) @ cuts[zero].center
            moves = (ahead - offsets, ahead) if zero else (ahead, ahead + offsets)
            fields = [field * delay(frequency, move)[:, None] for field, move in zip(fields, moves, strict=True)]
        level = alignment.level_offset(*map(dbsm, fields))
        calibrated = [cut.echoes.source.attributes["calibrated"] for cut in cuts]
        if not all(calibrated):
            scaled = 0 if calibrated[1] else 1
            fields[scaled] = fields[scaled] * 10 ** ((level if scaled else -level) / 20)
        floor = dbsm(fields[0]).max(axis=(0, 2), keepdims=True) - self.floor_db
        error = np.abs(np.subtract(*(np.maximum(dbsm(field), floor) for field in fields))).mean(axis=(0, 2))
        pair = Pair(
            targets=(cuts[0].target, cuts[1].target),
            cut=cuts[0].aspects,
            moving=cuts[0].moving,
            aspects=len(angle),
            angle_offset=turn[0],
            mirrored=turn[1],
            range_offset=None if offsets is None else (offsets.min(), offsets.max()),
            level_offset=level,
            error_db=dict(zip(pols, error.tolist(), strict=True)),
            coherence=dict(zip(pols, alignment.coherence(*fields).tolist(), strict=True)) if has_phase else {},
        )
        field = np.stack(fields, axis=1).astype(np.complex64)
        arrays = {"field": field.reshape(len(angle), -1, len(frequency)), "pol": np.array(2 * pols)}
        arrays |= {"frequency": frequency}
        if (size := cuts[zero].echoes.about(cuts[zero].target, "size")) is not None:
            arrays |= {"target": np.array(["target"]), "size": size[None]}
        together = EchoSet(Data("echoes", arrays, angles | {"id": np.arange(len(angle))}))
        return _Aligned(pair, angle, field, Cut(together, pair.moving, np.argsort(angles[pair.moving])))


def _common_pols(first: EchoSet, second: EchoSet) -> list[str]:
    if not (pols := [pol for pol in first.pols if pol in second.pols]):
        raise InputError(
            f"the two sets share no polarization: they have {', '.join(first.pols)} and {', '.join(second.pols)}. "
            "Give the importer its `pol`"
        )
    return pols


def _common_frequencies(*sets: EchoSet) -> Array:
    from .alignment import usual_step

    coarse, fine = sorted((one.frequency for one in sets), key=usual_step, reverse=True)
    slack = min(_SAME_FREQUENCY * fine[0], usual_step(fine) / 100)
    if not len(shared := coarse[(coarse >= fine[0] - slack) & (coarse <= fine[-1] + slack)]):
        bands = (f"{one.frequency[0] / 1e9:g} to {one.frequency[-1] / 1e9:g} GHz" for one in sets)
        raise InputError("the two sets share no frequency: they have {} and {}".format(*bands))
    return np.asarray(shared)


def _standing(cut: Cut) -> dict[str, float]:
    """The angles that stand still. A receiver's that follows the transmitter counts from the transmitter's."""
    angles = {name: np.unwrap(values[cut.rows], period=360) for name, values in cut.echoes.angles.items()}
    if _follower(cut):
        angles[f"receiver_{cut.moving}"] -= angles[cut.moving]
    return {name: float(np.median(values)) for name, values in angles.items() if name != cut.moving}


def _follower(cut: Cut) -> bool:
    receiver = cut.echoes.angles.get(f"receiver_{cut.moving}")
    return receiver is not None and bool(np.ptp(receiver[cut.rows]) > _SAME_ANGLE)


def _moving(cut: Cut, angle: Array) -> dict[str, Array]:
    follower = f"receiver_{cut.moving}"
    return {cut.moving: angle} | ({follower: angle + _standing(cut)[follower]} if _follower(cut) else {})


def _partners(first: EchoSet, second: EchoSet, warnings: list[str]) -> Iterator[tuple[Cut, Cut]]:
    """Each cut of the first, with the nearest like it of each target of the second that may be the same."""
    by_name = len(set(first.targets)) > 1 and len(set(second.targets)) > 1
    if (count := len(first.cuts) * (1 if by_name else len(set(second.targets)))) > _MOST_PAIRS:
        raise InputError(f"there are {count:,} cuts to compare; the limit is {_MOST_PAIRS}")
    standing = [_standing(cut) for cut in second.cuts]
    for cut in first.cuts:
        own, nearest = _standing(cut), []
        for other, theirs in zip(second.cuts, standing, strict=True):
            if own.keys() == theirs.keys() and (other.target == cut.target or not by_name):
                apart = max(abs((own[name] - theirs[name] + 180) % 360 - 180) for name in own)
                nearest += [(apart, abs(cut.angle.mean() - other.angle.mean()), other)] if apart <= _SAME_ANGLE else []
        chosen = {other.target: other for *_, other in sorted(nearest, key=lambda one: one[:2], reverse=True)}
        if not chosen:
            warnings.append(f"Nothing was compared with {cut.target} at {cut.aspects}: the other set has no such cut.")
        yield from ((cut, chosen[target]) for target in sorted(chosen))


def _record(cut: Cut, pols: list[str]) -> "Record":
    """An aspect that is there twice counts once."""
    from .alignment import Record

    angle, places = np.unique(np.unwrap(cut.angle, period=360), return_index=True)
    field = cut.echoes.read(cut.rows[places])[:, list(map(cut.echoes.pols.index, pols))].astype(np.complex128)
    return Record(angle, cut.echoes.frequency, field if cut.echoes.source.attributes["has_phase"] else np.abs(field))


def _images(aligned: list[_Aligned], warnings: list[str]) -> tuple[dict[str, Array], dict[int, int]]:
    """The arrays of one image for each side of each pair, and each imaged pair's place in them."""
    from .isar.framing import common_shape
    from .isar.planning import of_aspects

    stage, chosen, obstacles = Isar(looks=1), {}, []
    for number, one in enumerate(aligned):
        try:
            *_, chosen[number] = of_aspects(stage, one.cut)
        except InputError as obstacle:
            obstacles.append(f"There is no image to compare: {obstacle}.")
    if not chosen:
        warnings += obstacles[:1] if len(aligned[0].angle) > 1 else []
        return {}, {}
    shape = common_shape(chosen.values())
    images = [x.image(aligned[n].cut.echoes.read(x.rows)[..., x.band], stage.window, shape) for n, x in chosen.items()]
    found = {"image": dbsm(np.array([one.image.reshape(2, -1, *shape) for one in images])).astype(np.float32)}
    found |= {f"image_{axis}": np.array([getattr(one, axis) for one in images]) for axis in ("range", "cross_range")}
    return found, {number: place for place, number in enumerate(chosen)}


def _means(pairs: list[Pair]) -> dict[str, float]:
    figures = {
        "error (dB)": [error for pair in pairs for error in pair.error_db.values()],
        "coherence": [value for pair in pairs for value in pair.coherence.values()],
        "angle offset (°)": [pair.angle_offset for pair in pairs],
        "range offset (m)": [end for pair in pairs for end in pair.range_offset or ()],
        "level offset (dB)": [pair.level_offset for pair in pairs],
    }
    return {name: float(np.mean(values)) for name, values in figures.items() if values}
