"""The text of a user's file."""

import json
from pathlib import Path

from echoform.contracts import InputError

from .files import check_size

MAX_TEXT_BYTES = 256 * 2**20


def read_text(path: Path, errors: str = "strict") -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark. Every line ends in a line feed."""
    check_size(path, MAX_TEXT_BYTES)
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content), errors)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
