"""Solvers' exports, real turntables, FMCW radars and calibration, each against a point whose echo is known."""

import h5py
import numpy as np
import pytest
import scipy.io

from echoform.acquisition import import_echoes
from echoform.acquisition.importing.describe import describe_measurement
from echoform.acquisition.importing.echoes import ImportEchoes
from echoform.acquisition.importing.gating import Gate
from echoform.acquisition.importing.profiles import ImportProfiles
from echoform.acquisition.importing.reflectors import Reflector
from echoform.acquisition.importing.scans import ImportScans
from echoform.contracts import InputError
from echoform.contracts.testing import run_stage
from echoform.features.hrrp import Hrrp
from echoform.features.isar import Isar
from echoform.simulator.near.solver import Antennas, NearSolver
from echoform.simulator.targets import shapes

C = 299_792_458
GHZ, PHI = np.linspace(9.5, 10.5, 4), np.array([-2.0, 0.0, 2.5])
ONE_SQUARE_METRE = 1 / np.sqrt(4 * np.pi)


def point(phi=PHI, ghz=GHZ, theta=90):
    """(phi, frequency) of a point at x = 0.3 m, y = 0.2 m."""
    nearer = (0.3 * np.cos(np.radians(phi)) + 0.2 * np.sin(np.radians(phi))) * np.sin(np.radians(theta))
    return np.exp(4j * np.pi * np.outer(nearer, ghz * 1e9) / C)


def at_range(distance, frequency):
    return np.exp(-4j * np.pi * frequency * distance / C)


def echoes(path, **parameters):
    return ImportEchoes(path=path, **parameters).read()


def dbsm(data):
    return 10 * np.log10(4 * np.pi * np.abs(data["field"]) ** 2)


def long_table(header, row):
    cells = (row(PHI[n], GHZ[k], value) for (n, k), value in np.ndenumerate(point()))
    return "\n".join([header, *(",".join(map(str, one)) for one in cells)])


def feko(strength=1.0, bistatic=False):
    """With an echo of 1 square metre in V, and of a hundredth of that in H."""
    lines = ["##File Type: Far field", "##File Format: 6", "** exported"]
    for ghz, sweep in zip(GHZ, point().T, strict=True):
        lines += ["", f"#Frequency:   {ghz * 1e9:.8E}", "#Coordinate System: Spherical", "#No. of Theta Samples: 1"]
        lines += ["#No. of Phi Samples: 3", "#Result Type: RCS", "#No. of Header Lines: 1"]
        lines += ["#Incident Wave Direction: (8.0E+01, 0.0E+00)"] if bistatic else []
        lines += [
            '# "Theta" "Phi" "Re(Etheta)" "Im(Etheta)" "Re(Ephi)" "Im(Ephi)" "RCS(Theta)" "RCS(Phi)" "RCS(Total)"'
        ]
        for phi, e in zip(PHI, sweep * ONE_SQUARE_METRE * strength, strict=True):
            lines += ["  ".join(f"{x:.8E}" for x in (90, phi, e.real, e.imag, e.real / 10, e.imag / 10, 1, 0.01, 1.01))]
    return "\n".join(lines)


def cst():
    head = "Theta [deg.]  Phi   [deg.]  Abs(RCS )[dB(m^2)]   Abs(Theta)[dB(m^2)]  Phase(Theta)[deg.]  "
    head += "Abs(Phi  )[dB(m^2)]  Phase(Phi  )[deg.]  Ax.Ratio[dB    ]    "
    rows = [(90, phi, -9.957 - phi / 10, -10 - phi / 10, 3 * phi, -30 - phi / 10, phi, 20) for phi in range(0, 100, 10)]
    return "\n".join([head, "-" * 150, *("".join(f"{x:16.3f}" for x in row) for row in rows)])


