"""The tables that compare models. Every row with an accuracy names its protocol."""

import itertools
import json
import re
from collections.abc import Mapping, Sequence

import numpy as np

from echoform.signal.intervals import Tally

from .blocks import Block, Card, Section
from .charts import Chart, axis, line, plot
from .tables import Cell, CsvRow, Row, Rows, Table, between, counted, ends_of, grouped, joined, number, percent, score
from .variants import CONFIDENCE_EDGES, Comparison, ModelVariant, snr_of, variants_of

_MOST_CONFUSIONS = 4
_COSTS = {
    "parameter_count": ("Parameters", ",.0f"),
    "seconds": ("Training (s)", ",.1f"),
    "cpu_seconds": ("CPU time (s)", ",.1f"),
    "best_epoch": ("Best epoch", ",.0f"),
    "epochs": ("Stopped at", ",.0f"),
}


def score_sections(comparisons: Sequence[Comparison]) -> list[Section]:
    own = [one for one in comparisons if not one.setting.condition]
    conditions = [one for one in comparisons if one.setting.condition]
    variants, trained = variants_of(comparisons), variants_of(own or conditions)
    result = [_headline(own, variants_of(conditions)), _by_condition(conditions), _main_confusions(own or conditions)]
    return [
        Section("Result", result),
        Section("Accuracy", [_by_model_and_data(own, conditions), _in_full(variants)]),
        Section("Classes", [_by_class(variants)]),
        Section("Confidence", [_by_confidence(variants)]),
        Section("Training", [_cost(trained), *map(_own_figures, grouped(trained, lambda x: x.first.plugin).values())]),
    ]


def _headline(own: Sequence[Comparison], applied: Sequence[ModelVariant]) -> Block:
    cards, chosen_fairly = [], False
    for comparison in own:
        for variant in [comparison.best] if comparison.best else comparison.variants:
            lines = [f"{comparison.name} · protocol: {comparison.setting.protocol}", _interval(score(variant.tally))]
            if variant.unknown_classes:
                auroc, _ = variant.separation(variant.unknown_classes).auroc()
                lines.append(f"AUROC for held-out classes: {number(auroc, '.3f')}")
            won_over_splits = comparison.best and len(comparison.variants) > 1 and len(variant.runs) > 1
            if won_over_splits and (fair := comparison.chosen_in_each_split()):
                lines.append(f"Chosen in each split: {percent(fair)} %")
                chosen_fairly = True
            cards.append(Card(variant.name, lines, f"{percent(variant.tally.accuracy)} %"))
    stored = {x.name: _own_score(x) for x in applied if not x.own and x.first["own_metrics"]}
    cards += [Card(name, ["its own test", _interval(cell)], f"{cell.text} %") for name, cell in stored.items()]
    text = ""
    if any(len(one.variants) > 1 for one in own):
        text = "The test accuracy of the variant that did best on validation data. It is bold in the tables."
        text = text if any(one.best for one in own) else "There is no validation part, so no variant is chosen."
    if chosen_fairly:
        text += " One repeat validates on what another tests, so the last line lets each split choose for itself."
    return Block(text=text, cards=cards)


def _interval(cell: Cell) -> str:
    return f"95 % interval: {cell.note}" if cell.note else "No interval"


def _own_score(variant: ModelVariant) -> Cell:
    """For a variant under a test condition. Without their predictions, there is what each model stored."""
    if variant.own:
        return score(variant.own.tally, strong=True)
    stored = list({run["model_id"]: run["own_metrics"] for run in variant.runs}.values())
    interval = (stored[0]["low"], stored[0]["high"]) if len(stored) == 1 and "low" in stored[0] else None
    right = sum(one["samples"] * one["accuracy"] for one in stored if one)
    samples = sum(one["samples"] for one in stored if one)
    return Cell(percent(right / samples if samples else None), between(interval), strong=True)


def _grid(comparisons: Sequence[Comparison], first: Mapping[str, Cell]) -> Table:
    """A row for each model, and a column for each comparison."""
    columns = [(Cell("Own test"), first)] if first else []
    for one in comparisons:
        columns.append(
            (Cell(one.name, one.setting.protocol), {x.name: score(x.tally, x.is_best) for x in one.variants})
        )
    names = dict.fromkeys(variant.name for variant in variants_of(comparisons))
    rows: list[Row] = [[name, *(cells.get(name, "") for _, cells in columns)] for name in names]
    return Table(["Model", *(heading for heading, _ in columns)], rows)


def _by_condition(conditions: Sequence[Comparison]) -> Block:
    table = _grid(conditions, {variant.name: _own_score(variant) for variant in variants_of(conditions)})
    text = "Each model's own test, and then the same model on other data: in per cent, with the 95 % interval."
    return Block("By test condition", text, table=table)


