"""What `orchestrator inspect` shows of a measurement file or folder: what it states, and how it would be imported."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from echoform.contracts import InputError

from .echoes import ImportEchoes
from .errors import FileError, reading
from .exports import ImportDataset, is_export
from .files import find_files
from .formats import SUFFIXES, reading_once
from .importer import Importer, summary
from .labelled import Layout, read_labelled
from .profiles import ImportProfiles
from .scans import ImportScans

_MOST_SOURCES = 20
_IMPORTERS: dict[str, type[Importer]] = {
    "import-scans": ImportScans,
    "import-echoes": ImportEchoes,
    "import-profiles": ImportProfiles,
}


@reading_once()
def describe_measurement(path: Path, picture: Path | None = None) -> dict[str, str] | None:
    """Lines for people; None if the path holds no measurement."""
    try:
        files = find_files(path, SUFFIXES)
    except InputError:
        return None
    if picture or (suffix := files[0].suffix.lower()) not in SUFFIXES:
        return None
    suffixes = Counter(file.suffix.lower() for file in files)
    facts = {"files": ", ".join(f"{count:,} {suffix}" for suffix, count in suffixes.items())}
    facts |= {"first file": files[0].relative_to(path).as_posix()} if path.is_dir() else {}
    if is_export(files[0]):
        return facts | {"import-dataset": f"an export of {ImportDataset(path=files[0]).outputs()[0]}; needs no setting"}
    with reading(files[0]):
        facts |= _contents(files[0])
    return facts | {name: _outcome(one, path) for name, one in _IMPORTERS.items() if suffix in one.suffixes}


def _outcome(importer: type[Importer], path: Path) -> str:
    """What it would find, if need be with examples of the settings that it asks for; or why it refuses."""
    examples: dict[str, Any] = {}
    while True:
        stage = importer.model_validate({"path": path, **examples})
        try:
            more = len(stage.sources()) - _MOST_SOURCES
            found = summary([stage.read(_MOST_SOURCES)]) + (f" (and {more:,} more not read)" if more > 0 else "")
            break
        except InputError as error:
            asked = error.example if isinstance(error, FileError) else {}
            if not asked.keys() <= importer.model_fields.keys() - examples.keys() or not asked:
                return f"not as it stands: {str(error).replace(f'{path.parent}/', '')}"
            examples |= asked
    shown = json.dumps(examples)[1:-1].replace('"', "")
    return f"needs {' and '.join(examples)}. With, for example, {shown}\n{found}" if examples else found


def _contents(file: Path) -> dict[str, str]:
    try:
        table = read_labelled(file, Layout())
    except FileError as error:  # it has several ports
        if not error.example:
            raise
        table = read_labelled(file, Layout(list(error.example.values())))
    values = np.abs(table.values) if np.iscomplexobj(table.values) else table.values
    kind = ("complex" if np.iscomplexobj(table.values) else "real") + (f" ({table.scale})" if table.scale else "")
    name, shape = f"'{table.name}': " if table.name else "", " x ".join(map(str, values.shape))
    facts = {"values": f"{name}{shape}, {kind}, read as {values.min():.4g} to {values.max():.4g}"}
    for one in table.columns:
        if one.unnamed:
            meaning = "numbering, left out" if one.counts() else "no name: checked against the pipeline's axis"
        else:
            meaning = {"": "a column", "id": "a name"}.get(one.role, one.role)
        facts[f"  {one.heading.text}"] = f"{meaning}; {one}"
    return facts | ({"left out": ", ".join(one.heading.text for one in table.left_out)} if table.left_out else {})
