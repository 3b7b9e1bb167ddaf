"""Reading what `orchestrator export` wrote. Its entry `echoform` states the whole layout, so nothing is inferred."""

import contextlib
import json
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from echoform.contracts import Array, Data, InputError, InputPath, Job, Stage
from echoform.contracts.identity import identified
from echoform.contracts.kinds import schema_for
from echoform.contracts.provenance import Provenance
from echoform.contracts.tables import ABOUT
from echoform.contracts.upgrades import Stored, steps_from

from .errors import FileError, decoding, reading
from .files import check_size, require
from .formats.arrays import read_numpy
from .formats.exported_table import exported_headings, read_exported_table

_Content = tuple[dict[str, Any], dict[str, Array]]
"""The description, and every array and column."""


class ImportDataset(Stage):
    """Read a file that `orchestrator export` wrote, as the dataset that it was."""

    origin = "imported"
    gives: ClassVar[tuple[str, ...]] = ("echoes", "scans", "profiles", "sequences", "features", "images", "isar")

    path: InputPath
    """The `.npz`, `.mat` or `.csv` file."""

    def outputs(self) -> tuple[str, ...]:
        return (_read(self.path, self.gives, values=False)[0]["kind"],)

    def plan(self, job: Job) -> Sequence[Data]:
        return [read_export(self.path, self.gives)]

    def run(self, job: Job, task: Data) -> Sequence[Data]:
        return [task]


def is_export(path: Path) -> bool:
    suffix = path.suffix.lower()
    with contextlib.suppress(Exception):  # the ordinary readers explain a damaged file
        if suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                return f"{ABOUT}.npy" in archive.namelist()
        if suffix == ".mat":
            import scipy.io

            return any(name == ABOUT for name, _, _ in scipy.io.whosmat(path))
        if suffix in (".csv", ".tsv", ".txt"):
            return exported_headings(path) is not None
    return False


def read_export(path: Path, kinds: Sequence[str]) -> Data:
    about, named = _read(path, kinds)
    schema = schema_for(about["kind"])
    stored = Stored(about["attributes"], Provenance.model_validate(about.get("provenance", {})))
    for step in steps_from(about["version"], schema.version, schema.upgrades, schema.kind):
        step(stored)
    for change in (change for change in stored.changes if change.source in named):
        values = named[change.source] if change.keep else named.pop(change.source)
        named[change.name] = change.convert(values) if change.convert else values
    if lacking := [name for name, spec in schema.arrays.items() if not spec.optional and name not in named]:
        raise InputError(f"{path} does not hold the array '{lacking[0]}'. Export {schema.kind} as .npz or .mat")
    arrays = {name: x for name, x in named.items() if schema.find(name)}
    columns = {"file_part" if name == "part" else name: x for name, x in named.items() if name not in arrays}
    axes = {name: tuple(about["axes"][name]) for name in arrays.keys() & about["axes"]}
    data = Data(schema.kind, arrays, columns, stored.attributes, axes)
    return replace(data, columns=identified(data))


def _read(path: Path, kinds: Sequence[str], values: bool = True) -> _Content:
    suffix = path.suffix.lower()
    with reading(path), decoding("an export"):
        check_size(path)
        if suffix == ".mat":
            require("scipy")
        if not is_export(path):
            raise FileError("was not written by `orchestrator export`. Import it apart from the files that were")
        about, named = {".npz": _read_npz, ".mat": _read_mat}.get(suffix, read_exported_table)(path, values)
        kind = about["kind"]
    if kind not in kinds:
        advice = "Use import-dataset" if kind in ImportDataset.gives else "Those are made again by their pipeline"
        raise InputError(f"{path} holds a dataset of kind {kind}, and not {' or '.join(kinds)}. {advice}")
    return about, named


def _read_npz(path: Path, values: bool) -> _Content:
    named = read_numpy(path, () if values else [ABOUT])
    return json.loads(named.pop(ABOUT).item()), named


def _read_mat(path: Path, values: bool) -> _Content:
    import scipy.io

    about = scipy.io.loadmat(path, variable_names=[ABOUT], simplify_cells=True)[ABOUT]
    about |= {key: json.loads(about.get(key, "{}")) for key in ("attributes", "provenance", "names")}
    axes, named = {variable: np.atleast_1d(own).tolist() for variable, own in about["axes"].items()}, {}
    classes = {variable: kind for variable, _, kind in scipy.io.whosmat(path) if values and variable != ABOUT}
    for variable, matrix in scipy.io.loadmat(path, variable_names=list(classes)).items():
        if variable in classes:
            found = np.array(["".join(cell) for cell in matrix.flat], str) if classes[variable] == "cell" else matrix
            found = found.astype(bool if classes[variable] == "logical" else found.dtype, order="C", copy=False)
            named[about["names"].get(variable, variable)] = found.reshape(matrix.shape[: len(axes[variable])])
    return about | {"version": int(about["version"]), "axes": {about["names"].get(x, x): axes[x] for x in axes}}, named
