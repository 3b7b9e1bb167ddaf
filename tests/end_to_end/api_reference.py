"""Writes docs/api.md from the exports and their docstrings: python -m tests.end_to_end.api_reference"""

import ast
import importlib
import inspect
import itertools
import re
import textwrap

from pydantic import BaseModel

from echoform.simulator.solver.solver import Options
from tests.end_to_end.pages import DOCS

PAGE = DOCS / "api.md"
PACKAGES = (
    "simulator",
    "simulator.targets",
    "acquisition",
    "features",
    "models",
    "report",
    "orchestrator",
    "contracts",
)
FOR_PLUGINS = ("ArraySpec", "Input", "InputPath", "Job", "Parameters", "Resources", "Schema", "Stage")
AS_IN_THE_STAGE = ("bounces", "tolerance", "edges", "method", "rays_per_wavelength", "device", "beyond_limits")
HEAD = """\
# Python API

<!-- Generated: python -m tests.end_to_end.api_reference -->

Functions take a dataset as `Data`, as a `Dataset` or by its path. One that names a stage takes that stage's
`**parameters`, and returns its [output](kinds.md) as `Data`. Only `run_pipeline` caches its results.
`help()` has examples, and [Plugins](plugins.md) has the classes for plugins.
"""
INTRODUCTIONS = {"report": "Each returns a Plotly figure, or a list of them: `isar_figures(images)[0].show()`.\n"}


def reference():
    pieces = [HEAD]
    for name in PACKAGES:
        package = importlib.import_module(f"echoform.{name}")
        exports = {one: getattr(package, one) for one in package.__all__ if one not in FOR_PLUGINS}
        entries = [_function(one, value) for one, value in exports.items() if inspect.isfunction(value)]
        entries += [_class(one, value) for one, value in exports.items() if inspect.isclass(value) and value.__doc__]
        if name == "simulator":
            entries.append(_options())
        listed = "".join(entry for entry in entries if entry.startswith("-"))
        sections = [entry for entry in entries if entry.startswith("#")]
        pieces += filter(None, [f"## {package.__name__}\n", INTRODUCTIONS.get(name), listed, *sections])
    return "\n".join(pieces)


def _entry(name, call, text, items=()):
    """A line of the package's list, or a section if there is more to say."""
    if not items and "\n\n" not in text:
        return _item(call or name, text) + "\n"
    return "\n\n".join(filter(None, [f"### {name}", call and f"`{call}`", text, "\n".join(items)])) + "\n"


def _function(name, function):
    text, _, rest = inspect.cleandoc(function.__doc__).partition("\n\nExample:")[0].partition("\n\nArgs:\n")
    arguments = dict(re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", rest, re.MULTILINE))
    text = re.sub(r": `[^`]*\.show\(\)`", "", text)
    elsewhere = ("seed", "parameters", "options", *AS_IN_THE_STAGE)
    if found := re.match(r"(Those|Others) of the stage `([\w-]+)`", arguments.get("parameters", "")):
        stage = f"Stage [{found[2]}](stages.md#{found[2]})."
        if found[1] == "Those":  # it adds nothing to its stage
            return _entry(name, _call(name, function), stage)
        text, elsewhere = f"{text} {stage}", (*elsewhere, "theta", "phi")
    items = [_item(*pair) for pair in arguments.items() if pair[0] not in elsewhere]
    return _entry(name, _call(name, function), text, items)


def _class(name, kind):
    text = "" if kind.__doc__.startswith(f"{name}(") else inspect.cleandoc(kind.__doc__)  # a dataclass's own
    if issubclass(kind, BaseModel):
        return _entry(name, f"{name}({', '.join(kind.model_fields)})", text)
    call = _call(name, kind.__init__) if "def __init__" in inspect.getsource(kind) else ""
    return _entry(name, call, text, [_item(*member) for member in _members(kind)])


def _options():
    names = ", ".join(f"`{name}`" for name in AS_IN_THE_STAGE)
    text = f"`scatter` and `Solver` take {names} as in [simulate](stages.md#simulate), and:"
    items = [_item(name, meaning) for name, meaning in _members(Options) if name not in AS_IN_THE_STAGE]
    return _entry("Options", "", text, items)


def _members(kind):
    """The name and meaning of its fields, and of its documented methods."""
    body = ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0].body
    for node, following in itertools.pairwise([*body, None]):
        if isinstance(node, ast.AnnAssign):
            yield node.target.id, following.value.value if isinstance(following, ast.Expr) else ""
        elif isinstance(node, ast.FunctionDef) and not node.name.startswith("_") and ast.get_docstring(node):
            is_property = bool(node.decorator_list)
            name = node.name if is_property else _call(node.name, getattr(kind, node.name))
            yield name, ast.get_docstring(node).partition("Example:")[0]


def _item(name, text):
    return f"- `{name}`" + (f": {' '.join(text.split())}" if text else "")


def _call(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


if __name__ == "__main__":
    PAGE.write_text(reference())
