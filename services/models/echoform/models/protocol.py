"""What an accuracy means, in the words that travel with the predictions."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from echoform.contracts import Array, Provenance
from echoform.contracts.fingerprints import names_in
from echoform.contracts.identity import Columns
from echoform.contracts.kinds.profiles import STRICT_OFFSET
from echoform.contracts.model import Signature
from echoform.contracts.provenance import result_shaping
from echoform.signal.grouping import count_copies

from .familiarity import Familiar
from .matching import band_text, making_of

Signatures = Mapping[str, Signature]

_HELD_OUT = {
    None: ("new data", "The test samples are not from the split that the model was trained on."),
    "random": ("random split", "Single samples are held out at random, so near copies may lie in other parts."),
    "sector": ("split by sector", "Whole sectors of |φ| are held out, so mirror twins stay together."),
    "object": ("split by object", "Whole objects are held out."),
}


def describe(
    data: Signatures, columns: Columns, split: Mapping[str, Any], by: str | None, seen_objects: Array | None
) -> dict[str, Any]:
    """Attributes of `predictions`, for a model that was trained on this `split`.

    `by` is what held the test samples out of its training, or None if they are new data.
    """
    making, copies = _making(data), count_copies(columns["fingerprint"])
    name, meaning = _protocol(data, by)
    notes = [_on_objects(columns, seen_objects), _on_copies(columns, copies), "" if by else _on_unscored(columns)]
    if by and split.get("folds"):
        meaning += f" Cross-validated in {split['folds']} folds."
    elif by:
        notes.append(_on_untested(columns, by))
    return {
        "protocol": name,
        "protocol_meaning": meaning,
        "notes": list(filter(None, notes)),
        "copies": copies,
        "snr_db": making.get("snr_db"),
        "noise": _noise(making),
        "channels": ", ".join(next((signature.pols for signature in data.values() if signature.pols), ())),
        **{key: split[key] for key in ("repeat", "fold", "folds") if key in split},
    }


def seen_objects(columns: Columns) -> dict[str, Array]:
    """The model's array `object`, if the samples name any."""
    seen = np.setdiff1d(_objects(columns)[np.isin(columns["part"], ("train", "validation"))], [""])
    return {"object": seen} if seen.size else {}


def unit_name(by: str) -> str:
    return "sample" if by == "random" else by


def condition(training: Signatures, data: Signatures, is_new: bool) -> str:
    """How the data differs from the training data."""
    then, now = _conditions(training), _conditions(data)
    differing = [text for key, text in now.items() if text and then[key] and text != then[key]]
    return ", ".join(["new data", *differing] if is_new else differing) or "as in training"


def on_libraries(trained_under: Mapping[str, str]) -> list[str]:
    now = result_shaping(Provenance().packages)
    changed = [f"{name} {old} (now {now[name]})" for name, old in trained_under.items() if now.get(name, old) != old]
    text = f"The model was trained under {', '.join(changed)}. Train it again before comparing it with newer ones."
    return [text] if changed else []


def on_threshold(familiar: Familiar, false_rejections: float, columns: Columns) -> list[str]:
    """Why the model rejects none of the unknown samples, if there are any and it cannot."""
    if not (columns["part"] == "unknown").any():
        return []
    if not len(familiar.validation):
        return ["This model cannot answer 'unknown'. Train it again, with a validation part."]
    if not false_rejections or familiar.threshold(false_rejections) is not None:
        return []
    return [
        f"The model never answers 'unknown'. To set {100 * false_rejections:g} % false rejections, it needs "
        f"more validation objects: those that it has allow no less than {100 * familiar.rates()[0]:.2g} %."
    ]


def on_other_labels(columns: Columns, classes: Sequence[str]) -> list[str]:
    if not (others := np.setdiff1d(names_in(columns, "label")[columns["part"] == "test"], ["", *classes]).tolist()):
        return []
    return [
        f"The model has no class for {textwrap.shorten(', '.join(others), 200)}, so those samples count as errors. "
        "If the right answer for them is 'unknown', list them under `unknown` in the predict stage."
    ]


def _making(data: Signatures) -> dict[str, Any]:
    return {name: value for signature in reversed(list(data.values())) for name, value in making_of(signature).items()}


