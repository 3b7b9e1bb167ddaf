"""An ISAR image as a sample, with the pixels that the target covers."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw

from echoform.contracts import Array, Data
from echoform.contracts.identity import merged
from echoform.contracts.kinds import schema_for
from echoform.signal.cuts import Cut, EchoSet
from echoform.signal.isar import image_axes, square_image
from echoform.signal.ranging import range_cell

from . import Isar
from .planning import Task, noisy_field

_CORNERS = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_BOX_FACES = _CORNERS[[[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]]]


def formed(stage: Isar, echoes: EchoSet, task: Task, seed: int) -> Data:
    attributes: dict[str, object] = {"window": stage.window, "snr_db": stage.snr_db, "left_out": task.left_out}
    attributes["calibrated"] = echoes.source.attributes["calibrated"]
    if (aperture := task.aperture) is None:
        return Data("isar", _no_images(echoes["pol"]), {"id": np.zeros(0, str)}, attributes)
    cut, frequency = Cut(echoes, aperture.moving, aperture.rows), aperture.frequency
    field = noisy_field(stage, echoes, aperture.noisy_rows, seed, aperture.band)
    field = aperture.still(cut, field[np.isin(aperture.noisy_rows, cut.rows)])
    if stage.pixels:
        pixel = range_cell(frequency)
        found = square_image(field, frequency, aperture.look, aperture.center, stage.window, stage.pixels, pixel)
        attributes |= {"pixel": pixel, "band": frequency[[0, -1]].tolist()}
    else:
        found = aperture.image(field, stage.window, task.shape)
    arrays: dict[str, Array] = {"image": found.image, "range": found.range, "band": frequency[[0, -1]]}
    if aperture.focus and not stage.turn_rate:
        arrays["doppler"] = found.cross_range * aperture.hertz_per_metre(cut)
    else:
        arrays |= {"cross_range": found.cross_range, "resolution": aperture.resolution}
    bounds, arrays["silhouette"] = "none", np.zeros(task.shape, bool)
    if not aperture.focus:
        arrays["direction"], (bounds, polygons) = image_axes(aperture.look), _surface(cut)
        first, second = np.array([found.range[:2], found.cross_range[:2]]).T
        arrays["silhouette"] = _covered((polygons @ arrays["direction"].T - first) / (second - first), task.shape)
    own: dict[str, object] = {"id": f"{cut.target}:{task.number}", "object": cut.target}
    own |= {"aspects": cut.aspects, "bounds": bounds}
    own |= {"duration": float(np.ptp(cut.angle))} if cut.moving == "time" else {}
    columns = merged(echoes.source, cut.rows[None]) | _as_sample(own)
    columns = {name: column for name, column in columns.items() if not schema_for("isar").reserves(name)}
    return Data("isar", _as_sample(arrays) | {"pol": echoes["pol"]}, columns, attributes)


def _as_sample(values: Mapping[str, object]) -> dict[str, Array]:
    return {name: np.asarray(value)[None] for name, value in values.items()}


def _no_images(pol: Array) -> dict[str, Array]:
    arrays = {
        name: np.zeros([{"sample": 0, "pol": len(pol)}.get(axis, 1) for axis in spec.axes], spec.dtypes[0])
        for name, spec in schema_for("isar").arrays.items()
        if not spec.optional
    }
    return arrays | {"pol": pol}


def _surface(cut: Cut) -> tuple[str, Array]:
    """What is known of the target's shape, as polygons (polygon, corner, xyz) about range zero."""
    if (mesh := cut.echoes.about(cut.target, "mesh")) is not None:
        return "mesh", mesh - cut.center
    size = cut.echoes.about(cut.target, "size")
    return ("none", _BOX_FACES[:0]) if size is None else ("box", _BOX_FACES * size)


def _covered(polygons: Array, shape: tuple[int, ...]) -> Array:
    """(row, column): the pixels under polygons (polygon, corner, 2) whose corners are in pixels."""
    corners = np.clip(polygons.round(), 0, np.array(shape) - 1).astype(int)
    picture = Image.new("1", list(shape[::-1]))
    draw = ImageDraw.Draw(picture)
    for polygon in corners[(np.ptp(corners, axis=1) > 1).any(axis=1), :, ::-1]:
        draw.polygon(polygon.ravel().tolist(), fill=1, outline=1)
    covered = np.array(picture)
    covered[corners[..., 0], corners[..., 1]] = True  # the corners alone draw the many small facets of a fine mesh
    return covered
