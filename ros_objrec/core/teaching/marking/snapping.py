"""Moving rough corners onto the edges of the face."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry.camera import Camera
from ...geometry.homography import area
from .corners import is_convex
from .edges import Excerpt, edges_beside, meeting_points, outward

ROUGH = 0.055  # of the outline's size: how far from its edge a side may have been marked
_LEAST_ROUGH = 0.012  # of the picture's long side: a finger is no finer on a small object
_SIDE = 480  # pixels at which a face is examined
_ENDS = 0.06  # of a side, at each end: corners are worn, and the next side is near
_SEEN = 0.5  # an edge shows along this share of a side at least, and well above chance
_CLEAR = 0.65  # of the best-seen edge's share: less is print, grain or shadow
_ON_IT = 1.25  # pixels; corners that are this near to edges all round were marked with care
_PAST = 20  # pixels beyond a corner
_EDGE_ERROR = 0.3  # pixels, by which blur and gamma move an edge
_MISTAKEN = 0.25  # the root of the odds that an inner edge was meant
_UNSEEN_ERROR = 0.01  # of the outline's size: a side marked by eye, with nothing to check it by


@dataclass(frozen=True, eq=False)
class Snapped:
    corners: np.ndarray  # 4x2
    error: float  # the standard deviation of each, in pixels
    seen: int  # how many of the sides lie on an edge
    careful: bool  # whether those did so already
    size_error: float = 0.0  # as a share: another edge nearby may be the one that was measured


@dataclass(frozen=True, eq=False)
class _Edge:
    offsets: np.ndarray  # outwards from the marked side, at its start and its end
    share: float  # of the side, along which it shows


def snap(
    picture: np.ndarray,
    corners: np.ndarray,
    camera: Camera | None,
    reach: float | None = None,
    measured: bool = False,
) -> Snapped:
    """The outline on the edges within `reach` pixels of this one. A side without any stays.

    Of several edges the outermost is the object's, since print lies within it. But if the
    outline was `measured`, and not marked by eye, it is the nearest.
    """
    ideal = camera.undistort(corners) if camera else corners
    size = math.sqrt(abs(area(ideal)))
    reach = reach or min(max(ROUGH * size, _LEAST_ROUGH * max(picture.shape)), size / 6)
    margin = 2 * reach + 8 + _PAST * max(1, size / _SIDE)
    excerpt = Excerpt.of(picture, camera, ideal.min(0) - margin, ideal.max(0) + margin, _SIDE)
    marked = excerpt.from_picture(corners)
    sides = np.stack([marked, np.roll(marked, -1, axis=0)], axis=1)
    choices = [_choices(excerpt.pixels, a, b, math.ceil(reach / excerpt.step)) for a, b in sides]
    at_rim = _at_rim(corners, picture)
    choices = [[_Edge(np.zeros(2), 1.0)] if rim else c for rim, c in zip(at_rim, choices)]
    nearest = [min(edges, key=_distance) for edges in choices if edges]
    careful = measured or (len(nearest) > 2 and max(map(_distance, nearest)) < _ON_IT)
    chosen = [
        (min(edges, key=_distance) if careful else max(edges, key=lambda e: e.offsets.sum()))
        if edges
        else None
        for edges in choices
    ]
    moves = np.array([edge.offsets if edge else np.zeros(2) for edge in chosen])
    normals = np.array([outward(*side) for side in sides])
    snapped = meeting_points(sides + moves[:, :, None] * normals[:, None])
    # A side without an edge is as far off as the others turned out to be.
    by_eye = math.sqrt(np.square(moves).sum() / max(1, 2 * len(nearest)))
    by_eye = by_eye if careful else max(by_eye, _UNSEEN_ERROR * size / excerpt.step)
    errors = [_EDGE_ERROR / edge.share if edge else max(by_eye, _ON_IT) for edge in chosen]
    if not is_convex(snapped):
        return Snapped(corners, reach / 2, 0, False)
    error = excerpt.step * math.sqrt(np.square(errors).mean())
    spreads = [np.ptp([edge.offsets.mean() for edge in edges]) for edges in choices if edges]
    spread = 0.0 if careful else _MISTAKEN * float(np.linalg.norm(spreads)) * excerpt.step / size
    return Snapped(excerpt.to_picture(snapped), error, len(nearest), careful, spread)


def _distance(edge: _Edge) -> float:
    return float(np.abs(edge.offsets).max())


def _at_rim(corners: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """For each side, whether it is the picture's own: the object was cropped there."""
    rims = np.hstack([corners < 1, corners > np.array(picture.shape[1::-1]) - 2])
    return np.asarray((rims & np.roll(rims, -1, axis=0)).any(axis=1))


