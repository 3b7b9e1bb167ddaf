"""The commands that packages add, in the entry-point group `echoform.commands`."""

import sys
from typing import Any

import entrypoints  # not through `contracts`, which imports NumPy: `--help` needs none of it
import typer
from typer.core import TyperGroup

from . import BAD_INPUT


class WithPlugins(TyperGroup):
    """Imports a command only to run it or to list it. None can replace a built-in one."""

    def list_commands(self, context: Any) -> list[str]:
        return list(dict.fromkeys([*self.commands, *entrypoints.get_group_named("echoform.commands")]))

    def get_command(self, context: Any, name: str) -> Any:
        if name not in self.commands and (point := entrypoints.get_group_named("echoform.commands").get(name)):
            try:
                self.commands[name] = _command(name, point.load())
            except Exception as error:
                message = f"the command '{name}' failed to load: {type(error).__name__}: {error}"
                self.commands[name] = _broken(name, message)
        return self.commands.get(name)


def _command(name: str, function: Any, **settings: Any) -> Any:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(name, context_settings={"obj": _run_pipeline, **settings})(function)
    return typer.main.get_command(app)


def _broken(name: str, message: str) -> Any:
    def explain() -> None:
        print(f"Error: {message}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT)

    explain.__doc__ = f"BROKEN: {message}"
    return _command(name, explain, ignore_unknown_options=True, allow_extra_args=True)


def _run_pipeline(source: Any, **options: Any) -> dict[str, Any]:
    """The `PipelineRunner` of `contracts.plugins`."""
    from .run import run_for_plugin

    return run_for_plugin(source, **options)
