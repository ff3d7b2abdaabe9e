"""A taught picture, and the coordinates in which the core speaks of it.

Face coordinates have their origin at the centre of a view, x right and y down, in units of the
square root of its area. They do not depend on the picture's resolution.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from ..doubt import Doubt
from ..geometry.surface import Surface

FACES = ("front", "back", "left", "right", "top", "bottom")


@dataclass(frozen=True, eq=False)
class FaceShape:
    """The geometry of a view, without its pixels."""

    face: str  # one of FACES
    aspect: float  # width over height
    face_from_taught: np.ndarray  # 3x3, from pixels of the picture that the user gave
    doubt: Doubt = field(default_factory=Doubt)
    surface: Surface | None = None  # None for a flat face

    @cached_property
    def half_extent(self) -> np.ndarray:
        return np.array([self.aspect**0.5, self.aspect**-0.5]) / 2

    @cached_property
    def corners(self) -> np.ndarray:
        """Top left, top right, bottom right and bottom left, in face coordinates."""
        return self.half_extent * [[-1, -1], [1, -1], [1, 1], [-1, 1]]

    @cached_property
    def turns(self) -> list[np.ndarray]:
        """The 3x3 half turn, and for a square the quarter turns, that keep the outline."""
        quarter = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
        counts = (1, 2, 3) if abs(self.aspect - 1) < 0.05 else (2,)
        return [np.linalg.matrix_power(quarter, count) for count in counts]

    def face_from_pixels(self, columns: int, rows: int) -> np.ndarray:
        """The 3x3 map from a rendering of the whole view at this resolution."""
        x, y = 2 * self.half_extent / (columns, rows)
        return np.array([[x, 0, -x * (columns - 1) / 2], [0, y, -y * (rows - 1) / 2], [0, 0, 1]])

    def resolution(self, size: float) -> tuple[int, int]:
        """The columns and rows of a rendering with `size` pixels across the root of its area."""
        return max(round(size * self.aspect**0.5), 1), max(round(size / self.aspect**0.5), 1)

    def resize(self, picture: np.ndarray, size: float) -> np.ndarray:
        """A picture of the whole view, at the resolution of this size."""
        columns, rows = self.resolution(size)
        while picture.shape[1] >= 3 * columns and picture.shape[0] > 1:  # halving is much quicker
            picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
        method = cv2.INTER_AREA if columns <= picture.shape[1] else cv2.INTER_LINEAR
        return cv2.resize(picture, (columns, rows), interpolation=method)


@dataclass(frozen=True, eq=False)
class View:
    """One straightened picture: of exactly one face, or of a solid from one direction."""

    shape: FaceShape
    picture: np.ndarray  # uint8 BGR, or BGRA where alpha marks the object's pixels
