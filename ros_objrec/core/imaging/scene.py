"""A frame as the search and verification see it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.camera import Camera
from ..geometry.rigid_warp import RigidWarp
from ..geometry.warp import Warp
from .pyramid import Pyramid, Window, resample

USUAL_FOCAL = 0.9  # of the longer side


@dataclass(frozen=True, eq=False)
class Scene:
    image: np.ndarray
    pyramid: Pyramid
    camera: Camera | None
    depth: np.ndarray | None  # metres, aligned to the image

    @classmethod
    def of(
        cls, image: np.ndarray, camera: Camera | None = None, depth: np.ndarray | None = None
    ) -> Scene:
        return cls(image, Pyramid(image), camera, depth)

    def within(self, window: Window | None) -> Scene:
        """The same frame, for work that reads only this part of it."""
        if window is None:
            return self
        return Scene(self.image, Pyramid(self.image, window), self.camera, self.depth)

    def warp(self, ideal_from_face: np.ndarray) -> Warp:
        lens = self.camera if self.camera is not None and self.camera.distorts else None
        return Warp(ideal_from_face / ideal_from_face[2, 2], lens)

    @cached_property
    def pinhole(self) -> Camera:
        """The camera; without a calibration a usual one, which serves outlines but never poses."""
        if self.camera is not None:
            return self.camera
        rows, columns = self.image.shape[:2]
        focal = USUAL_FOCAL * max(rows, columns)
        return Camera([[focal, 0, (columns - 1) / 2], [0, focal, (rows - 1) / 2], [0, 0, 1]])

    def depths(self, pixels: np.ndarray) -> np.ndarray:
        """The readings at pixels (N, 2), and 0 where there is none."""
        if self.depth is None or self.camera is None:
            return np.zeros(len(pixels))
        held = self.holds(pixels)
        x, y = (np.where(held[:, None], pixels, 0) + 0.5).astype(np.intp).T
        readings = self.depth[y, x]
        return np.where(held & (readings > 0) & (readings < np.inf), readings, 0)

    def colours(self, pixels: np.ndarray) -> np.ndarray:
        """BGR, or one channel of grey, as uint8 (A, B, C) at a grid of pixels (A, B, 2)."""
        values = resample(self.image, pixels.astype(np.float32, copy=False))
        return values.reshape(*pixels.shape[:2], -1)[..., :3]

    def holds(self, pixels: np.ndarray, margin: float = 0.0) -> np.ndarray:
        """Which pixels (..., 2) lie `margin` inside the frame."""
        x, y = (self.pyramid.columns - 1) / 2, (self.pyramid.rows - 1) / 2
        return (np.abs(pixels[..., 0] - x) < x - margin) & (np.abs(pixels[..., 1] - y) < y - margin)

    def shows(self, warp: Warp, places: np.ndarray, margin: float = 0.0) -> np.ndarray:
        """Which face points (..., 2) lie before the camera, `margin` pixels inside the frame."""
        return self.holds(warp.project(places), margin) & warp.faces(places)

    def shows_all(self, warp: Warp, corners: np.ndarray) -> bool:
        """A quick way to know that an outline lies in the frame. Where it bends it says no."""
        (a, b, c), (d, e, f), (g, h, i) = warp.ideal_from_face.tolist()
        return (
            warp.lens is None
            and not isinstance(warp, RigidWarp)
            and all(
                0 < a * x + b * y + c < (g * x + h * y + i) * self.pyramid.columns
                and 0 < d * x + e * y + f < (g * x + h * y + i) * self.pyramid.rows
                for x, y in corners.tolist()
            )
        )
