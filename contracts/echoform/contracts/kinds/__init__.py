"""The dataset kinds: one module each, found through the entry-point group `echoform.kinds`."""

import functools

from ..errors import InputError
from ..plugins import load_plugin
from ..schema import Schema


@functools.cache
def schema_for(kind: str) -> type[Schema]:
    if ":" in kind:  # a stored dataset must never name a file to execute
        raise InputError(f"unknown kind '{kind}'")
    return load_plugin("kinds", kind, Schema)
