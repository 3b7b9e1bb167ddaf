from pathlib import Path

import pytest

from echoform.acquisition.presets import load_rig
from echoform.contracts import InputError
from tests.acquisition.rig.rigs import FOUR_COILS, HH, VV, write_rig

EXAMPLES = Path(__file__).parents[3] / "examples"
CLEAN = (EXAMPLES / "rig-emulated.yaml").read_text()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("HH", "hh").replace("24 GHz", "24e9").replace("1.3 GHz", "1300MHz").encode(),
        CLEAN.replace("1 m\n", "100 cm\n").replace("0.7 V", "700 mV").replace("true", "yes").encode(),
        CLEAN.replace("dac: B", "dac: b")
        .replace("high", "HIGH")
        .replace("low", "Low")
        .replace("alLow", "allow")
        .encode(),
        CLEAN.replace("[0.7 V, 23.3 GHz], [1.6 V, 24.05 GHz]", "[1.6 V, 24.05 GHz], [0.7 V, 23.3 GHz]").encode(),
    ],
    ids=["Notepad", "UTF-16", "spelling", "units", "case", "order of rows"],
)
def test_a_rig_file_as_people_save_and_type_it(content):
    Path("mój rig.yaml").write_bytes(content)
    assert load_rig("mój rig.yaml") == load_rig(str(EXAMPLES / "rig-emulated.yaml"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.3 GHz", "1,3 GHz", r"rig.yaml:24: .*decimals with a point"),
        ("travel: 1 m", "travel: 0,9 m", r"rig.yaml:30: .*decimals with a point"),
        ("[0.7 V, 2.5 V]", "[0,7 V, 2,5 V]", r"rig.yaml:12: modules.0.limits"),
        ("23.3 GHz", "23.3", "frequency|GHz"),
        ("steps_per_mm", "step_per_mm", "Did you mean 'steps_per_mm'"),
        (", allow_out_of_band: true", "", "leaves the ISM band"),
    ],
)
def test_a_mistake_is_named(old, new, message):
    Path("rig.yaml").write_text(CLEAN.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_rig("rig.yaml")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sweep": {"center": "24.125 GHz", "bandwidth": "251 MHz", "allow_out_of_band": False}}, "ISM band"),
        ({"sweep": {"bandwidth": "2 GHz"}}, "tuning table only 23.3 to 24.7 GHz"),
        ({"sweep": {"points": 10**9}}, "16384"),
        ({"modules": [HH | {"limits": [0.7, 2.0]}]}, "outside the HH module's limits"),
        ({"modules": [HH | {"tuning": [[1, 25e9], [2, 23e9]]}]}, "must rise"),
        ({"modules": [HH | {"enable": {"pin": 22, "active": "high"}}]}, "pin 22 is given to"),
        ({"modules": [HH | {"enable": {"pin": 10, "active": "high"}}]}, "SPI bus"),
        ({"modules": [HH, VV | {"enable": None}]}, "jam each other"),
        ({"modules": [HH, VV | {"i": 0}]}, "ADC input 0 is given to 2"),
        ({"rail": FOUR_COILS | {"speed_mm_per_s": 101}}, "100 at most"),
        ({"converter": {"spi_clock": 1_953_125}}, "1920000"),
    ],
)
def test_an_unsafe_rig_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        load_rig(str(write_rig(Path("rig.yaml"), **changes)))


def test_the_whole_ism_band_needs_no_permission():
    sweep = {"center": "24.125 GHz", "bandwidth": "250 MHz", "allow_out_of_band": False}
    assert load_rig(str(write_rig(Path("rig.yaml"), sweep=sweep))).sweep.frequencies()[[0, -1]].tolist() == [
        24e9,
        24.25e9,
    ]


def test_the_example_rig_transmits_nothing_until_it_has_a_tuning_table(command):
    text = (EXAMPLES / "rig.yaml").read_text() + "emulator:\n"
    Path("rig.yaml").write_text(text)
    result = command("scan")
    assert result.code == 2 and "no tuning table" in result.err
    Path("rig.yaml").write_text(text.replace("tuning: []", "tuning: [[1.5 V, 23.98 GHz], [1.9 V, 24.27 GHz]]"))
    assert command("scan", "--positions", 1).code == 0
