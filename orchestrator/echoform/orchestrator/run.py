"""Running a pipeline file: what `orchestrator run` does, for Python."""

import contextlib
import importlib.util
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rich.console import Console

from echoform.contracts import InputError
from echoform.contracts.plugins import install_hint
from echoform.contracts.storage import Location, read_root
from echoform.contracts.yaml_file import Document, plain

from .cache.files import FileHashes
from .cache.identity import identify
from .cache.latest import update_latest
from .cache.lookup import Lookup
from .cache.objects import if_writable
from .cache.store import Store
from .execution.executor import Executor, InProcess
from .execution.machines import share_for
from .execution.node_checks import check_installed
from .execution.progress import Progress
from .execution.scheduler import Scheduler
from .execution.tasks import Failure
from .pipeline.expansion import expand
from .pipeline.file import read_pipeline
from .pipeline.variant import Variant


@dataclass(frozen=True)
class VariantResult:
    choices: str
    """`sweep` as short text."""
    sweep: dict[str, Any]
    cached: bool
    outputs: dict[str, str]
    """Each dataset's location, by kind. Empty if it failed, or has yet to run."""
    metrics: dict[str, Any]
    failure: Failure | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class RunResult:
    store: str
    stages: dict[str, list[VariantResult]]
    reports: list[str] = field(default_factory=list)
    """Where each report's page was written."""
    outdated: list[str] = field(default_factory=list)
    """The stages for which `latest/` still shows another run, because the store is read-only."""

    @property
    def failures(self) -> list[tuple[str, VariantResult, Failure]]:
        """Each variant that failed of itself, after its stage's name."""
        results = ((name, one, one.failure) for name, variants in self.stages.items() for one in variants)
        return [(name, one, failure) for name, one, failure in results if failure and not failure.follows]


def run_pipeline(
    source: Location | Mapping[str, Any] | Document,
    *,
    store: Location | None = None,
    address: str | None = None,
    overrides: Sequence[str] = (),
    dry_run: bool = False,
    console: Console | None = None,
) -> RunResult:
    """Check the whole pipeline, then make whatever the store lacks.

    A pipeline that cannot start raises `InputError`. A variant that fails later is in the result's `failures`, and
    the others go on.

    Args:
        source: A pipeline file, or its content as a dict, whose paths then start from the working directory.
        store: A folder or URL, in place of the pipeline's own.
        address: A Ray cluster's address, or `none` to run in this process.
        overrides: As for `--set`, such as `["stages.train.model=svm"]`.
        dry_run: Only check, and say what is cached.
        console: Where progress goes; by default standard error.

    Example:
        >>> echoes = {"uses": "simulate", "targets": {"ship": {"builtin": "ferry"}}, "frequency": "10 GHz"}
        >>> result = run_pipeline({"stages": {"echoes": echoes | {"theta": 90, "phi": [0, 90]}}}, address="none")
        >>> list(result.stages["echoes"][0].outputs)
        ['echoes']
    """
    source = Document("pipeline", plain(source), {}) if isinstance(source, Mapping) else source
    pipeline, hashes = read_pipeline(source, overrides), FileHashes()
    variants = expand(pipeline)
    work_of = identify((one for stage in variants.values() for one in stage), pipeline.seed, pipeline.base, hashes)
    works = list(dict.fromkeys(work_of.values()))
    lookup = Lookup(outputs := Store(store or pipeline.store), works)
    # Variants that differ only in their inputs share one stage, and so one check.
    to_check = {id(work.variant.stage): work.variant for work in lookup.to_do}.values()
    for variant in to_check:
        with variant.entry.origin.blamed():
            check_installed(variant.stage)
    result, records, cached, failures = RunResult(outputs.location, {}), lookup.cached, set(lookup.cached), {}

    with contextlib.ExitStack() as stack:
        executor = open_executor(address if lookup.to_do and not dry_run else "none", stack)
        for variant in to_check:
            with variant.entry.origin.blamed():
                variant.stage.preflight()
                if not (dry_run and address):  # a dry run does not ask the cluster what it has
                    share_for(variant.stage.resources(), executor.nodes)
        if not dry_run:
            paths = {path for work in works for path in work.variant.stage.files()}
            outputs.open_for(pipeline.path, (work.id for work in works), paths, writes=bool(lookup.to_do))
            executor.check(outputs, lookup.to_do)
            progress = Progress(works, console or Console(stderr=True))
            scheduler = Scheduler(executor, lookup, hashes, progress)
            records, cached, failures = scheduler.records, scheduler.cached, scheduler.failures
            with progress.shown() if lookup.to_do else contextlib.nullcontext():
                for name in scheduler.run({name: [work_of[one] for one in stage] for name, stage in variants.items()}):
                    made = [(one, records[work_of[one]]) for one in variants[name] if work_of[one] in records]
                    result.outdated.append(name)
                    with if_writable():
                        result.reports.extend(update_latest(outputs, name, made) if made else [])
                        result.outdated.pop()

    def result_of(variant: Variant) -> VariantResult:
        record = records.get(work := work_of[variant])
        locations = {kind: outputs.locate(record.key(kind)) for kind in record.digests} if record else {}
        metrics, warnings = _metrics_and_warnings(locations.values())
        return VariantResult(
            variant.choices, variant.sweep, work in cached, locations, metrics, failures.get(work), warnings
        )

    result.stages.update({name: list(map(result_of, stage)) for name, stage in variants.items()})
    return result


def open_executor(address: str | None, stack: contextlib.ExitStack) -> Executor:
    """`none` is this process, no address a Ray instance of our own, and anything else a cluster."""
    if address and address.casefold() == "none":
        return InProcess(stack)
    if importlib.util.find_spec("ray") is None:
        raise InputError(f"Ray is not installed. {install_hint('all')} Or run with --address none.")
    from .execution.on_ray import OnCluster, OnEmbeddedRay

    return OnCluster(stack, address) if address and address != "local" else OnEmbeddedRay(stack)


def _metrics_and_warnings(locations: Iterable[str]) -> tuple[dict[str, Any], tuple[str, ...]]:
    roots = list(map(read_root, locations))
    scored = [root["metrics"] for root in roots if isinstance(root.get("metrics"), Mapping)]
    warnings = [str(text) for root in roots if isinstance(root.get("warnings"), list) for text in root["warnings"]]
    return {name: value for metrics in scored for name, value in metrics.items()}, tuple(warnings)
