"""The bench page, in headless Chromium."""

import os
import shutil
import zipfile

import pytest
from selenium import webdriver

from echoform.acquisition.order import ScanName
from echoform.contracts import load
from tests.acquisition.rig.rigs import TURNED, assert_measured, settings
from tests.waiting import wait_until

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync", "--window-size=1280,1000"]
LABEL = "<img src=x onerror=alert(1)>"
COLOURED = """
const canvas = document.getElementById(arguments[0]);
const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
return data.filter((red, at) => at % 4 === 0 && data[at + 3] === 255 && Math.abs(red - data[at + 2]) > 60).length;
"""


@pytest.fixture
def browser(tmp_path):
    if not (CHROMIUM and DRIVER):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in (*FLAGS, *as_root, f"--user-data-dir={tmp_path / 'profile'}"):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


def test_someone_at_the_bench_takes_a_labelled_scan(browser, serve, tmp_path):
    def find(name):
        return browser.find_element("id", name)

    def coloured(canvas):
        return browser.execute_script(COLOURED, canvas)

    service = serve(settings(modules=[TURNED], emulator={"pace": 1}, rail={"settle": 0.4}))
    browser.get(service.url)
    find("token").send_keys("wrong\n")
    wait_until(lambda: "not valid" in find("problem").text)
    find("token").clear()
    find("token").send_keys(f"{service.token}\n")
    wait_until(find("background-missing").is_displayed)
    assert find("emulated").is_displayed()

    find("scene").send_keys("my bottle\n")
    wait_until(lambda: "cannot name a scene" in find("problem").text)
    find("scene").clear()
    find("scene").send_keys("bottle")
    find("labels").send_keys(f"{LABEL} | čaša")
    find("start").click()
    wait_until(lambda: "to HH" in find("request").text)
    assert coloured("heatmap") == coloured("profile") == 0
    find("confirm").click()
    early = wait_until(lambda: coloured("heatmap"))
    wait_until(lambda: "to VV" in find("request").text)
    assert coloured("heatmap") > early and coloured("profile") > 500
    find("cancel").click()
    wait_until(find("resume").is_displayed)
    find("resume").click()
    wait_until(lambda: "to VV" in find("request").text)
    find("confirm").click()
    wait_until(find("download").is_displayed)
    assert find("count").text == "12 of 12 sweeps"
    assert LABEL in find("scans").text and not browser.find_elements("tag name", "img")

    find("download").click()
    wait_until((tmp_path / "bottle.1.zip").exists)
    with zipfile.ZipFile(tmp_path / "bottle.1.zip") as archive:
        archive.extractall("downloaded")
    scan = load("downloaded/bottle.1.zarr")
    assert scan["label"].tolist() == [[LABEL, "čaša"]]
    assert_measured(scan["signal"][0, 1], "VV")
    assert service.campaign.finished() == [ScanName("bottle")]
    refusals = ("status of 401", "status of 422")
    assert not [entry for entry in browser.get_log("browser") if not any(x in entry["message"] for x in refusals)]
