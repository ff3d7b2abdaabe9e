"""Depth as a term of the optimiser: each reading draws a tangent plane towards itself."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import cv2
import numpy as np

from ..geometry.depth import INDEPENDENT_READINGS, REGISTRATION, noise, range_bias, readings_at
from ..geometry.plane import FEWEST_POINTS
from ..geometry.transforms import apply
from ..geometry.warp import Rigid, Warp
from ..model.template import Samples
from .optimiser import Term

REACH = 0.3  # of the object's size; a reading that is further from the surface is of something else
GRAZING = 0.15  # the least cosine between a normal and the line of sight
INLYING = 2.5  # standard deviations
_NEXT, _LAST = [1, 2, 0], [2, 0, 1]


@dataclass(frozen=True, eq=False)
class DepthTerm(Term):
    """Of the samples that face the camera and have a reading near them.

    The sensor's errors of range and registration are three more unknowns, which it eliminates.
    """

    points: np.ndarray  # Nx3, of the model
    normals: np.ndarray  # Nx3, in the lens frame, over the readings' standard deviation
    distances: np.ndarray  # of the readings along those
    biases: np.ndarray  # Nx3: how those change with one standard deviation of each error
    misfits: np.ndarray  # the residuals that the errors leave
    share: float  # of the samples, that each reading stands for
    possible: ClassVar[float] = 4.0  # the evidence of depth that shows all of it in place

    @classmethod
    def of(cls, depth: np.ndarray, samples: Samples, warp: Rigid, error: float) -> DepthTerm | None:
        """`error` is that of the shape, in metres."""
        points, normals = apply(warp.pose, samples.points), samples.normals @ warp.pose[:3, :3].T
        ranges, distance = readings_at(depth, warp.project(samples.points)), float(warp.pivot[2])
        leans, gaps = np.einsum("ij,ij->i", normals, points), ranges - points[:, 2]
        read = (ranges > 0) & (leans < -GRAZING * distance)
        kept = np.flatnonzero(read & (np.abs(gaps) < REACH * warp.span))
        if len(kept) < FEWEST_POINTS:
            return None
        deviation = math.hypot(noise(distance), error)
        normals, leans = normals[kept] / deviation, leans[kept] / deviation
        residuals = leans * gaps[kept] / points[kept, 2]
        lateral = normals[:, :2] * (REGISTRATION * distance)
        biases, share = np.column_stack([leans * range_bias(distance), lateral]), 1 / len(points)
        weights = (
            INDEPENDENT_READINGS * share / np.square(1 + np.square(residuals / _scale(residuals)))
        )
        weighted = biases.T * weights
        errors = np.linalg.solve(weighted @ biases + np.eye(3), weighted @ residuals)
        distances, misfits = leans + residuals, residuals - biases @ errors
        return cls(samples.points[kept], normals, distances, biases, misfits, share)

    def linearise(self, warp: Warp) -> np.ndarray:
        assert isinstance(warp, Rigid)
        points, normals = apply(warp.pose, self.points), self.normals
        levers = points - warp.pivot
        turns = levers[:, _NEXT] * normals[:, _LAST] - levers[:, _LAST] * normals[:, _NEXT]
        residuals = self.distances - np.einsum("ij,ij->i", normals, points)
        return np.column_stack([turns, normals * warp.span, residuals])

    def summed(self, system: np.ndarray, step: np.ndarray, rounds_left: int) -> np.ndarray:
        system = np.hstack([self.biases, system])
        sums = (system.T * self._weights) @ system
        taken = cv2.solve(sums[:3, :3] + np.eye(3), sums[:3, 3:], flags=cv2.DECOMP_CHOLESKY)[1]
        return sums[3:, 3:] - sums[3:, :3] @ taken

    @cached_property
    def _weights(self) -> np.ndarray:
        inlying = 1 / (1 + np.square(self.misfits / _scale(self.misfits)))
        return INDEPENDENT_READINGS * self.share * inlying * inlying

    @property
    def agreement(self) -> float:
        """The share of the samples that depth shows where they should be."""
        return np.count_nonzero(np.abs(self.misfits) < INLYING) * self.share

    @property
    def evidence(self) -> float:
        return self.possible * self.agreement


def _scale(residuals: np.ndarray) -> float:
    """Of the robust loss. It is wide for as long as the fit is rough."""
    middle = len(residuals) // 2
    return INLYING * max(1.0, 1.2 * float(np.partition(np.abs(residuals), middle)[middle]))
