"""Campaigns of earlier versions. Each sample was written by the release that it is named after, and never changes.

Version 1 holds a background, a scene with two takes and an edited row, a scan with lost steps and an unfinished one.
`answers.npz` is what that release read from it.
"""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from echoform.acquisition import read_campaign
from echoform.acquisition.campaign import Campaign
from echoform.acquisition.journal import Journal
from echoform.acquisition.order import Order, ScanName
from echoform.acquisition.record import VERSION
from echoform.acquisition.service.client import acquire
from echoform.contracts import DatasetError
from tests.acquisition.rig.rigs import assert_measured, settings, write_rig

FOLDER = Path("campaign")


@pytest.fixture(autouse=True)
def _released_campaign(_own_folder_and_token):
    with tarfile.open(Path(__file__).with_name("stored") / "campaign-1.tar.gz") as archive:
        archive.extractall(filter="data")


def stored_bytes(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_gives_the_same_answers_and_is_not_rewritten(serve):
    before, scans, service = stored_bytes(FOLDER), read_campaign(FOLDER), serve(settings())
    with np.load("answers.npz") as answers:
        for name, values in answers.items():
            np.testing.assert_array_equal(scans[name], values, strict=True)
        np.testing.assert_array_equal(
            acquire(service.url, ScanName("slipped"), Order())["signal"], answers["signal"][2:]
        )
    statuses = {f"{status['scene']}.{status['take']}": status for status in service.http.get("/api/scans").json()}
    assert sorted(name for name, status in statuses.items() if status["use"]) == scans["id"].tolist()
    assert statuses["one.1"]["note"] == "first try" and "lost steps" in statuses["slipped.1"]["warnings"][0]
    assert statuses["stopped.1"]["sweeps"] == 3
    assert stored_bytes(FOLDER) == before


def test_its_unfinished_scan_is_resumed_and_a_new_one_is_added(command):
    before = stored_bytes(FOLDER / "scans")
    write_rig(Path("rig.yaml"))
    assert command("scan", "--resume").code == command("scan", "one", "--again").code == 0
    scans = read_campaign(FOLDER).select(["stopped.1", "one.3"])
    assert scans["label"].tolist() == [["glass", "glass"], ["čaša", "metal"]]
    assert_measured(scans["signal"][0, 0])
    assert before.items() <= stored_bytes(FOLDER / "scans").items()


def test_a_newer_version_is_refused():
    path = Campaign(FOLDER).journal_path(ScanName("stopped"))
    first_line, _, records = path.read_bytes().partition(b"\n")
    head = json.loads(first_line)
    head["header"]["version"] = VERSION + 1
    path.write_bytes(json.dumps(head).encode() + b"\n" + records)
    with pytest.raises(DatasetError, match="upgrade Echoform"):
        Journal(path)
