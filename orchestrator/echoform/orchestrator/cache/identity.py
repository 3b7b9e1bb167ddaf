"""The id of each variant's output: a hash of everything that can change it."""

import functools
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from echoform.contracts import Stage
from echoform.contracts.kinds import schema_for

from ..pipeline.variant import Variant
from .files import FileHashes
from .fingerprint import fingerprint
from .libraries import PLUMBING, versions_of


@dataclass(frozen=True, eq=False)
class Work:
    """What is computed once, however many variants ask for it."""

    id: str
    variant: Variant
    """The first that asks for it."""
    inputs: tuple[tuple["Work", str], ...]
    parameters: dict[str, Any]
    seed: int | None
    code: str
    files: tuple[Path, ...] = field(repr=False)
    """The source and input files that the id stands for."""


def classes_of(stage: Stage) -> tuple[type, ...]:
    """The classes whose source decides what a stage writes."""
    return type(stage), *stage.plugins(), *map(schema_for, stage.outputs())


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def identify(variants: Iterable[Variant], seed: int, base: Path, hashes: FileHashes) -> dict[Variant, Work]:
    """The work of each variant. Variants must come after their inputs."""
    source_of = functools.cache(functools.partial(fingerprint, hashes=hashes))
    installed = functools.cache(versions_of)
    works: dict[Variant, Work] = {}
    by_id: dict[str, Work] = {}
    for variant in variants:
        stage = variant.stage
        with variant.entry.origin.blamed():
            code = source_of(classes_of(stage))
            files = [(path, file) for path in stage.files() for file in hashes.files_in(path)]
            content = [(file.relative_to(path).as_posix(), hashes.of_file(file)) for path, file in files]
        parameters = stage.model_dump(mode="json", context={"base": base})
        inputs = tuple((works[upstream], kind) for upstream, kind in variant.inputs)
        # Only a stage that gathers shows its inputs' names; for the others, renaming a stage must cost nothing.
        names = [(upstream.entry.name, upstream.sweep) for upstream, _ in variant.inputs] if stage.gathers else None
        used_seed = seed if stage.is_random() else None
        sources = [(work.id, kind) for work, kind in inputs]
        libraries = {"numpy", "scipy", *code.libraries, *stage.requires, *stage.libraries} - PLUMBING
        versions = {library: installed(library) for library in sorted(libraries)}
        key = digest_of([variant.entry.uses, code.digest, versions, parameters, content, sources, names, used_seed])
        read = (*code.files, *(file for _, file in files))
        works[variant] = by_id.setdefault(key, Work(key, variant, inputs, parameters, used_seed, code.digest, read))
    return works
