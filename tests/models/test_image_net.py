"""The first layers of `image-net`, on scatterers at known places."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from echoform.contracts import InputError
from echoform.contracts.exported import quiet_onnxruntime
from echoform.features import make_split
from echoform.models.images.image_net_module import AspectCutout, Cutout
from echoform.models.onnx_export import export_onnx
from echoform.models.predict import predict
from echoform.models.profiles.augmentation import add_fresh_image_noise
from echoform.models.train import train
from echoform.simulator import simulate_isar

SCATTERERS = [(-20, 0), (-8, 0), (0, 3), (4, -1), (20, 0)]


def target(degrees, middle):
    """(1, 1, row, column) powers. A negative angle is the mirror image of the positive one."""
    angle, (row, column) = np.radians(abs(degrees)), np.mgrid[:96, :96] - np.reshape(middle, (2, 1, 1))
    column = np.copysign(1, degrees) * column
    along, across = row * np.cos(angle) + column * np.sin(angle), column * np.cos(angle) - row * np.sin(angle)
    power = sum(np.exp(-((along - a) ** 2 + (across - b) ** 2) / 6) for a, b in SCATTERERS)
    return torch.tensor(power / power.mean(), dtype=torch.float32)[None, None]


@pytest.mark.parametrize(("degrees", "middle"), [(55, (48, 48)), (-30, (40, 60)), (10, (55.5, 30.3))])
def test_the_cutout_is_the_same_wherever_the_target_lies_and_however_it_is_turned(degrees, middle):
    cutout = Cutout(turn=True, stretch=0).eval()
    cutout.reach[:] = torch.tensor([30.0, 10.0])
    found, expected = (cutout(target(*pose))[0, 0].numpy() for pose in ((degrees, middle), (30, (48, 48))))
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    "direction",
    [[[-0.9, 0.4, -0.2], [-0.3, 0, 0.95]], [[-0.5, -0.8, -0.3], [0.5, 0, -0.85]], [[0.95, 0, -0.3], [0.3, 0, 0.95]]],
)
def test_a_known_aspect_gives_the_same_side_view_from_any_direction(direction):
    def side_view(direction):
        x, z = np.tensordot(np.linalg.inv(np.array(direction)[:, ::2]), np.mgrid[:96, :96] - 48, 1)
        power = sum(np.exp(-((x - a) ** 2 / 16 + (z - 2 * b) ** 2 / 6)) for a, b in SCATTERERS)
        image = torch.tensor(power / power.mean(), dtype=torch.float32)[None, None]
        return cutout(image, torch.tensor([direction], dtype=torch.float32))[0, 0].numpy().ravel()

    cutout = AspectCutout(stretch=0).eval()
    cutout.own_reach[:] = torch.tensor([30.0, 10.0])
    assert np.corrcoef(side_view(direction), side_view([[1, 0, 0], [0, 0, 1]]))[0, 1] > 0.95


@pytest.fixture(scope="module")
def trained():
    band = {"center": 18e9, "bandwidth": 3e8, "points": 16}
    shapes = {"plate": {"builtin": "plate", "width": 4, "height": 1}, "corner": {"builtin": "trihedral", "edge": 1}}
    images = simulate_isar("plate", band, 70, range(5, 45), targets=shapes, snr_db=20)
    options = {"name": "image-net", "width": 4, "epochs": 8, "batch_size": 8}
    return images, *train(options, images, split=make_split(images), threads=1)


def without_direction(images):
    return replace(images, arrays={name: x for name, x in images.arrays.items() if name != "direction"})


def test_isar_images_train_it_and_another_pixel_size_is_refused(trained):
    images, model, answers = trained
    assert answers.attributes["metrics"]["test"]["accuracy"] == 1
    blind = predict(model, without_direction(images)).attributes["metrics"]["test"]
    assert (blind["accuracy"], blind["rejected"]) == (1, 0)
    with pytest.raises(InputError, match="pixel size"):
        predict(model, replace(images, attributes={**images.attributes, "pixel": 1.0}))


@pytest.mark.long
def test_an_exported_model_takes_the_direction_or_does_without(trained, tmp_path):
    images, model, answers = trained
    export_onnx(model, tmp_path / "model.onnx", images)
    session = quiet_onnxruntime().InferenceSession(tmp_path / "model.onnx")
    given = {"image": np.stack([images["image"].real, images["image"].imag], axis=-1)}
    for further, expected in (
        ({"direction": images["direction"].astype(np.float32)}, answers),
        ({}, predict(model, without_direction(images))),
    ):
        np.testing.assert_allclose(session.run(None, given | further)[0], expected["probability"], atol=1e-3)


def test_fresh_noise_lies_within_30_db_above_the_lowest_snr():
    torch.manual_seed(0)
    clean = torch.ones(500, 2, 32, 32, 2)
    snr_db = -10 * (add_fresh_image_noise(clean, 5, "hamming") - clean).square().mean((1, 2, 3, 4)).log10()
    assert np.percentile(snr_db, [10, 90]) == pytest.approx([8, 32], abs=1)
