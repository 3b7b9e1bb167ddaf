"""One task's pieces as bytes: a line of JSON, then each array in NumPy's format. Never pickle."""

import io
import json
from collections.abc import Sequence

import numpy as np
from pydantic_core import to_jsonable_python

from echoform.contracts import Data


def encode(pieces: Sequence[Data]) -> bytes:
    header = [
        (piece.kind, [*piece.arrays], [*piece.columns], dict(piece.attributes), dict(piece.axes)) for piece in pieces
    ]
    stream = io.BytesIO()
    stream.write(json.dumps(to_jsonable_python(header, fallback=lambda value: value.tolist())).encode() + b"\n")
    for piece in pieces:
        for given in (*piece.arrays.values(), *piece.columns.values()):
            values = np.asarray(given)
            if values.dtype.kind == "T":  # NumPy can only pickle strings of varying length
                values = np.array(values.tolist(), dtype=str).reshape(values.shape)
            np.save(stream, values, allow_pickle=False)
    return stream.getvalue()


def decode(content: bytes) -> list[Data]:
    stream = io.BytesIO(content)
    return [
        Data(
            kind,
            {name: np.load(stream) for name in arrays},
            {name: np.load(stream) for name in columns},
            attributes,
            {name: tuple(names) for name, names in axes.items()},
        )
        for kind, arrays, columns, attributes, axes in json.loads(stream.readline())
    ]
