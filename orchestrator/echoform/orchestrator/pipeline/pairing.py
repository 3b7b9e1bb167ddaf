"""Which variants of its inputs each variant of a stage gets."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from echoform.contracts.errors import suggest
from echoform.contracts.yaml_file import dotted

from .file import Edge, Entry
from .settings import ABSENT, Setting, assemble, look_up, starts_with
from .sweeps import MAX_VARIANTS, Point, SweepAxis, matches, show, values_of
from .variant import Variant


@dataclass(frozen=True)
class Bundle:
    """Upstream variants that go into one job together, and the point on the axes that they leave open."""

    point: Point
    variants: tuple[Variant, ...]


def bundles_of(edge: Edge, variants: Sequence[Variant], entries: Mapping[str, Entry]) -> list[Bundle]:
    """One bundle for each variant; or, with `where`, the picked variants grouped by the axes that it does not name."""
    axes = list(variants[0].point)
    for criterion in edge.where:
        axis, picked = _pick(criterion, edge.stage, list(variants[0].point), entries)
        if axis:
            axes = [other for other in axes if other is not axis]
            kept = [variant for variant in variants if variant.point[axis] in picked]
            if not kept:
                raise criterion.error("no variant has this value together with the values before it in 'where'")
            variants = sorted(kept, key=lambda variant: picked[variant.point[axis]])
    groups: dict[tuple[int, ...], list[Variant]] = defaultdict(list)
    for variant in variants:
        groups[tuple(variant.point[axis] for axis in axes)].append(variant)
    return [Bundle(dict(zip(axes, key, strict=True)), tuple(group)) for key, group in sorted(groups.items())]


def pair(left: Sequence[Bundle], right: Sequence[Bundle], edge: Edge) -> list[Bundle]:
    """Every two bundles that agree on the axes that they share."""
    shared = [axis for axis in left[0].point if axis in right[0].point]
    partners: dict[tuple[int, ...], list[Bundle]] = defaultdict(list)
    for bundle in right:
        partners[tuple(bundle.point[axis] for axis in shared)].append(bundle)
    paired: list[Bundle] = []
    for one in left:
        for other in partners[tuple(one.point[axis] for axis in shared)]:
            paired.append(Bundle({**one.point, **other.point}, one.variants + other.variants))
        if len(paired) > MAX_VARIANTS:
            raise edge.origin.error(f"the sweeps of these inputs give more variants than the limit of {MAX_VARIANTS:,}")
    return paired


def _pick(
    criterion: Setting, stage: str, axes: Sequence[SweepAxis], entries: Mapping[str, Entry]
) -> tuple[SweepAxis | None, dict[int, int]]:
    """The axis that a criterion is about, and the rank of each choice that it picks.

    The key is one of the stage's own, or an ancestor's with or without that stage's name in front.
    """
    wanted = values_of(criterion)
    ancestors = dict.fromkeys(axis.key[0] for axis in axes)
    keys = [(stage, *criterion.key), criterion.key]
    inherited = [(name, *criterion.key) for name in ancestors]
    for candidates in ([keys[0]], [keys[1]], inherited):
        found = [(axis, key) for key in candidates for axis in axes if starts_with(key, axis.key)]
        if len({key for _, key in found}) > 1:
            raise criterion.error(
                f"several stages are swept on this. Say which is meant: {' or '.join(dotted(key) for _, key in found)}"
            )
        if found:
            axis, key = max(found, key=lambda match: len(match[0].key))
            values = [look_up(choice.value, key[len(axis.key) :]) for choice in axis.choices]
            return axis, _rank(criterion, values, wanted)
    # `--set` may have turned the sweep into one value, which the criterion can still ask for.
    for name, *rest in keys:
        fixed = look_up(assemble(entries[name].all_settings()), tuple(rest)) if name in entries and rest else ABSENT
        if fixed is not ABSENT:
            return None, _rank(criterion, [fixed], wanted)
    names = [dotted(axis.key).removeprefix(f"{stage}.") for axis in axes]
    raise criterion.error(
        f"'{stage}' is not swept on '{dotted(criterion.key)}'. {suggest(dotted(criterion.key), names)}"
    )


def _rank(criterion: Setting, values: Sequence[Any], wanted: Sequence[Any]) -> dict[int, int]:
    picked: dict[int, int] = {}
    for rank, one in enumerate(wanted):
        found = [index for index, value in enumerate(values) if matches(value, one)]
        if not found:
            known = [show(value) for value in values if value is not ABSENT]
            raise criterion.error(f"no variant has the value {show(one)}. {suggest(show(one), known)}")
        picked = dict.fromkeys(found, rank) | picked
    return picked
