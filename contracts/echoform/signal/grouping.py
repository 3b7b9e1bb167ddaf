"""Units: samples that are not independent of each other. A split keeps each unit whole, and intervals count them."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import Array, InputError
from echoform.contracts.errors import suggest
from echoform.contracts.fingerprints import as_text, names_in
from echoform.contracts.identity import CARRIED, Columns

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


def own_groups(columns: Columns) -> Array:
    """(sample,) the `group` that the user gave, or empty. One that only repeats `scene` was filled in by default."""
    is_default = np.array_equal(columns.get("group", ()), columns.get("scene", ()))
    return np.where(is_default, "", names_in(columns, "group"))


def recordings(columns: Columns) -> dict[str, Array]:
    """The identity of each recording that a sample is made of, with the sample's `row`. Unknown names are empty.

    The pieces of a scene show different things, unless the user has grouped them.
    """
    rows, slots = np.nonzero(columns.get("member_fingerprint", np.full((len(columns["id"]), 1), "itself")))
    found = {name: columns[name][rows] for name in ("id", *CARRIED) if name in columns and columns[name].ndim == 1}
    found |= {name: columns[f"member_{name}"][rows, slots] for name in found if f"member_{name}" in columns}
    found |= {name: names_in(found, name) for name in ("thing", "fingerprint", "object", "piece")}
    thing, group = found["thing"], own_groups(columns)[rows]
    is_piece = (thing != "") & (found["piece"] != "") & (group == "")
    found["thing"] = np.where(is_piece, thing + ", piece " + found["piece"], thing)
    return found | {"row": rows, "group": group}


def tied(columns: Columns, near_copies: Mapping[str, str]) -> Columns:
    """The columns with one fingerprint for all that no split may part: a user's group, and near copies."""
    found, name = recordings(columns), "member_fingerprint" if "member_fingerprint" in columns else "fingerprint"
    alike = np.array([near_copies.get(own, "") for own in found["fingerprint"].tolist()])
    fingerprints = columns[name].copy()
    fingerprints[fingerprints != ""] = _joined(found["fingerprint"], found["group"], alike)
    return {**columns, name: fingerprints}


def units_by(by: str, columns: Columns, width: float | None = None) -> tuple[Array, Array]:
    """(sample,) each one's `sector`, its value in a column or, for `random`, its id; and the unit that this puts it in.

    Samples, groups or objects that share a recording are one unit, and so are groups or objects that show one thing.
    Days or sectors are not.
    """
    name = {"sector": "phi", "random": "id"}.get(by, by)
    if name not in columns:
        choices = [*(["sector"] if "phi" in columns else []), "random", *(set(columns) - {"id", "fingerprint"})]
        raise InputError(f"cannot split by '{by}': the samples have no column '{name}'. {suggest(by, choices)}")
    if columns[name].ndim != 1:
        raise InputError(f"cannot split by '{by}': each sample has several values of it")
    value = sectors(columns[name], width) if by == "sector" else as_text(columns[name])
    if by not in ("random", "group", "object", "thing"):
        return value, value
    found, unit = recordings(columns), np.where(value == "", columns["id"], value)
    shared = [found["fingerprint"]] if by == "random" else [found["fingerprint"], found["thing"]]
    unit[found["row"]] = _joined(unit[found["row"]], *shared)
    return value, unit


def within_objects(columns: Columns) -> str:
    """What keeps near copies together among the views of one object."""
    if "phi" in columns and not (own_groups(columns) != "").all():
        return "sector"
    return "group" if "group" in columns else "random"


def default_units(columns: Columns) -> tuple[str, Array, Array]:
    """What to split by, and `units_by` that: objects if any label has several, else as `within_objects` says."""
    finer, whole = within_objects(columns), "object" if {"object", "group"} & columns.keys() else "thing"
    views, label = units_by(finer, columns), columns.get("label", np.full(len(columns["id"]), "all"))
    if whole not in columns or columns[whole].ndim != 1 or label.ndim != 1:
        return finer, *views
    name, unit = units_by(whole, columns)
    named = (name != "") & (label != "")
    if not with_several(label[named], unit[named]).size:
        return finer, *views
    return "object", np.where(named, name, views[0]), np.where(named, unit, views[1])


def with_several(label: Array, unit: Array) -> Array:
    """The labels that have more than one unit."""
    labels, first, label_of = np.unique(label, return_index=True, return_inverse=True)
    return np.asarray(labels[np.unique(label_of[unit != unit[first[label_of]]])])


def components(count: int, links: Array) -> Array:
    """(count,) for each item, the first of those that the links (2, link) join it to."""
    from scipy.sparse import coo_array, csgraph  # not in the base install

    number = csgraph.connected_components(coo_array((np.ones(links.shape[1], bool), tuple(links)), (count, count)))[1]
    return np.asarray(np.unique(number, return_index=True)[1][number])


def _joined(names: Array, *keys: Array) -> Array:
    """The names, of which all that are linked by equal keys have become the first. An empty key links nothing."""
    distinct, own = np.unique(names, return_inverse=True)
    links = [np.stack([own[key != ""], own[first_places(key[key != ""], key)]]) for key in keys]
    return np.asarray(distinct[components(len(distinct), np.hstack(links))][own])


def first_places(wanted: Array, among: Array) -> Array:
    """Where each wanted name first stands, or else `len(among)`. An empty name stands nowhere."""
    places = {name: place for place, name in reversed(list(enumerate(among.tolist()))) if name}
    return np.array([places.get(name, len(among)) for name in wanted.tolist()], int)


def count_copies(fingerprint: Array) -> int:
    """The samples that repeat an earlier one."""
    return len(fingerprint) - len(np.unique(fingerprint))
