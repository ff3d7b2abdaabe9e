"""Gauss-Newton on a warp. Each kind of evidence adds its Hessian and gradient to the same sums."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import cv2
import numpy as np

from ..geometry.warp import Warp

CONVERGED = 0.05  # a step that promises less, in chi-square, moves a quarter of a deviation

W = TypeVar("W", bound=Warp)


class Term(ABC):
    """Measurements that a warp should explain, in their standard deviations."""

    rounds: ClassVar[int] = 1  # of weighing, each with the step that the last one gave

    @abstractmethod
    def linearise(self, warp: Warp) -> np.ndarray:
        """(N, P + 1): the derivatives of each prediction by a step, and then its residual."""

    def summed(self, system: np.ndarray, step: np.ndarray, rounds_left: int) -> np.ndarray:
        """(P + 1, P + 1): the Hessian, bordered by the descent direction and the cost."""
        return system.T @ system

    def equations(self, warp: Warp) -> np.ndarray:
        system = self.linearise(warp)
        return self.summed(system, np.zeros(system.shape[1] - 1), 0)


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
        equations = _equations(warp, terms)
        hessian, cost = equations[:-1, :-1], float(equations[-1, -1])
        if best is not None and not cost < best.cost:
            step, gain = step / 2, 0.0
        else:
            regular, step = _solved(equations)
            gain = float(step @ equations[-1, :-1])
            if not (regular and cost - gain < bound):
                return best
            best = Optimum(warp, hessian, cost, step)
        warp = best.warp.updated(step)
        if 0 < gain < CONVERGED * max(1.0, cost / 10):
            break
    return best and Optimum(warp, best.hessian, best.cost - gain, step)


def _equations(warp: Warp, terms: Sequence[Term]) -> np.ndarray:
    """Their sum, once robust terms have settled on their weights."""
    step, settled, robust = np.zeros(len(warp.generators)), np.float64(0), []
    for term in terms:
        if term.rounds > 1:
            robust.append((term, term.linearise(warp)))
        else:
            settled = settled + term.summed(term.linearise(warp), step, 0)
    equations = np.asarray(settled)
    for left in reversed(range(max((term.rounds for term, _ in robust), default=0))):
        equations = sum((term.summed(system, step, left) for term, system in robust), settled)
        step = _solved(equations)[1] if left else step
    return equations


def _solved(equations: np.ndarray) -> tuple[bool, np.ndarray]:
    regular, step = cv2.solve(equations[:-1, :-1], equations[:-1, -1:], flags=cv2.DECOMP_CHOLESKY)
    return regular, step[:, 0]
