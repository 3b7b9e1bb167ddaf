"""Labels that are drawn at random score chance, and the intervals say so, through every default protocol."""

import numpy as np
import pytest

from echoform.contracts import Data, Dataset, Input, Job, write
from echoform.features.split import Split
from echoform.models.train import train
from echoform.signal.intervals import Tally

TRIALS = 24
VIEWS = 4


def unlearnable(protocol, random):
    """Each thing has a look of its own, which all its views share and which says nothing of its label."""
    things = {"sector": 10, "object": 6, "group": 20, "random": 30}[protocol]
    thing = np.repeat(np.arange(things), VIEWS)
    view, label = np.arange(len(thing)) % VIEWS, thing % 2
    phi = (12.0 * (thing // 2) + 11 * (view // 2)) * (-1) ** view  # near neighbours and mirror twins
    columns = {
        "sector": {"object": label, "phi": phi + (phi == 59) - (phi == -59)},
        "object": {"object": thing, "phi": 20.0 * view},
        "group": {"group": thing},
        "random": {},
    }[protocol]
    spread = 0 if protocol == "random" else 0.05  # there, the views are copies of one file
    profile = random.random((things, 1, 24))[thing] + spread * random.random((len(thing), 1, 24))
    arrays = {"profile": profile.astype(np.float32), "pol": np.array(["HH"]), "range": np.arange(24.0)}
    return Data("profiles", arrays, {"id": np.arange(len(thing)).astype(str), "label": label.astype(str), **columns})


def tally_of(dataset, splits, seed):
    """And the units' name."""
    data, tests = dataset.read(), []
    for stage in splits:
        (split,) = stage.run(Job([Input(dataset)], seed), None)
        _, answers = train({"name": "svm", "c": 10}, data, split=split, explain=False)
        tests.append(answers.take(answers["part"] == "test"))
    return Tally.of(tests), answers.attributes["unit_name"]


def trials(protocol, folder, count=TRIALS):
    """For one split, and for cross-validation: each trial's tally."""
    folds = 3 if protocol == "object" else 5
    plans = {"once": [Split()], "folds": [Split(folds=folds, fold=fold + 1) for fold in range(folds)]}
    found = {name: [] for name in plans}
    for seed in range(count):
        dataset = Dataset(write(folder / str(seed), unlearnable(protocol, np.random.default_rng(seed))))
        for name, splits in plans.items():
            tally, unit = tally_of(dataset, splits, seed)
            assert unit == {"random": "sample"}.get(protocol, protocol)
            found[name].append(tally)
    return found


@pytest.mark.parametrize("protocol", ["sector", "object", "group", "random"])
def test_random_labels_score_chance_within_their_intervals(protocol, tmp_path):
    for name, tallies in trials(protocol, tmp_path).items():
        accuracies = [tally.accuracy for tally in tallies]
        assert np.mean(accuracies) == pytest.approx(0.5, abs=3 * np.std(accuracies, ddof=1) / np.sqrt(TRIALS)), name
        intervals = [interval for tally in tallies if (interval := tally.interval())]
        assert len(intervals) == (0 if (protocol, name) == ("sector", "once") else TRIALS)  # one sector gives none
        # Of 24 sound 95 % intervals, more than 4 miss once in 170 times.
        assert sum(not low <= 0.5 <= high for low, high in intervals) <= 4, name


@pytest.mark.parametrize(("protocol", "by"), [("sector", "random"), ("object", "sector")])
def test_the_same_labels_flatter_a_split_that_leaks(protocol, by, tmp_path):
    dataset = Dataset(write(tmp_path / "data", unlearnable(protocol, np.random.default_rng(0))))
    assert tally_of(dataset, [Split(by=by, folds=4, fold=fold + 1) for fold in range(4)], 0)[0].accuracy > 0.9
