"""Which files make up which scan or target, and what their names or a manifest say about it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from echoform.contracts import Array, InputError
from echoform.contracts.units import POLARIZATIONS

from .errors import FileError, listed, reading
from .files import natural_order
from .formats import SUFFIXES
from .formats.touchstone import is_touchstone
from .headings import read_heading
from .series import Coordinate, Recording, end_to_end, gathered, series
from .table import Table, check_spelling, read_table, yes_or_no

DEFAULT_PATTERNS = ("{label}_{slot}_{pol}_{scene}", "{scene}_{pol}")

_LARGEST_SWEEP_FILE = 16 * 2**20
_POLS = (*POLARIZATIONS, "unknown")
_POL_WORD = re.compile(r"(?i)[-_ .]?(?<![a-z])(?P<pol>[hv]{2})(?![a-z])")
_LAST_NUMBER = re.compile(r"\d+(?=[^\d/]*$)")
_SLOT_LABEL = re.compile(r"label_?(\d+)")
_FIELD = re.compile(r"\{([A-Za-z_]\w*)\}|(\*)")
_FIELD_FORMS = {
    "pol": "[hv]{2}",
    "slot": r"\d+",
    **dict.fromkeys(("position", "theta", "phi", "elevation"), r"[-+]?\d+(?:[.,]\d+)?(?:[cm]?m|deg|rad|°)?"),
}
_TAKEN_NAMES = ("id", "piece", "sample", "signal", "sweep", "frequency", "position")

_Fields = dict[str, str]
_Described = tuple[Recording, _Fields]


@dataclass(frozen=True)
class Entry:
    """One scan, or one measurement of a target."""

    name: str
    recordings: Mapping[str, Recording]
    """By the polarization in their names."""
    fields: _Fields

    @property
    def path(self) -> Path:
        return next(iter(self.recordings.values())).path

    @property
    def files(self) -> list[Path]:
        return [file for recording in self.recordings.values() for file in recording.files]


def catalogue(
    path: Path,
    files: Sequence[Path],
    pattern: str | None,
    manifest: Path | None,
    roles: Sequence[str],
    is_one_sweep: Callable[[Path], bool],
    aside: Sequence[Path] = (),
) -> list[Entry]:
    """Account for all the `files` under `path` but those `aside`. One that fits nowhere is an error.

    `roles` are what a name may state of a file: its position, or its angles. Only one file is opened.
    """
    files = [file for file in files if file != manifest and not any(map(file.is_relative_to, aside))]
    if not files:
        raise InputError(f"{path} holds nothing but the manifest, the background or the reflector")
    folder = path if path.is_dir() else path.parent
    table = read_table(manifest, ["file"]) if manifest else None
    fields = table.header if table else list(_compiled(pattern).groupindex) if pattern else []
    coordinates = [key for key in fields if key in roles or ("phi" in roles and read_heading(key).role in roles)]
    if coordinates:
        recordings = [Recording(file, {file: {}}) for file in files]
    else:
        recordings = _by_numbers(files, roles, is_one_sweep, table)
    if manifest and table:
        described = _from_manifest(manifest, table, folder, recordings, bool(coordinates))
    elif pattern or "position" in roles:
        described = _from_pattern(pattern, folder, recordings, coordinates)
    else:
        described = _from_target_names(folder, recordings)
    return _pair(described, coordinates, has_arcs="phi" in roles)


def _by_numbers(
    files: Sequence[Path], roles: Sequence[str], is_one_sweep: Callable[[Path], bool], table: Table | None
) -> list[Recording]:
    analysers, others = [file for file in files if is_touchstone(file)], [f for f in files if not is_touchstone(f)]
    # A manifest may leave a spoilt file out.
    rows = [row.cells for row in table.rows] if table else []
    used = {Path(row["file"]).stem for row in rows if not row.get("use", "").lower().startswith(("n", "f", "0"))}
    sample = next((file for file in others if file.stem in used), others[0] if others else None)
    if len(others) > 1 and sample and sample.stat().st_size < _LARGEST_SWEEP_FILE and is_one_sweep(sample):
        return series(files, roles, single=True)
    if "phi" in roles and not table:
        return series(others, roles, single=False) + series(analysers, roles, single=True)
    return [Recording(file, {file: {}}) for file in others] + series(analysers, roles, single=True)


def _name(recording: Recording, folder: Path) -> str:
    """The path from the folder, with no suffix."""
    path = recording.path.with_suffix("") if recording.path in recording.files else recording.path
    return _composed("/".join(path.parts[len(folder.parts) :]) or folder.name)


def _composed(name: str) -> str:
    """macOS stores the accents in a file's name as characters of their own."""
    return unicodedata.normalize("NFC", name)


