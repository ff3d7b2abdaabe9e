"""What each part of a placed surface shows: the taught print, a cover, or a contradiction."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ..geometry.homography import transform
from .comparison import Comparison

DOUBT = 1.55  # the log odds of another print from which a name is withheld
CERTAIN = 9.0  # log odds


@dataclass(frozen=True, eq=False)
class Verdict:
    """Log odds on a grid of cells. A cell that neither contradicts nor agrees is covered."""

    contradicting: np.ndarray
    agreeing: np.ndarray
    face_from_cells: np.ndarray
    comparison: Comparison
    glance: np.ndarray | None = None  # a track's cells, in colour, when it was given
    age: int = 0  # frames

    @cached_property
    def doubt(self) -> float:
        """The log odds that the print is another, anywhere."""
        return float(np.log(np.exp(self.contradicting.astype(float)).sum()))

    @property
    def places(self) -> np.ndarray:
        """The face point (rows, columns, 2) of each cell."""
        return transform(self.face_from_cells, np.indices(self.agreeing.shape[::-1], float).T)

    def cells_of(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns that hold these face points (N, 2)."""
        x, y = np.rint(transform(cv2.invert(self.face_from_cells)[1], places)).T
        rows, columns = self.agreeing.shape
        return y.clip(0, rows - 1).astype(int), x.clip(0, columns - 1).astype(int)

    @cached_property
    def covered(self) -> np.ndarray:
        return np.maximum(self.contradicting + 1, self.agreeing) < 0

    @property
    def in_view(self) -> float:
        """The share of the object that is neither covered nor outside the frame."""
        inside = self.comparison.reference.inside[2::4, 2::4]
        return float(np.vdot(inside, ~self.covered) / (inside.sum() + 1e-6))

    def with_odds(self, cells: np.ndarray | tuple[np.ndarray, ...], odds: float) -> Verdict:
        """The verdict once other evidence has said whether these cells contradict."""
        contradicting = self.contradicting.copy()
        contradicting[cells] = odds
        return replace(self, contradicting=contradicting)

    def differences(self) -> tuple[np.ndarray, ...]:
        """Polygons on the face around the cells that contradict most."""
        fine = cv2.resize(self.contradicting, None, None, 4, 4, cv2.INTER_NEAREST)
        marked = (fine > min(-0.5, float(fine.max()) - 1.5)).view(np.uint8)
        outlines = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return tuple(transform(self.face_from_cells, (each[:, 0] - 1.5) / 4) for each in outlines)
