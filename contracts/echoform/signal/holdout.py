"""Whether a model may be scored on a sample. `split`, `train`, `predict` and conditions all ask here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from echoform.contracts import Array, Data
from echoform.contracts.fingerprints import names_in
from echoform.contracts.identity import CARRIED, Columns, identified
from echoform.contracts.kinds.split import UNUSED

from .grouping import SECTOR_WIDTH, first_places, folded, recordings, with_several

_PARTS = ("train", "validation", "test")
"""The nearest to training first: in doubt, a sample belongs to the earlier."""
_IN_A_MODEL = {"id": "{}_id"} | {name: "{}/" + name for name in ("unit", *CARRIED)}
"""For each column, the name of the array that holds it for one part."""


@dataclass(frozen=True)
class Holdout:
    """What a split decided: its samples' identity, `part` and `unit`, and what it was split `by`."""

    columns: Columns
    by: str | None

    @classmethod
    def of(cls, source: Data) -> Self:
        """From a split, or from a model that was trained on one."""
        if source.kind == "split":
            return cls({**identified(source), **source.arrays}, source.attributes["by"])
        sizes = {part: len(source[f"{part}_id"]) for part in _PARTS if f"{part}_id" in source}
        held = {name: key for name, key in _IN_A_MODEL.items() if key.format("train") in source}
        columns = {name: np.concatenate([source[key.format(part)] for part in sizes]) for name, key in held.items()}
        columns["part"] = np.repeat(list(sizes), list(sizes.values()))
        return cls(columns, source.attributes.get("split", {}).get("by"))

    @classmethod
    def of_parents(cls, model: Data) -> list[Self]:
        """Those of the models that this one started from or holds, and of their parents in turn."""
        found: dict[str, dict[str, Array]] = {}
        for name in (name for name in model.arrays if name.startswith("parents/")):
            parent, _, column = name.partition(".")
            found.setdefault(parent, {})[column] = model[name]
        return [cls(columns, str(columns.pop("by")[0]) or None) for _, columns in sorted(found.items())]

    @staticmethod
    def parents_arrays(parents: Sequence["Holdout"]) -> dict[str, Array]:
        """For a model to store."""
        held = ({**parent.columns, "by": np.array([parent.by or ""])} for parent in parents)
        return {f"parents/{n}.{name}": values for n, columns in enumerate(held) for name, values in columns.items()}

    def arrays(self) -> dict[str, Array]:
        """For a model to store."""
        order, parts = np.argsort(self.columns["id"]), self.columns["part"]  # the order of rows changes nothing
        rows = {part: order[parts[order] == part] for part in _PARTS if part in parts}
        held = {key: self.columns[name] for name, key in _IN_A_MODEL.items() if name in self.columns}
        return {key.format(part): values[chosen] for part, chosen in rows.items() for key, values in held.items()}

    def settled(self) -> Array:
        """(sample,) its own parts, with nothing held out that a part nearer to training has shown."""
        part = self.parts(self.columns, self.columns["part"])[0]
        if (part == self.columns["part"]).all():
            return part
        return Holdout({**self.columns, "part": part}, self.by).settled()

    def parts(self, columns: Columns, otherwise: Array, held_out_only: bool = False) -> tuple[Array, Array]:
        """Each sample's part, and its unit in the split, if any. Only `test` and `unknown` may be scored.

        A sample follows the thing that it shows if that was kept whole, and else its recording or its aspect. If
        those were trained or validated on, so is it; if its members disagree, it is unused. The rest are as
        `otherwise` says. With `held_out_only`, as under a condition, new things are not tested either.
        """
        if not np.isin(self.columns["part"], _PARTS).any():
            return otherwise, np.full(len(otherwise), "")
        asked, known = recordings(columns), self._known()
        rows, none = asked["row"], len(known["id"])
        by_name = held_out_only or "untraced" in columns or "untraced" in self.columns
        if by_name and "phi" in asked:
            asked["thing"] = _or_namesakes(asked, known)
        match = self._matches(asked, known, held_out_only)
        if by_name and "member_fingerprint" not in columns:
            match = np.where(match < none, match, first_places(asked["id"], known["id"]))

        assigned, unit = np.append(known["part"], "test"), np.append(known["unit"], "")
        nearest = np.minimum.reduceat(match, np.searchsorted(rows, np.arange(len(otherwise))))
        part = np.where(assigned[nearest] == "test", otherwise, assigned[nearest])
        spoils = assigned[match] != assigned[nearest][rows]
        if held_out_only:
            tested = np.setdiff1d(known["thing"][known["part"] == "test"], [""])
            spoils |= (part[rows] == "test") & (match == none) & ~np.isin(asked["thing"], tested)
        return np.where(np.bincount(rows, spoils) > 0, UNUSED, part), unit[nearest]

    def _known(self) -> dict[str, Array]:
        """The split's recordings, in the order of `_PARTS`. So of two matches, the first is the safer."""
        known = recordings(self.columns)
        known |= {name: names_in(self.columns, name)[known["row"]] for name in ("part", "unit")}
        order = np.concatenate([np.flatnonzero(known["part"] == part) for part in _PARTS])
        return {name: values[order] for name, values in known.items()}

    def _matches(self, asked: Columns, known: Columns, held_out_only: bool) -> Array:
        """For each asked recording, the first known one that decides its part, or else the number of known ones.

        That is a copy of it, or any recording of its thing. Of a thing that was divided among parts, only the nearest
        view counts: always if it was divided by sector, and otherwise under a condition, if there is no copy.
        """
        none, has_aspects = len(known["id"]), "phi" in asked and "phi" in known
        copy, thing = (first_places(asked[name], known[name]) for name in ("fingerprint", "thing"))
        is_divided = np.isin(asked["thing"], with_several(known["thing"], known["part"]))
        is_divided |= has_aspects and self.by == "sector"  # even one that was only seen in one sector
        match = np.minimum(copy, np.where(is_divided, none, thing))
        by_sector = self.by in ("object", "sector")  # an earlier release divided a class's only object so
        by_view = is_divided & (thing < none) & (by_sector | (held_out_only & (copy == none)))
        if has_aspects and by_view.any():
            match = np.minimum(match, np.where(by_view, _nearest_views(asked, known, by_sector), none))
        return np.asarray(match)


def _or_namesakes(asked: Columns, known: Columns) -> Array:
    """Each asked thing or, if that is not known, the known thing that had the same name in `object`."""
    namesake = np.append(known["thing"], "")[first_places(asked["object"], known["object"])]
    return np.where(np.isin(asked["thing"], known["thing"]) | (namesake == ""), asked["thing"], namesake)


def _nearest_views(asked: Columns, known: Columns, by_sector: bool) -> Array:
    """The first known view of each thing at the nearest aspect, or none for an azimuth well beyond all of them."""
    from scipy.spatial import KDTree  # not in the base install

    def points(views: Columns) -> Array:
        """(view, 3), with two things far apart. A sector holds all elevations and mirror twins."""
        phi = views["phi"]
        angles = (folded(phi), 0 * phi) if by_sector else (phi % 360, views.get("theta", 0 * phi))
        return np.column_stack([*angles, 1e3 * first_places(views["thing"], known["thing"])])

    wanted, (seen, first) = points(asked), np.unique(points(known), axis=0, return_index=True)
    is_within = np.abs(wanted[:, 0] - wanted[:, 0].clip(seen[:, 0].min(), seen[:, 0].max())) <= SECTOR_WIDTH / 2
    return np.where(is_within, first[KDTree(seen).query(wanted)[1]], len(known["id"]))
