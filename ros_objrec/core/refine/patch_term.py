"""Print as a term of the optimiser.

Each patch is compared by normalised correlation, and the slopes of that correlation say which way
it wants to move. It is trusted as far as it correlates, so hidden patches drop out by themselves.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry.warp import Warp
from ..imaging.scene import Scene
from ..kernels.patches import correlate
from ..model.patches import PATCH, Patches
from .optimiser import Term
from .terms import image_equations

AGREEMENT = 0.6  # the correlation from which a patch counts as seen
_CROSS = np.array([[0.0, 0], [1, 0], [0, 1]])
_NO_LENS = np.eye(2, 3)[None]


@dataclass(frozen=True, eq=False)
class PatchTerm(Term):
    """How the patches of one level that show in a frame agree with one of its octaves."""

    patches: Patches
    chosen: np.ndarray  # (N,) their numbers
    seen: np.ndarray  # (N, PATCH²): the frame's patches, normalised
    correlations: np.ndarray  # (N,)
    weights: np.ndarray  # (N,)
    rows: np.ndarray  # (2N, 6), as a warp linearises them
    shared: float = 0.0  # ideal pixels by which neighbours err together

    @classmethod
    def of(
        cls,
        scene: Scene,
        patches: Patches,
        chosen: np.ndarray,
        warp: Warp,
        octave: int,
        shared: float = 0.0,
        trusted: np.ndarray | None = None,
    ) -> PatchTerm:
        """`trusted` has a boolean for each patch of the level; the others get no say."""
        count, image = len(chosen), scene.pyramid[octave]
        seen, marks = np.empty((count, PATCH**2), np.float32), np.zeros((3, count))
        rows, arrays = np.empty((count, 2, 6)), (patches.filters, patches.points, patches.frames)
        lenses = _lenses(warp, patches.centres, chosen, octave)
        if correlate(image, warp.projection, lenses, *arrays, chosen, seen, marks, rows) < count:
            shown = marks[2] > 0
            chosen, seen, marks, rows = chosen[shown], seen[shown], marks[:, shown], rows[shown]
        weights = marks[1] if trusted is None else marks[1] * trusted[chosen]
        return cls(patches, chosen, seen, marks[0], weights, rows.reshape(-1, 6), shared)

    def linearise(self, warp: Warp) -> np.ndarray:
        return warp.linearise(self.rows)

    def summed(self, system: np.ndarray, step: np.ndarray, rounds_left: int) -> np.ndarray:
        return image_equations(system, self.rows, self.weights.repeat(2), step, shared=self.shared)

    @cached_property
    def agreeing(self) -> np.ndarray:
        return (self.correlations > AGREEMENT) & (self.weights > 0)

    @cached_property
    def worth(self) -> np.ndarray:
        """What each patch would prove if it agreed; neighbours that overlap share that."""
        return self.patches.worth[self.chosen] * self.patches.spacing

    @cached_property
    def credit(self) -> np.ndarray:
        """And what it does prove."""
        return _ramp(self.correlations) * self.worth

    @cached_property
    def evidence(self) -> float:
        """About how many separate, distinctive patches agree."""
        return float(self.credit.sum())

    def unrepeated_evidence(self, most: int = 96) -> float:
        """Evidence in which patches that resemble each other count once: stripes fit any fence."""
        rows = np.flatnonzero(self.credit)
        rows = rows[:: len(rows) // most + 1]
        filters = self.patches.filters[self.chosen[rows], 3:]
        likeness = np.square(filters.reshape(-1, PATCH**2) @ filters[:, 0].T)
        # Varied patches may each hold a stripe, and the frame nothing else.
        seen = self.seen[rows]
        own = likeness[0::3] + likeness[1::3] + likeness[2::3]
        repeats = _ramp(np.maximum(own, np.square(seen @ seen.T))).sum(axis=0)
        return float(self.credit[rows] @ (1 / np.maximum(repeats, 1)))

    def coherent(self) -> np.ndarray:
        """Which of the level's patches lie among others that agree, as those of chance do not."""
        places = self.patches.places * (min(self.patches.size, 128) / PATCH)
        x, y = ((e - e.min(initial=0)).astype(int) for e in (places.real, places.imag))
        rows, columns = y.max(initial=0) + 1, x.max(initial=0) + 1
        cell, excess = y * columns + x, np.maximum(self.correlations, 0) - 0.5
        excess = np.bincount(cell[self.chosen], excess, rows * columns).astype(np.float32)
        around = cv2.blur(excess.reshape(rows, columns), (3, 3), borderType=cv2.BORDER_CONSTANT)
        return around.ravel()[cell] > 0.05


def _lenses(warp: Warp, centres: np.ndarray, chosen: np.ndarray, octave: int) -> np.ndarray:
    """(1 or N, 2, 3): affine maps from ideal pixels to the octave's, near these model points."""
    if not warp.camera.distorts:
        return _NO_LENS * 0.5**octave
    ideal = warp.ideal(centres[chosen])
    bent = warp.camera.distort(ideal[:, None] + _CROSS) * 0.5**octave
    linear = (bent[:, 1:] - bent[:, :1]).transpose(0, 2, 1)
    return np.ascontiguousarray(
        np.dstack([linear, bent[:, 0, :, None] - linear @ ideal[..., None]])
    )


def _ramp(correlations: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(correlations - 0.55, 0) / 0.35, 1)
