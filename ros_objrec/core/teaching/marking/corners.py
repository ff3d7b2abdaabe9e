"""The corners that a user gives: reading them, and putting them in order."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...api.errors import ObjrecError
from ...geometry.homography import area, outline

SHORTEST_SIDE = 8  # pixels
_OVERHANG = 0.1  # a corner may lie this share of the picture's size outside it
_FLATTEST = 0.1  # the sine of a corner's angle; below it, three corners are as good as in a row


def describe(corners: np.ndarray) -> str:
    return ", ".join(f"({x + 0.5:.0f}, {y + 0.5:.0f})" for x, y in corners)


def read_corners(corners: Any, columns: int, rows: int) -> tuple[np.ndarray, bool]:
    """The outline that a user's corners mean, and whether they gave it as a rectangle."""
    try:
        points = np.array(corners, float).reshape(-1, 2)
    except (TypeError, ValueError):
        points = np.empty((0, 2))
    if len(points) not in (2, 4) or not np.isfinite(points).all():
        raise ObjrecError(
            "The corners must be four (x, y) pairs of pixels, or two opposite corners of a "
            "rectangle, all finite numbers."
        )
    size = np.array([columns, rows])
    if (points < -_OVERHANG * size - 0.5).any() or (points > (1 + _OVERHANG) * size).any():
        raise ObjrecError(
            f"The corners {points.tolist()} reach outside the picture of {columns}x{rows}. "
            "Give them as (x, y) in pixels of this picture."
        )
    if len(points) == 2:
        (left, top), (right, bottom) = np.floor(np.sort(points, axis=0) + 0.5).clip(0, size)
        return outline(right - left, bottom - top) + np.array([left, top]), True
    ordered = points if (_turns(points) > 0).all() else upright_order(points)
    if not is_convex(ordered):
        raise ObjrecError(
            f"The corners {points.tolist()} cannot be a view of a rectangle: they repeat, lie in "
            "a row or bend inwards. Give the four outer corners of the face."
        )
    return ordered, False


def upright_order(points: np.ndarray) -> np.ndarray:
    """Four corners, clockwise from the top left of a thing that stands upright in the picture."""
    offsets = points - points.mean(axis=0)
    ordered = points[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    edges = _directions(ordered)
    rightward = edges[:, 0] - np.roll(edges[:, 0], 2)
    return np.roll(ordered, -int(rightward.argmax()), axis=0)


def is_convex(corners: np.ndarray) -> bool:
    """Whether the corners run clockwise, with a clear turn at each."""
    return bool((_turns(corners) >= _FLATTEST).all())


def _directions(corners: np.ndarray) -> np.ndarray:
    edges = np.roll(corners, -1, axis=0) - corners
    return edges / (np.linalg.norm(edges, axis=1, keepdims=True) + 1e-12)


def _turns(corners: np.ndarray) -> np.ndarray:
    """The sine of the clockwise turn at the end of each edge."""
    before = _directions(corners)
    after = np.roll(before, -1, axis=0)
    return before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]


def check_extent(corners: np.ndarray) -> None:
    longest = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1).max()
    if longest < SHORTEST_SIDE or area(corners) < SHORTEST_SIDE * longest:
        raise ObjrecError(
            f"The outline {describe(corners)} is under {SHORTEST_SIDE} pixels across. "
            "Give a larger picture of the object, and any corners in pixels."
        )