HFSS = '"IWaveTheta [deg]","IWavePhi [deg]","Freq [GHz]",'
HFSS += '"re(ComplexMonostaticRCSTheta) []","im(ComplexMonostaticRCSTheta) []"'
HFSS_LONG = long_table(HFSS, lambda phi, ghz, x: (90, phi, ghz, x.real, x.imag))
HFSS_WIDE = "\n".join(
    [
        '"IWavePhi [deg]",'
        + ",".join(
            f"\"{quantity} - Freq='{ghz}GHz' IWaveTheta='90deg'\""
            for quantity in ("dB(MonostaticRCSTheta) []", "ang_deg(ComplexMonostaticRCSTheta) [deg]")
            for ghz in GHZ
        ),
        *(",".join(map(str, [phi, 0, 0, 0, 0, *np.angle(x, deg=True)])) for phi, x in zip(PHI, point(), strict=True)),
    ]
)
DB_AND_PHASE = long_table("f[GHz],phi[deg],RCS[dB],phase[deg]", lambda phi, ghz, x: (ghz, phi, 0, np.angle(x, True)))
RCS_TABLE = long_table("f[GHz],theta[deg],phi[deg],RCS[dB]", lambda phi, ghz, _: (ghz, 80, phi, -ghz - phi / 30))


def saved(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    ("name", "text", "parameters"),
    [
        ("a.csv", DB_AND_PHASE, {"scale": "dBsm"}),
        ("a.csv", HFSS_LONG, {"scale": "m2", "headings": ["theta deg", "phi deg", "frequency GHz", "re", "im"]}),
        ("a.csv", HFSS_LONG, {}),
        ("a.csv", HFSS_WIDE, {}),
        ("a.ffe", feko(), {}),
        ("a.ffe", feko(strength=5), {}),
    ],
    ids=["dB and phase", "root of RCS", "HFSS", "HFSS side by side", "FEKO", "FEKO at 5 V/m"],
)
def test_an_rcs_with_phase_keeps_its_level(tmp_path, name, text, parameters):
    found = echoes(saved(tmp_path / name, text), pol="VV", **parameters)
    np.testing.assert_allclose(found["field"][:, 0], ONE_SQUARE_METRE * point(), atol=1e-6)
    np.testing.assert_allclose(found["frequency"], GHZ * 1e9)
    assert (found["phi"].tolist(), found["pol"].tolist()) == (PHI.tolist(), ["VV"])
    assert found.attributes == {"calibrated": True, "has_phase": True}


def test_hfss_as_hdf5(tmp_path):
    names = [("index", "i8"), ("values_block_0", "c16", (1,)), ("IWaveTheta", "f8"), ("IWavePhi", "f8"), ("Freq", "f8")]
    rows = np.array([(0, [x], 90, PHI[n], GHZ[k]) for (n, k), x in np.ndenumerate(point())], names)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["df/table"] = rows
    np.testing.assert_allclose(echoes(tmp_path)["field"][:, 0], ONE_SQUARE_METRE * point(), atol=1e-6)
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file["second/table"] = rows
    with pytest.raises(InputError, match="found 'second'"):
        echoes(tmp_path)


def test_the_ansys_car_needs_no_setting(reference_data):
    found = echoes(reference_data / "ansys_car")
    assert (found["field"].shape, found["pol"].tolist()) == ((101, 2, 101), ["HH", "VV"])
    with h5py.File(reference_data / "ansys_car" / "VV_data_rcs_scenario.h5") as file:
        first = file["df/table"][0]["values_block_0"][0]
    assert dbsm(found)[0, 1, 0] == pytest.approx(20 * np.log10(abs(first)), abs=1e-4)


def test_a_solvers_components_are_what_was_received(tmp_path):
    path, band = saved(tmp_path / "a.txt", cst()), {"center": "10 GHz", "bandwidth": 0, "points": 1}
    found = echoes(path, pol=["VV", "HV"], frequency=band)
    assert found["pol"].tolist() == ["HV", "VV"]
    np.testing.assert_allclose(dbsm(found)[..., 0], [-30, -10] - found["phi"][:, None] / 10, atol=1e-4)
    np.testing.assert_allclose(np.angle(found["field"][:6, 1, 0], deg=True), 3 * found["phi"][:6], atol=1e-4)
    with pytest.raises(InputError, match="of one transmitted wave"):
        echoes(path, pol=["VV", "HH"], frequency=band)
    with pytest.raises(InputError, match=r"'Abs\(Theta\)\[dBi\]' is not an RCS"):
        echoes(saved(path, cst().replace("(Theta)[dB(m^2)]", "(Theta)[dBi]")), pol="VV", frequency=band)


