"""Each fault gives a clear error, parks the rig, and loses no finished position."""

import errno
import os
import shutil
import signal
from pathlib import Path

import pytest

from echoform.acquisition import read_campaign
from echoform.acquisition.campaign import Campaign
from echoform.acquisition.errors import RigError
from echoform.acquisition.journal import Journal
from echoform.acquisition.order import Order, ScanName
from echoform.acquisition.scanning import Scan
from tests.acquisition.rig.rigs import POSITIONS, TURNED, assert_measured, bench, in_sweep, is_parked, take, write_rig
from tests.waiting import wait_until

NAME, FOLDER = ScanName("bottle"), Path("campaign")
IN_THE_FOURTH_SWEEP = in_sweep(4)


def kept():
    path = Campaign(FOLDER).journal_path(NAME)
    return len(Journal(path).entries) if path.exists() else 0


def assert_resumes(missing):
    """On a rig that has been mended, and whose carriage has been pushed about."""
    sweeps = []
    with bench(FOLDER, emulator={"carriage": 0.3}) as (rig, campaign):
        Scan.resume(rig, campaign, NAME).run(lambda: sweeps.append(1))
        assert not campaign.unfinished()
    assert len(sweeps) == missing
    assert_measured(read_campaign(FOLDER)["signal"][0, 0])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("drdy high", "DRDY is stuck high"),
        ("drdy low", "DRDY is stuck low"),
        ("pre-empted read", "pre-empted"),
        ("dead adc", "stopped answering"),
        ("brown-out", "lost power"),
        ("frozen adc", "the ADC is dead"),
        ("dead module", "module's supply"),
        ("open tuning wire", "does not follow the sweep"),
    ],
)
def test_a_fault_in_mid_sweep(fault, message):
    with bench(FOLDER, emulator={"fault": fault, "fault_after": IN_THE_FOURTH_SWEEP}) as (rig, campaign):
        with pytest.raises(RigError, match=message):
            take(rig, campaign, "bottle")
        assert is_parked(rig)
    assert kept() == 3 and message in Journal(campaign.journal_path(NAME)).header.stopped
    assert_resumes(missing=3)


@pytest.mark.parametrize("fault", ["open tuning wire", "frozen adc", "dead module"])
def test_a_fault_that_spoils_only_the_scans_last_point(fault):
    world = {"fault": fault, "fault_after": in_sweep(POSITIONS, 1) - 1}
    with bench(FOLDER, emulator=world) as (rig, campaign), pytest.raises(RigError):
        take(rig, campaign, "bottle")
    assert_resumes(missing=1)


def test_a_faint_signal_is_no_fault():
    with bench(FOLDER, emulator={"reflectors": [], "noise": 0.005}) as (rig, campaign):
        record, _ = take(rig, campaign, "empty")
    assert not record.warnings


def stop_after(sweeps, rig, scan):
    def count(done=iter(range(1, 100))):  # noqa: B008
        if next(done) == sweeps:
            rig.stop.set()

    with pytest.raises(RigError, match="cancelled"):
        scan.run(count)


@pytest.mark.parametrize(
    "world", [{"fault": "slipping"}, {"reflectors": [{"x": 0.032, "y": 0.3}]}], ids=["lost steps", "moved by 2 mm"]
)
def test_what_went_wrong_before_a_cancel_outlasts_restarts(world):
    with bench(FOLDER, emulator=world) as (rig, campaign):
        stop_after(3, rig, Scan.begin(rig, campaign, NAME, Order()))
    with bench(FOLDER) as (rig, campaign):
        stop_after(2, rig, Scan.resume(rig, campaign, NAME))
    with bench(FOLDER) as (rig, campaign):
        record = Scan.resume(rig, campaign, NAME).run()
    (warning,) = record.warnings
    assert "lost steps, an object moved" in warning and not campaign.sheet().rows[NAME].use
    campaign.edit(NAME, use=True)
    assert read_campaign(FOLDER)["id"].tolist() == ["bottle.1"]


@pytest.mark.parametrize("changes", [{}, {"modules": [TURNED]}], ids=["fixed", "turned"])
def test_lost_steps_are_found_with_no_home_switch(changes):
    asked, world = [], {"fault": "slipping", "fault_after": in_sweep(3)}
    with bench(FOLDER, asked.append, rail={"home": None}, emulator=world, **changes) as (rig, campaign):
        record, _ = take(rig, campaign, "bottle")
        assert "lost steps" in record.warnings[0] and not campaign.sheet().rows[NAME].use
        rig.board.rail.slipping = False
        record, scan = take(rig, campaign, "bottle", 2)
    assert not record.warnings and asked.count("Put the carriage at the start mark.") == 2
    assert_measured(scan["signal"][0, 0])