def _noise(making: Mapping[str, Any]) -> str:
    if making.get("snr_db") is not None:
        return f"{making['snr_db']:g} dB"
    return "clean" if making.get("center") else ""


def _conditions(data: Signatures) -> dict[str, str | None]:
    making, first = _making(data), next(iter(data.values()))
    frequency = first.coordinates.get("frequency")
    band = making.get("band") or (frequency and (float(frequency[0]), float(frequency[-1])))
    texts = {
        "band": band_text(band) if band else None,
        "window": "{} window",
        "center": "centred on the {}",
        "range_offset": "offset ±{:.3g} m",
        "normalized": "normalize: {}",
        "background_removed": "background: {}",
    }
    stated = {key: None if making.get(key) is None else str(text).format(making[key]) for key, text in texts.items()}
    if not making.get("center"):  # a scan's `range_offset` is its radar's delay
        stated["range_offset"] = None
    pols = "unknown polarization" if first.pols == ("unknown",) else "stated polarization"
    return {"noise": _noise(making), **stated, "band": texts["band"], "pols": pols}


def _protocol(data: Signatures, by: str | None) -> tuple[str, str]:
    making = _making(data)
    split, held_out = _HELD_OUT.get(by, (f"split by {by}", f"Samples with the same {by} are held out together."))
    if "scans" in data and by == "random":
        return "paper", held_out
    if not making.get("center"):
        return split, held_out
    if making["center"] == "origin":
        held_out = f"Range counts from the echoes' origin, whose place on a target can give it away. {held_out}"
    if not (offset := making["range_offset"]):
        return "paper" if by == "random" else f"centred, {split}", f"The target stands at a known range. {held_out}"
    reach = f"±{offset:.3g} m"
    name = f"offset {reach}, {split}"
    if by in ("sector", "object") and making["center"] == "target":
        strict = "strict" if offset == STRICT_OFFSET else f"strict ({reach})"
        name = f"{strict}, objects held out" if by == "object" else strict
    return name, f"Each profile is moved by a random range offset within {reach}. {held_out}"


def _objects(columns: Columns) -> Array:
    """(sample,) what each `object` is. That is not its thing if there are groups, as it may stand in several."""
    named = names_in(columns, "object")
    return np.where((named == "") | ("group" in columns), named, names_in(columns, "thing"))


def _on_untested(columns: Columns, by: str) -> str:
    label, part = columns.get("label"), columns["part"]
    if label is None or not (untested := np.setdiff1d(label[part == "train"], label[part == "test"])).size:
        return ""
    return f"No {unit_name(by)} of {', '.join(untested)} is held out, so the accuracy says nothing of that class."


def _on_unscored(columns: Columns) -> str:
    if not (count := np.count_nonzero(~np.isin(columns["part"], ("test", "unknown")))):
        return ""
    return (
        f"{count:,} of the {len(columns['id']):,} samples are not scored, as their thing or recording was in training "
        "or validation. New measurements need new names for their groups, scenes and objects."
    )


def _on_objects(columns: Columns, seen_objects: Array | None) -> str:
    label, objects = names_in(columns, "label"), _objects(columns)
    tested = (columns["part"] == "test") & (label != "")
    if seen_objects is None or (objects == "").all():
        unknown = "The data does not say which object each sample shows, so this may only measure"
        return "" if "group" in columns or (label == "").all() else f"{unknown} recognising these very objects."
    if not (known := np.unique(label[tested & np.isin(objects, seen_objects)]).tolist()):
        return ""
    subject = "This" if len(known) == len(np.unique(label[tested])) else f"For {', '.join(known)}, this"
    return (
        f"{subject} measures recognising these very objects: the model was trained on other views of the objects "
        "that it is tested on. It does not say how well it would know another object of the same class."
    )


def _on_copies(columns: Columns, copies: int) -> str:
    if not copies:
        return ""
    fingerprint, label = columns["fingerprint"].tolist(), columns.get("label", columns["fingerprint"])
    relabelled = len(set(zip(fingerprint, map(str, label.tolist()), strict=True))) - len(set(fingerprint))
    found = f"{copies:,} of the {len(fingerprint):,} samples {'is a copy' if copies == 1 else 'are copies'} of others"
    if relabelled:
        found += f", {relabelled:,} of them under another label"
    return f"{found}. Copies stay on one side of the split, and count once in accuracies and intervals."
