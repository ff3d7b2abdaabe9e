"""The terms that need no image: matched points, and what holds without evidence."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..geometry.warp import Warp
from .optimiser import Term, robust_equations

DAMPING = 250.0  # of a step's parameters: one of 0.06 costs as much as one standard deviation
PERSPECTIVE_PRIOR = 50.0  # keeps a face that barely shows from leaning without cause


def point_rows(points: np.ndarray, pixels: np.ndarray, errors: np.ndarray | float) -> np.ndarray:
    """Two rows for each model point (N, 3) that was seen at an ideal pixel, to within its error."""
    rows = np.zeros((len(points), 2, 6))
    rows[..., :3], rows[..., 3:5], rows[..., 5] = points[:, None], np.eye(2), pixels
    rows[..., 3:] /= np.reshape(errors, (-1, 1, 1))
    return rows.reshape(-1, 6)


def discount(rows: np.ndarray, weights: np.ndarray, shared: float) -> float:
    """The share of their information that rows keep, if they share an error of so many pixels.

    However many they are, they then count as eight.
    """
    return 1 / (1 + shared**2 * float(weights @ np.square(rows[:, 3:5]).sum(axis=1)) / 16)


@dataclass(frozen=True, eq=False)
class PointTerm(Term):
    """Matched corners, of which some are wrong."""

    rows: np.ndarray  # as `point_rows` gives them
    scale: float  # standard deviations

    def linearise(self, warp: Warp) -> np.ndarray:
        return warp.linearise(self.rows)

    def equations(self, warp: Warp) -> np.ndarray:
        return robust_equations(self.linearise(warp), self.scale, 1.0)

    def agreement(self, warp: Warp) -> np.ndarray:
        """For each point, from 0 to 1."""
        squares = np.square(self.linearise(warp)[:, -1]).reshape(-1, 2).sum(axis=1)
        return 1 / (1 + squares / self.scale**2) ** 2


class Prior(Term):
    """Damps each step, and draws the warp towards one without perspective."""

    def linearise(self, warp: Warp) -> np.ndarray:
        perspective = warp.perspective
        system = np.column_stack([np.diag(perspective != 0), -perspective])
        return system * PERSPECTIVE_PRIOR**0.5

    def equations(self, warp: Warp) -> np.ndarray:
        equations = super().equations(warp)
        equations.flat[: -1 : len(equations) + 1] += DAMPING
        return equations
