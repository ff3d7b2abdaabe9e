"""From matches to clusters: a vote by orientation, scale and translation, then a robust fit.

Plane vectors are complex numbers throughout.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from .matching import Matches

TABLE = 1 << 15  # hashed bins of the vote
TURNS = 8  # bins of orientation
BIN_LOG_SCALE = 0.8
BIN_SHIFT = 0.55  # of the object's size
# Grids shifted against each other, so that one of them holds most of any cluster in one bin.
_GRID_OFFSETS = (np.arange(1, 5)[:, None, None] * np.arange(5)[:, None] % 5 / 5).astype(np.float32)
SEEDS_PER_MATCH, MIN_SEEDS = 0.03, 32  # the peaks that are examined in one round
# An excellent match weighs 1. A large object offers many more, so it needs more for each doubling.
MIN_STRENGTH, SMALL, STRENGTH_PER_DOUBLING = 1.25, 64, 0.28
MIN_CENTRALITY = 4.5  # summed over the grids, below which no such cluster is to be expected
SPAN = 2.5  # object sizes within which a match can support another
MAX_PAIRS = 100_000  # of a seed and a match, in one round
RANSAC_STRENGTH = 6.0  # a weaker cluster has too few points for perspective


@dataclass(frozen=True, eq=False)
class Cluster:
    """Matches that agree on a placement of one view."""

    owner: int  # the member of their family that most of them are of
    strength: float  # their summed weight
    rows: np.ndarray  # of the frame's matches
    matches: Matches

    @cached_property
    def pixel_size(self) -> float:
        """Of the octave in which its corners were typically found."""
        return float(np.exp(np.log(self.matches.pixel_sizes[self.rows]).mean()))

    def fit(self) -> tuple[np.ndarray, np.ndarray]:
        """The ideal_from_face that the matches suggest, and their face points (N, 2)."""
        own = Matches(*(column[self.rows] for column in self.matches))
        places, points = (z.view(np.float32).reshape(-1, 2) for z in (own.places, own.points))
        if self.strength > RANSAC_STRENGTH and len(places) >= 12:
            tolerance = 2.5 * self.pixel_size
            fitted, mask = cv2.findHomography(places, points, cv2.RHO, tolerance, maxIters=500)
            if fitted is not None and np.abs(fitted[2, :2]).max() < 1 and mask.mean() > 0.35:
                inliers = places[mask.ravel() > 0]
                if min(cv2.minAreaRect(inliers)[1]) > 0.25:  # else perspective is a guess
                    return fitted, inliers.astype(float)
        return _affine(own), places.astype(float)


def _affine(own: Matches) -> np.ndarray:
    """A robust fit to the points, held by the matches' own axes where the points are few."""
    scale, tilt = (
        complex(own.weights @ each / own.weights.sum()) for each in (own.scales, own.tilts)
    )
    prior, stiffness = (scale, tilt), 1 / (0.15 * abs(scale)) ** 2
    weights = own.weights / own.pixel_sizes**2
    for last in (len(weights) < 4, True):
        share = weights / (total := float(weights.sum()))
        place, point = complex(share @ own.places), complex(share @ own.points)
        offsets, moved = own.places - place, own.points - point
        # The normal equations of moved = scale * offsets + tilt * conj(offsets), solved by hand.
        weighted = share * offsets
        spread = complex(weighted @ offsets.conj()).real + stiffness / total
        skew = complex(weighted @ offsets)
        along = complex(weighted.conj() @ moved) + prior[0] * stiffness / total
        across = complex(weighted @ moved) + prior[1] * stiffness / total
        determinant = spread**2 - abs(skew) ** 2
        scale = (spread * along - skew.conjugate() * across) / determinant
        tilt = (spread * across - skew * along) / determinant
        if last:
            break
        misfit = np.abs(scale * offsets + tilt * offsets.conj() - moved) / (2 * own.pixel_sizes)
        weights = weights / (1 + misfit**2) ** 2
    right, down = scale + tilt, 1j * (scale - tilt)
    centre = point - scale * place - tilt * place.conjugate()
    return np.array(
        [[right.real, down.real, centre.real], [right.imag, down.imag, centre.imag], [0, 0, 1]]
    )


