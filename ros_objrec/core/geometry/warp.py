"""The map from a taught surface into a frame. Verification knows a shape by it alone."""

from __future__ import annotations

import cmath
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from .camera import Camera
from .homography import transform

_STEP = 0.01
_STEPS = np.array([[0, 0], [_STEP, 0], [0, _STEP]])
_IDENTITY = np.eye(3).ravel()
CENTRE = np.zeros((1, 2))
DAMPING = 5.0
PERSPECTIVE_PRIOR = 1.0  # keeps a face that barely shows from leaning without cause
_RESTRAINT = np.diag([DAMPING] * 6 + [DAMPING + PERSPECTIVE_PRIOR] * 2)


class Stretch(NamedTuple):
    size: float  # the square root of the face's area in pixels; 0 if it is seen from behind
    squeeze: float  # the largest magnification over the smallest
    angle: float  # the direction on the face that is magnified least

    @classmethod
    def of(cls, right: complex, down: complex) -> Stretch:
        """From the pixels by which a unit step along each axis of the face moves a point."""
        scale, tilt = (right - 1j * down) / 2, (right + 1j * down) / 2
        longest, shortest = abs(scale) + abs(tilt), abs(scale) - abs(tilt)
        if not shortest > 0:
            return cls(0.0, 1.0, 0.0)
        angle = (cmath.phase(tilt / scale) + cmath.pi) / 2
        return cls((longest * shortest) ** 0.5, longest / shortest, angle)

    @property
    def breadth(self) -> float:
        """The pixels across a square face where it is narrowest."""
        return self.size / self.squeeze**0.5

    @property
    def plausible(self) -> bool:
        return 16 < self.size < 1e5


@dataclass(frozen=True, eq=False)
class Warp:
    """A flat face: a homography into ideal pixels, and then the lens."""

    ideal_from_face: np.ndarray
    lens: Camera | None = None  # None unless it distorts

    def ideal(self, places: np.ndarray) -> np.ndarray:
        return transform(self.ideal_from_face, places)

    def on_face(self, ideal: np.ndarray) -> np.ndarray:
        return transform(self._face_from_ideal, ideal)

    @cached_property
    def _face_from_ideal(self) -> np.ndarray:
        return cv2.invert(self.ideal_from_face)[1]

    def project(self, places: np.ndarray, octave: int = 0) -> np.ndarray:
        """Face points (..., 2) in the frame's own pixels, on one of its octaves."""
        shrink, mapping = 0.5**octave, self.ideal_from_face
        if self.lens is not None:
            return self.lens.distort(self.ideal(places)) * shrink
        return transform(mapping * ((shrink,), (shrink,), (1.0,)) if octave else mapping, places)

    def faces(self, places: np.ndarray) -> np.ndarray:
        """Which face points (..., 2) lie before the camera."""
        return places @ self.ideal_from_face[2, :2] > -self.ideal_from_face[2, 2]

    def stretch(self, places: np.ndarray = CENTRE) -> Stretch:
        """How the face is magnified and foreshortened amid these points (N, 2)."""
        middle = places.sum(axis=0) / len(places)
        (x, y), (x1, y1), (x2, y2) = self.project(middle + _STEPS).tolist()
        return Stretch.of(complex(x1 - x, y1 - y) / _STEP, complex(x2 - x, y2 - y) / _STEP)

    @property
    def centre(self) -> complex:
        """In ideal pixels, as x + iy."""
        x, y, w = self.ideal_from_face[:, 2].tolist()
        return complex(x / w, y / w)

    def apart(self, other: Warp) -> float:
        """The ideal pixels between the centres of two placements."""
        return abs(self.centre - other.centre)

    def after(self, move: np.ndarray) -> Warp:
        """The warp of the face once it has been moved on itself, by a 3x3 map."""
        moved = self.ideal_from_face @ move
        return Warp(moved / moved[2, 2], self.lens)

    def shifted(self, x: float, y: float) -> Warp:
        return Warp(np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ self.ideal_from_face, self.lens)

    def moved_like(self, before: Warp, after: Warp) -> Warp:
        """The warp once it has moved as another one in the same place has."""
        moved = after.ideal_from_face @ before._face_from_ideal @ self.ideal_from_face
        return Warp(moved / moved[2, 2], self.lens)

    def steepest(self, flat: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Responses (N, 2, P) to this warp's step, from those (N, 2, 8) to a homography's."""
        return flat

    def restraint(self) -> tuple[np.ndarray, np.ndarray]:
        """What the normal equations hold before any evidence."""
        pull = np.zeros(8)
        pull[6:] = -PERSPECTIVE_PRIOR * self.ideal_from_face[2, :2]
        return _RESTRAINT, pull

    def updated(self, step: np.ndarray) -> Warp:
        """The warp after a step of the parameters that `jacobian` speaks of."""
        move = _IDENTITY.copy()
        move[:8] += step
        return self.after(move.reshape(3, 3))

    @staticmethod
    def jacobian(places: np.ndarray) -> np.ndarray:
        """How face points (N, 2) move on the face, (N, 2, 8), with a step of each parameter."""
        result = np.zeros((len(places), 2, 8))
        result[:, 0, :2] = result[:, 1, 3:5] = places
        result[:, 0, 2] = result[:, 1, 5] = 1
        result[:, :, 6:] = -places[:, :, None] * places[:, None]
        return result