@pytest.mark.parametrize(
    ("world", "warning"), [({"fault": "slipping"}, "lost steps"), ({"reflectors": [{"x": 0, "y": 0.1}]}, "clipped")]
)
def test_a_spoilt_take_fails_the_command_and_replaces_no_sound_one(command, world, warning):
    assert command("scan", "bottle", "--rig", write_rig(Path("rig.yaml"))).code == 0
    result = command("scan", "bottle", "--again", "--rig", write_rig(Path("rig.yaml"), emulator=world))
    assert result.code == 1 and warning in result.err and "'bottle.2' is stored, but not in use" in result.err
    assert read_campaign(FOLDER)["id"].tolist() == ["bottle.1"]


def test_lost_steps_and_clipping_are_reported():
    loud = [{"x": 0.03, "y": 0.3, "amplitude": 0.25}]
    with bench(FOLDER, emulator={"fault": "slipping", "reflectors": loud}) as (rig, campaign):
        record, scan = take(rig, campaign, "bottle")
    assert "clipped" in record.warnings[0] and "lost steps" in record.warnings[1]
    assert scan["clipped"][0] == (abs(scan["signal"]) >= 2.45).sum() > 0
    assert abs(scan["slip"][0]) == pytest.approx(0.052 / 20, abs=4e-4)
    assert "lost steps" in (FOLDER / "scenes.csv").read_text()


def test_each_position_is_on_disk_before_the_next_move(monkeypatch):
    synced, fsync = [], os.fsync
    with bench(FOLDER) as (rig, campaign):
        scan = Scan.begin(rig, campaign, NAME, Order())
        monkeypatch.setattr(os, "fsync", lambda file: (fsync(file), synced.append((kept(), rig.board.rail.position))))
        scan.run()
    assert synced[:POSITIONS] == [(n + 1, pytest.approx(0.002 + n * 0.01)) for n in range(POSITIONS)]


@pytest.mark.parametrize(("syncs", "finished"), [(4, 4), (POSITIONS + 2, POSITIONS)])
def test_a_disk_that_fills(monkeypatch, syncs, finished):
    def fsync(file, calls=iter(range(1000))):  # noqa: B008
        if (call := next(calls)) >= syncs:
            if call < POSITIONS:
                os.ftruncate(file, os.fstat(file).st_size - 50)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with bench(FOLDER) as (rig, campaign), monkeypatch.context() as patch:
        scan = Scan.begin(rig, campaign, NAME, Order())
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(RigError, match="No space left"):
            scan.run()
        assert is_parked(rig)
    assert kept() == finished
    assert_resumes(missing=POSITIONS - finished)


def test_a_full_disk_is_refused_before_the_scan(monkeypatch, command):
    usage = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    result = command("scan", "--rig", "emulated")
    assert result.code == 1 and "the disk is full" in result.err


def test_a_damaged_position_is_measured_again():
    with bench(FOLDER, emulator={"fault": "drdy high", "fault_after": IN_THE_FOURTH_SWEEP}) as (rig, campaign):
        with pytest.raises(RigError):
            take(rig, campaign, "bottle")
        assert kept() == 3
    content = bytearray(campaign.journal_path(NAME).read_bytes())
    content[-200] ^= 1
    campaign.journal_path(NAME).write_bytes(content)
    assert_resumes(missing=4)


def test_a_power_cut_between_storing_and_the_sheet(monkeypatch):
    with bench(FOLDER) as (rig, campaign), monkeypatch.context() as patch:
        scan = Scan.begin(rig, campaign, NAME, Order(labels="glass"))
        patch.setattr(Campaign, "tidy", lambda _: None)
        scan.run()
    with bench(FOLDER):
        assert read_campaign(FOLDER)["label"].tolist() == ["glass"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTSTP], ids=lambda number: number.name)
def test_a_second_process_and_then_a_signal(spawn, command, number):
    write_rig(Path("rig.yaml"), emulator={"pace": 3})
    process = spawn("scan", "bottle")
    wait_until(kept)
    rival = command("scan", "other", "--campaign", "elsewhere")
    assert rival.code == 1 and "in use by another process" in rival.err
    rival = command("scan", "other", "--rig", "emulated")
    assert rival.code == 1 and "the campaign campaign is in use" in rival.err
    finished = kept()
    process.send_signal(number)
    _, said = process.communicate(timeout=60)
    assert finished <= kept() < POSITIONS
    if number != signal.SIGKILL:
        assert process.returncode == 1 and f"{kept()} sweeps are kept. To go on, use `scan bottle --resume`" in said
    assert_resumes(missing=POSITIONS - kept())
