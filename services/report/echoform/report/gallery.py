"""The data behind the scores: examples of profiles, scans and images, and how each was made."""

from collections.abc import Mapping, Sequence

import numpy as np

from echoform.contracts import Array, Data, Dataset
from echoform.signal.cuts import SYMBOLS, degrees

from .blocks import Block, Section
from .charts import Chart, axis, heatmap, line, plot
from .lineage import Lineage, brief, in_words
from .tables import Cell, CsvRow, Row, Table, counted, grouped, joined

_MOST_SETS = 6
_IMAGE_DB = 30
_ZEROS = {"origin": "Zero is the mesh's origin", "target": "Zero is the middle of the target's extent in range"}


def data_sections(datasets: Sequence[Dataset], lineage: Lineage, examples: int) -> list[Section]:
    sections = []
    for kind, (title, _) in _DRAWINGS.items():
        sets = [dataset for dataset in datasets if dataset.kind == kind and len(dataset) and examples]
        blocks: list[Block] = []
        for dataset, variant in zip(sets[:_MOST_SETS], lineage.variants(sets), strict=False):
            charts = example_charts(dataset.read(example_rows(dataset.columns, examples)), variant)
            shown = f"{min(examples, len(dataset))} of {counted(len(dataset), 'sample')}, {lineage.origin(dataset)}"
            blocks.append(Block(joined(shown, in_words(variant)), charts=charts, unfolded=not blocks))
        more = [Block(text=f"{len(sets) - _MOST_SETS} more sets are not drawn.")] if len(sets) > _MOST_SETS else []
        sections.append(Section(title, blocks + more))
    return [*sections, Section("Provenance", [_provenance(datasets, lineage)])]


def example_charts(data: Data, variant: CsvRow) -> list[Chart]:
    charts = []
    for row, label in enumerate(_labels(data.columns)):
        angles = {name: float(data[name][row]) for name in SYMBOLS if name in data}
        caption = joined(label, *(f"{SYMBOLS[name]} {degrees(x)}" for name, x in angles.items()), in_words(variant))
        about = {**variant, "id": str(data["id"][row]), "label": label, **angles}
        charts += _DRAWINGS[data.kind][1](data, row, caption, about)
    return charts


def _labels(columns: Mapping[str, Array]) -> list[str]:
    ids = columns["id"]
    rows = columns.get("label", ids).reshape(len(ids), -1).tolist()
    return [", ".join(filter(None, row)) or name for row, name in zip(rows, ids.tolist(), strict=True)]


def example_rows(columns: Mapping[str, Array], count: int) -> list[int]:
    """One sample for each label in turn, and from the same oblique aspect where samples have one."""
    labels, distance = _labels(columns), np.zeros(len(columns["id"]))
    for angle in {"theta", "phi"} & set(columns):
        distance += np.abs(columns[angle] - np.quantile(columns[angle], 0.75, method="nearest"))
    queues = grouped(np.argsort(distance, kind="stable").tolist(), lambda row: labels[row]).values()
    return [queue[turn] for turn in range(count) for queue in queues if turn < len(queue)][:count]


def _decibels(values: Array) -> Array:
    return np.asarray(20 * np.log10(np.maximum(np.abs(values), 1e-30)))


def _profile(data: Data, row: int, caption: str, about: CsvRow) -> list[Chart]:
    level = np.where(data["profile"] == 0, np.nan, _decibels(data["profile"]))
    by_pol = zip(data["pol"].tolist(), level[row], strict=True)
    traces = [line(pol, data["range"], y, about={"polarization": pol}) for pol, y in by_pol]
    offset, zero = data.attributes.get("range_offset"), _ZEROS.get(data.attributes.get("center", ""), "")
    note = zero and zero + (f", moved by a random offset within ±{offset:.3g} m." if offset else ".")
    known = np.append(level[np.isfinite(level)], [] if data["profile"].any() else [0])
    levels = axis("level (dB)", range=[float(known.min() - 2), float(known.max() + 2)])
    return [plot(f"Range profile: {caption}", "range (m)", levels, traces, note, ratio=0.45, about=about)]


def _by_pol(data: Data, caption: str, about: CsvRow) -> list[tuple[str, CsvRow]]:
    return [(joined(caption, pol * (pol != "unknown")), {**about, "polarization": pol}) for pol in data["pol"].tolist()]


def _scan(data: Data, row: int, caption: str, about: CsvRow) -> list[Chart]:
    x, y = ("position (m)", data["position"]), ("frequency (GHz)", data["frequency"] / 1e9)
    signal = data["signal"][row].real
    middle = float(np.median(signal))  # a mixer's output need not rest at zero
    reach = float(np.abs(signal - middle).max()) * 1.001 or 1.0
    scale = "signal" if np.isrealobj(data["signal"]) else "in-phase signal", middle - reach, middle + reach
    return [
        heatmap(f"Scan: {title}", values, x, y, scale, colors="RdBu", about=columns)
        for (title, columns), values in zip(_by_pol(data, caption, about), signal, strict=True)
    ]


def _image(data: Data, row: int, caption: str, about: CsvRow) -> list[Chart]:
    x, y = ("along the rail (m)", data["x"]), ("from the rail (m)", data["y"])
    level, scale, rings = _decibels(data["image"][row]), ("below the peak (dB)", -_IMAGE_DB, 0), []
    if "object_x" in data and "object_y" in data and data["object_y"][row].any():
        ring = {"symbol": "circle-open", "size": 16, "color": "#fff"}
        along, away = (np.ravel(data[name][row]) for name in ("object_x", "object_y"))
        rings = [line("", along, away, "markers", marker=ring, hoverinfo="skip")]
    note = "Rings mark the objects' axes." if rings else ""
    peak = level.max() if data["image"][row].any() else 0.0
    return [
        heatmap(f"Image: {title}", values - peak, x, y, scale, over=rings, note=note, to_scale=True, about=columns)
        for (title, columns), values in zip(_by_pol(data, caption, about), level, strict=True)
    ]


_DRAWINGS = {"profiles": ("Range profiles", _profile), "images": ("Images", _image), "scans": ("Scans", _scan)}


def _provenance(datasets: Sequence[Dataset], lineage: Lineage) -> Block:
    rows: list[Row] = []
    in_order = sorted(datasets, key=lambda dataset: len(lineage.upstream([dataset])))
    for stage, alike in grouped(in_order, lambda one: one.provenance.stage).items():
        parameters = [one.provenance.parameters for one in alike]
        shared = {key: value for key, value in parameters[0].items() if all(p.get(key) == value for p in parameters)}
        settings = [f"{key}: {brief(value)}" for key, value in shared.items() if value not in (None, [])]
        seeds = sorted({one.provenance.seed for one in alike if one.provenance.seed is not None})
        if seeds:
            settings.append(f"seed: {', '.join(map(str, seeds))}")
        varied = ", ".join(dict.fromkeys(key for own in parameters for key in own if key not in shared))
        kinds = ", ".join(sorted({one.kind for one in alike}))
        cell = Cell("; ".join(settings), varied and f"Varied: {varied}")
        rows.append([Cell(stage, f"{kinds}: {counted(len(alike), 'dataset')}, {lineage.origin(*alike)}"), cell])
    packages = {f"{name} {version}" for one in datasets for name, version in one.provenance.packages.items()}
    table = Table(["Stage", "Parameters"], rows, 2)
    return Block(text=f"Made with {', '.join(sorted(packages))}.", table=table)
