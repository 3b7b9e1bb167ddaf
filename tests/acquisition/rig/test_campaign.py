import csv
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from echoform.acquisition import read_campaign
from echoform.acquisition.campaign import Campaign
from echoform.acquisition.fitting import differences, shape_of
from echoform.acquisition.importing import lazy
from echoform.acquisition.order import Order, ScanName
from echoform.acquisition.scanning import Scan
from echoform.acquisition.stages import ReadCampaign
from echoform.contracts import InputError, load
from echoform.contracts.testing import run_stage
from echoform.features.segment import Segment
from echoform.orchestrator.run import run_pipeline
from tests.acquisition.rig.rigs import (
    HH,
    TURNED,
    VV,
    assert_measured,
    bench,
    expected,
    in_sweep,
    is_parked,
    take,
    write_rig,
)

FOLDER, SHEET = Path("campaign"), Path("campaign/scenes.csv")
CLEAN = "scene,take,labels,use,note\nempty,1,background,yes,\none,1,metal | čaša,yes,\ntwo,1,glass | metal,no,\n"


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measured")
    with bench(folder) as (rig, campaign):
        for scene, labels in {"empty": "background", "one": "metal | glass", "two": "glass | metal"}.items():
            take(rig, campaign, scene, labels=labels)
    return folder


@pytest.fixture
def campaign(measured):
    write_rig(Path("rig.yaml"))
    return Campaign(shutil.copytree(measured, FOLDER))


def raw_bytes():
    return {path: path.read_bytes() for path in (FOLDER / "scans").rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("changes", "requests"),
    [
        ({"modules": [HH, VV]}, []),
        ({"modules": [TURNED], "rail": {"home": None}}, ["Put the carriage", "to HH", "to VV", "to HH"]),
    ],
)
def test_both_polarizations_by_two_modules_or_one_that_is_turned(changes, requests):
    asked = []
    with bench(FOLDER, lambda request: asked.append((request, is_parked(rig))), **changes) as (rig, campaign):
        _, scan = take(rig, campaign, "bottle")
        assert is_parked(rig)
    for row, pol in enumerate(scan["pol"]):
        assert_measured(scan["signal"][0, row], pol)
    assert scan["pol"].tolist() == ["HH", "VV"]
    assert all(part in request and parked for part, (request, parked) in zip(requests, asked, strict=True))


def test_a_second_pass_is_made_on_the_way_home_and_lands_alike():
    with bench(FOLDER, modules=[TURNED], emulator={"slack": 0.001}) as (rig, campaign):
        scan, places = Scan.begin(rig, campaign, ScanName("bottle"), Order()), []
        scan.run(lambda: places.append(rig.board.rail.position))
    assert places == pytest.approx([places[0] + 0.01 * n for n in (*range(6), *reversed(range(6)))])


def test_the_pipeline_reads_a_campaign_and_removes_the_days_background(campaign, tmp_path, monkeypatch):
    monkeypatch.setattr(lazy, "BLOCK_BYTES", 1)  # each scan is a task
    scans = run_stage(ReadCampaign(path=FOLDER), tmp_path / "read")["scans"]
    assert scans.columns["day"].tolist() == [date.today().isoformat()] * 3
    assert scans.columns["background"].tolist() == [True, False, False]
    pieces = run_stage(Segment(background="measured"), tmp_path / "cut", scans)["scans"].read()
    assert pieces["label"].tolist() == ["metal", "glass", "glass", "metal"]
    echo = expected() - expected(positions=[1e6])
    np.testing.assert_allclose(pieces["signal"][1, 0], echo.real[:, 3:], atol=3e-4)


