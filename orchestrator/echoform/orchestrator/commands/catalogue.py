"""`plugins`: the stages, models and dataset kinds that are installed."""

import inspect
from pathlib import Path

from pydantic import BaseModel

from echoform.contracts import InputError, Schema, Stage
from echoform.contracts.errors import suggest
from echoform.contracts.model import Classifier
from echoform.contracts.plugins import Group, installed, load_plugin, plugin_file

from .parameter_table import parameter_rows
from .tables import print_table

INTERFACES: dict[Group, type[BaseModel]] = {"stages": Stage, "models": Classifier, "kinds": Schema}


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
            text = f"BROKEN: {plugin}" if isinstance(plugin, InputError) else about(plugin).partition("\n\n")[0]
            rows.append((f"  {name}", " ".join(text.split())))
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
        if number:
            print()
        print(f"{name} ({noun})\n{about(plugin)}\n")
        if issubclass(plugin, Schema):
            specs = plugin.arrays.items()
            rows = [(n, ", ".join(s.axes), " or ".join(s.dtypes), s.units or "", s.description) for n, s in specs]
            print_table(rows, ("array", "axes", "dtype", "units", ""))
        elif issubclass(plugin, Stage | Classifier):
            print(inputs_and_outputs(plugin))
        if parameters := parameter_rows(plugin):
            print()
            print_table(parameters, ("attribute" if noun == "kind" else "parameter", "type", "default", ""))


def about(plugin: type) -> str:
    return inspect.cleandoc(plugin.__doc__ or "")


def inputs_and_outputs(plugin: type[Stage] | type[Classifier]) -> str:
    takes = ", ".join(f"{'any kind' if kind == '*' else kind} ({count})" for kind, count in plugin.takes.items())
    gives = f" Gives {' and '.join(plugin.gives)}." if issubclass(plugin, Stage) else ""
    return f"Takes {takes or 'no input'}.{gives}"
