import subprocess
import sys

import h5py
import numpy as np
import pytest
import scipy.io

from echoform.acquisition.importing.labelled import Layout, read_labelled
from echoform.acquisition.importing.scans import ImportScans
from echoform.acquisition.importing.table import read_table
from echoform.contracts import InputError, Job
from echoform.contracts.testing import run_stage

BAND = {"center": "24 GHz", "bandwidth": "1.3 GHz", "points": 8}


def matrix(seed=0, positions=5):
    """(sweep, position), exact in three decimals and in float32."""
    return np.random.default_rng(seed).integers(-16, 16, (8, positions)) / 8


def save(folder, *names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / name, matrix(seed).T)


def read_matrix(path):
    return read_labelled(path, Layout()).values


def read(path, **parameters):
    return ImportScans(**{"path": path, "step": "1 cm", "frequency": BAND, **parameters}).read()


def test_the_papers_names_give_labels_scenes_and_pairs(tmp_path):
    save(tmp_path / "in", "HH/Mc_3_hh_48.txt", "VV/Mc_3_vv_48.txt", "HH/Po_1_HH_5.txt", "VV/Po_1_vv_5.TXT")
    (tmp_path / "in" / "._Mc_3_hh_48.txt").write_bytes(b"\0\5\26\7")
    stage = ImportScans(path=tmp_path / "in", step="1 cm", frequency=BAND, range_offset="10 cm")
    scans = run_stage(stage, tmp_path)["scans"].read()
    assert scans["id"].tolist() == ["Po_1_5", "Mc_3_48"]
    assert (scans["label"].tolist(), scans["group"].tolist()) == (["Po", "Mc"], ["5", "48"])
    assert (scans["pol"].tolist(), scans["piece"].tolist()) == (["HH", "VV"], [1, 3])
    np.testing.assert_array_equal(scans["signal"], [[matrix(2), matrix(3)], [matrix(0), matrix(1)]])
    np.testing.assert_allclose(scans["position"], [0, 0.01, 0.02, 0.03, 0.04])
    np.testing.assert_allclose(scans["frequency"][[0, -1]], [23.35e9, 24.65e9])
    assert scans.attributes["range_offset"] == 0.1


def save_mat73(path, values):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["scan"] = np.rec.fromarrays([values.real.T, values.imag.T], names="real,imag")
        file["step"] = [[0.01]]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("name", "writer"),
    [
        ("a.txt", np.savetxt),
        ("a.csv", lambda path, values: np.savetxt(path, values, delimiter=",")),
        ("a.npy", np.save),
        ("a.npz", lambda path, values: np.savez(path, scan=values, note="x")),
        ("a.mat", lambda path, values: scipy.io.savemat(path, {"scan": values, "f": np.arange(8)})),
        ("a.mat", save_mat73),
    ],
)
def test_every_format_in_either_orientation(tmp_path, name, writer, turned):
    values = matrix(0) + 1j * matrix(1)
    writer(tmp_path / name, values.T if turned else values)
    scans = read(tmp_path / name)
    np.testing.assert_array_equal(scans["signal"], [[values]])
    assert (scans["id"].tolist(), scans["pol"].tolist(), "label" in scans) == (["a"], ["unknown"], False)


def test_a_column_of_complex_numbers_in_brackets_can_be_left_out(tmp_path):
    np.savetxt(tmp_path / "a.txt", values := matrix(0) + 1j * matrix(1))
    np.testing.assert_array_equal(read(tmp_path, headings=["ignore"])["signal"], [[values[:, 1:]]])


def test_a_row_of_headings_alone_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", matrix().T[:1])
    with pytest.raises(InputError, match=r"a.npy: found no line of numbers"):
        read(tmp_path, header=True)


def test_reverse_and_conjugate(tmp_path):
    np.save(tmp_path / "a.npy", matrix(0) + 1j * matrix(1))
    signal = read(tmp_path, reverse=True, conjugate=True)["signal"][0, 0]
    np.testing.assert_array_equal(signal, (matrix(0) - 1j * matrix(1))[:, ::-1])


