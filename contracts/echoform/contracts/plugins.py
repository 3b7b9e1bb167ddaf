"""Finding stages, models and dataset kinds: by entry point, or as `./file.py:Class`."""

import functools
import hashlib
import importlib.util
import sys
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

import entrypoints

from .errors import InputError, suggest

Group = Literal["stages", "models", "kinds", "inspectors", "exporters", "commands"]
Plugin = TypeVar("Plugin")


class PipelineRunner(Protocol):
    """A command plugin's `context.obj`. It runs a pipeline as `orchestrator run` does, and raises if any of it fails.

    `source` and the options `store`, `address` and `overrides` are those of `run_pipeline`.
    It returns what `--json` prints, and the locations of the pages as `reports`. With `quiet`, it prints nothing.
    """

    def __call__(self, source: Any, *, quiet: bool = False, **options: Any) -> dict[str, Any]: ...


@functools.cache
def installed(group: Group) -> dict[str, entrypoints.EntryPoint]:
    """The entry points of `echoform.<group>` by name. Nothing is imported."""
    return dict(entrypoints.get_group_named(f"echoform.{group}"))


def plugin_file(name: str, base: Path) -> Path | None:
    """The file that a name such as `./mine.py:Net` points to; None for an entry point's name."""
    file, _, _ = name.rpartition(":")
    return (base / Path(file).expanduser()).resolve() if file.endswith(".py") else None


def load_plugin(group: Group, name: str, interface: type[Plugin], base: Path = Path()) -> type[Plugin]:
    """Import one plugin class, so that a broken plugin stops only those who ask for it."""
    noun = group.removesuffix("s")
    file = plugin_file(name, base)
    if file is None and name not in installed(group):
        raise InputError(f"unknown {noun} '{name}'. {suggest(name, installed(group))}")
    try:
        if file:
            plugin = getattr(import_source(file, file.read_bytes()), name.rpartition(":")[2])
        else:
            plugin = installed(group)[name].load()
    except Exception as error:
        ours = file is None and installed(group)[name].module_name.startswith("echoform.")
        hint = f" {install_hint('all')}" if ours and isinstance(error, ModuleNotFoundError) else ""
        raise InputError(f"the {noun} '{name}' failed to load: {type(error).__name__}: {error}.{hint}") from error
    if not (isinstance(plugin, type) and issubclass(plugin, interface)):
        raise InputError(f"the {noun} '{name}' is not a subclass of {interface.__name__}")
    return plugin


def install_hint(extra: str) -> str:
    return f"Install Echoform's '{extra}' extra: pip install \".[{extra}]\" in its checkout."


imported_sources: dict[str, tuple[Path, bytes]] = {}
"""The file and source of each module that `import_source` made, so that workers can be sent them."""


def import_source(file: Path, source: bytes) -> object:
    # Named by content and compiled from these very bytes, so an edited file is never served from a cache.
    name = f"echoform_plugin_{hashlib.sha256(bytes(file) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            exec(compile(source, file, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
        imported_sources[name] = file, source
    return sys.modules[name]
