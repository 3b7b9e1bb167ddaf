"""Files of one sweep each, whose names give their position or angles: `pos012_S11.s1p`, `ferry_el10_az-2.5.csv`."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from echoform.contracts import InputError

from .headings import UNITS_OF, read_heading

_NUMBER = r"(-?\d+(?:[.,]\d+)?)"
_ANY_NUMBER, _NUMBER_BUT_PORTS = re.compile(_NUMBER), re.compile(rf"(?<![^\W\d_])[Ss][1-9]{{2}}(?!\d)|{_NUMBER}")
_WORD_BEFORE, _WORD_AFTER = re.compile(r"([^\W\d_]*)[ _=]?$"), re.compile(r"^ ?([^\W\d_]+|°)?")


class Coordinate(NamedTuple):
    value: float
    unit: str = ""


Place = Mapping[str, Coordinate]
"""By role. A number that only puts the files in order has an empty role."""


@dataclass(frozen=True, eq=False)
class Recording:
    """One file, or one series of them."""

    path: Path
    """The file, or what names the series."""
    files: Mapping[Path, Place]
    """In their order."""


def series(files: Sequence[Path], roles: Sequence[str], single: bool) -> list[Recording]:
    """Files that differ only in their numbers for these roles belong together.

    Where each holds a `single` sweep and no word in the names gives a role, the number that varies orders them.
    A rail scan is named by its folder unless that holds several; anything else by its files' name less the numbers.
    """
    alike: dict[tuple[Path, tuple[str, ...]], list[tuple[Path, list[str]]]] = defaultdict(list)
    for file in files:
        texts, numbers = _split(file.stem)
        alike[file.parent, texts].append((file, numbers))
    found: dict[Path, dict[str, dict[Path, Place]]] = defaultdict(lambda: defaultdict(dict))
    for (folder, texts), members in alike.items():
        for file, name, place in _placed(texts, members, roles, single):
            if not place and "position" in roles and len(files) > 1:
                raise InputError(f"{file}: the name has no number for its position. Rename it, or list it in `exclude`")
            found[folder][name][file] = place
    return [
        gathered(folder if len(named) == 1 and "position" in roles else folder / name, members)
        for folder, named in found.items()
        for name, members in named.items()
    ]


def gathered(path: Path, members: Mapping[Path, Place]) -> Recording:
    """In the order of their numbers, of which none may be missing unless they are angles."""
    files, places = zip(*sorted(members.items(), key=lambda member: [*member[1].values()]), strict=True)
    for before, after, same in zip(files, files[1:], map(dict.__eq__, places, places[1:]), strict=False):
        if same:
            raise InputError(f"{before} and {after} have the same position or angles in their names")
    if list(places[0]) in ([""], ["position"]) and len(files) > 1:
        steps = np.diff([one.value for place in places for one in place.values()])
        if (gaps := np.flatnonzero(steps > 1.5 * steps.min())).size:
            raise InputError(f"a file is missing between {files[gaps[0]]} and {files[gaps[0] + 1]}")
    return Recording(path if places[0] else files[0], dict(zip(files, places, strict=True)))


def end_to_end(recordings: Sequence[Recording]) -> Recording:
    return Recording(recordings[0].path, {file: place for one in recordings for file, place in one.files.items()})


def _split(stem: str) -> tuple[tuple[str, ...], list[str]]:
    """The numbers, and the texts around them. The digits of `S21` are text, unless there are no others."""
    found = [match for match in _NUMBER_BUT_PORTS.finditer(stem) if match[1]] or list(_ANY_NUMBER.finditer(stem))
    edges = [0, *(edge for match in found for edge in match.span()), len(stem)]
    return tuple(stem[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)), [match[0] for match in found]


def _placed(
    texts: Sequence[str], members: Sequence[tuple[Path, list[str]]], roles: Sequence[str], single: bool
) -> list[tuple[Path, str, Place]]:
    """Each file with its series' name and its place. All have these `texts`, and a slot is a number between two."""
    columns = list(zip(*(numbers for _, numbers in members), strict=True))
    slots = {slot: said for slot in range(len(columns)) if (said := _role(texts[slot], texts[slot + 1], roles))}
    distinct = [len(set(column)) for column in columns]
    varying = [slot for slot, count in enumerate(distinct) if count > 1]
    if single and not set(slots).intersection(varying) and (varying or (columns and "position" in roles and not slots)):
        last = (varying or [len(columns) - 1])[-1]
        if distinct[last] < len(members) and any(distinct[other] >= distinct[last] for other in varying[:-1]):
            advice = f"Set `pattern`, with {{{roles[0]}}} for the right one"
            raise InputError(f"several numbers vary among names like {members[0][0]}. {advice}")
        slots[last] = ("", "")
    if "position" in roles and len(slots) > 1:
        slots = dict([max(slots.items(), key=lambda item: (item[0] in varying, item[0]))])
    values = {slot: _signed(texts[slot], columns[slot]) for slot in slots}
    # A running number or a time stamp, which tells no files apart that these numbers do not.
    needless = varying if len(set(zip(*values.values(), strict=True))) == len(members) else []
    bare = list(texts)
    for slot, (role, unit) in slots.items():
        if role not in ("", "position"):
            bare[slot] = _WORD_BEFORE.sub("", bare[slot]) if _word_role(texts[slot]) else bare[slot]
            bare[slot + 1] = _WORD_AFTER.sub("", bare[slot + 1]) if unit else bare[slot + 1]
    placed: list[tuple[Path, str, Place]] = []
    for row, (file, numbers) in enumerate(members):
        kept = ["/" if slot in slots or slot in needless else number for slot, number in enumerate(numbers)]
        pieces = "".join(text + number for text, number in zip(bare, [*kept, ""], strict=True)).split("/")
        name = "_".join(filter(None, (piece.strip(" _-") for piece in pieces)))
        place = {role: Coordinate(values[slot][row], unit) for slot, (role, unit) in slots.items()}
        placed.append((file, name, place))
    return placed


def _word_role(before: str) -> str:
    return read_heading(found[1]).role if (found := _WORD_BEFORE.search(before)) else ""


def _role(before: str, after: str, roles: Sequence[str]) -> tuple[str, str] | None:
    """What the word before a number and the unit after it say."""
    unit = read_heading(found[0]).unit if (found := _WORD_AFTER.search(after)) else ""
    unit = unit if unit in UNITS_OF[roles[0]] else ""
    if (role := _word_role(before)) in roles:
        return role, unit
    return (roles[0], unit) if unit else None


def _signed(before: str, numbers: Sequence[str]) -> list[float]:
    """A hyphen is a sign, unless it joins every number to a word, as in pos-012."""
    joins = before[-1:].isalnum() and all(number[0] == "-" for number in numbers)
    values = [float(number.replace(",", ".")) for number in numbers]
    return [abs(value) for value in values] if joins else values
