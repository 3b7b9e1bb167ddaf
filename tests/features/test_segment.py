import numpy as np
import pytest

from echoform.contracts import Data, Dataset, InputError, write
from echoform.contracts.testing import run_stage
from echoform.features.segment import Segment, segment


def scans(count=2, positions=12, **columns):
    signal = np.random.default_rng(0).normal(size=(count, 2, 4, positions)).astype(np.float32)
    arrays = {
        "signal": signal,
        "pol": np.array(["HH", "VV"]),
        "frequency": np.linspace(24e9, 25e9, 4),
        "position": 0.01 * np.arange(positions),
    }
    return Data("scans", arrays, {"id": np.array(list("abcd"[:count]))} | {k: np.array(v) for k, v in columns.items()})


def cut(folder, data, **parameters):
    return run_stage(Segment(**parameters), folder, Dataset(write(folder / "in", data)))["scans"].read()


def test_each_labelled_slot_becomes_a_piece_of_its_scene(tmp_path):
    whole = scans(label=[["Mc", "Po", "Go"], ["Gc", "", "Mo"]])
    pieces = cut(tmp_path, whole)
    assert pieces["id"].tolist() == ["a/1", "a/2", "a/3", "b/1", "b/3"]
    assert (pieces["label"].tolist(), pieces["group"].tolist()) == (["Mc", "Po", "Go", "Gc", "Mo"], list("aaabb"))
    np.testing.assert_array_equal(pieces["signal"][4], whole["signal"][1, ..., 8:])
    np.testing.assert_allclose(pieces["position"], [0, 0.01, 0.02, 0.03])
    np.testing.assert_allclose(pieces["rail_start"], [0, 0.04, 0.08, 0, 0.08])


def test_a_narrow_or_coarse_piece_stays_in_the_middle_of_its_slot():
    whole = scans(positions=14, label=[["Mc", "Po"], ["Gc", "Mo"]])
    pieces = segment(whole, width=5, every=2)
    np.testing.assert_array_equal(pieces["signal"][1], whole["signal"][0][..., [8, 10, 12]])
    np.testing.assert_allclose(pieces["position"], [0, 0.02, 0.04])


def test_scans_that_are_pieces_already_pass_unchanged():
    whole = scans(label=["Mc", "Po"], group=["48", "48"])
    pieces = segment(whole, width=12)
    for name in ("signal", "id", "label", "group"):
        np.testing.assert_array_equal(pieces[name], whole[name])


def test_pieces_never_overlap():
    with pytest.raises(InputError, match="the most is width: 6"):
        segment(scans(label=[["Mc", "Po"], ["Gc", "Mo"]]), width=7)


def test_each_scan_loses_the_background_of_its_own_day(tmp_path):
    whole = scans(4, day=["mon", "tue", "tue", "mon"], background=[True, True, False, False])
    pieces = cut(tmp_path, whole, background="auto")
    np.testing.assert_array_equal(pieces["signal"], whole["signal"][[2, 3]] - whole["signal"][[1, 0]])
    assert pieces.attributes["background_removed"] == "measured"


def test_the_mean_is_taken_over_the_whole_scan_before_cutting(tmp_path):
    whole = scans()
    pieces = cut(tmp_path, whole, background="auto", width=6)
    expected = whole["signal"][0, ..., 6:] - whole["signal"][0].mean(axis=-1)[..., None]
    np.testing.assert_allclose(pieces["signal"][1], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({}, "needs a scan of the empty scene"),
        ({"background": [True, False], "day": ["mon", "tue"]}, "no background scan was taken on day 'tue'"),
        ({"background": [True, True]}, "only background scans"),
    ],
)
def test_a_missing_background_is_explained(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        cut(tmp_path, scans(**columns), background="measured")
