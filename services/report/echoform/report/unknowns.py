"""How well each model answers 'unknown': for held-out classes, where it should, and for known ones, where it errs."""

from collections.abc import Sequence

import numpy as np

from echoform.signal.intervals import Tally, likeliest
from echoform.signal.unknowns import is_rejected

from .blocks import Block, Section
from .charts import Chart, axis, guide, line, plot
from .tables import Cell, CsvRow, Row, Table, counted, ends_of, grouped, joined, number, percent, score
from .variants import ModelVariant, mean_of

_MOST_CURVES = 8
_RATES = np.linspace(0, 1, 201)


def unknowns_section(variants: Sequence[ModelVariant]) -> Section:
    held_out = [variant for variant in variants if variant.unknown_classes]
    by_comparison = list(grouped(held_out, lambda variant: variant.comparison).values())
    curves = [Block(charts=list(map(_curves, by_comparison[:_MOST_CURVES])))] if held_out else []
    rejecting = [variant for variant in variants if any(run["threshold"] is not None for run in variant.runs)]
    return Section("Unknowns", [_held_out(held_out), *curves, _false_rejections(rejecting)])


def _held_out(variants: Sequence[ModelVariant]) -> Block:
    rows, records = list[Row](), list[CsvRow]()
    for variant in variants:
        classes = variant.unknown_classes
        for chosen in [classes, *([name] for name in classes)] if len(classes) > 1 else [classes]:
            separation, is_whole = variant.separation(chosen), chosen is classes
            auroc, interval = separation.auroc()
            marks = np.concatenate([is_rejected(samples) for samples in separation.unknown])
            rejected = Tally.of(separation.unknown, separation.repeats, marks)
            names, counts = np.unique(np.concatenate(list(map(likeliest, separation.unknown))), return_counts=True)
            taken_for = str(names[counts.argmax()])
            which = Cell(chosen[0] if len(chosen) == 1 else "all of them", counted(rejected.samples, "sample"))
            area = Cell(number(auroc, ".3f"), " to ".join(number(x, ".3f") for x in interval or ()), strong=is_whole)
            known = score(_known_rejected(variant)) if is_whole else ""
            rows.append([variant.label if is_whole else "", which, taken_for, area, score(rejected), known])
            scores: CsvRow = {"samples": rejected.samples, "auroc": auroc, **ends_of(interval)}
            answers: CsvRow = {"rejected": rejected.accuracy, "taken_for": taken_for}
            records.append({**variant.about, "held_out": ", ".join(chosen), **scores, **answers})
    header = ["Model", "Held out", "Most like", "AUROC", "Rejected (%)", "Known ones rejected (%)"]
    text = (
        "A model was neither trained nor validated on its held-out classes, and no accuracy counts them. AUROC is the "
        "chance that a known test sample seems more familiar to the model than a held-out one: 0.5 is guessing, and 1 "
        "is perfect. A sample is rejected when the answer is “unknown”. The intervals are for 95 %."
    )
    return Block("Held-out classes", text, table=Table(header, rows, 3), files={"unknowns.csv": records})


def _curves(variants: Sequence[ModelVariant]) -> Chart:
    """For the variants of one comparison."""
    traces = [
        line(one.name, 100 * _RATES, 100 * one.separation(one.unknown_classes).curve(_RATES), about=one.about)
        for one in variants
    ]
    comparison = variants[0].comparison
    title = f"Rejections at every threshold: {joined(comparison.name, comparison.setting.protocol)}"
    x, y = "known test samples rejected (%)", axis("held-out samples rejected (%)", range=[-3, 103])
    return plot(title, x, y, [*traces, guide("", [0, 100], [0, 100])], "The area under a curve is its AUROC.")


def _false_rejections(variants: Sequence[ModelVariant]) -> Block:
    rows, records = list[Row](), []
    for variant in variants:
        wanted, met = mean_of(run["false_rejections"] for run in variant.runs), _known_rejected(variant)
        right_and_given = variant.tally_of(lambda run: (run.answer == run.test["label"]) & ~is_rejected(run.test))
        of_given = right_and_given.accuracy / (1 - met.accuracy) if met.accuracy < 1 - 1e-9 else None
        rows.append([variant.label, percent(wanted), score(met), percent(variant.tally.accuracy), percent(of_given)])
        accuracies = {"accuracy": variant.tally.accuracy, "accuracy_of_answers": of_given}
        records.append(variant.about | {"set": wanted, "met": met.accuracy} | ends_of(met.interval()) | accuracies)
    header = ["Model", "Set on validation", "Met in the test", "Accuracy of all", "Accuracy of the rest"]
    text = (
        "The share of known test samples that were answered “unknown”, in per cent. It rises when the test data "
        "differs from the validation data. Every other accuracy on this page is that of the likeliest class for all "
        "samples, rejected or not."
    )
    return Block("False rejections", text, table=Table(header, rows), files={"rejections.csv": records})


def _known_rejected(variant: ModelVariant) -> Tally:
    return variant.tally_of(lambda run: is_rejected(run.test))
