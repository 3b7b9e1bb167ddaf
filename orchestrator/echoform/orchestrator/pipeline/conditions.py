"""`conditions`: changes to the stages that a stage takes from, each of which gives it another set of inputs."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from echoform.contracts import Stage
from echoform.contracts.errors import suggest
from echoform.contracts.yaml_file import dotted

from .file import Entry
from .pairing import Bundle
from .settings import Key, Setting, assemble
from .sweeps import MAX_VARIANTS, SweepAxis, make_axis, show
from .variant import Variant, configure

_EXPECTED = "expected a list of conditions, such as [{profiles.snr_db: [5, 10]}, {echoes.theta: 85}]"


@dataclass(frozen=True, eq=False)
class ConditionAxis(SweepAxis):
    """Its labels are mappings, from the key of each changed parameter to that value's label."""

    changes: Sequence[Sequence[Setting]]
    """For each choice. A key starts with the name of the stage that it changes."""

    def chosen(self, index: int) -> dict[Key, Any]:
        return {(self.name_for(stage), *key): label for (stage, *key), label in self.labels[index].items()}

    def name_for(self, stage: str) -> str:
        """Of a stage that is run again under these conditions."""
        return f"{stage}@{self.key[0]}"

    def changes_to(self, stage: str, index: int) -> list[Setting]:
        own = [replace(change, key=change.key[1:]) for change in self.changes[index] if change.key[0] == stage]
        return sorted(own, key=lambda change: len(change.key))


def _learns(stage: Stage) -> bool:
    """What was learned or split stays as it is under a condition. Otherwise the test would be of another model."""
    return not {"model", "split"}.isdisjoint(stage.outputs())


def _is_kept(stage: Stage) -> bool:
    """Whether it gives no data of its own. One that gives data and a model is run again, to apply that model."""
    return _learns(stage) and {"model", "split", "predictions"}.issuperset(stage.outputs())


def read_conditions(entry: Entry, stages: Sequence[str]) -> ConditionAxis | None:
    """Each item of the list is a sweep of its own. `stages` are the names that its keys may start with."""
    given = entry.keywords.get("conditions")
    if given is None or given.value in (None, []):
        return None
    if not isinstance(given.value, list):
        raise given.error(_EXPECTED)
    choices: list[Setting] = []
    labels, changes = [], []
    for item in given.items():
        if not isinstance(item.value, Mapping) or not item.value:
            raise item.error(_EXPECTED)
        axes = [make_axis(entry.name, _checked(item.within(name), stages)) for name in item.value]
        if len(choices) + math.prod(len(axis.choices) for axis in axes) > MAX_VARIANTS:
            raise item.error(f"there are more conditions than the limit of {MAX_VARIANTS:,}")
        for picked in itertools.product(*(zip(axis.choices, axis.labels, strict=True) for axis in axes)):
            changes.append([change for change, _ in picked])
            labels.append({change.key: label for change, label in picked})
            choices.append(replace(item, value=assemble(changes[-1])))
    text, count = Counter(show(choice.value) for choice in choices).most_common(1)[0]
    if count > 1:
        raise given.error(f"{text} is listed twice")
    return ConditionAxis((entry.name, "conditions"), choices, labels, changes)


def _checked(change: Setting, stages: Sequence[str]) -> Setting:
    if len(change.key) < 2:
        raise change.error(f"expected STAGE.PARAMETER, such as echoes.theta, found '{dotted(change.key)}'")
    if change.key[0] not in stages:
        raise change.error(f"unknown stage '{change.key[0]}'. {suggest(change.key[0], stages)}")
    return change


def under_conditions(
    axis: ConditionAxis, bundles: Sequence[Bundle], base: Path
) -> tuple[list[Bundle], dict[str, list[Variant]]]:
    """Each bundle under each condition; and the variants that are run again for that, after their own inputs."""
    leading = _leading_to([variant for bundle in bundles for variant in bundle.variants])
    again: dict[str, list[Variant]] = {axis.name_for(variant.entry.name): [] for variant in leading}
    stand_ins: list[dict[Variant, Variant]] = []
    for index, changes in enumerate(axis.changes):
        for change in changes:
            _check_change(change, axis.key[0], leading)
        stand_in: dict[Variant, Variant] = {}
        stand_ins.append(stand_in)
        for variant in leading:
            takes_changed = any(upstream in stand_in for upstream, _ in variant.inputs)
            if not _is_kept(variant.stage) and (takes_changed or axis.changes_to(variant.entry.name, index)):
                stand_in[variant] = _changed(variant, axis, index, stand_in, base)
                again[stand_in[variant].entry.name].append(stand_in[variant])
    changed = [
        Bundle({**bundle.point, axis: index}, tuple(stand_in.get(one, one) for one in bundle.variants))
        for bundle in bundles
        for index, stand_in in enumerate(stand_ins)
    ]
    return changed, {name: found for name, found in again.items() if found}


def _leading_to(variants: Iterable[Variant]) -> list[Variant]:
    """These variants and those upstream, as far as the first that is kept. Each comes after its inputs."""
    found: dict[Variant, None] = {}

    def visit(variant: Variant) -> None:
        if variant not in found:
            for upstream, _ in () if _is_kept(variant.stage) else variant.inputs:
                visit(upstream)
            found[variant] = None

    for variant in variants:
        visit(variant)
    return list(found)


def _check_change(change: Setting, tester: str, leading: Sequence[Variant]) -> None:
    name = change.key[0]
    stages = [variant.stage for variant in leading if variant.entry.name == name]
    if not stages:
        raise change.error(f"'{tester}' gets no data from '{name}', so this would change nothing. Add data to 'from:'")
    if any(map(_learns, stages)):
        raise change.error(f"conditions change the data, never a model or a split. To vary '{name}', give it a sweep")


def _changed(
    variant: Variant, axis: ConditionAxis, index: int, stand_in: Mapping[Variant, Variant], base: Path
) -> Variant:
    condition, name = axis.choices[index], variant.entry.name
    entry = replace(variant.entry, name=axis.name_for(name), origin=condition)
    changes = axis.changes_to(name, index)
    stage, settings = variant.stage, [*variant.settings, *changes]
    if changes:
        stage = configure(entry, type(stage), settings, base, blamed=changes)
    inputs = [(stand_in.get(upstream, upstream), kind) for upstream, kind in variant.inputs]
    if _learns(stage):
        if "model" not in stage.takes:
            raise condition.error(f"'{name}' would learn again from the changed data: it cannot apply its own model")
        inputs = [*((upstream, kind) for upstream, kind in inputs if kind != "model"), (variant, "model")]
    return Variant(entry, stage, settings, {**variant.point, axis: index}, tuple(inputs))
