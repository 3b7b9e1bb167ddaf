"""The emulator's invented objects."""

import itertools
from pathlib import Path

import numpy as np

from echoform.acquisition import read_campaign
from tests.acquisition.rig.rigs import bench, take

SORTS = ("metal", "glass", "plastic", "wood")


def test_objects_of_one_label_are_alike_and_those_of_others_differ():
    pairs = list(itertools.permutations(SORTS, 2))
    with bench(Path("campaign"), emulator={"reflectors": None}) as (rig, campaign):
        _, empty = take(rig, campaign, "empty", labels="background", positions=2, step=0.6)
        for labels in pairs:
            take(rig, campaign, "-".join(labels), labels=labels)
    scans = read_campaign(Path("campaign")).select([f"{'-'.join(labels)}.1" for labels in pairs])
    echoes = (scans["signal"] - empty["signal"])[:, 0].swapaxes(1, 2).reshape(2 * len(pairs), -1)
    spectra, labels = np.abs(np.fft.rfft(echoes * np.hanning(echoes.shape[1]), 128)), scans["label"].ravel()
    apart = np.linalg.norm(spectra[:, None] - spectra, axis=-1) + np.diag(np.full(len(labels), np.inf))
    assert labels[apart.argmin(axis=1)].tolist() == labels.tolist()
    assert apart.min() > 0.001  # no two are copies
