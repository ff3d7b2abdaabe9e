"""Corners on an object and, if they move with it, around it, which carry a walk on."""

from __future__ import annotations

import cv2
import numpy as np

from ...geometry.depth import points_at
from ...geometry.transforms import apply, inverse
from ...geometry.warp import Rigid
from ...imaging.odometry import FEWEST_CORNERS, followed
from ...imaging.scene import Scene
from ...refine.optimiser import optimise
from ...refine.terms import PointTerm, point_rows

OWN_CORNERS, OTHER_CORNERS = 60, 90
SURROUNDINGS = 0.6  # of the object's length, around it
INDEPENDENT_CORNERS = 30  # since optical flow drifts alike for neighbours
TOGETHER = 0.6  # of the object's corners that agree with each other, those that the table explains


class Corners:
    """Depth gave their places when they began."""

    def __init__(self, scene: Scene, pose: np.ndarray, mask: np.ndarray, together: bool) -> None:
        assert scene.depth is not None
        self.together = together  # the table moves with the object, as when the camera goes round
        self._octave = max(0, round(np.log2(mask.shape[1] / 700)))
        self._grey = scene.pyramid[self._octave].copy()  # drivers reuse their buffers
        own = cv2.resize(mask.view(np.uint8), self._grey.shape[::-1])
        reach = 2 * round(SURROUNDINGS * max(cv2.boundingRect(own)[2:])) + 1
        around = cv2.dilate(own, np.ones((reach, reach), np.uint8))
        # A window that holds both the object and what lies behind it follows neither.
        window = np.ones((13, 13), np.uint8)
        found = [
            cv2.goodFeaturesToTrack(self._grey, count, 0.01, 8, mask=where)
            for count, where in (
                (OWN_CORNERS, cv2.erode(own, window)),
                (OTHER_CORNERS, cv2.subtract(around, cv2.dilate(own, window, iterations=3))),
            )
        ]
        parts = [np.empty((0, 2), np.float32) if each is None else each[:, 0] for each in found]
        corners = np.vstack(parts)
        points = points_at(scene.depth, scene.camera, corners * 2.0**self._octave)
        read = points[:, 2] > 0
        self._corners, self._points = corners[read], apply(inverse(pose), points[read])
        self._own = (np.arange(len(corners)) < len(parts[0]))[read]

    def follow(
        self, scene: Scene, expected: Rigid, moved: np.ndarray
    ) -> tuple[Rigid, PointTerm] | None:
        """The warp that they agree on, and their term. `moved` takes them to its object frame."""
        before, self._grey = self._grey, scene.pyramid[self._octave].copy()
        if len(self._corners) < FEWEST_CORNERS:
            return None
        zoom = 2.0**self._octave
        guesses = expected.project(apply(moved, self._points)) / zoom
        ends, kept = followed(before, self._grey, self._corners, guesses, 3)
        kept &= scene.holds(ends * zoom)
        self._corners, self._points, self._own = ends[kept], self._points[kept], self._own[kept]
        pixels = scene.camera.undistort(self._corners.astype(float) * zoom)
        rows = point_rows(apply(moved, self._points), pixels, zoom).reshape(-1, 2, 6)
        own, other = (_agreed(expected, rows, which) for which in (self._own, ~self._own))
        if own:
            self.together = bool(other and other[1][own[1] & self._own].mean() > TOGETHER)
        if other and self.together:
            warp, rows = other[0], rows[other[1]]
        elif own:
            warp, rows = own[0], rows[own[1] & self._own]
        else:
            return None
        rows[..., 3:] *= min(INDEPENDENT_CORNERS / len(rows), 1) ** 0.5
        return warp, PointTerm(rows.reshape(-1, 6), 3.0)


def _agreed(warp: Rigid, rows: np.ndarray, which: np.ndarray) -> tuple[Rigid, np.ndarray] | None:
    """The pose that most of these corners agree on, and which of all corners do."""
    if np.count_nonzero(which) < FEWEST_CORNERS:
        return None
    for scale in (100.0, 20.0, 6.0, 3.0):
        if (found := optimise(warp, [PointTerm(rows[which].reshape(-1, 6), scale)], 2)) is None:
            return None
        warp = found.warp
    agreeing = PointTerm(rows.reshape(-1, 6), 2.0).agreement(warp) > 0.25
    enough = np.count_nonzero(agreeing & which) >= max(FEWEST_CORNERS, 0.3 * which.sum())
    return (warp, agreeing) if enough else None