def test_feko_with_one_component_or_with_an_incident_wave(tmp_path):
    with pytest.raises(InputError, match="as in pol: VV"):
        echoes(path := saved(tmp_path / "a.ffe", feko()))
    assert echoes(saved(path, feko().replace("1.00000000E-02", "0")))["pol"].tolist() == ["VV"]
    found = echoes(saved(path, feko(bistatic=True)), pol="VV")
    assert found["id"].tolist() == ["a:80:0:90:-2", "a:80:0:90:0", "a:80:0:90:2.5"]
    for old, new in {"RCS\n": "Gain\n", "Spherical": "Cartesian", "** exported": "#Origin: (0, 0, 1)"}.items():
        with pytest.raises(InputError, match=f"{new.strip().lower()[:7]}.* is not read"):
            echoes(saved(path, feko().replace(old, new)), pol="VV")


def test_rcs_without_phase_gives_no_profile(tmp_path):
    stage = ImportEchoes(path=saved(tmp_path / "a.csv", RCS_TABLE), pol="HH", scale="dBsm")
    stored = run_stage(stage, tmp_path)["echoes"]
    np.testing.assert_allclose(dbsm(stored.read())[:, 0], -GHZ - PHI[:, None] / 30, atol=1e-4)
    for needs_phase in (Hrrp(), Isar()):
        with pytest.raises(InputError, match="needs phase"):
            run_stage(needs_phase, tmp_path, stored)
    assert (stored.attributes["calibrated"], echoes(stage.path).attributes["calibrated"]) == (True, False)


def test_a_table_of_another_kind_is_refused_and_not_suggested(tmp_path):
    path, bins = saved(tmp_path / "a.csv", RCS_TABLE), {"start": 0, "stop": 1}
    with pytest.raises(InputError, match=r"does not hold profiles: 'f\[GHz\]'"):
        ImportProfiles(path=path, range=bins).read()
    tables = {
        "import-echoes": [RCS_TABLE, cst(), HFSS_LONG, DB_AND_PHASE],
        "import-profiles": ["range (m),a,b,c,d,e\n1,5,2,7,1,8\n2,3,9,1,4,2"],
        "import-scans": [DB_AND_PHASE.replace("phi[deg]", "x[cm]")],
    }
    for right, texts in tables.items():
        for text in texts:
            facts = describe_measurement(saved(path, text))
            assert [key for key in tables if not facts[key].startswith("not as it stands")] == [right]


