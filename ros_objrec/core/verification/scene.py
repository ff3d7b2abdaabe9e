"""A frame as verification sees it: through a homography and the lens."""

from __future__ import annotations

import cmath
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..pyramid import Pyramid, resample


class Stretch(NamedTuple):
    size: float  # the square root of the face's area in pixels; 0 if it is seen from behind
    squeeze: float  # the largest magnification over the smallest
    angle: float  # the direction on the face that is magnified least

    @property
    def breadth(self) -> float:
        """The pixels across a square face where it is narrowest."""
        return self.size / self.squeeze**0.5

    @property
    def plausible(self) -> bool:
        return 16 < self.size < 1e5


@dataclass(frozen=True, eq=False)
class Scene:
    image: np.ndarray
    pyramid: Pyramid
    camera: Camera | None

    @classmethod
    def of(cls, image: np.ndarray, camera: Camera | None = None) -> Scene:
        return cls(image, Pyramid(image), camera)

    def project(
        self, ideal_from_face: np.ndarray, points: np.ndarray, octave: int = 0
    ) -> np.ndarray:
        """Face points (..., 2) in the pixels of an octave."""
        if not points.size:
            return points
        flat = points.reshape(1, -1, 2)
        if self.camera is None or not self.camera.distorts:
            shrink = 0.5**octave
            mapping = (
                ideal_from_face * ((shrink,), (shrink,), (1.0,)) if octave else ideal_from_face
            )
            return cv2.perspectiveTransform(flat, mapping).reshape(points.shape)
        ideal = cv2.perspectiveTransform(flat, ideal_from_face)[0]
        return (self.camera.distort(ideal) * 0.5**octave).reshape(points.shape)

    def stretch(self, ideal_from_face: np.ndarray, points: np.ndarray) -> Stretch:
        """How the face is magnified and foreshortened amid these points (N, 2)."""
        (x, y), (x1, y1), (x2, y2) = self.project(
            ideal_from_face, points.sum(axis=0) / len(points) + _STEPS
        ).tolist()
        right, down = complex(x1 - x, y1 - y) / _STEP, complex(x2 - x, y2 - y) / _STEP
        scale, tilt = (right - 1j * down) / 2, (right + 1j * down) / 2
        longest, shortest = abs(scale) + abs(tilt), abs(scale) - abs(tilt)
        if not shortest > 0:
            return Stretch(0.0, 1.0, 0.0)
        return Stretch(
            (longest * shortest) ** 0.5,
            longest / shortest,
            (cmath.phase(tilt / scale) + cmath.pi) / 2,
        )

    def shows_all(self, ideal_from_face: np.ndarray, corners: np.ndarray) -> bool:
        """A quick way to know that an outline lies in the frame. Through a lens it says no."""
        if self.camera is not None and self.camera.distorts:
            return False
        (a, b, c), (d, e, f), (g, h, i) = ideal_from_face.tolist()
        return all(
            0 < a * x + b * y + c < (g * x + h * y + i) * self.pyramid.columns
            and 0 < d * x + e * y + f < (g * x + h * y + i) * self.pyramid.rows
            for x, y in corners.tolist()
        )

    def shows(self, ideal_from_face: np.ndarray, points: np.ndarray, margin: float) -> np.ndarray:
        """Which face points (N, 2) lie before the camera, `margin` pixels inside the frame."""
        half = np.array([self.pyramid.columns - 1, self.pyramid.rows - 1]) / 2
        inside = np.abs(self.project(ideal_from_face, points) - half) < half - margin
        return (
            inside[:, 0] & inside[:, 1] & (points @ ideal_from_face[2, :2] > -ideal_from_face[2, 2])
        )

    def rectify(
        self, ideal_from_face: np.ndarray, places: np.ndarray, step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The frame's colours at a grid of face points `step` pixels apart, and which it shows."""
        points = self.project(ideal_from_face, places)
        last = np.array([self.pyramid.columns - 1.0, self.pyramid.rows - 1.0])
        valid = cv2.inRange(points, np.zeros(2), last) > 0
        corners = points[[0, 0, -1, -1], [0, -1, 0, -1]]
        ends = np.clip([corners.min(axis=0) - 8, corners.max(axis=0) + 8], 0, last)
        (left, top), (right, bottom) = ends.astype(int).tolist()
        part = np.atleast_3d(self.image)[top : bottom + 1, left : right + 1, :3]
        points = points - np.array([left, top], np.float32)
        while step > 1.7:
            part, points, step = cv2.pyrDown(part), points / 2, step / 2
        # Bring the blur, in steps of the grid, up to that of an octave in its own pixels.
        part = cv2.GaussianBlur(part, (5, 5), max(0.5 * step**2 - 0.45, 0.1) ** 0.5)
        return np.atleast_3d(resample(part, points)).astype(np.float32), valid


_STEP = 0.01
_STEPS = np.array([[0, 0], [_STEP, 0], [0, _STEP]])
