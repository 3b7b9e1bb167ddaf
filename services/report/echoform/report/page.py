"""Putting the report together."""

import base64
import gzip
import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jinja2
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from echoform.contracts import Input
from echoform.contracts.kinds.predictions import UNKNOWN
from echoform.signal.intervals import likeliest

from .blocks import Block, Section
from .charts import Chart
from .detection import detection_section
from .diagnostics import diagnostics_section
from .echoes import echo_sections
from .gallery import data_sections
from .learned import learned_section
from .lineage import Lineage, as_columns
from .runs import read_runs
from .scores import score_sections
from .tables import CsvRow, Table, as_csv, grouped, number
from .unknowns import unknowns_section
from .variants import Comparison, compare, variants_of

_MOST_EMBEDDED = 64 * 2**20  # bytes of one table, before it is compressed
_DOUBTED = ("echoes", "isar")  # the kinds whose warnings head the page


def report_files(
    inputs: Sequence[Input], *, title: str, examples: int, tsne: int, level: float | None, sector: float
) -> dict[str, bytes]:
    """`report.html` and its CSV tables, by file name. The page holds the tables too, so it can travel alone."""
    lineage = Lineage()
    inputs = list({given.dataset.location: given for given in inputs}.values())
    given = [one.dataset for one in inputs]
    datasets, runs = lineage.upstream(given), read_runs(inputs, lineage)
    comparisons, scored = compare(runs), {run.given.dataset.location for run in runs}
    unscored = [one for one in inputs if one.dataset.kind == "predictions" and one.dataset.location not in scored]
    sections = _model_sections(comparisons, tsne) if runs else []
    sections += [_answers(unscored), *echo_sections(given, lineage, examples, level, sector)]
    sections += [detection_section(datasets, lineage), *data_sections(datasets, lineage, examples)]
    first = ["Result", "Comparison", "Detection", "Hot spots", "Targets"]
    sections = [one for one in map(Section.without_empty_tables, sections) if one.blocks]
    sections.sort(key=lambda one: first.index(one.title) if one.title in first else len(first))
    tables = {name: as_csv(rows) for one in sections for block in one.blocks for name, rows in block.files.items()}
    folder = Path(__file__).parent
    script = ";\n".join([get_plotlyjs(), *((folder / name).read_text("utf-8") for name in ("save.js", "page.js"))])
    template = (folder / "page.html").read_text("utf-8")
    notes = [note for one in given if one.kind == "predictions" for note in one.attributes["notes"]]
    warnings = [warning for one in datasets if one.kind in _DOUBTED for warning in one.attributes["warnings"]]
    notes += [alike[0] for alike in grouped(warnings, lambda warning: warning.partition(": ")[0]).values()]
    names = Counter[str]()
    page = jinja2.Template(template, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined).render(
        title=title,
        origin=lineage.origin(*datasets),
        scored=bool(runs),
        notes=dict.fromkeys(notes),
        protocols=dict.fromkeys((one.setting.protocol, one.setting.meaning) for one in comparisons),
        sections=sections,
        packed_views=lambda views: _packed(to_json_plotly([_view(view, names) for view in views]).encode()),
        tables={name: _packed(content) if len(content) <= _MOST_EMBEDDED else "" for name, content in tables.items()},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return {"report.html": page.encode(), **tables}


def _model_sections(comparisons: Sequence[Comparison], tsne: int) -> list[Section]:
    result, accuracy, *details = score_sections(comparisons)
    variants = variants_of(comparisons)
    claims = [unknowns_section(variants), learned_section(variants)]
    return [result, accuracy, *claims, *details, diagnostics_section(variants, tsne)]


def _view(chart: Chart, names: Counter[str]) -> dict[str, object]:
    """What the page's script needs of a chart. `names` counts the file names so far, so that each is its own."""
    names[key := chart.name.casefold()] += 1
    name = chart.name if names[key] == 1 else f"{chart.name} ({names[key]})"
    return chart.spec() | {"name": name, "title": chart.title, "note": chart.note, "tables": chart.tables()}


def _packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, compresslevel=3, mtime=0)).decode()


def _answers(unscored: Sequence[Input]) -> Section:
    """Predictions with no labelled test samples have no accuracy, only answers."""
    rows = []
    records: list[CsvRow] = []
    for given in unscored:
        data = given.dataset.read(arrays=["probability", "class"])
        answers, possible = likeliest(data), data["class"].tolist()
        if data.attributes["threshold"] is not None:
            answers, possible = data["answer"], dict.fromkeys([*possible, UNKNOWN])
        variant = ", ".join(filter(None, [given.stage, *(f"{key} {value}" for key, value in given.sweep.items())]))
        start = {"model": data.attributes["model"], "variant": variant} | as_columns(given.sweep)
        rows += [[data.attributes["model"], variant, name, number((answers == name).sum())] for name in possible]
        columns = data["id"], answers, likeliest(data), data["probability"].max(axis=1)
        for values in zip(*(column.tolist() for column in columns), strict=True):
            records.append(start | dict(zip(("id", "answer", "likeliest", "confidence"), values, strict=True)))
    table = Table(["Model", "Variant", "Answer", "Samples"], rows, 3)
    text = "These predictions have no labelled test samples, so they are counted and not scored."
    return Section("Answers", [Block(text=text, table=table, files={"answers.csv": records})])
