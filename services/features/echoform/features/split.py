"""The `split` stage: which samples train a model, which stop its training, and which test it."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from echoform.contracts import Array, Data, InputError, Job, Stage
from echoform.contracts.errors import suggest
from echoform.contracts.fingerprints import as_text
from echoform.contracts.identity import CARRIED, Columns, identified
from echoform.contracts.parameters import Labels
from echoform.contracts.stage import Count
from echoform.contracts.units import Degrees
from echoform.signal import grouping
from echoform.signal.grouping import sectors
from echoform.signal.holdout import Holdout

from .dealing import Amount, deal
from .near_copies import near_copies

__all__ = ["Split", "sectors"]

_ASK_FOR_GROUP = (
    "Samples that are nearly equal count as one recording, and stay in one part. "
    "Say which belong together, with a column `group`: give each recording or object its own."
)


def _read_amount(value: Any) -> Any:
    if isinstance(value, str) and value.strip().endswith("%"):
        return float(value.strip()[:-1]) / 100
    if isinstance(value, list | tuple):
        return tuple(map(str, value))
    if isinstance(value, bool) or not isinstance(value, int | float) or value < 0 or (value > 1 and value % 1):
        raise ValueError(f"expected a share such as 0.2, a number of samples, or a list such as [{value}]")
    if value == 1:
        raise ValueError("1 could mean one sample or all of them: give a share under 1, or a list such as [1]")
    return value


HeldOut = Annotated[
    float | tuple[str, ...], BeforeValidator(_read_amount, json_schema_input_type=float | str | list[float | str])
]


class Split(Stage):
    """Divides samples into train, validation and test parts, keeping near copies together and classes in proportion."""

    takes: ClassVar[Mapping[str, Count]] = {"*": "one"}
    gives: ClassVar[tuple[str, ...]] = ("split",)
    requires: ClassVar[tuple[str, ...]] = ("scipy",)

    by: str | None = None
    """What stays together: `sector` of abs(phi), any column such as `group` or `day`, or nothing with `random`.
    By default `object` if any label has several, else the first that the data allows of your `group`, sector, scene
    and random. Your `group` and the copies of a recording always stay together."""
    width: Annotated[Degrees, Field(gt=0)] | None = None
    """Of a sector. By default 12 degrees, or less where that would leave fewer than five sectors."""
    test: HeldOut = 0.2
    """A share of the samples, a number of samples, or a list of the column's values (of angles, for sectors)."""
    validation: HeldOut = 0.2
    """Given as `test` is."""
    unknown: Labels = ()
    """Classes to hold out whole. No model learns them, and the report says how well each answers `unknown` for them."""
    repeat: int = Field(default=1, ge=1, le=1000)
    """Sweep it for other splits. Each repeat tests what the earlier ones tested least."""
    folds: int | None = Field(default=None, ge=2)
    """Cross-validation: the number of folds. Over a sweep of `fold`, each unit is tested exactly once."""
    fold: int | None = Field(default=None, ge=1)
    """The fold that is the test part, from 1 to `folds`."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.folds is None) != (self.fold is None) or (self.fold or 0) > (self.folds or 0):
            folds = self.folds or self.fold
            raise ValueError(
                f"folds goes with a fold from 1 to folds: sweep: {{fold: {{start: 1, stop: {folds}, step: 1}}}}"
            )
        if self.folds and self.test != type(self).model_fields["test"].default:
            raise ValueError("with folds, the test part is one fold: leave out test")
        test = 1 / self.folds if self.folds else self.test
        if sum(share for share in (test, self.validation) if isinstance(share, float) and share < 1) >= 1:
            raise ValueError("test and validation leave nothing to train on")
        return self

    def is_random(self) -> bool:
        return True

    def run(self, job: Job, task: None) -> list[Data]:
        source = job.inputs[0].dataset
        if not len(source):
            raise InputError(f"the {source.kind} dataset has no samples to split")
        own, alike = identified(source), near_copies(source)
        columns = grouping.tied(own, alike)
        is_unknown = _of_classes(self.unknown, columns)
        # The other classes are split as they would be if these were not there.
        by, known_part, known_unit = self._assign(_rows(columns, ~is_unknown), job.seed, bool(alike))
        part, unit = np.full(len(source), "unknown", dtype=object), np.empty(len(source), dtype=object)
        part[~is_unknown], unit[~is_unknown] = known_part, known_unit
        if is_unknown.any():  # nothing is split by these units, but intervals count them
            unit[is_unknown] = grouping.default_units(_rows(columns, is_unknown))[2]
        kept = {name: column for name, column in own.items() if name in ("id", "label", *CARRIED)}
        attributes = {"by": by, "unknown": list(self.unknown), "copies": grouping.count_copies(own["fingerprint"])}
        attributes |= {"repeat": self.repeat, "fold": self.fold, "folds": self.folds}
        return [Data("split", {"part": part.astype(str), "unit": unit.astype(str)}, kept, attributes)]

    def _assign(self, columns: Columns, seed: int, has_near_copies: bool) -> tuple[str, Array, Array]:
        """What it splits by, and each sample's part and unit."""
        by, name, unit = self._units(columns)
        label = columns.get("label", np.full(len(unit), "all")).reshape(len(unit), -1)[:, 0]
        lost = np.setdiff1d(grouping.with_several(label, name), grouping.with_several(label, unit))
        if has_near_copies and lost.size:
            raise InputError(f"the class '{lost[0]}' leaves nothing to test on. {_ASK_FOR_GROUP}")
        test, validation = (_resolved(amount, by, name, unit, columns) for amount in (self.test, self.validation))
        why = "those that share a `group`, a recording or the thing that they show count as one"
        try:
            assigned = deal(
                unit,
                columns.get("label"),
                test=test,
                validation=validation,
                repeat=self.repeat,
                folds=self.folds,
                fold=self.fold or 1,
                seed=seed,
                noun="sample" if by == "random" else by,
            )
        except InputError as error:
            raise InputError(f"{error} ({why})" if (unit != name).any() else str(error)) from None
        part = Holdout({**columns, "part": assigned, "unit": unit}, by).settled()
        if "test" in assigned and "test" not in part:
            raise InputError(
                f"a split by {by} leaves nothing to test on: each held-out sample shares its `group` or a recording "
                "with a training sample. Split by something else, or give the column `group` another name"
            )
        return by, part, unit

    def _units(self, columns: Columns) -> tuple[str, Array, Array]:
        by = self.by
        if by is None:
            by, name, unit = grouping.default_units(columns)
            listed = [value for held in (self.test, self.validation) if isinstance(held, tuple) for value in held]
            if self.width is None and np.isin(listed, name).all():
                return by, name, unit
            # A width, or a list of angles or groups, says what is meant.
            finer = grouping.within_objects(columns)
            by = "object" if finer == "random" and by == "object" else finer
        if self.width is not None and by != "sector":
            raise InputError(f"width is a sector's, and this split is by {by}")
        return by, *grouping.units_by(by, columns, self.width)


