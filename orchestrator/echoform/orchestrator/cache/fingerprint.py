"""A hash of the source that a class can run: its whole package, and the packages that this one uses."""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path

from echoform.contracts.plugins import imported_sources, installed

from .files import FileHashes, files_under

_SHARED = ("echoform.contracts", "echoform.signal")  # all that a package of Echoform may use of the others
_imported: dict[Path, tuple[str, ModuleSpec | None]] = {}
"""Each module's hash at the first run in this process that could import it, and its spec if it was imported by then."""


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    files: tuple[Path, ...]
    libraries: frozenset[str]
    """Those that a plugin imports. Echoform's own stages name theirs."""


def fingerprint(classes: tuple[type, ...], hashes: FileHashes) -> Fingerprint:
    """Covers Echoform's packages, plugins' packages and the user's own, but no library's."""
    parts = {f"class {cls.__qualname__}" for cls in classes}
    wanted = set(_SHARED)
    for module in {base.__module__ for cls in classes for base in cls.__mro__}:
        if module in imported_sources:  # its name depends on its folder, and an id must not
            source = imported_sources[module][1]
            parts.add(f"file {hashlib.sha256(source).hexdigest()}")
            wanted.update(_packages_imported_by(source))
        else:
            wanted.add(_package_of(module))
    files: dict[str, Path] = {}
    libraries, seen = set(), {"echoform", *sys.stdlib_module_names}
    while left := wanted - seen:
        seen.add(package := left.pop())
        if not (own := dict(_files_of(package))):
            libraries.add(package)
        files |= own
        for file in own.values() if not package.startswith("echoform.") else ():
            wanted.update(_packages_imported_by(file.read_bytes()) if file.suffix == ".py" else ())
    for name, file in files.items():
        _note_if_outdated(name.removesuffix(".py").removesuffix("/__init__").replace("/", "."), file, hashes)
    parts |= {f"{name} {hashes.of_file(file)}" for name, file in files.items()}
    digest = hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()
    return Fingerprint(digest, tuple(files.values()), frozenset(libraries))


def _files_of(package: str) -> Iterator[tuple[str, Path]]:
    """None of a library, which stands beside its metadata. The user's code, or an editable install, does not."""
    plugins = {_package_of(x.module_name) for group in ("stages", "models", "kinds") for x in installed(group).values()}
    loaded = sys.modules.get(package)
    if not (spec := loaded.__spec__ if loaded else importlib.util.find_spec(package)):
        return
    for place in map(Path, spec.submodule_search_locations or ([spec.origin] if spec.origin else [])):
        if package in plugins or package.startswith("echoform.") or not any(place.parent.glob("*.*-info")):
            for file in files_under(place) if place.is_dir() else [place]:
                # A folder with no __init__.py may be any folder, so its other files are not taken as its data.
                if file.suffix == ".py" or (spec.has_location and not file.name.endswith("~")):
                    yield Path(package, file.relative_to(place)).as_posix(), file


def _note_if_outdated(module: str, file: Path, hashes: FileHashes) -> None:
    """A notebook goes on running what it imported, and such a result must not be kept under the new source's id."""
    digest, loaded = hashes.of_file(file), getattr(sys.modules.get(module), "__spec__", None)
    first_digest, first_loaded = _imported.get(file, (digest, None))
    if loaded and first_digest != digest and (first_loaded is None or first_loaded is loaded):
        hashes.outdated.add(file)
    else:
        _imported[file] = digest, loaded


def _package_of(module: str) -> str:
    """Such as `numpy`, or `echoform.models`."""
    names = module.split(".")
    return ".".join(names[: 2 if names[0] == "echoform" else 1])


def _packages_imported_by(source: bytes) -> Iterator[str]:
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return  # running it will say so, and mending it changes its hash
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (_package_of(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (_package_of(f"{node.module}.{alias.name}") for alias in node.names)
