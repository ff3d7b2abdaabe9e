"""Oriented corners with their steered samples: one extractor for frames and virtual views."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ...imaging.pyramid import Layers, Pyramid
from .corners import Corners
from .filters import PATTERNS, orientations, shading, steered_samples

# Corners of a 640x480 frame, by octave, and what each further such area adds. A larger frame hides
# small objects among more corners; the objects of coarse octaves are never rare in it.
OCTAVE_BUDGETS = ((520, 300), (130, 12), (44, 2))
MOST = 30_000  # cv2.remap takes no more rows
COARSEST_BUDGET = 25  # of each further octave, for objects that fill a large frame
SMALL_FRAME = 240 * 240  # pixels; below this there is time to search an enlarged copy as well


class Features(NamedTuple):
    """Complex numbers stand for plane vectors: x + iy."""

    points: np.ndarray  # pixels of the full image
    axes: np.ndarray  # the feature's orientation, with the length of its octave's pixel
    samples: np.ndarray  # float32 (N, samples)


class Region(NamedTuple):
    """A part of a frame, as a mask on one of its octaves."""

    mask: np.ndarray  # bool
    octave: int

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which pixels of the full image, as x + iy, lie in it."""
        x, y = (points.view(np.float32).reshape(-1, 2).T * 0.5**self.octave).astype(np.intp)
        return self.mask.take(y * self.mask.shape[1] + x, mode="clip")


_NONE = Features(
    np.empty(0, np.complex64),
    np.empty(0, np.complex64),
    np.empty((0, sum(map(len, PATTERNS))), np.float32),
)


class Extractor:
    """Hands out the features of a pyramid, each once.

    `mask` gives an octave's allowed pixels, over which a budget is spread. `region` only drops
    features, so those that it holds are the same as without it.
    """

    def __init__(
        self,
        pyramid: Pyramid,
        mask: Callable[[int], np.ndarray] | None = None,
        region: Region | None = None,
    ) -> None:
        self._pyramid, self._mask, self._region = pyramid, mask, region
        self._corners: dict[int, Corners] = {}

    def up_to(self, budgets: Mapping[int, int]) -> Features:
        """What is still to be had of the best `budgets[octave]` features of each octave."""
        found = {octave: self._points(octave, count) for octave, count in budgets.items()}
        runs = {octave: len(corners) for octave, corners in found.items()}
        if not any(runs.values()):
            return _NONE
        layers, corners = Layers(self._pyramid, runs), np.concatenate(list(found.values()))
        slopes = shading(layers, corners)
        headings = orientations(layers, corners, slopes)
        pixels = np.array([2.0**octave for octave in runs], np.float32).repeat(list(runs.values()))
        samples = steered_samples(layers, corners, headings, slopes)
        return Features(corners * pixels, headings * pixels, samples)

    def _points(self, octave: int, count: int) -> np.ndarray:
        if octave not in self._corners:
            # The next octave's corners repeat better than its own, for a quarter of the work.
            mask = self._mask(octave + 1) if self._mask else None
            even = mask is None and octave > 0
            self._corners[octave] = Corners(self._pyramid[octave + 1], even, mask)
        corners = 2 * self._corners[octave].up_to(count)
        if self._region is None:
            return corners
        return corners[self._region.holds(corners * np.float32(2.0**octave))]


def frame_budgets(pyramid: Pyramid, effort: float = 1.0) -> dict[int, int]:
    """How many corners each octave of a frame gets."""
    pixels = pyramid.rows * pyramid.columns
    extra = max(0.0, pixels / (640 * 480) - 1)
    budgets = [min(round(effort * (base + extra * more)), MOST) for base, more in OCTAVE_BUDGETS]
    while pixels > 4 ** len(budgets) * 80 * 80:
        budgets.append(COARSEST_BUDGET)
    return dict(enumerate(budgets, -1 if pixels < SMALL_FRAME else 0))
