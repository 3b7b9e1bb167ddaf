"""The `split` stage: which samples train a model, which stop its training, and which test it."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from echoform.contracts import Array, Data, InputError, Job, Stage
from echoform.contracts.errors import suggest
from echoform.contracts.stage import Count
from echoform.contracts.units import Degrees

from .dealing import Amount, deal

SECTOR_WIDTH = 12.0  # degrees
_FEWEST_SECTORS = 5


def folded(phi: Array) -> NDArray[np.float64]:
    """abs(phi) in 0..180 degrees, rounded so that 350, -10 and a single-precision 10 are one angle."""
    return np.asarray(np.abs((np.asarray(phi, dtype=np.float64) + 180) % 360 - 180).round(3), dtype=np.float64)


def sectors(phi: Array, width: float | None = None) -> NDArray[np.str_]:
    """(sample,) the sector of abs(phi), named by the angles in it, such as `24..35`. Mirror twins share one.

    By default sectors are 12 degrees wide, or narrower where that would leave fewer than five.
    """
    angles, angle_of = np.unique(folded(phi), return_inverse=True)
    extent = angles[-1] - angles[0]
    width = width or min(SECTOR_WIDTH, extent / _FEWEST_SECTORS) or SECTOR_WIDTH
    last = max(0, math.ceil(extent / width - 1e-6) - 1)  # the final angle closes a sector instead of opening one
    number = np.minimum(np.floor((angles - angles[0]) / width + 1e-6), last)
    low, high = angles[np.searchsorted(number, number)], angles[np.searchsorted(number, number, side="right") - 1]
    return np.array([f"{a:g}" if a == b else f"{a:g}..{b:g}" for a, b in zip(low, high, strict=True)])[angle_of]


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
    """Deals samples into train, validation and test parts, keeping near copies together and classes in proportion."""

    takes: ClassVar[Mapping[str, Count]] = {"*": "one"}
    gives: ClassVar[tuple[str, ...]] = ("split",)

    by: str | None = None
    """What stays together: `sector` of abs(phi), any column such as `group` or `day`, or nothing with `random`.
    By default the first that the data allows of sector, group, object and random."""
    width: Annotated[Degrees, Field(gt=0)] | None = None
    """Of a sector. By default 12 degrees, or less where that would leave fewer than five sectors."""
    test: HeldOut = 0.2
    """A share of the samples, a number of samples, or a list of the column's values (of angles, for sectors)."""
    validation: HeldOut = 0.2
    """Given as `test` is."""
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
        columns = source.columns
        allowed = [by for by, column in (("sector", "phi"), ("group",) * 2, ("object",) * 2) if column in columns]
        by = self.by or next(iter(allowed), "random")
        unit = self._units(by, columns)
        part = deal(
            unit,
            columns.get("label"),
            test=self._resolved(self.test, by, unit, columns),
            validation=self._resolved(self.validation, by, unit, columns),
            repeat=self.repeat,
            folds=self.folds,
            fold=self.fold or 1,
            seed=job.seed,
            noun="sample" if by == "random" else by,
        )
        kept = {name: column for name, column in columns.items() if name in ("id", "label")}
        attributes = {"by": by, "repeat": self.repeat, "fold": self.fold, "folds": self.folds}
        return [Data("split", {"part": part, "unit": unit}, kept, attributes)]

    def _units(self, by: str, columns: Mapping[str, Array]) -> Array:
        if self.width is not None and by != "sector":
            raise InputError(f"width is a sector's, and this split is by {by}")
        name = {"sector": "phi", "random": "id"}.get(by, by)
        if name not in columns:
            choices = [*(["sector"] if "phi" in columns else []), "random", *(set(columns) - {"id"})]
            raise InputError(f"cannot split by '{by}': the samples have no column '{name}'. {suggest(by, choices)}")
        if columns[name].ndim != 1:
            raise InputError(f"cannot split by '{by}': each sample has several values of it")
        return sectors(columns[name], self.width) if by == "sector" else _as_text(columns[name])

    def _resolved(self, amount: Amount, by: str, unit: Array, columns: Mapping[str, Array]) -> Amount:
        """The amount, with the values that the user listed turned into the names of their units."""
        if not isinstance(amount, tuple):
            return amount
        unit_of = {name: name for name in unit.tolist()}
        if by == "sector":
            unit_of |= dict(zip(_as_text(folded(columns["phi"])).tolist(), unit.tolist(), strict=True))
        names = []
        for value in amount:
            name = unit_of.get(value, unit_of.get(value.removesuffix(".0")))
            if name is None:
                raise InputError(f"no sample has the {by} '{value}'. {suggest(value, np.unique(unit)[:50].tolist())}")
            names.append(name)
        return names


def _as_text(values: Array) -> NDArray[np.str_]:
    text = values.astype(str)
    return np.array([x.removesuffix(".0") for x in text.tolist()]) if values.dtype.kind == "f" else text
