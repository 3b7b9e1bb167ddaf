"""The token that every request must carry."""

import os
import re
import secrets
from pathlib import Path

from echoform.contracts import InputError

TOKEN_VARIABLE = "ECHOFORM_TOKEN"


def token_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "echoform" / "token"


def find_token(create: bool = False) -> str:
    """From the environment, or else from the token file. It is never an argument, which `ps` and provenance show."""
    path = token_file()
    source, token = TOKEN_VARIABLE, os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token:
        try:
            if create and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                    file.write(secrets.token_urlsafe(24) + "\n")
            source, token = str(path), path.read_text("utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise InputError(f"no token: {TOKEN_VARIABLE} is not set, and {path}: {error.strerror}") from None
    if not re.fullmatch(r"[!-~]{16,256}", token):
        raise InputError(f"the token in {source} must be 16 to 256 ASCII characters, with no spaces")
    return token
