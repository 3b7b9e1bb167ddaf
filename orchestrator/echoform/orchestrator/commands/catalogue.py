"""`plugins`: the stages, models and dataset kinds that are installed."""

import inspect
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from echoform.contracts import InputError, Schema, Stage
from echoform.contracts.errors import suggest
from echoform.contracts.model import Classifier
from echoform.contracts.plugins import Group, installed, load_plugin, plugin_file
from echoform.contracts.stage import Count

from .tables import print_table

INTERFACES: dict[Group, type[BaseModel]] = {"stages": Stage, "models": Classifier, "kinds": Schema}
_BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}


def load_all(group: Group) -> dict[str, type[BaseModel] | InputError]:
    """Each plugin of a group, or why it fails to load."""
    found: dict[str, type[BaseModel] | InputError] = {}
    for name in sorted(installed(group)):
        try:
            found[name] = load_plugin(group, name, INTERFACES[group])
        except InputError as error:
            found[name] = error
    return found


def list_plugins() -> None:
    rows = []
    for group in INTERFACES:
        rows.append((f"{group.capitalize()}:", ""))
        for name, plugin in load_all(group).items():
            about = f"BROKEN: {plugin}" if isinstance(plugin, InputError) else _doc(plugin).partition("\n\n")[0]
            rows.append((f"  {name}", " ".join(about.split())))
    print_table(rows)


def show_plugin(name: str) -> None:
    if plugin_file(name, Path()):
        plugins = [load_plugin("stages", name, BaseModel)]
    else:
        plugins = [load_plugin(group, name, base) for group, base in INTERFACES.items() if name in installed(group)]
    if not plugins:
        raise InputError(f"unknown plugin '{name}'. {suggest(name, [n for g in INTERFACES for n in installed(g)])}")
    for number, plugin in enumerate(plugins):
        noun = next((group[:-1] for group, base in INTERFACES.items() if issubclass(plugin, base)), "class")
        print(f"{chr(10) * bool(number)}{name} ({noun})\n{_doc(plugin)}\n")
        if issubclass(plugin, Schema):
            specs = plugin.arrays.items()
            rows = [(n, ", ".join(s.axes), " or ".join(s.dtypes), s.units or "", s.description) for n, s in specs]
            print_table(rows, ("array", "axes", "dtype", "units", ""))
        elif issubclass(plugin, Stage | Classifier):
            gives = f" Gives {' and '.join(plugin.gives)}." if issubclass(plugin, Stage) else ""
            print(f"Takes {_inputs(plugin.takes)}.{gives}")
        schema = plugin.model_json_schema()
        if fields := list(_fields(schema, schema.get("$defs", {}))):
            print()
            print_table(fields, ("attribute" if noun == "kind" else "parameter", "type", "default", ""))


def _doc(plugin: type) -> str:
    return inspect.cleandoc(plugin.__doc__ or "")


def _inputs(takes: Mapping[str, Count]) -> str:
    return (
        ", ".join(f"{'any other kind' if kind == '*' else kind} ({count})" for kind, count in takes.items())
        or "no input"
    )


def _fields(schema: Mapping[str, Any], definitions: Mapping[str, Any], depth: int = 0) -> Iterator[tuple[str, ...]]:
    """One row for each parameter, with those of nested mappings indented below it."""
    for name, field in schema.get("properties", {}).items():
        default = json.dumps(field["default"], ensure_ascii=False) if "default" in field else ""
        shown = "required" if name in schema.get("required", ()) else default
        yield "  " * depth + name, _type(field, definitions), shown, " ".join(field.get("description", "").split())
        for nested in _references(field) if depth < 2 else ():
            yield from _fields(definitions[nested], definitions, depth + 1)


def _references(field: Any) -> list[str]:
    if isinstance(field, Mapping) and "$ref" in field:
        return [field["$ref"].rpartition("/")[2]]
    parts = field.values() if isinstance(field, Mapping) else field if isinstance(field, list) else ()
    return list(dict.fromkeys(name for part in parts for name in _references(part)))


def _type(field: Mapping[str, Any], definitions: Mapping[str, Any]) -> str:
    if "$ref" in field:
        return _type(definitions[_references(field)[0]], definitions)
    if choices := field.get("enum", [field["const"]] if "const" in field else []):
        return " | ".join(map(str, choices))
    if options := field.get("anyOf", field.get("oneOf")):
        text = " | ".join(dict.fromkeys(_type(option, definitions) for option in options))
    else:
        text = field.get("format") or field.get("type", "any")
        text = {"object": "mapping", "array": "list", "string": "text"}.get(text, text)
    return " ".join([text, *(f"{sign} {field[bound]:g}" for bound, sign in _BOUNDS.items() if bound in field)])
