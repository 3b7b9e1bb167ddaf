"""What a column's heading, an array's name or a word in a file's name says: `Freq (GHz)`, `S21_re`, `bin7`."""

import functools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from echoform.contracts.units import METRES_PER

FREQUENCY_UNITS = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9, "thz": 1e12}
ANGLE_UNITS = {"deg": 1.0, "rad": 180 / math.pi}
SECONDS_PER = {"": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
ANGLES = ("theta", "phi", "elevation", "receiver_theta", "receiver_phi")
UNITS_OF = {
    "frequency": FREQUENCY_UNITS,
    "position": METRES_PER,
    "range": METRES_PER,
    **dict.fromkeys(ANGLES, ANGLE_UNITS),
}
"""The roles that are axes, and their units in Hz, metres and degrees."""
PARTS = ("real", "imag", "phase", "value", "polar")
"""The roles of what was measured."""
NAMES = ("label", "group", "id", "pol")
"""The roles that are text, even where they look like numbers."""

# Where a heading has several of these words, the earlier role wins: `class_id` is a label, `freq_index` an index.
_WORDS = {
    "ignore": "ignore",
    "real": "re real inphase i",
    "imag": "im imag imaginary quadrature q",
    "phase": "phase arg pha",
    "label": "label labels class classes category",
    "group": "group groups",
    "index": "index idx row unnamed no nr n",
    "value": "value values mag magnitude logmag amplitude amp abs power rcs sigma",
    "id": "id ids name names file filename sample object target take trial run frame",
    "pol": "pol pols polarization polarisation channel",
    "frequency": "frequency frequencies freq freqs f",
    "theta": "theta iwavetheta",
    "elevation": "elevation elev el",
    "phi": "phi iwavephi azimuth az aspect angle angles ang",
    "position": "position positions pos x",
    "range": "range ranges distance dist r",
    "time": "time timestamp date datetime t",
}
_ROLE_OF = {word: role for role, words in _WORDS.items() for word in words.split()}
ROLE_OF_UNIT = {
    **dict.fromkeys(FREQUENCY_UNITS, "frequency"),
    **dict.fromkeys(METRES_PER, "range"),
    **dict.fromkeys(ANGLE_UNITS, "phi"),
    **dict.fromkeys(filter(None, SECONDS_PER), "time"),
    **dict.fromkeys(("db", "dbm", "dbsm", "sqm"), "value"),
}
_SPELLINGS = {"°": " deg ", "degrees": "deg", "degree": "deg", "radians": "rad", "μ": "u", "^2": "2", "dbm2": "dbsm"}
_SQUARE_METRES = re.compile(r"(?<![a-z])m2\b")
_TOKEN = re.compile(r"[^\W\d_]+|(?:(?<![^\W_])-)?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?")
_ROLE_THEN_UNIT = re.compile(f"({'|'.join(word for word in _ROLE_OF if len(word) > 2)})({'|'.join(ROLE_OF_UNIT)})")
_CHANNEL = re.compile(r"[hv][hv?]|s[1-9]{2}")

Renaming = Mapping[str | int, str]
"""Other headings for columns or arrays, by their own or by the column's number from 1."""


class Heading(NamedTuple):
    text: str
    role: str = ""
    word: str = ""
    """The word that gave the role."""
    unit: str = ""
    stem: str = ""
    """Its other words, such as `hh` or `bin`."""
    number: float | None = None

    @property
    def channel(self) -> str:
        """The polarization or S-parameter that it names, in capitals. `V?` does not say what was transmitted."""
        return _channel(self.stem, self.number) if 0 < len(self.stem) < 3 else ""

    @property
    def series(self) -> tuple[str, str, str]:
        """What it shares with the headings that differ only in their number."""
        return self.word, self.stem, self.unit

    @property
    def is_known(self) -> bool:
        return bool(self.role or self.channel or self.number is not None)


@functools.lru_cache
def _channel(stem: str, number: float | None) -> str:
    name = stem + ("" if number is None else f"{number:g}")
    return name.upper() if _CHANNEL.fullmatch(name) else ""


@functools.lru_cache(maxsize=2**16)
def read_heading(text: str) -> Heading:
    plain = unicodedata.normalize("NFKC", text).casefold()
    for spelling, usual in _SPELLINGS.items():
        plain = plain.replace(spelling, usual)
    tokens = _TOKEN.findall(_SQUARE_METRES.sub("sqm", plain))
    numbers = [float(token.replace(",", ".")) for token in tokens if not token[0].isalpha()]
    words = [part for token in tokens if token[0].isalpha() for part in _parted(token)]
    unit = next((word for word in reversed(words) if word in ROLE_OF_UNIT), "")
    words = [word for word in words if word not in (unit, "in")]
    # A single letter is a name only on its own or beside a channel: `f`, `I_HH`, but not `x_offset`.
    alone = len([word for word in words if word not in ("s", "hh", "hv", "vh", "vv")]) == 1
    named = {_ROLE_OF[word]: word for word in reversed(words) if word in _ROLE_OF and (alone or len(word) > 1)}
    role = next((role for role in _WORDS if role in named), "")
    word = named.get(role, "")
    stem = "_".join(other for other in words if other != word)
    if role in ("theta", "phi") and stem in ("receiver", "rx"):
        role, stem = f"receiver_{role}", ""
    heading = Heading(text, role, word, unit, stem, numbers[-1] if numbers else None)
    if not role and unit and (not stem or heading.channel or ROLE_OF_UNIT[unit] in ("value", "frequency")):
        return heading._replace(role=ROLE_OF_UNIT[unit])
    return heading


def _parted(word: str) -> Sequence[str]:
    return found.groups() if (found := _ROLE_THEN_UNIT.fullmatch(word)) else (word,)


def meaning(text: str, like: str) -> Heading:
    """The heading `text`, with the meaning of the heading `like`."""
    return read_heading(like) if text == like else read_heading(like)._replace(text=text)


def renamed(names: Sequence[str], renaming: Renaming) -> list[Heading]:
    """A column that has a name in the file is still called by it."""
    given = [renaming.get(number, renaming.get(name, name)) for number, name in enumerate(names, 1)]
    return [meaning(name or new, new) for name, new in zip(names, given, strict=True)]


@functools.lru_cache(maxsize=4)  # the files of a folder have the same headings
def series_members(headings: tuple[Heading, ...]) -> Sequence[bool]:
    """Which headings are numbered alike, as `bin0`, `bin1` or `10 cm`, `11 cm` are. Such columns hold values."""
    kinds = [None if one.number is None or one.role in ("label", "ignore") else one.series for one in headings]
    counts = Counter(kinds)
    ports = all(one.channel for one in headings if one.stem == "s" and one.number is not None)
    return [
        kind is not None and counts[kind] > 1 and not (ports and one.channel)
        for one, kind in zip(headings, kinds, strict=True)
    ]
