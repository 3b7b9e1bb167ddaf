"""A closer look at each variant: its confusions, learning, calibration, aspects and embedding."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from echoform.contracts import Array

from .blocks import Block, Section
from .charts import ANGLE_LABELS, COLORS, Chart, Trace, axis, guide, line, plot
from .tables import CsvRow, joined, percent
from .variants import ModelVariant, best_first

_MOST_ANGLES, _MOST_CURVES, _TSNE_POINTS, _MOST_UNFOLDED = 60, 10, 360, 4
_FEWEST_ANSWERS = 5  # in a bin of the reliability plot
_MOST_NUMBERED = 12  # classes whose counts and names always fit on a confusion matrix
_ACCURACY = axis("test accuracy (%)", range=[-3, 103])


def diagnostics_section(variants: Sequence[ModelVariant], most_tsne: int) -> Section:
    ranked = best_first(variants)
    embedded = [variant for variant in ranked if "embedding" in variant.first.given.dataset.layouts][:most_tsne]
    blocks, aspects = [], list[CsvRow]()
    for variant in variants:
        charts = [_confusion(variant), *_losses(variant), _reliability(variant)]
        charts += [_embedding(variant)] if variant in embedded else []
        for angle, label in ANGLE_LABELS.items():
            if all(angle in run.test for run in variant.runs):
                places, samples, accuracy = _by_angle(variant.column(angle), variant.right)
                for x, n, y in zip(places.tolist(), samples.tolist(), accuracy.tolist(), strict=True):
                    aspects.append(variant.about | {"angle": angle, "degrees": x, "samples": n, "accuracy": y})
                if len(places) > 1:
                    points = line("", places, 100 * accuracy, "markers")
                    charts.append(plot(f"Accuracy by {label[:-4]}", label, _ACCURACY, [points]))
        charts = [replace(chart, title=f"{chart.title}: {variant.title}", about=variant.about) for chart in charts]
        score = f"{percent(variant.tally.accuracy)} %, protocol: {variant.comparison.setting.protocol}"
        blocks.append(Block(joined(variant.title, score), charts=charts, unfolded=variant in ranked[:_MOST_UNFOLDED]))
    text = "Test samples only, summed over repeats. Click a heading to open or close it."
    return Section("Each model", [Block(text=text, files={"aspect.csv": aspects} if aspects else {}), *blocks])


def _by_angle(angle: Array, right: Array) -> tuple[Array, Array, Array]:
    """The mean angle, samples and accuracy at each angle, or in equal bins where there are many."""
    places, index = np.unique(angle, return_inverse=True)
    if len(places) > _MOST_ANGLES:
        bins = np.minimum((angle - places[0]) / np.ptp(places) * _MOST_ANGLES / 2, _MOST_ANGLES / 2 - 1).astype(int)
        index = np.unique(bins, return_inverse=True)[1]
    samples = np.bincount(index)
    return np.bincount(index, angle) / samples, samples, np.bincount(index, right) / samples


def _confusion(variant: ModelVariant) -> Chart:
    classes, counts = variant.confusion
    shares = 100 * counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    trace = {"type": "heatmap", "x": classes, "y": classes, "z": shares, "text": counts, "zmin": 0, "zmax": 100}
    trace |= {"colorscale": [[0, "#fff"], [1, "#4a9fd8"]], "showscale": False, "textfont": {"size": 11}}
    trace["hovertemplate"] = "%{y} taken for %{x}: %{text} (%{z:.1f} %)<extra></extra>"
    trace["texttemplate"] = "%{text}" if len(classes) <= _MOST_NUMBERED else ""
    truth, answer = (x.ravel().tolist() for x in np.meshgrid(classes, classes, indexing="ij"))
    trace["numbers"] = {"truth": truth, "answer": answer, "samples": "text", "share of the truth (%)": "z"}
    axes = {"xaxis": axis("answer", type="category"), "yaxis": axis("truth", type="category", autorange="reversed")}
    note = "The shade is the share of the true class."
    if len(classes) > _MOST_NUMBERED:
        note += " Hover for every name and count."
    return Chart("Confusion matrix", [trace], axes, note, wide=len(classes) > 8, ratio=0.9)


def _losses(variant: ModelVariant) -> list[Chart]:
    traces: list[Trace] = [
        line(name, np.arange(1, len(loss) + 1), loss, "markers" if len(loss) == 1 else "lines", legendgroup=name)
        | {"line": {"color": color, "width": 1.3}, "showlegend": n == 1, "about": {"run": n, "part": name}}
        for n, run in enumerate(variant.runs[:_MOST_CURVES], 1)
        for name, color in zip(("train", "validation"), COLORS, strict=False)
        if (loss := run.model.get("history", {}).get(f"{name}_loss"))
    ]
    if not traces:
        return []
    starts = np.flatnonzero(np.diff(variant.first.model["history"].get("phase", []))) + 1.5
    top = max(np.max(trace["y"]) for trace in traces)
    traces += [guide("next phase", [start] * 2, [0, top]) for start in starts]
    note = f"The first {_MOST_CURVES} runs." if len(variant.runs) > _MOST_CURVES else ""
    return [plot("Loss", "epoch", "cross-entropy", traces, note)]


def _reliability(variant: ModelVariant) -> Chart:
    traces = []
    for index, name in enumerate(("temperature scaled", "unscaled") if variant.is_scaled else ("",)):
        bins = variant.reliability(calibrated=not index)
        used = bins.answers >= _FEWEST_ANSWERS
        confidence, accuracy = (100 * total[used] / bins.answers[used] for total in (bins.confidence, bins.right))
        traces.append(line(name, confidence, accuracy, "lines+markers"))
    traces.append(guide("", [0, 100], [0, 100]))
    note = f"Bins of {_FEWEST_ANSWERS} or more answers."
    return plot("Reliability", "confidence (%)", _ACCURACY, traces, note)


def _embedding(variant: ModelVariant) -> Chart:
    from sklearn.manifold import TSNE

    run = variant.first
    ids = np.random.default_rng(0).permutation(np.sort(run.test["id"]))[:_TSNE_POINTS]
    data = run.given.dataset.select(ids, ["embedding"])
    points, places = data["embedding"].astype(np.float64), np.zeros((len(ids), 2))
    if len(ids) > 3 and np.ptp(points, axis=0).any():
        tsne = TSNE(perplexity=min(30, (len(ids) - 1) / 3), max_iter=400, init="random", random_state=0)
        places = tsne.fit_transform(points / np.abs(points).max())
    traces = [
        line(name, places[chosen, 0], places[chosen, 1], "markers", hovertext=ids[chosen].tolist())
        | {"about": {"label": name}, "numbers": {"id": ids[chosen].tolist(), "x": "x", "y": "y"}}
        for name in variant.confusion[0]
        if (chosen := data["label"] == name).any()
    ]
    note = f"{len(ids)} test samples of the first run." if len(variant.runs) > 1 else f"{len(ids)} test samples."
    return plot("t-SNE of the last hidden layer", "", "", traces, note)