@pytest.mark.parametrize(
    "content",
    [
        b"1.5 -2 0.25 7\n3 4e0 -5.5 1",
        b"\xef\xbb\xbf1.5,-2,0.25,7,\r\n\r\n3,4,-5.5,1,\r\n,,,,\r\n",
        "1,5;\N{MINUS SIGN}2;0,25;7\r3;4;-5,5;1\r".encode("utf-16"),
        b"1,5\t-2\t0,25\t7\n3\t4\t-5,5\t1\n",
        b"1,5 -2 0,25 7\n3 4 -5,5 1\n",
        b"1.5, -2, 0.25, 7\n3, 4, -5.5, 1\n",
        b'Scan 4\na,b,c,d\n"1.5","-2","0.25","7"\n"3","4","-5.5","1"\n',
        b"% MATLAB\n# NumPy\n  1.5  -2  0.25  7  # first\n  3  4  -5.5  1\n",
        b'"1,5",-2,"0,25",7\n3,4,"-5,5",1\n',
        "time in \N{MICRO SIGN}s\n1.5 -2 0.25 7\n3 4 -5.5 1".encode("cp1252"),
        b"0,1,2,3\n1.5,-2,0.25,7\n3,4,-5.5,1\n",
        b"1.5+0i,-2+0i,0.25+0i,7+0i\n3+0i,4+0i,-5.5+0i,1+0i\n",
    ],
)
def test_text_as_people_save_it(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    np.testing.assert_array_equal(read_matrix(tmp_path / "a.txt"), [[1.5, -2, 0.25, 7], [3, 4, -5.5, 1]])


@pytest.mark.parametrize("content", ["1.500 -2.125\n3.000 4.250", "1.5 -2.125\n3 4.25", "1.5e0 -2.125\n3 4.250"])
def test_three_decimals_are_not_thousands(tmp_path, content):
    (tmp_path / "a.txt").write_text(content)
    np.testing.assert_array_equal(read_matrix(tmp_path / "a.txt"), [[1.5, -2.125], [3, 4.25]])


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("with_positions", [False, True])
@pytest.mark.parametrize(("name", "writer"), [("a.txt", np.savetxt), ("a.npy", np.save)])
def test_frequencies_and_positions_along_the_edges_are_not_data(tmp_path, name, writer, with_positions, turned):
    table = np.column_stack([np.linspace(23.35, 24.65, 8).round(3), matrix()])
    table = np.vstack([[0, 0, 0.01, 0.02, 0.03, 0.04], table]) if with_positions else table
    writer(tmp_path / name, table.T if turned else table)
    np.testing.assert_array_equal(read(tmp_path)["signal"], [[matrix()]])


def test_a_data_frames_numbering_is_not_data(tmp_path):
    lines = [",0,1,2,3,4", *(",".join(map(str, [number, *row])) for number, row in enumerate(matrix()))]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    np.testing.assert_array_equal(read_matrix(tmp_path / "a.csv"), matrix())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"1 5 3\n\n4 5\n", r"a.txt:3: found 2 numbers, but line 1 has 3"),
        ("a.txt", b"1 5 3\n4 x 6\n", r"a.txt:2: expected a number in column 2, found 'x'"),
        ("a.txt", b"x 5 3\n4 1 6\n", r"a.txt:1: expected a number in column 1, found 'x'"),
        ("a.csv", b"1,5,3\n4,,6\n", r"a.csv:2: expected a number in column 2"),
        ("a.csv", b"#DIV/0!,5,3\n4,1,6\n", r"a.csv:1: expected a number in column 1, found '#DIV/0!'"),
        ("a.csv", b",5,3\n4,1,6\n", r"a.csv:1: .*column 1"),
        ("a.txt", b"1 5 3\n4 nan 6\n", r"a.txt: expected finite numbers, found nan at index \(1, 1\)"),
        ("a.txt", b"", r"a.txt: found no line"),
        ("a.txt", b"1 2\n\xff\xfa", r"a.txt:2: expected a number in column 1"),
        ("a.csv", b"265;10.364\n-4.291;7", r"a.csv:1: cannot tell whether 10.364 means that or 10364"),
        ("a.csv", b'265,"10,364"\n"-4,291",7', r"a.csv:1: cannot tell whether 10.364"),
        ("a.csv", b"1,5,3\n4,(2),6\n", r"a.csv:2: expected a number in column 2, found '\(2\)'"),
        ("a.txt", b"9 1 7\n8 5 2\n7 0 4\n6 3 3", r"a.txt: has 4 rows of 2 numbers without the first column"),
        ("a.txt", b"1 5 3\n4 5 6\n", r"a.txt: has 2 rows of 3 numbers, but a sweep has 8 points"),
        ("a.npy", b"junk", r"a.npy: cannot be read"),
        ("a.mat", b"junk", r"a.mat: cannot be read"),
        ("1.s1p", b"junk", r"1.s1p: lacks the line that gives its unit and format"),
        ("1.s1p", b"# GHz\njunk", r"1.s1p:2: expected a number in column 1, found 'junk'$"),
        ("1.s1p", b"# GHz\n1 .5 0\n2 .5", r"1.s1p:3: found 2 numbers, but expected 3"),
    ],
)
def test_an_unreadable_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("Go_1_hh_2.txt", "Go_1_hh_2.txt has no VV"),
        ("notes.txt", "not named like .*notes.txt"),
        ("copy/Mc_1_hh_1.txt", "are both 'Mc_1_1' in polarization HH"),
    ],
)
def test_a_file_that_fits_no_scan_is_named_until_excluded(tmp_path, extra, message):
    save(tmp_path, "Mc_1_hh_1.txt", "Mc_1_vv_1.txt", extra)
    with pytest.raises(InputError, match=message):
        ImportScans(path=tmp_path, step=0.01, frequency=BAND).preflight()
    assert len(read(tmp_path, exclude=[extra])) == 1


