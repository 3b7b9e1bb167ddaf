"""What a file states, in its headings, axes and names, is believed."""

import h5py
import numpy as np
import pytest
import scipy.io
from skrf.io.touchstone import Touchstone

from echoform.acquisition import import_profiles
from echoform.acquisition.importing.describe import describe_measurement
from echoform.acquisition.importing.formats.touchstone import read_touchstone
from echoform.acquisition.importing.profiles import ImportProfiles
from echoform.acquisition.importing.scans import ImportScans
from echoform.contracts import InputError
from echoform.contracts.testing import run_stage
from echoform.features.backproject import Backproject

BINS = np.random.default_rng(0).integers(1, 1000, (6, 8)) / 1000
NAMES = ",".join(f"bin{n}" for n in range(8))
RANGE = {"start": "10 cm", "stop": "11 cm"}
BAND = {"center": "6 GHz", "bandwidth": "4 GHz", "points": 81}
FREQUENCY, POSITION = np.linspace(4e9, 8e9, 81), 0.01 * np.arange(21)


def point(y=0.5, index=1):
    """(sweep, position) of a point at x = 0.1."""
    return np.exp(-4j * np.pi * np.outer(FREQUENCY, index * np.hypot(POSITION - 0.1, y)) / 299_792_458)


def table(path, header, *columns):
    """Each column is a list of cells, or a matrix."""
    rows = zip(*(np.reshape(column, (len(column), -1)).tolist() for column in columns), strict=True)
    lines = [",".join(str(cell) for part in row for cell in part) for row in rows]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([header, *lines] if header else lines), encoding="utf-8")
    return path


def profiles(path, **parameters):
    return ImportProfiles(**{"path": path, "range": RANGE, **parameters}).read()


def scans(path, **parameters):
    return ImportScans(**{"path": path, "step": "1 cm", "frequency": BAND, **parameters}).read()


TIMES, INDEX, KINDS = [0, 0.101, 0.205, 0.302, 0.411, 0.5], [0, 1, 2, 4, 5, 6], ["can #1", "jar"] * 3


@pytest.mark.parametrize(
    ("header", "columns", "parameters", "expected"),
    [
        (f"{NAMES},label", [BINS, [1, 2] * 3], {}, {"label": ["1", "2"] * 3}),
        (f"Class,{NAMES},note", [KINDS, BINS, ["", "wet"] * 3], {}, {"label": KINDS, "note": ["", "wet"] * 3}),
        (f",{NAMES}", [INDEX, BINS], {}, {"index": INDEX}),
        (f"time_s,{NAMES}", [TIMES, BINS], {}, {"time_s": TIMES}),
        (f"time_s,az,{NAMES}\ns,rad,-", [TIMES, [np.pi] * 6, BINS], {}, {"time_s": TIMES, "phi": [180] * 6}),
        (f"date,{NAMES}", [["2024-01-02 10:00:00"] * 6, BINS], {}, {"date": ["2024-01-02 10:00:00"] * 6}),
        (f"Azimuth (°),temp,{NAMES}", [INDEX, TIMES, BINS], {}, {"phi": INDEX, "temp": TIMES}),
        (f"distance,{NAMES}", [TIMES, BINS], {}, {"distance": TIMES}),
        ("10.0,10.1,10.3,10.4,10.6,10.7,10.9,11.0", [BINS], {}, {}),
        ("label,100,101,103,104,106,107,109,110", [KINDS, BINS], {}, {"label": KINDS}),
        (",".join(f"{x:.6f} cm" for x in np.linspace(10, 11, 8)), [BINS], {"range": None}, {}),
        ("range (mm),a,b,c,d,e,g", [np.linspace(100, 110, 8), BINS.T], {"range": None}, {}),
        ("kind,a,b,c,d,e,g,h,j", [INDEX, BINS], {"columns": {"group": "kind"}}, {"group": list("012456")}),
        ("", [TIMES, BINS, KINDS], {"headings": {1: "time", 10: "label"}}, {"time": TIMES, "label": KINDS}),
    ],
)
def test_a_heading_says_what_its_column_is(tmp_path, header, columns, parameters, expected):
    found = import_profiles(table(tmp_path / "a.csv", header, *columns), **{"range": RANGE, **parameters})
    np.testing.assert_allclose(found["profile"][:, 0], BINS, rtol=1e-6)
    np.testing.assert_allclose(found["range"], np.linspace(0.1, 0.11, 8), atol=1e-8)
    assert {name: found[name].tolist() for name in expected} == expected


