"""Patches as a term of the aligner.

Each is compared by normalised correlation, and the slopes of that correlation say which way it
wants to move. It is trusted as far as it correlates, so hidden patches drop out by themselves.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry.warp import Stretch, Warp
from ..imaging.scene import Scene
from ..model.patches import FLATTEN, PATCH, Patches, smear_for
from ..model.template import LEVELS, Template

AGREEMENT = 0.6  # the correlation from which a patch counts as seen
CHANCE = 0.2  # and up to which it has no say in the fit
_SUM = np.ones((PATCH**2, 1), np.float32)  # a product is the quickest way to add up short rows


def patches_for(
    scene: Scene, template: Template, warp: Warp, stretch: Stretch, octave: int
) -> Patches:
    """The patches that match this octave and lie in the frame."""
    level = round(2 * math.log2(stretch.size)) - 2 * octave
    level = min(max(level, LEVELS[0]), template.top_level)
    patches = template.patches(level, smear_for(stretch.squeeze, stretch.angle))
    if scene.shows_all(warp, template.shape.corners):
        return patches
    return patches[scene.shows(warp, patches.centres, 2**octave * PATCH / 2)]


@dataclass(frozen=True, eq=False)
class PatchReading:
    """How the patches of one level agree with one octave of the frame."""

    patches: Patches
    seen: np.ndarray  # (N, PATCH²): the frame's patches, normalised
    correlations: np.ndarray  # (N,)
    slopes: np.ndarray  # (N, 2)
    weights: np.ndarray  # (N,)

    @classmethod
    def of(
        cls, scene: Scene, patches: Patches, warp: Warp, octave: int, trust: np.ndarray | float
    ) -> PatchReading:
        values = np.empty((0, PATCH**2), np.float32)
        if len(patches):
            points = warp.project(patches.points, octave)
            values = scene.pyramid.sample(octave, points).astype(np.float32) @ FLATTEN
        values /= np.sqrt(np.square(values) @ _SUM + 4)
        responses = (patches.filters @ values[:, :, None])[..., 0]
        correlations, explained = responses[:, 0], np.square(responses) @ _SUM[:3, 0]
        weights = trust * np.maximum(correlations - CHANCE, 0) ** 2 / (1.1 - explained)
        return cls(patches, values, correlations, responses[:, 1:], weights)

    def equations(self, steepest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its share of the normal equations: the matrix, and the right-hand side."""
        steepest = steepest.reshape(-1, steepest.shape[2])
        weighted = steepest.T * self.weights.repeat(2)
        pulls = self.slopes / np.minimum(-self.correlations, -AGREEMENT)[:, None]
        return weighted @ steepest, weighted @ pulls.ravel()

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

    @property
    def possible(self) -> float:
        """The evidence if all agreed."""
        return float(self.patches.worth.sum()) * self.patches.spacing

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
        cells = (centres - centres.min(axis=0, initial=0)) * (min(self.patches.size, 128) / PATCH)
        x, y = cells.astype(int).T
        rows, columns = y.max(initial=0) + 1, x.max(initial=0) + 1
        cell = y * columns + x
        excess = np.bincount(cell, np.maximum(self.correlations, 0) - 0.5, rows * columns)
        excess = excess.reshape(rows, columns).astype(np.float32)
        return cv2.blur(excess, (3, 3), borderType=cv2.BORDER_CONSTANT).ravel()[cell] > 0.05


def _ramp(correlations: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(correlations - 0.55, 0) / 0.35, 1)
