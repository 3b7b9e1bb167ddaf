"""Writes docs/stages.md from the plugins' schemas: python -m tests.end_to_end.stage_reference"""

import re
import tomllib
from collections import defaultdict
from typing import NamedTuple

from echoform.models.network import Network
from echoform.models.profiles.base import ProfileNetwork
from echoform.orchestrator.commands.catalogue import about, load_all
from echoform.orchestrator.commands.parameter_table import parameter_rows
from tests.orchestrator.project import CHECKOUT

PAGE = CHECKOUT / "docs/stages.md"
ENTRY_POINTS = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["entry-points"]
HEAD = """\
# Stages and models

<!-- Generated: python -m tests.end_to_end.stage_reference -->

What a [pipeline](pipeline.md) can name under `uses:` and `model:`, with each parameter's default after `=`. Quantities
take a unit, as in `18 GHz`. A bare number is in Hz, metres, seconds or degrees. Extents are `{start, stop}`.
`orchestrator plugins NAME` also prints types and ranges.
"""
FAMILIES = {
    "networks": (Network, "Every neural network has these. Each lists the defaults that differ."),
    "profile-networks": (ProfileNetwork, "Every network for range profiles also has these."),
}
SHAPES = "`builtin` (shape, required): A [shape, with its sizes](targets.md#built-in-targets)."
ANGLE_KEYS = ("start", "stop", "step")
TYPES = {"any", "boolean", "integer", "list", "mapping", "number", "path", "text"}


class Parameter(NamedTuple):
    name: str
    forms: str
    """Such as `mesh`, where only some forms of a mapping have it."""
    choices: tuple[str, ...]
    default: str
    meaning: str
    keys: tuple["Parameter", ...]


def nested(rows, prefix=""):
    """Rows with dotted names as a tree."""
    found = []
    for row in rows:
        path, _, forms = row.name.partition(" ")
        name = path.removeprefix(prefix).removeprefix("NAME.")
        if path.startswith(prefix) and "." not in name:
            choices = tuple(word for word in row.type.split(", ") if word.partition(" ")[0] not in TYPES)
            found.append(
                Parameter(name, forms.strip("()"), choices, row.default, row.description, nested(rows, f"{path}."))
            )
    return tuple(found)


class Listing:
    """Explains each parameter and each mapping once. Where one comes again, it links to that place."""

    def __init__(self):
        self.parameters, self.mappings = {}, {}

    def of(self, owner, plugin):
        own, shared, parameters = [], defaultdict(list), nested(parameter_rows(plugin))
        self.mappings[parameters] = f"[{owner}](#{owner})"
        for parameter in parameters:
            home, default = self.parameters.setdefault(parameter._replace(default=""), (owner, parameter.default))
            if home == owner or not (parameter.meaning or home in FAMILIES):
                own.append(parameter)
            elif parameter.default != default:
                shared["Defaults" if home in FAMILIES else f"As in [{home}](#{home})"].append(_heading(parameter))
            elif home not in FAMILIES:
                shared[f"As in [{home}](#{home})"].append(f"`{parameter.name}`")
        return [*(f"- {title}: {', '.join(names)}." for title, names in shared.items()), *self._items(owner, own)]

    def _items(self, owner, parameters):
        """Those that need no explanation share a line. The keys of one form stand under the key that selects it."""
        shapes = {key.choices[0] for key in parameters if key.choices == (key.forms,) and not key.meaning}
        lines, bare, forms = [], [], set()
        for parameter in parameters:
            if shapes.issuperset(parameter.forms.split(", ")):
                continue
            indent = "    " * (parameter.forms in forms)
            text, below = self._explained(owner, parameter)
            heading = _heading(parameter._replace(forms="") if indent else parameter)
            if text or below or indent:
                lines += [f"{indent}- {heading}{text and ': '}{text}", *(f"{indent}    {line}" for line in below)]
            else:
                bare.append(heading)
            if parameter.forms and parameter.default == "required":
                forms.add(parameter.forms)
        return [*([f"- {', '.join(bare)}"] if bare else []), *lines, *([f"- {SHAPES}"] if shapes else [])]

    def _explained(self, owner, parameter):
        """Its meaning, and the lines of its keys."""
        text, below, shown = [parameter.meaning], [], f"{parameter.meaning} {parameter.default}"
        if not {parameter.default, *re.findall(r"`([^`]+)`", parameter.meaning)}.issuperset(parameter.choices):
            choices = ", ".join(parameter.choices).replace("x, y, z, +x, +y, +z, -x, -y, -z", "±x, ±y, ±z")
            text.append(f"Choices: {choices}.")
        if parameter.keys and parameter.keys in self.mappings:
            text.append(f"Like {self.mappings[parameter.keys]}.")
        elif any(key.meaning or key.choices for key in parameter.keys):
            self.mappings[parameter.keys] = f"[`{parameter.name}`](#{owner})"
            below = self._items(owner, parameter.keys)
        elif not all(key.name in shown or key.name in ANGLE_KEYS for key in parameter.keys):
            text.append(f"`{{{', '.join(key.name for key in parameter.keys)}}}`.")
        return " ".join(filter(None, text)), below


def _heading(parameter):
    is_required = parameter.default == "required"
    is_evident = parameter.default in ("", "[]", "{}") or any(key.meaning and key.default for key in parameter.keys)
    default = "" if is_required or is_evident else "=" + parameter.default.replace('"', "")
    notes = ", ".join(filter(None, [parameter.forms, "required" * is_required]))
    return f"`{parameter.name}{default}`" + (f" ({notes})" if notes else "")


def _ends(plugin):
    counts = {"one": "", "optional": " (optional)", "some": " (one or more)", "any": " (any number)"}
    takes = [f"{'any kind' if kind == '*' else _link(kind)}{counts[count]}" for kind, count in plugin.takes.items()]
    ends = {"Takes": takes, "Gives": [_link(kind) for kind in getattr(plugin, "gives", ())]}
    return " ".join(f"{verb} {', '.join(kinds)}." for verb, kinds in ends.items() if kinds)


def _link(kind):
    return f"[{kind}](kinds.md#{kind})"


def reference():
    lines, listing = [HEAD], Listing()
    for group in ("stages", "models"):
        plugins = load_all(group)
        lines += [f"## {group.capitalize()}", ""]
        for name, (base, text) in FAMILIES.items() if group == "models" else ():
            lines += [f"### {name}", "", text, "", *listing.of(name, base), ""]
        for name in ENTRY_POINTS[f"echoform.{group}"]:
            plugin = plugins[name]
            lines += [f"### {name}", "", f"{about(plugin)} {_ends(plugin)}", ""]
            lines += [*listing.of(name, plugin), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference())
