"""A shaded picture of a target, from a z-buffer in NumPy."""

import numpy as np
from numpy.typing import NDArray

from echoform.signal.aspects import toward_radar

from .solids import Triangles, area_vectors, bounds

_OVERSAMPLING = 2
_MARGIN = 0.05
_FRAGMENTS_AT_ONCE = 1_000_000
_EMPTY = np.iinfo(np.int64).max
_BACKGROUND = (244, 247, 250)
_SHADE, _LIGHT = np.array([44, 62, 86]), np.array([226, 233, 240])
_CREASE_COSINE = np.cos(np.radians(32))


def render(
    triangles: Triangles, theta: float = 68.0, phi: float = -52.0, width: int = 640, height: int = 360
) -> NDArray[np.uint8]:
    """(height, width, 3) RGB: the target as a radar at this aspect (degrees) sees it, with z up and creases drawn."""
    facet, normals, offsets = view(triangles, theta, phi, (height * _OVERSAMPLING, width * _OVERSAMPLING))
    key, fill = np.array([-0.35, -0.8, -0.49]), np.array([0.8, 0.0, -0.6])
    brightness = 0.12 + 0.8 * np.maximum(normals @ key, 0) + 0.22 * np.maximum(normals @ fill, 0)
    colours = np.vstack([_SHADE + np.minimum(brightness, 1)[:, None] * (_LIGHT - _SHADE), _BACKGROUND])
    picture = colours.astype(np.uint16)[facet]
    picture[_outlines(facet, normals, offsets)] //= 2
    samples = [picture[a::_OVERSAMPLING, b::_OVERSAMPLING] for a in range(_OVERSAMPLING) for b in range(_OVERSAMPLING)]
    return np.asarray(sum(samples) // len(samples), dtype=np.uint8)


def view(
    triangles: Triangles, theta: float, phi: float, shape: tuple[int, int]
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """The facet at each pixel or -1, and the facets' planes in pixels (right, down, away): unit normals and offsets."""
    toward, right = toward_radar(np.array([theta, 90.0]), np.array([phi, phi + 90.0]))
    corners = _fit(triangles.reshape(-1, 3) @ np.stack([right, np.cross(right, toward), -toward], axis=1), shape)
    normals = area_vectors(corners)
    seen = np.abs(normals[:, 2]) > 1e-9
    corners, normals = corners[seen], normals[seen]
    normals /= -np.sign(normals[:, 2:]) * np.linalg.norm(normals, axis=1, keepdims=True)  # facets are two-sided
    offsets = np.einsum("ij,ij->i", normals, corners[:, 0])
    return _nearest_facets(corners, normals, offsets, shape), normals, offsets


def _fit(points: NDArray[np.float64], shape: tuple[int, int]) -> Triangles:
    """Points (right, down, away) as triangles in pixels, centred and as large as the margin allows."""
    low, high = bounds(points)
    frame = np.array([shape[1], shape[0], 0])
    scale = (1 - 2 * _MARGIN) / (np.max((high - low)[:2] / frame[:2]) or 1.0)
    return np.reshape((points - (low + high) / 2) * scale + frame / 2, (-1, 3, 3))


def _counted(counts: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For runs of these lengths laid end to end: each element's run, and its place in it."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - (np.cumsum(counts) - counts)[run]


def _nearest_facets(
    corners: Triangles, normals: NDArray[np.float64], offsets: NDArray[np.float64], shape: tuple[int, int]
) -> NDArray[np.int64]:
    """The facet that each pixel shows, or -1. Depth and facet share one integer, so a minimum settles both."""
    nearest = np.full(shape[0] * shape[1], _EMPTY)
    ordered = np.take_along_axis(corners, np.argsort(corners[:, :, 1], axis=1)[:, :, None], axis=1)
    x, y = np.ascontiguousarray(ordered[:, :, :2].T)
    first_row = np.ceil(y[0]).astype(np.int64)
    rows = np.ceil(y[2]).astype(np.int64) - first_row
    depth_scale = 2**29 / np.abs(corners[:, :, 2]).max(initial=1.0)
    work = np.cumsum(rows * (1 + np.ptp(x, axis=0))) // _FRAGMENTS_AT_ONCE
    for batch in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(work)) + 1):
        run, step = _counted(rows[batch])
        facet = batch[run]
        row = first_row[facet] + step
        lower = (row >= y[1, facet]).astype(np.int64)
        crossings = [
            x[a, facet] + (x[b, facet] - x[a, facet]) * (row - y[a, facet]) / (y[b, facet] - y[a, facet])
            for a, b in ((0, 2), (lower, lower + 1))
        ]
        start, stop = np.ceil(np.sort(crossings, axis=0)).astype(np.int64)
        slope = -depth_scale * normals[facet, 0] / normals[facet, 2]
        depth = depth_scale * (offsets[facet] - normals[facet, 1] * row) / normals[facet, 2] + slope * start
        span, step = _counted(stop - start)
        packed = (depth[span] + slope[span] * step).astype(np.int64) << 32 | facet[span]
        np.minimum.at(nearest, (row * shape[1] + start)[span] + step, packed)
    return np.where(nearest == _EMPTY, -1, nearest & 0xFFFFFFFF).reshape(shape)


def _outlines(
    facet: NDArray[np.int64], normals: NDArray[np.float64], offsets: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Pixels at a silhouette, a crease, or a step between two surfaces."""
    outline = np.zeros(facet.shape, dtype=bool)
    for down, across in ((0, 1), (1, 0)):
        here, there = facet[: facet.shape[0] - down, : facet.shape[1] - across], facet[down:, across:]
        row, column = np.nonzero(here != there)
        a, b = here[row, column], there[row, column]
        cosine = np.einsum("ij,ij->i", normals[a], normals[b])
        depths = [(offsets[f] - normals[f, 0] * column - normals[f, 1] * row) / normals[f, 2] for f in (a, b)]
        gap = np.abs(depths[0] - depths[1]) * np.minimum(-normals[a, 2], -normals[b, 2])
        drawn = (a < 0) | (b < 0) | (cosine < _CREASE_COSINE) | (gap > np.where(cosine > 1 - 1e-9, 0.02, 1.5))
        outline[row[drawn], column[drawn]] = True
    return outline