def test_a_short_scan_is_named(tmp_path):
    save(tmp_path, "b.txt", "c.txt")
    np.savetxt(tmp_path / "a.txt", matrix(positions=4))
    with pytest.raises(InputError, match=r"b.txt has 5 positions of real values, but .*a.txt has 4"):
        read(tmp_path)


def test_a_folder_is_read_a_block_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr("echoform.acquisition.importing.lazy.BLOCK_BYTES", 4 * 8 * 5 * 4)
    save(tmp_path / "in", *(f"{scene}_{pol}.txt" for scene in range(5) for pol in ("hh", "vv")))
    stage = ImportScans(path=tmp_path / "in", step=0.01, frequency=BAND)
    scans = run_stage(stage, tmp_path)["scans"].read()
    assert scans["id"].tolist() == list("01234")
    np.testing.assert_array_equal(scans["signal"].reshape(10, 8, 5), [matrix(seed) for seed in range(10)])
    for pol in ("hh", "vv"):
        np.savetxt(tmp_path / "in" / f"4_{pol}.txt", matrix(positions=6))
    blocks = stage.plan(Job())
    assert [len(blocks), len(blocks[1])] == [3, 2]
    with pytest.raises(InputError, match=r"4_hh.txt has 6 positions .*0_hh.txt has 5"):
        blocks[2]


