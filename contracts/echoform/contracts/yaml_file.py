"""Reading the YAML files that people write, with errors that give the line."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from .errors import InputError

MAX_BYTES = 2**18
MAX_DEPTH = 32
MAX_VALUES = 100_000
"""Counted with every alias written out."""

Place = tuple[str | int, ...]
"""The keys and list indices that lead to a value."""
Model = TypeVar("Model", bound=BaseModel)

_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_TAG + name for name in ("map", "seq", "str", "int", "float", "bool", "null", "timestamp", "merge")}
_LOOKALIKES = {"\N{NO-BREAK SPACE}": "a no-break space; type an ordinary space"} | dict.fromkeys(
    "\u2018\u2019\u201c\u201d\u201e", "a curly quote; type a straight one"
)


@dataclass(frozen=True)
class Document:
    name: str
    content: Any
    lines: dict[Place, int]

    def locate(self, place: Sequence[str | int]) -> str:
        """`file:line` of the value, or of the nearest one around it."""
        found: Place = ()
        for step in place:
            if (*found, step) in self.lines:
                found = (*found, step)
        return _at(self.name, self.lines.get(found, 1))

    def error(self, place: Sequence[str | int], message: str) -> InputError:
        return InputError(f"{self.locate(place)}: {dotted(place)}{': ' if place else ''}{message}")

    def validate(self, model: type[Model], context: dict[str, Any] | None = None) -> Model:
        try:
            return model.model_validate(self.content, context=context)
        except ValidationError as error:
            raise self.error(*first_problem(error)) from None


def plain(value: Any) -> Any:
    """Python's values as a file would hold them: paths as text, and tuples, ranges and arrays as lists."""
    return to_jsonable_python(value, fallback=lambda other: np.asarray(other).tolist())


def validated(model: type[Model], given: Any, prefix: str = "") -> Model:
    """Values from Python or the command line as a model. An error names the value's place, after `prefix`."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        place, message = first_problem(error)
        where = (prefix + dotted(place)).rstrip(".: ")
        raise InputError(f"{where}: {message}" if where else message) from None


def read_model(path: Path, model: type[Model]) -> Model:
    """A YAML file as a validated model. Paths in it are relative to the file."""
    return read_yaml(path).validate(model, {"base": path.absolute().parent})


def read_yaml(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror})") from None
    if len(source) > MAX_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MAX_BYTES:,} bytes")
    return parse_yaml(source, str(path))


def parse_yaml(source: bytes, name: str) -> Document:
    """YAML 1.2, with keys and dates kept as the text that was typed."""
    yaml = YAML(typ="safe", pure=True)
    lines: dict[Place, int] = {}
    try:
        roots = [root for root in yaml.compose_all(io.BytesIO(source)) if root.value != ""]
        if len(roots) > 1:
            raise InputError(f"{_at(name, roots[1].start_mark.line + 1)}: expected one document, found a second")
        if not roots:
            raise InputError(f"{name}: it is empty")
        _survey(roots[0], (), roots[0], name, lines)
        return Document(name, yaml.constructor.construct_document(roots[0]), lines)
    except ReaderError as error:
        raise InputError(
            f"{name}: expected UTF-8 text, found another byte at {error.position}. Save it as UTF-8."
        ) from None
    except MarkedYAMLError as error:
        raise _syntax_error(error, source, name) from None
    except RecursionError:
        raise InputError(f"{name}: it is nested deeper than the limit of {MAX_DEPTH} levels") from None
    except InputError:
        raise
    except (ValueError, KeyError, AssertionError) as error:  # `!!int x`, `!!bool x`, `%YAML 1.9`
        raise InputError(f"{name}: not valid YAML: {error}") from None


def first_problem(error: ValidationError) -> tuple[Place, str]:
    """Where validation failed and why. Of a union's complaints, the most specific is the one that was meant."""
    problems = error.errors()
    rivals = [problem for problem in problems if problem["loc"][:1] == problems[0]["loc"][:1]]
    problem = max(rivals, key=lambda rival: (rival["type"] == "value_error", len(rival["loc"])))
    # pydantic puts the names of a union's members and of validators among the keys.
    place = tuple(
        step for step in problem["loc"] if "[" not in str(step) and step not in ("int", "float", "str", "bool")
    )
    if problem["type"] == "missing":
        return place, "it is required"
    if problem["type"] == "value_error":
        return place, str(problem["ctx"]["error"])
    expected = "Input should be a mapping" if problem["type"] in ("model_type", "dict_type") else problem["msg"]
    found = "nothing" if problem["input"] is None else f"{problem['input']!r:.80}"
    return place, f"{expected.replace('Input should', 'it should')}, found {found}"


