"""How an object has moved since a frame, by corners on it and, if they move with it, around it."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from ...geometry.homography import transform
from ...geometry.transforms import apply, inverse, rigid
from ...imaging.scene import Scene

OWN_CORNERS, OTHER_CORNERS = 60, 90
SURROUNDINGS = 0.6  # of the object's length, around it
TOLERANCE = 2.0  # pixels of the octave that is tracked
FEWEST = 8
TOGETHER = 0.6  # of the object's corners that agree with each other, those that the table explains
_FLOW = {"winSize": (13, 13), "maxLevel": 3, "flags": cv2.OPTFLOW_USE_INITIAL_FLOW}


class Correspondences(NamedTuple):
    pose: np.ndarray  # lens_from_object
    points: np.ndarray  # Nx3, object frame
    pixels: np.ndarray  # Nx2, ideal


class Odometry:
    """Corners that are followed by optical flow. Depth gave their places when it began."""

    def __init__(self, scene: Scene, pose: np.ndarray, mask: np.ndarray, together: bool) -> None:
        self.together = together  # the table moves with the object, as when the camera goes round
        self._octave = max(0, round(np.log2(mask.shape[1] / 700)))
        self._grey = scene.pyramid[self._octave]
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
        corners, camera = np.vstack(parts), scene.pinhole
        depths = scene.depths(corners * 2**self._octave)
        rays = transform(camera.inverse, camera.undistort(corners * 2.0**self._octave))
        points = np.column_stack([rays, np.ones(len(rays))]) * depths[:, None]
        self._corners, self._points = corners[depths > 0], apply(inverse(pose), points[depths > 0])
        self._own = (np.arange(len(corners)) < len(parts[0]))[depths > 0]

    def follow(self, scene: Scene, expected: np.ndarray) -> Correspondences | None:
        before, self._grey = self._grey, scene.pyramid[self._octave]
        camera, zoom = scene.pinhole, 2.0**self._octave
        if len(self._corners) < FEWEST:
            return None
        starts = cv2.perspectiveTransform(self._points[None], camera.matrix @ expected[:3])[0]
        starts = (camera.distort(starts) / zoom).astype(np.float32)
        if not self.together:
            starts[~self._own] = self._corners[~self._own]
        ends, held, _ = cv2.calcOpticalFlowPyrLK(before, self._grey, self._corners, starts, **_FLOW)  # type: ignore[call-overload]
        kept = (held[:, 0] > 0) & scene.holds(ends * zoom)
        self._corners, self._points, self._own = ends[kept], self._points[kept], self._own[kept]

        pixels = camera.undistort(self._corners.astype(float) * zoom)
        own, other = (self._solved(scene, pixels, which) for which in (self._own, ~self._own))
        if own is not None and other is not None:
            self.together = bool(other[1][own[1] & self._own].mean() > TOGETHER)
        if other is not None and self.together:
            return Correspondences(other[0], self._points[other[1]], pixels[other[1]])
        if own is None:
            return None
        kept = own[1] & self._own
        return Correspondences(own[0], self._points[kept], pixels[kept])

    def _solved(
        self, scene: Scene, pixels: np.ndarray, which: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The pose that most of these corners agree on, and which of all corners do."""
        if np.count_nonzero(which) < FEWEST:
            return None
        matrix, tolerance = scene.pinhole.matrix, TOLERANCE * 2**self._octave
        options = cv2.UsacParams()
        options.threshold, options.maxIterations = tolerance, 200
        solved, _, turn, shift, inliers = cv2.solvePnPRansac(  # type: ignore[call-overload]
            self._points[which], pixels[which], matrix.copy(), None, params=options
        )
        if not solved or inliers is None or len(inliers) < max(FEWEST, 0.3 * which.sum()):
            return None
        pose = rigid(cv2.Rodrigues(turn)[0], shift.ravel())
        placed = cv2.perspectiveTransform(self._points[None], matrix @ pose[:3])[0]
        return pose, np.linalg.norm(placed - pixels, axis=1) < tolerance
