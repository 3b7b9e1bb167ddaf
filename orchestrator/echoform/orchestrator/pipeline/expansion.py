"""Every variant of every stage, with its parameters and the kinds of its inputs checked."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence

from echoform.contracts import Stage
from echoform.contracts.plugins import load_plugin

from .conditions import read_conditions, under_conditions
from .file import Entry, PipelineFile
from .pairing import Bundle, bundles_of, pair
from .sweeps import MAX_VARIANTS, make_axis
from .variant import Variant, configure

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
        with entry.keywords["uses"].blamed():
            plugin = load_plugin("stages", entry.uses, Stage, pipeline.base)  # type: ignore[type-abstract]
        bundles = _input_bundles(entry, plugin, variants, pipeline.entries)
        axes = [make_axis(name, sweep) for sweep in entry.sweeps.values()]
        if conditions := read_conditions(entry, list(pipeline.entries)):
            _check_total(entry, variants, len(bundles) * len(conditions.choices))
            bundles, again = under_conditions(conditions, bundles, pipeline.base)
            variants |= again
        _check_total(entry, variants, len(bundles) * math.prod(len(axis.choices) for axis in axes))
        stages = []
        for indices in itertools.product(*(range(len(axis.choices)) for axis in axes)):
            point = dict(zip(axes, indices, strict=True))
            settings = entry.all_settings([axis.choices[index] for axis, index in point.items()])
            stage = configure(entry, plugin, settings, pipeline.base)
            stages.append((point, settings, stage.under_conditions() if conditions else stage))
        variants[name] = [
            Variant(entry, stage, settings, {**bundle.point, **point}, _inputs(entry, stage, bundle.variants))
            for bundle in bundles
            for point, settings, stage in stages
        ]
        _check_all_used(entry, bundles, variants[name])
    return variants


def _check_all_used(entry: Entry, bundles: Sequence[Bundle], variants: Sequence[Variant]) -> None:
    """In a sweep, such as one over models, an input may serve only some variants."""
    used = {upstream.entry.name for variant in variants for upstream, _ in variant.inputs}
    for given in (one for bundle in bundles for one in bundle.variants if one.entry.name not in used):
        raise entry.keywords["from"].error(
            f"'{given.entry.name}' gives {' and '.join(given.stage.outputs())}, but with these parameters {entry.uses} "
            f"uses only {' and '.join(variants[0].stage.needs())}. Take it out of 'from:'"
        )


def _check_total(entry: Entry, variants: Mapping[str, Sequence[Variant]], more: int) -> None:
    if (total := sum(map(len, variants.values())) + more) > MAX_VARIANTS:
        raise entry.origin.error(f"it brings the pipeline to {total:,} variants; the limit is {MAX_VARIANTS:,}")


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
            raise edge.origin.error(f"no variant of '{edge.stage}' has the same swept values as the inputs before it")
    return paired


def _inputs(entry: Entry, stage: Stage, upstream: Sequence[Variant]) -> tuple[tuple[Variant, str], ...]:
    needs = stage.needs()

    def slot(kind: str) -> str:
        return kind if kind in needs or kind in stage.takes else "*"

    inputs = tuple(
        (one, kind)
        for one in dict.fromkeys(upstream)
        for kind in stage.usable(one.stage.outputs())
        if slot(kind) in needs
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
