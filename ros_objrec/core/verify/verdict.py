"""What each part of a placed surface shows: the taught print, a cover, or a contradiction."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ..geometry.homography import transform
from .comparison import Comparison
from .network import CELL

NEAR_ODDS = 1.55  # the log odds of another print from which a name is withheld
CERTAIN = 9.0  # log odds
SHEEN = 60.0  # squared grey levels of detail that light may put on a blank surface


@dataclass(frozen=True, eq=False)
class Reading:
    """What the colours say, as log odds on a grid of cells."""

    comparison: Comparison
    contradicting: np.ndarray
    agreeing: np.ndarray
    glance: np.ndarray | None = None  # the frame's colours in a track's cells, when it was made
    age: int = 0  # frames for which those have stayed the same

    @cached_property
    def foreign(self) -> np.ndarray:
        """Which cells show far more detail than the print has there."""
        seen, taught, reference = (
            self.comparison.seen,
            self.comparison.taught,
            self.comparison.reference,
        )
        gain = cv2.mean(seen.grey, reference.mask)[0] / (
            cv2.mean(taught.grey, reference.mask)[0] + 1
        )
        excess = seen.energy > gain**2 * (4 * taught.energy + SHEEN)
        return middles(excess & (reference.inside > 0.9), CELL // 2)


@dataclass(frozen=True, eq=False)
class Verdict:
    """A reading, with all else that is known. A cell that says neither is covered."""

    reading: Reading
    contradicting: np.ndarray
    hidden: np.ndarray  # the cells that lie outside the frame, or that depth puts behind something

    @property
    def comparison(self) -> Comparison:
        return self.reading.comparison

    @property
    def agreeing(self) -> np.ndarray:
        return self.reading.agreeing

    @cached_property
    def odds(self) -> float:
        """The log odds that it is another object, by any cell."""
        return float(np.log(np.exp(self.contradicting.astype(float)).sum()))

    @cached_property
    def inside(self) -> np.ndarray:
        """Which cells lie on the object."""
        return middles(self.comparison.reference.mask) > 127

    @property
    def points(self) -> np.ndarray:
        """Each cell's point of the model."""
        return middles(self.comparison.reference.points)

    @cached_property
    def printed(self) -> np.ndarray:
        """Which cells show print that is known."""
        return middles(self.comparison.reference.inside, CELL // 2) > 0.5

    @cached_property
    def covered(self) -> np.ndarray:
        unread = np.maximum(self.contradicting + 1, self.agreeing) < 0
        return self.hidden | (unread & (self.printed | ~self.inside))

    @property
    def visible(self) -> float:
        """The share of the silhouette that is neither covered nor outside the frame."""
        return _share(~self.covered, self.inside)

    @property
    def explained(self) -> float:
        """The share that shows the taught print, of all that is not known to be hidden."""
        return _share(self.agreeing > 0, self.printed & ~self.hidden)

    def with_odds(self, cells: np.ndarray | tuple[np.ndarray, ...], odds: float) -> Verdict:
        """The verdict once other evidence has said whether these cells contradict."""
        contradicting = self.contradicting.copy()
        contradicting[cells] = odds
        return replace(self, contradicting=contradicting)

    def cells_of(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns that hold these face points (N, 2) of its template."""
        grid = transform(cv2.invert(self.comparison.reference.face_from_grid)[1], places)
        (x, y), (rows, columns) = (grid.T + 0.5) / CELL, self.agreeing.shape
        return y.clip(0, rows - 1).astype(int), x.clip(0, columns - 1).astype(int)

    def differences(self) -> tuple[np.ndarray, ...]:
        """Polygons on its template around the cells that contradict most."""
        fine = cv2.resize(self.contradicting, None, None, 4, 4, cv2.INTER_NEAREST)
        marked = (fine > min(-0.5, float(fine.max()) - 1.5)).view(np.uint8)
        outlines = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        mapping = self.comparison.reference.face_from_grid
        return tuple(transform(mapping, each[:, 0] * CELL / 4 + 0.5) for each in outlines)


def middles(image: np.ndarray, cell: int = CELL) -> np.ndarray:
    """The middle pixel of each cell."""
    return image[cell // 2 :: cell, cell // 2 :: cell]


def _share(cells: np.ndarray, among: np.ndarray) -> float:
    return np.count_nonzero(cells & among) / max(int(np.count_nonzero(among)), 1)
