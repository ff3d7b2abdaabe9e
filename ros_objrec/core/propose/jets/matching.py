"""A frame's corners, each matched to the model features that correlate best with it."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...geometry.camera import Camera
from ...pyramid import Pyramid
from .descriptor import describe
from .features import Extractor, Features, Region, frame_budgets
from .filters import SHADING_OCTAVES
from .index import Index, Neighbours

# The odds of a match that is just as good as chance, and their growth with its lead over that.
ODDS, STEEPNESS = 90.0, 27.0
EXCELLENT = 5.7  # log odds that make a weight of 1
REPEATS = np.float32(5)  # the votes of a corner for a pattern
MIN_WEIGHT = 0.15  # less is a small share of a vote that another match carries


class Matches(NamedTuple):
    """Each match places a whole face: near it, a step z becomes `scales * z + tilts * conj(z)`."""

    owners: np.ndarray
    points: np.ndarray  # ideal pixels, x + iy
    pixel_sizes: np.ndarray  # of the octave in which the corner was found
    places: np.ndarray  # face coordinates
    scales: np.ndarray
    tilts: np.ndarray
    weights: np.ndarray


@cache
def _workers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, "objrec_search")


class Matcher:
    """The matches of one frame, or of a region of it. A further look builds on the earlier."""

    def __init__(
        self,
        index: Index,
        pyramid: Pyramid,
        camera: Camera | None,
        threads: int = 1,
        region: Region | None = None,
        patterns: Sequence[int] = (),
    ) -> None:
        self._index, self._pyramid, self._camera, self._threads = index, pyramid, camera, threads
        self._extractor, self._patterns = Extractor(pyramid, region=region), patterns
        self._parts: list[tuple[Features, Neighbours]] = []

    def look(self, effort: float = 1.0) -> Matches | None:
        """With `effort` times the usual corners. None if there are none, or no model features."""
        if not self._index.segments:
            return None

        def searched(features: Features) -> list[tuple[Features, Neighbours]]:
            if not len(features.points):
                return []
            return [(features, self._index.search(describe(features.samples)))]

        budgets, found = frame_budgets(self._pyramid, effort), self._extractor.up_to
        if self._threads == 1:
            self._parts += searched(found(budgets))
        else:
            self._pyramid[max(budgets) + SHADING_OCTAVES]  # built once, before the threads need it
            finest, *others = budgets.items()
            share = _workers(self._threads - 1).submit
            coarse = share(lambda: searched(found(dict(others))))
            pieces = found(dict([finest])).split(self._threads)
            jobs = [share(searched, piece) for piece in pieces[1:]]
            self._parts += searched(pieces[0])
            self._parts += [part for job in (*jobs, coarse) for part in job.result()]
        matches, camera = _joined(self._parts, self._patterns), self._camera
        return _undistorted(matches, camera) if matches and camera and camera.distorts else matches


def _joined(parts: list[tuple[Features, Neighbours]], patterns: Sequence[int]) -> Matches | None:
    """The matches of all parts, in an order that does not depend on how the work was shared."""
    if not parts:
        return None
    firsts = accumulate((len(features.points) for features, _ in parts), initial=0)
    shifted = (near._replace(queries=near.queries + n) for (_, near), n in zip(parts, firsts))
    found = Neighbours(*map(np.concatenate, zip(*shifted)))
    points = np.concatenate([features.points for features, _ in parts])
    axes = np.concatenate([features.axes for features, _ in parts]).take(found.queries)
    pixel_sizes = np.abs(axes)
    weights = _weights(found, pixel_sizes, patterns)
    places, scales, tilts = found.frames.T
    columns = (
        found.owners,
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


def _weights(found: Neighbours, pixel_sizes: np.ndarray, patterns: Sequence[int]) -> np.ndarray:
    """What each match adds to the log odds of a cluster that it is part of."""
    places, scales, tilts = found.frames.T
    sizes = np.abs(scales)
    # Two matches may be all that a small object offers; for a large one they are nothing.
    odds = ODDS * (sizes / 64) ** -0.85 * pixel_sizes**-0.55
    # Steep views are rare, and a feature at the rim holds some of the backdrop.
    rim = np.maximum(np.abs(places.real), np.abs(places.imag))
    odds *= np.exp(STEEPNESS * found.leads - 3 * np.abs(tilts) / sizes - 1.5 * rim)
    # A corner has one vote for an object, which the features that it resembles share.
    ballots = (found.queries + found.owners * 7919) & 0x7FFF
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
