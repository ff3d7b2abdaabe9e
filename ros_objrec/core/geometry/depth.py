"""The plane of a face in an aligned depth image, and how far it can be trusted."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .camera import Camera
from .homography import transform

_GRID = 24  # samples along each side; the sensor's errors are shared by neighbours anyway
_INSET = 0.92  # depth edges are ragged, and a little out of register with colour
_CELLS = np.stack(np.meshgrid(*[np.linspace(-_INSET, _INSET, _GRID)] * 2), -1).reshape(-1, 2)
_TRIPLES = np.random.default_rng(0).random((48, 3))  # one is clean in 99.8 % at half outliers
_FEWEST = 16  # distinct pixels
_RANGE = (0.02, 100.0)  # metres; drivers mark "no reading" with 0, NaN or infinity

# The sensor model, for consumer stereo and structured-light cameras. The scatter about the plane
# is measured; what a whole face shares cannot be, and is assumed.
RANGE_BIAS = 0.01  # share of the range, up to a metre; beyond, it grows with the range
_TILT_BIAS = math.radians(2.0)
_LEAST_SCATTER = 0.0005  # share of the range: depth comes in whole millimetres
_MOST_SCATTER = 0.025  # share of the range; above it, this is no plane
_WAVY = 0.01  # share of the range: how far a sensor may bow a flat face
_INDEPENDENT = 25  # a face holds at most this many independent readings


@dataclass(frozen=True, eq=False)
class Plane:
    """A measured plane in the lens frame."""

    normal: np.ndarray  # unit vector, away from the camera
    point: np.ndarray  # on the plane, amid the readings
    tilt_weights: np.ndarray  # 2x3: turns another normal into its standard deviations from this
    range_error: float  # standard deviation of the point's range, as a share of it
    share: float  # of the face's valid readings, those that lie on the plane
    bend: float = 0.0  # radians: the standard deviation that a curved surface adds to its tilt


def fit_plane(
    depth: np.ndarray,
    camera: Camera,
    ideal_from_face: np.ndarray,
    half_extent: np.ndarray,
    support: np.ndarray | None = None,
) -> Plane | None:
    """The plane of a face, or None if the depth there is missing or not flat.

    The plane is chosen by least median of squares near `support`, the face coordinates at which
    nothing hides the face. It is then fitted to all readings on the face that agree with it.
    Inverse depth is linear in the image, and a triangulating sensor's noise is uniform in it.
    """
    ideal = transform(ideal_from_face, _CELLS * half_extent)
    x, y = np.rint(camera.distort(ideal)).T
    rows, columns = depth.shape
    cells = np.flatnonzero((x >= 0) & (x < columns) & (y >= 0) & (y < rows))
    pixels, first = np.unique((y[cells] * columns + x[cells]).astype(int), return_index=True)
    ranges = depth[pixels // columns, pixels % columns].astype(float)
    valid = (ranges > _RANGE[0]) & (ranges < _RANGE[1])
    cells, inverse = cells[first][valid], 1 / ranges[valid]
    seen = _near(support, half_extent)[cells]
    if np.count_nonzero(seen) < _FEWEST:
        return None
    centres = camera.undistort(np.column_stack([x[cells], y[cells]]))
    rays = centres @ camera.inverse[:, :2].T + camera.inverse[:, 2]

    slopes, scatter = _least_median(rays[seen], inverse[seen])
    typical = float(inverse[seen].mean())
    for _ in range(2):
        agree = np.abs(rays @ slopes - inverse) < 3 * max(scatter, _LEAST_SCATTER * typical)
        count, kept = np.count_nonzero(agree), rays[agree]
        regular, spread = cv2.invert(kept.T @ kept, flags=cv2.DECOMP_CHOLESKY)
        if count < _FEWEST or not regular:
            return None
        slopes = spread @ (inverse[agree] @ kept)
        scatter = float(np.linalg.norm(kept @ slopes - inverse[agree])) / math.sqrt(count - 3)
    centre = kept.mean(axis=0)
    nearness = float(centre @ slopes)
    if scatter > _MOST_SCATTER * nearness:
        return None

    variance = max(scatter, _LEAST_SCATTER * nearness) ** 2 / min(len(kept), _INDEPENDENT)
    length = np.linalg.norm(slopes)
    tangents = np.linalg.svd(slopes[None])[2][1:]
    tilt = tangents @ spread @ tangents.T * (variance * count / length**2)
    return Plane(
        normal=slopes / length,
        point=centre / nearness,
        tilt_weights=np.linalg.solve(
            np.linalg.cholesky(tilt + _TILT_BIAS**2 * np.eye(2)), tangents
        ),
        range_error=math.hypot(RANGE_BIAS * max(1, 1 / nearness), math.sqrt(variance) / nearness),
        share=count / len(cells),
        bend=_bend(_CELLS[cells[agree]], kept, inverse[agree] / nearness),
    )


def _bend(cells: np.ndarray, rays: np.ndarray, nearness: np.ndarray) -> float:
    """About half the slope at the rim of a quadric through the readings; 0 if they are flat."""
    x, y = cells.T
    basis = np.column_stack([x * x, x * y, y * y, rays])
    terms = cv2.solve(basis.T @ basis, basis.T @ nearness[:, None], flags=cv2.DECOMP_CHOLESKY)[1]
    a, b, c = terms[:3, 0].tolist()
    sag = (abs(a + c) + math.hypot(a - c, b)) / 2 * float(np.ptp(cells, axis=0).min() / 2) ** 2
    return min(1.0, 2 * sag / float(np.ptp(rays[:, :2], axis=0).mean())) if sag > _WAVY else 0.0


def in_front(depth: np.ndarray, camera: Camera, plane: Plane, ideal: np.ndarray) -> np.ndarray:
    """At which ideal pixels (N, 2) depth shows something that stands clear of the plane."""
    last = np.array(depth.shape[::-1]) - 1
    x, y = np.rint(np.nan_to_num(camera.distort(ideal))).clip(0, last).astype(int).T
    rays = ideal @ camera.inverse[:, :2].T + camera.inverse[:, 2]
    share = depth[y, x] * (rays @ plane.normal) / (plane.point @ plane.normal)
    return (depth[y, x] > _RANGE[0]) & (share < 1 - _MOST_SCATTER)


def _near(support: np.ndarray | None, half_extent: np.ndarray) -> np.ndarray:
    """For each sample, whether a point of the support lies in its cell or the next."""
    if support is None or not len(support):
        return np.ones(_GRID**2, bool)
    cells = np.rint((support / (half_extent * _INSET) + 1) * ((_GRID - 1) / 2))
    x, y = cells.clip(0, _GRID - 1).astype(int).T
    marks = np.zeros((_GRID, _GRID), np.uint8)
    marks[y, x] = 1
    return cv2.dilate(marks, np.ones((3, 3), np.uint8)).ravel() > 0


def _least_median(rays: np.ndarray, inverse: np.ndarray) -> tuple[np.ndarray, float]:
    """The plane through three readings that best suits half of all, and their scatter about it."""
    triples = (_TRIPLES * len(rays)).astype(int)
    corners = rays[triples] + 1e-9 * np.eye(3)  # so that three in a row lose, and do not raise
    slopes = np.linalg.solve(corners, inverse[triples, None])[..., 0]
    every = 1 + len(rays) // 128
    misses = np.abs(slopes @ rays[::every].T - inverse[::every])
    middle = misses.shape[1] // 2
    medians = np.partition(misses, middle, axis=1)[:, middle]
    best = medians.argmin()
    return slopes[best], 1.4826 * float(medians[best])  # the median of |N(0, 1)| is 1 / 1.4826
