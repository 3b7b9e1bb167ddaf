"""What echoes show before any model: the targets, where their echo comes from, their RCS, and images."""

from collections.abc import Callable, Sequence

import numpy as np

from echoform.contracts import Array, Dataset
from echoform.signal.apertures import Apertures
from echoform.signal.cuts import SYMBOLS, Cut, EchoSet, degrees, spread

from ..blocks import Block, Card, Section, png
from ..lineage import Lineage, settings_of
from ..tables import RCS, counted, csv_name, gigahertz, grouped
from .cross_section import CrossSection, cuts_of, labelled, overlays
from .hot_spots import hot_spot_section
from .isar import isar_section
from .overlay import overlay_section
from .range_map import range_maps
from .statistics import statistics

_MOST_CUTS, _MOST_MAPS = 200, 36
_MOST_TARGETS = 12  # pictures for one set of echoes: a fleet has hundreds


def echo_sections(
    inputs: Sequence[Dataset], lineage: Lineage, examples: int, level: float | None, sector: float
) -> list[Section]:
    by_kind = grouped(
        (dataset for dataset in lineage.upstream(inputs) if len(dataset) or dataset.kind == "isar"),
        lambda dataset: dataset.kind,
    )
    if not (found := by_kind.get("echoes", [])):
        return []
    # The close aspects that were simulated only for an image would crowd the plots.
    wanted = {dataset.location for dataset in lineage.upstream(x for x in inputs if x.kind != "isar")}
    main = [dataset for dataset in found if dataset.location in wanted] or found
    sets, others = (
        list(map(CrossSection, map(EchoSet, some), lineage.variants(some)))
        for some in (main, [dataset for dataset in found if dataset not in main])
    )
    files = {csv_name("rcs", n): one.columns() for n, one in enumerate(sets + others, 1)}
    patterns = _patterns(sets, level, sector) if examples else []
    text = "The later tables hold the aspects of the images. " if others else ""
    if not all(one.scale is RCS for one in sets):
        text += "Echoes that were never calibrated have no RCS. Their level is in dB over their own unit. "
    patterns.append(Block(text=f"{text}Every echo is in", files=files))
    each = min(examples, max(1, _MOST_MAPS // len(sets)))
    maps = range_maps({cut: x.variant for x in sets for cut in _examples(x.echoes, each)})
    text = _shown(len(maps), sets, "The report's parameter “examples” draws more. ")
    if "isar" not in by_kind:
        text += "For ISAR images, add an “isar” stage."
    along = "time" if all(cut.moving == "time" for one in sets for cut in cuts_of(one.echoes)) else "aspect"
    return [
        overlay_section([one for one in inputs if one.kind == "comparison"], lineage),
        hot_spot_section(sets, by_kind.get("hotspots", []), lineage),
        Section("Targets", _targets(sets, main, lineage)),
        Section("Radar cross-section" if any(one.scale is RCS for one in sets) else "Echo level", patterns),
        Section(f"Range against {along}", [Block(text=text, charts=maps)] if maps else []),
        isar_section(by_kind.get("isar", []), lineage),
    ]


def _shown(count: int, sets: Sequence[CrossSection], hint: str = "") -> str:
    total = sum(len(cuts_of(one.echoes)) for one in sets)
    return f"{count} of the {total:,} cuts are shown. {hint}" if count < total else ""


def _patterns(sets: Sequence[CrossSection], level: float | None, sector: float) -> list[Block]:
    cuts = [(one, cut) for one in sets for cut in _examples(one.echoes, max(1, _MOST_CUTS // len(sets)))]
    sized = (cut for _, cut in cuts if "size" in cut.echoes and cut.moving in SYMBOLS)
    steps = [step for cut in sized if (step := Apertures(cut).finest_step())]
    note = f"Lobes are as narrow as {degrees(min(steps))}, so peaks may fall between the aspects." if steps else ""
    blocks = [Block(text=_shown(len(cuts), sets))]
    by_axis = grouped((line for one, cut in cuts for line in one.lines(cut)), lambda x: (x.along, x.scale))
    for n, lines in enumerate(by_axis.values(), 1):
        common, names = labelled(lines)
        blocks.append(Block(charts=overlays(common, names, note)))
        blocks += statistics(common, names, level, sector, csv_name("rcs-statistics", n))
    return blocks


def _examples(echoes: EchoSet, count: int) -> list[Cut]:
    """All its cuts, or else as many of each target's, spread over all that it has."""
    if len(found := cuts_of(echoes)) <= count:
        return found
    by_target = list(grouped(found, lambda cut: cut.target).values())[:count]
    return [cuts[n] for cuts in by_target for n in spread(len(cuts), count // len(by_target))]


def _targets(sets: Sequence[CrossSection], datasets: Sequence[Dataset], lineage: Lineage) -> list[Block]:
    cards, blocks = [], []
    for one, dataset in zip(sets, datasets, strict=True):
        echoes = one.echoes
        names = echoes["target"].tolist() if "target" in echoes else []
        shown = [names[n] for n in spread(len(names), _MOST_TARGETS)]
        for name in shown:
            size, triangles, preview = (echoes.about(name, fact) for fact in ("size", "triangles", "preview"))
            facts = [] if size is None else [" \N{MULTIPLICATION SIGN} ".join(f"{x:.4g}" for x in size) + " m"]
            facts += [] if triangles is None else [f"{triangles:,} triangles"]
            target = Card(name, [", ".join(facts), settings_of(dataset, name)], picture=png(preview))
            if target not in cards:
                cards.append(target)
        facts = [
            counted(len(dataset), "echo", "es"),
            lineage.origin(dataset),
            _listed("at", echoes.frequency, gigahertz),
        ]
        facts += [_listed(SYMBOLS[name], np.unique(values), degrees) for name, values in echoes.angles.items()]
        if echoes.has_time:
            facts.append(_listed("time", np.unique(echoes["time"]), "{:.6g} s".format))
        if not dataset.attributes["has_phase"]:
            facts.append("no phase, and so no range")
        if "unfinished_power" in echoes:
            facts.append(f"a mean {echoes['unfinished_power'].mean():.2%} of the power in ray tubes that were stopped")
        if len(shown) < len(names):
            facts.append(f"{len(shown)} of the {len(names):,} targets are shown")
        sentence = "; ".join(facts) + "."
        blocks.append(Block(text=f"{one.name}: {sentence}" if one.name else sentence))
    return [Block(cards=cards), *blocks]


def _listed(name: str, values: Array, spell: Callable[[float], str]) -> str:
    first = f"{name} {spell(values[0])}"
    return f"{first} to {spell(values[-1])} ({len(values):,} values)" if len(values) > 1 else first
