"""Text and its numbers, for the formats that people can read."""

import numpy as np
from numpy.typing import DTypeLike

from echoform.contracts import Array


def decoded(content: bytes) -> str:
    """Whatever the encoding and the line ends."""
    from trimesh.util import decode_text

    text: str = decode_text(content, "utf-8-sig").lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def numbers(text: str | None, kind: DTypeLike = float) -> Array:
    """All of them, whatever white space parts them."""
    line = (text or "").replace("\n", " ").replace("\r", " ").strip()
    return np.loadtxt([line], kind, comments=None, ndmin=1) if line else np.empty(0, kind)
