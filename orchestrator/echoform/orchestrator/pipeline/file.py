"""The structure of a pipeline file, with `--set` applied."""

import graphlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from echoform.contracts import InputError, Parameters
from echoform.contracts.errors import suggest
from echoform.contracts.storage import Location, absolute, is_url
from echoform.contracts.yaml_file import Document, dotted, first_problem, parse_yaml, read_yaml

from .settings import ABSENT, Key, Setting, assemble, look_up, starts_with

KEYWORDS = ("uses", "from", "sweep", "conditions")
_STAGE_NAME = re.compile(r"\w([\w -]{0,58}\w)?")


class Outline(Parameters):
    """An Echoform pipeline."""

    seed: int = 0
    """Every random number derives from it."""
    store: str = Field(default="runs", min_length=1)
    """Where outputs are kept: a folder, relative to this file, or a URL."""
    stages: dict[str, dict[str, Any]] = Field(min_length=1)
    """Each stage under a name of your choice."""


class Picked(Parameters):
    """Some variants of a stage."""

    stage: str | int
    where: dict[str, Any] = {}


@dataclass(frozen=True)
class Edge:
    """One entry of `from`."""

    stage: str
    where: list[Setting]
    origin: Setting


@dataclass
class Entry:
    """One stage as written."""

    name: str
    origin: Setting
    keywords: dict[str, Setting] = field(default_factory=dict)
    """`uses`, `from` and `conditions`."""
    settings: list[Setting] = field(default_factory=list)
    sweeps: dict[Key, Setting] = field(default_factory=dict)
    overrides: list[Setting] = field(default_factory=list)

    @property
    def uses(self) -> str:
        return str(self.keywords["uses"].value)

    @property
    def edges(self) -> list[Edge]:
        given = self.keywords.get("from")
        return [] if given is None or given.value is None else list(map(_edge, given.items()))

    def all_settings(self, swept: Sequence[Setting] = ()) -> list[Setting]:
        """In the order in which they apply: `model.epochs` goes into a swept `model`, and `--set` has the last word."""
        return [*sorted([*self.settings, *swept], key=lambda setting: len(setting.key)), *self.overrides]


@dataclass(frozen=True)
class PipelineFile:
    path: Path
    seed: int
    store: str
    entries: dict[str, Entry]
    """Each stage after those that it takes from."""

    @property
    def base(self) -> Path:
        return self.path.parent


def read_pipeline(source: Location | Document, overrides: Sequence[str] = ()) -> PipelineFile:
    """From a file, or from a document in memory, whose name then stands for its path."""
    document = source if isinstance(source, Document) else read_yaml(Path(source))
    outline = document.validate(Outline)
    entries = {name: _entry(Setting((), body, document, ("stages", name))) for name, body in outline.stages.items()}
    for override in map(_parse_override, overrides):
        if override.key[0] == "stages":
            _override_stage(entries, override)
        elif override.key[0] in entries and len(override.key) > 1:
            raise override.error(f"unknown name. Did you mean 'stages.{dotted(override.key)}'?")
        else:
            changed = {**outline.model_dump(), dotted(override.key): override.value}
            outline = Document(override.document.name, changed, {}).validate(Outline)
    for entry in entries.values():
        if not isinstance(entry.keywords.get("uses", entry.origin).value, str):
            raise entry.origin.error("it needs 'uses:' and the name of a stage. 'orchestrator plugins' lists them.")
    path = Path(document.name).absolute()
    store = outline.store if is_url(outline.store) else path.parent / os.path.expanduser(outline.store)  # noqa: PTH111
    return PipelineFile(path, outline.seed, absolute(store), _in_running_order(entries))


