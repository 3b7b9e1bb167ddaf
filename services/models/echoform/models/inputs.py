"""Lining up a model's inputs, and refusing data that differs from what it was trained on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from echoform.contracts import Array, Data, Dataset, InputError
from echoform.contracts.data import rows_of
from echoform.contracts.kinds import schema_for
from echoform.contracts.model import Inputs, Signature
from echoform.contracts.stage import Count

from .mapping import mapped

_BLOCK_BYTES = 32 * 2**20
_HELD_BYTES = 128 * 2**20
_TOLERANCE = 1e-3  # of one step along the axis
_PROCESSING = {
    "background_removed": "background removal",
    "transform": "the learned transform that made them (give the first `bp` stage's model to the second)",
}
"""Attributes that change what the numbers mean."""


class Samples:
    """The inputs that a model uses, in the order of `needs`, matched by id to the samples of the first.

    A stored dataset is read only where its rows are asked for.
    """

    def __init__(self, given: Sequence[Data | Dataset], needs: Mapping[str, Count], model: str) -> None:
        self._sources: dict[str, Data | Dataset] = {}
        for kind, count in needs.items():
            found = [data for data in given if data.kind == kind]
            if kind == "model" or (not found and count in ("optional", "any")):
                continue
            if len(found) != 1:
                raise InputError(f"the model '{model}' needs one input of kind {kind}, found {len(found)}")
            self._sources[kind] = found[0]
        if not self._sources:
            raise InputError(f"the model '{model}' was given no samples of a kind that it uses: {', '.join(needs)}")
        ids = next(iter(self._sources.values())).columns["id"]
        if not len(ids):
            raise InputError(f"the model '{model}' was given no samples")
        self._rows = {kind: rows_of(ids, source.columns["id"], kind) for kind, source in self._sources.items()}
        self.columns = {
            name: column[self._rows[kind]]
            for kind, source in reversed(self._sources.items())
            for name, column in source.columns.items()
        }
        """Those of all inputs. Where two have the same one, the first counts."""
        self.first = self.read(slice(1))

    def __len__(self) -> int:
        return len(self.columns["id"])

    def read(self, rows: slice | Array) -> Inputs:
        return {kind: _read(source, self._rows[kind][rows]) for kind, source in self._sources.items()}

    def blocks(self) -> Iterator[Inputs]:
        """All samples in order, a bounded number of bytes at a time."""
        size = max(1, _BLOCK_BYTES // self._sample_bytes())
        return (self.read(slice(start, start + size)) for start in range(0, len(self), size))

    def hold(self, rows: Array) -> Inputs:
        """Like `read`, for rows that may not fit in memory."""
        is_large = len(rows) * self._sample_bytes() > _HELD_BYTES
        return {
            kind: mapped(source, self._rows[kind][rows], signature_of(self.first[kind]).array)
            if is_large and isinstance(source, Dataset)
            else _read(source, self._rows[kind][rows])
            for kind, source in self._sources.items()
        }

    def _sample_bytes(self) -> int:
        return sum(data[signature_of(data).array].nbytes for data in self.first.values())


def _read(source: Data | Dataset, rows: Array) -> Data:
    return source.take(rows) if isinstance(source, Data) else source.read(rows)


def signature_of(data: Data) -> Signature:
    """The main array is the first in the kind's schema that has a row for each sample."""
    main = next(name for name, spec in schema_for(data.kind).arrays.items() if spec.axes[0] == "sample")
    axes = data.axes_of(main)[1:]
    along_axes = [name for name in data.arrays if data.axes_of(name) in [(axis,) for axis in axes]]
    return Signature(
        array=main,
        axes=axes,
        shape=data[main].shape[1:],
        is_complex=np.iscomplexobj(data[main]),
        coordinates={name: tuple(np.asarray(data[name]).tolist()) for name in along_axes},
        attributes=schema_for(data.kind).model_validate(data.attributes).model_dump(mode="json"),
    )


def check_like_training(data: Data, expected: Signature, uses_phase: bool = True) -> None:
    given = signature_of(data)
    if not uses_phase:
        given = given.model_copy(update={"is_complex": expected.is_complex})
    for subject, wanted, found in _differences(data.kind, expected, given):
        raise InputError(
            f"the {data.kind} differ from the model's training data in {subject}: expected {wanted}, found {found}"
        )


def _differences(kind: str, expected: Signature, found: Signature) -> Iterable[tuple[str, object, object]]:
    if expected.pols != found.pols:
        yield "polarizations", ", ".join(expected.pols), ", ".join(found.pols)
    if len(expected.axes) != len(found.axes):
        yield "axes", expected.axes, found.axes
    for axis, wanted_length, length in zip(expected.axes, expected.shape, found.shape, strict=True):
        if wanted_length != length:
            yield f"length along '{axis}'", wanted_length, length
    if expected.is_complex != found.is_complex:
        names = {True: "complex values", False: "real values"}
        yield "type", names[expected.is_complex], names[found.is_complex]
    for name in sorted(expected.coordinates.keys() & found.coordinates.keys()):
        wanted, values = np.array(expected.coordinates[name]), np.array(found.coordinates[name])
        if wanted.dtype.kind == "U":
            for index in np.flatnonzero(wanted != values):
                yield f"'{name}'", wanted[index], values[index]
            continue
        units = schema_for(kind).spec(name).units or ""
        wanted_step, step = (np.ptp(axis) / max(1, len(axis) - 1) for axis in (wanted, values))
        if abs(step - wanted_step) > _TOLERANCE * wanted_step:
            subject = "range cell" if name == "range" else f"the step of '{name}'"
            yield subject, f"{wanted_step:.5g} {units}", f"{step:.5g} {units}"
        # Distances may count from another origin, but another band is another radar.
        if units != "m" and abs(values[0] - wanted[0]) > wanted_step:
            yield f"the first '{name}'", f"{wanted[0]:.6g} {units}", f"{values[0]:.6g} {units}"
    for name, subject in _PROCESSING.items():
        if expected.attributes.get(name) != found.attributes.get(name):
            yield subject, expected.attributes.get(name), found.attributes.get(name)
