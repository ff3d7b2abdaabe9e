"""Oriented corners with their steered samples: one extractor for frames and virtual views."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..pyramid import Pyramid
from .corners import find_corners
from .filters import PATTERNS, orientations, steered_samples

# Corners of a 640x480 frame, by octave. Coarse octaves get more than their share of the pixels,
# because they alone survive motion blur.
OCTAVE_BUDGETS = eval(os.environ.get("BUD", "(700, 260, 90, 25)"))
SMALL_FRAME = 240 * 240  # pixels; below this there is time to search an enlarged copy as well


class Features(NamedTuple):
    """Complex numbers stand for plane vectors: x + iy."""

    points: np.ndarray  # pixels of the full image
    axes: np.ndarray  # the feature's orientation, with the length of its octave's pixel
    samples: np.ndarray  # uint8 (N, samples)

    @classmethod
    def join(cls, parts: Sequence[Features]) -> Features:
        return cls(*(np.concatenate(column) for column in zip(*parts)))


def extract(pyramid: Pyramid, octave: int, count: int, mask: np.ndarray | None = None) -> Features:
    corners = find_corners(pyramid, octave, count, mask)
    if not len(corners):
        return Features(corners, corners, np.empty((0, sum(map(len, PATTERNS))), np.uint8))
    headings = orientations(pyramid, octave, corners)
    samples = steered_samples(pyramid, octave, corners, headings)
    pixel = np.float32(2.0**octave)
    return Features(corners * pixel, headings * pixel, samples)


def frame_budgets(pyramid: Pyramid) -> dict[int, int]:
    """How many corners each octave of a frame gets. They grow more slowly than its area."""
    pixels = pyramid.rows * pyramid.columns
    growth = max(1.0, pixels / (640 * 480)) ** float(os.environ.get("GROW", 0.55))
    budgets = [round(budget * growth) for budget in OCTAVE_BUDGETS]
    while pixels > 4 ** len(budgets) * 80 * 60:
        budgets.append(OCTAVE_BUDGETS[-1] * 2)
    return dict(enumerate(budgets, -1 if pixels < SMALL_FRAME else 0))
