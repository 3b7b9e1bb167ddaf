"""A network analyser's scan: one Touchstone file for each position."""

import re
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from echoform.contracts import Array, InputError

from .arrays import require
from .files import check_size
from .text import MAX_TEXT_BYTES

SUFFIXES = (".s[0-9]p", ".ts")

# A hyphen is a sign unless it joins the number to a word, as in pos-012.
_LAST_NUMBER = re.compile(r"(.*?)((?:(?<![^\W_])-)?\d+(?:\.\d+)?)(\D*)")


def is_touchstone(file: Path) -> bool:
    return any(fnmatch(file.suffix.lower(), suffix) for suffix in SUFFIXES)


def series(files: Sequence[Path]) -> dict[Path, tuple[Path, ...]]:
    """Each scan's files, in the order of the last number in their names.

    A scan is named by its folder or, where a folder holds several, by its files' name without that number.
    """
    numbered: dict[Path, dict[str, list[tuple[float, Path]]]] = defaultdict(lambda: defaultdict(list))
    for file in files:
        match = _LAST_NUMBER.fullmatch(file.stem)
        if not match:
            raise InputError(f"{file}: the name has no number to give its position. Rename it, or list it in `exclude`")
        name = "_".join(filter(None, (match[1].strip(" _-"), match[3].strip(" _-"))))
        numbered[file.parent][name].append((float(match[2]), file))
    return {
        folder / name if len(scans) > 1 else folder: _in_order(members)
        for folder, scans in numbered.items()
        for name, members in scans.items()
    }


def _in_order(members: list[tuple[float, Path]]) -> tuple[Path, ...]:
    numbers, files = zip(*sorted(members), strict=True)
    steps = np.diff(numbers)
    for before, after, step in zip(files, files[1:], steps, strict=False):
        if step == 0:
            raise InputError(f"{before} and {after} have the same position number")
        if step > 1.5 * steps[steps > 0].min():
            raise InputError(f"a position is missing between {before} and {after}")
    return files


def read_series(files: Sequence[Path], parameter: str | None) -> tuple[Array, Array]:
    """Frequencies (sweep,) in Hz, and one S-parameter as (sweep, position)."""
    sweeps = [_read(file, parameter) for file in files]
    frequency = sweeps[0][0]
    for file, (other, _) in zip(files, sweeps, strict=True):
        check_same_frequencies(file, other, files[0], frequency)
    return frequency, np.stack([values for _, values in sweeps], axis=1)


def check_same_frequencies(source: object, found: Array, other: object, expected: Array) -> None:
    if found.shape != expected.shape or not np.allclose(found, expected, rtol=1e-8, atol=0):
        raise InputError(f"{source} has {_describe(found)}, but {other} has {_describe(expected)}")


def _describe(frequency: Array) -> str:
    return f"{len(frequency)} frequencies from {frequency[0] / 1e9:.9g} to {frequency[-1] / 1e9:.9g} GHz"


def _read(file: Path, parameter: str | None) -> tuple[Array, Array]:
    require("skrf", file)
    from skrf.io.touchstone import Touchstone  # skrf.Network would first try to unpickle the file

    check_size(file, MAX_TEXT_BYTES)
    try:
        frequency, matrices = Touchstone(file).get_sparameter_arrays()
    except Exception as error:  # the reader raises whatever a damaged file happens to provoke
        raise InputError(f"{file}: cannot be read as a Touchstone file ({error})") from None
    if not len(frequency) or not np.isfinite(matrices).all() or (np.diff(frequency) <= 0).any():
        raise InputError(f"{file}: expected finite values at rising frequencies")
    ports = matrices.shape[1]
    if parameter is None and ports > 1:
        raise InputError(f"{file} has {ports} ports. Set parameter: S11 for one antenna, or S21 for two")
    receive, send = (int(digit) for digit in (parameter or "S11")[1:])
    if max(receive, send) > ports:
        raise InputError(f"{file} has {ports} port(s), and so no {parameter}")
    return np.asarray(frequency, dtype=np.float64), matrices[:, receive - 1, send - 1]
