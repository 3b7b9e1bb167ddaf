"""RCS as the solvers Ansys HFSS and CST export it. Their theta component is V, and their phi component is H."""

import functools
import re
import unicodedata
from pathlib import Path

import numpy as np

from ..columns import Column, end_to_end
from ..errors import FileError, decoding
from ..files import check_size, check_unpacked_size, require
from ..headings import Heading, Renaming, meaning, read_heading

_H5_AXES = {"Freq": "frequency GHz", "IWaveTheta": "theta deg", "IWavePhi": "phi deg"}
_H5_VALUES = "values_block_0"

# Such as `Abs(Theta)[dB(m^2)]`, or `re(ComplexMonostaticRCSPhi) [] - Freq='10GHz'`, without spaces.
_QUANTITY = re.compile(
    r"(?:(?P<part>\w+)\((?:(?:Complex)?MonostaticRCS)?|(?:Complex)?MonostaticRCS)"
    r"(?P<component>Theta|Phi|Total|RCS)\)?\[(?P<unit>[^\]]*)\](?:-(?P<fixed>.*))?",
    re.IGNORECASE,
)
_FIXED = re.compile(r"(\S+?)='([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|)([^']*)'")
_STEMS = {"theta": "v?", "phi": "h?"}
_PHASES = {"phase": "deg", "ang_deg": "deg", "cang_deg": "deg", "ang_rad": "rad", "cang_rad": "rad"}
_RCS_UNITS = {"db(m^2)": "dbsm", "dbsm": "dbsm", "dbm2": "dbsm", "m^2": "sqm", "m2": "sqm", "meter2": "sqm"}


def read_hfss(path: Path, renaming: Renaming) -> list[Column]:
    """The HDF5 file holds one pandas table. Its other groups are indexes of that table."""
    check_size(path)
    require("h5py")
    import h5py

    with decoding("HFSS's table of RCS"), h5py.File(path, "r") as file:
        check_unpacked_size(file["df/table"].nbytes)
        rows, pickled = file["df/table"][()], file["df/table"].attrs.get(f"{_H5_VALUES}_kind", b"")
        strays = [*(set(file) - {"df"}), *(set(rows.dtype.names) - {"index", _H5_VALUES, *_H5_AXES})]
        columns = [Column(meaning(name, renaming.get(name, usual)), rows[name], 0) for name, usual in _H5_AXES.items()]
        values = rows[_H5_VALUES].reshape(len(rows))
    if strays or values.dtype.kind != "c":
        raise FileError(f"expected one column of complex RCS, found '{strays[0] if strays else values.dtype}'")
    name = found[1] if (found := re.search(r"\nV(.*)\n", pickled.decode("latin-1"))) else "value"  # never unpickled
    stem = _STEMS.get(name.lower().removeprefix("complexmonostaticrcs"), read_heading(name).channel.lower())
    return [*columns, Column(Heading(name, "value", unit="rootsqm", stem=stem), values, 0)]


def in_plain_headings(columns: list[Column]) -> list[Column]:
    """A text table's columns. Those that HFSS gives for several fixed values, side by side, are put end to end."""
    found = [_quantity(one.heading) for one in columns]
    if not any(found):
        return columns
    has_components = any(match["component"].lower() in _STEMS for match in found if match)
    shared: list[Column] = []
    cases: dict[str, list[Column]] = {}
    for one, match in zip(columns, found, strict=True):
        if not match:
            shared.append(one.as_role("ignore") if one.heading.text.startswith("Ax.Ratio") else one)
        elif has_components and match["component"].lower() not in _STEMS:
            shared.append(one.as_role("ignore"))  # the total follows from the components
        else:
            cases.setdefault(match["fixed"] or "", []).append(one._replace(heading=_plain(match)))
    tables = [[*shared, *_fixed(fixed, len(own[0].values)), *own] for fixed, own in cases.items()]
    if len({tuple(one.heading for one in table) for table in tables}) > 1:
        raise FileError(f"the columns for {' and for '.join(list(cases)[:2])} differ in what they hold")
    return [end_to_end(alike) for alike in zip(*tables, strict=True)]


@functools.lru_cache(maxsize=2**12)
def _quantity(heading: Heading) -> re.Match[str] | None:
    """None too for a column that the pipeline has renamed."""
    text = unicodedata.normalize("NFKC", heading.text).replace(" ", "")
    return _QUANTITY.fullmatch(text) if heading == read_heading(heading.text) else None


def _plain(match: re.Match[str]) -> Heading:
    name, part = match[0][: match.end("unit") + 1], (match["part"] or "abs").lower()
    stem, stated = _STEMS.get(match["component"].lower(), ""), match["unit"].lower()
    if part in _PHASES:
        return Heading(name, "phase", unit="rad" if "rad" in stated else _PHASES[part], stem=stem)
    unit = _RCS_UNITS.get(stated)
    if "monostatic" in name.lower() and stated in ("", "db", *_RCS_UNITS):
        unit = "dbsm" if part == "db" else "rootsqm" if "complex" in name.lower() else unit or "sqm"
    if not unit or part not in ("re", "im", "abs", "mag", "db", "rcs"):
        raise FileError(f"'{name}' is not an RCS in m^2 or dB(m^2), nor its phase or a part of it")
    return Heading(name, {"re": "real", "im": "imag"}.get(part, "value"), unit=unit, stem=stem)


def _fixed(text: str, rows: int) -> list[Column]:
    """A column for each value in `Freq='10GHz' IWaveTheta='90deg'`."""
    return [
        Column(meaning(name, f"{name} {unit}" if number else name), np.full(rows, float(number) if number else unit), 0)
        for name, number, unit in _FIXED.findall(text)
    ]