def test_relabelling_leaving_out_and_retaking_touch_no_raw_data(campaign, command):
    before = raw_bytes()
    SHEET.write_text("Bottles, spring\n" + CLEAN.replace("note", "note,operator").replace(",yes,\ntwo", ",yes,,Ž\ntwo"))
    refused = command("scan", "one")
    assert refused.code == 2 and "--again" in refused.err
    assert read_campaign(FOLDER)["operator"].tolist() == ["", "Ž"]
    assert command("scan", "one", "--again", "--label", "plastic", "--label", "glass").code == 0
    scans = read_campaign(FOLDER)
    assert scans["id"].tolist() == ["empty.1", "one.2"] and scans["label"][1].tolist() == ["plastic", "glass"]
    assert SHEET.read_text("utf-8-sig").splitlines()[::3] == ["Bottles, spring", "one,1,metal | čaša,no,,Ž"]
    assert before.items() <= raw_bytes().items()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("sep=;\nMy scans;;\n\n" + CLEAN.replace(",", " ; ").replace("\n", "\n;;;;\n")).encode(),
        CLEAN.replace("scene,take", "Scene,TAKE").replace("yes", "TRUE").replace(",no,", ",False,").encode(),
        CLEAN.replace(",1,", ",1.0,").replace("metal | čaša", '"metal, c\u030cas\u030ca"').replace("yes", "").encode(),
        CLEAN.replace("background", "Background").strip().encode(),
    ],
    ids=["Excel in Europe", "Unicode text", "title and blank rows", "capitals", "typed", "no last newline"],
)
def test_the_sheet_as_people_save_and_type_it(campaign, content):
    SHEET.write_bytes(content)
    for _ in ("as they saved it", "as we save it again"):
        scans = read_campaign(FOLDER)
        assert scans["id"].tolist() == ["empty.1", "one.1"]
        assert scans["label"].tolist() == [["", ""], ["metal", "čaša"]]
        campaign.sheet().save()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("one,1", "ome,1", r"scenes.csv:3: .*Did you mean 'one.1'"),
        ("two,1", "one,1", r"scenes.csv:4: .*on line 3 too"),
        ("two,1", "../two,1", "cannot name a scene"),
        (",no,", ",maybe,", r"scenes.csv:4: expected yes or no"),
        ("metal | čaša", "metal, glass", r"scenes.csv:3: "),
        ("two,1,glass | metal,no,\n", "", "'two.1' has no row"),
        ("labels", "lables", "'labels' is missing"),
        ("glass | metal,no", "glass,yes", "has 1 label"),
        ("glass | metal,no", "glass | Metal,yes", "Spell them alike"),
    ],
)
def test_a_mistake_in_the_sheet_is_named(campaign, old, new, message):
    SHEET.write_text(CLEAN.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_campaign(FOLDER)


def test_a_sheet_that_cannot_be_read_is_never_overwritten(campaign, command):
    SHEET.write_bytes(content := CLEAN.encode("cp1250"))
    result = command("scan")
    assert result.code == 2 and "UTF-8" in result.err
    assert SHEET.read_bytes() == content and len(campaign.finished()) == 3


def test_labels_stay_text_in_the_sheet_and_out_of_paths(campaign, command):
    labels = ["=1+1", '../"x"']
    assert command("scan", "odd", "--label", labels[0], "--label", labels[1], "--note", "@SUM(A1)\n-2").code == 0
    with SHEET.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[-1] == ["odd", "1", "'" + " | ".join(labels), "yes", "'@SUM(A1) -2"]
    assert read_campaign(FOLDER).select(["odd.1"])["label"].tolist() == [labels]
    assert campaign.finished()[1] == ScanName("odd")


def test_an_edit_of_the_sheet_reaches_a_cached_pipeline(campaign):
    Path("pipeline.yaml").write_text("stages: {scans: {uses: campaign, path: campaign}}")
    for content, labels in [(CLEAN, ["metal", "čaša"]), (CLEAN.replace("čaša", "wood"), ["metal", "wood"])]:
        SHEET.write_text(content)
        run_pipeline("pipeline.yaml", address="none")
        assert load("runs/latest/scans")["label"][1].tolist() == labels


def test_scans_of_another_shape_are_not_mixed_in(campaign, command):
    SHEET.write_text(CLEAN.replace("yes", "no"))
    assert command("scan", "fine", "--step", "5mm").code == 0
    with pytest.raises(InputError, match="6 in steps of 10 mm, not 6 in steps of 5 mm"):
        campaign.edit(ScanName("one"), use=True)
    SHEET.write_text(CLEAN + "fine,1,,yes,")
    with pytest.raises(InputError, match=r"'fine.1' differs from 'empty.1' in its positions"):
        read_campaign(FOLDER)
    assert command("scan", "next").code == 0  # like most of them
    assert campaign.record(ScanName("next")).plan.step == 0.01


def test_scans_at_uneven_positions_fit_only_those_at_the_same(campaign):
    scan = campaign.open(ScanName("one")).read()
    places = [scan["position"], [0, 0.01, 0.02, 0.03, 0.045, 0.05], [0, 0.01, 0.02, 0.035, 0.04, 0.05]]
    even, one, other = (shape_of(replace(scan, arrays={**scan.arrays, "position": np.array(x)})) for x in places)
    assert list(differences(even, one)) == list(differences(one, other)) == ["positions"]


def test_a_scan_follows_the_campaign_and_not_the_rig_file(campaign, command):
    write_rig(Path("rig.yaml"), modules=[HH, VV], scan={"positions": 9, "step": 0.02, "start": 0.1})
    assert command("scan", "next").code == 0
    assert_measured(read_campaign(FOLDER).select(["next.1"])["signal"][0, 0])


def test_another_sweep_is_refused_and_a_new_range_offset_is_not(campaign, command):
    write_rig(Path("rig.yaml"), sweep={"bandwidth": 1e9})
    assert "32 points of 23.5 to 24.5 GHz, not 32 points of 23.4 to 24.6 GHz" in command("scan").err
    write_rig(Path("rig.yaml"), sweep={"range_offset": 0.08})
    assert "range offset is 80 mm, not 0 mm" in command("scan").err
    assert len(read_campaign(FOLDER, range_offset=0.08)) == 4


def test_a_new_take_keeps_the_labels_and_the_group_that_the_sheet_has(campaign, command):
    SHEET.write_text(CLEAN.replace("note", "note,group").replace(",yes,\ntwo", ",yes,,shelf\ntwo"))
    assert command("scan", "one", "--again").code == 0
    again = read_campaign(FOLDER).select(["one.2"])
    assert (again["label"].tolist(), again["group"].tolist()) == ([["metal", "čaša"]], ["shelf"])
    campaign.edit(ScanName("one", 1), labels=("glass", "glass"), use=True)
    assert "'glass | glass' in take 1 and 'metal | čaša' in take 2" in command("scan", "one", "--again").err


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [
        (["bottle", "--again", "--label", "glass"], "A later take was in use"),
        (["can", "--label", "glass | metal"], "has 1 label"),
        (["can", "--positions", 4], "differs in its positions"),
    ],
)
def test_a_scan_that_was_overtaken_while_it_was_stopped_stays_out_of_use(command, meanwhile, reason):
    write_rig(Path("rig.yaml"), emulator={"fault": "drdy high", "fault_after": in_sweep(3)})
    assert command("scan", "bottle", "--label", "metal").code == 1
    write_rig(Path("rig.yaml"))
    assert command("scan", *meanwhile).code == 0
    result = command("scan", "bottle.1", "--resume")
    assert result.code == 1 and reason in result.err
    (used,) = read_campaign(FOLDER)["id"]
    assert used != "bottle.1"


