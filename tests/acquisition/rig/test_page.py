"""The bench page in headless Chromium, at the width of a desktop and of a phone."""

import shutil
import zipfile
from pathlib import Path

import httpx
import numpy as np
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.expected_conditions import alert_is_present

from echoform.acquisition import read_campaign
from echoform.acquisition.order import ScanName
from echoform.contracts import load
from echoform.orchestrator.commands.describe import describe
from tests.acquisition.rig.rigs import TURNED, assert_measured, bench, in_sweep, settings, take
from tests.browser import open_browser
from tests.waiting import wait_until

DESKTOP, PHONE = (1280, 800), (390, 660)
LABEL = "<img src=x onerror=alert(1)>"
COLOURED = """
const canvas = document.getElementById(arguments[0]);
const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
return data.filter((red, at) => at % 4 === 0 && data[at + 3] === 255 && Math.abs(red - data[at + 2]) > 60).length;
"""
REDNESS = """
const canvas = document.getElementById(arguments[0]);
const [left, top, right, bottom] = [52, 34, 14, 42].map((margin) => margin * devicePixelRatio);
const [width, height] = [canvas.width - left - right, canvas.height - top - bottom];
const { data } = canvas.getContext("2d").getImageData(left, top, width, height);
const at = (row, column) => (255 - data[4 * (row * width + 2 * column) + 1]) / (255 - 24);
return Array.from({ length: height / 2 }, (_, row) => Array.from({ length: width / 2 }, (_, x) => at(2 * row, x)));
"""
IN_VIEW = """
const box = document.getElementById(arguments[0]).getBoundingClientRect();
return box.height > 0 && box.top >= 0 && box.left >= 0 && box.bottom <= innerHeight && box.right <= innerWidth;
"""


class Page:
    def __init__(self, browser, downloads, width):
        self.browser, self.downloads, self.width = browser, downloads, width

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def open(self, service):
        self.browser.get(f"{service.url}/#{service.token}")
        wait_until(lambda: self["positions"].get_property("value"))

    def fill(self, **fields):
        for name, text in fields.items():
            self[name.replace("_", "-")].clear()
            self[name.replace("_", "-")].send_keys(text)

    def click(self, name, twice=False):
        wait_until(lambda: self[name].is_displayed() and self[name].is_enabled())
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", self[name])
        clicks = ActionChains(self.browser, duration=0).click(self[name])
        (clicks.pause(0.3).click() if twice else clicks).perform()

    def accept(self, question):
        alert = wait_until(lambda: alert_is_present()(self.browser))
        assert question in alert.text
        alert.accept()

    def says(self, name, text):
        """Wait for the text, and then demand that it can be read without scrolling."""
        wait_until(lambda: text in self[name].text)
        wait_until(lambda: self.browser.execute_script(IN_VIEW, name), seconds=30)

    def coloured(self, canvas):
        return self.browser.execute_script(COLOURED, canvas)

    def rows(self):
        return self["scans"].find_elements("tag name", "button")

    def found(self, query):
        self.fill(search=query)
        return sorted(row.text.splitlines()[0] for row in self.rows())


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    with open_browser(folder) as driver:
        yield driver, folder


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def page(request, browser):
    (driver, downloads), (width, height) = browser, request.param
    screen = {"width": width, "height": height, "deviceScaleFactor": 2, "mobile": width < 500}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    yield Page(driver, downloads, width)
    assert driver.execute_script("return document.documentElement.scrollWidth") <= width
    driver.get("about:blank")
    assert not [entry for entry in driver.get_log("browser") if entry["source"] != "network"]


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """300 scans of 4 positions: one with lost steps, and copies of a sound one."""
    folder = tmp_path_factory.mktemp("many")
    with bench(folder) as (rig, campaign):
        take(rig, campaign, "can-0", labels="metal | glass", positions=4, step="5 mm")
        rig.board.rail.slipping = True
        take(rig, campaign, "slid", labels="wood | wood", note="new belt")
    sheet = campaign.sheet()
    for name in (ScanName(f"can-{number}") for number in range(1, 299)):
        campaign.scan_path(name).symlink_to("can-0.1.zarr")
        sheet.add(name, ("metal", "plastic"))
        sheet.choose(name)
    sheet.save()
    return folder


