"""What each node of a cluster checks before any work."""

import importlib.util

from echoform.contracts import InputError, Stage
from echoform.contracts.plugins import install_hint

from ..cache.files import FileHashes
from ..cache.fingerprint import Fingerprints
from ..cache.identity import classes_of
from ..cache.store import Store
from .tasks import Outcome, unpack


def check_installed(stage: Stage) -> None:
    missing = [module for module in stage.requires if importlib.util.find_spec(module.partition(".")[0]) is None]
    if missing:
        hint = f" {install_hint(stage.extra)}" if type(stage).__module__.startswith("echoform.") else ""
        raise InputError(f"it needs {' and '.join(missing)}, which is not installed.{hint}")


def check_store(location: str, token: str) -> Outcome:
    if Store(location).read(token) is None:
        raise InputError(
            f"workers cannot see the store {location}. Give --store a shared folder, or a URL such as s3://"
        )
    return "done"


def check_code(packed_stage: bytes, code: str, name: str) -> Outcome:
    try:
        stage = unpack(packed_stage)
        check_installed(stage)
        found = Fingerprints(FileHashes()).of(classes_of(stage)).digest
    except (ImportError, InputError) as error:
        raise InputError(f"the stage '{name}' cannot run: {error}") from None
    if found != code:
        raise InputError(
            f"the code of the stage '{name}' differs from this machine's. Install the same versions on both."
        )
    return "done"
