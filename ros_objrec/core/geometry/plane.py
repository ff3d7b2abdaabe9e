"""The plane through points that a camera has measured, and how far it can be trusted."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .camera import Camera
from .depth import INDEPENDENT_READINGS, TILT_BIAS, noise, points_at, range_bias
from .homography import transform

FEWEST_POINTS = 16
_GRID = 24  # samples along each side of a face
_INSET = 0.92  # depth edges are ragged, and a little out of register with colour
_CELLS = np.stack(np.meshgrid(*[np.linspace(-_INSET, _INSET, _GRID)] * 2), -1).reshape(-1, 2)
_TRIPLES = np.random.default_rng(0).random((256, 3))
_MAX_SAG = 0.01  # of the range: how far a sensor may bow a flat face


@dataclass(frozen=True, eq=False)
class Plane:
    """In the lens frame."""

    normal: np.ndarray  # unit vector, away from the camera
    point: np.ndarray  # on the plane, amid the readings
    tilt_weights: np.ndarray  # 2x3: turns another normal into its standard deviations from this
    range_error: float  # standard deviation of the point's range, as a share of it
    share: float  # of the points, those that lie on it
    bend: float  # radians: the standard deviation that a curved surface adds to its tilt

    def heights(self, points: np.ndarray) -> np.ndarray:
        """How far points (..., 3) lie before it."""
        return self.point @ self.normal - points @ self.normal.astype(points.dtype)


def fit_plane(
    points: np.ndarray,
    tolerance: np.ndarray | float,
    seeds: np.ndarray | None = None,
    trials: int = 48,
) -> Plane | None:
    """The plane that most of the `seeds` lie within `tolerance` of, fitted to all points on it.

    The fit is in inverse depth, which is linear on a plane, and in which a triangulating sensor's
    noise is even. None if the points (N, 3) are too few, or lie in a row.
    """
    seeds = np.arange(len(points)) if seeds is None else np.flatnonzero(seeds)
    if len(seeds) < FEWEST_POINTS:
        return None
    nearness = 1 / points[:, 2].astype(float)
    rays = points * nearness[:, None]
    triples = seeds[(_TRIPLES[:trials] * len(seeds)).astype(int)]
    corners = rays[triples] + 1e-9 * np.eye(3)  # so that three in a row lose, and do not raise
    guesses = np.linalg.solve(corners, nearness[triples, None])[..., 0]
    judges = seeds[:: 1 + len(seeds) // (12 * trials)]
    slack = np.broadcast_to(tolerance, len(points))
    apart = (guesses @ points[judges].T - 1) / np.linalg.norm(guesses, axis=1)[:, None]
    slopes = guesses[np.minimum(np.square(apart / slack[judges]), 1).sum(axis=1).argmin()]
    for _ in range(3):
        on = np.abs(points @ slopes - 1) < slack * math.hypot(*slopes)
        count, kept = int(np.count_nonzero(on)), rays[on]
        regular, spread = cv2.invert(kept.T @ kept, flags=cv2.DECOMP_CHOLESKY)
        if count < FEWEST_POINTS or not regular:
            return None
        slopes = spread @ (nearness[on] @ kept)
    centre, length = kept.mean(axis=0), math.hypot(*slopes)
    middle = float(centre @ slopes)
    # Depth comes in whole millimetres, however smooth it looks.
    scatter = max(float(np.std(kept @ slopes - nearness[on])), 0.0005 * middle)
    variance = scatter**2 / min(count, INDEPENDENT_READINGS)
    tangents = np.linalg.svd(slopes[None])[2][1:]
    tilt = tangents @ spread @ tangents.T * (variance * count / length**2)
    return Plane(
        slopes / length,
        centre / middle,
        np.linalg.solve(np.linalg.cholesky(tilt + TILT_BIAS**2 * np.eye(2)), tangents),
        math.hypot(range_bias(1 / middle), math.sqrt(variance) / middle),
        count / len(points),
        _bend(rays[seeds], nearness[seeds] / middle, slopes / middle),
    )


def _bend(rays: np.ndarray, nearness: np.ndarray, slopes: np.ndarray) -> float:
    """About half the slope at the rim of a quadric through the readings; 0 if they are flat."""
    near = np.abs(rays @ slopes - nearness) < 4 * _MAX_SAG  # the rest is something else
    rays, nearness = rays[near], nearness[near]
    if len(rays) < FEWEST_POINTS:
        return 0.0
    extent = np.ptp(rays[:, :2], axis=0) + 1e-9
    x, y = ((rays[:, :2] - rays[:, :2].mean(axis=0)) * 2 / extent).T
    basis = np.column_stack([x * x, x * y, y * y, x, y, np.ones_like(x)])
    terms = cv2.solve(basis.T @ basis, basis.T @ nearness[:, None], flags=cv2.DECOMP_CHOLESKY)[1]
    a, b, c = terms[:3, 0].tolist()
    sag = (abs(a + c) + math.hypot(a - c, b)) / 2
    return min(1.0, 2 * sag / float(extent.mean())) if sag > _MAX_SAG else 0.0


def plane_of_face(
    depth: np.ndarray,
    camera: Camera,
    ideal_from_face: np.ndarray,
    half_extent: np.ndarray,
    support: np.ndarray | None = None,
) -> Plane | None:
    """The plane of a face, or None if the depth there is missing or not flat.

    It is chosen near `support`, the face coordinates at which nothing hides the face.
    """
    pixels = np.rint(camera.distort(transform(ideal_from_face, _CELLS * half_extent)))
    points = points_at(depth, camera, pixels)
    distinct = np.unique(pixels @ (1, depth.shape[1]), return_index=True)[1]
    cells = distinct[points[distinct, 2] > 0]
    points, seeds = points[cells], _near(support, half_extent)[cells]
    tolerance = 4 * noise(points[:, 2])
    plane = fit_plane(points, tolerance, seeds)
    flat = plane and np.mean(np.abs(plane.heights(points[seeds])) < 2 * tolerance[seeds]) > 0.5
    return plane if flat else None


def _near(support: np.ndarray | None, half_extent: np.ndarray) -> np.ndarray:
    """For each sample, whether a point of the support lies in its cell or the next."""
    if support is None or not len(support):
        return np.ones(_GRID**2, bool)
    cells = np.rint((support / (half_extent * _INSET) + 1) * ((_GRID - 1) / 2))
    x, y = cells.clip(0, _GRID - 1).astype(int).T
    marks = np.zeros((_GRID, _GRID), np.uint8)
    marks[y, x] = 1
    return cv2.dilate(marks, np.ones((3, 3), np.uint8)).ravel() > 0
