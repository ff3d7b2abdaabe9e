"""A frame's corners, each matched to the model features that correlate best with it."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np

from ..geometry.camera import Camera
from ..pyramid import Pyramid
from .descriptor import describe
from .features import Features, extract, frame_budgets
from .index import Index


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


def match(
    index: Index, pyramid: Pyramid, camera: Camera | None, threads: int = 1, effort: float = 1.0
) -> Matches | None:
    """None if the frame has no corners or the index no features."""
    if not index.segments:
        return None
    budgets = frame_budgets(pyramid, effort)
    if threads == 1:
        parts = [_matched(index, extract(pyramid, budgets))]
    else:
        pyramid[max(budgets) + 2]  # built once, before the threads need it
        finest, *others = budgets.items()
        share = _workers(threads - 1).submit
        coarse = share(lambda: _matched(index, extract(pyramid, dict(others))))
        pieces = extract(pyramid, dict([finest])).split(threads)
        jobs = [share(_matched, index, piece) for piece in pieces[1:]]
        parts = [_matched(index, pieces[0]), *(job.result() for job in (*jobs, coarse))]
    found = [part for part in parts if part is not None]
    if not found:
        return None
    matches = Matches(*(np.concatenate(column) for column in zip(*found)))
    return _undistorted(matches, camera) if camera is not None and camera.distorts else matches


def _matched(index: Index, features: Features) -> Matches | None:
    if not len(features.points):
        return None
    found = index.search(describe(features.samples))
    places, scales, tilts = found.frames.T
    axes = features.axes[found.queries]
    pixel_sizes = np.abs(axes)
    weights = ((found.correlations - 0.55) / 0.35) ** 1.5
    # Two matches may be all that a small object offers; for a large one they are nothing.
    weights *= (np.abs(scales) / 128) ** -0.43 * pixel_sizes**-0.15
    # A corner has little more than one vote for an object, however many features it resembles.
    ballots = (found.queries + found.owners * 7919) & 0x7FFF
    weights /= np.bincount(ballots).take(ballots).astype(np.float32) ** 0.75
    points = features.points[found.queries]
    return Matches(found.owners, points, pixel_sizes, places, scales * axes, tilts * axes, weights)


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
