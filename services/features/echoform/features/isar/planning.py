"""Which echoes make each ISAR image."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from echoform.contracts import Array, InputError
from echoform.contracts.kinds.echoes import check_phase
from echoform.signal.apertures import Apertures
from echoform.signal.cuts import Cut, EchoSet

from . import Isar
from .autofocus import sharpest
from .framing import Aperture, check_not_aliased, common_shape, framed, self_focused

_LOOKS = 6
_FEWEST_PULSES = 8


class Task(NamedTuple):
    aperture: Aperture | None
    number: int
    shape: tuple[int, int]
    """That of all images."""
    left_out: list[str]


def tasks(stage: Isar, echoes: EchoSet, seed: int) -> list[Task]:
    runs = [run for run in echoes.runs if len(run.rows) >= _FEWEST_PULSES]
    _check_settings(stage, echoes, are_pulses=bool(runs))
    chosen, obstacles, imaged = [], [], set()
    for cut, look in itertools.product(runs or echoes.cuts, stage.at or [None]):
        try:
            check_phase(echoes.source.attributes, "an ISAR image")
            if not echoes.has_range:
                raise InputError("an image needs a band of 8 or more evenly spaced frequencies")
            chosen += list(_of_pulses(stage, cut, seed) if runs else of_aspects(stage, cut, look))
            imaged.add((cut.target, look))
        except InputError as obstacle:
            obstacles.append((cut, look, f"{cut.target} at {cut.aspects}: {obstacle}"))
    # A look that lies in one stretch of close aspects is not missing from the others.
    missed = (why for cut, look, why in obstacles if look is None or (cut.target, look) not in imaged)
    left_out = list(dict.fromkeys(missed))
    if chosen:
        shape = (stage.pixels, stage.pixels) if stage.pixels else common_shape(chosen)
        return [Task(aperture, number, shape, left_out) for number, aperture in enumerate(chosen, 1)]
    if stage.required:
        needs = f"the echoes need the columns theta and phi, or {_FEWEST_PULSES} or more pulses with a time"
        raise InputError(f"no image of {left_out[0]}" if left_out else needs)
    return [Task(None, 0, (1, 1), left_out)]


def noisy_field(stage: Isar, echoes: EchoSet, rows: Array, seed: int, band: slice = slice(None)) -> Array:
    """(echo, pol, frequency). The noise follows from the middle echo's id."""
    middle = echoes["id"][rows[len(rows) // 2]]
    return np.asarray(stage.noisy(echoes.gated(rows)[None, :, :, band], seed, [middle])[0])


def of_aspects(stage: Isar, cut: Cut, look: float | None = None) -> Iterator[Aperture]:
    """Spread over a cut, or the one round the angle `look`."""
    apertures = _apertures(stage, cut if look is None else cut.around(look))
    for part in apertures.choose(stage.looks or _LOOKS, look):
        aperture = framed(part, apertures, stage.pixels)
        if apertures.size is None:
            check_not_aliased(part, aperture)
        yield aperture


def _of_pulses(stage: Isar, run: Cut, seed: int) -> Iterator[Aperture]:
    if (np.diff(run.angle) == 0).any():
        raise InputError("two pulses have the same time. Give each recording its own `object`")
    if stage.interval:
        inside = (stage.interval[0] - 1e-9 <= run.angle) & (run.angle <= stage.interval[1] + 1e-9)
        if np.count_nonzero(inside) < _FEWEST_PULSES:
            raise InputError(f"the interval holds {np.count_nonzero(inside)} pulses, and needs {_FEWEST_PULSES}")
        run = run.part(inside)
    shares = np.array_split(np.arange(len(run.rows)), min(stage.looks or 1, len(run.rows) // _FEWEST_PULSES))
    for share in map(run.part, shares):
        if _focuses(stage, run.echoes):
            yield _autofocused(stage, share, seed)
        else:
            apertures = _apertures(stage, share)
            yield framed(apertures.whole() if stage.interval else apertures.sharpest(), apertures, stage.pixels)


def _apertures(stage: Isar, cut: Cut) -> Apertures:
    return Apertures(cut, stage.size, stage.aperture and math.radians(stage.aperture))


def _autofocused(stage: Isar, run: Cut, seed: int) -> Aperture:
    steps = np.diff(run.angle)
    stretches = np.split(np.arange(len(run.rows)), np.flatnonzero(steps > 1.5 * np.median(steps)) + 1)
    if stage.interval and len(stretches) > 1:
        raise InputError(f"pulses are missing after {run.angle[stretches[0][-1]]:g} s, within the interval")
    if len(even := max(stretches, key=len)) < _FEWEST_PULSES:
        raise InputError(f"autofocus needs {_FEWEST_PULSES} or more evenly spaced pulses")
    recorded = run.echoes.about(run.target, "size")
    size = stage.size if recorded is None else float(np.linalg.norm(recorded))
    focus = sharpest(noisy_field(stage, run.echoes, run.rows, seed)[even], whole=bool(stage.interval))
    turn_rate = stage.turn_rate and math.radians(stage.turn_rate)
    return self_focused(run, even[focus.pulses], focus, turn_rate, size, stage.pixels)


def _focuses(stage: Isar, echoes: EchoSet) -> bool:
    is_recorded = all(name in echoes for name in ("theta", "phi", "travel"))
    return stage.autofocus or stage.turn_rate is not None or not is_recorded


def _check_settings(stage: Isar, echoes: EchoSet, are_pulses: bool) -> None:
    unused: dict[str, object]
    if not are_pulses:
        unused = {"interval": stage.interval, "autofocus": stage.autofocus, "turn_rate": stage.turn_rate}
        reason = f"is for runs of {_FEWEST_PULSES} or more pulses, with a `time` and one direction"
    elif stage.at:
        unused, reason = {"at": stage.at}, "is for angles. For pulses, give an `interval` in seconds"
    elif stage.interval and (stage.looks or stage.aperture):
        unused, reason = {"interval": True}, "sets the pulses of one image, so leave `looks` and `aperture` out"
    else:
        unused = {"pixels": stage.pixels and not stage.turn_rate, "aperture": stage.aperture}
        unused = unused if _focuses(stage, echoes) else {}
        reason = "needs recorded motion. With autofocus, `interval` sets the pulses and `turn_rate` the scale"
    if given := [name for name, value in unused.items() if value]:
        raise InputError(f"`{given[0]}` {reason}")
