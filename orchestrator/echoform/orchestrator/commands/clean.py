"""`clean`: remove outputs that nothing uses. An object goes only if its name or a completion mark shows it is ours."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable

from rich.filesize import decimal

from echoform.contracts import DatasetError, InputError, Provenance
from echoform.contracts.storage import METADATA, STORE_MARK, Location, read_mark, read_root

from ..cache.latest import forget, indexes
from ..cache.objects import reaching
from ..cache.store import ATTEMPT, Store

_PARTIAL = r"\.[0-9a-f]{32}\.partial"
_OUTPUT = re.compile(rf"outputs/({ATTEMPT})/([^/]+\.zarr|{_PARTIAL})/(.+)")
_ZARR_OBJECT = re.compile(r"(.+/)?zarr\.json|.+/c(/\d+)*")
_SCRATCH = re.compile(rf"work/([0-9a-f]{{24}})-[0-9a-f]{{8}}/(\d+-[0-9a-f]{{16}}\.(pieces|checkpoint)|{_PARTIAL})")
_NOTE = re.compile(r"(?:records|pipelines)/([0-9a-f]{24})\.json")


def clean_store(location: Location, everything: bool = False, dry_run: bool = False) -> str:
    store = Store(location)
    with reaching(store.location, "read the store"):
        is_store = store.read(STORE_MARK) is not None
    if not is_store:
        raise InputError(f"{store.location} is not a store: no pipeline has run there")
    sizes = {
        key: size for part in ("outputs", "work", "records", "pipelines") for key, size in store.sizes(part).items()
    }
    notes = {key: match[1] for key in sizes if (match := _NOTE.fullmatch(key))}
    records = {name: store.record(name) for key, name in notes.items() if key.startswith("records/")}
    pipelines = [key for key in notes if key.startswith("pipelines/")]
    live = set() if everything else {work_id for key in pipelines for work_id in _ids_in(store, key)}
    ours, measured = _outputs_by_attempt(store, sizes)

    # An attempt at live work with no record yet may belong to a run that is going on.
    kept = measured | {attempt for attempt in ours if _id_of(attempt) in live and not records.get(_id_of(attempt))}
    kept |= {record.attempt for work_id, record in records.items() if record and work_id in live}
    kept |= live & ours.keys()  # named by a path, such as `model: PATH`
    stages = {
        stage: {key.split("/")[1] for one in index.variants for key in one.outputs.values()}
        for stage, index in indexes(store).items()
    }
    if not everything:
        kept = kept.union(*stages.values())
    sources = {record.attempt: record.inputs for record in records.values() if record}
    while more := {source for attempt in kept for source in sources.get(attempt, ())} - kept:
        kept |= more

    gone = [attempt for attempt in ours if attempt not in kept]
    keys = [f"records/{name}.json" for name, record in records.items() if not record or record.attempt not in kept]
    keys += [key for attempt in gone for key in ours[attempt]]
    keys += [key for key in sizes if (match := _SCRATCH.fullmatch(key)) and match[1] not in live]
    if not dry_run:
        for stage, attempts in stages.items():
            if not attempts <= kept:
                forget(store, stage)
        store.remove(keys + (pipelines if everything else []))
    counts = f"{len(gone):,} outputs ({decimal(sum(sizes[key] for key in keys))}) and {'keep' if dry_run else 'kept'}"
    remark = f" {len(measured):,} may be measurements, which always stay." if measured else ""
    return f"{'Would remove' if dry_run else 'Removed'} {counts} {len(ours) - len(gone):,} in {store.location}.{remark}"


def _id_of(attempt: str) -> str:
    return attempt.rsplit("-", 2)[1]


def _ids_in(store: Store, key: str) -> list[str]:
    try:
        return list(json.loads(store.read(key) or b"[]"))
    except ValueError:
        raise InputError(f"{store.locate(key)} is damaged. Run your pipelines again, and then clean.") from None


def _outputs_by_attempt(store: Store, keys: Iterable[str]) -> tuple[dict[str, list[str]], set[str]]:
    """The objects that each attempt wrote, and the attempts whose data may have come from outside the store."""
    datasets: dict[tuple[str, str], list[str]] = defaultdict(list)
    for match in filter(None, map(_OUTPUT.fullmatch, keys)):
        datasets[match[1], match[3]].append(match[4])
    ours: dict[str, list[str]] = defaultdict(list)
    measured = set()
    for (attempt, folder), names in datasets.items():
        prefix, kind = f"outputs/{attempt}/{folder}", folder.removesuffix(".zarr")
        written, made = {name for name in names if _ZARR_OBJECT.fullmatch(name)}, Provenance()
        with contextlib.suppress(DatasetError):  # cut short or damaged
            root = read_root(store.locate(prefix))
            written = {METADATA, *read_mark(root)} if root.get("kind") == kind else set()
            made = Provenance.model_validate(root["provenance"])
        is_computed = made.origin == "simulated" if made.origin else bool(made.inputs)
        if folder.endswith(".zarr") and not is_computed:
            measured.add(attempt)
        if written:
            ours[attempt] += [f"{prefix}/{name}" for name in names if name in written]
    return ours, measured
