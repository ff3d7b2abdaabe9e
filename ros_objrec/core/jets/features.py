"""Oriented corners with their steered samples: one extractor for frames and virtual views."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..pyramid import Layers, Pyramid
from .corners import find_corners
from .filters import PATTERNS, orientations, shading, steered_samples

# Corners of a 640x480 frame, by octave, and what each further such area adds. A larger frame hides
# small objects among more corners; the objects of coarse octaves are never rare in it.
OCTAVE_BUDGETS = ((520, 155), (130, 6), (44, 2))
MOST = 30_000  # cv2.remap takes no more rows
COARSEST_BUDGET = 25  # of each further octave, for objects that fill a large frame
SMALL_FRAME = 240 * 240  # pixels; below this there is time to search an enlarged copy as well


class Features(NamedTuple):
    """Complex numbers stand for plane vectors: x + iy."""

    points: np.ndarray  # pixels of the full image
    axes: np.ndarray  # the feature's orientation, with the length of its octave's pixel
    samples: np.ndarray  # float32 (N, samples)

    def split(self, count: int) -> list[Features]:
        return [Features(*part) for part in zip(*(np.array_split(each, count) for each in self))]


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


def extract(
    pyramid: Pyramid,
    budgets: Mapping[int, int],
    mask: Callable[[int], np.ndarray] | None = None,
    region: Region | None = None,
) -> Features:
    """Up to `budgets[octave]` features of each octave.

    `mask` gives an octave's allowed pixels, over which the budget is spread. `region` only drops
    features, so those that it holds are the same as without it.
    """
    found = {}
    for octave, count in budgets.items():
        even = mask is None and octave > 0
        # Corners of the next octave repeat better than the octave's own, for a quarter of the work.
        corners = 2 * find_corners(
            pyramid[octave + 1], count, even, mask(octave + 1) if mask else None
        )
        if region is not None:
            corners = corners[region.holds(corners * np.float32(2.0**octave))]
        found[octave] = corners
    runs = {octave: len(corners) for octave, corners in found.items()}
    if not any(runs.values()):
        return _NONE
    layers, corners = Layers(pyramid, runs), np.concatenate(list(found.values()))
    slopes = shading(layers, corners)
    headings = orientations(layers, corners, slopes)
    pixels = np.repeat(np.array([2.0**octave for octave in runs], np.float32), list(runs.values()))
    samples = steered_samples(layers, corners, headings, slopes)
    return Features(corners * pixels, headings * pixels, samples)


def frame_budgets(pyramid: Pyramid, effort: float = 1.0) -> dict[int, int]:
    """How many corners each octave of a frame gets."""
    pixels = pyramid.rows * pyramid.columns
    extra = max(0.0, pixels / (640 * 480) - 1)
    budgets = [min(round(effort * (base + extra * more)), MOST) for base, more in OCTAVE_BUDGETS]
    while pixels > 4 ** len(budgets) * 80 * 80:
        budgets.append(COARSEST_BUDGET)
    return dict(enumerate(budgets, -1 if pixels < SMALL_FRAME else 0))
