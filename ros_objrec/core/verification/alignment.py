"""Direct alignment of a picture's patches to the frame, from coarse to fine.

Each patch is compared by normalised correlation, and the slopes of that correlation say which
way it wants to move. One Gauss-Newton step moves the homography for all patches together,
trusting each as far as it correlates, so hidden patches drop out by themselves.
"""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from .scene import Scene
from .template import FLATTEN, PATCH, Patches

P = lambda n, d: float(os.environ.get(n, d))
AGREEMENT = 0.6  # correlation from which a patch counts as seen
CHANCE = P("CH", 0.2)
DAMPING = P("DAMP", 5.0)
PERSPECTIVE_PRIOR = P("PP", 1.0)
SETTLED = P("SET", 0.25)


@dataclass(frozen=True, eq=False)
class Comparison:
    """How the patches of one level agree with the frame."""

    ideal_from_face: np.ndarray  # after the last step
    patches: Patches
    correlations: np.ndarray  # (N,) before the last step
    slopes: np.ndarray  # (N, 2)
    weights: np.ndarray  # (N,)
    normal: np.ndarray  # 8x8 matrix of the last step's normal equations

    @property
    def agreeing(self) -> np.ndarray:
        return self.correlations > AGREEMENT

    @property
    def evidence(self) -> float:
        """About how many separate, distinctive patches agree."""
        belief = np.clip((self.correlations - 0.5) / 0.4, 0, 1)
        return float((belief * self.patches.worth) @ self.patches.share)


_IDENTITY = np.eye(3).ravel()


def align(scene: Scene, patches: Patches, ideal_from_face: np.ndarray, octave: int, steps: int) -> Comparison:
    """At most `steps` steps on one level; fewer once the patches have stopped moving."""
    steepest = patches.steepest.reshape(-1, 8)
    prior = np.diag([DAMPING] * 6 + [DAMPING + PERSPECTIVE_PRIOR] * 2)
    change = np.zeros(9)
    for _ in range(steps):
        points = scene.project(ideal_from_face, patches.points, octave)
        values = scene.pyramid.sample(octave, points).astype(np.float32) @ FLATTEN
        responses = (patches.filters @ values[:, :, None])[..., 0]
        responses /= np.sqrt(np.einsum("ij,ij->i", values, values) + 4)[:, None]
        correlations, slopes = responses[:, 0], responses[:, 1:]
        explained = np.einsum("ij,ij->i", responses, responses)
        weights = np.maximum(correlations - CHANCE, 0) ** 2 / (1.1 - explained)
        weighted = steepest.T * weights.repeat(2)
        normal = weighted @ steepest + prior
        gradient = weighted @ (slopes / np.maximum(correlations, 0.6)[:, None]).ravel()
        gradient[6:] += PERSPECTIVE_PRIOR * ideal_from_face[2, :2]
        change[:8] = cv2.solve(normal, gradient[:, None], flags=cv2.DECOMP_CHOLESKY)[1][:, 0]
        ideal_from_face = ideal_from_face @ (_IDENTITY - change).reshape(3, 3)
        ideal_from_face /= ideal_from_face[2, 2]
        if np.abs(change).max() * patches.size < SETTLED:
            break
    return Comparison(ideal_from_face, patches, correlations, slopes, weights, normal)


def nearest_first(patches: Patches, shown: np.ndarray, focus: np.ndarray, reach: float, count: int) -> Patches:
    """`count` of the shown patches: the best of those within `reach` of the focus, then the nearest."""
    rows = np.flatnonzero(shown)
    if len(rows) > count:
        centres = patches.centres[rows]
        apart = (centres @ (-2 * focus.T) + np.einsum("ij,ij->i", focus, focus)).min(axis=1)
        apart += np.einsum("ij,ij->i", centres, centres)
        rows = rows[np.argsort(np.maximum(apart, reach**2), kind="stable")[:count]]
    return patches[rows]
