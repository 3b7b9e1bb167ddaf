import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from echoform.acquisition import read_campaign
from echoform.acquisition.errors import Busy
from echoform.acquisition.hardware import pi
from echoform.acquisition.presets import load_rig
from echoform.acquisition.rig import Rig
from tests.acquisition.rig.fake_pi import FakePi
from tests.acquisition.rig.rigs import assert_measured, is_parked, rig_values, settings
from tests.waiting import wait_until

# The stand-ins are slower than a kernel, so the ADC runs slowly too.
QUICK = {"converter": {"rate": 1000}, "rail": {"settle": 0}}


def write_real_rig(**changes):
    values = rig_values(**QUICK | changes)
    del values["emulator"]
    Path("rig.yaml").write_text(json.dumps(values))


@pytest.fixture
def fake(tmp_path, monkeypatch):
    write_real_rig()
    return FakePi(settings(**QUICK), tmp_path).install(monkeypatch.setitem)


def test_a_scan_through_gpiod_and_spidev_on_the_real_clock(fake, command):
    assert command("scan", "--positions", 2).code == 0
    scans = read_campaign(Path("campaign"))
    assert_measured(scans["signal"][0, 0], "HH", [0, 0.01])
    assert not scans["emulated"][0]
    assert is_parked(SimpleNamespace(board=fake.board)) and fake.holder is None


def test_the_second_owner_is_told_of_the_first(fake):
    with Rig(load_rig("rig.yaml")), pytest.raises(Busy, match=f"acquisition process {os.getpid()}"):
        Rig(load_rig("rig.yaml")).__enter__()


def test_missing_hardware_never_falls_back_on_the_emulator(fake, command, monkeypatch):
    monkeypatch.setattr(pi, "DEVICES", Path("nowhere"))
    result = command("scan")
    assert result.code == 1 and "found no GPIO header" in result.err
    monkeypatch.setitem(sys.modules, "spidev", None)
    result = command("scan")
    assert result.code == 1 and "[pi]" in result.err
    assert not Path("campaign").exists()


def test_the_rig_is_parked_after_kill_9(spawn, tmp_path, monkeypatch):
    write_real_rig(rail={"settle": 0.5})
    Path("sitecustomize.py").write_text(
        "from tests.acquisition.rig.fake_pi import *\nfrom tests.acquisition.rig.rigs import settings\n"
        f"FakePi(settings(), Path({str(tmp_path)!r})).install()\n"
    )
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, [tmp_path, Path(__file__).parents[3]])))

    def transmitter_and_motor():
        levels = json.loads(Path("levels.json").read_text()) if Path("levels.json").exists() else None
        return levels and (levels["20"], not levels["19"])

    process = spawn("scan")
    wait_until(lambda: transmitter_and_motor() == (True, True))
    process.kill()
    assert "The rig is parked." in process.communicate(timeout=60)[0]
    assert transmitter_and_motor() == (False, False)
