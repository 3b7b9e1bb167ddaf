"""What `orchestrator export` writes comes back with no settings, as it was."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from echoform.acquisition import import_dataset, import_echoes
from echoform.acquisition.importing.echoes import ImportEchoes
from echoform.acquisition.importing.exports import ImportDataset, read_export
from echoform.acquisition.importing.profiles import ImportProfiles
from echoform.acquisition.importing.scans import ImportScans
from echoform.contracts import Data, Dataset, InputError, write
from echoform.contracts.identity import identified
from echoform.orchestrator.commands.export import export_dataset
from tests.contracts.examples import example

LABELS = ["-10 dB", "'=1+1", ' 5 %, "wet"\r\n', "", "Total", " #007", "métal"]


def odd_echoes(count=7, seed=0):
    field = np.random.default_rng(seed).standard_normal((count, 2, 3, 2), np.float32).view(np.complex64)[..., 0]
    columns = {
        "id": np.array([f"{seed}{row}" for row in range(count)]),
        "label": np.array(LABELS[:count]),
        "thing": np.full(count, "0123e45"),
        "fingerprint": np.array([f"00{row}" for row in range(count)]),
        "phi": np.arange(count) / 3 - 1,
        "größe": np.arange(count, dtype=np.float32) / 7,
        "hull": np.arange(count) + 2**60,
        "untraced": np.arange(count) == 1,
        "member_thing": np.array([["a", ""]] * count),
    }
    arrays = {
        "field": field,
        "late_field": 2 * field,
        "pol": np.array(["VV", "HH"]),
        "frequency": np.array([9e9, 9.5e9, 1e10 + 1 / 3]),
    }
    return Data("echoes", arrays, columns, {"calibrated": False})


def exported(folder, data, suffix):
    stored = Dataset(write(folder / f"{data['id'][0]}.zarr", data))
    said = export_dataset(stored.location, path := folder / f"{len(list(folder.iterdir()))}.{suffix}")
    return stored.read(), path, said


def assert_same(found, expected, names=None):
    for name in names or [*expected.arrays, *expected.columns]:
        np.testing.assert_array_equal(found[name], expected[name], err_msg=name)
        assert found[name].dtype == expected[name].dtype or found[name].dtype.kind == "U"


@pytest.mark.parametrize("count", [1, 7])
@pytest.mark.parametrize("suffix", ["csv", "npz", "mat"])
def test_every_column_and_attribute_comes_back(tmp_path, suffix, count):
    expected, path, _ = exported(tmp_path, odd_echoes(count), suffix)
    found = import_echoes(path)
    assert_same(found, expected)
    assert (found.attributes, set(found.columns)) == (expected.attributes, set(expected.columns))


@pytest.mark.parametrize("kind", ImportDataset.gives)
def test_every_kind_of_samples_comes_back(tmp_path, kind):
    data = example(kind)
    stored = Dataset(write(tmp_path / "a.zarr", replace(data, columns=identified(data))))
    expected = stored.read()
    for suffix in ("npz", "mat", "csv"):
        said = export_dataset(stored.location, path := tmp_path / f"a.{suffix}")
        left_out = said.partition("It leaves out ")[2].partition(", which")[0].split(", ")
        if (kind, suffix) == ("isar", "csv"):
            with pytest.raises(InputError, match=r"Export isar as \.npz or \.mat"):
                import_dataset(path)
            continue
        importer = {"scans": ImportScans, "profiles": ImportProfiles, "echoes": ImportEchoes}.get(kind)
        found = importer(path=path).read() if importer else read_export(path, [kind])
        assert_same(found, expected, [name for name in stored.layouts if name not in left_out])
        assert found.attributes.items() <= expected.attributes.items() and found.axes.items() <= stored_axes(stored)
    assert import_dataset(tmp_path / "a.npz").attributes == expected.attributes


def stored_axes(stored):
    return {name: layout.axes for name, layout in stored.layouts.items()}.items()


def test_a_table_is_safe_in_a_spreadsheet_and_comes_back_from_one(tmp_path):
    expected, path, _ = exported(tmp_path, odd_echoes(), "csv")
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert not any(row[header.index("label")].startswith(("=", "-")) for row in rows)
    rows = [[*row[:-5], *(cell.replace(".", ",") for cell in row[-5:])] for row in rows]
    with path.open("w", newline="", encoding="utf-16") as file:
        csv.writer(file, delimiter=";", quoting=csv.QUOTE_ALL).writerows(
            [["A title"], header, *sorted(rows, key=lambda row: row[-5])[::-1]]
        )
    found = import_echoes(path).select(expected["id"])
    np.testing.assert_array_equal(found["field"][:, ::-1], expected["field"])
    assert_same(found, expected, [*expected.columns, "frequency"])


def test_a_table_with_spaces_after_its_commas_and_a_spoilt_cell(tmp_path):
    expected, path, _ = exported(tmp_path, odd_echoes(2), "csv")
    header, first, *rows = path.read_text(encoding="utf-8").splitlines()
    lines = [header.replace(",", ", "), first, " ", "," * header.count(","), *(row.replace(",", ", ") for row in rows)]
    path.write_text("\n".join(lines), encoding="utf-8")
    assert_same(import_echoes(path), expected)
    path.write_text("\n".join([*lines[:5], lines[5] + "x", *lines[6:]]), encoding="utf-8")
    with pytest.raises(InputError, match=r"csv:6: expected 17 cells that end in numbers"):
        import_echoes(path)


def test_several_exports_are_joined_and_nothing_else_is_mixed_in(tmp_path):
    parts = [exported(tmp_path, odd_echoes(2, seed), suffix)[0] for seed, suffix in enumerate(["npz", "csv"])]
    for store in tmp_path.glob("*.zarr"):
        store.rename(store.with_name(f".{store.name}"))
    found = import_echoes(tmp_path)
    for name in ("field", "late_field", "thing"):
        np.testing.assert_array_equal(found[name], np.concatenate([one[name] for one in parts]))
    with pytest.raises(InputError, match="Leave out `conjugate`"):
        import_echoes(tmp_path, conjugate=True)
    with pytest.raises(InputError, match="kind echoes, and not profiles"):
        ImportProfiles(path=tmp_path).read()
    for name in ("0.csv", "9.csv"):
        (tmp_path / name).write_text("GHz,phi,re,im\n9,0,1,0")
        with pytest.raises(InputError, match="export"):
            import_echoes(tmp_path)
        (tmp_path / name).unlink()
