"""Which files make up which scan, and what their names or a manifest say about it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from echoform.contracts import Array, InputError
from echoform.contracts.units import POLARIZATIONS

from . import touchstone
from .arrays import ARRAY_SUFFIXES
from .files import compile_pattern, find_files, listed, natural_order
from .table import check_spelling, read_table, yes_or_no

DEFAULT_PATTERNS = ("{label}_{slot}_{pol}_{scene}", "{scene}_{pol}")

_POLS = (*POLARIZATIONS, "unknown")
_SLOT_LABEL = re.compile(r"label_?(\d+)")
_TAKEN_NAMES = ("id", "piece", "sample", "signal", "sweep", "frequency", "position")


@dataclass(frozen=True)
class Recording:
    """One polarization of one scan."""

    path: Path
    """A matrix file, or what names a series of Touchstone files."""
    files: tuple[Path, ...]


@dataclass(frozen=True)
class Catalogue:
    pols: list[str]
    recordings: list[list[Recording]]
    """(sample, pol)."""
    columns: dict[str, Array]


_Fields = dict[str, str]
_Entry = tuple[Recording, _Fields]


def catalogue(path: Path, pattern: str | None, manifest: Path | None, exclude: Sequence[str]) -> Catalogue:
    """Account for every data file under `path`, without opening any. One that fits no scan is an error."""
    files = [file for file in find_files(path, (*ARRAY_SUFFIXES, *touchstone.SUFFIXES), exclude) if file != manifest]
    recordings = [Recording(file, (file,)) for file in files if not touchstone.is_touchstone(file)]
    recordings += [
        Recording(*each) for each in touchstone.series(list(filter(touchstone.is_touchstone, files))).items()
    ]
    if not recordings:
        raise InputError(f"{path} holds nothing but the manifest")
    folder = path if path.is_dir() else path.parent
    return _pair(_from_manifest(manifest, folder, recordings) if manifest else _from_names(pattern, folder, recordings))


def _name(recording: Recording, folder: Path) -> str:
    """The path from the folder, with no suffix."""
    path = recording.path.with_suffix("") if recording.files == (recording.path,) else recording.path
    return _composed(folder.name if path == folder else path.relative_to(folder).as_posix())


def _composed(name: str) -> str:
    """macOS stores the accents in a file's name as characters of their own."""
    return unicodedata.normalize("NFC", name)


def _from_names(pattern: str | None, folder: Path, recordings: Sequence[Recording]) -> list[_Entry]:
    names = [_name(recording, folder) for recording in recordings]
    for candidate in [pattern] if pattern else DEFAULT_PATTERNS:
        expression = compile_pattern(candidate, ARRAY_SUFFIXES)
        matches = [expression.search(f"{folder.name}/{name}") for name in names]
        strays = [recording.path for recording, match in zip(recordings, matches, strict=True) if not match]
        if strays and (pattern or any(matches)):
            raise InputError(
                f"not named like '{candidate}': {listed(strays)}. Rename them, list them in `exclude`, or set `pattern`"
            )
        if not strays:
            return [
                (recording, {"scene": _without_pol(name, match), **match.groupdict()})
                for name, recording, match in zip(names, recordings, filter(None, matches), strict=True)
            ]
    return [(recording, {"scene": name}) for name, recording in zip(names, recordings, strict=True)]


def _without_pol(name: str, match: re.Match[str]) -> str:
    """What names a scene when no field does."""
    if not match.groupdict().get("pol"):
        return name
    return re.sub(rf"(?i)[-_ ]?(?<![a-z]){match['pol']}(?![a-z])", "", name).strip("/_- ") or "scan"


def _from_manifest(manifest: Path, folder: Path, recordings: Sequence[Recording]) -> list[_Entry]:
    by_name: dict[str, list[Recording]] = defaultdict(list)
    for recording in recordings:
        spellings = {_name(recording, folder), recording.path.relative_to(folder).as_posix(), recording.path.name}
        for spelling in {*spellings, recording.path.as_posix()}:
            by_name[_composed(spelling)].append(recording)
    table, entries = read_table(manifest, ["file"]), []
    line_of: dict[Recording, int] = {}
    for row in table.rows:
        fields = dict(row.cells)
        name = fields.pop("file").replace("\\", "/").removeprefix("./").rstrip("/")
        try:
            if len(by_name[name]) != 1:
                raise InputError(f"{'several data files are' if by_name[name] else 'no data file is'} named '{name}'")
            [recording] = by_name[name]
            if line_of.setdefault(recording, row.line) != row.line:
                raise InputError(f"'{name}' is on line {line_of[recording]} too")
            if yes_or_no(fields.pop("use", ""), default=True):
                scene = fields.get("scene") or _name(recording, folder)
                entries.append((recording, _checked({**fields, "scene": scene})))
        except InputError as error:
            raise InputError(f"{manifest}:{row.line}: {error}") from None
    if strays := [recording.path for recording in recordings if recording not in line_of]:
        raise InputError(f"not in {manifest}: {listed(strays)}. Add them, or list them in `exclude`")
    if not entries:
        raise InputError(f"{manifest}: no file is marked for use")
    return entries