def _compiled(pattern: str) -> re.Pattern[str]:
    """`{label}_{pol}_*` as an expression that captures each field from the end of a path that has lost its suffix."""
    pattern = pattern.rpartition(".")[0] if Path(pattern).suffix.lower() in SUFFIXES else pattern
    expression, end, names = "", 0, set()
    for field in _FIELD.finditer(pattern):
        name = (field[1] or "").casefold()
        if name and name in names:
            raise InputError(f"the pattern '{pattern}' has {{{name}}} twice. Write * for one of them")
        names.add(name)
        expression += re.escape(pattern[end : field.start()])
        expression += f"(?P<{name}>{_FIELD_FORMS.get(name, '[^/]+?')})" if name else "[^/]*?"
        end = field.end()
    if not any(names):
        raise InputError(f"the pattern '{pattern}' has no field. Write one such as '{{label}}_{{scene}}'")
    return re.compile(rf"(?:^|/){expression}{re.escape(pattern[end:])}$", re.IGNORECASE)


def _from_pattern(
    pattern: str | None, folder: Path, recordings: Sequence[Recording], coordinates: Sequence[str]
) -> list[_Described]:
    names = [_name(recording, folder) for recording in recordings]
    for candidate in [pattern] if pattern else DEFAULT_PATTERNS:
        expression = _compiled(candidate)
        matches = []
        for recording, name in zip(recordings, names, strict=True):
            # A series that is named by its folder has files below that, for a last `*` to stand for.
            to_files = recording.path == next(iter(recording.files)).parent and re.search(r"/\*(\.\w+)?$", candidate)
            spellings = [name, f"{name}/*"] if to_files else []
            matches.append(next(filter(None, map(expression.search, [*spellings, f"{folder.name}/{name}"])), None))
        strays = [recording.path for recording, match in zip(recordings, matches, strict=True) if not match]
        if strays and (pattern or any(matches)):
            raise InputError(
                f"not named like '{candidate}': {listed(strays)}. Rename them, list them in `exclude`, or set `pattern`"
            )
        if not strays:
            return [
                (recording, {"scene": _scene(name, match, folder, coordinates), **match.groupdict()})
                for name, recording, match in zip(names, recordings, filter(None, matches), strict=True)
            ]
    return [(recording, {"scene": name}) for name, recording in zip(names, recordings, strict=True)]


def _scene(name: str, match: re.Match[str], folder: Path, coordinates: Sequence[str]) -> str:
    """What names a scene when no field does. Files of one sweep each are one scene in each folder."""
    name = (name.rpartition("/")[0] or folder.name) if coordinates else name
    return (_POL_WORD.sub("", name).strip("/_- ") or "scan") if match.groupdict().get("pol") else name


def _from_target_names(folder: Path, recordings: Sequence[Recording]) -> list[_Described]:
    """A polarization may stand anywhere in a name."""
    names = [_name(recording, folder) for recording in recordings]
    scenes = [_POL_WORD.sub("", name).strip("/_- ") or folder.name for name in names]
    return [
        (recording, {"scene": scene, "pol": (_POL_WORD.findall(name) or [""])[-1]})
        for recording, name, scene in zip(recordings, names, _shortened(scenes), strict=True)
    ]


def _shortened(scenes: Sequence[str]) -> Sequence[str]:
    """Without a last part that all share, as in `ferry/meas`."""
    is_shared = len(set(scenes)) > 1 and len({scene.rpartition("/")[2] for scene in scenes}) == 1
    return [scene.rpartition("/")[0] or scene for scene in scenes] if is_shared else scenes


def _from_manifest(
    manifest: Path, table: Table, folder: Path, recordings: Sequence[Recording], by_file: bool
) -> list[_Described]:
    by_name: dict[str, list[Recording]] = defaultdict(list)
    for recording in recordings:
        spellings = {_name(recording, folder), recording.path.relative_to(folder).as_posix(), recording.path.name}
        for spelling in {*spellings, recording.path.as_posix()}:
            by_name[_composed(spelling)].append(recording)
    entries = []
    line_of: dict[Recording, int] = {}
    for row in table.rows:
        fields = dict(row.cells)
        name = fields.pop("file").replace("\\", "/").removeprefix("./").rstrip("/")
        with reading(manifest, row.line):
            if len(by_name[name]) != 1:
                raise FileError(f"{'several data files are' if by_name[name] else 'no data file is'} named '{name}'")
            [recording] = by_name[name]
            if line_of.setdefault(recording, row.line) != row.line:
                raise FileError(f"'{name}' is on line {line_of[recording]} too")
            if yes_or_no(fields.pop("use", ""), default=True):
                own = _name(recording, folder)
                scene = fields.get("scene") or ((own.rpartition("/")[0] or folder.name) if by_file else own)
                entries.append((recording, _checked({**fields, "scene": scene})))
    if strays := [recording.path for recording in recordings if recording not in line_of]:
        raise InputError(f"not in {manifest}: {listed(strays)}. Add them, or list them in `exclude`")
    if not entries:
        raise InputError(f"{manifest}: no file is marked for use")
    return entries


def _checked(fields: _Fields) -> _Fields:
    pol = fields.get("pol", "").upper()
    if pol not in (*POLARIZATIONS, "", "UNKNOWN"):
        raise FileError(f"expected a polarization among {', '.join(POLARIZATIONS)}, found '{fields['pol']}'")
    if fields.get("slot") and not fields["slot"].isdecimal():
        raise FileError(f"expected a whole number as slot, found '{fields['slot']}'")
    fields = {**fields, "pol": pol if pol in POLARIZATIONS else "unknown"}
    if "background" in fields:
        fields["background"] = "yes" if yes_or_no(fields["background"]) else "no"
    return fields


