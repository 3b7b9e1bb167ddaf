"""What each model learned: its lead over baselines that see one cue, and the range cells that its answers rest on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from echoform.contracts import Array, Data
from echoform.signal.intervals import Tally

from .blocks import Block, Section
from .charts import COLORS, Chart, Trace, axis, colorbar, line
from .runs import ScoredRun
from .tables import Cell, Row, Table, between, ends_of, percent, score
from .variants import ModelVariant, best_first

_EXPLAINED = ["explained_id", "explained_range", "explained_level", "explained_reliance"]
_MOST_EXPLAINED = 8  # variants
_LOWEST_LEVEL = -50  # dB below an echo's peak
_FALL = "fall in the odds (dB)"


def learned_section(variants: Sequence[ModelVariant]) -> Section:
    with_cues = [variant for variant in variants if all(run["cues"] for run in variant.runs)]
    return Section("What it learned", [*_baselines(with_cues), *_range_cells(variants)])


def _baselines(variants: Sequence[ModelVariant]) -> list[Block]:
    meanings = sorted({pair for variant in variants for pair in variant.first["cues"].items()})
    cues, rows, records = sorted({cue for cue, _ in meanings}), list[Row](), []
    for variant in variants:
        tallies = {cue: _tally(variant, cue) for cue in cues if all(cue in run["cues"] for run in variant.runs)}
        best = max(tallies.values(), key=lambda tally: tally.accuracy)
        lead, spread = variant.tally.minus(best) or (None, None)
        by_class = variant.confusion[1].sum(axis=1)
        cells = [score(tallies[cue]) if cue in tallies else percent(None) for cue in cues]
        last = [score(variant.tally, strong=True), Cell(percent(lead, signed=True), between(spread, signed=True))]
        rows.append([variant.label, percent(by_class.max() / by_class.sum()), *cells, *last])
        for cue, tally in tallies.items():
            own = {"cue": cue, "accuracy": tally.accuracy, **ends_of(tally.interval())}
            model = {"model_accuracy": variant.tally.accuracy, "meaning": variant.first["cues"][cue]}
            records.append(variant.about | own | model)
    header = ["Model", "Largest class", *map(str.capitalize, cues), "The model", "Lead over the best cue"]
    text = (
        "Test accuracy in per cent, with its 95 % interval. Each baseline is a small decision tree that sees one cue, "
        "fitted on the model's own split. A model with no clear lead may have learned no more than that cue."
    )
    return [
        Block("Beside one-cue baselines", text, table=Table(header, rows), files={"baselines.csv": records}),
        *(Block(text=f"{cue.capitalize()}: {meaning}.") for cue, meaning in meanings),
    ]


def _tally(variant: ModelVariant, cue: str) -> Tally:
    def is_right(run: ScoredRun) -> Array:
        answers = run.test["baseline_answer"][:, run.test["baseline_cue"].tolist().index(cue)]
        return np.asarray(run.test["class"][answers] == run.test["label"])

    return variant.tally_of(is_right)


def _range_cells(variants: Sequence[ModelVariant]) -> list[Block]:
    explained = [variant for variant in best_first(variants) if "explained_id" in variant.first.given.dataset.layouts]
    if not explained:
        return []
    text = (
        "For a few test samples of the first run, each stretch of range was in turn turned down to the noise floor. "
        "The figures show how far the odds of the model's answer then fell: 10 dB is a factor of ten. Where no stretch "
        "matters, the echo holds the same evidence in several places. A model's other inputs were left as they were."
    )
    if len(explained) > _MOST_EXPLAINED:
        text += f" The {_MOST_EXPLAINED} variants that validated best are shown."
    blocks = [Block("Range cells that answers rest on", text)]
    for variant in explained[:_MOST_EXPLAINED]:
        charts = [replace(chart, about=variant.about) for chart in _reliance_charts(variant.first, variant.title)]
        blocks.append(Block(variant.title, views=charts[1:], charts=charts[:1], unfolded=len(blocks) == 1))
    return blocks


def _reliance_charts(run: ScoredRun, name: str) -> list[Chart]:
    """All the explained samples in one map, and then each alone."""
    cells = run.given.dataset.read(slice(0), _EXPLAINED)
    ids = cells["explained_id"]
    shown = np.flatnonzero(np.isin(ids, run.test["id"]))  # a copy of a training sample is no test sample
    samples = run.test.select(ids[shown])
    order = np.argsort(samples["label"], kind="stable")
    samples, shown = samples.take(order), shown[order]
    ranges, levels, falls = (cells[name][shown] for name in _EXPLAINED[1:])
    top = float(np.abs(falls).max(initial=1.0))
    each = [_one_sample(samples.take([n]), ranges[n], levels[n], falls[n], top) for n in range(len(shown))]
    return [_all_samples(samples, ranges, falls, top, name), *each] if each else []


def _all_samples(samples: Data, ranges: Array, falls: Array, top: float, name: str) -> Chart:
    """`ranges` and `falls` are (sample, cell), in the order of their labels."""
    shares_axis = np.allclose(ranges, ranges[0])
    x, x_label = (ranges[0], "range (m)") if shares_axis else (np.arange(ranges.shape[1]), "range cell")
    trace: Trace = {"type": "heatmap", "x": x, "z": falls.astype(float).round(1), "zmin": -top, "zmax": top}
    trace |= {"colorscale": [[0, COLORS[0]], [0.5, "#fff"], [1, COLORS[1]]], "colorbar": colorbar(_FALL)}
    trace["hovertemplate"] = "%{x:.4~g}: %{z} dB<extra></extra>"
    trace["numbers"] = {key: np.repeat(samples[key], len(x)).tolist() for key in ("id", "label")}
    trace["numbers"] |= {x_label: "x", _FALL: "z"}
    names, starts, counts = np.unique(samples["label"], return_index=True, return_counts=True)
    ticks = {"tickvals": (starts + (counts - 1) / 2).tolist(), "ticktext": names.tolist(), "showgrid": False}
    between_classes = [
        {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y, "line": {"color": "#888", "width": 1}}
        for y in (starts[1:] - 0.5).tolist()
    ]
    layout = {"xaxis": axis(x_label), "yaxis": axis("", autorange="reversed", **ticks), "shapes": between_classes}
    note = "A row for each sample. Red cells speak for the answer, and blue ones against it."
    return Chart(f"Range cells that each answer rests on: {name}", [trace], layout, note, ratio=0.75)


def _one_sample(sample: Data, ranges: Array, level: Array, fall: Array, top: float) -> Chart:
    probability = sample["probability"][0]
    answer = f"{sample['class'][probability.argmax()]} ({percent(float(probability.max()))} %)"
    shaded: Trace = {"fill": "tozeroy", "line": {"shape": "hvh", "width": 0.5, "color": COLORS[1]}}
    echo: Trace = {"yaxis": "y2", "line": {"width": 1.2, "color": "#333"}}
    traces = [line(_FALL, ranges, fall, **shaded), line("echo", ranges, level, **echo)]
    right = axis("echo (dB below its peak)", overlaying="y", side="right", showgrid=False, tickmode="auto")
    right["autorangeoptions"] = {"clipmin": _LOWEST_LEVEL}
    layout = {"xaxis": axis("range (m)"), "yaxis": axis(_FALL, range=[-top, top]), "yaxis2": right, "showlegend": True}
    return Chart(f"{sample['label'][0]}, answered {answer}: {sample['id'][0]}", traces, layout, ratio=0.75)