@pytest.mark.parametrize(("name", "mebibytes"), [("a.txt", 256), ("1.s1p", 256), ("a.npy", 4096)])
def test_a_file_past_the_limit_is_refused_unread(tmp_path, name, mebibytes):
    with (tmp_path / name).open("wb") as file:
        file.truncate(mebibytes * 2**20 + 1)
    with pytest.raises(InputError, match=f"the limit is {mebibytes:,} MiB"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
def test_a_compressed_file_is_refused_by_its_unpacked_size(tmp_path, monkeypatch, name):
    monkeypatch.setattr("echoform.acquisition.importing.files.MAX_ARRAY_BYTES", 2**20)
    save_mat73(tmp_path / "a.mat", values := np.zeros((8, 2**14), complex))
    np.savez_compressed(tmp_path / "a.npz", values)
    with pytest.raises(InputError, match=f"{name}: unpacks to 2 MiB, and the limit is 1 MiB"):
        read(tmp_path / name)


def test_a_manifest_finds_a_name_with_decomposed_accents(tmp_path):
    save(tmp_path, "cafe\N{COMBINING ACUTE ACCENT}.txt")
    (tmp_path / "list.csv").write_text("file\ncafé.txt", encoding="utf-8")
    assert read(tmp_path, manifest=tmp_path / "list.csv")["id"].tolist() == ["café"]


def test_a_manifest_in_a_legacy_encoding_is_explained(tmp_path):
    save(tmp_path, "a.txt")
    (tmp_path / "list.csv").write_text("file,label\na.txt,métal", encoding="cp1252")
    with pytest.raises(InputError, match=r"list.csv:2: this is not UTF-8 text"):
        read(tmp_path, manifest=tmp_path / "list.csv")


def test_a_square_matrix_is_never_guessed(tmp_path):
    np.save(tmp_path / "a.npy", matrix(positions=8))
    with pytest.raises(InputError, match=r"axes: .frequency"):
        read(tmp_path)
    np.testing.assert_array_equal(read(tmp_path, rows="positions")["signal"][0, 0], matrix(positions=8).T)


@pytest.mark.parametrize("pattern", ["{label}/{day}_{scene}-{pol}", "{label}/{day}_*-{pol}.txt"])
def test_a_pattern_reads_folders_and_free_fields(tmp_path, pattern):
    save(tmp_path, "can/mon_1-hh.txt", "can/mon_1-vv.txt", "jar/tue_2-hh.txt", "jar/tue_2-vv.txt")
    scans = read(tmp_path, pattern=pattern)
    assert (scans["label"].tolist(), scans["day"].tolist()) == (["can", "jar"], ["mon", "tue"])
    assert len(set(scans["group"])) == 2
    np.testing.assert_array_equal(scans["signal"][1, 1], matrix(3))


def test_a_manifest_gives_slots_and_background(tmp_path):
    save(tmp_path, "x/a.txt", "b.txt", "c.txt", "d.txt", "spoilt.txt")
    (tmp_path / "list.csv").write_text(
        "File;Scene;Pol;Label 1;Label 2;Background;Use\n"
        "x\\a.txt;1;vv;Mc;Po\nb;1;hh;Mc;Po\nc.txt;room;HH;;;yes\nd.txt;room;VV;;;TRUE\nspoilt.txt;;;;;;no\n"
    )
    scans = read(tmp_path, manifest=tmp_path / "list.csv")
    assert scans["label"].tolist() == [["Mc", "Po"], ["", ""]]
    assert scans["background"].tolist() == [False, True]
    np.testing.assert_array_equal(scans["signal"][0], [matrix(1), matrix(0)])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file\na.txt", r"not in .*list.csv: .*b.txt"),
        ("file\na.txt\nz.txt", r"list.csv:3: no data file is named 'z.txt'"),
        ("file\na.txt\nb.txt\na", r"list.csv:4: 'a' is on line 2 too"),
        ("file,pol\na.txt,up", r"list.csv:2: expected a polarization"),
        ("file,label\na.txt,Mc,Po", r"list.csv:2: 'Po' stands in a column that has no name"),
        ("file,scene,pol,label_1\na,1,hh,Mc\nb,1,vv,Po", r"differ in label_1: Mc, Po"),
        ("file,label\na.txt,Glass\nb.txt,glass", r"'Glass' and 'glass' differ only in case"),
        ("name\na.txt", r"no header line with the column\(s\) file"),
    ],
)
def test_a_wrong_manifest_is_explained(tmp_path, content, message):
    save(tmp_path, "a.txt", "b.txt")
    (tmp_path / "list.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path, manifest=tmp_path / "list.csv")


def test_a_table_keeps_line_numbers_under_a_title(tmp_path):
    (tmp_path / "t.csv").write_text('My scans\n\n Scene \tNote\t\n\n7\t"a\tb"\n', encoding="utf-16")
    table = read_table(tmp_path / "t.csv", ["scene"])
    assert [(row.line, row.cells) for row in table.rows] == [(5, {"scene": "7", "note": "a\tb"})]


def save_touchstone(folder, names, values):
    folder.mkdir(exist_ok=True)
    for name, sweep in zip(names, values.T, strict=True):
        lines = [f"{24000 + 10 * n} 9 9 {v.real} {v.imag} 8 8 7 7" for n, v in enumerate(sweep)]
        (folder / f"{name}.s2p").write_text("\n".join(["! analyser", "# MHz S RI R 50", *lines, ""]))


@pytest.mark.parametrize("names", [[f"pos-{n}" for n in range(8, 13)], [f"x_{n * 10.0}mm" for n in range(-2, 3)]])
def test_touchstone_files_are_ordered_by_their_number(tmp_path, names):
    values = matrix(0) + 1j * matrix(1)
    save_touchstone(tmp_path / "wall_hh", names, values)
    save_touchstone(tmp_path / "wall_vv", names, 2 * values)
    scans = read(tmp_path, frequency=None, parameter="S21")
    np.testing.assert_array_equal(scans["signal"], [[values, 2 * values]])
    np.testing.assert_allclose(scans["frequency"], 24e9 + 1e7 * np.arange(8))
    with pytest.raises(InputError, match="has several ports"):
        read(tmp_path, frequency=None)
    (tmp_path / "wall_vv" / f"{names[2]}.s2p").unlink()
    with pytest.raises(InputError, match=f"missing between .*{names[1]}"):
        read(tmp_path, frequency=None, parameter="S21")


def test_text_needs_only_the_base_install(tmp_path):
    save(tmp_path, "a.txt")
    code = (
        "import sys; sys.modules.update(scipy=None, h5py=None, numba=None, torch=None)\n"
        "from echoform.acquisition.importing import profiles, scans\n"
        f"print(scans.ImportScans(path=sys.argv[1], step=1, frequency={BAND}).read()['signal'].shape)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True) == "(1, 1, 8, 5)\n"
