"""What echoes show before any model: the targets, their RCS, range against aspect, and ISAR images."""

from collections.abc import Sequence

import numpy as np

from echoform.contracts import Dataset

from ..blocks import Block, Card, Section
from ..lineage import Lineage, differences
from ..pictures import png
from ..variants import grouped
from .cross_section import CrossSection
from .imaging import Imaging
from .range_map import range_map
from .sweeps import SYMBOLS, EchoSet, Sweep, degrees, gigahertz, spread

_MOST_SETS = 6  # that are drawn; every set has its table


def echo_sections(datasets: Sequence[Dataset], lineage: Lineage, examples: int) -> list[Section]:
    found = [dataset for dataset in datasets if dataset.kind == "echoes" and len(dataset)]
    names = differences(found, ignoring=("targets", *SYMBOLS))
    targets: list[Block] = []
    patterns: list[Block] = []
    imaged: list[Sweep] = []
    for number, echoes in enumerate(map(EchoSet, found, names), 1):
        cross_section, file = CrossSection(echoes), "rcs.csv" if number == 1 else f"rcs-{number}.csv"
        drawn = _examples(echoes, examples if number <= _MOST_SETS else 0)
        title = " · ".join(
            filter(None, (f"{len(echoes.dataset):,} echoes", lineage.origin(echoes.dataset), echoes.name))
        )
        cards = [card for card in _cards(echoes) if not any(card in block.cards for block in targets)]
        targets.append(Block(title, _facts(echoes), cards))
        text = "The table has every echo's RCS in dBsm."
        if drawn:
            text = f"The mean RCS in dBsm over each sweep, above its median / maximum. {text}"
        if 0 < len(drawn) < len(echoes.sweeps):
            text += f" {len(drawn)} of the {len(echoes.sweeps):,} sweeps are drawn."
        table = cross_section.table(drawn) if drawn else None
        patterns.append(Block(title * (len(found) > 1), text, table=table, files={file: cross_section.columns()}))
        for sweep in drawn:
            step = Imaging(sweep).finest_step()
            note = f"Lobes are as narrow as {step}, so peaks may fall between the aspects." if step else ""
            if charts := [*cross_section.charts(sweep, note), *range_map(sweep)]:
                patterns.append(Block(sweep.title, charts=charts, unfolded=len(patterns) == 1))
        imaged += drawn
    return [Section("Targets", targets), Section("Radar cross-section", patterns), Section("ISAR", _images(imaged))]


def _examples(echoes: EchoSet, count: int) -> list[Sweep]:
    """As many of each target's sweeps, spread over all that it has."""
    by_target = list(grouped(echoes.sweeps, lambda sweep: sweep.target).values())[:count]
    return [sweeps[n] for sweeps in by_target for n in spread(sweeps, count // len(by_target))]


def _images(sweeps: Sequence[Sweep]) -> list[Block]:
    imagings = {sweep: Imaging(sweep) for sweep in sweeps}
    pictures = {sweep: charts for sweep, imaging in imagings.items() if (charts := imaging.charts())}
    blocks = [Block(sweep.title, charts=charts, unfolded=n < 2) for n, (sweep, charts) in enumerate(pictures.items())]
    if blocks:
        text = (
            "The radar is below each image and moves to the right. The dashed box bounds the target, and multiple "
            "bounces may appear behind it. Each pixel shows its strongest polarization."
        )
        blocks.insert(0, Block(text=text))
    shown = {sweep.target for sweep in pictures}
    reasons = {sweep.target: imaging.obstacle() for sweep, imaging in imagings.items() if sweep.target not in shown}
    missing = [
        f"No image of {', '.join(targets)}: {reason}." for reason, targets in grouped(reasons, reasons.get).items()
    ]
    advice = "The command “orchestrator rcs” chooses a band and steps that give one."
    return blocks + [Block(text=" ".join([*missing, advice]))] * bool(missing)


def _cards(echoes: EchoSet) -> list[Card]:
    cards = []
    for name in echoes.facts["target"].tolist() if "target" in echoes.facts else []:
        size, triangles, preview = (echoes.about(name, fact) for fact in ("size", "triangles", "preview"))
        lines = [] if size is None else [" \N{MULTIPLICATION SIGN} ".join(f"{x:.4g}" for x in size) + " m"]
        lines += [] if triangles is None else [f"{triangles:,} triangles"]
        cards.append(Card(name, lines, picture="" if preview is None else png(preview)))
    return cards


def _facts(echoes: EchoSet) -> str:
    listed = {"frequencies": (echoes.frequency, gigahertz)}
    listed |= {f"values of {SYMBOLS[name]}": (np.unique(values), degrees) for name, values in echoes.angles.items()}
    facts = [
        f"{len(values):,} {name} from {spell(values[0])} to {spell(values[-1])}"
        if len(values) > 1
        else f"{name.removeprefix('values of ').replace('frequencies', 'frequency')} {spell(values[0])}"
        for name, (values, spell) in listed.items()
    ]
    if "unfinished_power" in echoes.facts:
        facts.append(f"a mean {echoes.facts['unfinished_power'].mean():.2%} of the power still bouncing at the cut-off")
    return "; ".join(facts) + "."
