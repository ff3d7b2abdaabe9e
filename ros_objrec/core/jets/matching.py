"""A frame's corners, each matched to the model features that correlate best with it."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np

from ..geometry.camera import Camera
from ..pyramid import Pyramid
from .descriptor import describe
from .features import Features, extract, frame_budgets
from .index import Index

P = lambda n, d: float(os.environ.get(n, d))
WP = P("WP", 1.5)
TABLE = 1 << 15


class Matches(NamedTuple):
    """Each match places a whole face: z lies at `centres + scales * z + tilts * conj(z)`."""

    owners: np.ndarray
    points: np.ndarray  # ideal pixels
    pixel_sizes: np.ndarray  # of the octave in which the corner was found
    places: np.ndarray  # face coordinates
    scales: np.ndarray
    tilts: np.ndarray
    weights: np.ndarray

    def select(self, rows: np.ndarray) -> Matches:
        return Matches(*(column[rows] for column in self))


def match(index: Index, pyramid: Pyramid, camera: Camera | None, threads: int = 1) -> Matches | None:
    if not index.segments:
        return None
    features = Features.join([extract(pyramid, octave, count) for octave, count in frame_budgets(pyramid).items()])
    if not len(features.points):
        return None
    found = index.search(describe(features.samples))
    points, axes = features.points[found.queries], features.axes[found.queries]
    places, scales, tilts = found.frames[:, 0], found.frames[:, 1] * axes, found.frames[:, 2] * axes
    if camera is not None and camera.distorts and len(points):
        steps = np.stack([points, points + 1, points + 1j]).astype(np.complex64)
        ideal = camera.undistort(steps.view(np.float32).reshape(-1, 2)).astype(np.float32)
        points, right, down = np.ascontiguousarray(ideal).view(np.complex64).reshape(3, -1)
        turn, skew = ((right - points + sign * (down - points)) / 2 for sign in (-1j, 1j))
        scales, tilts = turn * scales + skew * tilts.conj(), turn * tilts + skew * scales.conj()
        axes = axes * turn
    # A corner has one vote for each object, however many of its features it resembles.
    ballots = (found.queries + found.owners * 7919) & (TABLE - 1)
    weights = ((found.correlations - 0.55) / 0.35) ** WP
    weights /= np.bincount(ballots)[ballots] ** P("TP", 0.75)
    return Matches(found.owners, points, np.abs(axes), places, scales, tilts, weights)
