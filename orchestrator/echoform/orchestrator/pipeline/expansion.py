"""Every variant of every stage, with its parameters and the kinds of its inputs checked."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from echoform.contracts import InputError, Stage
from echoform.contracts.errors import suggest
from echoform.contracts.plugins import load_plugin
from echoform.contracts.yaml_file import first_problem

from .file import KEYWORDS, Entry, PipelineFile
from .pairing import Bundle, bundles_of, pair
from .settings import Setting, assemble, blame
from .sweeps import MAX_VARIANTS, make_axis
from .variant import Variant

_COUNTS = {
    "one": (1, 1, "one input"),
    "optional": (0, 1, "at most one input"),
    "some": (1, math.inf, "at least one input"),
    "any": (0, math.inf, "any number of inputs"),
}


def expand(pipeline: PipelineFile) -> dict[str, list[Variant]]:
    """The variants of each stage, in running order."""
    variants: dict[str, list[Variant]] = {}
    for name, entry in pipeline.entries.items():
        plugin = _load(entry, pipeline.base)
        bundles = _input_bundles(entry, plugin, variants, pipeline.entries)
        axes = [make_axis(name, sweep) for sweep in entry.sweeps.values()]
        total = sum(map(len, variants.values())) + len(bundles) * math.prod(len(axis.choices) for axis in axes)
        if total > MAX_VARIANTS:
            raise entry.origin.error(f"it brings the pipeline to {total:,} variants; the limit is {MAX_VARIANTS:,}")
        stages = []
        for indices in itertools.product(*(range(len(axis.choices)) for axis in axes)):
            point = dict(zip(axes, indices, strict=True))
            swept = [axis.choices[index] for axis, index in point.items()]
            stages.append((point, _configure(entry, plugin, entry.all_settings(swept), pipeline.base)))
        variants[name] = [
            Variant(entry, stage, {**bundle.point, **point}, _inputs(entry, stage, bundle.variants))
            for bundle in bundles
            for point, stage in stages
        ]
    return variants


def _load(entry: Entry, base: Path) -> type[Stage]:
    try:
        return load_plugin("stages", entry.uses, Stage, base)  # type: ignore[type-abstract]
    except InputError as error:
        raise entry.keywords["uses"].error(str(error)) from None


def _input_bundles(
    entry: Entry, plugin: type[Stage], variants: Mapping[str, Sequence[Variant]], entries: Mapping[str, Entry]
) -> list[Bundle]:
    paired = [Bundle({}, ())]
    for edge in entry.edges:
        bundles = bundles_of(edge, variants[edge.stage], entries)
        upstream = tuple(variant for bundle in bundles for variant in bundle.variants)
        for given in {variant.stage.outputs() for variant in upstream}:
            if "*" not in plugin.takes and plugin.takes.keys().isdisjoint(given):
                takes = " or ".join(plugin.takes) or "no input"
                raise edge.origin.error(f"'{edge.stage}' gives {' and '.join(given)}, but {entry.uses} takes {takes}")
        paired = pair(paired, [Bundle({}, upstream)] if plugin.gathers else bundles, edge)
        if not paired:
            raise edge.origin.error(f"no variant of '{edge.stage}' pairs with the inputs before it")
    return paired


def _configure(entry: Entry, plugin: type[Stage], settings: Sequence[Setting], base: Path) -> Stage:
    try:
        return plugin.model_validate(assemble(settings), context={"base": base})
    except ValidationError as error:
        place, message = first_problem(error)
        if len(place) == 1 and message.startswith("unknown name"):  # it may be a misspelt keyword, too
            known = [field.alias or name for name, field in plugin.model_fields.items()]
            message = f"unknown name '{place[0]}'. {suggest(str(place[0]), [*known, *KEYWORDS])}"
        raise blame(settings, place, message) or entry.origin.error(message, place) from None


def _inputs(entry: Entry, stage: Stage, upstream: Sequence[Variant]) -> tuple[tuple[Variant, str], ...]:
    needs = stage.needs()

    def slot(kind: str) -> str:
        return kind if kind in needs or kind in stage.takes else "*"

    inputs = tuple(
        (one, kind) for one in dict.fromkeys(upstream) for kind in one.stage.outputs() if slot(kind) in needs
    )
    counts = Counter(slot(kind) for _, kind in inputs)
    for kind, count in needs.items():
        least, most, wording = _COUNTS[count]
        if not least <= counts[kind] <= most:
            sources = ", ".join(str(variant) for variant, given in inputs if slot(given) == kind)
            found = f"{counts[kind]}: {sources:.300}" if sources else "none. Name a stage that gives it under 'from:'"
            wanted = wording if kind == "*" else f"{wording} of kind {kind}"
            raise entry.keywords.get("from", entry.origin).error(f"{entry.uses} needs {wanted}, found {found}")
    return inputs
