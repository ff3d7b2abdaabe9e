"""A surface as it looks from one direction: all that a frame is aligned and compared with.

A template has face coordinates, as a view has.
"""

from __future__ import annotations

import cmath
from abc import ABC, abstractmethod
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.warp import Warp
from .drawing import Drawing
from .edges import Contour
from .patches import Patches, cut_patches, level_size
from .reference import MARGIN, Reference, grid_of
from .view import FaceShape

FIRST_LEVEL = 8  # 16 pixels
SHADING = 5.0  # grey levels of contrast that shading alone may give a patch of a solid
SAMPLES = 200  # points that depth is compared at
CACHED_LEVELS = 512  # of all objects together; 100 MB or so


class Stretch(NamedTuple):
    """How a frame magnifies and foreshortens a template."""

    size: float  # the square root of its area in pixels; 0 if it is seen from behind
    squeeze: float  # the largest magnification over the smallest
    angle: float  # the direction on it that is magnified least

    @property
    def breadth(self) -> float:
        """The pixels across a square template where it is narrowest."""
        return self.size / self.squeeze**0.5

    @property
    def plausible(self) -> bool:
        return level_size(FIRST_LEVEL) < self.size < 1e5


class Samples(NamedTuple):
    """Points (N, 3) that are spread evenly over a surface, and their outward normals."""

    points: np.ndarray
    normals: np.ndarray


class Template(ABC):
    shape: FaceShape
    top_level: int  # the finest that it has detail for
    face_from_model: np.ndarray  # 3x4
    model_from_face: np.ndarray  # 3x3: face points (x, y, 1) onto a plane amid the surface
    error: float = 0.0  # face units by which its shape may be off
    aside: float = 0.0  # the chord between its direction and that of the nearest taught view
    faintest: float = 2.5  # grey levels, root mean square, below which a patch holds only noise

    @abstractmethod
    def draw(self, columns: int, rows: int, margin: int, grey: bool = False) -> Drawing:
        """At this resolution, and with a margin around that. With `grey`, it may lack colour."""

    @property
    @abstractmethod
    def contour(self) -> Contour | None:
        """The edges that help to place it."""

    @property
    def parallax(self) -> float:
        """The face units by which an error of its shape moves its print."""
        return self.error * (0.28 + 0.4 * self.aside)

    def suits(self, warp: Warp) -> bool:
        """Whether it shows all that this warp's camera would see of the surface."""
        return True

    @property
    def samples(self) -> Samples | None:
        """For depth to align, if the model's points are in metres."""
        return None

    @property
    def outline(self) -> np.ndarray:
        """(N, 3): a polygon of model points around it, clockwise on the screen."""
        return self.corners

    @cached_property
    def corners(self) -> np.ndarray:
        return self.on_plane(self.shape.corners)

    @property
    def frame(self) -> np.ndarray:
        """Points (N, 3) that no change of warp leaves all in place."""
        return self.corners

    def on_plane(self, places: np.ndarray) -> np.ndarray:
        return places @ self.model_from_face[:, :2].T + self.model_from_face[:, 2]

    def places(self, points: np.ndarray) -> np.ndarray:
        """The complex face coordinates of model points (N, 3)."""
        places = cv2.perspectiveTransform(points[None].astype(float), self.face_from_model)
        return places.view(complex).ravel()

    def ideal_from_face(self, warp: Warp) -> np.ndarray:
        """The homography of its plane."""
        homography = warp.projection[:, :3] @ self.model_from_face
        homography[:, 2] += warp.projection[:, 3]
        return homography

    def stretch(self, warp: Warp, place: complex = 0) -> Stretch:
        """Near a place."""
        (a, b, c), (d, e, f), (g, h, i) = self.ideal_from_face(warp).tolist()
        x, y = place.real, place.imag
        if not (w := g * x + h * y + i) > 0:
            return Stretch(0.0, 1.0, 0.0)
        pixel = complex(a * x + b * y + c, d * x + e * y + f) / w
        right, down = (complex(a, d) - pixel * g) / w, (complex(b, e) - pixel * h) / w
        if warp.camera.distorts:
            steps = pixel + np.array([0, right, down]) / 100
            bent = warp.camera.distort(steps.view(float).reshape(3, 2)).view(complex)[:, 0]
            right, down = (100 * (bent[1:] - bent[0])).tolist()
        scale, tilt = (right - 1j * down) / 2, (right + 1j * down) / 2
        longest, shortest = abs(scale) + abs(tilt), abs(scale) - abs(tilt)
        if not shortest > 0:
            return Stretch(0.0, 1.0, 0.0)
        angle = (cmath.phase(tilt / scale) + cmath.pi) / 2
        return Stretch((longest * shortest) ** 0.5, longest / shortest, angle)

    @lru_cache(maxsize=CACHED_LEVELS)  # noqa: B019  (bounded, and shared by all objects on purpose)
    def patches(self, level: int, smear: complex) -> Patches:
        drawing = self.draw(*self.shape.resolution(level_size(level)), 0, grey=True)
        return cut_patches(drawing, level_size(level), smear, self.faintest)

    @lru_cache(maxsize=128)  # noqa: B019
    def reference(self) -> Reference:
        return Reference.of(self.draw(*grid_of(self.shape), MARGIN))