def _main_confusions(comparisons: Sequence[Comparison]) -> Block:
    chosen, rows = [one.best or one.variants[0] for one in comparisons], list[Row]()
    for variant in chosen:
        (classes, counts), whose = variant.confusion, variant.title if len(chosen) > 1 else ""
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9) * (1 - np.eye(len(classes)))
        worst = np.argsort(-shares, axis=None, kind="stable")[: max(1, _MOST_CONFUSIONS // len(chosen))]
        for truth, answer in zip(*np.unravel_index(worst, shares.shape), strict=True):
            if shares[truth, answer]:
                rows.append([Cell(classes[truth], whose), classes[answer], percent(shares[truth, answer])])
    title = f"Main confusions of {chosen[0].name}" if len(chosen) == 1 else "Main confusions"
    return Block(title, table=Table(["True class", "Taken for", "% of the class"], rows, 2))


def _by_model_and_data(own: Sequence[Comparison], conditions: Sequence[Comparison]) -> Block:
    noted = [one for one in (*own, *conditions) if one.setting.noise]
    series = grouped(noted, lambda x: (x.data, x.setting.protocol, len(own) > 1 and not x.setting.condition))
    charts = [_against_snr(sorted(alike, key=snr_of)) for alike in series.values() if len(alike) > 1]
    if len(own) < 2:  # the next table says all of it
        return Block(charts=charts)
    text = "Test accuracy in per cent, with its 95 % interval."
    return Block("By model and data", text, table=_grid(own, {}), charts=charts)


def _against_snr(comparisons: Sequence[Comparison]) -> Chart:
    by_name, traces = grouped(variants_of(comparisons), lambda variant: variant.name), []
    for index, (name, variants) in enumerate(by_name.items()):
        aside = 0.2 * (index + 0.5) / len(by_name) - 0.1  # whiskers side by side
        x, tallies = [comparisons.index(one.comparison) + aside for one in variants], [one.tally for one in variants]
        y, low, high = 100 * np.array([(t.accuracy, *(t.interval() or [t.accuracy] * 2)) for t in tallies]).T
        bars = {"array": high - y, "arrayminus": y - low, "thickness": 1, "width": 0}
        numbers = {key: [one.about.get(key) for one in variants] for key in variants[0].about}
        numbers |= {"test accuracy (%)": y.tolist(), "low (%)": low.tolist(), "high (%)": high.tolist()}
        traces.append(line(name, x, y, "lines+markers", error_y=bars, hoverinfo="y+name", about={}, numbers=numbers))
    first, ticks = comparisons[0], [one.setting.noise for one in comparisons]
    snr = axis("SNR", tickvals=list(range(len(ticks))), ticktext=ticks)
    return plot(joined("Accuracy by SNR", first.data, first.setting.protocol), snr, "test accuracy (%)", traces)


def _in_full(variants: Sequence[ModelVariant]) -> Block:
    rows, records = [], []
    repeated = any(len(variant.repeats) > 1 for variant in variants)
    for variant in variants:
        tally, least, most = variant.tally, min(variant.accuracies), max(variant.accuracies)
        reference = variant.comparison.best or variant.comparison.variants[0]
        difference, spread = (tally.minus(reference.tally) if reference is not variant else None) or (None, None)
        cells: dict[str, Cell | str] = {
            "Repeats": number(len(variant.repeats)),
            "Tested on": _tested_on(variant),
            "Validation": percent(variant.validation),
            "Test min": percent(least),
            "Test mean" if repeated else "Test": score(tally, strong=True),
            "Test max": percent(most),
            "Difference": Cell(percent(difference, signed=True), between(spread, signed=True)),
        }
        shown = {name: x for name, x in cells.items() if repeated or name not in ("Repeats", "Test min", "Test max")}
        rows.append([variant.label, *shown.values()])
        records.append(
            variant.about
            | {"repeats": len(variant.repeats), "units": len(tally.units), "samples": tally.samples}
            | {"copies": variant.first["copies"]}
            | {"validation": variant.validation, "best_on_validation": variant.is_best}
            | {"minimum": least, "mean": tally.accuracy, "maximum": most, "difference": difference}
            | ends_of(tally.interval())
            | ends_of(spread, "difference_")
        )
    text = (
        "Accuracy in per cent. The 95 % intervals resample what the split kept whole: objects, sectors, scenes or "
        "samples. The last column is the paired difference from the bold variant on the same data, or else the first."
    )
    if any(record["units"] == 1 for record in records):
        text += " One tested unit gives no interval: sweep the split's repeat to test more."
    files: dict[str, Rows] = {"accuracy.csv": records, "runs.csv": _run_records(variants)}
    return Block("Over repeats" if repeated else "All models", text, table=Table(["Model", *shown], rows), files=files)


def _tested_on(variant: ModelVariant) -> Cell:
    tally, by, copies = variant.tally, variant.first["unit_name"], variant.first["copies"]
    units = f"{by} {tally.units[0]}" if len(tally.units) == 1 else counted(len(tally.units), by)
    return Cell(counted(tally.samples, "distinct sample" if copies else "sample"), "" if by == "sample" else units)


def _run_records(variants: Sequence[ModelVariant]) -> list[CsvRow]:
    return [
        {
            **variant.about,
            "stage": run.given.stage,
            "repeat": repeat,
            "fold": run["fold"],
            "validation": run.validation(),
            "test": Tally.of([run.test]).accuracy,
            "samples": len(run.test),
            "temperature": run["temperature"],
            **run.summary,
            "parameters": json.dumps(run.model.get("parameters", {}), ensure_ascii=False),
        }
        for variant in variants
        for repeat, folds in enumerate(variant.repeats, 1)
        for run in folds
    ]


def _by_class(variants: Sequence[ModelVariant]) -> Block:
    classes = sorted({name for variant in variants for name in variant.confusion[0]})
    rows, records, confusions = [], [], []
    for variant in variants:
        (names, counts), recall = variant.confusion, {}
        for truth in np.flatnonzero(totals := counts.sum(axis=1)):
            share = recall[names[truth]] = float(counts[truth, truth] / totals[truth])
            records.append(variant.about | {"class": names[truth], "samples": round(totals[truth]), "accuracy": share})
        for truth, answer in np.argwhere(counts):
            samples = round(counts[truth, answer])
            confusions.append(variant.about | {"truth": names[truth], "answer": names[answer], "samples": samples})
        cells = [Cell(percent(recall.get(name)), shade=recall.get(name)) for name in classes]
        rows.append([variant.label, Cell(percent(variant.tally.accuracy), strong=True), *cells])
    text = "Overall test accuracy, and the share of each class that was recognised, in per cent."
    files = {"classes.csv": records, "confusion.csv": confusions}
    return Block(text=text, table=Table(["Model", "Overall", *classes], rows), files=files)


def _by_confidence(variants: Sequence[ModelVariant]) -> Block:
    rows, records, ends = [], [], list(itertools.pairwise(CONFIDENCE_EDGES))
    for variant in variants:
        scaled, raw = variant.reliability(), variant.reliability(calibrated=False)
        cells = [Cell(percent(scaled.accuracy(k)), f"of {scaled.answers[k]:,.0f}") for k in range(len(ends))]
        unscaled = f"{percent(raw.error)} unscaled" if variant.is_scaled else ""
        rows.append([variant.label, *cells, Cell(percent(scaled.error), unscaled)])
        records += [
            variant.about
            | {"temperature_scaled": bins is scaled, "confidence_from": low, "confidence_to": high}
            | {"samples": round(bins.answers[k]), "accuracy": bins.accuracy(k)}
            for bins in (scaled, raw)
            for k, (low, high) in enumerate(ends)
        ]
    header = ["Model", *(f"{low}\N{EN DASH}{high}\N{NO-BREAK SPACE}%" for low, high in ends), "Calibration error"]
    text = (
        "Test accuracy in per cent among the answers given with each confidence. The calibration error is the mean "
        "gap between the two."
    )
    if any(variant.is_scaled for variant in variants):
        text += " Confidences are scaled by a temperature that was fitted on validation data."
    return Block(text=text, table=Table(header, rows), files={"confidence.csv": records})


def _cost(variants: Sequence[ModelVariant]) -> Block:
    rows: list[Row] = [
        [x.label, *(number(x.summary(key), style) for key, (_, style) in _COSTS.items())] for x in variants
    ]
    records = [variant.about | {name: variant.summary(name) for name in _COSTS} for variant in variants]
    table = Table(["Model", *(title for title, _ in _COSTS.values())], rows)
    return Block(text="For one model, as a mean over repeats.", table=table, files={"training.csv": records})


def _own_figures(variants: Sequence[ModelVariant]) -> Block:
    """Whatever else the variants of one model recorded, in a table that is named after it."""
    names = list(dict.fromkeys(name for variant in variants for name in variant.first.summary if name not in _COSTS))
    plugin, rows, records = variants[0].first.plugin, list[Row](), []
    for variant in variants if names else ():
        values = {name: variant.summary(name) for name in (*names, "best_epoch", "epochs")}
        scores = {"validation": variant.validation, "test": variant.tally.accuracy}
        rows.append([variant.label, *(number(values[name], ".4g") for name in names), *map(percent, scores.values())])
        records.append(variant.about | values | scores)
    table, file = Table(["Model", *names, "Validation", "Test"], rows), "-".join(re.findall(r"\w+", plugin)) + ".csv"
    return Block(f"Recorded by {plugin}", table=table, files={file: records})