def _pair(described: Sequence[_Described], coordinates: Sequence[str], has_arcs: bool) -> list[Entry]:
    members: dict[str, dict[str, list[_Described]]] = defaultdict(lambda: defaultdict(list))
    for recording, raw in described:
        fields = _checked(raw)
        if coordinates:
            place = dict(_coordinate(recording.path, key, fields.pop(key)) for key in coordinates)
            recording = Recording(recording.path, {recording.path: place})
        name = "_".join(filter(None, (fields.get(key) for key in ("label", "slot", "scene", "take"))))
        alike = members[name][pol := fields.pop("pol")]
        if alike and not coordinates and not (has_arcs and alike[0][0].path.stem != recording.path.stem):
            raise InputError(
                f"{alike[0][0].path} and {recording.path} are both '{name}' in polarization {pol}. "
                "Tell them apart by `scene` or `take`, or list one in `exclude`"
            )
        alike.append((recording, fields))
    pols = [pol for pol in _POLS if any(pol in found for found in members.values())]
    entries = []
    for name, found in members.items():
        recordings = {pol: end_to_end([one for one, _ in found[pol]]) for pol in pols if pol in found}
        if coordinates:
            recordings = {pol: gathered(one.path.parent, one.files) for pol, one in recordings.items()}
        entries.append(Entry(name, recordings, _agreed_fields([one for alike in found.values() for one in alike])))
    lacking = [(entry, pol) for entry in entries for pol in pols if pol not in entry.recordings]
    if unpaired := [f"{entry.path} has no {pol} (in {entry.name!r})" for entry, pol in lacking]:
        raise InputError(f"all need the same polarizations, but {listed(unpaired)}")
    return sorted(entries, key=lambda e: [*map(natural_order, (e.fields["scene"], e.fields.get("slot", ""), e.name))])


def with_arcs_joined(entries: Sequence[Entry], arc: Callable[[Entry], Array]) -> Sequence[Entry]:
    """Those that differ only in a last number become one, if the first two of them are pieces of one turn.

    `arc` reads an entry's distinct values of phi. Unless the very first two are one turn, no more files are opened.
    """
    alike: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
    for entry in entries:
        fields = {**entry.fields, "scene": _LAST_NUMBER.sub("", entry.fields["scene"]).strip("/_- ")}
        alike[fields.pop("scene") or entry.path.parent.name, *fields.values()].append(entry)
    joined: list[Entry] = []
    has_arcs = False
    for scene, pieces in zip(_shortened([key[0] for key in alike]), alike.values(), strict=True):
        if len(pieces) > 1 and _are_one_turn(arc(pieces[0]), arc(pieces[1])):
            recordings = {pol: end_to_end([one.recordings[pol] for one in pieces]) for pol in pieces[0].recordings}
            joined.append(Entry(_LAST_NUMBER.sub("", pieces[0].name), recordings, {**pieces[0].fields, "scene": scene}))
            has_arcs = True
        elif len(pieces) > 1 and not has_arcs:
            return entries
        else:
            joined += pieces
    return joined


def _are_one_turn(first: Array, second: Array) -> bool:
    """Whether one arc of rising angles begins where the other ends, within a step or so."""
    if len(first) < 2 or len(second) < 2:
        return False
    step = np.diff(first).max()
    gaps = ((later[0] - earlier[-1] + step / 2) % 360 / step for earlier, later in ((first, second), (second, first)))
    return bool(min(gaps) < 2 and np.ptp(first) + np.ptp(second) < 360 + step and first[0] != second[0])


def _coordinate(path: Path, key: str, text: str) -> tuple[str, Coordinate]:
    column, cell = read_heading(key), read_heading(text)
    if cell.number is None or cell.stem or cell.word:
        raise InputError(f"{path}: expected a number as its {key}, found '{text}'")
    return column.role, Coordinate(cell.number, cell.unit or column.unit)


def _agreed_fields(entries: Sequence[_Described]) -> _Fields:
    """What a scan's polarizations say. They must agree on labels; free columns, such as a note, are joined."""
    merged = {}
    for key in entries[0][1]:
        values = list(dict.fromkeys(fields[key] for _, fields in entries if fields[key]))
        if len(values) > 1 and (key in ("group", "background", "day") or _SLOT_LABEL.fullmatch(key)):
            paths = " and ".join(str(recording.path) for recording, _ in entries)
            raise InputError(f"{paths} are one scan, but differ in {key}: {listed(values)}")
        merged[key] = "; ".join(values)
    return merged


def scan_columns(scans: Sequence[Entry]) -> dict[str, Array]:
    columns = {key: np.array([scan.fields[key] for scan in scans]) for key in scans[0].fields}
    for key in columns:
        if key in _TAKEN_NAMES or not key.isidentifier():
            raise InputError(f"'{key}' cannot name a column of scans. Use another word, of letters, digits and _")
    scenes = columns["scene"]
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
    return {"id": np.array([scan.name for scan in scans]), **columns}