def test_a_run_of_numbers_under_a_bins_heading_is_data(tmp_path):
    values = np.column_stack([np.arange(6), BINS[:, 1:]])
    np.testing.assert_allclose(profiles(table(tmp_path / "a.csv", NAMES, values))["profile"][:, 0], values, rtol=1e-6)


@pytest.mark.parametrize(
    ("header", "columns", "message", "settled", "shape"),
    [
        ("20,21,22,23,24,25,26,27", [BINS], "20 to 27, but `range` gives .* 0.1 to 0.11 m", {"header": False}, (7, 8)),
        ("", [np.linspace(3, 4, 6), BINS], "first column has 6 values from 3 to 4", {"headings": ["time"]}, (6, 8)),
        ("", [np.linspace(3, 4, 6), BINS], "`headings: .]` for a column", {"headings": []}, (6, 9)),
        ("", [KINDS[1:2] * 6, BINS], "found 'jar'.*headings: {1: label}", {"headings": ["label"]}, (6, 8)),
        ("a1,a2,a3,a4,b1,b2,b3,b4", [BINS], "set `variable`", {"variable": "b"}, (6, 4)),
    ],
)
def test_what_is_ambiguous_is_refused_until_it_is_settled(tmp_path, header, columns, message, settled, shape):
    path = table(tmp_path / "a.csv", header, *columns)
    with pytest.raises(InputError, match=message):
        profiles(path)
    assert profiles(path, **settled)["profile"][:, 0].shape == shape


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("NA,NA,NA\n1.5,5,3\n4,1,6", "a.csv:1: expected numbers or headings"),
        ("label,bin0,bin1,bin2\ncan,,,\njar,1.5,5,3", "a.csv:2: expected a number in column 2"),
        ("bin0,bin1,bin2\nn/a,n/a,3\n1.5,5,3", "a.csv:2: expected a number in column 1"),
        ("a,b,c\nx,5,3\n4,1,6", "expected a number in column 'a', found 'x'"),
        ("bin0,bin1,bin2,label\n1.5,5,3,7,can\n4,1,6,7,jar", "a.csv:2: expected a number in column 5"),
        ("bin0,bin1,bin2\n1.5,5,3,7\n4,1,6,7", "4 cells under 3 headings"),
        ("n/a,n/a,3\n1.5,5,3", "a.csv:1: expected a number in column 1"),
    ],
)
def test_no_row_or_column_is_dropped_in_silence(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        profiles(tmp_path)


def test_negative_values_are_refused_until_their_scale_is_stated(tmp_path):
    np.save(tmp_path / "a.npy", [[[-60, 0, -20], [-60, -6.0206, -20]]])
    layout = {"axes": ["sample", "frame", "range"]}
    with pytest.raises(InputError, match=r"negative values, down to -60.*scale: dB"):
        profiles(tmp_path, **layout)
    np.testing.assert_allclose(profiles(tmp_path, scale="dB", **layout)["profile"], [[[1e-3, 0.75, 0.1]]], rtol=1e-5)
    assert profiles(tmp_path, scale="signed", frames="separate", **layout)["profile"].min() == -60
    np.save(tmp_path / "a.npy", BINS**2)
    np.testing.assert_allclose(profiles(tmp_path, scale="power")["profile"][:, 0], BINS, rtol=1e-6)
    path = table(tmp_path / "b.csv", "range (cm),level (dB)", np.linspace(10, 11, 8), 20 * np.log10(BINS[0]))
    np.testing.assert_allclose(profiles(path)["profile"], [[BINS[0]]], rtol=1e-6)


@pytest.mark.parametrize("pol", [None, ["unknown"] * 4])
def test_receive_channels_are_numbered(tmp_path, pol):
    np.save(tmp_path / "a.npy", values := np.random.default_rng(0).random((5, 4, 16), np.float32))
    found = import_profiles(tmp_path, range=RANGE, axes=["sample", "pol", "range"], pol=pol)
    np.testing.assert_array_equal(found["profile"], values)
    assert found["pol"].tolist() == ["RX1", "RX2", "RX3", "RX4"]


def test_the_limit_of_channels(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((2, 17, 8)))
    with pytest.raises(InputError, match="17 channels, and the limit is 16"):
        profiles(tmp_path, axes=["sample", "pol", "range"])


def test_an_arrays_column_is_named_by_its_number(tmp_path):
    np.save(tmp_path / "a.npy", np.column_stack([BINS, [1, 2] * 3]))
    found = profiles(tmp_path, headings={9: "label"})
    np.testing.assert_allclose(found["profile"][:, 0], BINS, rtol=1e-6)
    assert found["label"].tolist() == ["1", "2"] * 3


def save_struct73(path, echo):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["data/echo"] = np.rec.fromarrays([echo.real.T, echo.imag.T], names="real,imag")
        file["data/freq"] = FREQUENCY[None]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def per_position(name, header, parts):
    def save(folder, echo):
        for number, sweep in enumerate(echo.T):
            table(folder / name.format(number, 10 * number - 100, 7 * number % 21), header, FREQUENCY, *parts(sweep))

    return save


def i_and_q(sweep):
    return sweep.real, sweep.imag


def long_table(folder, echo):
    order = np.random.default_rng(0).permutation(echo.size)
    grid = [column.ravel()[order] for column in np.broadcast_arrays(FREQUENCY[:, None] / 1e6, 100 * POSITION, echo)]
    table(folder / "a.csv", "freqMHz,x [cm],re,im", *grid[:2], *i_and_q(grid[2]))


LAYOUTS = {
    "a file for each position": (per_position("pos{}.csv", "Hz,I,Q", i_and_q), {}),
    "stated positions": (per_position("{2}_x{1}mm.csv", "Hz,I,Q", i_and_q), {"step": None, "frequency": None}),
    "a pattern": (per_position("{0}_{2}.txt", "", i_and_q), {"pattern": "{position}_*", "headings": ["f", "I", "Q"]}),
    "dB and degrees": (
        per_position("{}.csv", "Freq(Hz),S21(DB),S21(DEG)", lambda s: (20 * np.log10(abs(s)), np.angle(s, deg=True))),
        {"frequency": None},
    ),
    "a long table": (long_table, {"step": None, "frequency": None}),
    "an axis of length one": (lambda folder, echo: np.save(folder / "a.npy", echo[:, None]), {}),
    "a struct": (
        lambda folder, echo: scipy.io.savemat(folder / "a.mat", {"data": {"echo": echo, "freq": FREQUENCY}}),
        {"variable": "data.echo"},
    ),
    "a struct of version 7.3": (lambda folder, echo: save_struct73(folder / "a.mat", echo), {"frequency": None}),
    "two arrays": (lambda folder, e: np.savez(folder / "a", I=e.real.T, Q=e.imag.T, x_m=POSITION), {"step": None}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_scan(tmp_path, layout):
    save, parameters = LAYOUTS[layout]
    save(tmp_path, echo := point() * np.linspace(1, 2, 21))
    found = scans(tmp_path, **parameters)
    np.testing.assert_allclose(found["signal"], [[echo]], atol=1e-6)
    np.testing.assert_allclose(found["frequency"], FREQUENCY)
    np.testing.assert_allclose(found["position"], POSITION, atol=1e-9)


def test_an_axis_that_differs_from_the_pipelines_is_refused_with_both(tmp_path):
    narrow = {**BAND, "bandwidth": "2 GHz"}
    with pytest.raises(InputError, match=r"from 4e\+09 to 8e\+09, but `frequency` gives 81 values from 5 to 7 GHz"):
        scans(table(tmp_path / "a.csv", "", FREQUENCY, point().real), frequency=narrow)
    np.savez(tmp_path / "a.npz", echo=point(), freq=FREQUENCY / 1e9, position=POSITION)
    with pytest.raises(InputError, match="freq has 81 values from 4 to 8, but `frequency`"):
        scans(tmp_path / "a.npz", frequency=narrow)
    with pytest.raises(InputError, match=r"0 to 0.2, but `step` gives 21 values from 0 to 0.1 m"):
        scans(tmp_path / "a.npz", step="5 mm")
    with pytest.raises(InputError, match=r"in no stated unit.*headings: {freq: frequency GHz}"):
        scans(tmp_path / "a.npz", frequency=None)
    found = scans(tmp_path / "a.npz", frequency=None, headings={"freq": "frequency GHz"})
    np.testing.assert_allclose(found["frequency"], FREQUENCY)


def test_two_bare_columns_are_not_taken_for_two_positions(tmp_path):
    per_position("pos{}.csv", "", i_and_q)(tmp_path, point())
    with pytest.raises(InputError, match="two columns may be I and Q"):
        scans(tmp_path)


def test_scans_take_a_polarization_or_several_channels(tmp_path):
    np.save(tmp_path / "a.npy", point())
    assert scans(tmp_path, pol="vv")["pol"].tolist() == ["VV"]
    np.save(tmp_path / "a.npy", np.stack([point(), 2 * point()], axis=1))
    np.testing.assert_allclose(scans(tmp_path, pol=["HH", "HV"])["signal"], [[point(), 2 * point()]], atol=1e-6)
    assert scans(tmp_path, axes=["frequency", "pol", "position"])["pol"].tolist() == ["RX1", "RX2"]
    with pytest.raises(InputError, match="`pol` for receivers or polarizations"):
        scans(tmp_path)


def test_a_point_in_the_ground_is_imaged_at_its_depth(tmp_path):
    np.save(tmp_path / "a.npy", point(y=0.2, index=2))
    stored = run_stage(ImportScans(path=tmp_path / "a.npy", step="1 cm", frequency=BAND), tmp_path)["scans"]
    images = run_stage(Backproject(background="none", pixel="5 mm", permittivity=4), tmp_path, stored)["images"].read()
    row, column = np.unravel_index(images["image"].argmax(), images["image"].shape[2:])
    assert (images["x"][column], images["y"][row]) == (0.1, 0.2)


def analyser(folder, names, rows="24 .1 0\n24.1 .2 0", suffix="s1p"):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / f"{name}.{suffix}").write_text(f"# GHz S RI R 50\n{rows}\n")


def test_the_position_is_the_number_that_varies(tmp_path):
    analyser(tmp_path / "metal", [f"pos00{n}_S11" for n in range(1, 6)])
    found = scans(tmp_path, frequency=None, pattern="{label}/*")
    assert (found["signal"].shape, found["label"].tolist()) == ((1, 1, 2, 5), ["metal"])
    analyser(tmp_path / "two", [f"scan{scan}_{n}_24GHz" for scan in (1, 2) for n in range(3)])
    assert scans(tmp_path / "two", frequency=None)["signal"].shape == (2, 1, 2, 3)
    analyser(tmp_path / "takes", [f"{n}_take{take}" for take in (1, 2) for n in range(3)])
    with pytest.raises(InputError, match=r"several numbers vary.*{position}"):
        scans(tmp_path / "takes", frequency=None)
    assert scans(tmp_path / "takes", frequency=None, pattern="{position}_take{take}")["signal"].shape == (2, 1, 2, 3)


def test_segments_that_overlap_keep_every_frequency(tmp_path):
    analyser(tmp_path, ["1", "2"], "\n".join(f"{f} 0 0 {f} 0 0 0 0 0" for f in (4, 5, 4.5, 6)), "s2p")
    found = scans(tmp_path, frequency=None, parameter="S21")
    assert found["signal"][0, 0, :, 0].tolist() == (found["frequency"] / 1e9).tolist() == [4, 4.5, 5, 6]
    analyser(tmp_path, ["1"], "\n".join(f"{f} 0 0 {f} 0 0 0 0 0" for f in (4, 5, 5, 6)), "s2p")
    with pytest.raises(InputError, match=r"1.s2p:4: the frequency 5 appears twice"):
        scans(tmp_path, frequency=None, parameter="S21")


VERSION_2 = "[Version] 2.0\n# GHz S RI R 50\n[Number of Ports] 2\n[Two-Port Data Order] {}\n[Number of Frequencies] 1\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ts", VERSION_2.format("21_12") + "[Matrix Format] Lower\n[Network Data]\n1 .11 0 .21 0 .22 0\n[End]"),
        ("a.ts", VERSION_2.format("12_21") + "[Reference]\n50 50\n[Network Data]\n1 .11 0 .12 0\n.21 0 .22 0\n[End]"),
        ("a.s2p", "# S RI GHz R 50\n1 .11 0 .21 0 .12 0 .22 0\n"),
        ("a.s2p", "! 23 °C\r\n#mhz\r\n1000\t0,11 0 0,21 0 0,12 0 0,22 0 ! note\r\n900 1 .5 10 .2\r\n"),
    ],
)
def test_touchstone_as_its_specification_allows(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode("cp1252"))
    found = read_touchstone(tmp_path / name)
    assert (found["frequency Hz"].tolist(), found["S21"].tolist()) == ([1e9], [0.21])


