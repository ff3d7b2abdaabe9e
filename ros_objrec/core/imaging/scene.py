"""A frame as the search and verification see it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..geometry.camera import Camera
from .pyramid import Pyramid, Window, resample

USUAL_FOCAL = 0.9  # of the longer side


@dataclass(frozen=True, eq=False)
class Scene:
    image: np.ndarray
    pyramid: Pyramid
    camera: Camera  # without a calibration a usual one, which serves outlines but never poses
    calibrated: bool
    depth: np.ndarray | None  # metres, aligned to the image; only with a calibration

    @classmethod
    def of(
        cls, image: np.ndarray, camera: Camera | None = None, depth: np.ndarray | None = None
    ) -> Scene:
        if camera is None:
            return cls(image, Pyramid(image), _usual_camera(*image.shape[:2]), False, None)
        return cls(image, Pyramid(image), camera, True, depth)

    def within(self, window: Window | None) -> Scene:
        """The same frame, for work that reads only this part of it."""
        if window is None:
            return self
        pyramid = Pyramid(self.image, window)
        return Scene(self.image, pyramid, self.camera, self.calibrated, self.depth)

    def colours(self, pixels: np.ndarray) -> np.ndarray:
        """BGR, or one channel of grey, as uint8 (A, B, C) at a grid of pixels (A, B, 2)."""
        values = resample(self.image, pixels.astype(np.float32, copy=False))
        return values.reshape(*pixels.shape[:2], -1)[..., :3]

    def holds(self, pixels: np.ndarray) -> np.ndarray:
        """Which pixels (..., 2) lie inside the frame."""
        inside = (pixels > 0) & (pixels < self._last)
        return inside[..., 0] & inside[..., 1]

    @cached_property
    def _last(self) -> np.ndarray:
        return np.array([self.pyramid.columns - 1, self.pyramid.rows - 1], np.float32)


@lru_cache(maxsize=8)
def _usual_camera(rows: int, columns: int) -> Camera:
    focal = USUAL_FOCAL * max(rows, columns)
    return Camera([[focal, 0, (columns - 1) / 2], [0, focal, (rows - 1) / 2], [0, 0, 1]])
