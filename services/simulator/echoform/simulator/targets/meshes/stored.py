"""What every format's reader returns, and what it must refuse."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from echoform.contracts.errors import InputError

from ..solids import Body

MAX_BYTES = 512 * 2**20
MAX_TRIANGLES = 2_000_000


@dataclass(frozen=True)
class StoredMesh:
    body: Body
    """In the file's units and axes."""
    metres: float | None = None
    """The file's unit, where it states one. Likewise its axes."""
    up: str | None = None
    forward: str | None = None


def check_count(triangles: int) -> None:
    if triangles > MAX_TRIANGLES:
        raise InputError(f"it has at least {triangles:,} triangles; the limit is {MAX_TRIANGLES:,}. Simplify it first.")


def check_bytes(size: int, verb: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it {verb} {size / 2**20:,.0f} MiB; the limit is {MAX_BYTES // 2**20} MiB")


def check_known(
    features: Iterable[str], *known: str, called: str = "{}", way: str = "export it as plain triangles"
) -> None:
    """Refuse a file by the first of its features that matches no pattern of what is read or cannot matter."""
    if unknown := [feature for feature in features if not re.fullmatch("|".join(known), feature)]:
        raise InputError(f"it uses {called.format(min(unknown)[:40])}, which is not read: {way}")