def test_a_discarded_scan_is_kept_and_its_name_is_not_given_again(campaign, command):
    signal = campaign.open(ScanName("one")).read()["signal"]
    campaign.discard(ScanName("one"))
    np.testing.assert_array_equal(load(FOLDER / "discarded/one.1.zarr")["signal"], signal)
    assert command("scan", "one").code == 0
    assert read_campaign(FOLDER)["id"].tolist() == ["empty.1", "one.2", "two.1"]
    assert campaign.sheet().rows[ScanName("one", 2)].labels == ()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["../up"], "cannot name a scene"),
        (["ONE"], "only in case"),
        (["--positions", 71, "--campaign", "new"], "only 70 positions fit, not 71: they are 10 mm apart"),
        (["--positions", 10**12, "--campaign", "new"], "only 70 positions fit"),
        (["--positions", 10**12], "in steps of 10 mm, not 6 in steps of 10 mm"),
        (["--positions", 5], "in its positions from the scans in use"),
        (["--start", "1 cm"], "in its start from the scans in use"),
        (["--label", "metal"], "has 1 label(s) and 'one.1' has 2"),
        (["--label", "Metal | glass"], "Spell them alike"),
        (["--step", "0,5 cm"], "decimals with a point"),
        (["--step", "nan"], "step"),
        (["--pol", "vv"], "measures HH, not VV"),
        (["--label", "a\x1b[2J"], "control character"),
        (["--resume"], "Unfinished: none"),
        (["--feedback"], "--coarse-model"),
        (["--model", "rig.yaml"], "cannot read an ONNX model"),
        (["--rig", "absent.yaml"], "cannot read it"),
        (["--campaign", "rig.yaml"], "cannot keep a campaign"),
    ],
)
def test_a_bad_order_changes_nothing(campaign, command, arguments, message):
    before = sorted(Path().rglob("*"))
    result = command("scan", *arguments)
    assert result.code == 2 and message in result.err
    assert sorted(Path().rglob("*")) == before


def test_a_scan_is_not_resumed_with_another_sweep(command):
    write_rig(Path("rig.yaml"), emulator={"fault": "drdy high", "fault_after": in_sweep(3)})
    assert "2 sweeps are kept" in command("scan").err
    write_rig(Path("rig.yaml"), sweep={"bandwidth": 1e9})
    assert "sweep changed" in command("scan", "--resume").err
    write_rig(Path("rig.yaml"))
    assert command("scan", "--resume").code == 0
    assert_measured(read_campaign(FOLDER)["signal"][0, 0])


def test_help_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "echoform.acquisition", "--help"]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {entry.split("|")[-1].strip() for entry in result.stderr.splitlines()}
    assert "calibrate" in result.stdout and not imported & {"numpy", "pydantic", "rich"}
