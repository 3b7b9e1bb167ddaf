"""Taking the empty room and the radar's own response out of a target's sweeps."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from echoform.contracts import Array, Data, InputError
from echoform.contracts.units import POLARIZATIONS

from .columns import WOBBLE, check_same_axis
from .recordings import angles_of
from .reflectors import Reflector


def calibrated(
    path: Path, measured: Data, background: Path | None, reflector: Reflector | None, standards: Callable[[Path], Data]
) -> Array:
    """(sample, pol, frequency) the echo (target - room) / (reflector - room), times the reflector's known echo.

    This is calibration by substitution (Knott, Shaeffer and Tuley, Radar Cross Section). HV and VH take the geometric
    mean of the HH and VV responses. `standards` reads the empty room and the reflector.
    """
    field, pols = measured["field"], measured["pol"].tolist()

    def standard(source: Path, wanted: Sequence[str]) -> Array:
        data = standards(source)
        check_same_axis("frequency", source, data["frequency"], path, measured["frequency"])
        if data.attributes != measured.attributes:
            raise InputError(f"only one of {source} and {path} states its values as RCS")
        has = pols if len(pols) == 1 and data["pol"].tolist() == ["unknown"] else data["pol"].tolist()
        if lacking := [pol for pol in wanted if pol not in has]:
            raise InputError(f"{source} has no {lacking[0]}, which {path} needs. It has {', '.join(has)}")
        return data["field"][:, [has.index(pol) for pol in wanted]]

    if background:
        rows = _same_aspects(background, standards(background), measured)
        room = standard(background, pols)
        field = field - (room.mean(axis=0) if rows is None else room[rows])
    if reflector:
        source, sides = reflector.path, [(p[0] * 2, p[1] * 2) if p in POLARIZATIONS else (p, p) for p in pols]
        if np.ptp(_aspects(standards(source)), axis=0).max() > 2 * WOBBLE:
            raise InputError(f"{source} has several aspects, but a reflector is measured at one")
        wanted = list(dict.fromkeys(pol for pair in sides for pol in pair))
        echo = standard(source, wanted).mean(axis=0)
        echo = echo - standard(background, wanted).mean(axis=0) if background else echo
        if not echo.all():
            raise InputError(f"{source}: the reflector gives no echo at some frequencies, once the room is subtracted")
        gain = dict(zip(wanted, echo / reflector.echo(measured["frequency"]), strict=True))
        field = field / np.array([gain[a] * _root(gain[b] / gain[a]) for a, b in map(sorted, sides)])
    return np.asarray(field)


def _root(ratio: Array) -> Array:
    """The square root whose phase runs on without a jump."""
    return np.asarray(np.sqrt(np.abs(ratio)) * np.exp(0.5j * np.unwrap(np.angle(ratio))))


def _aspects(data: Data) -> Array:
    """(sample, 2) theta and phi."""
    return np.column_stack([angles_of(data, "theta"), angles_of(data, "phi")])


def _same_aspects(path: Path, room: Data, measured: Data) -> list[int] | None:
    """The room's nearest sweep for each of the target's; None if the room was measured at one aspect."""
    aspects, rows = _aspects(room), []
    if np.ptp(aspects, axis=0).max() <= 2 * WOBBLE:
        return None
    exact = {tuple(aspect): row for row, aspect in enumerate(aspects.tolist())}
    for theta, phi in _aspects(measured).tolist():
        if (row := exact.get((theta, phi))) is None:
            apart = np.abs((aspects - (theta, phi) + 180) % 360 - 180).max(axis=1)
            if apart[row := int(apart.argmin())] > WOBBLE:
                raise InputError(f"{path} has no sweep at theta {theta:g}, phi {phi:g}")
        rows.append(row)
    return rows