def dotted(place: Sequence[str | int]) -> str:
    return ".".join(map(str, place))


def _at(name: str, line: int) -> str:
    return name if name.startswith("--") else f"{name}:{line}"  # the text of a command-line option has no lines


def _survey(node: Node, place: Place, start: Node, name: str, lines: dict[Place, int]) -> None:
    """Note each value's line, and enforce the limits before anything is built."""
    lines[place] = start.start_mark.line + 1
    if problem := _problem_with(node, len(place), len(lines)):
        raise InputError(f"{_at(name, lines[place])}: {problem}")
    if node.tag == f"{_TAG}timestamp":
        node.tag = f"{_TAG}str"
    if isinstance(node, SequenceNode):
        for index, item in enumerate(node.value):
            _survey(item, (*place, index), item, name, lines)
    elif isinstance(node, MappingNode):
        for key, value in node.value:
            at = _at(name, key.start_mark.line + 1)
            if not isinstance(key, ScalarNode):
                raise InputError(f"{at}: expected a name before the colon, found a list or a mapping")
            if (*place, key.value) in lines:
                raise InputError(f"{at}: '{key.value}' is given twice; first on line {lines[*place, key.value]}")
            if problem := _lookalike_in(key) or _mistyped_key(key, value, node):
                raise InputError(f"{at}: {problem}")
            if key.tag != f"{_TAG}merge":
                key.tag = f"{_TAG}str"
            _survey(value, (*place, key.value), key, name, lines)


def _problem_with(node: Node, depth: int, count: int) -> str | None:
    if depth > MAX_DEPTH:
        return f"it is nested deeper than the limit of {MAX_DEPTH} levels"
    if count > MAX_VALUES:
        return f"with its aliases written out, the file holds more than the limit of {MAX_VALUES:,} values"
    if node.tag not in _PLAIN_TAGS:
        return f"the tag {node.tag} is not allowed; put the value in quotes if it is text"
    return _lookalike_in(node) if isinstance(node, ScalarNode) else None


def _lookalike_in(node: ScalarNode) -> str | None:
    """Word processors' characters, which YAML takes for part of the text instead of indentation or quotes."""
    lookalike = None if node.style else _LOOKALIKES.get(node.value[:1])
    return lookalike and f"{node.value.strip()!r} starts with {lookalike}"


def _mistyped_key(key: ScalarNode, value: Node, mapping: MappingNode) -> str | None:
    if not (mapping.flow_style and value.value == "" and value.tag == f"{_TAG}null"):
        return None
    if key.value[:1].isdigit():
        return f"'{key.value}' follows a comma. Write decimals with a point, and no thousands separator."
    return f"'{key.value}' needs a space after its colon" if ":" in key.value else None


def _syntax_error(error: MarkedYAMLError, source: bytes, name: str) -> InputError:
    before, no_break_space, _ = source.partition(":\N{NO-BREAK SPACE}".encode())
    if no_break_space:
        line = before.count(b"\n") + 1
        return InputError(f"{_at(name, line)}: a no-break space follows the colon; type an ordinary space")
    mark = error.problem_mark or error.context_mark
    problem = str(error.problem)
    if "'\\t'" in problem:
        problem = "found a tab; YAML takes spaces only"
    elif "escape" in problem + str(error.context) or "hex" in problem:
        problem = "a backslash in double quotes starts an escape; write paths with / or in single quotes"
    elif error.context and error.context_mark:
        problem += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    return InputError(f"{_at(name, mark.line + 1)}: not valid YAML: {problem}")
