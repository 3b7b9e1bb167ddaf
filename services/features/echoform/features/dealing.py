"""Assigning whole units (sectors, scenes, objects or single samples) to parts, class by class."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import Array, InputError
from echoform.contracts.randomness import generator

Mask = NDArray[np.bool_]
Amount = float | Sequence[str]
"""A share of the samples (under 1), a number of samples, or the names of units."""


def deal(
    unit: Array,
    label: Array | None = None,
    *,
    test: Amount = 0.2,
    validation: Amount = 0.2,
    repeat: int = 1,
    folds: int | None = None,
    fold: int = 1,
    seed: int = 0,
    noun: str = "unit",
) -> NDArray[np.str_]:
    """(sample,) train, validation or test, the same for samples of one `unit` and in any row order.

    `label` is (sample,) or (sample, slot). Each class is trained on; then it is tested, and then validated, where it
    has units left for that. Successive repeats test the units that were tested least. With `folds`, the test part is
    that `fold`, from 1, and each unit is in exactly one. `noun` is what errors call a unit.
    """
    units = _Units(unit, np.full(len(unit), "") if label is None else label, noun)
    named_validation = units.named(validation)
    tested = units.named(test)
    if (tested & named_validation).any():
        raise InputError(f"the {noun} '{units.names[tested & named_validation][0]}' is named for test and validation")
    if folds is not None:
        tested = units.fold(fold, folds, units.shuffled(seed, "test", repeat))
    elif not isinstance(test, Sequence) and test > 0:
        times = np.zeros(len(units.names), dtype=int)
        for number in range(1, repeat + 1):
            order = units.shuffled(seed, "test", number)
            least_tested_first = order[np.argsort(times[order], kind="stable")]
            tested = units.draw(units.samples_in(test), least_tested_first, ~named_validation)
            times += tested
        if not tested.any():
            raise InputError(
                f"nothing can be held out for testing: there {units.census()}, and each is the only one that some "
                "class could be trained on. Add data, or split by something else, such as `by: random`"
            )
    validated = named_validation & ~tested
    if not isinstance(validation, Sequence) and validation > 0:
        validated = units.draw(units.samples_in(validation), units.shuffled(seed, "validation", repeat, fold), ~tested)
    untrained = units.counts[~(tested | validated)].sum(axis=0) == 0
    untrained &= (units.classes != "") | untrained.all()  # an empty label is no class
    if untrained.any():
        held = units.names[units.counts[:, untrained.argmax()] > 0]
        raise InputError(
            f"the class '{units.classes[untrained][0]}' cannot be trained: every {noun} that has it is held out "
            f"({', '.join(held[:5])}{', ...' if len(held) > 5 else ''}). It needs samples in another {noun}."
        )
    return np.where(tested, "test", np.where(validated, "validation", "train"))[units.of_sample]


class _Units:
    """The units in the order of their names, and how many samples of each class they hold."""

    def __init__(self, unit: Array, label: Array, noun: str) -> None:
        self.noun = noun
        self.names, self.of_sample, self.sizes = np.unique(unit, return_inverse=True, return_counts=True)
        self.classes, class_of = np.unique(label, return_inverse=True)
        self.counts = np.zeros((len(self.names), len(self.classes)), dtype=int)
        np.add.at(self.counts, (self.of_sample[:, None], class_of.reshape(len(unit), -1)), 1)

    def census(self) -> str:
        return f"is 1 {self.noun}" if len(self.names) == 1 else f"are {len(self.names)} {self.noun}s"

    def shuffled(self, seed: int, *purpose: str | int) -> NDArray[np.intp]:
        return generator(seed, "split", *purpose).permutation(len(self.names))

    def named(self, amount: Amount) -> Mask:
        return np.isin(self.names, amount) if isinstance(amount, Sequence) else np.zeros(len(self.names), dtype=bool)

    def samples_in(self, amount: float) -> float:
        total = len(self.of_sample)
        if amount >= total:
            raise InputError(f"cannot hold out {amount:g} samples: there are {total}")
        return amount if amount >= 1 else amount * total

    def fold(self, fold: int, folds: int, order: NDArray[np.intp]) -> Mask:
        if folds > len(self.names):
            raise InputError(f"{folds} folds need as many {self.noun}s, and there {self.census()}")
        left = np.ones(len(self.names), dtype=bool)
        for to_come in range(folds - 1, 0, -1):
            drawn = self.draw(self.sizes[left].sum() / (to_come + 1), order, left, reserve=to_come)
            if folds - to_come == fold:
                return drawn
            left &= ~drawn
        return left

    def draw(self, wanted: float, order: NDArray[np.intp], free: Mask, reserve: int | None = None) -> Mask:
        """Free units with about `wanted` samples, taken in `order` for whichever class lags most behind its share.

        Every class gets a unit and keeps one. A fold instead leaves `reserve` units of any class to the later folds.
        """
        order = order[free[order]]
        available = self.counts[order].sum(axis=0)
        queues = {int(c): iter(order[self.counts[order, c] > 0].tolist()) for c in np.flatnonzero(available)}
        keeping = available if reserve is None else self.counts.sum(axis=0)
        drawn, taken = np.zeros_like(free), np.zeros_like(available)
        samples, units_left = 0, len(order)
        while queues and units_left > (reserve or 0):
            # Sainte-Lague's rule, after each class has had its first turn.
            lagging = min(queues, key=lambda c: (taken[c] > 0 or reserve is not None, (taken[c] + 0.5) / available[c]))
            unit = next(queues[lagging], None)
            if unit is None:
                del queues[lagging]
                continue
            exhausts = ((taken + self.counts[unit] == keeping) & (self.counts[unit] > 0)).any()
            if drawn[unit] or (exhausts and (reserve is None or samples)):
                continue
            needed = not (taken[lagging] if reserve is None else samples)
            if not needed and samples + self.sizes[unit] / 2 >= wanted:
                break
            drawn[unit] = True
            taken += self.counts[unit]
            samples, units_left = samples + self.sizes[unit], units_left - 1
        return drawn
