"""What the three importers share: the settings for a file's layout, reading in blocks, and the line that sums up."""

import functools
import sys
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from echoform.contracts import Array, Data, InputError, InputPath, Job, Stage
from echoform.contracts.fingerprints import fingerprinted
from echoform.contracts.identity import CARRIED, identified
from echoform.contracts.kinds import schema_for
from echoform.contracts.kinds.coordinates import RECEIVERS
from echoform.contracts.kinds.profiles import PAULI
from echoform.contracts.units import POLARIZATIONS

from .columns import check_same_axis, describe_axis
from .errors import FileError, listed, reading
from .exports import is_export, read_export
from .files import find_files
from .headings import UNITS_OF
from .labelled import LabelledTable, Layout
from .lazy import LazyBlocks
from .sweeps import Sweeps

POL_NAMES = (*POLARIZATIONS, "unknown", *RECEIVERS)
_UNLISTED = ("id", "label", "theta", "phi", "fingerprint", "thing", "scene", "untraced")
_STRIP, _PAGE_BYTES = 8, 4096  # a processor's first cache holds only about eight lines that lie whole pages apart


def one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _pols(value: Any) -> Any:
    if not isinstance(value := one_or_more(value), list | tuple):
        return value
    names = ["unknown" if str(name).lower() == "unknown" else str(name).upper() for name in value]
    if strays := [name for name in names if name not in POL_NAMES]:
        raise InputError(f"expected HH, HV, VH, VV, unknown, or RX1 to {RECEIVERS[-1]}, found '{strays[0]}'")
    if any(names.count(name) > 1 for name in names if name != "unknown"):
        raise InputError("a polarization is named twice")
    return names


Pols = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_pols, json_schema_input_type=str | list[str])]


class Source(NamedTuple):
    """Files that are read together."""

    path: Path
    files: Sequence[Path]
    reader: Callable[[], Data]

    def read(self) -> Data:
        with reading(self.path):
            return self.reader()


