"""The data behind the scores: examples of profiles, scans and images, and how each was made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from echoform.contracts import Array, Data, Dataset

from .blocks import Block, Section
from .charts import Axis, Chart, Series, channel_color, heatmap
from .lineage import Lineage, brief
from .pictures import SIGNED
from .tables import Table, number
from .variants import grouped

_MOST_SETS = 6
_PROFILE_DB, _IMAGE_DB = 60, 25


def data_sections(datasets: Sequence[Dataset], lineage: Lineage, examples: int) -> list[Section]:
    by_kind = grouped(datasets, lambda dataset: dataset.kind)
    sections = []
    drawings: dict[str, tuple[str, Callable[[Data], list[Chart]]]] = {
        "profiles": ("Range profiles", _profile),
        "scans": ("Scans", _scan),
        "images": ("Images", _image),
    }
    for kind, (title, draw) in drawings.items():
        sets = [dataset for dataset in by_kind.get(kind, []) if len(dataset) and examples]
        blocks: list[Block] = []
        for dataset in sets[:_MOST_SETS]:
            data = dataset.read(_example_rows(dataset, examples))
            charts = [chart for row in range(len(data)) for chart in draw(data.take([row]))]
            blocks.append(Block(_describe(dataset, lineage), charts=charts, unfolded=not blocks))
        more = [Block(text=f"{len(sets) - _MOST_SETS} more sets are not drawn.")] * (len(sets) > _MOST_SETS)
        sections.append(Section(title, blocks + more))
    return [*sections, Section("Provenance", [_provenance(datasets, lineage)])]


def _describe(dataset: Dataset, lineage: Lineage) -> str:
    facts = [f"{len(dataset):,} samples, {lineage.origin(dataset)}"]
    if dataset.kind == "profiles" and dataset.attributes["center"]:
        snr_db, offset = dataset.attributes["snr_db"], dataset.attributes["range_offset"]
        facts.append("clean" if snr_db is None else f"{snr_db:g} dB SNR")
        facts.append(f"range offset within ±{offset:.3g} m" if offset else "centred")
    elif dataset.provenance.stage:
        facts.append(f"from {dataset.provenance.stage}")
    return " · ".join(facts)


def _labels(columns: Mapping[str, Array]) -> list[str]:
    ids = columns["id"]
    rows = columns.get("label", ids).reshape(len(ids), -1).tolist()
    return [", ".join(filter(None, row)) or name for row, name in zip(rows, ids.tolist(), strict=True)]


def _example_rows(dataset: Dataset, count: int) -> list[int]:
    """One sample for each label in turn, and from the same oblique aspect where samples have one."""
    columns, labels = dataset.columns, _labels(dataset.columns)
    distance = np.zeros(len(dataset))
    for angle in {"theta", "phi"} & set(columns):
        distance += np.abs(columns[angle] - np.quantile(columns[angle], 0.75, method="nearest"))
    queues = grouped(np.argsort(distance, kind="stable").tolist(), lambda row: labels[row]).values()
    return [queue[turn] for turn in range(count) for queue in queues if turn < len(queue)][:count]


def _caption(sample: Data) -> str:
    angles = [f"{symbol} {sample[name][0]:g}°" for name, symbol in (("theta", "θ"), ("phi", "φ")) if name in sample]
    return " · ".join([*_labels(sample.columns), *angles])


def _decibels(values: Array, depth: float) -> Array:
    magnitude = np.abs(values)
    return np.asarray(20 * np.log10(np.maximum(magnitude / (magnitude.max() or 1), 10 ** (-depth / 20))))


def _profile(sample: Data) -> list[Chart]:
    level, pols = _decibels(sample["profile"][0], _PROFILE_DB), sample["pol"].tolist()
    series = [
        Series(pol if len(pols) > 1 else "", sample["range"], level[index], channel_color(pol, index), "thin")
        for index, pol in enumerate(pols)
    ]
    x, y = Axis.over("range (m)", sample["range"]), Axis.over("level (dB)", [-_PROFILE_DB, 2])
    return [Chart(_caption(sample), x, y, series[::-1], size=(340, 200))]


def _scan(sample: Data) -> list[Chart]:
    signal = sample["signal"][0].real
    peak = np.abs(signal).max() or 1
    x, y = ("position (m)", sample["position"]), ("frequency (GHz)", sample["frequency"] / 1e9)
    scale = Axis.over("signal" if np.isrealobj(sample["signal"]) else "in-phase signal", [-peak, peak])
    return [
        heatmap(f"{_caption(sample)} · {pol}", values, x, y, scale, SIGNED)
        for pol, values in zip(sample["pol"].tolist(), signal, strict=True)
    ]


def _image(sample: Data) -> list[Chart]:
    level, scale = _decibels(sample["image"][0], _IMAGE_DB), Axis.over("level (dB)", [-_IMAGE_DB, 0])
    x, y = ("along the rail (m)", sample["x"]), ("from the rail (m)", sample["y"])
    known = "object_x" in sample and "object_y" in sample and sample["object_y"].any()
    truth = [Series("", sample["object_x"].ravel(), sample["object_y"].ravel(), "#fff", "rings")] if known else []
    note = "Rings mark the objects' middles." if known else ""
    return [
        replace(heatmap(f"{_caption(sample)} · {pol}", values, x, y, scale), series=truth, note=note)
        for pol, values in zip(sample["pol"].tolist(), level, strict=True)
    ]


def _provenance(datasets: Sequence[Dataset], lineage: Lineage) -> Block:
    rows = []
    for (kind, stage), alike in grouped(datasets[::-1], lambda one: (one.kind, one.provenance.stage)).items():
        parameters = [one.provenance.parameters for one in alike]
        shared = {key: value for key, value in parameters[0].items() if all(p.get(key) == value for p in parameters)}
        settings = [f"{key}: {brief(value)}" for key, value in shared.items() if value not in (None, [])]
        seeds = sorted({one.provenance.seed for one in alike if one.provenance.seed is not None})
        settings += [f"seed: {', '.join(map(str, seeds))}"] * bool(seeds)
        rows.append([kind, stage, lineage.origin(*alike), "; ".join(settings), number(len(alike))])
    packages = {f"{name} {version}" for one in datasets for name, version in one.provenance.packages.items()}
    table = Table(["Kind", "Made by", "Origin", "Shared parameters", "Datasets"], rows, 4)
    return Block(text=f"Made with {', '.join(sorted(packages))}.", table=table)
