"""Two taught pictures in one place compete on the pixels where they differ."""

from __future__ import annotations

import math

import numpy as np

from ..imaging.light import squared_distance
from ..imaging.pyramid import resample
from ..model.reference import halved
from ..refine.patch_term import AGREEMENT
from .finding import Finding

MIN_DIFFERENCE = 7.0  # grey levels in normal light
NOISE_FACTOR = 2.5  # a difference must be this many times the frame's typical residual
DECISIVE = 0.2  # a smaller preference leaves the loser as an alternative
MIN_DIFFERING = 4  # pixels; with fewer, the pictures are the same


def preference(first: Finding, second: Finding) -> float | None:
    """From 1, if the frame sides with `first` wherever the two differ, to -1 for `second`.

    Near 0 if the differences are hidden, and None if there are none that this frame could show.
    """
    if first.verdict.comparison is second.verdict.comparison:
        return None
    own, other = (_residuals(each) for each in (first, second))
    ideal = first.warp.ideal(halved(first.verdict.comparison.reference.points))
    other = resample(other, (second.grid_at(ideal) - 0.5) / 2)
    valid = np.minimum(own[..., 3], other[..., 3]) > 0.99
    own, other = own[valid, :3], other[valid, :3]
    if not len(own):
        return 0.0
    own_errors, other_errors = (np.sqrt(squared_distance(each, 0.0)) for each in (own, other))
    margin = float(
        margins(own, other[None], float(np.median(np.minimum(own_errors, other_errors))))[0]
    )
    return None if math.isnan(margin) else margin


def lead(first: Finding, second: Finding) -> float:
    """The share by which one pose of a solid explains more than another; negative if less.

    Two sides with one design are never printed quite alike, so only whole areas of detail count.
    """
    own, other = first.verdict.comparison, second.verdict.comparison
    there = (second.grid_at(first.warp.ideal(halved(own.reference.points))) - 0.5) / 2
    both = np.minimum(
        own.reference.core * own.shown, resample(other.reference.core * other.shown, there)
    )
    pair = np.array([own.likeness, resample(other.likeness, there)])[:, both > 0.9]
    pair = pair[:, pair.max(axis=0) > AGREEMENT]
    votes = np.trunc((pair[0] - pair[1]) / (1 - AGREEMENT)).clip(-1, 1).sum() / (pair.shape[1] + 1)
    return float(votes) + (first.score - second.score) / max(first.score, second.score)


def margins(own: np.ndarray, others: np.ndarray, noise: float) -> np.ndarray:
    """The preference for one picture's residuals (N, 3) over each other's (M, N, 3), or NaN."""
    errors = [np.sqrt(squared_distance(each, 0.0)) for each in (own, others)]
    apart = np.sqrt(squared_distance(others, own))
    differing = apart > max(MIN_DIFFERENCE, NOISE_FACTOR * noise) + 0.3 * np.minimum(*errors)
    # Something in front of the object may be nearer to one picture without being like it.
    near = np.minimum(apart / 2, NOISE_FACTOR * noise + 0.15 * apart)
    for_own, for_other, count = (
        np.count_nonzero(differing & each, axis=1)
        for each in (errors[0] < near, errors[1] < near, True)
    )
    return np.where(count < MIN_DIFFERING, np.nan, (for_own - for_other) / np.maximum(count, 1))


def _residuals(finding: Finding) -> np.ndarray:
    """What the picture leaves unexplained of the frame's colours; then 1 where that counts."""
    comparison = finding.verdict.comparison
    valid = comparison.reference.core * comparison.shown
    return np.dstack([comparison.seen.colours - comparison.relit, valid])