def test_someone_at_the_bench_takes_a_labelled_scan(page, serve, capsys):
    service = serve(settings(modules=[TURNED], rail={"home": None}))
    page.browser.get(service.url)
    page.fill(token="wrong ž\n")
    page.says("trouble", "not valid")
    page.says("sign-in", "~/.config/echoform/token")
    page.open(service)  # the same tab, which does not load the page again
    assert page["emulated"].is_displayed() and page["background-missing"].is_displayed()

    for name in ("my bottle", "a/b", ".."):
        page.fill(scene=f"{name}\n")
        page.says("problem", f"'{name}' cannot name a scene")
    page.fill(scene="bottle", labels=f"{LABEL} | čaša", note="lid off", positions="200\n")
    page.says("problem", "Only 70 positions fit, not 200: they are 10 mm apart")
    page.fill(positions="6", averages="300\n")
    page.says("problem", "Give a whole number of averages, from 1 to 256.")
    page.fill(averages="1")
    page.click("start")
    page.says("request", "Put the carriage at the start mark")
    assert page["note"].get_property("value") == "" and page.coloured("heatmap") == page.coloured("profile") == 0
    page.click("confirm", twice=True)
    page.says("request", "to HH")
    page.click("confirm")
    page.says("request", "to VV")
    wait_until(lambda: page.coloured("heatmap") and page.coloured("profile") > 500)
    assert page["heatmap"].accessible_name.startswith("HH signal")
    # One pixel of the canvas for each of the screen's, or its text would shrink.
    assert page["heatmap"].get_property("width") == 2 * page["heatmap"].get_property("clientWidth")
    page.click("confirm")
    page.says("request", "to HH")
    wait_until(lambda: page["heatmap"].accessible_name.startswith("VV signal"))

    page.click("cancel", twice=True)
    page.says("error", "cancelled")
    assert service.http.get("/api/scans/bottle/1").json()["state"] == "stopped"
    page.click("resume")
    for request in ("start mark", "to VV", "to HH"):
        page.says("request", request)
        page.click("confirm")
    wait_until(lambda: page["image"].is_displayed() and page.coloured("image"))
    assert [page[name].text for name in ("state", "count", "scan-note")] == [
        "in use",
        "12 of 12 sweeps",
        "Note: lid off",
    ]
    assert LABEL in page["scans"].text and not page.browser.find_elements("tag name", "img")

    page.fill(new_labels=f"{LABEL} | wood\n")
    wait_until(lambda: "wood 1" in page["counts"].text)
    page.click("download")
    wait_until((file := page.downloads / "bottle.1.zip").exists)
    describe(str(file))
    assert "scans, version" in capsys.readouterr().out
    with zipfile.ZipFile(shutil.move(file, ".")) as archive:
        archive.extractall("downloaded")
    scan = load("downloaded/bottle.1.zarr")
    assert scan["label"].tolist() == [[LABEL, "wood"]]
    assert_measured(scan["signal"][0, 1], "VV")


@pytest.mark.long
def test_a_large_campaign_is_searched_edited_and_followed(page, serve, many):
    shutil.copytree(many, "campaign", symlinks=True)
    service = serve(settings())
    page.open(service)
    assert [page[name].get_property("value") for name in ("positions", "step")] == ["4", "5"]
    assert page["counts"].text == "299 of 300 scans in use · glass 1 · metal 299 · plastic 298"

    page.fill(search="LOST belt")
    (row,) = page.rows()
    row.click()
    page.says("warnings", "lost steps")
    assert page["state"].text == "not used"
    page.click("use")
    wait_until(lambda: "wood 2" in page["counts"].text)
    page.fill(new_labels="wood\n")
    page.says("problem", "has 1 label")
    page.click("use")
    wait_until(lambda: page["state"].text == "not used")
    page.click("discard")
    page.accept("slid, take 1")
    wait_until(lambda: not page.rows())
    assert Path("campaign/discarded/slid.1.zarr").exists()

    page.fill(search="can-0,")
    page.rows()[0].click()
    page.says("title", "can-0, take 1")
    page.fill(scene="new", positions="500\n")
    page.says("problem", "“new, take 1” differs in its positions")
    page.says("problem", "500 in steps of 5 mm, not 4 in steps of 5 mm")
    page.fill(positions="4", scene="can-0\n")
    page.accept('with its earlier labels, "metal | glass"? It will replace take 1')
    page.says("title", "can-0, take 2")
    wait_until(lambda: page["state"].text == "in use")
    assert [row.text.splitlines()[1] for row in page.rows()] == ["in use", "not used"]
    assert service.campaign.sheet().rows[ScanName("can-0", 2)].labels == ("metal", "glass")


