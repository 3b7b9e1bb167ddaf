"""Random numbers that depend on the seed and on names, never on chunking, worker count or order."""

import hashlib
import json

import numpy as np


def generator(seed: int, *names: str | int) -> np.random.Generator:
    """An independent stream for one purpose and sample, such as `generator(seed, "noise", sample_id)`."""
    digest = hashlib.blake2b(json.dumps([int(seed), *map(str, names)]).encode(), digest_size=16).digest()
    return np.random.default_rng(int.from_bytes(digest))