class Importer(Stage):
    origin = "imported"
    suffixes: ClassVar[tuple[str, ...]]
    own_axes: ClassVar[tuple[str, ...]]
    other_axes: ClassVar[tuple[str, ...]]
    """A table in which one of these varies, and none of `own_axes`, holds another kind of data."""

    path: InputPath
    """One file, or a folder that is searched to any depth."""
    exclude: tuple[str, ...] = ()
    """Files to leave out, such as `old/*`."""
    variable: str | None = None
    """The array or columns to read, if there are several. A struct's field is `data.echo`."""
    headings: list[str] | dict[int | str, str] | None = None
    """Names for the first columns, or new names for some columns or arrays, by their name or number."""
    header: bool | None = None
    """Whether a first row of numbers holds headings."""
    pol: Pols | None = None
    """The polarization, or one for each channel. Unknown channels become RX1, RX2 and so on."""

    @abstractmethod
    def _sources(self, files: Sequence[Path]) -> Sequence[Source]: ...

    def sources(self) -> Sequence[Source]:
        """Every data file under `path`, accounted for."""
        files = find_files(self.path, self.suffixes, self.exclude)
        if not is_export(files[0]):
            return self._sources(files)
        return [Source(file, [file], functools.partial(self._export, file)) for file in files]

    def _export(self, file: Path) -> Data:
        data = read_export(file, self.gives)
        given = self.model_dump(exclude_defaults=True, exclude={"path", "exclude"})
        if needless := [name for name, value in given.items() if (name, value) != ("variable", _main(data))]:
            raise FileError(f"is an export of Echoform, and is imported as it is. Leave out `{needless[0]}`")
        return data

    def preflight(self) -> None:
        self.sources()

    def plan(self, job: Job) -> Sequence[Data]:
        sources = self.sources()
        first = sources[0].read()
        earlier: dict[int, Data] = {}
        kept: list[str] = []

        def read(rows: slice) -> Data:
            block = _joined(sources, rows, first, kept)
            if rows.stop < len(sources):
                earlier[rows.start] = replace(block, arrays={})
            else:
                print(f"{self.path.name}: {summary([*earlier.values(), block])}", file=sys.stderr)
            return block

        stored = [sum(file.stat().st_size for file in source.files) for source in sources]
        size = first[_main(first)].nbytes * round(max(stored) / stored[0])
        return LazyBlocks(read, len(sources), size)

    def run(self, job: Job, task: Data) -> Sequence[Data]:
        return [task]

    def read(self, most: int | None = None) -> Data:
        """All the samples in memory, or those of the first `most` scans, targets or files."""
        sources = self.sources()
        return _joined(sources, slice(0, most), sources[0].read(), [])

    def _layout(self, **more: Any) -> Layout:
        numbered: Any = dict(enumerate(self.headings, 1)) if isinstance(self.headings, list) else self.headings
        renaming = numbered and {int(key) if str(key).isdecimal() else key: name for key, name in numbered.items()}
        return Layout((self.variable,) if self.variable else (), renaming, self.header, **more)

    def _check_kind(self, table: LabelledTable) -> None:
        varying = {one.role: one for one in table.columns if one.role and not one.loose and one.varies()}
        if varying.keys().isdisjoint(self.own_axes) and (other := set(self.other_axes).intersection(varying)):
            axis = varying[min(other)]
            raise FileError(
                f"does not hold {self.gives[0]}: '{axis.heading.text}' has {axis}, "
                f"and no {self.own_axes[0]} varies. Use another importer, or say what that is in `headings`"
            )

    def _channels(self, sweeps: Sweeps, named: str = "unknown") -> list[str]:
        """From the file, its name and `pol`, which must agree."""
        count, claims = sweeps.values.shape[1], {}
        strays = [name for name in sweeps.pols or () if name not in (*POL_NAMES, *PAULI)]
        if sweeps.pols and not strays:
            claims["the file states"] = sweeps.pols
        elif not self.pol and named == "unknown" and not all(n == "UNKNOWN" or n[-1:].isdecimal() for n in strays):
            advice = f"Set `pol` to what these stand for: {listed(sweeps.pols or ())}"
            raise FileError(f"'{strays[0]}' is not a polarization such as HH. {advice}")
        if named != "unknown":
            claims["its name says"] = [named]
        given = set(self.pol or ()) - {"unknown"}  # a file may hold just the one of them that its name says
        if self.pol and named not in given and (given or not claims):
            claims["`pol` is"] = list(self.pol)
        names = next(iter(claims.values()), ["unknown"] * count)
        if len(names) != count or any(sorted(other) != sorted(names) for other in claims.values()):
            said = " and ".join(f"{who} [{', '.join(pols)}]" for who, pols in claims.items())
            raise FileError(f"has {count} channel(s), but {said}")
        if count > len(RECEIVERS):
            raise FileError(f"has {count} channels, and the limit is {len(RECEIVERS)}")
        return [RECEIVERS[n] if name == "unknown" and count > 1 else name for n, name in enumerate(names)]


def single_precision(array: Array) -> Array:
    """In C order. A transposed array is copied in strips, which is faster."""
    precision = np.complex64 if array.dtype.kind == "c" else np.float32
    if array.dtype == precision and array.flags.c_contiguous:
        return array
    single = np.empty(array.shape, precision)
    strip = _STRIP if array.strides[-1] >= _PAGE_BYTES else max(1, array.shape[-1])
    with np.errstate(over="raise"):
        try:
            for start in range(0, array.shape[-1], strip):
                single[..., start : start + strip] = array[..., start : start + strip]
        except FloatingPointError:
            raise FileError("holds values beyond 1e38, which cannot be stored") from None
    return single


