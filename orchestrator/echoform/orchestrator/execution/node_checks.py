"""What each node of a cluster checks before any work."""

import importlib.util
from collections.abc import Mapping

from echoform.contracts import InputError, Provenance, Stage
from echoform.contracts.plugins import install_hint

from ..cache.files import FileHashes
from ..cache.fingerprint import fingerprint
from ..cache.identity import classes_of
from ..cache.objects import reaching
from ..cache.store import Store
from .tasks import Assignment, Outcome, unpack

_SAME = "Install the same versions on every node."


def check_installed(stage: Stage) -> None:
    missing = [module for module in stage.requires if importlib.util.find_spec(module.partition(".")[0]) is None]
    if missing:
        hint = f" {install_hint(stage.extra)}" if type(stage).__module__.startswith("echoform.") else ""
        raise InputError(f"it needs {' and '.join(missing)}, which is not installed.{hint}")


def versions() -> dict[str, str]:
    """Of the libraries that results depend on, without such endings as `+cpu`; and of the code that runs tasks."""
    found = {name: version.partition("+")[0] for name, version in Provenance().packages.items()}
    return found | {"Echoform's task code": fingerprint((Assignment,), FileHashes()).digest[:8]}


def check_node(
    location: str, token: str, expected: Mapping[str, str], stages: Mapping[str, tuple[str, bytes]]
) -> Outcome:
    """`stages` holds a name and a packed stage for each digest of source."""
    with reaching(location):
        if Store(location).read(token) is None:
            raise InputError(f"workers cannot see the store {location}. Give --store a shared folder, or an s3:// URL.")
    for name, version in versions().items():
        if version != expected.get(name, version):
            raise InputError(f"{name} is at version {version}, and at {expected[name]} on this machine. {_SAME}")
    for digest, (name, packed) in stages.items():
        try:
            stage = unpack(packed)
            check_installed(stage)
            found = fingerprint(classes_of(stage), FileHashes()).digest
        except (ImportError, AttributeError, InputError) as error:
            raise InputError(f"the stage '{name}' cannot run: {str(error).rstrip('.')}. {_SAME}") from None
        if found != digest:
            raise InputError(f"the code of the stage '{name}' differs from this machine's. {_SAME}")
    return "done"
