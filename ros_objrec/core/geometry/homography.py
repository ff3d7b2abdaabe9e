"""Homographies between planes. Pixel centres lie on whole numbers."""

from __future__ import annotations

import cv2
import numpy as np

_UNIT_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])


def transform(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Map points of shape (..., 2). float32 stays float32; all else becomes float64."""
    points = as_points(points)
    if not points.size:
        return points
    return cv2.perspectiveTransform(points.reshape(-1, 1, 2), homography).reshape(points.shape)


def as_points(points: np.ndarray) -> np.ndarray:
    """The points as float32 if they are that already, and else as float64."""
    points = np.asarray(points)
    return points if points.dtype == np.float32 else points.astype(np.float64, copy=False)


def outline(columns: int, rows: int) -> np.ndarray:
    """A picture's outer corners: top left, top right, bottom right, bottom left."""
    return _UNIT_SQUARE * (columns, rows) - 0.5


def through(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The homography that maps four points to four others, in double precision."""
    return _from_basis(target) @ np.linalg.inv(_from_basis(source))


def _from_basis(corners: np.ndarray) -> np.ndarray:
    columns = np.ones((3, 4))
    columns[:2] = np.transpose(corners)
    return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])


def jacobians(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Nx2x2: the linear map that the homography is near each of Nx2 points."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    weights = mapped[:, 2:, None]
    return (homography[:2, :2] - mapped[:, :2, None] / weights * homography[2, :2]) / weights


def area(corners: np.ndarray) -> float:
    """A polygon's area: positive if it runs clockwise on the screen, as an outline does."""
    return cv2.contourArea(np.asarray(corners, np.float32), oriented=True)