def _joined(sources: Sequence[Source], rows: slice, first: Data, kept: list[str]) -> Data:
    """These sources, checked against the very first. The first call fills `kept` with the columns that all have."""
    chosen, main = sources[rows], _main(first)
    if len(sources) == 1:
        return _with_identity(first)
    optional = [name for name in first.arrays if schema_for(first.kind).spec(name).optional]
    if own_arrays := [name for name in optional if first.axes_of(name)[0] != "sample"]:
        raise InputError(f"{sources[0].path} holds '{own_arrays[0]}', which cannot be joined. Import each file alone")
    # Filled file by file: to hold every file's array until the end takes twice the memory, and a third more time.
    values, filled = np.empty((len(chosen), *first[main].shape[1:]), first[main].dtype), 0
    columns_by_source = []
    for source in chosen:
        piece = first if source is sources[0] else source.read()
        check_alike(source.path, piece, sources[0].path, first, same_pols=True)
        end = filled + len(piece[main])
        if end > len(values):
            values.resize((max(end, 2 * filled), *values.shape[1:]), refcheck=False)
        values[filled:end], filled = piece[main], end
        columns_by_source.append({**piece.columns, **{name: piece[name] for name in optional}})
    if not kept:
        kept += [name for name in first.columns if all(name in own for own in columns_by_source)]
    for source, own in zip(chosen, columns_by_source, strict=True):
        needed = {*kept, *{"label", *CARRIED}.intersection([*own, *first.columns])}
        if odd := [name for name in needed if name not in own or name not in first.columns]:
            raise InputError(f"only one of {sources[0].path} and {source.path} gives the column '{odd[0]}'")
    columns = {name: np.concatenate([own[name] for own in columns_by_source]) for name in kept}
    arrays = {name: np.concatenate([own[name] for own in columns_by_source]) for name in optional}
    return _with_identity(replace(first, arrays={**first.arrays, **arrays, main: values[:filled]}, columns=columns))


def _with_identity(data: Data) -> Data:
    """A table that has fingerprints was exported, and its samples are no new recordings."""
    return replace(data, columns=identified(data)) if "fingerprint" in data else fingerprinted(data)


def _main(data: Data) -> str:
    return schema_for(data.kind).main_array()


def check_alike(path: Path, data: Data, other: Path, first: Data, same_pols: bool) -> None:
    """Whether these can be joined to the `first`: as more samples of the `same_pols`, or else as more channels."""
    main = _main(first)
    same_form = (data[main].shape[-1], data[main].dtype.kind) == (first[main].shape[-1], first[main].dtype.kind)
    if not same_form or (same_pols and data["pol"].tolist() != first["pol"].tolist()):
        raise InputError(f"{path} has {_form(data)}, but {other} has {_form(first)}")
    differing = [name for name, value in first.attributes.items() if data.attributes.get(name, value) != value]
    if differing := [*differing, *(data.arrays.keys() ^ first.arrays.keys())]:
        raise InputError(f"{path} and {other} differ in `{differing[0]}`. Import them in separate stages")
    for role in UNITS_OF.keys() & data.arrays.keys():
        check_same_axis(role, path, data[role], other, first[role])


def _form(data: Data) -> str:
    values = data[_main(data)]
    last = {"profiles": "range bins", "scans": "positions", "echoes": "frequencies"}[data.kind]
    pols = "" if data["pol"][0] == "unknown" else f" in {', '.join(data['pol'])}"
    return f"{values.shape[-1]} {last} of {'complex' if np.iscomplexobj(values) else 'real'} values{pols}"


def summary(blocks: Sequence[Data]) -> str:
    """Samples, axes and labels, in one line. Only the last block needs its arrays."""
    data = blocks[-1]
    columns = {name: np.concatenate([block[name] for block in blocks]) for name in data.columns}
    kind = "complex" if np.iscomplexobj(data[_main(data)]) else "real"
    kind = kind if data.attributes.get("has_phase", True) else "phaseless"
    kind += "" if data.attributes.get("calibrated", True) else ", uncalibrated"
    samples = "1 sample" if len(columns["id"]) == 1 else f"{len(columns['id']):,} samples"
    parts = [f"{samples} of {kind} {data.kind}", f"pol {', '.join(data['pol'])}"]
    for role, values in {**data.arrays, **columns}.items():
        if role in UNITS_OF and (role in data.arrays or role in ("theta", "phi")):
            parts.append(f"{role} {describe_axis(role, np.unique(values))}")
    counts = Counter(filter(None, columns["label"].ravel().tolist() if "label" in columns else ()))
    labels = listed([f"{name} ({count:,})" for name, count in counts.items()], 8)
    parts.append(f"labels {labels}" if labels else "no labels")
    if others := [name for name in columns if name not in _UNLISTED]:
        parts.append(f"columns {', '.join(others)}")
    return "; ".join(parts)
