"""A small dataset of every kind, made from its schema, with every optional array."""

import numpy as np

from echoform.contracts import Data
from echoform.contracts.kinds import schema_for
from echoform.contracts.plugins import installed

KINDS = [kind for kind, point in installed("kinds").items() if point.module_name.startswith("echoform.")]
SAMPLES = 3

_LENGTHS = {"sample": SAMPLES, "pol": 2, "edge": 2, "xyz": 3, "rgb": 3}
_REQUIRED_ATTRIBUTES = {"model": {"plugin": "svm"}, "split": {"by": "sector"}}


def example(kind):
    schema = schema_for(kind)
    arrays = {name.replace("*", "first.weights"): _filled(name, spec) for name, spec in schema.arrays.items()}
    columns = {
        "id": np.array(["a:1", "b/2", "båt 3"]),
        "label": np.array(["ferry", "", "=1+1"]),
        "theta": np.array([30.0, 60.5, 90.0]),
        "background": np.array([False, True, False]),
    }
    has_samples = any("sample" in spec.axes for spec in schema.arrays.values())
    return Data(kind, arrays, columns if has_samples else {}, _REQUIRED_ATTRIBUTES.get(kind, {}))


def main_array(kind):
    return next(iter(example(kind).arrays))


def _filled(name, spec):
    shape = [_LENGTHS.get(axis, 4) for axis in spec.axes]
    dtype, count = (*spec.dtypes, "float32")[0], int(np.prod(shape))
    if dtype == "str":
        return np.resize(spec.among or [f"{name} {number}" for number in range(count)], shape)
    values = np.arange(1, count + 1).reshape(shape)
    if name == "probability":
        values = values / values.sum(axis=1, keepdims=True)
    return (values * (1 - 0.5j) if dtype.startswith("complex") else values).astype(dtype)


def assert_same(found, expected):
    assert (set(found.arrays), set(found.columns)) == (set(expected.arrays), set(expected.columns))
    for name in (*expected.arrays, *expected.columns):
        np.testing.assert_array_equal(found[name], expected[name], err_msg=name)
        assert found[name].dtype.kind == "U" or found[name].dtype == expected[name].dtype
