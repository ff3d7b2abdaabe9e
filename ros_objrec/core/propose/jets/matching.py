"""A frame's corners, each matched to the model features that correlate best with it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...geometry.camera import Camera
from ...imaging.pyramid import Pyramid
from .descriptor import describe
from .features import Extractor, Features, Region, frame_budgets
from .index import Index, Neighbours

# The odds of a match that is just as good as chance, and their growth with its lead over that.
ODDS, STEEPNESS = 90.0, 27.0
EXCELLENT = 5.7  # log odds that make a weight of 1
REPEATS = np.float32(5)  # the votes of a corner for a pattern
PLACES = 8  # along a unit of the face, within which members of a family say the same
MIN_WEIGHT = 0.15  # less is a small share of a vote that another match carries


class Matches(NamedTuple):
    """Each match places a whole face: near it, a step z becomes `scales * z + tilts * conj(z)`."""

    owners: np.ndarray
    families: np.ndarray  # whose members share their votes
    points: np.ndarray  # ideal pixels, x + iy
    pixel_sizes: np.ndarray  # of the octave in which the corner was found
    places: np.ndarray  # face coordinates
    scales: np.ndarray
    tilts: np.ndarray
    weights: np.ndarray


class Matcher:
    """The matches of one frame, or of a region of it. A further look builds on the earlier."""

    def __init__(
        self,
        index: Index,
        leaders: np.ndarray,
        pyramid: Pyramid,
        camera: Camera | None,
        region: Region | None = None,
        patterns: Sequence[int] = (),
    ) -> None:
        self._index, self._pyramid, self._camera = index, pyramid, camera
        self._extractor, self._patterns = Extractor(pyramid, region=region), patterns
        self._leaders = leaders
        self._parts: list[tuple[Features, Neighbours]] = []

    def look(self, effort: float = 1.0) -> Matches | None:
        """With `effort` times the usual corners. None if there are none, or no model features."""
        if not self._index.segments:
            return None
        features = self._extractor.up_to(frame_budgets(self._pyramid, effort))
        if len(features.points):
            self._parts.append((features, self._index.search(describe(features.samples))))
        matches, camera = _joined(self._parts, self._leaders, self._patterns), self._camera
        return _undistorted(matches, camera) if matches and camera and camera.distorts else matches


def _joined(
    parts: list[tuple[Features, Neighbours]], leaders: np.ndarray, patterns: Sequence[int]
) -> Matches | None:
    """The matches of all looks, in the order of their corners."""
    if not parts:
        return None
    firsts = accumulate((len(features.points) for features, _ in parts), initial=0)
    shifted = (near._replace(queries=near.queries + n) for (_, near), n in zip(parts, firsts))
    found = Neighbours(*map(np.concatenate, zip(*shifted)))
    families = leaders.take(found.owners)
    if (families != found.owners).any():
        kept = _distinct(found, families)
        found, families = (
            Neighbours(*(each.take(kept, axis=0) for each in found)),
            families.take(kept),
        )
    points = np.concatenate([features.points for features, _ in parts])
    axes = np.concatenate([features.axes for features, _ in parts]).take(found.queries)
    pixel_sizes = np.abs(axes)
    weights = _weights(found, families, pixel_sizes, patterns)
    places, scales, tilts = found.frames.T
    columns = (
        found.owners,
        families,
        points.take(found.queries),
        pixel_sizes,
        places,
        scales * axes,
        tilts * axes,
        weights,
    )
    kept = np.flatnonzero(weights > MIN_WEIGHT)
    kept = kept.take(np.argsort(found.queries.take(kept), kind="stable"))
    return Matches(*(column.take(kept) for column in columns))


def _distinct(found: Neighbours, families: np.ndarray) -> np.ndarray:
    """The best of the matches that put one corner on one place of a family."""
    cells = np.floor(np.ascontiguousarray(found.frames[:, 0]).view(np.float32) * PLACES).astype(
        np.int64
    )
    keys = ((found.queries * 4099 + families) * 61 + cells[::2]) * 67 + cells[1::2]
    order = np.argsort((found.leads * 500).astype(np.int16), kind="stable")
    slots, winners = keys.take(order) % 262139, np.empty(262139, np.int32)
    winners[slots] = order  # the last, and so the best, stays
    return order[winners.take(slots) == order]


def _weights(
    found: Neighbours, families: np.ndarray, pixel_sizes: np.ndarray, patterns: Sequence[int]
) -> np.ndarray:
    """What each match adds to the log odds of a cluster that it is part of."""
    places, scales, tilts = found.frames.T
    sizes = np.abs(scales)
    # Two matches may be all that a small object offers; for a large one they are nothing.
    odds = ODDS * (sizes / 64) ** -0.85 * pixel_sizes**-0.55
    # Steep views are rare, and a feature at the rim holds some of the backdrop.
    rim = np.maximum(np.abs(places.real), np.abs(places.imag))
    odds *= np.exp(STEEPNESS * found.leads - 3 * np.abs(tilts) / sizes - 1.5 * rim)
    # A corner has one vote for an object, which the features that it resembles share.
    ballots = (found.queries + families * 7919) & 0x7FFF
    totals = np.bincount(ballots, odds).take(ballots).astype(np.float32)
    shares = odds / totals
    if patterns:  # any repeat will do, as verification steps from there to the right one
        shares = np.minimum(shares * np.where(np.isin(found.owners, patterns), REPEATS, 1), 1)
    return np.log1p(totals) * shares / EXCELLENT


def _undistorted(m: Matches, camera: Camera) -> Matches:
    """The matches in ideal pixels. Their pixel sizes stay those of the frame."""
    if not len(m.points):
        return m
    steps = np.stack([m.points, m.points + 1, m.points + 1j]).astype(np.complex64)
    ideal = camera.undistort(steps.view(np.float32).reshape(-1, 2))
    points, right, down = np.ascontiguousarray(ideal, np.float32).view(np.complex64).reshape(3, -1)
    turn, skew = ((right - points + sign * (down - points)) / 2 for sign in (-1j, 1j))
    moved = m._replace(
        points=points,
        scales=turn * m.scales + skew * m.tilts.conj(),
        tilts=turn * m.tilts + skew * m.scales.conj(),
    )
    usable = np.abs(turn) > np.abs(skew)  # false too where the lens model has no inverse
    return Matches(*(column[usable] for column in moved))
