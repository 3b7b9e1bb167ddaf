"""Classic ray-grid SBR-PO on Embree: the speed baseline, and a check that shares no code with the simulator.

Frequencies are evenly spaced. A ray's footprint is taken at their mean, so keep the band narrow.
"""

import finufft
import numpy as np
from embreex import mesh_construction, rtcore_scene

SPEED_OF_LIGHT = 299_792_458.0
ROLL = 0.09  # radians; keeps the grid off vertical edges, which it would sample coherently
RAYS_PER_BATCH = 200_000


def radar_basis(theta, phi):
    """The unit vectors toward the radar, along V and along H, from angles in degrees."""
    t, p = np.radians(theta), np.radians(phi)
    return (
        np.array([np.sin(t) * np.cos(p), np.sin(t) * np.sin(p), np.cos(t)]),
        np.array([np.cos(t) * np.cos(p), np.cos(t) * np.sin(p), -np.sin(t)]),
        np.array([-np.sin(p), np.cos(p), 0.0]),
    )


def spectrum(path, weight, k):
    """The sum of weight (terms, 4) times exp(-jk path), shape (4, wavenumbers)."""
    terms = np.ascontiguousarray(weight.T * np.exp(-1j * k[len(k) // 2] * path))
    if len(k) == 1 or not len(path):
        return terms.sum(1)[:, None] * np.ones(len(k))
    return finufft.nufft1d1(path * (k[1] - k[0]), terms, len(k), isign=-1, eps=1e-10, nthreads=1)


def dot(a, b):
    return np.einsum("ij,ij->i", a, b)[:, None]


class RayGrid:
    def __init__(self, triangles):
        self.triangles = triangles = np.asarray(triangles, float)
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        self.normals = normals / np.maximum(np.linalg.norm(normals, axis=1), 1e-30)[:, None]
        self.size = np.abs(triangles).max()
        self.scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(self.scene, triangles.astype("f4"))

    def field(self, frequency, theta, phi, bounces=3, rays_per_wavelength=10, strips=slice(None)):
        """One aspect's field, (4, frequencies) in metres: HH, HV, VH, VV, the cross terms averaged.

        The rays are shot in narrow strips. With only some `strips`, the call is good only for timing.
        """
        basis = to_radar, vertical, horizontal = radar_basis(theta, phi)
        k = 2 * np.pi * np.asarray(frequency) / SPEED_OF_LIGHT
        step, points = 2 * np.pi / k.max() / rays_per_wavelength, self.triangles.reshape(-1, 3)
        along_u = np.cos(ROLL) * vertical + np.sin(ROLL) * horizontal
        along_v = np.cos(ROLL) * horizontal - np.sin(ROLL) * vertical
        u, v = (np.arange(x.min() + 0.37 * step, x.max(), step) for x in (points @ along_u, points @ along_v))
        total = np.zeros((4, len(k)), complex)
        for rows in np.array_split(u, 1 + len(u) * len(v) // RAYS_PER_BATCH)[strips]:
            origins = (rows[:, None, None] * along_u + v[:, None] * along_v + 2 * self.size * to_radar).reshape(-1, 3)
            total += self._trace(origins, basis, (along_u * step, along_v * step), step, k, bounces)
        vv, vh, hv, hh = -1j * k / (2 * np.pi) * total
        return np.array([hh, (hv + vh) / 2, (hv + vh) / 2, vv])

    def _first_hit(self, origins, directions):
        directions = np.broadcast_to(directions, origins.shape)
        return self.scene.run(np.ascontiguousarray(origins, "f4"), np.ascontiguousarray(directions, "f4"))

    def _trace(self, point, basis, sides, step, k, bounces):
        to_radar, vertical, horizontal = basis
        direction, e_v, e_h, side_u, side_v = (
            np.broadcast_to(x, point.shape) for x in (-to_radar, vertical, horizontal, *sides)
        )
        path, start, total = np.full((len(point), 1), -2 * self.size), point, 0
        for bounce in range(bounces):
            facet = self._first_hit(start, direction)
            rays = facet, point, direction, e_v, e_h, path, side_u, side_v
            hit = facet >= 0
            facet, point, direction, e_v, e_h, path, side_u, side_v = (x[hit] for x in rays)
            if not len(facet):
                break
            normal = self.normals[facet] * -np.sign(dot(self.normals[facet], direction))
            cosine = dot(normal, direction)
            distance = dot(self.triangles[facet, 0] - point, normal) / cosine
            point, path = point + distance * direction, path + distance
            start = point + 2e-6 * self.size * normal
            seen = (normal @ to_radar > 0) & ((self._first_hit(start, to_radar) < 0) if bounce else True)
            footprint = step**2 / -cosine
            for side in (side_u, side_v):  # a ray's footprint is a parallelogram
                rise = dot(direction - to_radar, side - direction * dot(normal, side) / cosine)
                footprint = footprint * np.sinc(k.mean() * rise / (2 * np.pi))
            j_v, j_h = (np.cross(normal, np.cross(direction, e)) for e in (e_v, e_h))
            weight = np.stack([j_v @ vertical, j_h @ vertical, j_v @ horizontal, j_h @ horizontal], 1) * footprint
            total = total + spectrum((path[:, 0] - point @ to_radar)[seen], weight[seen], k)
            direction, side_u, side_v = (x - 2 * dot(normal, x) * normal for x in (direction, side_u, side_v))
            e_v, e_h = (2 * dot(normal, x) * normal - x for x in (e_v, e_h))
        return total