@pytest.mark.parametrize(
    ("name", "text", "parameters", "message"),
    [
        ("a.csv", DB_AND_PHASE, {"scale": "m2"}, "says dB, but `scale` is m2"),
        ("a.csv", HFSS_LONG.replace(HFSS, "theta,phi,GHz,re,im"), {"scale": "dBsm"}, "cannot be dBsm"),
        ("a.csv", DB_AND_PHASE, {"headings": {"azimuth": "phi"}}, "no array or column 'azimuth'"),
        ("a.csv", DB_AND_PHASE, {"parameter": "S21"}, "has no 'S21'"),
        ("a.csv", RCS_TABLE.replace("theta", "elevation"), {"theta": 80}, "`theta` gives 10 deg"),
        ("a.csv", RCS_TABLE, {"range_offset": 1}, "no phase, which `range_offset` needs"),
        ("a.csv", "GHz,phi,re,im,gain\n9,0,1,0,3\n10,0,1,0,4", {}, "'gain' changes within one sweep.*ignore"),
        ("a_az10.csv", "GHz,phi,re,im\n9,20,1,0\n10,20,1,0", {}, "phi is 20, but its name says 10"),
        ("a.s1p", "# MHz, S, RI, R 50\n1000 .5 .25\n2000 .5 .25", {}, "the option 'mhz,' is not read"),
        ("a.s1p", "1000 .5 .25\n2000 .5 .25", {}, "lacks the line that gives its unit"),
        ("a.s2p", "[Version] 2.0\n# GHz S RI\n[Two-Port Data Order] 21-12\n[Network Data]\n1" + " 1" * 8, {}, "21-12"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_nothing_that_is_stated_goes_unused(tmp_path, name, text, parameters, message):
    with pytest.raises(InputError, match=message):
        echoes(saved(tmp_path / name, text), **parameters)


def test_a_column_can_be_left_out_and_a_repeated_magnitude_is(tmp_path):
    path = saved(tmp_path / "a.csv", "GHz,phi,re,im,dB,note\n9,0,0.1,0,-20,wet\n10,0,0,1,0,dry")
    np.testing.assert_allclose(echoes(path, headings={"note": "ignore"})["field"], [[[0.1, 1j]]])


@pytest.mark.parametrize("first", ["0.5 NA NA NA", "NA NA NA 0.5", "x,y,z,0.5"])
def test_a_spoilt_first_row_is_no_title(tmp_path, first):
    rows = "\n0.3 0.1 0.8 0.4\n0.6 0.2 0.9 0.1".replace(" ", "," if "," in first else " ")
    with pytest.raises(InputError, match=r"a.txt:1: expected a number"):
        ImportProfiles(path=saved(tmp_path / "a.txt", first + rows), range={"start": 0, "stop": 1}).read()


def test_a_planar_scan_is_refused_as_one(tmp_path):
    x, y = np.meshgrid(15.0 * np.arange(6), 15.0 * np.arange(6))
    scipy.io.savemat(tmp_path / "a.mat", {"data": {"X": x, "Y": y, "measurements": np.ones((6, 6, 11), complex)}})
    saved(tmp_path / "a.csv", "x mm,y mm,GHz,re,im\n" + "\n".join(f"{x},{y},7,1,0" for x, y in np.ndindex(2, 2)))
    band = {"center": "7 GHz", "bandwidth": "2 GHz", "points": 11}
    for name, given in {
        "a.mat": {"variable": "data.measurements", "step": 0.015, "frequency": band},
        "a.csv": {},
    }.items():
        with pytest.raises(InputError, match="Planar scans are not read") as refusal:
            ImportScans(path=tmp_path / name, **given).read()
        assert "`pol`" not in str(refusal.value)


ARC, BAND = np.linspace(0.01, 1.9267, 24), np.linspace(9.5, 10.5, 32)
STRUCT = {"data.th": "phi deg", "data.phi": "elevation deg", "data.freq": "frequency Hz"}


def save_arcs(folder, name, arcs=(ARC[:12], ARC[12:])):
    folder.mkdir(parents=True)
    for number, phi in enumerate(arcs, 1):
        elevation = 45 + 0.002 * np.sin(3 * phi)
        data = {"fp": point(phi, BAND, 90 - elevation).T, "freq": BAND * 1e9, "th": phi, "phi": elevation}
        scipy.io.savemat(folder / name.format(number), {"data": data})


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("run_az00{}_HH.mat", {}),
        ("part{}.mat", {}),
        ("part{}.mat", {"theta": 45, "phi": {"start": 0, "stop": 1.92, "step": 1 / 12}}),
        ("part{}.mat", {"theta": 45, "headings": {**STRUCT, "data.phi": "tilt"}}),
    ],
)
def test_an_arc_that_wobbles_and_spans_files_gives_one_image(tmp_path, name, parameters):
    save_arcs(tmp_path / "in" / "lot", name)
    given = {"pattern": "{label}/*", "variable": "data.fp", "pol": "HH", "headings": STRUCT, **parameters}
    stored = run_stage(ImportEchoes(path=tmp_path / "in", **given), tmp_path)["echoes"]
    np.testing.assert_allclose(stored.columns["phi"], ARC)
    assert (len(set(stored.columns["thing"])), set(stored.columns["label"])) == (1, {"lot"})
    image = run_stage(Isar(at=[0.97], aperture=1.8), tmp_path, stored)["isar"].read()
    row = np.abs(image["image"][0, 0]).max(axis=1).argmax()
    assert image["range"][0, row] == pytest.approx(-0.21, abs=0.04)


@pytest.mark.parametrize("arcs", [(ARC, ARC), (ARC, ARC + 30), [np.arange(0.0, 360, 10)] * 2])
def test_numbered_files_that_do_not_continue_each_other_are_separate_objects(tmp_path, arcs):
    save_arcs(tmp_path / "in", "boat{}.mat", arcs)
    assert set(echoes(tmp_path / "in", headings=STRUCT)["object"]) == {"boat1", "boat2"}


def test_files_of_one_scene_are_one_object(tmp_path):
    save_arcs(tmp_path / "in", "{}.mat", (ARC, ARC + 30))
    manifest = saved(tmp_path / "list.csv", "file,scene\n1.mat,boat\n2.mat,boat")
    found = echoes(tmp_path / "in", manifest=manifest, headings=STRUCT)
    assert (found["object"].tolist(), found["phi"].tolist()) == (["boat"] * 48, [*ARC, *(ARC + 30)])


def test_the_room_and_each_polarization_wobble_in_their_own_way(tmp_path):
    room = np.random.default_rng(0).random((3, 4)) + 0j
    for name, values, error in (("in/boat_hh", point() + room, 0.01), ("in/boat_vv", room - point(), -0.02)):
        (tmp_path / "in").mkdir(exist_ok=True)
        np.savez(tmp_path / name, echo=values, freq=GHZ * 1e9, phi=PHI + error)
    np.savez(tmp_path / "room", HH=room[::-1], VV=room[::-1], freq=GHZ * 1e9, phi=PHI[::-1])
    found = echoes(tmp_path / "in", background=tmp_path / "room.npz")
    np.testing.assert_allclose(found["field"], np.stack([point(), -point()], axis=1), atol=1e-6)


FMCW = {"center": "77 GHz", "bandwidth": "2 GHz", "points": 256}
CHIRP = np.linspace(76e9, 78e9, 256)


def test_a_real_beat_signal_gives_its_range_and_no_mirror_image(tmp_path):
    np.save(tmp_path / "a.npy", 2048 + 100 * at_range(3.21, CHIRP).real[None])
    stored = run_stage(ImportEchoes(path=tmp_path / "a.npy", frequency=FMCW, phi=0, scale="signed"), tmp_path)["echoes"]
    assert np.abs(stored.read()["field"][0, 0] - 100 * at_range(3.21, CHIRP))[26:-26].max() < 3
    profile = run_stage(Hrrp(protocol="paper"), tmp_path, stored)["profiles"].read()
    level = np.abs(profile["profile"][0, 0])
    assert profile["range"][level.argmax()] == pytest.approx(3.21, abs=0.04)
    assert level[profile["range"] < 1].max() < 0.01


def test_cubes_of_chirps_by_receivers(tmp_path):
    cubes = np.random.default_rng(0).standard_normal((3, 16, 4, 256, 2)).view(complex)[..., 0]
    for number, cube in enumerate(cubes):
        np.save(tmp_path / f"{number}.npy", cube)
    with pytest.raises(InputError, match="`pol` for receivers"):
        echoes(tmp_path, frequency=FMCW, phi=0)
    given = {"frequency": FMCW, "axes": ["frame", "pol", "frequency"]}
    found = echoes(tmp_path, **given)
    np.testing.assert_allclose(found["field"], cubes.reshape(48, 4, 256), atol=1e-6)
    assert (found["pol"].tolist(), len(set(found["id"]))) == (["RX1", "RX2", "RX3", "RX4"], 48)
    assert echoes(tmp_path, phi=[0, 5, 10], **given)["phi"].tolist() == [0] * 16 + [5] * 16 + [10] * 16
    np.testing.assert_allclose(
        echoes(tmp_path, phi=[0, 5, 10], frames="mean", **given)["field"], cubes.mean(1), atol=1e-6
    )
    scan = ImportScans(path=tmp_path, step=0.01, **given).read()
    np.testing.assert_allclose(scan["signal"][0], cubes.mean(axis=1).transpose(1, 2, 0), atol=1e-6)


def test_a_run_of_pulses_has_its_times_in_seconds(tmp_path):
    saved(tmp_path / "a.csv", long_table("Time (ms),GHz,I,Q", lambda phi, ghz, x: (phi + 2, ghz, x.real, x.imag)))
    np.savez(tmp_path / "a.npz", iq=point(), freq=GHZ * 1e9, t=(PHI + 2) / 1000)
    for name in ("a.csv", "a.npz"):
        found = import_echoes(tmp_path / name)
        np.testing.assert_allclose(found["time"], [0, 0.002, 0.0045])
        np.testing.assert_allclose(found["field"][:, 0], point(), atol=1e-6)


def analyser(path, frequency, sweep):
    np.savetxt(path, np.column_stack([frequency, sweep.real, sweep.imag]), header="Hz S RI R 50")
    return path


def test_a_target_beyond_the_reflector_is_not_weaker(tmp_path):
    radius = 0.05

    def sphere(distance):  # by the mirror equation, and with a cable
        return -radius / (2 * distance * (distance - radius)) * at_range(distance - radius + 1.3, CHIRP)

    reflector = {"path": analyser(tmp_path / "near.s1p", CHIRP, sphere(3)), "sphere": radius}
    given = {"path": analyser(tmp_path / "far.s1p", CHIRP, sphere(4)), "phi": 0, "range_offset": "1 m"}
    found = echoes(**given, reflector={**reflector, "distance": "3 m"})
    np.testing.assert_allclose(found["field"][0, 0], sphere(4) * 4**2 / at_range(5.3, CHIRP), rtol=0.02)
    assert (dbsm(found).mean(), found.attributes["calibrated"]) == (pytest.approx(-21, abs=0.1), True)
    with pytest.raises(ValueError, match="needs its distance"):
        echoes(**given, reflector=reflector)


@pytest.mark.parametrize(
    ("shape", "triangles"),
    [({"trihedral": 0.1}, shapes.trihedral(0.1)), ({"plate": (0.08, 0.05)}, shapes.plate(0.08, 0.05))],
)
def test_a_reflector_in_its_near_field_against_the_near_field_solver(tmp_path, shape, triangles):
    frequency = np.array([77e9])
    solved = NearSolver(triangles).solve(frequency, Antennas.around(1.0, np.array([90.0]), np.array([0.0])))[0]
    echo = solved.ravel()[0] / at_range(1.0, frequency)
    near, far = (Reflector(path=tmp_path, distance=distance, **shape).echo(frequency) for distance in (1.0, "far"))
    assert abs(20 * np.log10(abs(near / echo))) < 0.4 < 3 < 20 * np.log10(abs(far / echo))
    assert abs(np.angle(near / echo, deg=True)) < 10
    with pytest.raises(InputError, match="more than 4 dB"):
        Reflector(path=tmp_path, distance=0.3, **shape).echo(frequency)
    with pytest.raises(ValueError, match="Give its distance"):
        Reflector(path=tmp_path, **shape)


@pytest.mark.parametrize("side", [-1, 1])
def test_the_gates_figures_in_the_manual(side):
    frequency, gate = np.linspace(8e9, 12e9, 401), Gate(start=-0.5, stop=0.5)
    (inside, outside), kept = gate.applied(at_range(side * np.array([[0.35], [0.8]]), frequency), frequency)
    assert np.abs(inside - at_range(side * 0.35, kept)).max() < 0.005
    assert 20 * np.log10(np.abs(outside).max()) < -50


def test_the_gate_cuts_out_the_room(tmp_path):
    frequency = np.linspace(8e9, 12e9, 401)
    target, room = at_range(3.2, frequency) + 0.5 * at_range(2.9, frequency), 10 * at_range(5.0, frequency)
    given = {"path": analyser(tmp_path / "a.s1p", frequency, target + room), "phi": 0, "range_offset": 3}
    found = echoes(**given, gate={"start": "-50 cm", "stop": "50 cm"})
    np.testing.assert_allclose(found["frequency"], frequency[40:-40])
    np.testing.assert_allclose(found["field"][0, 0], (target / at_range(3, frequency))[40:-40], atol=0.02)
    assert not found.attributes["calibrated"]
    with pytest.raises(InputError, match=r"a gate can be 0\.15 to 15 m long"):
        echoes(**given, gate={"start": 0, "stop": 20})
