"""The true proportions of a rectangle that was photographed at a slant."""

from __future__ import annotations

import math

import numpy as np

from ..geometry.camera import Camera
from ..geometry.homography import outline, through, transform

_SQUARE = outline(1, 1)
_CLICK_ERROR = 0.001  # of the picture's long side: how well a corner is marked
# Without a calibration: a phone's main lens, in units of the long side, give or take a half.
_FOCAL, _FOCAL_ERROR = 0.85, 0.45
_CENTRE_ERROR = 0.02  # of the long side


def aspect_by_perspective(
    ideal: np.ndarray, camera: Camera | None, columns: int, rows: int
) -> tuple[float, float]:
    """Width over height of the rectangle with these corners, and its relative error.

    The vanishing points give the directions of the sides, which must meet at a right angle.
    The corners, and without a camera its focal length and centre, are moved as little as makes
    that so. What freedom they have left is the error.
    """
    side = max(columns, rows)

    def measure(offsets: np.ndarray) -> np.ndarray:
        """The cosine between the sides and the log of the aspect, for offsets in deviations."""
        corners = ideal + offsets[:8].reshape(4, 2) * max(0.5, _CLICK_ERROR * side)
        if camera is not None:
            rays = transform(camera.inverse, corners)
        else:
            centre = np.array([columns - 1, rows - 1]) / 2 + offsets[8:10] * _CENTRE_ERROR * side
            rays = (corners - centre) / (_FOCAL * side * math.exp(offsets[10] * _FOCAL_ERROR))
        across, down, _ = through(_SQUARE, rays).T
        width, height = np.linalg.norm(across), np.linalg.norm(down)
        return np.array([across @ down / (width * height), math.log(width / height)])

    offsets = np.zeros(11)
    for _ in range(6):
        now = measure(offsets)
        skew, stretch = np.transpose([measure(offsets + n) - now for n in 1e-4 * np.eye(11)]) / 1e-4
        # Corners that no rectangle explains are held within reach, and show in the error.
        offsets = (skew * (skew @ offsets - now[0]) / (skew @ skew)).clip(-4, 4)
    free = stretch - skew * (skew @ stretch) / (skew @ skew)
    cosine, log_aspect = measure(offsets)
    return math.exp(log_aspect), math.hypot(float(np.linalg.norm(free)), cosine)


def on_plane(
    ideal: np.ndarray, camera: Camera, normal: np.ndarray, point: np.ndarray
) -> np.ndarray:
    """Nx3: where the rays through ideal pixels meet a plane of the lens frame."""
    rays = ideal @ camera.inverse[:, :2].T + camera.inverse[:, 2]
    return rays * (normal @ point / (rays @ normal))[:, None]


def midpoints(corners: np.ndarray) -> np.ndarray:
    """The middles of the top, right, bottom and left edge."""
    return (corners + np.roll(corners, -1, axis=0)) / 2


def rectangle_between(middles: np.ndarray) -> np.ndarray:
    """4x3: the rectangle in their plane whose edges pass through these four middles."""
    top, right, bottom, left = middles
    across = (right - left) / np.linalg.norm(right - left)
    down = bottom - top - across * (across @ (bottom - top))
    origin = left + down * (down @ (top - left)) / (down @ down)
    return origin + (_SQUARE + 0.5) @ np.array([right - left, down])