def _checked(fields: _Fields) -> _Fields:
    pol = fields.get("pol", "").upper()
    if pol not in (*POLARIZATIONS, "", "UNKNOWN"):
        raise InputError(f"expected a polarization among {', '.join(POLARIZATIONS)}, found '{fields['pol']}'")
    if fields.get("slot") and not fields["slot"].isdecimal():
        raise InputError(f"expected a whole number as slot, found '{fields['slot']}'")
    fields = {**fields, "pol": pol if pol in POLARIZATIONS else "unknown"}
    if "background" in fields:
        fields["background"] = "yes" if yes_or_no(fields["background"]) else "no"
    return fields


def _pair(entries: Sequence[_Entry]) -> Catalogue:
    scans: dict[str, dict[str, _Entry]] = defaultdict(dict)
    for recording, raw in entries:
        fields = _checked(raw)
        pol = fields.pop("pol")
        name = "_".join(filter(None, (fields.get(key) for key in ("label", "slot", "scene", "take"))))
        first, _ = scans[name].setdefault(pol, (recording, fields))
        if first != recording:
            raise InputError(
                f"{first.path} and {recording.path} are both scan '{name}' in polarization {pol}. "
                "Tell them apart by `scene` or `take`, or list one in `exclude`"
            )
    pols = [pol for pol in _POLS if any(pol in scan for scan in scans.values())]
    unpaired = [
        f"{next(iter(scan.values()))[0].path} has no {pol} (scan {name!r})"
        for name, scan in scans.items()
        for pol in pols
        if pol not in scan
    ]
    if unpaired:
        raise InputError(f"every scan needs the same polarizations, but {listed(unpaired)}")
    described = {name: _agreed_fields(list(scan.values())) for name, scan in scans.items()}
    order = {name: (fields["scene"], fields.get("slot", ""), name) for name, fields in described.items()}
    names = sorted(scans, key=lambda name: list(map(natural_order, order[name])))
    columns = {"id": np.array(names), **_columns([described[name] for name in names])}
    return Catalogue(pols, [[scans[name][pol][0] for pol in pols] for name in names], columns)


def _agreed_fields(entries: Sequence[_Entry]) -> _Fields:
    """What a scan's polarizations say. They must agree on labels; free columns, such as a note, are joined."""
    merged = {}
    for key in entries[0][1]:
        values = list(dict.fromkeys(fields[key] for _, fields in entries if fields[key]))
        if len(values) > 1 and (key in ("group", "background", "day") or _SLOT_LABEL.fullmatch(key)):
            paths = " and ".join(str(recording.path) for recording, _ in entries)
            raise InputError(f"{paths} are one scan, but differ in {key}: {listed(values)}")
        merged[key] = "; ".join(values)
    return merged


def _columns(scans: Sequence[Mapping[str, str]]) -> dict[str, Array]:
    columns = {key: np.array([scan[key] for scan in scans]) for key in scans[0]}
    for key in columns:
        if key in _TAKEN_NAMES or not key.isidentifier():
            raise InputError(f"'{key}' cannot name a column of scans. Use another word, of letters, digits and _")
    scenes = columns.pop("scene")
    columns["group"] = np.where(columns["group"] != "", columns["group"], scenes) if "group" in columns else scenes
    if "slot" in columns:
        columns["piece"] = np.array([int(slot or 1) for slot in columns.pop("slot")])
    if "background" in columns:
        columns["background"] = columns["background"] == "yes"
    slots = {int(match[1]): key for key in columns if (match := _SLOT_LABEL.fullmatch(key))}
    if slots:
        if "label" in columns or sorted(slots) != list(range(1, len(slots) + 1)):
            raise InputError("give either `label`, or `label_1`, `label_2` and so on with none left out")
        columns["label"] = np.stack([columns.pop(slots[slot]) for slot in sorted(slots)], axis=1)
    if "label" in columns:
        check_spelling(columns["label"].ravel().tolist())
    return columns