def _entry(origin: Setting) -> Entry:
    entry = Entry(str(origin.place[-1]), origin)
    if not _STAGE_NAME.fullmatch(entry.name):
        raise origin.error("a stage's name is up to 60 letters, digits, spaces, - and _")
    for setting in map(origin.within, origin.value):
        if setting.key[0] == "sweep":
            entry.sweeps |= _sweeps_in(setting)
        elif dotted(setting.key) in KEYWORDS:
            entry.keywords[setting.key[0]] = setting
        else:
            entry.settings.append(setting)
    for setting in entry.settings:
        if setting.key in entry.sweeps and isinstance(setting.value, Mapping):
            example = dotted((*setting.key, next(iter(setting.value), "x")))
            raise setting.error(
                f"the sweep would replace all of this. To set one part in every variant, write '{example}: ...'"
            )
    return entry


def _sweeps_in(setting: Setting) -> dict[Key, Setting]:
    if len(setting.key) > 1:
        sweeps = [replace(setting, key=setting.key[1:])]
    elif isinstance(setting.value, Mapping | None):
        sweeps = [setting.within(name) for name in setting.value or ()]
    else:
        raise setting.error("expected parameters and their values, such as {snr_db: [5, 20]}")
    for sweep in sweeps:
        if sweep.key[0] in KEYWORDS:
            raise sweep.error(f"'{sweep.key[0]}' cannot be swept; write one stage for each")
    return {sweep.key: sweep for sweep in sweeps}


def _parse_override(text: str) -> Setting:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals and value):
        raise InputError(f"--set {text}: expected KEY=VALUE, such as stages.train.model=svm")
    document = parse_yaml(os.fsencode(value), "--set")
    return Setting(tuple(key.split(".")), document.content, document, (key,))


def _override_stage(entries: dict[str, Entry], override: Setting) -> None:
    if len(override.key) < 3:
        raise override.error("expected stages.STAGE.PARAMETER, such as stages.train.model")
    name = override.key[1]
    if name not in entries:
        raise override.error(f"unknown stage '{name}'. {suggest(name, entries)}")
    entry, setting = entries[name], replace(override, key=override.key[2:])
    if dotted(setting.key) in ("uses", "from", "conditions"):
        entry.keywords[setting.key[0]] = setting
    elif setting.key[0] == "sweep":
        entry.sweeps = (entry.sweeps if len(setting.key) > 1 else {}) | _sweeps_in(setting)
    else:
        given = assemble([setting])
        for key in [key for key in entry.sweeps if starts_with(key, setting.key)]:
            if look_up(given, key) is not ABSENT:
                del entry.sweeps[key]
        if any(starts_with(key, setting.key) for key in entry.sweeps):
            # A new `model` keeps a sweep on `model.merge`, whose values must then go inside it.
            entry.settings = [old for old in entry.settings if not starts_with(old.key, setting.key)] + [setting]
        else:
            entry.overrides.append(setting)


def _edge(origin: Setting) -> Edge:
    if isinstance(origin.value, str | int):
        return Edge(str(origin.value), [], origin)
    if not isinstance(origin.value, Mapping):
        raise origin.error("expected a stage's name, or {stage: NAME, where: {KEY: VALUES}}")
    try:
        picked = Picked.model_validate(origin.value)
    except ValidationError as error:
        place, message = first_problem(error)
        raise origin.error(message, place) from None
    return Edge(str(picked.stage), [origin.within("where").within(name) for name in picked.where], origin)


def _in_running_order(entries: dict[str, Entry]) -> dict[str, Entry]:
    for entry in entries.values():
        for edge in entry.edges:
            if edge.stage not in entries:
                hint = "Write several as a list: [a, b]." if "," in edge.stage else suggest(edge.stage, entries)
                raise edge.origin.error(f"unknown stage '{edge.stage}'. {hint}")
    sorter = graphlib.TopologicalSorter({name: [edge.stage for edge in entry.edges] for name, entry in entries.items()})
    try:
        return {name: entries[name] for name in sorter.static_order()}
    except graphlib.CycleError as error:
        cycle = error.args[1]
        raise entries[cycle[0]].keywords["from"].error(f"the stages form a cycle: {' -> '.join(cycle)}") from None
