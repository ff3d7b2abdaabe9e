"""A taught picture, and the coordinates in which the core speaks of it.

Face coordinates have their origin at the centre of a view, x right and y down, in units of the
square root of its area. They do not depend on the picture's resolution.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..imaging.pyramid import resized
from .depth_map import DepthMap

FACES = ("front", "back", "left", "right", "top", "bottom")


@dataclass(frozen=True)
class Deviations:
    """How well a picture is known to fit its object. They are stored by name, so need defaults."""

    outline: float = 0.0  # of each corner, in face coordinates
    aspect: float = 0.0  # as a share of it
    size: float = 0.0  # as a share of it


@dataclass(frozen=True, eq=False)
class FaceShape:
    """The geometry of a view, without its pixels."""

    face: str  # one of FACES
    aspect: float  # width over height
    face_from_taught: np.ndarray  # 3x3, from pixels of the picture that the user gave
    deviations: Deviations = field(default_factory=Deviations)
    depth_map: DepthMap | None = None  # None for a flat face
    lesson: int = 0  # views that were taught together share it, and show one print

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

    def face_from_pixels(self, columns: int, rows: int, margin: int = 0) -> np.ndarray:
        """The 3x3 map from a rendering of the whole view at this resolution, within a margin."""
        width, height = (2 * self.half_extent).tolist()
        x, y = width / columns, height / rows
        left, top = (columns - 1) / 2 + margin, (rows - 1) / 2 + margin
        return np.array([[x, 0, -x * left], [0, y, -y * top], [0, 0, 1]])

    def resolution(self, size: float) -> tuple[int, int]:
        """The columns and rows of a rendering with `size` pixels across the root of its area."""
        return max(round(size * self.aspect**0.5), 1), max(round(size / self.aspect**0.5), 1)

    def resize(self, picture: np.ndarray, size: float) -> np.ndarray:
        """A picture of the whole view, at the resolution of this size."""
        return resized(picture, *self.resolution(size))


@dataclass(frozen=True, eq=False)
class View:
    """One straightened picture: of exactly one face, or of a solid from one direction."""

    shape: FaceShape
    picture: np.ndarray  # uint8 BGR, or BGRA where alpha marks the object's pixels
