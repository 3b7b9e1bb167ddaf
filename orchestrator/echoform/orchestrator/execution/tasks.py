"""What a worker does. Every function here may run twice, or be cut short, without harm."""

import functools
import io
import pickle
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import BaseModel

from echoform import contracts
from echoform.contracts import Data, DatasetError, InputError, Job, Provenance, Stage
from echoform.contracts.errors import GpuError
from echoform.contracts.identity import carried
from echoform.contracts.plugins import import_source, imported_sources

from ..cache import pieces
from ..cache.identity import digest_of
from ..cache.objects import Sealed
from ..cache.store import OutputRecord, Store, new_attempt, output_key


@dataclass(frozen=True)
class Failure:
    message: str
    bad_input: bool = False
    trace: str = ""
    follows: bool = False
    """It was not tried, because an input failed."""
    of_gpu: bool = False
    """The task's GPU could not be used."""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if isinstance(error, InputError):
            return cls(str(error), bad_input=True, of_gpu=isinstance(error, GpuError))
        if isinstance(error, OSError):  # a full disk or a lost store: nothing in the code is at fault
            return cls(str(error))
        return cls(f"{type(error).__name__}: {error}", trace="".join(traceback.format_exception(error)))


Outcome = OutputRecord | Failure | Literal["done", "reused"]


@dataclass(frozen=True)
class Assignment:
    """What all tasks of one output share."""

    id: str
    name: str
    stage: Stage
    job: Job
    provenance: dict[str, Any]
    inputs: tuple[str, ...]
    store: Store

    @property
    def scratch(self) -> str:
        return f"work/{self.id}-{digest_of(self.inputs)[:8]}"

    def pieces(self, task: str) -> Sealed:
        return Sealed(self.store, f"{self.scratch}/{task}.pieces")


class _SteadyPickler(pickle.Pickler):
    """Tasks are named by their bytes, and pydantic keeps a set whose order differs from process to process."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _InOrder):
            return set, (sorted(value),)
        if isinstance(value, BaseModel):
            match value.__reduce_ex__(pickle.DEFAULT_PROTOCOL):
                case (make, arguments, {"__pydantic_fields_set__": given, **state}, *_):
                    return make, arguments, {**state, "__pydantic_fields_set__": _InOrder(given)}
        return NotImplemented


class _InOrder(set[str]):
    pass


def pack(value: Any) -> bytes:
    """For a worker, which has not imported the plugin files that the value's classes may come from."""
    _SteadyPickler(buffer := io.BytesIO()).dump(value)
    content = buffer.getvalue()
    return pickle.dumps(([given for name, given in imported_sources.items() if name.encode() in content], content))


def unpack(packed: bytes) -> Any:
    sources, content = pickle.loads(packed)
    for file, source in sources:
        import_source(file, source)
    return pickle.loads(content)


def attempt(function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """Failures travel as text, since not every exception pickles."""
    try:
        return function(*arguments)
    except Exception as error:
        return Failure.of(error)


def run_only_task(packed: bytes, name: str, task: bytes) -> Outcome:
    assignment: Assignment = unpack(packed)
    made = _run(assignment, name, task)
    return _write(assignment, lambda: made)


def run_task(packed: bytes, name: str, task: bytes) -> Outcome:
    assignment = _recent_assignment(packed)
    if assignment.pieces(name).load():
        return "reused"
    assignment.pieces(name).save(pieces.encode(_run(assignment, name, task)))
    return "done"


def run_batch(packed: bytes, names: Sequence[str], batch: bytes) -> Outcome:
    assignment = _recent_assignment(packed)
    to_do = {name: task for name, task in zip(names, unpack(batch), strict=True) if not assignment.pieces(name).load()}
    for name, made in zip(to_do, assignment.stage.run_together(assignment.job, list(to_do.values())), strict=True):
        assignment.pieces(name).save(pieces.encode(_checked(assignment, made)))
    return "done" if to_do else "reused"


def join(packed: bytes, names: Sequence[str]) -> Outcome:
    assignment = _recent_assignment(packed)

    def stored() -> Iterator[Data]:
        for name in names:
            if not (content := assignment.pieces(name).load()):
                raise OSError(f"the result of task {name} is missing or damaged; the next run makes it again")
            yield from pieces.decode(content)

    return _write(assignment, stored)


# Kept between tasks, so that each need not open the inputs and read their columns again.
_recent_assignment: Callable[[bytes], Assignment] = functools.lru_cache(maxsize=2)(unpack)


def _run(assignment: Assignment, name: str, task: bytes) -> Sequence[Data]:
    job = replace(assignment.job, checkpoint=Sealed(assignment.store, f"{assignment.scratch}/{name}.checkpoint"))
    return _checked(assignment, assignment.stage.run(job, unpack(task)))


def _checked(assignment: Assignment, made: Data | Iterable[Data]) -> Sequence[Data]:
    made = [made] if isinstance(made, Data) else list(made)
    for piece in made:
        if piece.kind not in assignment.stage.gives:
            raise DatasetError(f"the stage returned {piece.kind}, but gives only {', '.join(assignment.stage.gives)}")
    return made


def _write(assignment: Assignment, made: Callable[[], Iterable[Data]]) -> OutputRecord:
    store, folder = assignment.store, new_attempt(assignment.name, assignment.id)
    keys = {kind: output_key(folder, kind) for kind in assignment.stage.outputs()}
    try:
        for kind, key in keys.items():
            of_kind = (carried(piece, assignment.job) for piece in made() if piece.kind == kind)
            contracts.write(store.locate(key), of_kind, Provenance(**assignment.provenance))
    except Exception:
        store.discard(f"outputs/{folder}")
        raise
    return OutputRecord(
        attempt=folder, digests={kind: store.digest(key) for kind, key in keys.items()}, inputs=assignment.inputs
    )
