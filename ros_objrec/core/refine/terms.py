"""The terms that need no image: matched points, and what holds without evidence."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..geometry.warp import Warp
from ..kernels.projection import accumulate
from .optimiser import Term

DAMPING = 250.0  # of a step's parameters: one of 0.06 costs as much as one standard deviation
PERSPECTIVE_PRIOR = 50.0  # keeps a face that barely shows from leaning without cause


def point_rows(points: np.ndarray, pixels: np.ndarray, errors: np.ndarray | float) -> np.ndarray:
    """Two rows for each model point (N, 3) that was seen at an ideal pixel, to within its error."""
    rows = np.zeros((len(points), 2, 6))
    rows[..., :3], rows[..., 3:5], rows[..., 5] = points[:, None], np.eye(2), pixels
    rows[..., 3:] /= np.reshape(errors, (-1, 1, 1))
    return rows.reshape(-1, 6)


def image_equations(
    system: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    step: np.ndarray,
    scale: float = math.inf,
    shared: float = 0.0,
) -> np.ndarray:
    """As `kernels.projection.accumulate`."""
    equations = np.zeros((system.shape[1], system.shape[1]))
    accumulate(system, rows, weights, step, scale, shared, equations)
    return equations


@dataclass(frozen=True, eq=False)
class PointTerm(Term):
    """Matched corners, of which some are wrong."""

    rows: np.ndarray  # as `point_rows` gives them
    scale: float  # standard deviations

    def linearise(self, warp: Warp) -> np.ndarray:
        return warp.linearise(self.rows)

    def summed(self, system: np.ndarray, step: np.ndarray, rounds_left: int) -> np.ndarray:
        return image_equations(system, self.rows, np.ones(len(system)), step, self.scale)

    def agreement(self, warp: Warp) -> np.ndarray:
        """For each point, from 0 to 1."""
        squares = np.square(self.linearise(warp)[:, -1]).reshape(-1, 2).sum(axis=1)
        return 1 / (1 + squares / self.scale**2) ** 2


class Prior(Term):
    """Damps each step, and draws the warp towards one without perspective."""

    def linearise(self, warp: Warp) -> np.ndarray:
        count = len(warp.generators)
        system = np.eye(count, count + 1)
        system[:, -1] = -warp.perspective
        return system[6:] * PERSPECTIVE_PRIOR**0.5

    def summed(self, system: np.ndarray, step: np.ndarray, rounds_left: int) -> np.ndarray:
        equations = system.T @ system
        equations.flat[: -1 : len(equations) + 1] += DAMPING
        return equations