@pytest.mark.parametrize("page", [DESKTOP], ids=["desktop"], indirect=True)
def test_the_image_shows_far_and_near_objects_where_they_stand_and_an_empty_scene_as_noise(page, serve):
    reflectors = [{"x": 0.1, "y": 2.0, "amplitude": 0.1}, {"x": 0.2, "y": 0.4, "amplitude": 0.002}]
    service = serve(settings(sweep={"points": 64}, emulator={"reflectors": reflectors}))
    page.open(service)
    for scene, labels in (("empty", "background"), ("far", "")):
        page.fill(positions="30", labels=labels, scene=f"{scene}\n")
        page.says("title", scene)
        wait_until(lambda: page["state"].text == "in use" and page["image"].is_displayed())
        if labels:
            assert "No echo stands above the noise" in page["image-note"].text
            assert np.mean(page.browser.execute_script(REDNESS, "image")) < 0.1 and not page["near"].is_displayed()
    wait_until(lambda: "The empty scene is subtracted. Steps this long" in page["image-note"].text)
    image = service.http.get("/api/scans/far/1/image").json()
    for canvas, reach, place in (("image", image["y"][1], (0.1, 2)), ("near", 1, (0.2, 0.4))):
        red = np.array(page.browser.execute_script(REDNESS, canvas))
        rows, columns = np.nonzero(red > 0.98 * red.max())
        assert np.interp(columns.mean(), [0, red.shape[1]], image["x"]) == pytest.approx(place[0], abs=0.02)
        assert np.interp(rows.mean(), [0, len(red)], [reach, image["y"][0]]) == pytest.approx(place[1], abs=0.05)


@pytest.mark.parametrize("page", [PHONE], ids=["phone"], indirect=True)
def test_a_second_tab_keeps_its_card_and_text_and_follows_the_campaign_during_a_scan(page, serve):
    with bench(Path("campaign")) as (rig, campaign):
        for scene, number, label in (("cup", 1, "glas"), ("jar-2", 1, "glass"), ("jar-2", 2, "glass")):
            take(rig, campaign, scene, number, labels=label)
    service = serve(settings(modules=[TURNED]))  # it waits for its operator
    page.open(service)
    assert page.found("glas") == ["cup, take 1"] and page.found("take 2") == ["jar-2, take 2"]
    assert page.found("gla in use") == ["cup, take 1", "jar-2, take 2"] and not page.found("take 7")
    assert page.found("jar-2, take 2") == ["jar-2, take 2"]
    page.rows()[0].click()
    page.says("title", "jar-2, take 2")
    page.fill(new_labels="half typ", note="mine")

    service.http.put("/api/scans/k9/1", json={})
    wait_until(lambda: "Scanning k9, take 1" in page["busy"].text)
    service.http.patch("/api/scans/cup/1", json={"labels": "glass"})
    wait_until(lambda: page["counts"].text.endswith("in use · glass 2"))
    assert page["title"].text == "jar-2, take 2"
    assert [page[name].get_property("value") for name in ("new-labels", "note")] == ["half typ", "mine"]
    page.fill(scene="can\n")
    page.says("problem", "“k9, take 1” is being scanned. Wait until it ends, or cancel it.")

    page.click("problem")
    page.click("discard")
    page.accept("no scan of jar-2 until you open take 1 and put it in use")
    wait_until(lambda: page["unused"].text == "No take is in use of: jar-2.")


@pytest.mark.parametrize("page", [PHONE], ids=["phone"], indirect=True)
def test_the_page_recovers_from_a_fault_a_restart_and_a_broken_sheet(page, serve):
    service = serve(settings(modules=[TURNED], emulator={"fault": "open tuning wire", "fault_after": in_sweep(3)}))
    page.open(service)
    page.fill(scene="bottle\n")
    page.click("confirm")
    page.says("problem", "tuning input")
    serve.stop()
    page.says("trouble", "cannot be reached")
    service = serve(settings(modules=[TURNED]), port=httpx.URL(service.url).port)
    wait_until(lambda: not page["trouble"].is_displayed())
    assert "tuning input" in page["error"].text

    page.click("resume")
    page.says("request", "to HH")
    page.click("confirm")
    page.says("request", "to VV")
    service.campaign.sheet_path.write_text("scene,take,lables,use\n")
    page.click("confirm")
    wait_until(service.campaign.finished)
    page.browser.refresh()
    page.says("trouble", "'labels' is missing")
    page.says("trouble", "Correct this file and save it")
    assert not page["bench"].is_displayed()  # its buttons would have nothing to work on
    service.campaign.sheet_path.write_text("scene,take,labels,use\n")
    wait_until(lambda: page["state"].text == "in use" and not page["trouble"].is_displayed())
    assert_measured(read_campaign(service.campaign.folder)["signal"][0, 0])
