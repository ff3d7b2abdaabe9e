"""Gauss-Newton on a warp. Each kind of evidence adds its Hessian and gradient to the same sums."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np

from ..geometry.warp import Warp

CONVERGED = 0.05  # a step that promises less, in chi-square, moves a quarter of a deviation

W = TypeVar("W", bound=Warp)


class Term(ABC):
    """Measurements that a warp should explain, in their standard deviations."""

    @abstractmethod
    def linearise(self, warp: Warp) -> np.ndarray:
        """(N, P + 1): the derivatives of each prediction by a step, and then its residual."""

    def equations(self, warp: Warp) -> np.ndarray:
        """(P + 1, P + 1): the Hessian, bordered by the descent direction and the cost."""
        system = self.linearise(warp)
        return system.T @ system


def robust_equations(system: np.ndarray, scale: float, weights: np.ndarray | float) -> np.ndarray:
    """A term's equations under Geman and McClure's loss: residuals beyond `scale` fall away."""
    squares = np.square(system[:, -1])
    inlying = 1 / (1 + squares / scale**2)
    equations = (system.T * (weights * inlying * inlying)) @ system
    equations[-1, -1] = (weights * inlying) @ squares
    return equations


@dataclass(frozen=True, eq=False)
class Optimum(Generic[W]):
    warp: W
    hessian: np.ndarray
    cost: float  # chi-square
    step: np.ndarray  # the last one that was taken

    @property
    def covariance(self) -> np.ndarray:
        return cv2.invert(self.hessian, flags=cv2.DECOMP_CHOLESKY)[1]


def optimise(
    warp: W, terms: Sequence[Term], steps: int, bound: float = math.inf
) -> Optimum[W] | None:
    """The minimum near a warp. A step is halved for as long as it makes things worse.

    None if the terms do not fix the warp, or cannot bring the cost under `bound`.
    """
    best, step, gain = None, np.empty(0), 0.0
    for _ in range(steps):
        equations = terms[0].equations(warp)
        for term in terms[1:]:
            equations = equations + term.equations(warp)
        hessian, cost = equations[:-1, :-1], float(equations[-1, -1])
        if best is not None and not cost < best.cost:
            step, gain = step / 2, 0.0
        else:
            regular, solved = cv2.solve(hessian, equations[:-1, -1:], flags=cv2.DECOMP_CHOLESKY)
            step = solved[:, 0]
            gain = float(step @ equations[-1, :-1])
            if not (regular and cost - gain < bound):
                return best
            best = Optimum(warp, hessian, cost, step)
        warp = best.warp.updated(step)
        if 0 < gain < CONVERGED * max(1.0, cost / 10):
            break
    return best and Optimum(warp, best.hessian, best.cost - gain, step)
