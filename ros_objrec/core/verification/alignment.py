"""Direct alignment of a picture's patches to the frame.

Each patch is compared by normalised correlation, and the slopes of that correlation say which
way it wants to move. One Gauss-Newton step moves the homography for all patches together,
trusting each as far as it correlates, so hidden patches drop out by themselves.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from .patches import FLATTEN, PATCH, Patches
from .scene import Scene

AGREEMENT = 0.6  # the correlation from which a patch counts as seen
CHANCE = 0.2  # and up to which it has no say in the fit
DAMPING = 5.0
PERSPECTIVE_PRIOR = 1.0  # keeps a face that barely shows from leaning without cause
SETTLED = 0.5  # pixels of the level; a smaller step is the last
_RESTRAINT = np.diag([DAMPING] * 6 + [DAMPING + PERSPECTIVE_PRIOR] * 2)
_IDENTITY = np.eye(3).ravel()
_SUM = np.ones((PATCH**2, 1), np.float32)  # a product is the quickest way to add up short rows


@dataclass(frozen=True, eq=False)
class Comparison:
    """How the patches of one level agree with one octave of the frame."""

    ideal_from_face: np.ndarray  # after the last step; all else is from before it
    patches: Patches
    octave: int
    seen: np.ndarray  # (N, PATCH²): the frame's patches, normalised
    correlations: np.ndarray  # (N,)
    slopes: np.ndarray  # (N, 2)
    weights: np.ndarray  # (N,)
    normal: np.ndarray  # the 8x8 matrix of the normal equations
    settled: bool

    @cached_property
    def agreeing(self) -> np.ndarray:
        return (self.correlations > AGREEMENT) & (self.weights > 0)

    @cached_property
    def credit(self) -> np.ndarray:
        """What each patch proves, from 0 to 1."""
        return _ramp(self.correlations) * self.patches.worth

    @cached_property
    def evidence(self) -> float:
        """About how many separate, distinctive patches agree."""
        return float(self.credit.sum()) * self.patches.spacing

    @cached_property
    def score(self) -> float:
        """The share of the patches that agree."""
        return min(self.evidence / self.patches.spacing / float(self.patches.worth.sum()), 1.0)

    def proves(self, needed: float) -> bool:
        """Whether the unrepeated evidence reaches this; mostly a few patches are enough."""
        return self.unrepeated_evidence(32) >= needed or self.unrepeated_evidence() >= needed

    def unrepeated_evidence(self, most: int = 96) -> float:
        """Evidence in which patches that resemble each other count once: stripes fit any fence."""
        rows = np.flatnonzero(self.credit)
        rows = rows[:: len(rows) // most + 1]
        filters = self.patches.filters[rows]
        likeness = np.square(filters.reshape(-1, PATCH**2) @ filters[:, 0].T)
        # Varied patches may each hold a stripe, and the frame nothing else.
        seen = self.seen[rows]
        own = likeness[0::3] + likeness[1::3] + likeness[2::3]
        repeats = _ramp(np.maximum(own, np.square(seen @ seen.T))).sum(axis=0)
        return float(self.credit[rows] @ (1 / np.maximum(repeats, 1))) * self.patches.spacing

    def coherent(self) -> np.ndarray:
        """Which patches lie among neighbours that agree. Chance agreements are lonely."""
        centres = self.patches.centres
        cells = (centres - centres.min(axis=0)) * (min(self.patches.size, 128) / PATCH)
        x, y = cells.astype(int).T
        rows, columns = y.max() + 1, x.max() + 1
        cell = y * columns + x
        excess = np.bincount(cell, np.maximum(self.correlations, 0) - 0.5, rows * columns)
        around = cv2.blur(excess.reshape(rows, columns), (3, 3), borderType=cv2.BORDER_CONSTANT)
        return around.ravel()[cell] > 0.05


def _ramp(correlations: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(correlations - 0.55, 0) / 0.35, 1)


def align(
    scene: Scene,
    patches: Patches,
    ideal_from_face: np.ndarray,
    octave: int,
    steps: int,
    trust: np.ndarray | float = 1.0,
) -> Comparison:
    """At most `steps` steps on one level, steered by the patches that have `trust`."""
    steepest, change = patches.steepest.reshape(-1, 8), np.zeros(9)
    for _ in range(steps):
        points = scene.project(ideal_from_face, patches.points, octave)
        values = scene.pyramid.sample(octave, points).astype(np.float32) @ FLATTEN
        values /= np.sqrt(np.square(values) @ _SUM + 4)
        responses = (patches.filters @ values[:, :, None])[..., 0]
        correlations, slopes = responses[:, 0], responses[:, 1:]
        explained = np.square(responses) @ _SUM[:3, 0]
        weights = trust * np.maximum(correlations - CHANCE, 0) ** 2 / (1.1 - explained)
        weighted = steepest.T * weights.repeat(2)
        normal = weighted @ steepest + _RESTRAINT
        gradient = weighted @ (slopes / np.maximum(correlations, AGREEMENT)[:, None]).ravel()
        gradient[6:] += PERSPECTIVE_PRIOR * ideal_from_face[2, :2]
        change[:8] = cv2.solve(normal, gradient[:, None], flags=cv2.DECOMP_CHOLESKY)[1][:, 0]
        ideal_from_face = ideal_from_face @ (_IDENTITY - change).reshape(3, 3)
        ideal_from_face /= ideal_from_face[2, 2]
        if settled := max(map(abs, change.tolist())) * patches.size < SETTLED:
            break
    return Comparison(
        ideal_from_face, patches, octave, values, correlations, slopes, weights, normal, settled
    )