def _rows(columns: Columns, chosen: Array) -> Columns:
    return {name: column[chosen] for name, column in columns.items()}


def _of_classes(classes: tuple[str, ...], columns: Columns) -> Array:
    """(sample,) whether each shows one of these classes, which can be held out whole."""
    if not classes:
        return np.zeros(len(columns["id"]), dtype=bool)
    if "label" not in columns:
        raise InputError("unknown: the samples have no column 'label'")
    labels = np.setdiff1d(columns["label"], [""]).tolist()
    for name in classes:
        if name not in labels:
            raise InputError(f"unknown: no sample has the label '{name}'. {suggest(name, labels)}")
    chosen = np.isin(columns["label"], classes).reshape(len(columns["id"]), -1).any(axis=1)
    if (left := len(np.setdiff1d(columns["label"][~chosen], [""]))) < 2:
        raise InputError(f"unknown: a model needs two classes to learn, and this leaves {left}")
    learned = Holdout({**columns, "part": np.where(chosen, "unknown", "train")}, None)
    if (met := columns["id"][chosen & (learned.settled() != "unknown")]).size:
        raise InputError(
            f"unknown: the sample '{met[0]}' cannot be held out, because another class has a copy of it, its `group` "
            "or the thing that it shows. Remove one of the two, or correct its label"
        )
    return np.asarray(chosen)


def _resolved(amount: Amount, by: str, name: Array, unit: Array, columns: Columns) -> Amount:
    """The amount, with the values that the user listed turned into the names of their units."""
    if not isinstance(amount, tuple):
        return amount
    unit_of = dict(zip(name.tolist(), unit.tolist(), strict=True))
    if by == "sector":
        unit_of |= dict(zip(as_text(grouping.folded(columns["phi"])).tolist(), unit.tolist(), strict=True))
    names = []
    for value in amount:
        found = unit_of.get(value, unit_of.get(value.removesuffix(".0")))
        if found is None:
            raise InputError(f"no sample has the {by} '{value}'. {suggest(value, np.unique(name)[:50].tolist())}")
        names.append(found)
    return names
