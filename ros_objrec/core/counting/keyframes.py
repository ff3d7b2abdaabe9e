"""The frames that are kept of a stretch of shelf. Going back over them undoes the drift."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ..geometry.homography import transform
from .registration import SIDE, Picture, align, shrunk

_KEPT_SIDE = 960  # pixels; enough to read a label in the stitched picture
_REACH = 0.25  # of a frame, by which the camera may leave a keyframe before another is kept
_AGREES = 0.3  # the mismatch up to which a keyframe is trusted
_LEVELLING = 0.8  # what is left of the layout's turn and zoom at the next keyframe


@dataclass(frozen=True, eq=False)
class Keyframe:
    """Homographies are exact between neighbours, but a long chain of them runs off to infinity.

    So there is also a layout, in which pictures are only shifted, and turned and zoomed a little.
    """

    jpeg: np.ndarray
    centre: np.ndarray  # 1x2, in its small copy
    shelf_from_picture: np.ndarray  # 3x3
    position: complex  # of its centre in the layout
    gain: complex  # its turn and zoom there

    @property
    def image(self) -> np.ndarray:
        return np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR))

    def laid_out(self, shelf_from_other: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Another picture's points (N, 2) in the layout, as complex numbers."""
        own = transform(np.linalg.solve(self.shelf_from_picture, shelf_from_other), points)
        return self.position + self.gain * ((own - self.centre) @ (1, 1j))

    def shows(self, position: complex, margin: float) -> bool:
        offset = (position - self.position) / self.gain
        return bool((np.abs([offset.real, offset.imag]) < self.centre - margin).all())


class Keyframes:
    """The shelf's coordinates are those of the first picture."""

    def __init__(self, image: np.ndarray, picture: Picture) -> None:
        self.all = [Keyframe(_jpeg(image), picture.centre, np.eye(3), 0j, 1 + 0j)]
        self.shelf_from_picture = np.eye(3)  # of the latest picture
        self.nearest = self.all[0]
        self._centres = np.array([[*picture.centre[0], 1]])
        self._picture_of = lru_cache(4)(lambda keyframe: Picture(shrunk(keyframe.image, SIDE)))

    def advance(
        self, image: np.ndarray, picture: Picture, last_from_picture: np.ndarray, abrupt: bool
    ) -> bool:
        """False, and nothing changes, if an abrupt step leads to where something else was seen."""
        pose = self.shelf_from_picture @ last_from_picture
        x, y, w = np.linalg.solve(pose, self._centres.T)
        offsets = np.abs(np.column_stack([x, y]) / np.maximum(w, 1e-9)[:, None] - picture.centre)
        distances = np.where(w > 0, (offsets / picture.size).max(axis=1), np.inf)
        nearest, reached = self.all[distances.argmin()], distances.min() < _REACH
        guess = np.linalg.solve(nearest.shelf_from_picture, pose)
        fit = align(self._picture_of(nearest), picture, guess)
        if fit is not None and fit.mismatch < _AGREES:
            guess = fit.reference_from_picture
        elif abrupt and reached:
            return False
        pose = nearest.shelf_from_picture @ guess
        self.shelf_from_picture, self.nearest = pose / np.cbrt(np.linalg.det(pose)), nearest
        middle, right = nearest.laid_out(pose, picture.centre + np.array([(0, 0), (1, 0)]))
        if not reached or not 0.7 < abs((right - middle) / nearest.gain) < 1.4:
            self._keep(image, picture)
        return True

    def finish(self, image: np.ndarray, picture: Picture) -> None:
        """Keeps the latest picture too, unless that adds nothing."""
        middle = self.nearest.laid_out(self.shelf_from_picture, picture.centre)[0]
        if abs(middle - self.nearest.position) > 1:
            self._keep(image, picture)

    def _keep(self, image: np.ndarray, picture: Picture) -> None:
        pose = self.shelf_from_picture
        middle, right = self.nearest.laid_out(pose, picture.centre + np.array([(0, 0), (1, 0)]))
        gain = complex(right - middle) ** _LEVELLING
        self.nearest = Keyframe(_jpeg(image), picture.centre, pose, complex(middle), gain)
        self.all.append(self.nearest)
        self._centres = np.vstack([self._centres, pose @ (*picture.centre[0], 1)])


def _jpeg(image: np.ndarray) -> np.ndarray:
    kept = shrunk(image, min(_KEPT_SIDE, max(image.shape)))
    return cv2.imencode(".jpg", kept, (cv2.IMWRITE_JPEG_QUALITY, 90))[1]