@pytest.mark.parametrize(("ports", "form"), [(1, "RI"), (2, "DB"), (3, "MA"), (4, "RI")])
def test_touchstone_agrees_with_scikit_rf(tmp_path, ports, form):
    rows = np.random.default_rng(0).random((3, 1 if ports < 3 else ports, 8 if ports == 2 else 2 * ports))
    text = "".join(f"{n + 1} " + "".join(" ".join(map(str, line)) + "\n" for line in row) for n, row in enumerate(rows))
    (path := tmp_path / f"a.s{ports}p").write_text(f"# kHz S {form} R 50\n{text}")
    (frequency, matrices), found = Touchstone(path).get_sparameter_arrays(), read_touchstone(path)
    np.testing.assert_allclose(found["frequency Hz"], frequency)
    for receive, send in np.ndindex(ports, ports):
        np.testing.assert_allclose(found[f"S{receive + 1}{send + 1}"], matrices[:, receive, send])


def test_an_import_and_inspect_say_what_they_find(tmp_path, capsys):
    path = table(tmp_path / "in" / "a.csv", f"time_s,{NAMES},label", TIMES, BINS, KINDS)
    run_stage(ImportProfiles(path=path, range=RANGE), tmp_path)
    assert capsys.readouterr().err == (
        "a.csv: 6 samples of real profiles; pol unknown; range 8 values from 0.1 to 0.11 m; "
        "labels can #1 (3), jar (3); columns time_s\n"
    )
    facts = describe_measurement(tmp_path / "in")
    assert (facts["values"][:12], facts["  label"][:5], facts["  time_s"][:4]) == ("'bin': 6 x 8", "label", "time")
    assert facts["import-profiles"].startswith("needs range")
    assert "6 samples" in facts["import-profiles"]
    assert describe_measurement(tmp_path / "profiles.zarr" / "zarr.json") is None


@pytest.mark.parametrize(
    "text",
    [
        "label,bin10,bin8,bin9\nmétal,3,1.5,5\n",
        "label,bin0,bin1,bin2\n-,-,-,-\nme\N{COMBINING ACUTE ACCENT}tal,1.5,5,3\n",
        "Day 2\n\nlabel;bin0;bin1;bin2;date\n métal ;1,5;5;3;02.01.2024\n",
        "note,label,bin0,bin1,bin2\nwet; cold,métal,1.5,5,3\n",
        "# label bin0 bin1 bin2\nmétal 1.5 5 3\n",
        '"label","bin0","bin1","bin2"\n"1","métal",1.5,5,3\n',
    ],
)
def test_a_headed_table_as_people_save_it(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    found = profiles(tmp_path)
    assert (found["profile"].tolist(), found["label"].tolist()) == ([[[1.5, 5, 3]]], ["métal"])
