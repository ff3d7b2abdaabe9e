"""From matches to candidate placements: voting by orientation, scale and translation."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from .matching import Matches

P = lambda n, d: float(os.environ.get(n, d))
TABLE = 1 << 15  # hashed bins of the vote
BIN_ANGLE = 2 * np.pi / 8
BIN_LOG_SCALE = 0.8
BIN_SHIFT = 0.55  # of the object's size
# Grids shifted against each other, so that one of them holds most of any cluster in one bin.
GRID_OFFSETS = (np.arange(5)[:, None] * [1, 2, 3, 4] % 5 / 5).astype(np.float32)
SEEDS = 24  # peaks that are examined together
MIN_STRENGTH = P("MINS", 0.9)
WP = P("WP", 1.5)
RANSAC_MATCHES = 12  # from this many on, a homography is better than an affine map


@dataclass(frozen=True, eq=False)
class Candidate:
    owner: int
    strength: float  # the summed weight of the matches that agree
    rows: np.ndarray
    matches: Matches

    def guess(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The ideal_from_face that fits the matches, their face points, and its error in pixels."""
        places, points = (
            np.stack([z.real, z.imag], axis=1) for z in (self.matches.places, self.matches.points)
        )
        slack = P("SL", 2) * float(np.exp(np.log(self.matches.pixel_sizes).mean()))
        return self._homography(places, points), places, slack

    def _homography(self, places: np.ndarray, points: np.ndarray) -> np.ndarray:
        if self.strength > 6:
            tolerance = 2.5 * float(self.matches.pixel_sizes.mean())
            fitted, inliers = cv2.findHomography(places, points, cv2.RHO if P("RHO",1) else cv2.RANSAC, tolerance, maxIters=500)
            if fitted is not None and inliers.mean() > 0.5 and np.abs(fitted[2, :2]).max() < 1 and places[inliers.ravel() > 0].std(axis=0).min() > 0.1:
                return fitted
        return self._affine()

    def _affine(self) -> np.ndarray:
        """A robust fit to the points, held by the matches' own frames where the points are few."""
        m = self.matches
        design = np.stack([m.places, m.places.conj(), np.ones(len(m.places))], axis=1)
        trust = m.weights / m.weights.sum()
        prior = np.array([trust @ m.scales, trust @ m.tilts, 0])
        stiffness = np.array([1, 1, 0]) / (0.15 * abs(prior[0])) ** 2
        weights = base = m.weights / m.pixel_sizes**2
        for _ in range(3):
            weighted = design.conj().T * weights
            fit = np.linalg.solve(weighted @ design + np.diag(stiffness), weighted @ m.points + stiffness * prior)
            weights = base / (1 + (np.abs(design @ fit - m.points) / (2 * m.pixel_sizes)) ** 2)
        columns = np.array([fit[0] + fit[1], 1j * (fit[0] - fit[1]), fit[2]])
        return np.array([columns.real, columns.imag, [0, 0, 1]])


class Ballot:
    """The vote of one frame. Matches leave it as candidates are drawn and objects are found."""

    def __init__(self, matches: Matches) -> None:
        self.matches = m = matches
        self.centres = m.points - m.scales * m.places - m.tilts * m.places.conj()
        coordinates = np.stack([np.log(np.abs(m.scales)) / BIN_LOG_SCALE, np.angle(m.scales) / BIN_ANGLE])
        level, turn = np.floor(coordinates[:, None] + GRID_OFFSETS.T[:2, :, None].astype(np.float32))
        pitch = BIN_SHIFT * np.exp((level - GRID_OFFSETS[:, :1] + 0.5) * BIN_LOG_SCALE)
        x = np.floor(self.centres.real / pitch + GRID_OFFSETS[:, 2:3]).astype(np.int32)
        y = np.floor(self.centres.imag / pitch + GRID_OFFSETS[:, 3:]).astype(np.int32)
        bins = x * 1103 + y * 12289 + level.astype(np.int32) * 6151 + (turn.astype(np.int32) & 7) * 24593
        bins += m.owners * 769 + np.arange(len(GRID_OFFSETS), dtype=np.int32)[:, None] * 3079
        self.bins = bins & (TABLE - 1)
        self.open = np.ones(len(m.owners), bool)

    def candidates(self) -> list[Candidate]:
        """The next clusters, strongest first. Their matches are used up."""
        m, rows = self.matches, np.flatnonzero(self.open)
        if not len(rows):
            return []
        bins, weights = self.bins[:, rows], m.weights[rows]
        tallies = np.bincount(bins.ravel(), np.tile(weights, len(bins)))[bins]
        # The seed of a peak is its most central match: the one that all grids put in a full bin.
        order = np.argsort(-(tallies.sum(axis=0) + 2 * weights))
        peaks = bins[tallies.argmax(axis=0), np.arange(len(rows))][order]
        seeds = rows[order[np.sort(np.unique(peaks, return_index=True)[1])[:SEEDS]]]

        seed, other = np.nonzero(m.owners[seeds, None] == m.owners[rows])
        at, other = seeds[seed], rows[other]
        alike = np.abs(m.scales[other] - m.scales[at]) < 0.5 * np.abs(m.scales[at])
        seed, at, other = seed[alike], at[alike], other[alike]
        offsets, moved = m.places[other] - m.places[at], m.points[other] - m.points[at]
        predicted = (m.scales[at] + m.scales[other]) * offsets + (m.tilts[at] + m.tilts[other]) * offsets.conj()
        misfit = np.abs(predicted / 2 - moved) / (P("TOL", 0.25) * np.abs(moved) + 2 * m.pixel_sizes[other])
        agree = misfit < 1
        seed, other = seed[agree], other[agree]
        strengths = np.bincount(seed, m.weights[other], len(seeds))
        bounds = np.searchsorted(seed, np.arange(len(seeds) + 1))
        found = []
        for number in np.argsort(-strengths).tolist():
            if strengths[number] < MIN_STRENGTH:
                break
            members = other[bounds[number] : bounds[number + 1]]
            strength = float(m.weights[members] @ self.open[members])
            if strength >= max(MIN_STRENGTH, 0.5 * strengths[number]):
                found.append(Candidate(int(m.owners[seeds[number]]), strength, members, m.select(members)))
                self.open[members] = False
        self.open[seeds] = False
        return found
