"""Sweep axes: their values, how each is shown, and which of them a `where` picks."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from echoform.contracts.errors import suggest
from echoform.contracts.units import inclusive_range

from .settings import ABSENT, Key, Setting, as_mapping, look_up

MAX_VARIANTS = 10_000
_RANGE_KEYS = ("start", "stop", "step")
_NUMBER_AND_UNIT = re.compile(r"([-+]?\d*\.?\d+(?:[eE][-+]?\d\d?)?) *([^\d\s,.]*)")


@dataclass(frozen=True, eq=False)
class SweepAxis:
    key: Key
    """The stage's name, then the parameter's key."""
    choices: list[Setting]
    labels: list[Any]

    def chosen(self, index: int) -> dict[Key, Any]:
        """What this choice sets, and the label of the value."""
        return {self.key: self.labels[index]}


Point = Mapping[SweepAxis, int]
"""One choice on each of some axes."""


def make_axis(stage: str, sweep: Setting) -> SweepAxis:
    values = values_of(sweep)
    texts = Counter(json.dumps(as_mapping(value), sort_keys=True) for value in values)
    if len(texts) < len(values):
        raise sweep.error(f"{show(json.loads(texts.most_common(1)[0][0]))} is listed twice")
    choices = sweep.items() if isinstance(sweep.value, list) else [replace(sweep, value=value) for value in values]
    return SweepAxis((stage, *sweep.key), choices, _labels(values))


def values_of(setting: Setting) -> list[Any]:
    """A list, a range with its stop included, or one value."""
    if isinstance(setting.value, Mapping) and not setting.value.keys().isdisjoint(_RANGE_KEYS):
        return _expand_range(setting)
    if setting.value == []:
        raise setting.error("the list is empty")
    return setting.value if isinstance(setting.value, list) else [setting.value]


def matches(value: Any, wanted: Any) -> bool:
    """Whether `where` picks this value. A name or a mapping picks every mapping that contains it."""
    if isinstance(value, Mapping) or isinstance(wanted, Mapping):
        parts = as_mapping(wanted)
        return isinstance(parts, Mapping) and all(matches(look_up(value, (k,)), part) for k, part in parts.items())
    if isinstance(value, str) and isinstance(wanted, str):
        return value.casefold() == wanted.casefold()
    return bool(value == wanted)


def show(value: Any) -> str:
    """A value as short text."""
    if isinstance(value, Mapping):
        parts = [f"{key}={show(part)}" for key, part in _flatten(value).items() if key != "name"]
        return " ".join([show(value["name"]), *parts] if "name" in value else parts) or "default"
    if isinstance(value, list):
        return f"[{', '.join(map(show, value))}]"
    return value if isinstance(value, str) else json.dumps(value)


def _expand_range(setting: Setting) -> list[Any]:
    ends = {"step": 1, **setting.value}
    numbers, units = {}, set()
    for name in (*ends, *_RANGE_KEYS):
        if name not in _RANGE_KEYS:
            raise setting.error(f"unknown name '{name}'. {suggest(name, _RANGE_KEYS)}", (name,))
        if not (match := _NUMBER_AND_UNIT.fullmatch(str(ends.get(name)))):
            raise setting.error(f"expected a number, found {ends.get(name, 'nothing')}", (name,))
        numbers[name] = float(match[1])
        units.add(match[2])
    if len(units) > 1:
        raise setting.error("give start, stop and step in one unit")
    if numbers["step"] and (numbers["stop"] - numbers["start"]) / numbers["step"] >= MAX_VARIANTS:
        raise setting.error(f"the range has more values than the limit of {MAX_VARIANTS:,}")
    with setting.blamed():
        values = inclusive_range(**numbers)
    if unit := units.pop():
        return [f"{value:.15g} {unit}" for value in values]
    if isinstance(ends["start"], int) and isinstance(ends["step"], int):
        return [ends["start"] + index * ends["step"] for index in range(len(values))]
    return values


def _labels(values: list[Any]) -> list[Any]:
    """Plain values stand for themselves. A mapping shows as its name, and whatever tells it from its namesakes."""
    flat = [_flatten(mapping) if isinstance(mapping := as_mapping(value), Mapping) else {} for value in values]
    shared: dict[str, dict[str, Any]] = {}
    for parts in flat:
        common = shared.setdefault(show(parts.get("name")), parts)
        shared[show(parts.get("name"))] = {key: part for key, part in common.items() if parts.get(key, ABSENT) == part}
    labels = []
    for value, parts in zip(values, flat, strict=True):
        common = shared[show(parts.get("name"))]
        telling = {key: part for key, part in parts.items() if key == "name" or key not in common}
        labels.append(show(telling or parts) if isinstance(value, Mapping) else value)
    return labels


def _flatten(mapping: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in mapping.items():
        inner = _flatten(value) if isinstance(value, Mapping) else {}
        flat |= {f"{key}.{name}": part for name, part in inner.items()} or {key: value}
    return flat
