"""From a mesh with named parts to the report's table and 3-D view, with the real solver."""

import base64
import html
import io
import re

import numpy as np
import pytest
import trimesh
from selenium.webdriver import ActionChains

from echoform.contracts import InputError
from echoform.contracts.testing import run_stage
from echoform.report import hot_spot_figures
from echoform.report.echoes import mesh as drawing
from echoform.simulator import hot_spots, simulate
from echoform.simulator.stage import Simulate
from echoform.simulator.stage.attribution import MOST_PARTS, numbered_parts
from echoform.simulator.stage.hot_spots import HotSpots
from echoform.simulator.targets import Body, shapes, vessel
from tests.browser import open_browser, share_of
from tests.report.page import Page
from tests.waiting import wait_until

WAVELENGTH, EDGE, APEX = 299_792_458 / 10e9, 2.5, np.array([-20.0, 4.0, 27.0])
NAME = "<b>reflector"
HOVERED = "return document.querySelector('.hovertext')?.textContent"
EYE = "return arguments[0]._fullLayout.scene._scene.getCamera().eye"


def save(path, parts):
    lines, count = [], 0
    for name, triangles in parts.items():
        lines += [f"o {name}", *(f"v {x!r} {y!r} {z!r}" for x, y, z in triangles.reshape(-1, 3).tolist())]
        lines += [f"f {n + 1} {n + 2} {n + 3}" for n in range(count, count + 3 * len(triangles), 3)]
        count += 3 * len(triangles)
    path.write_text("\n".join(lines))
    return {"mesh": path, "units": "m"}


@pytest.fixture(scope="module")
def ship(tmp_path_factory):
    """A tanker with a corner reflector above its deck, and the same without it."""
    folder, body = tmp_path_factory.mktemp("ship"), vessel("tanker")
    parts = {name: body.triangles[rows] for name, rows in body.parts.items()}
    fitted = save(folder / "fitted.obj", parts | {NAME: shapes.trihedral(EDGE) + APEX})
    targets = {"fitted": fitted, "bare": save(folder / "bare.obj", parts)}
    stage = Simulate(targets=targets, frequency=10e9, theta=90, phi=[7, 11, 23], attribution=True)
    echoes = run_stage(stage, folder / "echoes")["echoes"]
    spots = run_stage(HotSpots(strongest=2), folder / "spots", echoes)["hotspots"]
    return echoes, spots, Page(folder / "report", [spots])


def test_a_reflector_on_a_ship_is_named_and_taking_it_away_changes_the_field_as_predicted(ship):
    echoes, spots, page = ship[0].read(), *ship[1:]
    np.testing.assert_allclose(echoes["field_by_part"].sum(axis=1), echoes["field"], atol=1e-3)
    np.testing.assert_allclose(echoes["field_by_bounces"].sum(axis=1), echoes["field"], atol=1e-3)
    own = echoes["field_by_part"][:3, echoes["part_name"][0].tolist().index(NAME)]
    np.testing.assert_allclose(echoes["field"][:3] - own, echoes["field"][3:], atol=0.02 * np.abs(own).max())
    stronger = [7, 11][np.abs(echoes["field"][:2]).max(axis=(1, 2)).argmax()]  # the other lies in its lobe
    assert sorted(spots.columns["phi"][:2]) == [stronger, 23]
    first = page.table("parts.csv", target="fitted", phi=f"{stronger}.0")[0]
    fitted, bare = echoes["field"][[7, 11].index(stronger) :: 3, 0 if "fitted · 10 GHz · HH" in page.text else 3, 0]
    assert (first["name"], float(first["share"])) == (NAME, pytest.approx((1 - bare / fitted).real, abs=0.02))
    assert float(first["dbsm"]) == pytest.approx(10 * np.log10(4 * np.pi * EDGE**4 / (3 * WAVELENGTH**2)), abs=1)
    bounces = page.table("parts.csv", target="fitted", by="bounces", phi=first["phi"])
    assert sum(float(row["share"]) for row in bounces) == pytest.approx(1, abs=1e-4)


def test_the_page_opens_with_the_mesh_and_points_at_the_reflector(ship):
    assert next(given["id"] for tag, given in ship[2].tags if tag == "section") == "hot-spots"
    layout = hot_spot_figures(*ship[:2])[0].layout
    labels = layout.scene.annotations
    assert (labels[-1].text, layout.annotations[0].text[:21]) == ("1", "1  &lt;b&gt;reflector")
    assert np.linalg.norm([labels[-1].x, labels[-1].y, labels[-1].z] - APEX) < EDGE
    assert {"bow", "to the radar"} <= {label.text for label in labels}