class Ballot:
    """The vote of one frame. Matches leave it as clusters are drawn and objects are found."""

    def __init__(self, matches: Matches) -> None:
        self._matches = m = matches
        self._open = np.ones(len(m.owners), bool)
        centres = m.points - m.scales * m.places - m.tilts * m.places.conj()
        level = np.floor(np.log(np.abs(m.scales)) / BIN_LOG_SCALE + _GRID_OFFSETS[0])
        turn = np.floor(np.angle(m.scales) * (TURNS / 2 / np.pi) + _GRID_OFFSETS[1])
        pitch = BIN_SHIFT * np.exp((level - _GRID_OFFSETS[0] + 0.5) * BIN_LOG_SCALE)
        x = np.floor(centres.real / pitch + _GRID_OFFSETS[2])
        y = np.floor(centres.imag / pitch + _GRID_OFFSETS[3])
        bins = (x * 1103 + y * 12289 + level * 6151).astype(np.int32)
        bins += (turn.astype(np.int32) & (TURNS - 1)) * 24593 + m.families * 769
        bins += np.arange(len(bins), dtype=np.int32)[:, None] * 3079
        self._bins = bins & (TABLE - 1)

    def withdraw(self, which: np.ndarray) -> None:
        self._open[which] = False

    def draw(self) -> Iterator[Cluster]:
        """A round of clusters, strongest first. Their matches are used up."""
        m, rows = self._matches, np.flatnonzero(self._open)
        if not len(rows):
            return
        if not len(seeds := self._peaks(rows)):
            return
        seed, other = self._supporters(seeds, rows)
        seeds = seeds[: seed[-1] + 1]  # each supports itself; those that had no turn wait
        strengths = np.bincount(seed, m.weights[other], len(seeds))
        bounds = np.searchsorted(seed, np.arange(len(seeds) + 1)).tolist()
        doublings = np.log2(np.maximum(np.abs(m.scales[seeds]) / SMALL, 1))
        worthy = np.flatnonzero(strengths > MIN_STRENGTH + STRENGTH_PER_DOUBLING * doublings)
        for number in worthy[np.argsort(-strengths[worthy])].tolist():
            members = other[bounds[number] : bounds[number + 1]]
            strength = float(m.weights[members] @ self._open[members])
            if strength >= 0.5 * strengths[number]:
                self.withdraw(members)
                owners = m.owners[members]
                owner = (
                    owners.min() + np.bincount(owners - owners.min(), m.weights[members]).argmax()
                )
                yield Cluster(int(owner), strength, members, m)
        self.withdraw(seeds)

    def _peaks(self, rows: np.ndarray) -> np.ndarray:
        """The most central match of each full bin: one that all grids put in a full bin."""
        bins, weights = self._bins.take(rows, axis=1), self._matches.weights[rows]
        tallies = np.bincount(bins.ravel(), np.tile(weights, len(bins))).take(bins)
        count = max(MIN_SEEDS, int(len(rows) * SEEDS_PER_MATCH))
        centrality = tallies.sum(axis=0) + 2 * weights
        order = np.flatnonzero(centrality > MIN_CENTRALITY)
        order = order[np.argsort(-centrality[order])]
        peaks = bins[tallies.take(order, axis=1).argmax(axis=0), order]
        return rows[order[np.sort(np.unique(peaks, return_index=True)[1])[:count]]]

    def _supporters(self, seeds: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a seed's number and a match that agrees with it, sorted by seed."""
        m = self._matches
        # Sorted by family and then from left to right, a seed's neighbours are one run.
        keys = m.families * 1e6 + m.points.real.astype(float)
        rows = rows[np.argsort(keys[rows])]
        reach = np.minimum(SPAN * np.abs(m.scales[seeds]), 4e5)
        starts, ends = np.searchsorted(keys[rows], keys[seeds] + np.outer((-1, 1), reach))
        ends = np.where(np.cumsum(ends - starts) - (ends - starts) < MAX_PAIRS, ends, starts)
        seed = np.repeat(np.arange(len(seeds)), ends - starts)
        other = rows[np.arange(len(seed)) + (ends - np.cumsum(ends - starts))[seed]]
        scales = m.scales[seeds]
        alike = np.abs(m.scales[other] - scales[seed]) < (0.5 * np.abs(scales))[seed]
        seed, other = seed[alike], other[alike]
        at = seeds[seed]
        offsets, moved = m.places[other] - m.places[at], m.points[other] - m.points[at]
        predicted = (m.scales[at] + m.scales[other]) * offsets
        predicted += (m.tilts[at] + m.tilts[other]) * offsets.conj()
        agree = np.abs(predicted / 2 - moved) < 0.25 * np.abs(moved) + 2 * m.pixel_sizes[other]
        return seed[agree], other[agree]
