"""Touchstone files of versions 1 and 2, as network analysers save them."""

import itertools
import re
from pathlib import Path

import numpy as np

from echoform.contracts import Array

from ..errors import FileError
from ..files import read_text
from ..headings import FREQUENCY_UNITS
from .numbers import Lines, read_rows

SUFFIXES = (*(f".s{ports}p" for ports in range(1, 10)), ".ts")

_COMMENT = re.compile(r"!.*")
_OPTIONS = re.compile(r"#(.*)")
_KEYWORD = re.compile(r"\[([^\]\n]*)\]([^\[]*)")
_OPTION_FORMS = ("|".join(FREQUENCY_UNITS), "s", "ri|ma|db", r"r[-+.,\de]+")
# What may follow each keyword. The impedances, the noise and the information cannot matter.
_KEYWORD_FORMS = {
    "version": r"2\.\d",
    "number of ports": "[1-9]",
    **dict.fromkeys(("number of frequencies", "number of noise frequencies"), r"\d+"),
    "two-port data order": "12_21|21_12",
    "matrix format": "full|lower|upper",
    **dict.fromkeys(("reference", "network data", "noise data", "begin information"), "(?s).*"),
    **dict.fromkeys(("end information", "end"), ""),
}
_TWO_PORT_WIDTH, _NOISE_WIDTH = 9, 5


def is_touchstone(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES


def read_touchstone(path: Path) -> dict[str, Array]:
    """`frequency Hz` and each S-parameter, such as `S21`, in the file's order of frequencies."""
    pieces = _OPTIONS.split(_COMMENT.sub("", read_text(path, errors="replace")).lower())
    options, text = _options(pieces[1::2]), "".join(pieces[::2])
    version_1 = {"two-port data order": "21_12", "network data": text}
    keywords = {"number of ports": path.suffix[2:-1], **(_keywords(text) if "[" in text else version_1)}
    pairs, data = _port_pairs(keywords), keywords.get("network data", "")
    start, written = 1 + text.count("\n", 0, text.index(data[:100])), data.replace(",", ".").split("\n")
    width = 1 + 2 * len(pairs)
    lines = _whole_rows(dict(itertools.compress(enumerate(written, start), map(str.strip, written))), width)
    rows = read_rows(lines, width)
    if (promised := int(keywords.get("number of frequencies", len(rows)))) != len(rows):
        raise FileError(f"its header states {promised} frequencies, and has {len(rows)}")
    order = np.argsort(rows[:, 0], kind="stable")
    if repeated := order[1:][np.diff(rows[order, 0]) == 0].tolist():
        problem = f"the frequency {rows[repeated[0], 0]:.12g} appears twice. Remove one of its rows"
        raise FileError(problem, list(lines)[repeated[0]])

    first, second = rows[:, 1::2].T, rows[:, 2::2].T
    magnitude = 10 ** (first / 20) if "db" in options else first
    values = first + 1j * second if "ri" in options else magnitude * np.exp(1j * np.radians(second))
    unit = next((word for word in options if word in FREQUENCY_UNITS), "ghz")
    parameters = dict(zip(pairs, values, strict=True))
    parameters |= {pair[::-1]: column for pair, column in parameters.items() if pair[::-1] not in parameters}
    frequency = np.round(rows[:, 0] * FREQUENCY_UNITS[unit], 3)
    return {"frequency Hz": frequency, **{f"S{pair}": column for pair, column in parameters.items()}}


def _options(written: list[str]) -> list[str]:
    """The words of the option line, with the impedance joined to its R."""
    lines = {" ".join(line.split()) for line in written}
    if not lines:
        raise FileError("lacks the line that gives its unit and format, such as '# GHz S RI R 50'")
    if len(lines) > 1:
        raise FileError(f"has option lines that differ: # {' and # '.join(sorted(lines))}")
    words, forms = re.sub(r"\br ", "r", lines.pop()).split(), list(_OPTION_FORMS)
    for word in words:
        if not (form := next((form for form in forms if re.fullmatch(form, word)), None)):
            raise FileError(f"the option '{word}' is not read. Expected S-parameters, as in '# GHz S RI R 50'")
        forms.remove(form)
    return words


def _keywords(text: str) -> dict[str, str]:
    """Those of version 2, with what follows each."""
    keywords: dict[str, str] = {}
    if before := text.partition("[")[0].strip():
        raise FileError(f"'{before[:40]}' stands before the first keyword")
    for written, content in _KEYWORD.findall(text):
        name = " ".join(written.split())
        if name in keywords or name not in _KEYWORD_FORMS or not re.fullmatch(_KEYWORD_FORMS[name], content.strip()):
            raise FileError(f"'[{written}] {content.strip()[:20]}' is not read, or is repeated")
        keywords[name] = content.strip()
    return keywords


def _port_pairs(keywords: dict[str, str]) -> list[str]:
    """The receiving and the transmitting port of each pair of numbers in a row. A symmetric matrix may give half."""
    if not keywords["number of ports"]:
        raise FileError("lacks [Number of Ports]")
    ports, form = "123456789"[: int(keywords["number of ports"])], keywords.get("matrix format")
    if ports == "12" and "two-port data order" not in keywords:
        raise FileError("lacks [Two-Port Data Order], which tells S21 from S12")
    pairs = [receiving + transmitting for receiving in ports for transmitting in ports]
    if form in ("lower", "upper"):
        return [pair for pair in pairs if (pair[0] >= pair[1] if form == "lower" else pair[0] <= pair[1])]
    return ["11", "21", "12", "22"] if ports == "12" and keywords["two-port data order"] == "21_12" else pairs


def _whole_rows(lines: dict[int, str], width: int) -> Lines:
    """One line for each frequency. Its `width` numbers may run over several lines, but start on one of their own."""
    if not lines:
        raise FileError("found no line of numbers")
    if len(next(iter(lines.values())).split()) == width:
        return _without_noise(lines) if width == _TWO_PORT_WIDTH else lines
    rows: dict[int, list[str]] = {}
    row: list[str] = []
    for number, line in lines.items():
        if not 0 < len(row) < width:
            row = rows[number] = []
        row += line.split()
    return {number: " ".join(row) for number, row in rows.items()}


def _without_noise(lines: dict[int, str]) -> Lines:
    """Two ports may end in shorter lines of noise parameters, which start again at a lower frequency."""
    last = next(number for number in reversed(lines) if len(lines[number].split()) != _NOISE_WIDTH)
    if last == next(reversed(lines)):
        return lines
    data = {number: line for number, line in lines.items() if number <= last}
    noise = read_rows({number: line for number, line in lines.items() if number > last}, _NOISE_WIDTH)
    return data if noise[0, 0] <= read_rows({last: lines[last]}, _TWO_PORT_WIDTH)[0, 0] else lines