def _choices(pixels: np.ndarray, start: np.ndarray, end: np.ndarray, reach: int) -> list[_Edge]:
    """The clear edges that could be a side."""
    edges, side = _edges(pixels, start, end, reach), np.array([start, end])
    edges = [edge for edge in edges if edge.share > _CLEAR * max(each.share for each in edges)]
    edges.sort(key=lambda edge: edge.offsets.sum())
    while len(edges) > 1:
        first, last = side + np.outer(edges[-1].offsets, outward(start, end))
        if _distance(edges[-1]) < _ON_IT or not _runs_on(pixels, first, last, reach):
            break
        edges.pop()
    return edges


def _edges(pixels: np.ndarray, start: np.ndarray, end: np.ndarray, reach: int) -> list[_Edge]:
    """The straight edges near a side, by a Hough transform over the offsets of its ends."""
    inset = _ENDS * (end - start)
    found, offsets = edges_beside(pixels, start + inset, end - inset, reach + 1)
    places = np.linspace(_ENDS, 1 - _ENDS, found.shape[1])
    rows, columns = np.nonzero(found)
    along, across = places[columns], offsets[rows, columns]
    grid = np.arange(-reach, reach + 0.1, 0.5)
    edges: list[_Edge] = []
    chance = 1.5 * found.mean()
    while len(along) and len(edges) < 6:
        # For each offset of the start, every edge point names the tilt that would reach it.
        tilts = grid[:, None] - grid[::-1, None]
        middles = np.rint(2 * (across - tilts * (along - 0.5) + reach + 1)).astype(int)
        votes = np.array([np.bincount(m[m >= 0], minlength=8 * reach + 9) for m in middles])
        votes = cv2.blur(votes[:, 2 : len(grid) + 2].astype(np.float32), (3, 1))
        votes[np.abs(tilts) / 2 + np.abs(grid) > reach] = 0
        tilt, middle = np.unravel_index(votes.argmax(), votes.shape)
        line = np.array([tilts[tilt, 0], grid[middle] - tilts[tilt, 0] / 2])
        for tolerance in (1.0, 1.0, 0.9):
            on = np.abs(np.polyval(line, along) - across) < tolerance
            if np.count_nonzero(on) < max(4, _SEEN / 2 * len(places)):
                return edges
            line = np.polyfit(along[on], across[on], 1)
        share = np.count_nonzero(on) / len(places)
        if share > max(_SEEN, chance + _SEEN / 2):
            edges.append(_Edge(np.polyval(line, [0, 1]), share))
        along, across = along[~on], across[~on]
    return edges


def _runs_on(pixels: np.ndarray, start: np.ndarray, end: np.ndarray, reach: int) -> bool:
    """Whether an edge goes on well past both ends of a side, as a shelf's or a plank's does."""
    along = (end - start) / math.dist(start, end)
    for first, way in ((end, along), (start, -along)):
        found, offsets = edges_beside(pixels, first + reach * way, first + (reach + _PAST) * way, 2)
        if (found & (np.abs(offsets) < _ON_IT)).any(axis=0).mean() < 0.8:
            return False
    return True
