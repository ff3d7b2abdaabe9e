"""The true proportions of a rectangle that was photographed at a slant."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..geometry.camera import Camera
from ..geometry.homography import outline, through, transform
from ..geometry.plane import Plane

_SQUARE = outline(1, 1)
# Without a calibration: a phone's main lens, in units of the long side, give or take a half.
_FOCAL, _FOCAL_ERROR = 0.85, 0.45
_CENTRE_ERROR = 0.02  # of the long side
_STRAIN = 3.0  # standard deviations; corners that must move further were marked less well


@dataclass(frozen=True)
class Proportions:
    aspect: float  # width over height
    error: float  # of the aspect, as a share of it
    width: float | None  # metres, with depth
    slip: float  # pixels: how far a corner had to move for a rectangle to fit
    fits: bool  # whether one does at all


def find_proportions(
    ideal: np.ndarray,
    camera: Camera | None,
    plane: Plane | None,
    columns: int,
    rows: int,
    click: float,
) -> Proportions:
    """The rectangle that has these corners in ideal pixels, each marked to within `click`.

    The vanishing points give the directions of its sides, which must meet at a right angle and
    lie in the plane that depth saw. The corners, the plane's tilt and an unknown camera's focal
    length and centre are moved as little as makes that so. What freedom is left is the error.
    """
    side = max(columns, rows)

    def measure(offsets: np.ndarray) -> np.ndarray:
        """Log aspect, width and the misfits, for offsets in standard deviations."""
        corners = ideal + offsets[:8].reshape(4, 2) * click
        if camera is not None:
            rays = transform(camera.inverse, corners)
        else:
            centre = np.array([columns - 1, rows - 1]) / 2 + offsets[8:10] * _CENTRE_ERROR * side
            rays = (corners - centre) / (_FOCAL * side * math.exp(offsets[10] * _FOCAL_ERROR))
        across, down, middle = through(_SQUARE, rays).T
        width, height = np.linalg.norm(across), np.linalg.norm(down)
        aspect, cosine = math.log(width / height), across @ down / (width * height)
        if plane is None:
            return np.array([aspect, 0.0, cosine])
        normal = np.cross(across, down) / (width * height)
        metres = width * (normal @ plane.point) / (normal @ middle)
        return np.array([aspect, metres, cosine, *(plane.tilt_weights @ normal - offsets[8:10])])

    for _ in range(5):
        offsets = np.zeros(11)
        for _ in range(5):
            now = measure(offsets)
            slopes = np.transpose([measure(offsets + n) - now for n in 1e-4 * np.eye(11)]) / 1e-4
            inverse = np.linalg.pinv(slopes[2:])
            offsets = (inverse @ (slopes[2:] @ offsets - now[2:])).clip(-2 * _STRAIN, 2 * _STRAIN)
        aspect, metres, cosine, *_ = measure(offsets).tolist()
        slip = float(np.abs(offsets[:8]).max()) * click
        if fits := bool(np.linalg.norm(offsets) < _STRAIN and abs(cosine) < 0.05 and metres >= 0):
            break
        click *= 3
    free = slopes[0] - inverse @ slopes[2:] @ slopes[0]
    return Proportions(math.exp(aspect), math.hypot(*free, cosine), metres or None, slip, fits)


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