def test_the_key_the_table_and_the_lines_agree_on_the_strongest_part(ship):
    page = ship[2]
    for view in page.figures("Hot spots"):
        about = view["tables"][0]["about"]
        where = {name: str(about[name]) for name in ("target", "phi", "polarization")}
        rows = sorted(page.table("parts.csv", by="part", **where), key=lambda row: -float(row["dbsm"]))
        first = html.unescape(view["layout"]["annotations"][0]["text"].partition("<br>")[0])
        assert first == f"1  {rows[0]['name']}: {float(rows[0]['dbsm']):.1f} dBsm".replace("-", "\N{MINUS SIGN}")
        (lines,) = page.figures(f"RCS by part: {about['target']} · 10 GHz · {about['polarization']}")
        assert rows[0]["name"] in [html.unescape(line["name"]) for line in lines["data"]]


@pytest.mark.long
def test_the_mesh_is_hovered_in_metres_printed_as_turned_and_reset(ship, tmp_path):
    (tmp_path / "report.html").write_text(ship[2].html)
    with open_browser(tmp_path) as browser:
        browser.get((tmp_path / "report.html").as_uri())
        plot, still = (browser.find_element("css selector", name) for name in (".plot", ".still"))
        first = wait_until(lambda: still.get_attribute("src"))
        assert share_of("b3001b", io.BytesIO(base64.b64decode(first.partition(",")[2]))) > 0
        assert NAME in plot.text
        browser.find_elements("css selector", ".view option")[-1].click()
        second = wait_until(lambda: (found := still.get_attribute("src")) != first and found)
        assert NAME not in plot.text

        ActionChains(browser, duration=0).move_to_element_with_offset(plot, -20, 40).move_by_offset(1, 1).perform()
        words = wait_until(lambda: browser.execute_script(HOVERED)).replace("\N{MINUS SIGN}", "-")
        name = re.match("a face of (.+?):", words)[1]
        place = np.array(re.findall(r"[xyz] (-?[\d.]+)", words), float)
        body = vessel("tanker")
        assert np.linalg.norm(body.triangles[body.parts[name]].mean(axis=1) - place, axis=1).min() < 0.1

        eye = browser.execute_script(EYE, plot)
        ActionChains(browser, duration=0).click_and_hold().move_by_offset(60, 0).move_by_offset(
            60, 0
        ).release().perform()
        wait_until(lambda: still.get_attribute("src") != second)
        assert browser.execute_script(EYE, plot) != pytest.approx(eye, abs=0.1)
        browser.execute_script("document.querySelector('[value=reset]').click()")
        assert browser.execute_script(EYE, plot) == pytest.approx(eye, abs=1e-3)
        assert browser.get_log("browser") == []


def test_hot_spots_solve_the_scene_that_the_echoes_did(tmp_path):
    """A flat plate is one face, so its strength is its RCS: with its material, its roll and a receiver."""
    plate = {"builtin": "plate", "width": 0.6, "height": 0.3, "material": {"permittivity": 4}}
    echoes = simulate(plate, 10e9, phi=[10, 20], receiver={"phi": -20}, max_roll=20, edges=False, attribution=True)
    spots = hot_spots(echoes, phi=[19])
    assert spots["id"].tolist() == [echoes["id"][1]]
    np.testing.assert_allclose(spots["strength"][0, :, 0], 4 * np.pi * np.abs(echoes["field"][1, :, 0]) ** 2, 1e-3)
    with pytest.raises(InputError, match="attribution: true"):
        hot_spots(simulate(plate, 10e9, phi=0))


def test_a_triangle_belongs_to_its_smallest_part():
    triangles = np.concatenate([shapes.plate(size, size) + size for size in (3, 2, 1)])
    names, numbers = numbered_parts(Body(triangles, {"steel": np.arange(4), "door": np.arange(2, 4)}))
    assert np.array(names)[numbers].tolist() == ["steel"] * 2 + ["door"] * 2 + ["unnamed"] * 2


def test_a_file_without_names_is_told_apart_by_its_pieces():
    plates = [shapes.plate(1 - n / 200, 1) + [n, 0, 0] for n in range(MOST_PARTS + 20)]
    names, numbers = numbered_parts(Body(np.concatenate(plates[::-1])))
    assert (names[1], names[-1]) == ("piece 2 at (1, 0, 0) m", "21 smallest parts")
    assert numbers[::-2].tolist() == [*range(MOST_PARTS), *[MOST_PARTS - 1] * 20]


def test_a_fine_mesh_is_drawn_coarser_in_the_same_place(monkeypatch):
    monkeypatch.setattr(drawing, "_MOST_FACETS", 1000)
    sphere = trimesh.creation.icosphere(5).triangles
    vertices, faces, kept = drawing._simplified(sphere, np.zeros(len(sphere)))
    assert 400 < len(faces) <= 1000
    assert trimesh.Trimesh(vertices, faces).area == pytest.approx(4 * np.pi, rel=0.1)
    assert np.abs(vertices[faces] - sphere[kept]).max() < 0.3
