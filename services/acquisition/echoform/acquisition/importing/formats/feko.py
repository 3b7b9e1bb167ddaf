"""Far fields of RCS in FEKO's .ffe files: blocks of rows, each under lines such as `#Frequency: 1E+10`."""

import re
from pathlib import Path

import numpy as np

from echoform.contracts import Array

from ..columns import Column
from ..errors import FileError
from ..files import read_text
from ..headings import Heading, read_heading
from .numbers import read_rows, with_decimal_points

_KEY = re.compile(r"#+\s*([^:\"]+):(.*)")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:e[-+]?\d+)?")
_CANNOT_MATTER = ("file format", "source", "date", "configuration name", "request name", "no. of header lines")
_ONLY_VALUE = {"file type": "far field", "coordinate system": "spherical", "result type": "rcs"}
_ONLY_VECTOR = {"origin": [0, 0, 0], "u-vector": [1, 0, 0], "v-vector": [0, 1, 0]}
_COUNTS_OF_NUMBERS = {"frequency": 1, "no. of theta samples": 1, "no. of phi samples": 1, "incident wave direction": 2}
_HEADINGS = ["theta", "phi", "re(etheta)", "im(etheta)", "re(ephi)", "im(ephi)", "rcs(theta)", "rcs(phi)", "rcs(total)"]
_AXES = ("frequency Hz", "theta deg", "phi deg", "receiver theta deg", "receiver phi deg")


def read_feko(path: Path) -> list[Column]:
    """A block that names its incident wave is bistatic, unless all its rows look back along that wave."""
    blocks: list[tuple[dict[str, list[float]], dict[int, str]]] = [({}, {})]
    for number, line in enumerate(map(str.strip, read_text(path, errors="replace").lower().split("\n")), 1):
        if line.startswith("#"):
            blocks += [({}, {})] if blocks[-1][1] else []
            _note(number, line, blocks[-1][0])
        elif line and not line.startswith("**"):
            blocks[-1][1][number] = line
    rows = np.concatenate([_rows(keys, lines) for keys, lines in blocks])
    is_bistatic = np.abs((rows[:, 1:3] - rows[:, 3:5] + 180) % 360 - 180).max() > 1e-4
    columns = [Column(read_heading(name), rows[:, n], 0) for n, name in enumerate(_AXES[: 5 if is_bistatic else 3])]
    # The field depends on the incident wave's amplitude and the RCS does not, so the field gives only the phase.
    for name, stem, real, rcs in (("Etheta", "v?", 5, 9), ("Ephi", "h?", 7, 10)):
        values = rows[:, rcs] + 1j * np.arctan2(rows[:, real + 1], rows[:, real])
        columns.append(Column(Heading(name, "polar", unit="sqm", stem=stem), values, 0))
    return columns


def _note(number: int, line: str, keys: dict[str, list[float]]) -> None:
    """Add a line of a block's header to its keys."""
    found = _KEY.fullmatch(line)
    key, value = (found[1].strip(), found[2].strip()) if found else ("headings", line)
    numbers = [float(one) for one in _NUMBER.findall(value)]
    if key == "headings":
        is_read = re.findall(r'[^\s#"]+', line) == _HEADINGS
    elif key in _COUNTS_OF_NUMBERS:
        is_read = len(numbers) == _COUNTS_OF_NUMBERS[key] and not _NUMBER.sub("", value).strip("(), ")
    else:
        is_read = key in _CANNOT_MATTER or value == _ONLY_VALUE.get(key) or numbers == _ONLY_VECTOR.get(key)
    if not is_read or key in keys:
        advice = "Export a far field of RCS, in spherical coordinates about the origin"
        raise FileError(f"'{line[:60]}' is {'repeated' if is_read else 'not read'}. {advice}", number)
    keys[key] = numbers


def _rows(keys: dict[str, list[float]], lines: dict[int, str]) -> Array:
    """(row, column): the frequency, the transmitter's theta and phi, and then the block's own columns."""
    if not lines:
        raise FileError("the last block has no rows")
    for key in ("frequency", "no. of theta samples", "no. of phi samples", "headings"):
        if key not in keys:
            raise FileError(f"the block's header lacks its {key}", min(lines))
    rows = read_rows(with_decimal_points(lines, None), len(_HEADINGS))
    if len(rows) != (count := keys["no. of theta samples"][0] * keys["no. of phi samples"][0]):
        raise FileError(f"expected {count:g} rows, found {len(rows)}", min(lines))
    transmitter = np.broadcast_to(keys.get("incident wave direction", rows[:, :2]), (len(rows), 2))
    return np.column_stack([np.full(len(rows), keys["frequency"][0]), transmitter, rows])
