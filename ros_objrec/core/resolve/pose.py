"""The pose that is reported: its covariance with all that is in doubt, and its flag."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..api.records import Pose
from ..geometry.transforms import cross_matrix, rigid
from ..geometry.warp import Rigid

TOLERATED = math.radians(10)  # an orientation that may be further off is ambiguous
PLAUSIBLE = 3.5  # standard deviations


class Solution(NamedTuple):
    """A pose in the lens frame. Its step is a turn about its origin, and a shift in metres."""

    warp: Rigid
    covariance: np.ndarray
    cost: float = 0.0  # chi-square

    @classmethod
    def of(cls, warp: Rigid, information: np.ndarray) -> Solution:
        change = np.eye(6)
        change[3:] = np.hstack([cross_matrix(warp.pivot - warp.pose[:3, 3]), np.eye(3) * warp.span])
        covariance = change @ cv2.invert(information, flags=cv2.DECOMP_CHOLESKY)[1] @ change.T
        return cls(Rigid(warp.camera, warp.pose, np.zeros(3), 1.0), covariance)

    @property
    def rotation(self) -> np.ndarray:
        return self.warp.pose[:3, :3]

    @property
    def translation(self) -> np.ndarray:
        return self.warp.pose[:3, 3]

    @property
    def widest_turn(self) -> float:
        """The variance of its orientation about the least certain axis."""
        return float(cv2.eigen(self.covariance[:3, :3])[1][0, 0])

    def scaled(self, factor: float) -> Solution:
        """For an object that is so many times as large, and as far away."""
        growth = np.repeat([1.0, factor], 3)
        warp = self.warp.at(rigid(self.rotation, self.translation * factor))
        return Solution(warp, self.covariance * np.outer(growth, growth), self.cost)

    def mixed(self, others: Sequence[Solution], weight: float) -> Solution:
        """With a covariance that gives these other solutions this weight together."""
        covariance = (1 - weight) * self.covariance
        for other in others:
            step = other.warp.change_from(self.warp)
            covariance += weight / len(others) * (other.covariance + np.outer(step, step))
        return self._replace(covariance=covariance) if others else self

    def widened(self, turn: float, shift: float, along: float) -> Solution:
        """With further variances: of any turn, of any shift, and of its range as a share."""
        covariance = self.covariance + np.diag([turn] * 3 + [shift] * 3)
        covariance[3:, 3:] += along * np.outer(self.translation, self.translation)
        return self._replace(covariance=covariance)


def is_unsure(turn_variance: float) -> bool:
    return PLAUSIBLE**2 * turn_variance > TOLERATED**2


def reported(solution: Solution, in_doubt: bool) -> Pose:
    """In the optical frame. It is ambiguous if it is `in_doubt`, or its covariance says so."""
    optical = solution.warp.camera.optical_from_lens
    optical, change = np.eye(4) if optical is None else optical, np.zeros((6, 6))
    change[:3, 3:] = change[3:, :3] = optical[:3, :3]
    covariance = change @ solution.covariance @ change.T
    ambiguous = bool(in_doubt or is_unsure(solution.widest_turn))
    return Pose(optical @ solution.warp.pose, (covariance + covariance.T) / 2, ambiguous)
