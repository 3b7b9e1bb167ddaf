"""Cutting scans of several objects into one piece for each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from echoform.contracts import Array, Data, InputError, Job, Stage
from echoform.contracts.stage import Count
from echoform.signal.rail import piece_positions

from .background import Background, read_without_background, scene_blocks


def segment(scans: Data, width: int | None = None, every: int = 1) -> Data:
    """Cut the rail into equal shares, and take `width` positions from the middle of each, or every n-th of them.

    There is a share for each slot of the per-slot columns, or else as many as `width` allows. A piece takes its slot's
    values and its scan's other columns. Slots with an empty label give no piece.
    """
    kept = _positions_of_pieces(scans, width)[:, ::every]  # (piece, position)
    count = len(kept)
    along = scans["position"][kept] - scans["position"][kept[:, :1]]
    if not np.allclose(along, along[0], rtol=0, atol=1e-4):
        raise InputError("the positions are so unevenly spaced that the pieces would differ by more than 0.1 mm")

    signal = np.moveaxis(scans["signal"][..., kept], -2, 1)  # (sample, piece, pol, sweep, position)
    columns = {
        name: column.ravel() if column.ndim == 2 else column.repeat(count) for name, column in scans.columns.items()
    }
    if "group" not in columns:
        columns["group"] = columns["scene"] = columns["id"]
    if count > 1:
        columns["piece"] = np.tile(np.arange(1, count + 1), len(scans))
        for key in {"id", "fingerprint"} & columns.keys():
            columns[key] = np.array([f"{name}/{n}" for name, n in zip(columns[key], columns["piece"], strict=True)])
    columns["rail_start"] = columns.get("rail_start", 0.0) + np.tile(scans["position"][kept[:, 0]], len(scans))
    arrays = {**scans.arrays, "signal": signal.reshape(-1, *signal.shape[2:]), "position": along[0]}
    pieces = replace(scans, arrays=arrays, columns=columns)
    return pieces.take(columns["label"] != "") if "label" in scans and scans["label"].ndim == 2 else pieces


def _positions_of_pieces(scans: Data, width: int | None) -> Array:
    positions = len(scans["position"])
    slots = next((column.shape[1] for column in scans.columns.values() if column.ndim == 2), None)
    count = slots or (max(1, positions // width) if width else 1)
    width = width or max(1, positions // count)
    if count * width > positions:
        raise InputError(
            f"{count} piece(s) of {width} positions do not fit in a scan of {positions}: "
            f"the most is width: {positions // count}"
        )
    return piece_positions(positions, count, width)


class Segment(Stage):
    """Cut each scan into pieces that show one object each. The pieces of a scene share a `group`."""

    takes: ClassVar[Mapping[str, Count]] = {"scans": "one"}
    gives: ClassVar[tuple[str, ...]] = ("scans",)

    width: int | None = Field(None, ge=1)
    """Positions in a piece. By default the rail is shared out among the labels' slots."""
    every: int = Field(1, ge=1)
    """Keep only every n-th position of a piece, as a quick scan does."""
    background: Background = "none"
    """What to subtract before cutting, as in `backproject`."""

    def plan(self, job: Job) -> Sequence[Array]:
        return scene_blocks(job.one("scans"))

    def run(self, job: Job, task: Array) -> Sequence[Data]:
        return [segment(read_without_background(job.one("scans"), task, self.background), self.width, self.every)]
