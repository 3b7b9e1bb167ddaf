import numpy as np
import pytest

from echoform.contracts import Dataset
from echoform.features import compare_echoes
from echoform.orchestrator import run_pipeline
from echoform.orchestrator.commands.starter import write_example
from echoform.report import comparison_figures
from tests.features.test_compare import POINTS, echoes

PHI = np.arange(-6, 6.1, 0.4)


def test_the_figures_show_both_sides_with_one_range_zero():
    point = echoes(PHI, points=POINTS[:1])
    rcs, profiles, *images = comparison_figures(
        compare_echoes(point, echoes(PHI, points=POINTS[:1], cable=0.5, gain_db=-6))
    )
    assert [trace.name for trace in rcs.data if trace.visible] == ["reference · HH", "other · HH"]
    for trace, level in zip(rcs.data, (11, 5), strict=False):
        np.testing.assert_allclose(trace.y, level, atol=0.01)  # a unit echo has 4 pi square metres
    assert [trace.x[np.argmax(trace.y)] for trace in profiles.data] == pytest.approx([-0.3] * 4, abs=0.04)
    assert len({(image.data[0].zmin, image.data[0].zmax) for image in images}) == 1
    for (image,) in (image.data for image in images):
        assert image.y[np.max(image.z, axis=1).argmax()] == pytest.approx(-0.3, abs=0.03)


def test_the_floor_limits_the_axis_and_leaves_the_numbers():
    compared = compare_echoes(echoes(PHI), echoes(PHI), floor_db=20)
    profiles, stored = comparison_figures(compared)[1], compared["profile"][len(PHI) // 2, 0]
    np.testing.assert_allclose(profiles.data[0].y, stored[0], atol=0.01)
    assert stored[0].min() < profiles.layout.yaxis.autorangeoptions.clipmin == pytest.approx(stored.max() - 20)


def test_two_sets_that_were_never_calibrated_are_not_in_dbsm():
    figures = comparison_figures(compare_echoes(echoes(PHI, calibrated=False), echoes(PHI, calibrated=False)))
    assert len(figures) == 4 and not any("dBsm" in figure.to_json() for figure in figures)


@pytest.mark.long
def test_a_car_goes_from_another_solver_s_files_to_an_overlay(reference_data, tmp_path):
    (tmp_path / "ansys_car").symlink_to(reference_data / "ansys_car")
    write_example("compare-car", tmp_path / "pipeline.yaml")
    run_pipeline(tmp_path / "pipeline.yaml", address="none")
    (pair,) = Dataset(tmp_path / "runs/latest/overlay").attributes["pairs"]
    assert min(pair["coherence"].values()) > 0.96 and max(pair["error_db"].values()) < 2.8
    assert (
        abs(pair["level_offset"]) < 1
        and abs(pair["angle_offset"]) < 0.06
        and max(map(abs, pair["range_offset"])) < 1e-3
    )
    assert "ISAR compared: hfss" in (tmp_path / "runs/latest/report/report.html").read_text()
